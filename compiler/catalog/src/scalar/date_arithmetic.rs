//! Operators on dates, times and intervals.

use planc_plan::Primitive::{self, Add, Subtract};
use planc_plan::{Expr, Result};
use planrun_abi::SqlType::{BigInt, Date, Integer, Timestamp};
use planrun_abi::{Interval, Value};
use planrun_value::calendar::MICROS_PER_DAY;

use super::Scalars;
use crate::builder::Builder;

pub(super) fn declare(all: &mut Scalars) {
    all.section = "Dates and times";
    all.add("+ date_add(date DATE, days BIGINT) DATE", "So many days later.", |at, [date, days]| {
        Ok(move_date(at, Add, date, days))
    });
    all.add("+(days BIGINT, date DATE) DATE", "So many days later.", |at, [days, date]| {
        Ok(move_date(at, Add, date, days))
    });
    all.add("-(date DATE, days BIGINT) DATE", "So many days earlier.", |at, [date, days]| {
        Ok(move_date(at, Subtract, date, days))
    });
    all.add("-(end DATE, start DATE) BIGINT", "The days between them.", |at, dates: [Expr; 2]| {
        Ok(at.primitive(Subtract, dates.map(|date| at.retype(date, Integer)), BigInt))
    });
    all.add(
        "+ date_add(time STAMP, span INTERVAL) STAMP",
        "So much later. Adding months stops at the end of a shorter month.",
        |at, [time, span]| move_timestamp(at, time, span),
    );
    all.add("+(span INTERVAL, time STAMP) STAMP", "So much later.", |at, [span, time]| move_timestamp(at, time, span));
    all.add("-(time STAMP, span INTERVAL) STAMP", "So much earlier.", |at, [time, span]| {
        move_timestamp(at, time, at.call("-", [span])?)
    });
    all.forward("-(end STAMP, start STAMP) INTERVAL", "The days and time between them.", "_time_between");
    all.add("+(date DATE, time TIME) TIMESTAMP", "That time on that day.", |at, [date, time]| {
        Ok(on_day(at, date, time))
    });
    all.add("+(time TIME, date DATE) TIMESTAMP", "That time on that day.", |at, [time, date]| {
        Ok(on_day(at, date, time))
    });
    all.forward("+ date_add(time TIME, span INTERVAL) TIME", "So much later, around the clock.", "_move_time");
    all.add("+(span INTERVAL, time TIME) TIME", "So much later, around the clock.", |at, [span, time]| {
        at.call("_move_time", [time, span])
    });
    all.add("-(time TIME, span INTERVAL) TIME", "So much earlier, around the clock.", |at, [time, span]| {
        at.call("_move_time", [time, at.call("-", [span])?])
    });
    all.add("-(end TIME, start TIME) INTERVAL", "The time between them.", |at, times: [Expr; 2]| {
        at.call("to_microseconds", [at.primitive(Subtract, times.map(|time| at.retype(time, BigInt)), BigInt)])
    });
    all.forward("+(a INTERVAL, b INTERVAL) INTERVAL", "The sum, part by part.", "_add_intervals");
    all.add("-(a INTERVAL, b INTERVAL) INTERVAL", "The difference, part by part.", |at, [a, b]| {
        at.call("_add_intervals", [a, at.call("-", [b])?])
    });
    all.add("-(span INTERVAL) INTERVAL", "The opposite span.", |at, [span]| at.call("_stretch", [span, at.bigint(-1)]));
    all.forward(
        "*(span INTERVAL, factor NUMBER) INTERVAL",
        "The multiple. Fractions of months become days, and fractions of days become time.",
        "_stretch",
    );
    all.add("*(factor NUMBER, span INTERVAL) INTERVAL", "The multiple.", |at, [factor, span]| {
        at.call("_stretch", [span, factor])
    });
    all.forward("/(span INTERVAL, divisor DOUBLE) INTERVAL", "The fraction.", "_shrink");
    all.add("ago(span INTERVAL) TIMESTAMPTZ", "So long before now.", |at, [span]| {
        at.call("-", [at.call("now", [])?, span])
    });
}

fn move_date(at: Builder, direction: Primitive, date: Expr, days: Expr) -> Expr {
    at.retype(at.primitive(direction, [at.retype(date, Integer), days], Integer), Date)
}

fn move_timestamp(at: Builder, time: Expr, span: Expr) -> Result<Expr> {
    let ty = time.ty;
    // A constant time goes to the native, whose result is a constant again.
    match fixed_micros(&span).filter(|_| time.as_literal().is_none()) {
        Some(micros) => Ok(at.retype(at.by_constant(Add, at.retype(time, BigInt), micros), ty)),
        None => Ok(at.cast(at.call("_move_timestamp", [time, span])?, ty)),
    }
}

/// The length of a constant interval without months.
fn fixed_micros(span: &Expr) -> Option<i64> {
    let &Value::Interval(Interval { months: 0, days, micros }) = span.as_literal()? else { return None };
    i64::from(days).checked_mul(MICROS_PER_DAY)?.checked_add(micros)
}

fn on_day(at: Builder, date: Expr, time: Expr) -> Expr {
    let micros = [at.cast(date, Timestamp), time].map(|part| at.retype(part, BigInt));
    at.retype(at.primitive(Add, micros, BigInt), Timestamp)
}
