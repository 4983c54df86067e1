//! Dates, times and timestamps.

use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, TimeZone, TimeZoneDatabase};
use planrun_abi::SqlType;

use crate::calendar::{
    DAYS_PER_CYCLE, MICROS_PER_DAY, MICROS_PER_SECOND, civil_from_days, days_from_civil, days_in_month,
};
use crate::digits::{ZEROS, eight_digits, four_digits, write_first, write_unsigned};
use crate::scanner::{Scanner, value_of};
use crate::{ParseError, Rounding};

/// How a fraction of a second is written. A whole second never has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fraction {
    /// Without zeros at the end.
    Shortest,
    /// With six digits.
    Micros,
}

/// Days since 1970-01-01, from `YYYY-MM-DD`, `YYYY/MM/DD` or a timestamp. `(BC)` may follow the day.
pub fn parse_date(text: &[u8], rounding: Rounding) -> Result<i32, ParseError> {
    let ty = SqlType::Date;
    let moment = Moment::scan(text, rounding).ok_or(ParseError::Spelling(ty))?;
    if rounding == Rounding::Refuse && moment.micros != 0 {
        return Err(ParseError::Inexact(ty));
    }
    moment.zone.ignore(ty, rounding)?;
    i32::try_from(moment.days).map_err(|_| ParseError::Overflow(ty))
}

/// Microseconds since midnight, from `HH:MM[:SS[.ffffff]]` or a timestamp.
pub fn parse_time(text: &[u8], rounding: Rounding) -> Result<i64, ParseError> {
    let ty = SqlType::Time;
    let (micros, zone) = match scan_time(Scanner::trimmed(text)) {
        Some(time) => time,
        None => match (Moment::scan(text, rounding), rounding) {
            (Some(moment), Rounding::Nearest) => (moment.micros, moment.zone),
            (Some(_), Rounding::Refuse) => return Err(ParseError::Inexact(ty)),
            (None, _) => return Err(ParseError::Spelling(ty)),
        },
    };
    zone.ignore(ty, rounding)?;
    Ok(micros)
}

/// Microseconds since 1970 on a wall clock, from a date, then perhaps a space or `T` and a time.
pub fn parse_timestamp(text: &[u8], rounding: Rounding) -> Result<i64, ParseError> {
    let ty = SqlType::Timestamp;
    let moment = Moment::scan(text, rounding).ok_or(ParseError::Spelling(ty))?;
    moment.zone.ignore(ty, rounding)?;
    i64::try_from(moment.wall_clock()).map_err(|_| ParseError::Overflow(ty))
}

/// Microseconds since 1970 in UTC, from a timestamp and perhaps `Z`, an offset or the name of a time zone.
pub fn parse_timestamp_tz(text: &[u8], rounding: Rounding) -> Result<i64, ParseError> {
    let ty = SqlType::TimestampTz;
    let moment = Moment::scan(text, rounding).ok_or(ParseError::Spelling(ty))?;
    let offset = i128::from(moment.offset_seconds() * MICROS_PER_SECOND);
    i64::try_from(moment.wall_clock() - offset).map_err(|_| ParseError::Overflow(ty))
}

/// Appends `YYYY-MM-DD`, with ` (BC)` before the year 1.
#[inline(always)]
pub fn write_date(out: &mut Vec<u8>, days: i32) {
    let (year, month, day) = civil_from_days(days);
    if (1..=9999).contains(&year) {
        write_day(out, year as u32, month, day)
    } else {
        write_far_day(out, year, month, day)
    }
}

/// Appends `HH:MM:SS`, and any fraction of a second.
#[inline(always)]
pub fn write_time(out: &mut Vec<u8>, micros: i64, fraction: Fraction) {
    write_clock(out, micros.unsigned_abs(), fraction);
}

