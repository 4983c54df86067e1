//! SQL types and how their values are laid out.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// The type of a column or expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SqlType {
    /// One byte, 0 or 1.
    Boolean,
    /// 8 bits.
    TinyInt,
    /// 16 bits.
    SmallInt,
    /// 32 bits.
    Integer,
    /// 64 bits.
    BigInt,
    /// IEEE single precision.
    Real,
    /// IEEE double precision.
    Double,
    /// The value times 10 to the `scale`: 64 bits up to 18 digits, else 128.
    Decimal {
        /// Digits in all, 1 to 38.
        precision: u8,
        /// Digits after the point, at most `precision`.
        scale: u8,
    },
    /// Valid UTF-8, compared by bytes.
    Varchar,
    /// Any bytes.
    Blob,
    /// Days since 1970-01-01, 32 bits.
    Date,
    /// Microseconds since midnight, up to 24:00:00.
    Time,
    /// Microseconds since 1970-01-01 00:00:00 on a wall clock.
    Timestamp,
    /// Microseconds since 1970-01-01 00:00:00 UTC.
    TimestampTz,
    /// An [`Interval`](crate::Interval).
    Interval,
}

/// How a value is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Physical {
    /// `i8`, or a boolean.
    I8,
    /// `i16`.
    I16,
    /// `i32`.
    I32,
    /// `i64`.
    I64,
    /// `i128`.
    I128,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// A [`Str`](crate::Str).
    Str,
    /// An [`Interval`](crate::Interval).
    Interval,
    /// The address of a row of state. No SQL type is stored so.
    Row,
}

impl SqlType {
    /// The most digits of a decimal.
    pub const MAX_PRECISION: u8 = 38;

    /// How values of this type are stored.
    pub fn physical(self) -> Physical {
        match self {
            Self::Boolean | Self::TinyInt => Physical::I8,
            Self::SmallInt => Physical::I16,
            Self::Integer | Self::Date => Physical::I32,
            Self::Decimal { precision: 19.., .. } => Physical::I128,
            Self::BigInt | Self::Decimal { .. } | Self::Time | Self::Timestamp | Self::TimestampTz => Physical::I64,
            Self::Real => Physical::F32,
            Self::Double => Physical::F64,
            Self::Varchar | Self::Blob => Physical::Str,
            Self::Interval => Physical::Interval,
        }
    }

    /// The stored values that the type admits, if it is stored as an integer.
    pub fn range(self) -> Option<RangeInclusive<i128>> {
        let signed = |bits: u32| -(1 << (bits - 1))..=(1 << (bits - 1)) - 1;
        Some(match self {
            Self::Boolean => 0..=1,
            Self::TinyInt => signed(8),
            Self::SmallInt => signed(16),
            Self::Integer | Self::Date => signed(32),
            Self::BigInt | Self::Timestamp | Self::TimestampTz => signed(64),
            Self::Time => 0..=86_400_000_000,
            Self::Decimal { precision, .. } => {
                let most = 10i128.pow(precision.into()) - 1;
                -most..=most
            }
            Self::Real | Self::Double | Self::Varchar | Self::Blob | Self::Interval => return None,
        })
    }

    /// TINYINT to BIGINT.
    pub fn is_integer(self) -> bool {
        matches!(self, Self::TinyInt | Self::SmallInt | Self::Integer | Self::BigInt)
    }

    /// An integer or a decimal.
    pub fn is_exact(self) -> bool {
        self.is_integer() || matches!(self, Self::Decimal { .. })
    }

    /// REAL or DOUBLE.
    pub fn is_float(self) -> bool {
        matches!(self, Self::Real | Self::Double)
    }

    /// Any number.
    pub fn is_numeric(self) -> bool {
        self.is_exact() || self.is_float()
    }

    /// A decimal's scale, and 0 for any other type.
    pub fn scale(self) -> u8 {
        if let Self::Decimal { scale, .. } = self { scale } else { 0 }
    }
}

impl Physical {
    /// The bytes that one value takes.
    pub const fn width(self) -> usize {
        match self {
            Self::I8 => 1,
            Self::I16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 | Self::Row => 8,
            Self::I128 | Self::Str | Self::Interval => 16,
        }
    }
}

impl fmt::Display for SqlType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Boolean => "BOOLEAN",
            Self::TinyInt => "TINYINT",
            Self::SmallInt => "SMALLINT",
            Self::Integer => "INTEGER",
            Self::BigInt => "BIGINT",
            Self::Real => "REAL",
            Self::Double => "DOUBLE",
            Self::Decimal { precision, scale } => return write!(f, "DECIMAL({precision},{scale})"),
            Self::Varchar => "VARCHAR",
            Self::Blob => "BLOB",
            Self::Date => "DATE",
            Self::Time => "TIME",
            Self::Timestamp => "TIMESTAMP",
            Self::TimestampTz => "TIMESTAMPTZ",
            Self::Interval => "INTERVAL",
        })
    }
}
