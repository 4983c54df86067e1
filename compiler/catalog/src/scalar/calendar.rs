//! The parts of dates and times, and functions that count in them.

use planc_plan::Primitive::{self, Add, Divide, FloorQuotient, Multiply, Remainder, Subtract};
use planc_plan::{Diagnostic, Expr, Result};
use planrun_abi::SqlType::{BigInt, Date, Double, Integer, Interval, Time, Timestamp, TimestampTz};
use planrun_functions::Part;

use super::{Scalars, check_constants};
use crate::builder::Builder;
use crate::literal;
use crate::signature::Signature;

/// Functions that give the part of the same name.
const PART_FUNCTIONS: [(&str, &str); 22] = [
    ("millennium(time TEMPORAL) BIGINT", "The millennium, the third of which began in 2001."),
    ("century(time TEMPORAL) BIGINT", "The century, the 21st of which began in 2001."),
    ("decade(time TEMPORAL) BIGINT", "The year divided by 10."),
    ("year(time TEMPORAL) BIGINT", "The year."),
    ("isoyear(time TEMPORAL) BIGINT", "The year that the ISO week belongs to."),
    ("quarter(time TEMPORAL) BIGINT", "The quarter, from 1."),
    ("month(time TEMPORAL) BIGINT", "The month, from 1."),
    ("week weekofyear(time TEMPORAL) BIGINT", "The ISO week."),
    ("yearweek(time TEMPORAL) BIGINT", "The ISO year and week, as in 202609."),
    ("day dayofmonth(time TEMPORAL) BIGINT", "The day of the month."),
    ("dayofweek weekday(time TEMPORAL) BIGINT", "0 for Sunday to 6 for Saturday."),
    ("isodow(time TEMPORAL) BIGINT", "1 for Monday to 7 for Sunday."),
    ("dayofyear(time TEMPORAL) BIGINT", "The day of the year, from 1."),
    ("hour(time TEMPORAL) BIGINT", "The hour."),
    ("minute(time TEMPORAL) BIGINT", "The minute."),
    ("second(time TEMPORAL) BIGINT", "The whole seconds."),
    ("millisecond(time TEMPORAL) BIGINT", "The milliseconds since the minute began."),
    ("microsecond(time TEMPORAL) BIGINT", "The microseconds since the minute began."),
    ("epoch(time TEMPORAL) DOUBLE", "The seconds since 1970, or in an interval or time."),
    ("julian(time TEMPORAL) DOUBLE", "The Julian day."),
    ("era(time TEMPORAL) BIGINT", "1 from the year 1, and 0 before it."),
    ("timezone_hour timezone_minute(time TEMPORAL) BIGINT", "0, the offset of UTC."),
];

pub(super) fn declare(all: &mut Scalars) {
    all.section = "Dates and times";
    declare_parts(all);
    all.add(
        "date_trunc datetrunc(part VARCHAR, time STAMP) STAMP",
        "The start of the year, month or other part.",
        truncate,
    );
    all.forward("date_trunc datetrunc(part VARCHAR, span INTERVAL) INTERVAL", "Without the smaller parts.", "_cut");
    all.add(
        "date_diff datediff(part VARCHAR, start STAMP, end STAMP) BIGINT",
        "How many boundaries of the part lie between them.",
        |at, args| difference(at, "_boundaries_between", args),
    );
    all.add("date_diff datediff(part VARCHAR, start TIME, end TIME) BIGINT", "The same within a day.", |at, args| {
        difference(at, "_boundaries_between", args)
    });
    all.add(
        "date_sub datesub(part VARCHAR, start STAMP, end STAMP) BIGINT",
        "How many whole parts lie between them.",
        |at, args| difference(at, "_whole_parts_between", args),
    );
    all.add("age(start STAMP) INTERVAL", "The age at the start of today.", |at, [start]| {
        at.call("age", [at.call("current_date", [])?, start])
    });
    all.add(
        "time_bucket(width INTERVAL, time TEMPORAL) TEMPORAL",
        "The start of the bucket that holds a date or timestamp, counted from 2000-01-03, or for months 2000-01-01.",
        |at, [width, time]| bucket(at, width, time, None),
    );
    all.add(
        "time_bucket date_bin(width INTERVAL, time TEMPORAL, origin STAMP) TEMPORAL",
        "Counted from `origin`.",
        |at, args| {
            let [width, time, origin] = args;
            bucket(at, width, time, Some(origin))
        },
    );
    all.add(
        "time_bucket(width INTERVAL, time TEMPORAL, offset INTERVAL) TEMPORAL",
        "With buckets moved by `offset`.",
        |at, args| {
            let [width, time, offset] = args;
            let ty = time.ty;
            let start = bucket(at, width, at.call("-", [time, offset.clone()])?, None)?;
            Ok(at.cast(at.call("+", [start, offset])?, ty))
        },
    );
    declare_clocks(all);
}

