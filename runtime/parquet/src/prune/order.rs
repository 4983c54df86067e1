//! When a column's minimum and maximum can be believed, and what they mean.

use parquet::basic::{ColumnOrder, SortOrder};
use parquet::file::metadata::FileMetaData;
use planrun_abi::{SqlType, Value};

use crate::decode::{Form, big_endian};
use crate::footer::FileColumn;
use crate::leaf::Leaf;

/// Writers that compared decimals in byte arrays wrongly, although they declared the type's own order.
const MISORDERED_DECIMALS: [&str; 4] = [
    "parquet-cpp version",
    "parquet-cpp-arrow version 1.",
    "parquet-cpp-arrow version 2.",
    "parquet-cpp-arrow version 3.",
];

/// How a writer compared a column's values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// As signed numbers, as every writer has always done.
    Signed,
    /// As the type demands. The deprecated fields, which compare as signed, do not follow it.
    Declared,
    Unknown,
}

impl Order {
    pub fn of(leaf: &Leaf, file: &FileMetaData) -> Self {
        let declared =
            file.column_orders().and_then(|orders| orders.get(leaf.index)).unwrap_or(&ColumnOrder::UNDEFINED);
        let is_declared = matches!(declared, ColumnOrder::TYPE_DEFINED_ORDER(SortOrder::SIGNED | SortOrder::UNSIGNED));
        let writer = file.created_by().unwrap_or_default();
        match leaf.form {
            _ if *declared == ColumnOrder::UNKNOWN => Self::Unknown,
            Form::Bits | Form::Native(_) if !leaf.stored.unsigned => Self::Signed,
            Form::BigEndian(_) if MISORDERED_DECIMALS.iter().any(|old| writer.starts_with(old)) => Self::Unknown,
            Form::Native(_) | Form::BigEndian(_) | Form::FixedBytes(_) | Form::PrefixedBytes if is_declared => {
                Self::Declared
            }
            _ => Self::Unknown,
        }
    }

    pub fn is_trusted(self, from_deprecated_fields: bool) -> bool {
        self == Self::Signed || self == Self::Declared && !from_deprecated_fields
    }
}

/// A plainly encoded minimum or maximum, as a value of the declared type.
///
/// A writer may shorten a string, but only outwards, so that it is still a bound.
pub fn value(bytes: &[u8], column: &FileColumn) -> Option<Value> {
    match column.leaf.form {
        Form::Bits | Form::Native(_) => column.fit.number(bytes),
        Form::BigEndian(len) if len == bytes.len() => column.fit.number(&big_endian(bytes).to_le_bytes()),
        Form::FixedBytes(_) | Form::PrefixedBytes => {
            matches!(column.fit.declared().ty, SqlType::Varchar | SqlType::Blob).then(|| Value::Bytes(bytes.to_vec()))
        }
        _ => None,
    }
}
