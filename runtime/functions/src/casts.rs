//! Casts from and to text.

use planrun_abi::{Cell, Interval, SqlType};
use planrun_value::{self as value, Fraction, ParseError, Rounding::Nearest};

use crate::{Bytes, Call, Date, Decimal, Result, Text, Time, Timestamp, TimestampTz, quoted};

natives!(
    /// A BOOLEAN as text.
    fn _cast_varchar(call: &mut Call, boolean: bool) -> Text<'static> {
        call.spell(|out| value::write_boolean(out, boolean))
    }
    /// An integer as text.
    fn _cast_varchar(call: &mut Call, integer: i64) -> Text<'static> {
        call.spell(|out| value::write_integer(out, integer))
    }
    /// A REAL as text.
    fn _cast_varchar(call: &mut Call, real: f32) -> Text<'static> {
        call.spell(|out| value::write_real(out, real))
    }
    /// A DOUBLE as text.
    fn _cast_varchar(call: &mut Call, double: f64) -> Text<'static> {
        call.spell(|out| value::write_double(out, double))
    }
    /// A DECIMAL as text.
    fn _cast_varchar(call: &mut Call, digits: Decimal, precision: i8, scale: i8) -> Text<'static> {
        // SAFETY: a decimal is not a string.
        call.spell(|out| unsafe { value::write(out, &Cell::new(digits.0), decimal(precision, scale)) })
    }
    /// A BLOB as text.
    fn _cast_varchar(call: &mut Call, blob: &[u8]) -> Text<'static> {
        call.spell(|out| value::write_blob(out, blob))
    }
    /// A DATE as text.
    fn _cast_varchar(call: &mut Call, date: Date) -> Text<'static> {
        call.spell(|out| value::write_date(out, date.0))
    }
    /// A TIME as text.
    fn _cast_varchar(call: &mut Call, time: Time) -> Text<'static> {
        call.spell(|out| value::write_time(out, time.0, Fraction::Shortest))
    }
    /// A TIMESTAMP as text.
    fn _cast_varchar(call: &mut Call, timestamp: Timestamp) -> Text<'static> {
        call.spell(|out| value::write_timestamp(out, timestamp.0, Fraction::Shortest))
    }
    /// A TIMESTAMPTZ as text.
    fn _cast_varchar(call: &mut Call, instant: TimestampTz) -> Text<'static> {
        call.spell(|out| value::write_timestamp_tz(out, instant.0, Fraction::Shortest))
    }
    /// An INTERVAL as text.
    fn _cast_varchar(call: &mut Call, interval: Interval) -> Text<'static> {
        call.spell(|out| value::write_interval(out, interval))
    }

    /// Text as a BOOLEAN.
    fn _cast_boolean(text: &str) -> Result<bool> {
        read(text, value::parse_boolean)
    }
    /// Text as a TINYINT.
    fn _cast_tinyint(text: &str) -> Result<i8> {
        Ok(read_exact(text, SqlType::TinyInt)? as i8)
    }
    /// Text as a SMALLINT.
    fn _cast_smallint(text: &str) -> Result<i16> {
        Ok(read_exact(text, SqlType::SmallInt)? as i16)
    }
    /// Text as an INTEGER.
    fn _cast_integer(text: &str) -> Result<i32> {
        Ok(read_exact(text, SqlType::Integer)? as i32)
    }
    /// Text as a BIGINT.
    fn _cast_bigint(text: &str) -> Result<i64> {
        Ok(read_exact(text, SqlType::BigInt)? as i64)
    }
    /// Text as a DECIMAL.
    fn _cast_decimal(text: &str, precision: i8, scale: i8) -> Result<Decimal> {
        read_exact(text, decimal(precision, scale)).map(Decimal)
    }
    /// Text as a REAL.
    fn _cast_real(text: &str) -> Result<f32> {
        read(text, |bytes| value::parse_real(bytes, Nearest))
    }
    /// Text as a DOUBLE.
    fn _cast_double(text: &str) -> Result<f64> {
        read(text, |bytes| value::parse_double(bytes, Nearest))
    }
    /// Text as a BLOB.
    fn _cast_blob(call: &mut Call, text: &str) -> Result<Bytes> {
        read(text, |bytes| value::parse_blob(bytes, call.bytes)).map(|()| Bytes)
    }
    /// Text as a DATE.
    fn _cast_date(text: &str) -> Result<Date> {
        read(text, |bytes| value::parse_date(bytes, Nearest)).map(Date)
    }
    /// Text as a TIME.
    fn _cast_time(text: &str) -> Result<Time> {
        read(text, |bytes| value::parse_time(bytes, Nearest)).map(Time)
    }
    /// Text as a TIMESTAMP.
    fn _cast_timestamp(text: &str) -> Result<Timestamp> {
        read(text, |bytes| value::parse_timestamp(bytes, Nearest)).map(Timestamp)
    }
    /// Text as a TIMESTAMPTZ.
    fn _cast_timestamptz(text: &str) -> Result<TimestampTz> {
        read(text, |bytes| value::parse_timestamp_tz(bytes, Nearest)).map(TimestampTz)
    }
    /// Text as an INTERVAL.
    fn _cast_interval(text: &str) -> Result<Interval> {
        read(text, value::parse_interval)
    }
);

fn decimal(precision: i8, scale: i8) -> SqlType {
    SqlType::Decimal { precision: precision as u8, scale: scale as u8 }
}

fn read_exact(text: &str, ty: SqlType) -> Result<i128> {
    read(text, |bytes| value::parse_exact(bytes, ty, Nearest))
}

fn read<T>(text: &str, parse: impl FnOnce(&[u8]) -> std::result::Result<T, ParseError>) -> Result<T> {
    parse(text.as_bytes()).map_err(|error| format!("cannot convert {}: {error}", quoted(text)))
}
