//! Dates and times taken apart, put together, and counted in their parts.

use planrun_abi::Interval;
use planrun_value::calendar::*;

use crate::arithmetic::{fixed_micros, timestamp, whole};
use crate::{Call, Date, Part, Result, Time, Timestamp, TimestampTz};

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// The Julian day of 1970-01-01.
const JULIAN_EPOCH: i64 = 2_440_588;
/// 2000-01-03, a Monday.
const BUCKET_ORIGIN: Timestamp = Timestamp(10_959 * MICROS_PER_DAY);

/// A time as a calendar and a clock show it.
#[derive(Clone, Copy)]
pub(crate) struct Civil {
    pub year: i32,
    pub month: u32,
    pub day: u32,
    /// Since midnight.
    pub micros: i64,
}

natives!(
    /// The date with these parts.
    fn make_date(year: i64, month: i64, day: i64) -> Result<Date> {
        date(year, month, day)
    }
    /// The time with these parts.
    fn make_time(hour: i64, minute: i64, seconds: f64) -> Result<Time> {
        time(hour, minute, seconds)
    }
    /// The timestamp with these parts.
    fn make_timestamp(year: i64, month: i64, day: i64, hour: i64, minute: i64, seconds: f64) -> Result<Timestamp> {
        timestamp(midnight(date(year, month, day)?.0.into()) + i128::from(time(hour, minute, seconds)?.0))
    }
    /// The instant so long after 1970 began.
    fn to_timestamp(seconds: f64) -> Result<TimestampTz> {
        Ok(TimestampTz(timestamp(whole(seconds * 1e6))?.0))
    }
    /// The last day of the month.
    fn last_day(time: Timestamp) -> Date {
        let Civil { year, month, .. } = Civil::of(time);
        Date(days_from_civil(year, month, days_in_month(year, month)) as i32)
    }
    /// The month's name in English.
    fn monthname(time: Timestamp) -> &'static str {
        MONTHS[Civil::of(time).month as usize - 1]
    }
    /// The weekday's name in English.
    fn dayname(time: Timestamp) -> &'static str {
        WEEKDAYS[since_monday(days(time)) as usize]
    }
    /// A part as a whole number.
    fn _whole_part(call: &mut Call, part: &str, time: Timestamp) -> Result<i64> {
        Ok(of_timestamp(named(call, part)?, time))
    }
    /// A part as a whole number.
    fn _whole_part(call: &mut Call, part: &str, time: Time) -> Result<i64> {
        of_time(named(call, part)?, time)
    }
    /// A part as a whole number.
    fn _whole_part(call: &mut Call, part: &str, span: Interval) -> Result<i64> {
        of_interval(named(call, part)?, span)
    }
    /// A part, with its fraction if it has one.
    fn _any_part(call: &mut Call, part: &str, time: Timestamp) -> Result<f64> {
        Ok(match named(call, part)? {
            Part::Epoch => time.0 as f64 / 1e6,
            Part::Julian => (days(time) + JULIAN_EPOCH) as f64 + Civil::of(time).micros as f64 / MICROS_PER_DAY as f64,
            part => of_timestamp(part, time) as f64,
        })
    }
    /// A part, with its fraction if it has one.
    fn _any_part(call: &mut Call, part: &str, time: Time) -> Result<f64> {
        Ok(match named(call, part)? {
            Part::Epoch => time.0 as f64 / 1e6,
            part => of_time(part, time)? as f64,
        })
    }
    /// A part, with its fraction if it has one. In the epoch, a year has 365.25 days.
    fn _any_part(call: &mut Call, part: &str, span: Interval) -> Result<f64> {
        let days = f64::from(span.months / 12) * 365.25 + f64::from(span.months % 12 * 30) + f64::from(span.days);
        Ok(match named(call, part)? {
            Part::Epoch => days * 86_400.0 + span.micros as f64 / 1e6,
            part => of_interval(part, span)? as f64,
        })
    }
    /// The start of the part that holds the time.
    fn _cut(call: &mut Call, part: &str, time: Timestamp) -> Result<Timestamp> {
        let part = named(call, part)?;
        timestamp(match (part, part.months()) {
            (Part::Week | Part::YearWeek, _) => midnight(days(time) - since_monday(days(time))),
            (Part::IsoYear, _) => midnight(days(time) - since_monday(days(time)) - 7 * (iso_week(days(time)).1 - 1)),
            (_, Some(unit)) => start_of_month((count_months(time, unit) * unit).into()),
            (_, None) => i128::from(time.0) - i128::from(time.0.rem_euclid(unit_micros(part)?)),
        })
    }
    /// The interval without what is smaller than the part.
    fn _cut(call: &mut Call, part: &str, span: Interval) -> Result<Interval> {
        let part = named(call, part)?;
        Ok(match (part, part.months()) {
            (_, Some(unit)) => Interval { months: span.months - span.months % unit, days: 0, micros: 0 },
            (Part::Week | Part::YearWeek, _) => Interval { days: span.days - span.days % 7, micros: 0, ..span },
            _ if part.micros() == Some(MICROS_PER_DAY) => Interval { micros: 0, ..span },
            _ => Interval { micros: span.micros - span.micros % unit_micros(part)?, ..span },
        })
    }
    /// How many boundaries of the part lie between them. Weeks are whole runs of seven days.
    fn _boundaries_between(call: &mut Call, part: &str, start: Timestamp, end: Timestamp) -> Result<i64> {
        let part = named(call, part)?;
        match (part, part.months()) {
            (Part::Week | Part::YearWeek, _) => Ok((days(end) - days(start)) / 7),
            (Part::IsoYear, _) => Ok(iso_week(days(end)).0 - iso_week(days(start)).0),
            (_, Some(unit)) => Ok((count_months(end, unit) - count_months(start, unit)).into()),
            (_, None) => unit_micros(part).and_then(|unit| distance(start.0.div_euclid(unit), end.0.div_euclid(unit))),
        }
    }
    /// How many whole parts lie between them.
    fn _whole_parts_between(call: &mut Call, part: &str, start: Timestamp, end: Timestamp) -> Result<i64> {
        let part = named(call, part)?;
        let Some(unit) = part.months() else { return Ok(distance(start.0, end.0)? / unit_micros(part)?) };
        let [early, late] = [start.0.min(end.0), start.0.max(end.0)].map(|micros| Civil::of(Timestamp(micros)));
        let anniversary = (early.day.min(days_in_month(late.year, late.month)), early.micros);
        let months = late.months() - early.months() - i32::from((late.day, late.micros) < anniversary);
        Ok(i64::from(months / unit) * if end.0 < start.0 { -1 } else { 1 })
    }
    /// The start of the bucket that holds the time.
    fn _bucket(width: Interval, time: Timestamp) -> Result<Timestamp> {
        bucket(width, time, BUCKET_ORIGIN)
    }
    /// The start of the bucket that holds the time, where one starts at `origin` or with its month.
    fn _bucket(width: Interval, time: Timestamp, origin: Timestamp) -> Result<Timestamp> {
        bucket(width, time, origin)
    }
);

