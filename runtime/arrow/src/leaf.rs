//! The flat columns of a schema, and what their types mean.

use arrow_schema::{DataType, Fields, IntervalUnit, Schema, TimeUnit};
use planrun_abi::{ColumnSchema, Physical, SqlType};
use planrun_batch::Stored;

/// A column with one value a row: a field of the schema, or of structs within it.
#[derive(Clone)]
pub struct Leaf {
    /// The names from the schema down, joined by dots.
    pub name: String,
    /// The positions of those fields among their siblings.
    pub path: Vec<usize>,
    pub nullable: bool,
    pub layout: Layout,
    pub stored: Stored,
    /// The form of its keys, if its values lie in a dictionary.
    pub keys: Option<Stored>,
}

/// What an array's buffers hold, validity aside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Nothing.
    Null,
    Bits,
    /// Values in their stored form.
    Native,
    Half,
    Decimal256,
    Duration(TimeUnit),
    Interval(IntervalUnit),
    /// Strings of this many bytes.
    FixedBytes(usize),
    /// Offsets of this many bytes, and the text.
    Offsets(usize),
    /// Views, and any number of buffers of text.
    Views,
}

impl Leaf {
    pub fn all(schema: &Schema) -> Vec<Self> {
        let mut leaves = Vec::new();
        collect(schema.fields(), "", &[], false, &mut leaves);
        leaves
    }

    pub fn declaration(&self) -> ColumnSchema {
        ColumnSchema { name: self.name.clone(), ty: self.stored.ty, nullable: self.nullable }
    }
}

fn collect(fields: &Fields, prefix: &str, path: &[usize], nullable: bool, leaves: &mut Vec<Leaf>) {
    for (position, field) in fields.iter().enumerate() {
        let (name, path) = (format!("{prefix}{}", field.name()), [path, &[position]].concat());
        let nullable = nullable || field.is_nullable() || field.data_type().is_null();
        let (keys, values) = match field.data_type() {
            DataType::Struct(fields) => {
                collect(fields, &format!("{name}."), &path, nullable, leaves);
                continue;
            }
            DataType::Dictionary(keys, values) if !values.is_null() => (meaning(keys).map(|keys| keys.1), &**values),
            DataType::Dictionary(_, values) => (None, &**values),
            values => (None, values),
        };
        leaves.extend(meaning(values).map(|(layout, stored)| Leaf { name, path, nullable, layout, stored, keys }));
    }
}

fn meaning(ty: &DataType) -> Option<(Layout, Stored)> {
    let plain = |layout, ty| (layout, Stored::plain(ty));
    let unsigned = |physical: Physical| (Layout::Native, Stored::unsigned(8 * physical.width(), physical));
    let decimal = |precision: u8, scale: i8, physical| Stored::decimal(precision.into(), scale.into(), physical);
    let temporal = |ty, unit, physical| (Layout::Native, Stored::temporal(ty, digits(unit), physical));
    Some(match *ty {
        DataType::Null => plain(Layout::Null, SqlType::Varchar),
        DataType::Boolean => plain(Layout::Bits, SqlType::Boolean),
        DataType::Int8 => plain(Layout::Native, SqlType::TinyInt),
        DataType::Int16 => plain(Layout::Native, SqlType::SmallInt),
        DataType::Int32 => plain(Layout::Native, SqlType::Integer),
        DataType::Int64 => plain(Layout::Native, SqlType::BigInt),
        DataType::UInt8 => unsigned(Physical::I8),
        DataType::UInt16 => unsigned(Physical::I16),
        DataType::UInt32 => unsigned(Physical::I32),
        DataType::UInt64 => unsigned(Physical::I64),
        DataType::Float16 => plain(Layout::Half, SqlType::Real),
        DataType::Float32 => plain(Layout::Native, SqlType::Real),
        DataType::Float64 => plain(Layout::Native, SqlType::Double),
        DataType::Decimal32(precision, scale) => (Layout::Native, decimal(precision, scale, Physical::I32)),
        DataType::Decimal64(precision, scale) => (Layout::Native, decimal(precision, scale, Physical::I64)),
        DataType::Decimal128(precision, scale) => (Layout::Native, decimal(precision, scale, Physical::I128)),
        DataType::Decimal256(precision, scale) => (Layout::Decimal256, decimal(precision, scale, Physical::I128)),
        DataType::Date32 => plain(Layout::Native, SqlType::Date),
        DataType::Date64 => temporal(SqlType::Date, TimeUnit::Millisecond, Physical::I64),
        DataType::Time32(unit) => temporal(SqlType::Time, unit, Physical::I32),
        DataType::Time64(unit) => temporal(SqlType::Time, unit, Physical::I64),
        DataType::Timestamp(unit, None) => temporal(SqlType::Timestamp, unit, Physical::I64),
        DataType::Timestamp(unit, Some(_)) => temporal(SqlType::TimestampTz, unit, Physical::I64),
        DataType::Duration(unit) => plain(Layout::Duration(unit), SqlType::Interval),
        DataType::Interval(unit) => plain(Layout::Interval(unit), SqlType::Interval),
        DataType::Utf8 => plain(Layout::Offsets(4), SqlType::Varchar),
        DataType::LargeUtf8 => plain(Layout::Offsets(8), SqlType::Varchar),
        DataType::Utf8View => plain(Layout::Views, SqlType::Varchar),
        DataType::Binary => plain(Layout::Offsets(4), SqlType::Blob),
        DataType::LargeBinary => plain(Layout::Offsets(8), SqlType::Blob),
        DataType::BinaryView => plain(Layout::Views, SqlType::Blob),
        DataType::FixedSizeBinary(len @ 1..) => plain(Layout::FixedBytes(len.unsigned_abs() as usize), SqlType::Blob),
        _ => return None,
    })
}

/// The digits after the point of a second that a unit counts.
pub fn digits(unit: TimeUnit) -> i32 {
    match unit {
        TimeUnit::Second => 0,
        TimeUnit::Millisecond => 3,
        TimeUnit::Microsecond => 6,
        TimeUnit::Nanosecond => 9,
    }
}
