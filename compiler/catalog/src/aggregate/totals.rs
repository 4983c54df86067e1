//! Counts, sums, means and extremes.

use planc_plan::AggregateFunction::{BitAnd, BitOr, BitXor, Count, Max, Min, Sketch, Sum};
use planc_plan::Primitive::{Divide, DivideExactly};
use planc_plan::{Comparison, Expr, Result};
use planrun_abi::SqlType::{self, *};

use super::{Aggregates, Group};
use crate::builder::Builder;
use crate::unify::decimal;

pub(super) fn declare(all: &mut Aggregates) {
    all.add("count count_star() BIGINT", "`count(*)`: the number of rows, 0 over none.", |_, group, []| {
        Ok(group.compute(Count, [], BigInt))
    });
    all.add("count(value ANY) BIGINT", "The number of values, 0 over none.", |_, group, [value]| {
        Ok(group.count(&value))
    });
    all.add("approx_count_distinct(value ANY) BIGINT", "`count(DISTINCT value)`, exactly.", |_, group, [value]| {
        group.modifiers.distinct = true;
        Ok(group.count(&value))
    });
    all.add(
        "estimate_distinct(value ANY) BIGINT",
        "About how many values differ, usually within 2%, in 4 KiB for each group.",
        |_, group, [value]| Ok(group.compute(Sketch, [value], SqlType::BigInt)),
    );
    all.add(
        "sum fsum kahan_sum sumkahan(x NUMBER) NUMBER",
        "The sum: BIGINT up to INTEGER, DECIMAL(38,s) for other exact numbers, and DOUBLE for floats.",
        |at, group, [x]| Ok(sum(at, group, x)),
    );
    all.add("count_if countif sum(condition BOOLEAN) BIGINT", "How many are true.", |at, group, [condition]| {
        Ok(sum(at, group, at.cast(condition, TinyInt)))
    });
    all.add("sum(span INTERVAL) INTERVAL", "The sum, part by part.", |at, group, [span]| {
        over_interval_parts(at, group, span, at.bigint(1))
    });
    all.add(
        "avg mean favg(x NUMBER) DOUBLE",
        "The mean. `CAST(avg(x) AS DECIMAL(p,s))` of exact numbers is exact, and rounds half away from zero.",
        |at, group, [x]| Ok(mean(at, group, x)),
    );
    all.add("avg mean(time TEMPORAL) TEMPORAL", "The mean. That of dates is a TIMESTAMP.", |at, group, [time]| {
        if time.ty == Interval {
            let count = group.count(&time);
            return over_interval_parts(at, group, time, count);
        }
        let ty = if time.ty == Date { Timestamp } else { time.ty };
        let micros = at.retype(at.cast(time, ty), BigInt);
        let count = group.count(&micros);
        Ok(at.retype(at.primitive(DivideExactly, [sum(at, group, micros), count], BigInt), ty))
    });
    all.add("weighted_avg wavg(x NUMBER, weight NUMBER) DOUBLE", "The weighted mean.", |at, group, [x, weight]| {
        group.refuse_distinct()?;
        group.skip_nulls(&[&x]);
        let total = sum(at, group, at.call("*", [x, weight.clone()])?);
        at.call("/", [total, sum(at, group, weight)])
    });
    all.add("product(x DOUBLE) DOUBLE", "The product, to 15 significant digits.", |at, group, [x]| {
        group.refuse_distinct()?;
        let negative = at.cast(at.compare_with_zero(Comparison::Less, x.clone()), TinyInt);
        let parts = [at.call("_binary_exponent", [x.clone()])?, at.call("_mantissa_logarithm", [x])?, negative];
        at.call("_product", parts.map(|part| sum(at, group, part)))
    });
    all.add("geomean geometric_mean(x DOUBLE) DOUBLE", "The geometric mean.", |at, group, [x]| {
        at.call("exp", [mean(at, group, at.call("ln", [x])?)])
    });
    all.add("min(value ANY) ANY", "The least value.", |_, group, [value]| Ok(group.pick(Min, value)));
    all.add("max(value ANY) ANY", "The greatest value.", |_, group, [value]| Ok(group.pick(Max, value)));
    all.add("bool_and every(condition BOOLEAN) BOOLEAN", "Whether all are true.", |_, group, [x]| {
        Ok(group.pick(Min, x))
    });
    all.add("bool_or(condition BOOLEAN) BOOLEAN", "Whether any is true.", |_, group, [x]| Ok(group.pick(Max, x)));
    all.add("bit_and(x INT) INT", "The bits set in all.", |_, group, [x]| Ok(group.pick(BitAnd, x)));
    all.add("bit_or(x INT) INT", "The bits set in any.", |_, group, [x]| Ok(group.pick(BitOr, x)));
    all.add("bit_xor(x INT) INT", "The bits set in an odd number of them.", |_, group, [x]| {
        let ty = x.ty;
        Ok(group.compute(BitXor, [x], ty))
    });
}

pub(super) fn mean(at: Builder, group: &mut Group, x: Expr) -> Expr {
    let count = group.count(&x);
    let total = sum(at, group, x);
    let count = if total.ty == Double { at.cast(count, Double) } else { count };
    at.primitive(Divide, [total, count], Double)
}

fn sum(at: Builder, group: &mut Group, x: Expr) -> Expr {
    match x.ty {
        Real | Double => group.compute(Sum, [at.cast(x, Double)], Double),
        TinyInt | SmallInt | Integer => group.compute(Sum, [x], BigInt),
        ty => group.compute(Sum, [x], decimal(SqlType::MAX_PRECISION, ty.scale())),
    }
}

/// The sum of intervals, divided by `divisor`.
fn over_interval_parts(at: Builder, group: &mut Group, span: Expr, divisor: Expr) -> Result<Expr> {
    group.refuse_distinct()?;
    let mut total = |part| Ok(sum(at, group, at.call(part, [span.clone()])?));
    let totals = [total("_stored_months")?, total("_stored_days")?, total("_stored_microseconds")?, divisor];
    at.call("_interval_of_totals", totals)
}
