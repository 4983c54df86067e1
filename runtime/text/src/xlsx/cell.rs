//! A worksheet's cell as text.

use calamine::{DataRef, ExcelDateTime};
use planrun_abi::SqlType;
use planrun_value::calendar::{MICROS_PER_DAY, days_from_civil};
use planrun_value::{Fraction, write_date, write_time};

/// The significant digits that a spreadsheet keeps and shows.
const DIGITS: usize = 15;
/// The serial number of 10000-01-01, which no spreadsheet shows as a date.
const LAST_SERIAL: f64 = 2_958_466.0;

/// The text of a text cell.
pub fn text_of<'a>(cell: &'a DataRef) -> Option<&'a str> {
    match cell {
        DataRef::String(text) => Some(text),
        DataRef::SharedString(text) => Some(text),
        _ => None,
    }
}

/// Appends a cell, in its plain spelling for a column of type `ty` where it is not text.
pub fn write(out: &mut Vec<u8>, cell: &DataRef, ty: Option<SqlType>) {
    match cell {
        DataRef::Empty => {}
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => out.extend(text.bytes()),
        DataRef::SharedString(text) => out.extend(text.bytes()),
        DataRef::Bool(value) => planrun_value::write_boolean(out, *value),
        DataRef::Int(value) => planrun_value::write_integer(out, *value),
        DataRef::Float(value) => write_number(out, *value, ty),
        DataRef::DateTime(moment) => write_moment(out, moment, ty),
        DataRef::Error(error) => out.extend(error.to_string().bytes()),
    }
}

/// A cell holds a double, so anything but a float column takes the decimal number that the double stands for.
fn write_number(out: &mut Vec<u8>, value: f64, ty: Option<SqlType>) {
    if value.fract() == 0.0 && value.abs() <= (1u64 << 53) as f64 {
        return planrun_value::write_integer(out, value as i64);
    }
    if ty.is_some_and(SqlType::is_float) || !value.is_finite() {
        return planrun_value::write_double(out, value);
    }
    if let Some(scale) = ty.filter(|ty| ty.is_exact()).map(SqlType::scale) {
        // A formula such as 100.1 - 100 leaves an error well inside the digits shown.
        let units = value * 10f64.powi(scale.into());
        if units.abs() < 1e9 && (units - units.round()).abs() < 1e-6 {
            return planrun_value::write_decimal(out, units.round() as i64, scale);
        }
    }
    let shown: f64 = format!("{value:.*e}", DIGITS - 1).parse().unwrap_or(value);
    out.extend(shown.to_string().bytes());
}

/// A date and a time to the millisecond, which is as fine as a spreadsheet's.
fn write_moment(out: &mut Vec<u8>, moment: &ExcelDateTime, ty: Option<SqlType>) {
    let serial = moment.as_f64();
    if !(0.0..LAST_SERIAL).contains(&serial) {
        return write_number(out, serial, ty);
    }
    let wants_date = matches!(ty, Some(SqlType::Date | SqlType::Timestamp | SqlType::TimestampTz));
    if moment.is_duration() || serial < 1.0 && !wants_date {
        return write_time(out, (serial * (MICROS_PER_DAY / 1000) as f64).round() as i64 * 1000, Fraction::Shortest);
    }
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let seconds = (i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second);
    let micros = (seconds * 1000 + i64::from(milli)) * 1000;
    write_date(out, days_from_civil(year.into(), month.into(), day.into()) as i32);
    if micros != 0 {
        out.push(b' ');
        write_time(out, micros, Fraction::Shortest);
    }
}
