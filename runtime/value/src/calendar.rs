//! The proleptic Gregorian calendar, over the whole range of DATE. The year before 1 is 0.
//!
//! Years are counted from March here, which puts the leap day last and makes month lengths a linear pattern.

/// Microseconds in a second.
pub const MICROS_PER_SECOND: i64 = 1_000_000;
/// Microseconds in a minute.
pub const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;
/// Microseconds in an hour.
pub const MICROS_PER_HOUR: i64 = 60 * MICROS_PER_MINUTE;
/// Microseconds in a day.
pub const MICROS_PER_DAY: i64 = 24 * MICROS_PER_HOUR;

/// The days after which the calendar repeats: 400 years.
pub const DAYS_PER_CYCLE: i64 = 146_097;
/// From 0000-03-01 to 1970-01-01.
const DAYS_TO_EPOCH: i64 = 719_468;

/// For each day from 1 March.
static MONTH_AND_DAY: [(u8, u8); 366] = {
    let mut table = [(0, 0); 366];
    let mut day = 0;
    while day < 366 {
        let months = (5 * day + 2) / 153;
        table[day as usize] = (((months + 2) % 12 + 1) as u8, (day - days_before(months) + 1) as u8);
        day += 1;
    }
    table
};

/// Days since 1970-01-01, for a `month` of 1 to 12. The result may lie outside the range of DATE.
#[inline]
pub fn days_from_civil(year: i32, month: u32, day: u32) -> i64 {
    let (year, month) = if month > 2 { (i64::from(year), month - 3) } else { (i64::from(year) - 1, month + 9) };
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year * 365 + leap_days + i64::from(days_before(month)) + i64::from(day) - 1 - DAYS_TO_EPOCH
}

/// The year, month and day that lie `days` after 1970-01-01.
#[inline]
pub fn civil_from_days(days: i32) -> (i32, u32, u32) {
    // Starting this many cycles early keeps every quantity positive.
    const EARLY_CYCLES: i64 = 15_000;
    let quarter_days = (i64::from(days) + DAYS_TO_EPOCH + EARLY_CYCLES * DAYS_PER_CYCLE) as u64 * 4 + 3;
    let century = (quarter_days / DAYS_PER_CYCLE as u64) as i32;
    let in_century = (quarter_days % DAYS_PER_CYCLE as u64) as u32 | 3;
    let (year, from_march) = (in_century / 1461, in_century % 1461 / 4);
    let year = century * 100 + year as i32 - EARLY_CYCLES as i32 * 400 + i32::from(from_march >= days_before(10));
    let (month, day) = MONTH_AND_DAY[from_march as usize];
    (year, month.into(), day.into())
}

/// The length of a `month` of 1 to 12.
#[inline]
pub fn days_in_month(year: i32, month: u32) -> u32 {
    match month {
        2 => 28 + u32::from(is_leap_year(year)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

/// Whether February has 29 days.
#[inline]
pub fn is_leap_year(year: i32) -> bool {
    year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)
}

/// The days from 1 March to the start of the month that is `months` later.
#[inline]
const fn days_before(months: u32) -> u32 {
    (153 * months + 2) / 5
}
