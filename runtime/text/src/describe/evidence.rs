//! What the values of a column say about its type.
//!
//! A type is chosen only if a scan would read every value as that type, and lose nothing: not even a leading zero.

use planrun_abi::{SqlType, TableOptions};

use super::Content;
use crate::convert::moment;
use crate::convert::number::{self, Marks};
use crate::convert::spelling::{Reading, is_null, parse_plain};
use crate::records::{Field, Syntax};

/// More decimals than this are those of a measurement, not of money.
const MOST_DECIMALS: usize = 8;
/// The digits that tell any two doubles apart.
const DOUBLE_DIGITS: usize = 17;

const BIGINT_MAX: &[u8] = b"9223372036854775807";

// The kinds of value met.
const TEXT: u32 = 1;
const OBJECT: u32 = 1 << 1;
const NULL_WORD: u32 = 1 << 2;
const BOOLEAN: u32 = 1 << 3;
const NUMBER: u32 = 1 << 4;
const TIME: u32 = 1 << 5;
const MOMENT: u32 = 1 << 6;
const KINDS: u32 = (1 << 7) - 1;
// What is known of some value.
const NOT_FIRST: u32 = 1 << 7;
const NOT_SECOND: u32 = 1 << 8;
const TWO_MEANINGS: u32 = 1 << 9;
const POINT_OR_THOUSANDS: u32 = 1 << 10;
const FLOAT: u32 = 1 << 11;
const BEYOND_BIGINT: u32 = 1 << 12;
/// Written as only a quantity is, with a currency, a fraction, or commas between thousands.
const QUANTITY: u32 = 1 << 13;
/// Written as a code might be too: `(555)`, `12 345`, `10.200.100.100`.
const DECORATED: u32 = 1 << 14;
const CLOCK: u32 = 1 << 15;
const ZONE: u32 = 1 << 16;

/// The same for any order of values.
#[derive(Clone, Copy, Default)]
pub struct Evidence {
    flags: u32,
    /// Under each of [`Reading::BOTH`].
    digits: [Digits; 2],
    currency: Option<char>,
}

/// The most digits of any value.
#[derive(Clone, Copy, Default)]
struct Digits {
    whole: usize,
    scale: usize,
    significant: usize,
}

/// Turns values into evidence.
pub struct Judge<'a> {
    syntax: Syntax,
    options: &'a TableOptions,
    respelled: [Vec<u8>; 2],
}

impl Evidence {
    /// Whether no further value can make the column anything but VARCHAR.
    pub fn is_text(&self) -> bool {
        self.flags & TEXT != 0
    }

    pub fn merge(&mut self, other: Self) {
        self.flags |= other.flags;
        self.digits.iter_mut().zip(other.digits).for_each(|(ours, theirs)| ours.merge(theirs));
        self.add_currency(other.currency);
    }

    pub fn content(&self, syntax: Syntax) -> Content {
        let has = |flags: u32| self.flags & flags == flags;
        let is_ambiguous = has(TWO_MEANINGS) && !has(NOT_FIRST) && !has(NOT_SECOND);
        Content::Values(match self.flags & KINDS & !NULL_WORD {
            0 if !has(NULL_WORD) => return Content::Nulls,
            OBJECT => return Content::Objects,
            _ if has(NOT_FIRST | NOT_SECOND) => SqlType::Varchar,
            BOOLEAN => SqlType::Boolean,
            NUMBER if !has(DECORATED) || has(QUANTITY) => self.number(syntax, is_ambiguous).unwrap_or(SqlType::Varchar),
            TIME => SqlType::Time,
            MOMENT if !is_ambiguous && has(ZONE) => SqlType::TimestampTz,
            MOMENT if !is_ambiguous && has(CLOCK) => SqlType::Timestamp,
            MOMENT if !is_ambiguous => SqlType::Date,
            _ => SqlType::Varchar,
        })
    }

