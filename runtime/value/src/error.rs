//! Why text is not a value.

use std::fmt;

use planrun_abi::SqlType;

/// Why text is not a value of some type. It displays as a phrase that can follow the text and a colon.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseError {
    /// It does not spell a value of the type.
    Spelling(SqlType),
    /// The value lies outside the type's range.
    Overflow(SqlType),
    /// Digits, or a time of day, would be lost.
    Inexact(SqlType),
    /// An offset from UTC would be lost.
    Offset(SqlType),
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Spelling(ty) => write!(f, "not a valid {ty}{}", example(ty)),
            Self::Overflow(ty) => write!(f, "overflow, outside the range of {ty}"),
            Self::Inexact(SqlType::Date) => f.write_str("a DATE would lose the time of day, which TIMESTAMP keeps"),
            Self::Inexact(SqlType::Time) => f.write_str("a TIME would lose the date, which TIMESTAMP keeps"),
            Self::Inexact(ty) => write!(f, "more digits after the point than {ty} keeps"),
            Self::Offset(ty) => write!(f, "a {ty} would lose the offset from UTC, which TIMESTAMPTZ applies"),
        }
    }
}

impl std::error::Error for ParseError {}

fn example(ty: SqlType) -> &'static str {
    match ty {
        SqlType::Boolean => " (true or false)",
        SqlType::Blob => " (ASCII, with other bytes and the backslash as \\xHH)",
        SqlType::Date => " (YYYY-MM-DD)",
        SqlType::Time => " (HH:MM:SS)",
        SqlType::Timestamp => " (YYYY-MM-DD HH:MM:SS)",
        SqlType::TimestampTz => " (YYYY-MM-DD HH:MM:SS+HH:MM)",
        SqlType::Interval => " (such as '1 year 2 days 03:00:00')",
        _ => "",
    }
}
