//! The number and the values of the rows that a function returns.

use std::ops::Range;

use planrun_abi::{Interval, Str};

use crate::arithmetic::{fixed_micros, moved, timestamp};
use crate::regexp::Pattern;
use crate::{Call, Result, Timestamp};

/// The pieces of the text that a call site saw last, so that its rows do not each search it again.
struct Pieces {
    pattern: Pattern,
    text: Option<String>,
    /// The batch, address and length of a long text, which stand for its bytes at no cost.
    place: Option<(u64, usize, usize)>,
    ranges: Vec<Range<usize>>,
}

/// How far a call site has stepped through a series of times.
#[derive(Default)]
struct Walk {
    start: i64,
    step: Interval,
    index: i64,
    time: i64,
}

natives!(
    /// The number of integers in a series.
    fn _series_length(start: i64, stop: i64, step: i64, inclusive: bool) -> Result<i64> {
        length(start, stop, step.into(), inclusive)
    }
    /// The number of times in a series.
    fn _series_length(start: Timestamp, stop: Timestamp, step: Interval, inclusive: bool) -> Result<i64> {
        let signs = [step.months.into(), step.days.into(), step.micros].map(i64::signum);
        if signs.contains(&1) && signs.contains(&-1) {
            return Err("the step of a series must not have both positive and negative parts".to_owned());
        }
        if step.months == 0 {
            return length(start.0, stop.0, fixed_micros(step), inclusive);
        }
        let times = std::iter::successors(Some(start), |&time| moved(time, step).ok());
        let is_before_stop = |time: &Timestamp| stop.0.cmp(&time.0) == step.months.cmp(&0);
        Ok(times.take_while(|time| is_before_stop(time) || (inclusive && *time == stop)).count() as i64)
    }
    /// The time that is so many steps after the start. A day of the month that a step shortens stays short.
    fn _series_value(call: &mut Call, start: Timestamp, step: Interval, index: i64) -> Result<Timestamp> {
        if step.months == 0 {
            return timestamp(fixed_micros(step).saturating_mul(index.into()).saturating_add(start.0.into()));
        }
        let walk = call.site.state::<Walk>();
        if (walk.start, walk.step) != (start.0, step) || walk.index > index {
            *walk = Walk { start: start.0, step, index: 0, time: start.0 };
        }
        while walk.index < index {
            (walk.time, walk.index) = (moved(Timestamp(walk.time), step)?.0, walk.index + 1);
        }
        Ok(Timestamp(walk.time))
    }
    /// The number of pieces between the matches of a pattern.
    fn _piece_count(call: &mut Call, text: &str, pattern: &str, options: &str) -> Result<i64> {
        Ok(Pieces::of(call, text, [pattern, options], between_matches)?.ranges.len() as i64)
    }
    /// One of those pieces, from 0.
    fn _piece<'a>(call: &mut Call, text: &'a str, pattern: &str, options: &str, index: i64) -> Result<&'a str> {
        let pieces = Pieces::of(call, text, [pattern, options], between_matches)?;
        Ok(pieces.ranges.get(index as usize).and_then(|range| text.get(range.clone())).unwrap_or(""))
    }
    /// A group of one of the matches of a pattern, from 0.
    fn _nth_match<'a>(
        call: &mut Call,
        text: &'a str,
        pattern: &str,
        options: &str,
        group: i64,
        index: i64,
    ) -> Result<Option<&'a str>> {
        let pieces = Pieces::of(call, text, [pattern, options], |pattern, text, ranges| {
            ranges.extend(pattern.regex.find_iter(text).map(|found| found.range()));
        })?;
        let Some(whole) = pieces.ranges.get(index as usize) else { return Ok(None) };
        Ok(pieces.pattern.group_from(text, whole.start, group)?.map(|range| &text[range]))
    }
);

impl Pieces {
    fn of<'a>(
        call: &'a mut Call,
        text: &str,
        key @ [pattern, options]: [&str; 2],
        search: fn(&Pattern, &str, &mut Vec<Range<usize>>),
    ) -> Result<&'a mut Self> {
        let fresh =
            || Ok(Self { pattern: Pattern::new(pattern, options)?, text: None, place: None, ranges: Vec::new() });
        let place = (text.len() > Str::INLINE).then(|| (call.batch(), text.as_ptr().addr(), text.len()));
        let pieces = call.site.cached(key, fresh)?;
        let has_moved = std::mem::replace(&mut pieces.place, place) != place || place.is_none();
        if has_moved && pieces.text.as_deref() != Some(text) {
            text.clone_into(pieces.text.get_or_insert_default());
            pieces.ranges.clear();
            search(&pieces.pattern, text, &mut pieces.ranges);
        }
        Ok(pieces)
    }
}

/// An empty match separates two characters, and nothing at either end of a piece.
fn between_matches(pattern: &Pattern, text: &str, ranges: &mut Vec<Range<usize>>) {
    let mut start = 0;
    for found in pattern.regex.find_iter(text) {
        if !found.is_empty() || (found.start() > start && found.end() < text.len()) {
            ranges.push(start..found.start());
            start = found.end();
        }
    }
    if !(text.is_empty() && pattern.regex.as_str().is_empty()) {
        ranges.push(start..text.len());
    }
}

fn length(start: i64, stop: i64, step: i128, inclusive: bool) -> Result<i64> {
    if step == 0 {
        return Err("the step of a series must not be zero".to_owned());
    }
    let reach = (i128::from(stop) - i128::from(start)) * step.signum() - i128::from(!inclusive);
    let count = if reach < 0 { 0 } else { reach / step.abs() + 1 };
    count.try_into().map_err(|_| format!("overflow: the series would have {count} rows"))
}
