//! SQL values as text, and the calendar.
//!
//! This is the one place where values meet text. The spellings are those of SQL and ISO 8601, the same in every
//! locale. Whatever [`write()`] gives, [`parse`] reads back unchanged.

mod blob;
pub mod calendar;
mod digits;
mod error;
mod interval;
mod number;
mod scanner;
mod time;

use planrun_abi::{Cell, SqlType, Str, Value};

pub use blob::{parse_blob, write_blob};
pub use error::ParseError;
pub use interval::{parse_interval, write_interval};
pub use number::{
    parse_boolean, parse_double, parse_exact, parse_real, write_boolean, write_decimal, write_double, write_integer,
    write_real, write_wide_decimal,
};
pub use time::{
    Fraction, parse_date, parse_time, parse_timestamp, parse_timestamp_tz, write_date, write_time, write_timestamp,
    write_timestamp_tz,
};

/// What to do with text that says more than its type can hold. Time finer than a microsecond is always cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// As a cast does: round half away from zero, and drop a time of day or an offset that the type lacks.
    Nearest,
    /// As data needs: refuse to lose anything. This also refuses what in a data file is more likely a code than a
    /// value: `0x10`, `1_000`, and a year of fewer than four digits.
    Refuse,
}

/// The value that `text` spells. Spaces around anything but a VARCHAR or a BLOB are ignored.
pub fn parse(text: &str, ty: SqlType, rounding: Rounding) -> Result<Value, ParseError> {
    let text = text.as_bytes();
    Ok(match ty {
        SqlType::Boolean => Value::Int(parse_boolean(text)?.into()),
        SqlType::TinyInt | SqlType::SmallInt | SqlType::Integer | SqlType::BigInt | SqlType::Decimal { .. } => {
            Value::Int(parse_exact(text, ty, rounding)?)
        }
        SqlType::Real => Value::Float(parse_real(text, rounding)?.into()),
        SqlType::Double => Value::Float(parse_double(text, rounding)?),
        SqlType::Varchar => Value::Bytes(text.to_vec()),
        SqlType::Blob => {
            let mut bytes = Vec::new();
            parse_blob(text, &mut bytes)?;
            Value::Bytes(bytes)
        }
        SqlType::Date => Value::Int(parse_date(text, rounding)?.into()),
        SqlType::Time => Value::Int(parse_time(text, rounding)?.into()),
        SqlType::Timestamp => Value::Int(parse_timestamp(text, rounding)?.into()),
        SqlType::TimestampTz => Value::Int(parse_timestamp_tz(text, rounding)?.into()),
        SqlType::Interval => Value::Interval(parse_interval(text)?),
    })
}

/// Appends a value that is not NULL, as a cast to VARCHAR spells it.
///
/// # Safety
/// If `ty` is a string type, `cell` must hold a view of live bytes.
#[inline]
pub unsafe fn write(out: &mut Vec<u8>, cell: &Cell, ty: SqlType) {
    let start = out.len();
    // SAFETY: the caller vouches for the view.
    unsafe { write_with(out, &cell.0, ty, Fraction::Shortest) };
    if matches!(ty, SqlType::Decimal { precision, scale } if precision == scale) {
        // The type has no place before the point, so a cast shows no zero there.
        out.remove(start + usize::from(out[start] == b'-'));
    }
}

/// Appends a value that is not NULL, as results show it: like [`write()`], but a decimal always has a digit before
/// its point, and a fraction of a second has six digits. `cell` is the bytes of a [`Cell`], which may lie in a column.
///
/// # Safety
/// If `ty` is a string type, `cell` must hold a view of live bytes.
#[inline(always)]
pub unsafe fn write_result(out: &mut Vec<u8>, cell: &[u8; 16], ty: SqlType) {
    // SAFETY: the caller vouches for the view.
    unsafe { write_with(out, cell, ty, Fraction::Micros) }
}

/// A value as a cast to VARCHAR spells it, and `NULL` for NULL.
pub fn to_text(value: &Value, ty: SqlType) -> String {
    if *value == Value::Null {
        return "NULL".to_owned();
    }
    assert_eq!(
        matches!(value, Value::Bytes(_)),
        matches!(ty, SqlType::Varchar | SqlType::Blob),
        "{value:?} is no {ty}"
    );
    let mut out = Vec::new();
    // SAFETY: for a string type the cell views the bytes of `value`, which outlives the call.
    unsafe { write(&mut out, &value.to_cell(ty), ty) };
    String::from_utf8_lossy(&out).into_owned()
}

/// # Safety
/// As for [`write()`].
#[inline(always)]
unsafe fn write_with(out: &mut Vec<u8>, cell: &[u8; 16], ty: SqlType, fraction: Fraction) {
    // SAFETY: it is called for string types only, where the caller vouches for the view.
    let bytes = || unsafe { bytemuck::from_bytes::<Str>(cell).bytes() };
    match ty {
        SqlType::Boolean => write_boolean(out, cell[0] != 0),
        SqlType::TinyInt => write_integer(out, first::<i8>(cell).into()),
        SqlType::SmallInt => write_integer(out, first::<i16>(cell).into()),
        SqlType::Integer => write_integer(out, first::<i32>(cell).into()),
        SqlType::BigInt => write_integer(out, first(cell)),
        SqlType::Real => write_real(out, first(cell)),
        SqlType::Double => write_double(out, first(cell)),
        SqlType::Decimal { precision: 19.., scale } => write_wide_decimal(out, first(cell), scale),
        SqlType::Decimal { scale, .. } => write_decimal(out, first(cell), scale),
        SqlType::Varchar => out.extend_from_slice(bytes()),
        SqlType::Blob => write_blob(out, bytes()),
        SqlType::Date => write_date(out, first(cell)),
        SqlType::Time => write_time(out, first(cell), fraction),
        SqlType::Timestamp => write_timestamp(out, first(cell), fraction),
        SqlType::TimestampTz => write_timestamp_tz(out, first(cell), fraction),
        SqlType::Interval => write_interval(out, first(cell)),
    }
}

#[inline(always)]
fn first<T: bytemuck::Pod>(cell: &[u8; 16]) -> T {
    bytemuck::pod_read_unaligned(&cell[..size_of::<T>()])
}
