//! Dates and times written and read in a format: DuckDB's specifiers or PostgreSQL's templates, respelled for jiff.

use jiff::civil::{DateTime, Weekday};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::{Offset, TimeZone};
use planrun_value::calendar::MICROS_PER_SECOND;

use crate::arithmetic::timestamp;
use crate::calendar::Civil;
use crate::{Call, Result, Text, Timestamp, quoted, zones};

/// The spellings of an offset that are read: `+05:30` or `+05`, `+0530`, and `Z`.
const OFFSETS: [&str; 3] = ["%:::z", "%z", "Z"];

/// The words of a template, longer ones before those they start with, and their specifiers.
const TEMPLATE_WORDS: [(&str, &str); 28] = [
    ("YYYY", "Y"),
    ("IYYY", "G"),
    ("YY", "y"),
    ("MONTH", "B"),
    ("MON", "b"),
    ("MM", "m"),
    ("DAY", "A"),
    ("DY", "a"),
    ("DDD", "j"),
    ("DD", "d"),
    ("HH24", "H"),
    ("HH12", "I"),
    ("HH", "I"),
    ("MI", "M"),
    ("SS", "S"),
    ("MS", "3f"),
    ("US", "6f"),
    ("FF3", "3f"),
    ("FF6", "6f"),
    ("AM", "p"),
    ("PM", "p"),
    ("IW", "V"),
    ("ID", "u"),
    ("Q", "q"),
    ("OF", ":::z"),
    ("TZH:TZM", ":z"),
    ("TZH", ":::z"),
    ("TZ", "Q"),
];

/// Words of PostgreSQL's templates that would otherwise pass for plain text.
const UNSUPPORTED_WORDS: [&str; 14] = ["SSSS", "Y", "I", "CC", "J", "W", "D", "RM", "TH", "BC", "AD", "FF", "FX", "TM"];

/// A format as jiff spells it, in pieces.
struct Format(Vec<Piece>);

struct Piece {
    specifiers: String,
    /// The width that spaces on the right fill it to.
    width: usize,
    is_lower_case: bool,
}

natives!(
    /// The time in a format of `%` specifiers. `zone` is what `%Z` gives.
    fn _strftime(call: &mut Call, time: Timestamp, format: &str, zone: &str) -> Result<Text<'static>> {
        call.site.cached([format, zone], || Format::from_specifiers(format, zone))?.write(call.text, time)
    }
    /// The time in a template.
    fn _to_char(call: &mut Call, time: Timestamp, template: &str) -> Result<Text<'static>> {
        call.site.cached([template], || Format::from_template(template, false))?.write(call.text, time)
    }
    /// The time that text spells in a format of `%` specifiers, in UTC if it has a zone.
    fn _strptime(call: &mut Call, text: &str, format: &str) -> Result<Timestamp> {
        read(text, format, call.site.cached([format], || Ok(Format::from_specifiers(format, "%Q")?.readings()))?)
    }
    /// The time that text spells in a template, in UTC if it has a zone.
    fn _from_char(call: &mut Call, text: &str, template: &str) -> Result<Timestamp> {
        read(text, template, call.site.cached([template], || Ok(Format::from_template(template, true)?.readings()))?)
    }
);

impl Format {
    fn from_specifiers(format: &str, zone: &str) -> Result<Self> {
        let (mut specifiers, mut rest) = (String::new(), format);
        while let Some((text, after)) = rest.split_once('%') {
            let flag = if after.starts_with('-') { "-" } else { "" };
            let letter = after[flag.len()..].chars().next().unwrap_or(' ');
            specifiers += text;
            specifiers += &match letter {
                'f' => "%6f".to_owned(),
                'g' => "%3f".to_owned(),
                'n' => "%9f".to_owned(),
                'c' => "%F %T".to_owned(),
                'x' => "%F".to_owned(),
                'X' => "%T".to_owned(),
                'z' => OFFSETS[0].to_owned(),
                'Z' => zone.to_owned(),
                _ if "aAbBdeFGhHIjmMpSTuUVwWyY%".contains(letter) => format!("%{flag}{letter}"),
                _ => return Err(format!("the format {} has the unknown specifier %{flag}{letter}", quoted(format))),
            };
            rest = &after[flag.len() + 1..];
        }
        Ok(Self(vec![Piece::plain(specifiers + rest)]))
    }

    fn from_template(template: &str, is_for_reading: bool) -> Result<Self> {
        let (mut pieces, mut rest, mut is_padded) = (Vec::new(), template, true);
        while let Some(first) = rest.chars().next() {
            let starts_with = |word: &str| rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
            let mut length = first.len_utf8();
            if starts_with("FM") {
                (length, is_padded) = (2, false);
            } else if let Some(&(word, specifier)) = TEMPLATE_WORDS.iter().find(|(word, _)| starts_with(word)) {
                length = word.len();
                pieces.push(Piece::of_word(&rest[..length], specifier, is_padded, is_for_reading));
                is_padded = true;
            } else if let Some(word) = UNSUPPORTED_WORDS.iter().find(|word| starts_with(word)) {
                let template = quoted(template);
                return Err(format!(
                    "`{word}` in the template {template} is not supported: put plain text in double quotes"
                ));
            } else if first == '"' {
                let text = rest[1..].split('"').next().unwrap_or_default();
                length = rest.len().min(text.len() + 2);
                pieces.push(Piece::plain(text.replace('%', "%%")));
            } else {
                pieces.push(Piece::plain(rest[..length].replace('%', "%%")));
            }
            rest = &rest[length..];
        }
        Ok(Self(pieces))
    }

