//! What the types of a leaf column mean.

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor, SchemaDescriptor};
use planrun_abi::{Physical, SqlType};
use planrun_batch::Stored;

use crate::decode::Form;

const UUID_BYTES: usize = 16;

/// A column with one value a row: a field of the root, or of structs within it.
#[derive(Clone)]
pub struct Leaf {
    /// Its position among all the schema's leaves, repeated ones included.
    pub index: usize,
    pub descriptor: ColumnDescPtr,
    pub form: Form,
    pub stored: Stored,
}

impl Leaf {
    pub fn all(schema: &SchemaDescriptor) -> Vec<Self> {
        let flat = schema.columns().iter().enumerate().filter(|(_, column)| column.max_rep_level() == 0);
        flat.filter_map(|(index, descriptor)| {
            let (form, stored) = meaning(descriptor)?;
            Some(Self { index, descriptor: descriptor.clone(), form, stored })
        })
        .collect()
    }

    /// The names from the root down, joined by dots.
    pub fn name(&self) -> String {
        self.descriptor.path().string()
    }

    /// Makes a column of UUIDs give its 16 bytes, not their usual spelling.
    pub fn keep_bytes(&mut self) {
        if self.form == Form::Uuid {
            (self.form, self.stored) = (Form::FixedBytes(UUID_BYTES), Stored::plain(SqlType::Blob));
        }
    }
}

/// The crate fills in the converted type wherever a logical type has one, so the latter is asked only for the rest.
fn meaning(column: &ColumnDescriptor) -> Option<(Form, Stored)> {
    let decimal = |physical| Stored::decimal(column.type_precision(), column.type_scale(), physical);
    let is_decimal = column.converted_type() == ConvertedType::DECIMAL;
    Some(match column.physical_type() {
        Type::BOOLEAN => (Form::Bits, Stored::plain(SqlType::Boolean)),
        Type::INT32 if is_decimal => (Form::Native(4), decimal(Physical::I32)),
        Type::INT64 if is_decimal => (Form::Native(8), decimal(Physical::I64)),
        Type::INT32 => (Form::Native(4), integer(column, Physical::I32)),
        Type::INT64 => (Form::Native(8), integer(column, Physical::I64)),
        Type::INT96 => (Form::Int96, Stored::new(SqlType::Timestamp, Physical::I128)),
        Type::FLOAT => (Form::Native(4), Stored::plain(SqlType::Real)),
        Type::DOUBLE => (Form::Native(8), Stored::plain(SqlType::Double)),
        Type::BYTE_ARRAY => match column.converted_type() {
            ConvertedType::DECIMAL => (Form::PrefixedDecimal, decimal(Physical::I128)),
            ConvertedType::UTF8 | ConvertedType::ENUM | ConvertedType::JSON => {
                (Form::PrefixedBytes, Stored::plain(SqlType::Varchar))
            }
            _ => (Form::PrefixedBytes, Stored::plain(SqlType::Blob)),
        },
        Type::FIXED_LEN_BYTE_ARRAY => {
            match (usize::try_from(column.type_length()).ok().filter(|&len| len > 0)?, column.logical_type_ref()) {
                (len @ ..=8, _) if is_decimal => (Form::BigEndian(len), decimal(Physical::I64)),
                (len, _) if is_decimal => (Form::BigEndian(len), decimal(Physical::I128)),
                (2, Some(LogicalType::Float16)) => (Form::Half, Stored::plain(SqlType::Real)),
                (UUID_BYTES, Some(LogicalType::Uuid)) => (Form::Uuid, Stored::plain(SqlType::Varchar)),
                (12, _) if column.converted_type() == ConvertedType::INTERVAL => {
                    (Form::Interval, Stored::plain(SqlType::Interval))
                }
                (len, _) => (Form::FixedBytes(len), Stored::plain(SqlType::Blob)),
            }
        }
    })
}

fn integer(column: &ColumnDescriptor, physical: Physical) -> Stored {
    let temporal = |ty, unit: &TimeUnit| {
        let digits = match unit {
            TimeUnit::MILLIS => 3,
            TimeUnit::MICROS => 6,
            TimeUnit::NANOS => 9,
        };
        Stored::temporal(ty, digits, physical)
    };
    match (column.logical_type_ref(), column.converted_type()) {
        (Some(LogicalType::Time(time)), _) => temporal(SqlType::Time, &time.unit),
        (Some(LogicalType::Timestamp(time)), _) if time.is_adjusted_to_u_t_c => {
            temporal(SqlType::TimestampTz, &time.unit)
        }
        (Some(LogicalType::Timestamp(time)), _) => temporal(SqlType::Timestamp, &time.unit),
        (_, ConvertedType::TIME_MILLIS) => temporal(SqlType::Time, &TimeUnit::MILLIS),
        (_, ConvertedType::TIME_MICROS) => temporal(SqlType::Time, &TimeUnit::MICROS),
        (_, ConvertedType::TIMESTAMP_MILLIS) => temporal(SqlType::Timestamp, &TimeUnit::MILLIS),
        (_, ConvertedType::TIMESTAMP_MICROS) => temporal(SqlType::Timestamp, &TimeUnit::MICROS),
        (_, ConvertedType::DATE) => Stored::new(SqlType::Date, physical),
        (_, ConvertedType::INT_8) => Stored::new(SqlType::TinyInt, physical),
        (_, ConvertedType::INT_16) => Stored::new(SqlType::SmallInt, physical),
        (_, ConvertedType::UINT_8) => Stored::unsigned(8, physical),
        (_, ConvertedType::UINT_16) => Stored::unsigned(16, physical),
        (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => Stored::unsigned(8 * physical.width(), physical),
        _ if physical == Physical::I32 => Stored::plain(SqlType::Integer),
        _ => Stored::plain(SqlType::BigInt),
    }
}
