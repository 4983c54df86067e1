//! Puts comparisons in the form that scans and estimates understand: a bare column, then a constant.

use std::cmp::Ordering;

use planc_plan::{Comparison, DAY, Expr, ExprKind, Span};
use planrun_abi::{SqlType, Value};

use crate::exprs::{ExprExt, unique};

/// A simpler form of a comparison of operands that are not the literal NULL.
pub fn simplify(comparison: Comparison, left: Expr, right: Expr) -> Expr {
    use Comparison::*;
    if let Some(order) = literal_order(&left, &right) {
        let holds = match comparison {
            Equal | Same => order.is_eq(),
            NotEqual => order.is_ne(),
            Less => order.is_lt(),
            LessOrEqual => order.is_le(),
            Greater => order.is_gt(),
            GreaterOrEqual => order.is_ge(),
        };
        return Expr::boolean(holds, left.span);
    }
    if left.is_column_free() && !right.is_column_free() {
        return simplify(comparison.flipped(), right, left);
    }
    if let Some((inner, ratio)) = widening(&left) {
        if let Some(Value::Int(value)) = right.as_literal() {
            let (floor, exact) = (value.div_euclid(ratio), value.rem_euclid(ratio) == 0);
            let bound = match comparison {
                LessOrEqual | Greater => Some(floor),
                Less | GreaterOrEqual => Some(floor + i128::from(!exact)),
                Equal | NotEqual | Same => exact.then_some(floor),
            };
            if let Some(bound) = bound.and_then(|bound| integer(bound, inner.ty, right.span)) {
                return simplify(comparison, inner.clone(), bound);
            }
        } else if let Some((other, _)) = widening(&right).filter(|(other, _)| other.ty == inner.ty) {
            return simplify(comparison, inner.clone(), other.clone());
        }
    }
    Expr::compare(comparison, left, right)
}

/// A simpler form of `operand IN (list)`.
pub fn membership(operand: Expr, list: Vec<Expr>, span: Span) -> Expr {
    let mut list = unique(list);
    if list.len() == 1 && !operand.is_null_literal() && !list[0].is_null_literal() {
        return Expr { span, ..simplify(Comparison::Equal, operand, list.remove(0)) };
    }
    if let Some(orders) = list.iter().map(|item| literal_order(&operand, item)).collect::<Option<Vec<_>>>() {
        return Expr::boolean(orders.contains(&Ordering::Equal), span);
    }
    if let Some((inner, ratio)) = widening(&operand) {
        let narrow = |item: &Expr| match item.as_literal()? {
            Value::Int(value) if value % ratio == 0 => integer(value / ratio, inner.ty, item.span),
            _ => None,
        };
        if let Some(list) = list.iter().map(narrow).collect() {
            return membership(inner.clone(), list, span);
        }
    }
    Expr::new(ExprKind::In(Box::new(operand), list), SqlType::Boolean, span)
}

/// How many stored units of `to` make one of `from`, if a cast between them only multiplies.
pub fn unit_ratio(from: SqlType, to: SqlType) -> Option<i128> {
    match (from, to) {
        (SqlType::Date, SqlType::Timestamp) => Some(DAY),
        _ if from.is_exact() && to.is_exact() => Some(10i128.pow(to.scale().checked_sub(from.scale())?.into())),
        _ => None,
    }
}

/// The literal of type `ty` that is stored as `value`, if there is one.
pub fn integer(value: i128, ty: SqlType, span: Span) -> Option<Expr> {
    ty.range()?.contains(&value).then(|| Expr::literal(Value::Int(value), ty, span))
}

/// How two literals compare, if they are stored as integers or bytes.
pub fn literal_order(left: &Expr, right: &Expr) -> Option<Ordering> {
    match (left.as_literal()?, right.as_literal()?) {
        (Value::Int(left), Value::Int(right)) => Some(left.cmp(right)),
        (Value::Bytes(left), Value::Bytes(right)) => Some(left.cmp(right)),
        _ => None,
    }
}

/// The operand of a cast that loses nothing, with the ratio of the units.
fn widening(expr: &Expr) -> Option<(&Expr, i128)> {
    let ExprKind::Cast(inner) = &expr.kind else { return None };
    let ratio = unit_ratio(inner.ty, expr.ty)?;
    // A cast to a narrower type is a check that the author asked for.
    let fits = inner.ty.range()?.end().checked_mul(ratio)? <= *expr.ty.range()?.end();
    (fits || inner.ty == SqlType::Date).then_some((inner, ratio))
}