    fn write(&self, out: &mut String, time: Timestamp) -> Result<Text<'static>> {
        let Civil { year, month, day, micros } = Civil::of(time);
        let date = i16::try_from(year).ok().and_then(|year| jiff::civil::Date::new(year, month as i8, day as i8).ok());
        let date = date.ok_or_else(|| format!("cannot format the year {year}: the limit is 9999"))?;
        let (seconds, nanos) = (micros / MICROS_PER_SECOND, micros % MICROS_PER_SECOND * 1000);
        let (hour, minute, second) = ((seconds / 3600) as i8, (seconds / 60 % 60) as i8, (seconds % 60) as i8);
        let mut fields = BrokenDownTime::from(date.at(hour, minute, second, nanos as i32));
        fields.set_offset(Some(Offset::UTC));
        for piece in &self.0 {
            let start = out.len();
            fields
                .format(&piece.specifiers, &mut *out)
                .map_err(|error| format!("cannot format the year {year}: {error}"))?;
            if piece.is_lower_case {
                out[start..].make_ascii_lowercase();
            }
            out.extend(std::iter::repeat_n(' ', (start + piece.width).saturating_sub(out.len())));
        }
        Ok(Text::Written)
    }

    /// The formats to try in turn.
    fn readings(&self) -> Vec<String> {
        let format: String = self.0.iter().map(|piece| piece.specifiers.as_str()).collect();
        let mut readings = OFFSETS.map(|offset| format.trim().replace(OFFSETS[0], offset)).to_vec();
        readings.dedup();
        readings
    }
}

impl Piece {
    fn plain(specifiers: String) -> Self {
        Self { specifiers, width: 0, is_lower_case: false }
    }

    /// A name takes the letter case in which its word is `written`.
    fn of_word(written: &str, specifier: &str, is_padded: bool, is_for_reading: bool) -> Self {
        let is_name = "aAbB".contains(specifier);
        let specifiers = match specifier {
            _ if is_for_reading => format!("%{specifier}"),
            "Q" => "UTC".to_owned(),
            _ if is_name && !written.contains(char::is_lowercase) => format!("%^{specifier}"),
            _ if !is_padded && specifier.len() == 1 => format!("%-{specifier}"),
            _ => format!("%{specifier}"),
        };
        let width = if is_padded && "AB".contains(specifier) { "September".len() } else { 0 };
        Self { specifiers, width, is_lower_case: written.starts_with(char::is_lowercase) }
    }
}

fn read(text: &str, format: &str, readings: &[String]) -> Result<Timestamp> {
    let mismatch = |reason: &str| format!("cannot read {} in the format {}{reason}", quoted(text), quoted(format));
    let fields = readings.iter().find_map(|reading| BrokenDownTime::parse(reading, text.trim()).ok());
    let mut fields = fields.ok_or_else(|| mismatch(""))?;
    let reading = with_defaults(&mut fields).map_err(|_| mismatch(": there is no such date"))?;
    let wall_clock =
        timestamp(reading.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0)).as_nanos().div_euclid(1000))?;
    let zone = match (fields.offset(), fields.iana_time_zone()) {
        (Some(offset), _) => TimeZone::fixed(offset),
        (None, Some(name)) => zones::find(name)?,
        (None, None) => return Ok(wall_clock),
    };
    Ok(Timestamp(zones::instant(wall_clock, &zone)?.0))
}

/// What a format leaves out is as in 1900-01-01 00:00:00. A weekday counts only within a numbered week.
fn with_defaults(fields: &mut BrokenDownTime) -> std::result::Result<DateTime, jiff::Error> {
    let time = jiff::civil::Time::new(
        fields.hour().unwrap_or(0),
        fields.minute().unwrap_or(0),
        fields.second().unwrap_or(0),
        fields.subsec_nanosecond().unwrap_or(0),
    )?;
    let year = fields.year().or(fields.iso_week_year()).unwrap_or(1900);
    if fields.iso_week().or(fields.monday_based_week()).or(fields.sunday_based_week()).is_some() {
        let first_day = if fields.sunday_based_week().is_some() { Weekday::Sunday } else { Weekday::Monday };
        fields.set_weekday(fields.weekday().or(Some(first_day)));
        fields.set_iso_week_year(fields.iso_week_year().or(Some(year)))?;
    } else {
        fields.set_weekday(None);
        if fields.day_of_year().is_none() {
            fields.set_month(fields.month().or(Some(1)))?;
            fields.set_day(fields.day().or(Some(1)))?;
        }
    }
    fields.set_year(Some(year))?;
    Ok(fields.to_date()?.to_datetime(time))
}
