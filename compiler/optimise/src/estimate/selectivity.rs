//! The share of rows that pass a predicate.

use planc_plan::{Comparison, Expr, ExprKind};
use planrun_abi::SqlType;

use super::{Estimate, Spread, pair_domain};
use crate::exprs::ExprExt;
use crate::statistics::number;

/// The share that equals a constant, without statistics.
const EQUAL: f64 = 0.05;
/// The share on one side of an unknown bound.
const ONE_SIDE: f64 = 1.0 / 3.0;
/// The share that passes a pattern or another test by a function.
const MATCHING: f64 = 0.1;
/// The share that is NULL, without statistics.
const NULL: f64 = 0.1;

/// The share of `rows` that pass `predicate`. The columns that it compares with constants are narrowed to match.
pub fn narrow(rows: &mut Estimate, predicate: &Expr) -> f64 {
    let share = match &predicate.kind {
        ExprKind::And(list) => list.iter().map(|operand| narrow(rows, operand)).product(),
        ExprKind::Or(list) => {
            let shares = list.iter().map(|operand| apart(rows, operand));
            if predicate.columns().len() == 1 {
                let share = shares.sum::<f64>().min(1.0);
                return only(rows, predicate, share);
            }
            1.0 - shares.map(|share| 1.0 - share).product::<f64>()
        }
        ExprKind::Not(operand) => {
            let share = 1.0 - apart(rows, operand);
            if let ExprKind::IsNull(tested) = &operand.kind {
                update(rows, tested, |spread| spread.nulls = 0.0);
            }
            share.max(0.01)
        }
        ExprKind::Try(operand) => narrow(rows, operand),
        ExprKind::Coalesce(list) => narrow(rows, &list[0]),
        ExprKind::Literal(_) => f64::from(predicate.as_boolean() == Some(true)),
        _ if predicate.is_column_free() => 1.0,
        ExprKind::IsNull(operand) => {
            let spread = rows.of(operand);
            if spread.is_measured { spread.nulls.max(0.001) } else { NULL }
        }
        ExprKind::In(operand, list) => among(rows, operand, list.len() as f64),
        ExprKind::Compare(comparison, pair) => compare(rows, *comparison, &pair[0], &pair[1]),
        ExprKind::Call(..) => MATCHING,
        _ => 0.5,
    };
    share.clamp(1e-12, 1.0)
}

/// The same share, with `rows` left as they are.
fn apart(rows: &Estimate, predicate: &Expr) -> f64 {
    let columns = predicate.columns().into_iter().filter_map(|id| Some((id, *rows.columns.get(&id)?))).collect();
    narrow(&mut Estimate { rows: rows.rows, columns }, predicate)
}

/// Narrows the only column of `predicate` to `share`, and returns that.
fn only(rows: &mut Estimate, predicate: &Expr, share: f64) -> f64 {
    rows.columns.entry(predicate.columns()[0]).and_modify(|spread| spread.narrow(share));
    share.max(1e-12)
}

fn update(rows: &mut Estimate, operand: &Expr, change: impl FnOnce(&mut Spread)) {
    if let Some(spread) = operand.as_column().and_then(|id| rows.columns.get_mut(&id)) {
        change(spread);
    }
}

/// The share in which `operand` is one of `count` constants.
fn among(rows: &mut Estimate, operand: &Expr, count: f64) -> f64 {
    let spread = rows.of(operand);
    let share = if spread.is_measured { count / spread.distinct } else { (count * EQUAL).min(0.5) }.min(1.0);
    update(rows, operand, |spread| {
        let distinct = spread.distinct.min(count);
        *spread = Spread { distinct, domain: distinct, nulls: 0.0, is_measured: true, ..*spread };
    });
    share * (1.0 - spread.nulls)
}

fn compare(rows: &mut Estimate, comparison: Comparison, left: &Expr, right: &Expr) -> f64 {
    use Comparison::*;
    let spread = rows.of(left);
    if !right.is_column_free() {
        let other = rows.of(right);
        let equal = if spread.origin == other.origin { EQUAL } else { 0.0 }.max(1.0 / pair_domain(&spread, &other));
        return match comparison {
            Equal | Same => equal,
            NotEqual => 1.0 - equal.min(0.5),
            _ => ONE_SIDE,
        };
    }
    let bound = right.as_literal().and_then(|value| number(value, right.ty.scale()));
    let gap =
        if left.ty.is_float() || left.ty == SqlType::Timestamp { 0.0 } else { 0.1f64.powi(left.ty.scale().into()) };
    let (low, high) = match (comparison, bound) {
        (Equal | Same, _) => {
            let share = among(rows, left, 1.0);
            update(rows, left, |spread| spread.range = bound.map(|value| (value, value)));
            return share;
        }
        (NotEqual, _) => return (1.0 - spread.nulls) * (1.0 - 1.0 / spread.distinct.max(2.0)),
        (_, None) => (f64::NAN, f64::NAN),
        (Less, Some(bound)) => (f64::NEG_INFINITY, bound - gap),
        (LessOrEqual, Some(bound)) => (f64::NEG_INFINITY, bound),
        (Greater, Some(bound)) => (bound + gap, f64::INFINITY),
        (GreaterOrEqual, Some(bound)) => (bound, f64::INFINITY),
    };
    // Statistics may be older than the data, so no range is taken to be empty.
    let share =
        bound.and(spread.share_between(low, high)).map_or(ONE_SIDE, |share| if share > 0.0 { share } else { EQUAL });
    update(rows, left, |spread| {
        spread.narrow(share);
        spread.range = spread.range.map(|(min, max)| (min.max(low), max.min(high))).filter(|(min, max)| min <= max);
    });
    share * (1.0 - spread.nulls)
}