impl Civil {
    #[inline]
    pub fn of(time: Timestamp) -> Self {
        let (year, month, day) = civil_from_days(days(time) as i32);
        Self { year, month, day, micros: time.0.rem_euclid(MICROS_PER_DAY) }
    }

    /// Whole months since the year 0 began.
    pub fn months(self) -> i32 {
        self.year * 12 + self.month as i32 - 1
    }

    pub fn since_1970(self) -> i128 {
        midnight(days_from_civil(self.year, self.month, self.day)) + i128::from(self.micros)
    }
}

#[inline]
fn named(call: &mut Call, part: &str) -> Result<Part> {
    call.site.cached([part], || Part::parse(part)).copied()
}

fn days(time: Timestamp) -> i64 {
    time.0.div_euclid(MICROS_PER_DAY)
}

fn midnight(days: i64) -> i128 {
    i128::from(days) * i128::from(MICROS_PER_DAY)
}

fn start_of_month(months: i64) -> i128 {
    midnight(days_from_civil(months.div_euclid(12) as i32, months.rem_euclid(12) as u32 + 1, 1))
}

fn since_monday(days: i64) -> i64 {
    (days + 3).rem_euclid(7)
}

/// The year and the number of an ISO week, which belongs to the year of its Thursday.
fn iso_week(days: i64) -> (i64, i64) {
    let thursday = days - since_monday(days) + 3;
    let (year, ..) = civil_from_days(thursday as i32);
    (year.into(), (thursday - days_from_civil(year, 1, 1)) / 7 + 1)
}

/// Whole units of so many months since the year 0. Decades and longer are counted towards that year from both sides.
fn count_months(time: Timestamp, unit: i32) -> i32 {
    let civil = Civil::of(time);
    if unit < 12 { civil.months().div_euclid(unit) } else { civil.year / (unit / 12) }
}

