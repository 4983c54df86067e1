//! Aggregates that depend on an order.

use planc_plan::AggregateFunction::{First, Min, Mode, QuantileCont, QuantileDisc, StringAgg};
use planc_plan::Primitive::{Add, Negate, Quotient, Truncate};
use planc_plan::{Diagnostic, Expr, Result, SortKey};
use planrun_abi::SqlType::{self, *};
use planrun_abi::Value;

use super::{Aggregates, Group};
use crate::builder::Builder;
use crate::fold;
use crate::unify::{HUGE_INTEGER, decimal, is_whole};

pub(super) fn declare(all: &mut Aggregates) {
    all.add(
        "first arbitrary(value ANY) ANY",
        "The first value by the call's ORDER BY, even if it is NULL. Without an order, the least.",
        |_, group, [value]| Ok(first(group, value)),
    );
    all.add("last(value ANY) ANY", "The last value in the same way.", |_, group, [value]| {
        group.modifiers.order.push(ascending(value.clone()));
        for key in &mut group.modifiers.order {
            (key.descending, key.nulls_first) = (!key.descending, !key.nulls_first);
        }
        Ok(first(group, value))
    });
    all.add("any_value(value ANY) ANY", "The first value that is not NULL.", |_, group, [value]| {
        if group.modifiers.order.is_empty() {
            return Ok(group.pick(Min, value));
        }
        group.skip_nulls(&[&value]);
        Ok(first(group, value))
    });
    all.add(
        "arg_min argmin min_by(value ANY, key ANY) ANY",
        "The value beside the least key.",
        |_, group, [value, key]| {
            group.skip_nulls(&[&value]);
            Ok(beside_extreme(group, value, key, false))
        },
    );
    all.add(
        "arg_max argmax max_by(value ANY, key ANY) ANY",
        "The value beside the greatest key.",
        |_, group, [value, key]| {
            group.skip_nulls(&[&value]);
            Ok(beside_extreme(group, value, key, true))
        },
    );
    all.add(
        "arg_min_null(value ANY, key ANY) ANY",
        "`arg_min`, even if the value is NULL.",
        |_, group, [value, key]| Ok(beside_extreme(group, value, key, false)),
    );
    all.add(
        "arg_max_null(value ANY, key ANY) ANY",
        "`arg_max`, even if the value is NULL.",
        |_, group, [value, key]| Ok(beside_extreme(group, value, key, true)),
    );
    all.add(
        "string_agg group_concat listagg(value ANY, separator VARCHAR = ',') VARCHAR",
        "The values as text, joined by the call's ORDER BY, or else in their own order.",
        |at, group, [value, separator]| {
            let mut order = std::mem::take(&mut group.modifiers.order);
            if value.ty != Varchar && order.is_empty() {
                order.push(ascending(value.clone()));
            }
            Ok(group.compute_in_order(StringAgg, vec![at.cast(value, Varchar), separator], order, Varchar))
        },
    );
    all.add("mode(value ANY) ANY", "The most frequent value, and the least of those that tie.", |_, group, [value]| {
        let ty = value.ty;
        Ok(group.compute(Mode, [value], ty))
    });
    all.add("mode() ANY", "The same, written with `WITHIN GROUP (ORDER BY value)`.", |at, group, []| {
        let key = within_group(at, group)?;
        in_direction(at, key, |value| {
            let ty = value.ty;
            Ok(group.compute(Mode, [value], ty))
        })
    });
    declare_quantiles(all);
}

fn declare_quantiles(all: &mut Aggregates) {
    all.add(
        "median(value ANY) ANY",
        "`quantile_cont(value, 0.5)`, or the lower middle value where there is nothing between two.",
        |at, group, [value]| match value.ty {
            Varchar | Blob | Boolean => discrete(at, group, ascending(value), at.double(0.5)),
            _ => continuous(at, group, ascending(value), at.double(0.5)),
        },
    );
    all.add(
        "quantile_cont(value ANY, fraction DOUBLE) ANY",
        "The interpolated number or time at a constant fraction. Integers give a DOUBLE, and decimals are cut.",
        |at, group, [value, fraction]| {
            let (key, fraction) = signed_fraction(at, value, fraction);
            continuous(at, group, key, fraction)
        },
    );
    all.add(
        "quantile_disc quantile approx_quantile reservoir_quantile(value ANY, fraction DOUBLE) ANY",
        "The first value that reaches a constant fraction.",
        |at, group, [value, fraction]| {
            let (key, fraction) = signed_fraction(at, value, fraction);
            discrete(at, group, key, fraction)
        },
    );
    all.add(
        "percentile_cont(fraction DOUBLE) ANY",
        "`quantile_cont`, written with `WITHIN GROUP (ORDER BY value)`.",
        |at, group, [fraction]| {
            let key = within_group(at, group)?;
            continuous(at, group, key, fraction)
        },
    );
    all.add(
        "percentile_disc(fraction DOUBLE) ANY",
        "`quantile_disc`, written with `WITHIN GROUP (ORDER BY value)`.",
        |at, group, [fraction]| {
            let key = within_group(at, group)?;
            discrete(at, group, key, fraction)
        },
    );
}

fn ascending(expr: Expr) -> SortKey {
    SortKey { expr, descending: false, nulls_first: false }
}

