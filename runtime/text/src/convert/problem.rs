//! What can be wrong with a field, and what mends it.

use planrun_abi::{ColumnSchema, Error, SqlType};
use planrun_batch::Location;
use planrun_value::ParseError;

use crate::text::shown;

pub enum Problem {
    /// It is no value of the type.
    Parse(ParseError),
    /// It has two readings, and the column allows both.
    Ambiguous,
    /// Its reading is not that of the rest of the column.
    Mixed,
    /// It does not match the table's pattern, for this reason.
    Pattern(String),
    /// It is NULL, and the column is NOT NULL.
    Null,
    /// It is not UTF-8.
    Encoding,
    /// It is a JSON string with an escape that means nothing.
    Escape,
    /// The survey of its column failed.
    Survey(Error),
}

impl From<ParseError> for Problem {
    fn from(error: ParseError) -> Self {
        Self::Parse(error)
    }
}

impl Problem {
    pub fn into_error(self, locate: impl FnOnce() -> Location, column: &ColumnSchema, value: &[u8]) -> Error {
        let (name, ty) = (&column.name, column.ty);
        let (option, clock) = if ty == SqlType::Date { ("date_format", "") } else { ("timestamp_format", " %H:%M:%S") };
        let choice = || match ty.is_numeric() {
            true => "set the table option decimal = '.' or decimal = ','".to_owned(),
            false => {
                let mark = value.iter().find(|byte| b"/.-".contains(byte)).map_or('/', |&mark| char::from(mark));
                format!("set the table option {option} = '%d{mark}%m{mark}%Y{clock}' or '%m{mark}%d{mark}%Y{clock}'")
            }
        };
        let (cause, remedy) = match self {
            Self::Survey(error) => return error,
            Self::Null if value.is_empty() => {
                let remedy = "fill in the value, or declare the column without NOT NULL";
                return Error::data(format!("{}: column {name} has no value, but is NOT NULL\n{remedy}", locate()));
            }
            Self::Null => ("that is NULL".into(), "fill in the value, or declare the column without NOT NULL".into()),
            Self::Ambiguous if ty.is_numeric() => ("its mark could be decimal or between thousands".into(), choice()),
            Self::Ambiguous => ("it could be day first or month first".into(), choice()),
            Self::Mixed => {
                let what =
                    if ty.is_numeric() { "decimal points with decimal commas" } else { "day first with month first" };
                (format!("the column mixes {what}"), format!("correct the file, or {}", choice()))
            }
            Self::Pattern(reason) => {
                (format!("it does not match {option} ({reason})"), "correct the value or the option".into())
            }
            Self::Encoding => (
                "it is not valid UTF-8".into(),
                "set the table option encoding, such as encoding = 'windows-1252', or save the file as UTF-8".into(),
            ),
            Self::Escape => ("it has an escape that is not valid JSON".into(), "correct the value".into()),
            Self::Parse(error @ ParseError::Spelling(_)) => {
                let options = match ty {
                    SqlType::Date | SqlType::Timestamp | SqlType::TimestampTz => format!("{option} or null"),
                    _ if ty.is_numeric() => "decimal, thousands or null".to_owned(),
                    _ => "null".to_owned(),
                };
                (
                    error.to_string(),
                    format!("correct the value, set the table option {options}, or declare the column VARCHAR"),
                )
            }
            Self::Parse(error) => (error.to_string(), "correct the value, or declare a type that holds it".into()),
        };
        Error::data(format!("{}: column {name} holds {}: {cause}\n{remedy}", locate(), shown(value)))
    }
}