/// Appends a date, a space and a time.
#[inline]
pub fn write_timestamp(out: &mut Vec<u8>, micros: i64, fraction: Fraction) {
    write_date(out, micros.div_euclid(MICROS_PER_DAY) as i32);
    out.push(b' ');
    write_time(out, micros.rem_euclid(MICROS_PER_DAY), fraction);
}

/// Appends a timestamp in UTC, and `+00`.
#[inline]
pub fn write_timestamp_tz(out: &mut Vec<u8>, micros: i64, fraction: Fraction) {
    write_timestamp(out, micros, fraction);
    out.extend_from_slice(b"+00");
}

#[inline(always)]
fn write_day(out: &mut Vec<u8>, year: u32, month: u32, day: u32) {
    let digits =
        u128::from(four_digits(year)) | u128::from(two_digits(month)) << 40 | u128::from(two_digits(day)) << 64;
    let end = out.len() + "YYYY-MM-DD".len();
    out.extend_from_slice(&(digits | u128::from_le_bytes(*b"0000-00-00      ")).to_le_bytes());
    out.truncate(end);
}

#[cold]
fn write_far_day(out: &mut Vec<u8>, year: i32, month: u32, day: u32) {
    let shown = if year > 0 { year } else { 1 - year }.unsigned_abs();
    if shown > 9999 {
        write_unsigned(out, (shown / 10_000).into());
    }
    write_day(out, shown % 10_000, month, day);
    if year <= 0 {
        out.extend_from_slice(b" (BC)");
    }
}

#[inline(always)]
fn two_digits(value: u32) -> u64 {
    (four_digits(value) >> 16).into()
}

/// Appends a time of any number of hours.
#[inline(always)]
pub(crate) fn write_clock(out: &mut Vec<u8>, micros: u64, fraction: Fraction) {
    let (seconds, micros) = (micros / MICROS_PER_SECOND as u64, micros % MICROS_PER_SECOND as u64);
    let (hours, seconds) = (seconds / 3600, (seconds % 3600) as u32);
    if hours > 99 {
        write_unsigned(out, hours / 100);
    }
    let digits = two_digits((hours % 100) as u32) | two_digits(seconds / 60) << 24 | two_digits(seconds % 60) << 48;
    out.extend_from_slice(&(digits | u64::from_le_bytes(*b"00:00:00")).to_le_bytes());
    if micros != 0 {
        let digits = eight_digits(micros as u32);
        let unneeded = if fraction == Fraction::Shortest { digits.leading_zeros() as usize / 8 } else { 0 };
        write_first(out, (digits | ZEROS) >> 16 << 8 | u64::from(b'.'), 7 - unneeded);
    }
}

/// Takes the `:MM[:SS[.ffffff]]` that follows an hour, as microseconds.
pub(crate) fn scan_minutes(text: &mut Scanner) -> Option<i64> {
    let sixtieths = |text: &mut Scanner| text.number(1, 2).filter(|&count| count < 60);
    text.one_of(b":")?;
    let minutes = sixtieths(text)?;
    let (seconds, micros) = if text.eat(b":") { (sixtieths(text)?, text.fraction(6)) } else { (0, 0) };
    Some((minutes * 60 + seconds) * MICROS_PER_SECOND + micros)
}

/// A date and what follows it.
struct Moment {
    days: i64,
    micros: i64,
    zone: Zone,
}

enum Zone {
    /// Seconds ahead of UTC, and 0 where nothing is said.
    Offset(i64),
    Named(TimeZone),
}

impl Moment {
    fn scan(text: &[u8], rounding: Rounding) -> Option<Self> {
        let mut text = Scanner::trimmed(text);
        let days =
            if rounding == Rounding::Nearest && text.eat(b"epoch") { 0 } else { scan_date(&mut text, rounding)? };
        if text.is_done() {
            return Some(Self { days, micros: 0, zone: Zone::Offset(0) });
        }
        text.one_of(b" Tt")?;
        text.skip_spaces();
        let (micros, zone) = scan_time(text)?;
        Some(Self { days, micros, zone })
    }