fn first(group: &mut Group, value: Expr) -> Expr {
    group.modifiers.distinct = false;
    let (order, ty) = (std::mem::take(&mut group.modifiers.order), value.ty);
    group.compute_in_order(First, vec![value], order, ty)
}

fn beside_extreme(group: &mut Group, value: Expr, key: Expr, descending: bool) -> Expr {
    group.skip_nulls(&[&key]);
    group.modifiers.order.insert(0, SortKey { descending, ..ascending(key) });
    first(group, value)
}

fn within_group(at: Builder, group: &Group) -> Result<SortKey> {
    match &group.modifiers.order[..] {
        [key] => Ok(key.clone()),
        _ => Err(at.mistake(format!("`{}` needs `WITHIN GROUP (ORDER BY value)` with one value", group.name))),
    }
}

/// A negative fraction counts from the greatest value.
fn signed_fraction(at: Builder, value: Expr, fraction: Expr) -> (SortKey, Expr) {
    match fraction.as_literal() {
        Some(&Value::Float(negative @ ..0.0)) => {
            (SortKey { descending: true, ..ascending(value) }, at.double(-negative))
        }
        _ => (ascending(value), fraction),
    }
}

fn checked_fraction(at: Builder, fraction: Expr) -> Result<Expr> {
    let span = fraction.span;
    if !fraction.columns().is_empty() || fraction.as_literal() == Some(&Value::Null) {
        return Err(Diagnostic::new(span, "the fraction of a quantile must be a constant between 0 and 1"));
    }
    let checked = at.call("_fraction", [fraction])?;
    fold::failure(&checked).map_or(Ok(checked), |message| Err(Diagnostic::new(span, message)))
}

/// Applies `pick`, which goes by ascending order, to values that ascend in the order of `key`.
fn in_direction(at: Builder, key: SortKey, pick: impl FnOnce(Expr) -> Result<Expr>) -> Result<Expr> {
    let (ty, value) = (key.expr.ty, key.expr);
    match ty {
        _ if !key.descending => pick(value),
        Real | Double => Ok(at.primitive(Negate, [pick(at.primitive(Negate, [value], ty))?], ty)),
        _ if ty.range().is_some() => {
            let negated = |operand| at.primitive(Negate, [operand], HUGE_INTEGER);
            Ok(from_stored(at, negated(pick(negated(to_stored(at, value)))?), ty))
        }
        _ => {
            Err(Diagnostic::new(value.span, format!("WITHIN GROUP cannot order {ty} downwards"))
                .with_help("remove DESC"))
        }
    }
}

fn discrete(at: Builder, group: &mut Group, key: SortKey, fraction: Expr) -> Result<Expr> {
    let fraction = checked_fraction(at, fraction)?;
    in_direction(at, key, |value| {
        let ty = value.ty;
        Ok(group.compute(QuantileDisc, [value, fraction], ty))
    })
}

fn continuous(at: Builder, group: &mut Group, key: SortKey, fraction: Expr) -> Result<Expr> {
    let fraction = checked_fraction(at, fraction)?;
    let (value, ty) = (key.expr.clone(), key.expr.ty);
    // A DOUBLE would lose the last digits of a wide decimal, and its median needs none.
    if matches!(ty, Decimal { precision: 16.., .. }) && !is_whole(ty) && fraction == at.double(0.5) {
        let mut middle = |descending| discrete(at, group, SortKey { descending, ..key.clone() }, fraction.clone());
        let both = [to_stored(at, middle(false)?), to_stored(at, middle(true)?)];
        let half = at.primitive(Quotient, [at.primitive(Add, both, HUGE_INTEGER), at.bigint(2)], HUGE_INTEGER);
        return Ok(from_stored(at, half, ty));
    }
    let mut interpolated = |number: Expr| {
        let key = SortKey { expr: at.cast(number, Double), ..key.clone() };
        in_direction(at, key, |number| Ok(group.compute(QuantileCont, [number, fraction.clone()], Double)))
    };
    match ty {
        Real => Ok(at.cast(interpolated(value)?, Real)),
        _ if ty == Double || is_whole(ty) => interpolated(value),
        Decimal { .. } => {
            let digits = at.primitive(Truncate, [interpolated(to_stored(at, value))?], Double);
            Ok(from_stored(at, digits, ty))
        }
        Date | Time | Timestamp | TimestampTz => {
            let ty = if ty == Date { Timestamp } else { ty };
            Ok(from_stored(at, interpolated(to_stored(at, at.cast(value, ty)))?, ty))
        }
        Interval => at.call("_interval_of_length", [interpolated(at.call("_interval_length", [value])?)?]),
        _ => Err(at.mistake(format!("`{}` cannot interpolate {ty}", group.name)).with_help("use `quantile_disc`")),
    }
}

/// The whole-number type that is stored as `ty` is.
fn stored_type(ty: SqlType) -> SqlType {
    match ty {
        Decimal { precision, .. } => decimal(precision, 0),
        Boolean => TinyInt,
        Date => Integer,
        Time | Timestamp | TimestampTz => BigInt,
        _ => ty,
    }
}

fn to_stored(at: Builder, value: Expr) -> Expr {
    let ty = stored_type(value.ty);
    at.retype(value, ty)
}

fn from_stored(at: Builder, number: Expr, ty: SqlType) -> Expr {
    at.retype(at.cast(number, stored_type(ty)), ty)
}