    fn number(&self, syntax: Syntax, is_ambiguous: bool) -> Option<SqlType> {
        let has = |flags: u32| self.flags & flags == flags;
        let Digits { whole, scale, significant } = self.digits[usize::from(has(NOT_FIRST))];
        let has_few_decimals = scale < 3 && !has(FLOAT);
        let is_readable = match syntax.delimiter() {
            Some(b';') => !is_ambiguous,
            // Between commas, a comma before three digits is one between thousands.
            Some(b',') if is_ambiguous => scale == 0 && !has(FLOAT),
            _ => !is_ambiguous && (has_few_decimals || !has(NOT_FIRST | POINT_OR_THOUSANDS)),
        };
        let decimal = |precision| SqlType::Decimal { precision, scale: scale as u8 };
        is_readable.then_some(match whole + scale {
            _ if has(FLOAT) || scale > MOST_DECIMALS && significant <= DOUBLE_DIGITS => SqlType::Double,
            _ if scale == 0 && !has(BEYOND_BIGINT) => SqlType::BigInt,
            ..=18 => decimal(18),
            19..=38 => decimal(38),
            _ => return None,
        })
    }

    /// Amounts in two currencies are not one column of numbers.
    fn add_currency(&mut self, currency: Option<char>) {
        if self.currency.zip(currency).is_some_and(|(ours, theirs)| ours != theirs) {
            self.flags |= TEXT;
        }
        self.currency = self.currency.or(currency);
    }

    /// Adds the digits of a plain number under some readings, and tells whether it is one that loses nothing.
    #[inline]
    fn add_number(&mut self, text: &[u8], readings: std::ops::Range<usize>) -> bool {
        let count = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let unsigned = text.strip_prefix(b"-").unwrap_or(text);
        let (whole, rest) = unsigned.split_at(count(unsigned));
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), |rest| rest.split_at(count(rest)));
        match rest {
            _ if whole.len() + fraction.len() == 0 || matches!(whole, [b'0', _, ..]) => return false,
            [] if fraction.is_empty() && whole.len() < unsigned.len() => return false,
            [] => {}
            // Without a point or a sign, `12E3` is as likely a code.
            [b'e' | b'E', sign, ..] if !fraction.is_empty() || b"+-".contains(sign) => {
                let is_double = parse_plain(text, SqlType::Double).is_ok();
                self.flags |= if is_double { FLOAT } else { 0 };
                return is_double;
            }
            _ => return false,
        }
        let scale = fraction.len();
        if scale > 0 {
            self.flags |= QUANTITY;
        } else if (whole.len(), whole) > (BIGINT_MAX.len(), BIGINT_MAX) {
            self.flags |= BEYOND_BIGINT;
        }
        let zeros = if whole == b"0" { 1 + fraction.iter().take_while(|&&digit| digit == b'0').count() } else { 0 };
        let digits = Digits { whole: whole.len(), scale, significant: whole.len() + scale - zeros };
        self.digits[readings].iter_mut().for_each(|most| most.merge(digits));
        true
    }

    /// Records which readings a value has.
    fn add_readings(&mut self, readable: [bool; 2], [first, second]: &[Vec<u8>; 2]) {
        self.flags |= match readable {
            [true, true] if first == second => 0,
            [true, true] => TWO_MEANINGS,
            [true, false] => NOT_SECOND,
            [false, true] => NOT_FIRST,
            [false, false] => TEXT,
        };
    }
}

impl Digits {
    #[inline]
    fn merge(&mut self, other: Self) {
        self.whole = self.whole.max(other.whole);
        self.scale = self.scale.max(other.scale);
        self.significant = self.significant.max(other.significant);
    }
}

impl<'a> Judge<'a> {
    pub fn new(syntax: Syntax, options: &'a TableOptions) -> Self {
        Self { syntax, options, respelled: Default::default() }
    }

    /// Adds a field that is not NULL, or `None` for one that cannot be decoded.
    #[inline]
    pub fn add(&mut self, field: Option<Field>, evidence: &mut Evidence) {
        let kind = field.filter(|_| !evidence.is_text()).map_or(TEXT, |field| self.kind(field, evidence));
        evidence.flags |= kind;
    }

