//! Dates, times and timestamps in their ISO spellings.

use planc_machine::{Int, Val};

use super::fields::{Converted, Fields};

const DATE_LEN: i128 = "YYYY-MM-DD".len() as i128;
const CLOCK_LEN: i128 = "HH:MM:SS".len() as i128;
const SECOND: i128 = 1_000_000;
/// The count of days that [`day`] reaches on 1970-01-01.
const EPOCH: i128 = 719_561;

/// `YYYY-MM-DD`.
pub(super) fn date<'c>(fields: &Fields<'_, 'c>) -> Converted<'c> {
    let Converted { value, valid } = day(fields);
    Converted { value, valid: fields.code.and(valid, fields.is(fields.len, Int::EQ, DATE_LEN)) }
}

/// `HH:MM:SS`, with up to six decimals.
pub(super) fn time<'c>(fields: &Fields<'_, 'c>) -> Converted<'c> {
    clock(fields, 0, fields.len)
}

/// A date, a space or `T`, and a time, then perhaps `Z`, `+00` or `+00:00`.
pub(super) fn timestamp<'c>(fields: &Fields<'_, 'c>) -> Converted<'c> {
    let code = fields.code;
    let tail = fields.words(&fields.ends, -8);
    let zone_len = [b"_______Z", b"_____+00", b"__+00:00"].into_iter().fold(code.zero(tail.ty()), |len, zone| {
        let zone_len = zone.iter().filter(|&&byte| byte != b'_').count();
        code.select(fields.matches(tail, zone), code.like(len, zone_len as i128), len)
    });
    let (day, clock) = (day(fields), clock(fields, DATE_LEN + 1, code.sub(fields.len, zone_len)));
    let middle = fields.words(&fields.starts, DATE_LEN as i64);
    let is_joined = code.or(fields.matches(middle, b" "), fields.matches(middle, b"T"));
    let midnight = fields.times(code.sext(day.value, fields.ty(64)), 86_400 * SECOND);
    Converted { value: code.add(midnight, clock.value), valid: fields.every(&[day.valid, is_joined, clock.valid]) }
}

/// The days since 1970 of the date that each field starts with, in 32 bits.
fn day<'c>(fields: &Fields<'_, 'c>) -> Converted<'c> {
    let code = fields.code;
    let (head, tail) = (fields.words(&fields.starts, 0), fields.words(&fields.starts, 2));
    let year_and_month = code.or(fields.mask(head, 0xffff_ffff), fields.mask(fields.shr(head, 8), 0xffff << 32));
    let digits = fields.digits(code.or(year_and_month, fields.mask(tail, 0xffff << 48)));
    let is_shaped = code.and(fields.matches(head, b"____-__-"), code.is_zero(fields.non_digits(digits)));
    let pairs = fields.pairs(digits);
    let [low, high] = [pairs, fields.shr(pairs, 32)].map(|half| code.trunc(half, fields.ty(32)));
    let [century, in_century, month, day] =
        [fields.mask(low, 0xff), fields.shr(low, 16), fields.mask(high, 0xff), fields.shr(high, 16)];
    let year = code.add(fields.times(century, 100), in_century);

    let is_common_year = code.is_set(fields.mask(code.select(code.is_zero(in_century), century, in_century), 3));
    let february = fields.plus(code.sext(is_common_year, year.ty()), 29);
    // Odd months are long up to July, and even months after it.
    let other_month = fields.plus(fields.mask(code.xor(month, fields.shr(month, 3)), 1), 30);
    let last_day = code.select(fields.is(month, Int::EQ, 2), february, other_month);
    let exists = [code.is_set(year), fields.within(month, 1, 12), code.is_set(day), code.icmp(Int::SLE, day, last_day)];

    // January and February count as months 13 and 14 of the year before, which puts the leap day last.
    let is_early = code.sext(fields.is(month, Int::SLE, 2), year.ty());
    let (year, month) = (code.add(year, is_early), code.add(month, fields.mask(is_early, 12)));
    let centuries = code.add(century, code.and(is_early, code.sext(code.is_zero(in_century), year.ty())));
    let year_days = code.add(code.sub(fields.shr(fields.times(year, 1461), 2), centuries), fields.shr(centuries, 2));
    // From March on, months are 979/32 days long once rounded down.
    let month_days = fields.shr(fields.plus(fields.times(month, 979), 25), 5);
    let value = fields.plus(code.add(code.add(year_days, month_days), day), -EPOCH);
    Converted { value, valid: code.and(is_shaped, fields.every(&exists)) }
}

/// The microseconds of the time that runs from `offset` to `end` in each field.
fn clock<'c>(fields: &Fields<'_, 'c>, offset: i128, end: Val<'c>) -> Converted<'c> {
    let code = fields.code;
    let text = fields.words(&fields.starts, offset as i64);
    let part = |index: u64| fields.mask(fields.shr(fields.digits(text), 8 * index), 0xffff << (16 * index));
    let digits = code.or(code.or(part(0), part(1)), part(2));
    let pairs = fields.pairs(digits);
    let [hour, minute, second] = [0, 16, 32].map(|shift| fields.mask(fields.shr(pairs, shift), 0xff));
    let seconds = code.add(code.add(fields.times(hour, 3600), fields.times(minute, 60)), second);

    let rest = fields.words(&fields.starts, (offset + CLOCK_LEN) as i64);
    let rest_len = fields.plus(end, -offset - CLOCK_LEN);
    let decimals = fields.shl(fields.mask(code.and(fields.digits(rest), fields.first(rest_len)), !0xff), 8);
    let has_decimals = code.and(fields.matches(rest, b"."), fields.within(rest_len, 2, 7));
    let valid = fields.every(&[
        fields.matches(text, b"__:__:__"),
        code.is_zero(code.or(fields.non_digits(digits), fields.non_digits(decimals))),
        code.or(code.is_zero(rest_len), has_decimals),
        fields.is(hour, Int::SLT, 24),
        fields.is(minute, Int::SLT, 60),
        fields.is(second, Int::SLT, 60),
    ]);
    Converted { value: code.add(fields.times(seconds, SECOND), fields.number(decimals)), valid }
}
