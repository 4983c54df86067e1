//! Intervals: counts of units, then perhaps a time, such as `1 year 2 days 03:00:00`.

use planrun_abi::{Interval, SqlType};

use crate::calendar::{MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND};
use crate::scanner::Scanner;
use crate::time::{scan_minutes, write_clock};
use crate::{Fraction, ParseError, write_integer};

/// The interval that `text` spells. A number alone counts seconds, and a closing `ago` negates the whole.
///
/// A fraction of a year or more is rounded to months. Any other fraction passes down, at 30 days a month.
pub fn parse_interval(text: &[u8]) -> Result<Interval, ParseError> {
    let sum = Sum::scan(Scanner::trimmed(text)).ok_or(ParseError::Spelling(SqlType::Interval))?;
    match (sum.months.try_into(), sum.days.try_into(), sum.micros.try_into()) {
        (Ok(months), Ok(days), Ok(micros)) => Ok(Interval { months, days, micros }),
        _ => Err(ParseError::Overflow(SqlType::Interval)),
    }
}

/// Appends the parts of an interval that are not zero, or `00:00:00`.
pub fn write_interval(out: &mut Vec<u8>, interval: Interval) {
    let start = out.len();
    let separate = |out: &mut Vec<u8>| out.extend((out.len() > start).then_some(b' '));
    for (count, unit) in [(interval.months / 12, " year"), (interval.months % 12, " month"), (interval.days, " day")] {
        if count != 0 {
            separate(out);
            write_integer(out, count.into());
            out.extend_from_slice(unit.as_bytes());
            out.extend((count.unsigned_abs() != 1).then_some(b's'));
        }
    }
    if interval.micros != 0 || out.len() == start {
        separate(out);
        out.extend((interval.micros < 0).then_some(b'-'));
        write_clock(out, interval.micros.unsigned_abs(), Fraction::Shortest);
    }
}

#[derive(Clone, Copy)]
enum Unit {
    Years(i128),
    Months(i128),
    Days(i128),
    Micros(i64),
}

/// Each unit's names, which may also take an `s`.
const UNITS: [(&[&str], Unit); 13] = [
    (&["millennium", "millennia", "mil"], Unit::Years(1000)),
    (&["century", "centuries", "cent", "c"], Unit::Years(100)),
    (&["decade", "dec"], Unit::Years(10)),
    (&["year", "yr", "y"], Unit::Years(1)),
    (&["quarter"], Unit::Months(3)),
    (&["month", "mon"], Unit::Months(1)),
    (&["week", "w"], Unit::Days(7)),
    (&["day", "d"], Unit::Days(1)),
    (&["hour", "hr", "h"], Unit::Micros(MICROS_PER_HOUR)),
    (&["minute", "min", "m"], Unit::Micros(MICROS_PER_MINUTE)),
    (&["second", "sec", "s"], Unit::Micros(MICROS_PER_SECOND)),
    (&["millisecond", "msecond", "msec", "ms"], Unit::Micros(1000)),
    (&["microsecond", "usecond", "usec", "us"], Unit::Micros(1)),
];

/// Counts are held in billionths.
const ONE: i128 = 1_000_000_000;

/// The parts so far. They saturate, so that no text can wrap them back into range.
#[derive(Default)]
struct Sum {
    months: i128,
    days: i128,
    micros: i128,
}

impl Sum {
    fn scan(mut text: Scanner) -> Option<Self> {
        let mut sum = Self::default();
        text.eat(b"@");
        text.skip_spaces();
        let mut first = true;
        while first || !text.is_done() {
            if !first && text.0.eq_ignore_ascii_case(b"ago") {
                return Some(Self { months: -sum.months, days: -sum.days, micros: -sum.micros });
            }
            let sign = if text.is_negative() { -1 } else { 1 };
            let digits = Some(text.digits()).filter(|digits| !digits.is_empty())?;
            // The cap is beyond the range of every part.
            let whole = digits.iter().fold(0, |value, digit| (value * 10 + i128::from(digit - b'0')).min(1 << 64));
            if text.0.starts_with(b":") {
                sum.add(sign * whole * ONE, Unit::Micros(MICROS_PER_HOUR));
                sum.add(sign * i128::from(scan_minutes(&mut text)?) * ONE, Unit::Micros(1));
            } else {
                let count = sign * (whole * ONE + i128::from(text.fraction(9)));
                text.skip_spaces();
                let name = if first && text.is_done() { b"s" } else { text.take_while(u8::is_ascii_alphabetic) };
                sum.add(count, unit_named(name)?);
            }
            text.skip_spaces();
            first = false;
        }
        Some(sum)
    }

    fn add(&mut self, count: i128, unit: Unit) {
        let add = |part: &mut i128, count: i128| *part = part.saturating_add(count / ONE);
        match unit {
            Unit::Years(years) => add(&mut self.months, count * years * 12 + count.signum() * ONE / 2),
            Unit::Months(months) => {
                add(&mut self.months, count * months);
                self.add(count * months % ONE, Unit::Days(30));
            }
            Unit::Days(days) => {
                add(&mut self.days, count * days);
                self.add(count * days % ONE, Unit::Micros(MICROS_PER_DAY));
            }
            Unit::Micros(micros) => add(&mut self.micros, count * i128::from(micros)),
        }
    }
}

fn unit_named(name: &[u8]) -> Option<Unit> {
    let find = |name: &[u8]| {
        let found =
            UNITS.iter().find(|(names, _)| names.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes())));
        found.map(|&(_, unit)| unit)
    };
    find(name).or_else(|| find(name.strip_suffix(b"s").or(name.strip_suffix(b"S"))?))
}
