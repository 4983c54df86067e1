//! The general path from a field to a value that is not a string.
//!
//! A spelling that is not plain is rewritten as a plain one, so values are only ever parsed by `planrun_value`.

use planrun_abi::{Cell, Result, SqlType, TableOptions};
use planrun_value::{self as value, ParseError, Rounding};

use super::number::{self, Marks};
use super::{Problem, moment};
use crate::records::{Field, Syntax};

/// One of the two ways to read `1,234` or `03/04/2025`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// With a decimal point, or the day first.
    First,
    /// With a decimal comma, or the month first.
    Second,
}

/// The readings that a file's column allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Either,
    Only(Reading),
    Neither,
}

/// How values of one type may be spelled in one file.
pub struct Spelling<'a> {
    ty: SqlType,
    marks: Option<Marks>,
    pattern: Option<&'a str>,
    /// Semicolons between fields are a sign of decimal commas, so here `1.234` may well be a whole number.
    semicolons: bool,
}

impl Reading {
    pub const BOTH: [Self; 2] = [Self::First, Self::Second];
}

impl<'a> Spelling<'a> {
    pub fn new(ty: SqlType, options: &'a TableOptions, syntax: Syntax) -> Self {
        let pattern = match ty {
            SqlType::Date => options.date_format.as_deref(),
            SqlType::Timestamp | SqlType::TimestampTz => options.timestamp_format.as_deref(),
            _ => None,
        };
        let marks = Marks::from_options(options).filter(|_| ty.is_numeric());
        Self { ty, marks, pattern, semicolons: syntax.delimiter() == Some(b';') }
    }

    /// Whether the options leave plain spellings their plain meanings.
    pub fn keeps_plain_meanings(&self) -> bool {
        self.pattern.is_none() && self.marks.is_none_or(|marks| marks.decimal == '.')
    }

    /// Whether `text` looks plain, yet must not be read so before its column is surveyed.
    #[inline]
    pub fn doubts(&self, text: &[u8]) -> bool {
        self.is_wary() && number::could_be_thousands(text)
    }

    /// Whether a converter would take what [`Self::doubts`]. It takes no more decimals than its type has.
    pub fn doubts_converter(&self) -> bool {
        self.is_wary() && !self.has_few_decimals()
    }

    /// The value of a field, or `None` for NULL.
    pub fn convert(
        &self,
        field: Field,
        verdict: &dyn Fn() -> Result<Verdict>,
        [first, second]: &mut [Vec<u8>; 2],
    ) -> Result<Option<Cell>, Problem> {
        let text = field.text.trim_ascii();
        if is_null(text) {
            return Ok(None);
        }
        let parse = |text: &[u8]| Ok(Some(parse_plain(text, self.ty)?));
        if let Some(pattern) = self.pattern {
            return match moment::respell_by_pattern(text, pattern, first) {
                Ok(()) => parse(first),
                Err(reason) => parse(text).map_err(|_| Problem::Pattern(reason)),
            };
        }
        if field.typed && self.ty.is_numeric() {
            return parse(text);
        }
        if let Some(marks) = self.marks {
            return match number::respell(text, marks, first) {
                Some(_) => parse(first),
                None if text.iter().any(u8::is_ascii_digit) => Err(ParseError::Spelling(self.ty).into()),
                None => parse(text),
            };
        }
        let plain = parse(text);
        let doubted = self.doubts(text);
        if !doubted && !matches!(plain, Err(Problem::Parse(ParseError::Spelling(_)))) {
            return plain;
        }
        let readable = [self.respell(text, Reading::First, first), self.respell(text, Reading::Second, second)];
        match readable {
            [false, false] => return plain,
            [true, true] if first == second => return parse(first),
            _ => {}
        }
        match verdict().map_err(Problem::Survey)? {
            Verdict::Only(Reading::First) if readable[0] => parse(first),
            Verdict::Only(Reading::Second) if readable[1] => parse(second),
            Verdict::Either if doubted && !(self.semicolons && self.has_few_decimals()) => plain,
            Verdict::Either => Err(Problem::Ambiguous),
            _ => Err(Problem::Mixed),
        }
    }

    /// Which of [`Reading::BOTH`] a column may have if it holds `text`. A value that has neither tells nothing.
    pub fn allows(&self, text: &[u8], scratch: &mut Vec<u8>) -> [bool; 2] {
        if self.ty.is_numeric() && !self.is_wary() && number::could_be_thousands(text) {
            // This value is read as it stands, with no survey.
            return [true, false];
        }
        match Reading::BOTH.map(|reading| self.respell(text, reading, scratch)) {
            [false, false] => [true, true],
            // Where nothing hints at decimal commas, the declared type may rule them out.
            [true, true] if self.has_few_decimals() && !self.semicolons && text.contains(&b',') => {
                [true, !self.ty.is_integer() && parse_plain(scratch, self.ty).is_ok()]
            }
            readable => readable,
        }
    }

    /// Whether a survey may stop once it has this reading alone: any value that contradicts it is then refused or
    /// has just one meaning.
    pub fn can_settle_early(&self, reading: Reading) -> bool {
        reading == Reading::First || !self.ty.is_numeric() || self.is_wary()
    }

    fn respell(&self, text: &[u8], reading: Reading, out: &mut Vec<u8>) -> bool {
        match self.ty {
            SqlType::Date | SqlType::Timestamp | SqlType::TimestampTz => moment::respell(text, reading, out),
            SqlType::Time => moment::respell_time(text, out),
            SqlType::Boolean => {
                let word = ["off", "on"].iter().position(|word| text.eq_ignore_ascii_case(word.as_bytes()));
                *out = word.map(|value| b'0' + value as u8).into_iter().collect();
                word.is_some()
            }
            ty => ty.is_numeric() && number::respell(text, Marks::of(reading), out).is_some(),
        }
    }

    /// Whether there is a reason to think that the point in `1.234` may stand between thousands.
    #[inline]
    fn is_wary(&self) -> bool {
        self.marks.is_none() && self.ty.is_numeric() && (self.semicolons || self.has_few_decimals())
    }

    #[inline]
    fn has_few_decimals(&self) -> bool {
        self.ty.is_exact() && self.ty.scale() < 3
    }
}

/// Whether trimmed text means NULL outside a text column.
#[inline]
pub fn is_null(text: &[u8]) -> bool {
    match text {
        [] | b"\\N" => true,
        [b'n' | b'N', ..] => ["na", "n/a", "null"].iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes())),
        _ => false,
    }
}

/// The value of a plain spelling.
#[inline]
pub fn parse_plain(text: &[u8], ty: SqlType) -> Result<Cell, ParseError> {
    let exactly = Rounding::Refuse;
    Ok(match ty {
        SqlType::Boolean => Cell::new(u8::from(value::parse_boolean(text)?)),
        SqlType::Real => Cell::new(value::parse_real(text, exactly)?),
        SqlType::Double => Cell::new(value::parse_double(text, exactly)?),
        SqlType::Date => Cell::new(value::parse_date(text, exactly)?),
        SqlType::Time => Cell::new(value::parse_time(text, exactly)?),
        SqlType::Timestamp => Cell::new(value::parse_timestamp(text, exactly)?),
        SqlType::TimestampTz => Cell::new(value::parse_timestamp_tz(text, exactly)?),
        SqlType::Interval => Cell::new(value::parse_interval(text)?),
        SqlType::Varchar | SqlType::Blob => unreachable!("strings have a path of their own"),
        _ => Cell::new(value::parse_exact(text, ty, exactly)?),
    })
}
