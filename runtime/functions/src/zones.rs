//! Named time zones. They come from the database built into the program, so that every machine agrees.

use jiff::tz::{AmbiguousOffset, Offset, TimeZone, TimeZoneDatabase};
use planrun_value::calendar::MICROS_PER_SECOND;

use crate::arithmetic::timestamp;
use crate::{Call, Result, Timestamp, TimestampTz, quoted};

natives!(
    /// What the zone's wall clock reads at an instant.
    fn _in_zone(call: &mut Call, instant: TimestampTz, zone: &str) -> Result<Timestamp> {
        let zone = call.site.cached([zone], || find(zone))?;
        timestamp(i128::from(instant.0) + micros(zone.to_offset(nearest_known(instant.0))))
    }
    /// The instant at which the zone's wall clock reads so.
    fn _in_zone(call: &mut Call, wall_clock: Timestamp, zone: &str) -> Result<TimestampTz> {
        instant(wall_clock, call.site.cached([zone], || find(zone))?)
    }
);

/// The zone with an IANA name, or with an offset east of UTC such as `+05:30` or `UTC-3`.
pub(crate) fn find(name: &str) -> Result<TimeZone> {
    let fixed = || {
        let offset = name.strip_prefix("UTC").unwrap_or(name);
        let (sign, digits) = offset.split_at_checked(1).filter(|(sign, _)| ["+", "-"].contains(sign))?;
        let (hours, minutes) = digits
            .split_once(':')
            .or(digits.split_at_checked(2).filter(|_| digits.len() == 4))
            .unwrap_or((digits, "0"));
        let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok().filter(|&minutes| minutes < 60)?);
        let seconds = i32::from(hours) * 3600 + i32::from(minutes) * 60;
        Offset::from_seconds(if sign == "-" { -seconds } else { seconds }).ok().map(TimeZone::fixed)
    };
    let zone = fixed().or_else(|| TimeZoneDatabase::bundled().get(name).ok().filter(|zone| !zone.is_unknown()));
    zone.ok_or_else(|| format!("unknown time zone {}: name one such as 'Europe/Berlin' or 'UTC+05:30'", quoted(name)))
}

/// A reading that the clock skips counts as if it had not been put forward, and one that it repeats as the later.
pub(crate) fn instant(wall_clock: Timestamp, zone: &TimeZone) -> Result<TimestampTz> {
    let reading = Offset::UTC.to_datetime(nearest_known(wall_clock.0));
    let (AmbiguousOffset::Unambiguous { offset }
    | AmbiguousOffset::Gap { before: offset, .. }
    | AmbiguousOffset::Fold { after: offset, .. }) = zone.to_ambiguous_timestamp(reading).offset();
    Ok(TimestampTz(timestamp(i128::from(wall_clock.0) - micros(offset))?.0))
}

fn nearest_known(micros: i64) -> jiff::Timestamp {
    let beyond = if micros < 0 { jiff::Timestamp::MIN } else { jiff::Timestamp::MAX };
    jiff::Timestamp::from_second(micros.div_euclid(MICROS_PER_SECOND)).unwrap_or(beyond)
}

fn micros(offset: Offset) -> i128 {
    (i64::from(offset.seconds()) * MICROS_PER_SECOND).into()
}