fn declare_parts(all: &mut Scalars) {
    all.add(
        "date_part datepart(part VARCHAR, time TEMPORAL) BIGINT",
        "`EXTRACT(part FROM time)`, of a date, time, timestamp or interval. `epoch` and `julian` are DOUBLEs.",
        |at, [part, time]| match constant_part(&part)? {
            Some(part) => extract(at, part, time),
            None => at.call("_any_part", [part, time]),
        },
    );
    for (signature, doc) in PART_FUNCTIONS {
        let signature = Signature::parse(signature, doc);
        let part = Part::parse(signature.names[0]).expect("the function is named after a part");
        all.push(signature, Box::new(move |at, mut args| extract(at, part, args.remove(0))));
    }
}

fn declare_clocks(all: &mut Scalars) {
    all.add("current_date today() DATE", "The day on which the run began.", |at, []| {
        Ok(at.cast(at.call("now", [])?, Date))
    });
    all.add("localtimestamp current_localtimestamp() TIMESTAMP", "`now()` in UTC.", |at, []| {
        Ok(at.cast(at.call("now", [])?, Timestamp))
    });
    all.add("localtime current_time current_localtime() TIME", "The time of `now()` in UTC.", |at, []| {
        Ok(at.cast(at.call("now", [])?, Time))
    });
    all.add("date(value ANY) DATE", "`CAST(value AS DATE)`.", |at, [value]| crate::cast(value.into(), Date, at.span));
    all.add("epoch_ms(time STAMP) BIGINT", "The milliseconds since 1970, rounded.", |at, [time]| {
        Ok(at.primitive(Primitive::DivideExactly, [at.retype(time, BigInt), at.bigint(1000)], BigInt))
    });
    all.add("epoch_us(time STAMP) BIGINT", "The microseconds since 1970.", |at, [time]| Ok(at.retype(time, BigInt)));
    all.add("epoch_ms(span INTERVAL) BIGINT", "The milliseconds in it, with 30 days to a month.", |at, [span]| {
        Ok(at.primitive(Primitive::DivideExactly, [at.call("_interval_length", [span])?, at.bigint(1000)], BigInt))
    });
    all.add("epoch_us(span INTERVAL) BIGINT", "The microseconds in it, with 30 days to a month.", |at, [span]| {
        Ok(at.cast(at.call("_interval_length", [span])?, BigInt))
    });
    all.add("days_in_month(time STAMP) BIGINT", "The length of the month.", |at, [time]| {
        extract(at, Part::Day, at.call("last_day", [time])?)
    });
    all.add("epoch_ns(time STAMP) BIGINT", "The nanoseconds since 1970.", |at, [time]| {
        Ok(at.by_constant(Multiply, at.retype(time, BigInt), 1000))
    });
    all.add(
        "epoch_ms make_timestamp_ms(milliseconds BIGINT) TIMESTAMP",
        "So long after 1970 began.",
        |at, [millis]| Ok(at.retype(at.by_constant(Multiply, millis, 1000), Timestamp)),
    );
    all.add("make_timestamp(microseconds BIGINT) TIMESTAMP", "So long after 1970 began.", |at, [micros]| {
        Ok(at.retype(micros, Timestamp))
    });
    all.add("make_date(days BIGINT) DATE", "So many days after 1970-01-01.", |at, [days]| {
        Ok(at.retype(at.cast(days, Integer), Date))
    });
    all.add(
        "timezone(zone VARCHAR, time STAMP) STAMP",
        "`time AT TIME ZONE zone`: the zone's wall clock at a TIMESTAMPTZ, or the instant of a TIMESTAMP there.",
        |at, [zone, time]| {
            check_constants(at, "_in_zone", at.stored(0, TimestampTz), std::slice::from_ref(&zone))?;
            at.call("_in_zone", [time, zone])
        },
    );
    all.add_variadic(
        "make_timestamptz(year BIGINT, month BIGINT, day BIGINT, hour BIGINT, minute BIGINT, seconds DOUBLE, \
         zone VARCHAR = 'UTC') TIMESTAMPTZ",
        "The instant at which a zone's wall clock reads so.",
        |at, mut args| {
            let zone = args.pop().expect("the zone has a default");
            at.call("timezone", [zone, at.call("make_timestamp", args)?])
        },
    );
}