    #[inline]
    fn kind(&mut self, field: Field, evidence: &mut Evidence) -> u32 {
        let text = field.text.trim_ascii();
        let is_among = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()));
        // JSON has numbers and booleans of its own, so a string that looks like one is meant as text.
        let is_string = self.syntax == Syntax::Json && !field.typed;
        let is_iso_date = matches!(text, [_, _, _, _, b'-', _, _, b'-', _, _, ..]);
        match text {
            [] => 0,
            [b'{', ..] if field.typed => OBJECT,
            [_, _, _, _, b'-', _, _, b'-', _, _] if parse_plain(text, SqlType::Date).is_ok() => MOMENT,
            _ if is_null(text) => NULL_WORD,
            _ if !is_string && !is_iso_date && self.add_number(text, field.typed, evidence) => NUMBER,
            [b'0'..=b'9', ..] => self.temporal_kind(text, evidence),
            _ if !is_string && is_among(&["true", "false"]) => BOOLEAN,
            _ if !is_string && is_among(&["nan", "inf", "-inf", "infinity", "-infinity"]) => {
                evidence.flags |= FLOAT;
                NUMBER
            }
            _ => self.temporal_kind(text, evidence),
        }
    }

    #[inline]
    fn add_number(&mut self, text: &[u8], typed: bool, evidence: &mut Evidence) -> bool {
        let marks = Marks::from_options(self.options).filter(|_| !typed);
        let is_doubtful = !typed && number::could_be_thousands(text);
        if marks.is_none() && !is_doubtful && evidence.add_number(text, 0..2) {
            evidence.flags |= if !typed && text.contains(&b'.') { NOT_SECOND } else { 0 };
            return true;
        }
        if typed {
            evidence.flags |= FLOAT;
            return text.iter().any(u8::is_ascii_digit) && parse_plain(text, SqlType::Double).is_ok();
        }
        let mut readable = [false; 2];
        for (index, reading) in Reading::BOTH.into_iter().enumerate() {
            let respelled = &mut self.respelled[index];
            let Some(written) = number::respell(text, marks.unwrap_or(Marks::of(reading)), respelled) else { continue };
            readable[index] = evidence.add_number(respelled, index..index + 1);
            evidence.add_currency(written.currency);
            let is_quantity = written.currency.is_some() || written.thousands == Some(',') || marks.is_some();
            evidence.flags |= if is_quantity { QUANTITY } else { DECORATED };
        }
        if is_doubtful && marks.is_none() {
            evidence.flags |= POINT_OR_THOUSANDS;
        } else if readable != [false; 2] {
            evidence.add_readings(readable, &self.respelled);
        }
        readable != [false; 2]
    }

    fn temporal_kind(&mut self, text: &[u8], evidence: &mut Evidence) -> u32 {
        let TableOptions { date_format, timestamp_format, .. } = self.options;
        let [first, second] = &mut self.respelled;
        let is_moment = |text: &[u8]| parse_plain(text, SqlType::TimestampTz).is_ok();
        let mut patterns = [date_format, timestamp_format].into_iter().flatten();
        let iso = if patterns.any(|pattern| moment::respell_by_pattern(text, pattern, first).is_ok()) {
            let is_date =
                date_format.as_ref().is_some_and(|format| moment::respell_by_pattern(text, format, second).is_ok());
            if is_date { first.strip_suffix(b"T00:00:00").unwrap_or(first) } else { &first[..] }
        } else if is_moment(text) {
            text
        } else if text.get(2) == Some(&b':') || text.last().is_some_and(|last| last | 0x20 == b'm') && text.len() < 12 {
            let is_time = moment::respell_time(text, first) && parse_plain(first, SqlType::Time).is_ok();
            return if is_time { TIME } else { TEXT };
        } else if date_format.is_some() || timestamp_format.is_some() || text.iter().all(u8::is_ascii_digit) {
            return TEXT;
        } else {
            let readable = [
                moment::respell(text, Reading::First, first) && is_moment(first),
                moment::respell(text, Reading::Second, second) && is_moment(second),
            ];
            evidence.add_readings(readable, &self.respelled);
            &self.respelled[usize::from(!readable[0])]
        };
        if let Some(colon) = iso.iter().position(|&byte| byte == b':') {
            let has_zone = !iso[colon..].iter().all(|byte| byte.is_ascii_digit() || b":.".contains(byte));
            evidence.flags |= if has_zone { ZONE } else { CLOCK };
        }
        MOMENT
    }
}
