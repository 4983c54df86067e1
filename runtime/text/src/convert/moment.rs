//! Dates and times as people write them: `31/01/2025`, `Jan 31, 2025 3:04 PM`, `20250131`.

use std::io::Write;

use jiff::fmt::strtime;
use planrun_value::calendar::{days_from_civil, days_in_month};

use super::spelling::Reading;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Sets `out` to the ISO spelling of a date and any time after it. A year needs all four of its digits.
pub fn respell(mut text: &[u8], reading: Reading, out: &mut Vec<u8>) -> bool {
    let Some((year, month, day)) = take_date(&mut text, reading) else { return false };
    if !(1..=12).contains(&month) || !(1..=days_in_month(year as i32, month)).contains(&day) {
        return false;
    }
    out.clear();
    planrun_value::write_date(out, days_from_civil(year as i32, month, day) as i32);
    if text.is_empty() {
        return true;
    }
    out.push(b' ');
    !take(&mut text, |byte| b" ,T".contains(&byte)).is_empty() && append_time(text, out).is_some()
}

/// Sets `out` to the ISO spelling of a time of day.
pub fn respell_time(text: &[u8], out: &mut Vec<u8>) -> bool {
    out.clear();
    append_time(text, out).is_some()
}

/// Sets `out` to the ISO spelling of what a `strptime` pattern reads, or tells why it does not match.
pub fn respell_by_pattern(text: &[u8], pattern: &str, out: &mut Vec<u8>) -> Result<(), String> {
    let respell = |out: &mut Vec<u8>| -> Result<std::io::Result<()>, jiff::Error> {
        let mut parts = strtime::parse(pattern, text)?;
        if let Some(instant) = parts.timestamp() {
            return Ok(write!(out, "{instant}"));
        }
        if parts.day().is_none() && parts.day_of_year().is_none() && parts.month().is_some() {
            parts.set_day(Some(1))?;
        }
        let moment = parts.to_datetime()?;
        Ok(match (parts.offset(), parts.iana_time_zone()) {
            (Some(offset), _) => write!(out, "{moment}{offset}"),
            (None, Some(zone)) => write!(out, "{moment} {zone}"),
            (None, None) => write!(out, "{moment}"),
        })
    };
    out.clear();
    respell(out).map_err(|error| error.to_string())?.map_err(|error| error.to_string())
}

fn take_date(text: &mut &[u8], reading: Reading) -> Option<(u32, u32, u32)> {
    let mut first = take_part(text)?;
    if name_among(first, &WEEKDAYS).is_some() {
        first = take_next_part(text)?;
    }
    if let Some(packed) = number(first, 8..=8) {
        return Some((packed / 10_000, packed / 100 % 100, packed % 100));
    }
    let (second, third) = (take_next_part(text)?, take_next_part(text)?);
    let small = |part| number(part, 1..=2);
    if let Some(year) = number(first, 4..=4) {
        return Some((year, small(second).or(name_among(second, &MONTHS))?, small(third)?));
    }
    let (month, day) = match (name_among(first, &MONTHS), name_among(second, &MONTHS), reading) {
        (Some(month), ..) => (month, second),
        (_, Some(month), _) => (month, first),
        (.., Reading::First) => (small(second)?, first),
        (.., Reading::Second) => (small(first)?, second),
    };
    Some((number(third, 4..=4)?, month, small(day)?))
}

/// Takes a word, or a number and any ending such as that of `31st`.
fn take_part<'a>(text: &mut &'a [u8]) -> Option<&'a [u8]> {
    let digits = take(text, |byte| byte.is_ascii_digit());
    if digits.is_empty() {
        return Some(take(text, |byte| byte.is_ascii_alphabetic())).filter(|word| !word.is_empty());
    }
    *text = [b"st", b"nd", b"rd", b"th"].iter().find_map(|ending| text.strip_prefix(*ending)).unwrap_or(text);
    Some(digits)
}

fn take_next_part<'a>(text: &mut &'a [u8]) -> Option<&'a [u8]> {
    take(text, |byte| b"/.-, ".contains(&byte));
    take_part(text)
}

/// Appends a time on a 24-hour clock, and whatever follows it, which can only be a zone.
fn append_time(mut text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let mut hour = number(take(&mut text, |byte| byte.is_ascii_digit()), 1..=2)?;
    let minutes = take(&mut text, |byte| byte.is_ascii_digit() || b":.,".contains(&byte));
    // Spreadsheets put a narrow space before AM and PM.
    let mut rest = text.strip_prefix("\u{202f}".as_bytes()).unwrap_or(text).trim_ascii_start();
    let word = take(&mut rest, |byte| byte.is_ascii_alphabetic());
    let half = [b"am", b"pm"].iter().position(|half| word.eq_ignore_ascii_case(*half));
    match half {
        Some(half) if (1..=12).contains(&hour) => (hour, text) = (hour % 12 + 12 * half as u32, rest),
        None if minutes.starts_with(b":") => {}
        _ => return None,
    }
    out.extend([b'0' + (hour / 10) as u8, b'0' + (hour % 10) as u8]);
    let minutes = if minutes.is_empty() { b":00" } else { minutes };
    out.extend(minutes.iter().map(|&byte| if byte == b',' { b'.' } else { byte }));
    let offset = Some(text.trim_ascii_start()).filter(|zone| matches!(zone, [b'+' | b'-', ..]));
    out.extend_from_slice(offset.unwrap_or(text));
    Some(())
}

fn take<'a>(text: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|&&byte| wanted(byte)).count());
    *text = rest;
    taken
}

fn number(part: &[u8], digits: std::ops::RangeInclusive<usize>) -> Option<u32> {
    (digits.contains(&part.len()) && part[0].is_ascii_digit())
        .then(|| part.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0')))
}

/// The number, from 1, of the name that `word` is the first three or more letters of.
fn name_among(word: &[u8], names: &[&str]) -> Option<u32> {
    let starts = |name: &&str| name.as_bytes().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    (word.len() >= 3).then(|| names.iter().position(starts))?.map(|index| index as u32 + 1)
}