    fn wall_clock(&self) -> i128 {
        i128::from(self.days) * i128::from(MICROS_PER_DAY) + i128::from(self.micros)
    }

    /// A time that a change of clocks skips takes the offset before the change; one that it repeats, the one after.
    fn offset_seconds(&self) -> i64 {
        let zone = match &self.zone {
            Zone::Offset(seconds) => return *seconds,
            Zone::Named(zone) => zone,
        };
        // Far from today a zone's rules repeat with the calendar, so whole cycles can go.
        let days =
            self.days - (self.days / DAYS_PER_CYCLE - (self.days / DAYS_PER_CYCLE).clamp(-4, 4)) * DAYS_PER_CYCLE;
        let since_epoch = SignedDuration::from_micros(days * MICROS_PER_DAY + self.micros);
        let wall_clock = DateTime::constant(1970, 1, 1, 0, 0, 0, 0).saturating_add(since_epoch);
        match zone.to_ambiguous_timestamp(wall_clock).offset() {
            AmbiguousOffset::Unambiguous { offset }
            | AmbiguousOffset::Gap { before: offset, .. }
            | AmbiguousOffset::Fold { after: offset, .. } => offset.seconds().into(),
        }
    }
}

impl Zone {
    /// Reads all of `text`.
    fn scan(mut text: Scanner) -> Option<Self> {
        // The host's own zone files would make results depend on the host.
        static ZONES: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);
        text.skip_spaces();
        if [&b""[..], b"Z", b"UTC", b"GMT"].iter().any(|name| text.0.eq_ignore_ascii_case(name)) {
            return Some(Self::Offset(0));
        }
        let Some(sign) = text.one_of(b"+-") else {
            return ZONES.get(str::from_utf8(text.0).ok()?).ok().map(Self::Named);
        };
        let mut seconds = 0;
        for (unit, limit) in [(3600, 24), (60, 60), (1, 60)] {
            let (pair, rest) = text.0.split_at_checked(2).filter(|(pair, _)| pair.iter().all(u8::is_ascii_digit))?;
            seconds += unit * Some(value_of(pair)).filter(|&count| count < limit)?;
            if rest.is_empty() {
                return Some(Self::Offset(if sign == b'-' { -seconds } else { seconds }));
            }
            text.0 = rest.strip_prefix(b":").unwrap_or(rest);
        }
        None
    }

    /// Checks that a value of `ty`, which has no zone, may do without this one.
    fn ignore(&self, ty: SqlType, rounding: Rounding) -> Result<(), ParseError> {
        if rounding == Rounding::Nearest || matches!(self, Self::Offset(0)) {
            Ok(())
        } else {
            Err(ParseError::Offset(ty))
        }
    }
}

fn scan_date(text: &mut Scanner, rounding: Rounding) -> Option<i64> {
    let negative = text.eat(b"-");
    let year = text.number(if rounding == Rounding::Refuse { 4 } else { 1 }, 9)? as i32;
    let separator = text.one_of(b"-/ ")?;
    let month = text.number(1, 2)? as u32;
    text.one_of(&[separator])?;
    let day = text.number(1, 2)? as u32;
    let year = match (negative, text.eat(b" (BC)")) {
        (false, false) => year,
        (true, false) => -year,
        (false, true) if year > 0 => 1 - year,
        _ => return None,
    };
    ((1..=12).contains(&month) && (1..=days_in_month(year, month)).contains(&day))
        .then(|| days_from_civil(year, month, day))
}

/// Reads all of `text`.
fn scan_time(mut text: Scanner) -> Option<(i64, Zone)> {
    let micros = text.number(1, 2)? * 3600 * MICROS_PER_SECOND + scan_minutes(&mut text)?;
    if micros <= MICROS_PER_DAY { Some((micros, Zone::scan(text)?)) } else { None }
}
