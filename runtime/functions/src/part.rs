//! The parts of dates and times, by name.

use planrun_value::calendar::{MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND};

use crate::{Result, quoted};

/// A field or a unit of dates and times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// A thousand years.
    Millennium,
    /// A hundred years.
    Century,
    /// Ten years.
    Decade,
    /// A year.
    Year,
    /// The year that an ISO week belongs to.
    IsoYear,
    /// Three months.
    Quarter,
    /// A month.
    Month,
    /// An ISO week, which starts on Monday.
    Week,
    /// The ISO year times 100, plus the week.
    YearWeek,
    /// A day of a month.
    Day,
    /// 0 for Sunday.
    DayOfWeek,
    /// 1 for Monday.
    IsoDayOfWeek,
    /// A day of a year.
    DayOfYear,
    /// An hour.
    Hour,
    /// A minute.
    Minute,
    /// A second.
    Second,
    /// A millisecond of a minute.
    Millisecond,
    /// A microsecond of a minute.
    Microsecond,
    /// Seconds since 1970.
    Epoch,
    /// The Julian day.
    Julian,
    /// Whether the year is positive.
    Era,
    /// The offset from UTC, in any unit.
    Offset,
}

const NAMES: [(Part, &[&str]); 22] = [
    (Part::Year, &["year", "years", "y", "yr", "yrs"]),
    (Part::Month, &["month", "months", "mon", "mons"]),
    (Part::Week, &["week", "weeks", "w", "weekofyear"]),
    (Part::Quarter, &["quarter", "quarters"]),
    (Part::Day, &["day", "days", "d", "dayofmonth"]),
    (Part::Hour, &["hour", "hours", "h", "hr", "hrs"]),
    (Part::Minute, &["minute", "minutes", "m", "min", "mins"]),
    (Part::Second, &["second", "seconds", "s", "sec", "secs"]),
    (Part::Millisecond, &["millisecond", "milliseconds", "ms", "msec", "msecs", "msecond", "mseconds"]),
    (Part::Microsecond, &["microsecond", "microseconds", "us", "usec", "usecs", "usecond", "useconds"]),
    (Part::DayOfWeek, &["dow", "dayofweek", "weekday"]),
    (Part::IsoDayOfWeek, &["isodow"]),
    (Part::DayOfYear, &["doy", "dayofyear"]),
    (Part::IsoYear, &["isoyear"]),
    (Part::YearWeek, &["yearweek"]),
    (Part::Decade, &["decade", "decades", "dec", "decs"]),
    (Part::Century, &["century", "centuries", "cent", "c"]),
    (Part::Millennium, &["millennium", "millennia", "millenniums", "mil", "mils"]),
    (Part::Epoch, &["epoch"]),
    (Part::Julian, &["julian", "jd"]),
    (Part::Era, &["era"]),
    (Part::Offset, &["timezone", "timezone_hour", "timezone_minute"]),
];

impl Part {
    /// The part that has this name, in any letter case.
    pub fn parse(name: &str) -> Result<Self> {
        let found = NAMES.iter().find(|(_, names)| names.iter().any(|known| known.eq_ignore_ascii_case(name)));
        found.map(|(part, _)| *part).ok_or_else(|| format!("{} is not a part of a date or time", quoted(name)))
    }

    /// The usual name of every part.
    pub fn names() -> impl Iterator<Item = &'static str> {
        NAMES.iter().map(|(_, names)| names[0])
    }

    /// Its usual name.
    pub fn name(self) -> &'static str {
        NAMES.iter().find(|(part, _)| *part == self).map_or("", |(_, names)| names[0])
    }

    /// Its length as a unit, if that is a day or less.
    pub fn micros(self) -> Option<i64> {
        Some(match self {
            Self::Day | Self::DayOfWeek | Self::IsoDayOfWeek | Self::DayOfYear | Self::Julian => MICROS_PER_DAY,
            Self::Hour => MICROS_PER_HOUR,
            Self::Minute => MICROS_PER_MINUTE,
            Self::Second | Self::Epoch => MICROS_PER_SECOND,
            Self::Millisecond => 1000,
            Self::Microsecond => 1,
            _ => return None,
        })
    }

    /// Its length as a unit, if that is a number of months.
    pub(crate) fn months(self) -> Option<i32> {
        Some(match self {
            Self::Month => 1,
            Self::Quarter => 3,
            Self::Year | Self::IsoYear => 12,
            Self::Decade => 120,
            Self::Century => 1200,
            Self::Millennium => 12_000,
            _ => return None,
        })
    }
}
