//! Arithmetic on timestamps and intervals.

use planrun_abi::Interval;
use planrun_value::calendar::*;

use crate::calendar::Civil;
use crate::maths::divisor;
use crate::{Decimal, Result, Time, Timestamp};

/// What a month counts as where intervals are compared or divided.
const DAYS_PER_MONTH: i64 = 30;

natives!(
    /// The months, days and time from `start` to `end`, as an age is told.
    fn age(end: Timestamp, start: Timestamp) -> Interval {
        let sign = if end.0 < start.0 { -1 } else { 1 };
        let [early, late] = [start.0.min(end.0), start.0.max(end.0)].map(|micros| Civil::of(Timestamp(micros)));
        let micros = late.micros - early.micros;
        let days = late.day as i32 - early.day as i32 - i32::from(micros < 0);
        let months = late.months() - early.months() - i32::from(days < 0);
        let days = if days < 0 { days + days_in_month(early.year, early.month) as i32 } else { days };
        Interval {
            months: months * sign,
            days: days * sign,
            micros: micros.rem_euclid(MICROS_PER_DAY) * i64::from(sign),
        }
    }
    /// An interval of so many millennia.
    fn to_millennia(count: i64) -> Result<Interval> {
        interval(i128::from(count) * 12_000, 0, 0)
    }
    /// An interval of so many centuries.
    fn to_centuries(count: i64) -> Result<Interval> {
        interval(i128::from(count) * 1200, 0, 0)
    }
    /// An interval of so many decades.
    fn to_decades(count: i64) -> Result<Interval> {
        interval(i128::from(count) * 120, 0, 0)
    }
    /// An interval of so many years.
    fn to_years(count: i64) -> Result<Interval> {
        interval(i128::from(count) * 12, 0, 0)
    }
    /// An interval of so many quarters.
    fn to_quarters(count: i64) -> Result<Interval> {
        interval(i128::from(count) * 3, 0, 0)
    }
    /// An interval of so many months.
    fn to_months(count: i64) -> Result<Interval> {
        interval(count.into(), 0, 0)
    }
    /// An interval of so many weeks.
    fn to_weeks(count: i64) -> Result<Interval> {
        interval(0, i128::from(count) * 7, 0)
    }
    /// An interval of so many days. `INTERVAL (count) DAY` is the same.
    fn to_days(count: i64) -> Result<Interval> {
        interval(0, count.into(), 0)
    }
    /// An interval of so many hours.
    fn to_hours(count: i64) -> Result<Interval> {
        interval(0, 0, i128::from(count) * i128::from(MICROS_PER_HOUR))
    }
    /// An interval of so many minutes.
    fn to_minutes(count: i64) -> Result<Interval> {
        interval(0, 0, i128::from(count) * i128::from(MICROS_PER_MINUTE))
    }
    /// An interval of so many seconds.
    fn to_seconds(count: f64) -> Result<Interval> {
        interval(0, 0, whole(count * 1e6))
    }
    /// An interval of so many milliseconds.
    fn to_milliseconds(count: f64) -> Result<Interval> {
        interval(0, 0, whole(count * 1e3))
    }
    /// An interval of so many microseconds.
    fn to_microseconds(count: i64) -> Interval {
        Interval { months: 0, days: 0, micros: count }
    }
    /// With every 24 hours as a day.
    fn justify_hours(span: Interval) -> Result<Interval> {
        let (micros, day) = (fixed_micros(span), i128::from(MICROS_PER_DAY));
        interval(span.months.into(), micros / day, micros % day)
    }
    /// With every 30 days as a month.
    fn justify_days(span: Interval) -> Result<Interval> {
        let days = i64::from(span.months) * DAYS_PER_MONTH + i64::from(span.days);
        interval((days / DAYS_PER_MONTH).into(), (days % DAYS_PER_MONTH).into(), span.micros.into())
    }
    /// With every 24 hours as a day, and every 30 days as a month.
    fn justify_interval(span: Interval) -> Result<Interval> {
        of_length(length(span))
    }
    /// The time so much later.
    fn _move_timestamp(time: Timestamp, span: Interval) -> Result<Timestamp> {
        moved(time, span)
    }
    /// The time of day so much later.
    fn _move_time(time: Time, span: Interval) -> Time {
        Time((time.0 % MICROS_PER_DAY + span.micros % MICROS_PER_DAY).rem_euclid(MICROS_PER_DAY))
    }
    /// The days and time from `start` to `end`.
    fn _time_between(end: Timestamp, start: Timestamp) -> Interval {
        let Some(micros) = end.0.checked_sub(start.0) else {
            let (micros, day) = (i128::from(end.0) - i128::from(start.0), i128::from(MICROS_PER_DAY));
            return Interval { months: 0, days: (micros / day) as i32, micros: (micros % day) as i64 };
        };
        Interval { months: 0, days: (micros / MICROS_PER_DAY) as i32, micros: micros % MICROS_PER_DAY }
    }
    /// The sum, part by part.
    fn _add_intervals(a: Interval, b: Interval) -> Result<Interval> {
        let (a, b) = (parts(a), parts(b));
        interval(a[0] + b[0], a[1] + b[1], a[2] + b[2])
    }
    /// The multiple, part by part.
    fn _stretch(span: Interval, factor: i64) -> Result<Interval> {
        let [months, days, micros] = parts(span).map(|part| part * i128::from(factor));
        interval(months, days, micros)
    }
    /// The multiple, with fractions handed down.
    fn _stretch(span: Interval, factor: f64) -> Result<Interval> {
        scaled(span, |part| part * factor)
    }
    /// The fraction, with fractions handed down.
    fn _shrink(span: Interval, by: f64) -> Result<Interval> {
        let by = divisor(by)?;
        scaled(span, |part| part / by)
    }
    /// The months as stored.
    fn _stored_months(span: Interval) -> i32 {
        span.months
    }
    /// The days as stored.
    fn _stored_days(span: Interval) -> i32 {
        span.days
    }
    /// The microseconds as stored.
    fn _stored_microseconds(span: Interval) -> i64 {
        span.micros
    }
    /// The interval with these parts, divided by a positive count.
    fn _interval_of_totals(months: i64, days: i64, micros: Decimal, count: i64) -> Result<Interval> {
        let (months, count) = (i128::from(months), i128::from(count.max(1)));
        let days = i128::from(days) + months % count * i128::from(DAYS_PER_MONTH);
        interval(months / count, days / count, (micros.0 + days % count * i128::from(MICROS_PER_DAY)) / count)
    }
    /// The microseconds by which intervals are compared.
    fn _interval_length(span: Interval) -> Decimal {
        Decimal(length(span))
    }
    /// The interval of so many microseconds.
    fn _interval_of_length(micros: f64) -> Result<Interval> {
        of_length(whole(micros))
    }
);