fn constant_part(part: &Expr) -> Result<Option<Part>> {
    let Some(name) = literal::text(part) else { return Ok(None) };
    Part::parse(name).map(Some).map_err(|message| Diagnostic::new(part.span, message).suggesting(name, Part::names()))
}

fn extract(at: Builder, part: Part, time: Expr) -> Result<Expr> {
    let name = at.text(part.name());
    if matches!(time.ty, Time | Interval) {
        let sample = if time.ty == Time { at.stored(0, Time) } else { at.call("to_days", [at.bigint(0)])? };
        if let Some(message) = crate::fold::failure(&at.call("_any_part", [name.clone(), sample])?) {
            return Err(at.mistake(message));
        }
    }
    let of_date = |primitive, time| at.primitive(primitive, [at.cast(time, Date)], BigInt);
    let of_clock = |time: Expr| {
        let time = if time.ty == Date { at.cast(time, Timestamp) } else { time };
        at.retype(at.cast(time, Time), BigInt)
    };
    // 1970-01-01 was a Thursday. The first remainder may be negative, and the second is not.
    let weekday = |time, shift| {
        let days = at.by_constant(Remainder, at.retype(at.cast(time, Date), Integer), 7);
        at.by_constant(Remainder, at.by_constant(Add, days, shift), 7)
    };
    Ok(match (part, part.micros()) {
        (Part::Epoch, _) if time.ty != Interval => {
            let time = if time.ty == Date { at.cast(time, Timestamp) } else { time };
            at.primitive(Divide, [at.retype(time, BigInt), at.bigint(1_000_000)], Double)
        }
        (Part::Epoch | Part::Julian, _) => at.call("_any_part", [name, time])?,
        _ if time.ty == Interval || time.as_literal().is_some() => at.call("_whole_part", [name, time])?,
        (Part::Year, _) => of_date(Primitive::Year, time),
        (Part::Month, _) => of_date(Primitive::Month, time),
        (Part::Day, _) => of_date(Primitive::Day, time),
        (Part::Quarter, _) => at.by_constant(FloorQuotient, at.by_constant(Add, of_date(Primitive::Month, time), 2), 3),
        (Part::DayOfWeek, _) => weekday(time, 11),
        (Part::IsoDayOfWeek, _) => at.by_constant(Add, weekday(time, 10), 1),
        (Part::Hour, Some(unit)) => at.by_constant(FloorQuotient, of_clock(time), unit),
        (Part::Minute, Some(unit)) => {
            at.by_constant(Remainder, at.by_constant(FloorQuotient, of_clock(time), unit), 60)
        }
        (Part::Second | Part::Millisecond | Part::Microsecond, Some(unit)) => {
            at.by_constant(FloorQuotient, at.by_constant(Remainder, of_clock(time), 60_000_000), unit)
        }
        _ => at.call("_whole_part", [name, time])?,
    })
}

fn truncate(at: Builder, [part, time]: [Expr; 2]) -> Result<Expr> {
    let ty = time.ty;
    Ok(match constant_part(&part)?.and_then(Part::micros).filter(|_| time.as_literal().is_none()) {
        Some(unit) => at.retype(at.by_constant(Multiply, units(at, time, unit), unit), ty),
        None => at.cast(at.call("_cut", [part, time])?, ty),
    })
}

fn difference(at: Builder, native: &str, [part, start, end]: [Expr; 3]) -> Result<Expr> {
    match constant_part(&part)?.and_then(Part::micros) {
        Some(unit) if native == "_boundaries_between" => {
            Ok(at.primitive(Subtract, [units(at, end, unit), units(at, start, unit)], BigInt))
        }
        _ => at.call(native, [part, at.retype(start, Timestamp), at.retype(end, Timestamp)]),
    }
}

/// How many whole units of so many microseconds lie between 1970 and `time`, rounded down.
fn units(at: Builder, time: Expr, unit: i64) -> Expr {
    at.by_constant(FloorQuotient, at.retype(time, BigInt), unit)
}

fn bucket(at: Builder, width: Expr, time: Expr, origin: Option<Expr>) -> Result<Expr> {
    let ty = time.ty;
    let args = [width, crate::coerce(time.into(), Timestamp)?].into_iter().chain(origin);
    Ok(at.cast(at.call("_bucket", args.collect::<Vec<_>>())?, ty))
}