fn unit_micros(part: Part) -> Result<i64> {
    let week = matches!(part, Part::Week | Part::YearWeek).then_some(7 * MICROS_PER_DAY);
    part.micros().or(week).ok_or_else(|| format!("`{}` is not a unit of time", part.name()))
}

fn distance(start: i64, end: i64) -> Result<i64> {
    end.checked_sub(start).ok_or_else(|| "overflow: the difference does not fit a BIGINT".to_owned())
}

fn of_timestamp(part: Part, time: Timestamp) -> i64 {
    let (civil, days) = (Civil::of(time), days(time));
    let year = i64::from(civil.year);
    let ordinal = |unit| if year > 0 { (year - 1) / unit + 1 } else { year / unit - 1 };
    match part {
        Part::Millennium => ordinal(1000),
        Part::Century => ordinal(100),
        Part::Decade => year / 10,
        Part::Year => year,
        Part::IsoYear => iso_week(days).0,
        Part::Quarter => civil.month.div_ceil(3).into(),
        Part::Month => civil.month.into(),
        Part::Week => iso_week(days).1,
        Part::YearWeek => {
            let (year, week) = iso_week(days);
            year * 100 + if year > 0 { week } else { -week }
        }
        Part::Day => civil.day.into(),
        Part::DayOfWeek => since_monday(days + 1),
        Part::IsoDayOfWeek => since_monday(days) + 1,
        Part::DayOfYear => days - days_from_civil(civil.year, 1, 1) + 1,
        Part::Epoch => time.0.div_euclid(MICROS_PER_SECOND),
        Part::Julian => days + JULIAN_EPOCH,
        Part::Era => (year > 0).into(),
        _ => of_clock(part, civil.micros).unwrap_or(0),
    }
}

fn of_clock(part: Part, micros: i64) -> Option<i64> {
    match part {
        Part::Hour => Some(micros / MICROS_PER_HOUR),
        Part::Minute => Some(micros / MICROS_PER_MINUTE % 60),
        Part::Second | Part::Millisecond | Part::Microsecond => Some(micros % MICROS_PER_MINUTE / part.micros()?),
        _ => None,
    }
}

fn of_time(part: Part, time: Time) -> Result<i64> {
    let offset = (part == Part::Offset).then_some(0);
    of_clock(part, time.0).or(offset).ok_or_else(|| format!("a TIME has no part `{}`", part.name()))
}

fn of_interval(part: Part, span: Interval) -> Result<i64> {
    Ok(match (part, part.months()) {
        (Part::Month, _) => (span.months % 12).into(),
        (Part::Quarter, _) => (span.months % 12 / 3 + 1).into(),
        (Part::Day, _) => span.days.into(),
        (_, Some(unit)) => (span.months / unit).into(),
        _ => of_clock(part, span.micros).ok_or_else(|| format!("an INTERVAL has no part `{}`", part.name()))?,
    })
}

fn date(year: i64, month: i64, day: i64) -> Result<Date> {
    let checked = || {
        let (year, month, day) = (year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?);
        let exists = (1..=12).contains(&month) && (1..=days_in_month(year, month)).contains(&day);
        exists.then(|| days_from_civil(year, month, day))?.try_into().ok()
    };
    checked().map(Date).ok_or_else(|| format!("there is no date {year}-{month:02}-{day:02}"))
}

fn time(hour: i64, minute: i64, seconds: f64) -> Result<Time> {
    let in_range = (0..=24).contains(&hour) && (0..60).contains(&minute) && (0.0..=60.0).contains(&seconds);
    let micros = in_range.then(|| hour * MICROS_PER_HOUR + minute * MICROS_PER_MINUTE + whole(seconds * 1e6) as i64);
    let time = micros.filter(|&micros| micros <= MICROS_PER_DAY).map(Time);
    time.ok_or_else(|| format!("there is no time {hour:02}:{minute:02}:{seconds:02}"))
}

fn bucket(width: Interval, time: Timestamp, origin: Timestamp) -> Result<Timestamp> {
    timestamp(match (i64::from(width.months), i64::try_from(fixed_micros(width))) {
        (0, Ok(micros @ 1..)) => {
            let into_bucket = (time.0.rem_euclid(micros) - origin.0.rem_euclid(micros)).rem_euclid(micros);
            i128::from(time.0) - i128::from(into_bucket)
        }
        (months @ 1.., Ok(0)) => {
            let [time, origin] = [time, origin].map(|time| i64::from(Civil::of(time).months()));
            start_of_month(time - (time - origin).rem_euclid(months))
        }
        _ => return Err("the width of a bucket must be positive, and either months or days and time".to_owned()),
    })
}