pub(crate) fn moved(time: Timestamp, span: Interval) -> Result<Timestamp> {
    let mut micros = i128::from(time.0);
    if span.months != 0 {
        let civil = Civil::of(time);
        let months = i64::from(civil.months()) + i64::from(span.months);
        let (year, month) = (months.div_euclid(12) as i32, months.rem_euclid(12) as u32 + 1);
        micros = Civil { year, month, day: civil.day.min(days_in_month(year, month)), ..civil }.since_1970();
    }
    timestamp(micros + fixed_micros(span))
}

/// The length of all but the months.
pub(crate) fn fixed_micros(span: Interval) -> i128 {
    i128::from(span.days) * i128::from(MICROS_PER_DAY) + i128::from(span.micros)
}

pub(crate) fn timestamp(micros: i128) -> Result<Timestamp> {
    micros.try_into().map(Timestamp).map_err(|_| "overflow: the time lies outside the range of TIMESTAMP".to_owned())
}

/// The nearest integer. NaN counts as out of every range.
pub(crate) fn whole(x: f64) -> i128 {
    if x.is_nan() { i128::MAX } else { x.round() as i128 }
}

fn interval(months: i128, days: i128, micros: i128) -> Result<Interval> {
    match (months.try_into(), days.try_into(), micros.try_into()) {
        (Ok(months), Ok(days), Ok(micros)) => Ok(Interval { months, days, micros }),
        _ => Err("overflow: the span lies outside the range of INTERVAL".to_owned()),
    }
}

fn parts(span: Interval) -> [i128; 3] {
    [span.months.into(), span.days.into(), span.micros.into()]
}

fn length(span: Interval) -> i128 {
    i128::from(span.months) * i128::from(DAYS_PER_MONTH * MICROS_PER_DAY) + fixed_micros(span)
}

fn of_length(micros: i128) -> Result<Interval> {
    let (day, month) = (i128::from(MICROS_PER_DAY), i128::from(DAYS_PER_MONTH * MICROS_PER_DAY));
    interval(micros / month, micros % month / day, micros % day)
}

/// What is handed down is rounded to six places, so that a third of three days is a day and not almost one.
fn scaled(span: Interval, scale: impl Fn(f64) -> f64) -> Result<Interval> {
    let to_six_places = |x: f64| (x * 1e6).round() / 1e6;
    let [months, days, micros] = parts(span).map(|part| scale(part as f64));
    let days_of_months = to_six_places(months.fract() * DAYS_PER_MONTH as f64);
    let seconds = to_six_places((days.fract() + days_of_months.fract()) * 86_400.0);
    let days = days.trunc() + days_of_months.trunc() + (seconds / 86_400.0).trunc();
    interval(whole(months.trunc()), whole(days), whole((micros + seconds % 86_400.0 * 1e6).round_ties_even()))
}
