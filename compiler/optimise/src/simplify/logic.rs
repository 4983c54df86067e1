//! Three-valued logic.

use std::collections::HashMap;

use planc_plan::{Comparison, Expr, ExprKind, Span};

use super::comparison::{literal_order, membership};
use crate::exprs::{ExprExt, and, or, unique};

/// An OR if `decisive` is true, else an AND, of simple operands.
pub fn connective(list: Vec<Expr>, decisive: bool, span: Span) -> Expr {
    let flat = list.into_iter().flat_map(|operand| match operand.kind {
        ExprKind::Or(inner) if decisive => inner,
        ExprKind::And(inner) if !decisive => inner,
        _ => vec![operand],
    });
    let list = unique(flat.filter(|operand| operand.as_boolean() != Some(!decisive)));
    if list.iter().any(|operand| operand.as_boolean() == Some(decisive)) {
        Expr::boolean(decisive, span)
    } else if decisive {
        or(gather_equalities(list), span)
    } else {
        and(list, span)
    }
}

/// `NOT operand`, pushed inwards.
pub fn negate(operand: Expr) -> Expr {
    let span = operand.span;
    if let Some(value) = operand.as_boolean() {
        return Expr::boolean(!value, span);
    }
    match operand.kind {
        ExprKind::Literal(_) => operand,
        ExprKind::Not(inner) => *inner,
        ExprKind::And(list) => connective(list.into_iter().map(negate).collect(), true, span),
        ExprKind::Or(list) => connective(list.into_iter().map(negate).collect(), false, span),
        ExprKind::Compare(comparison, pair) if comparison != Comparison::Same => {
            Expr { kind: ExprKind::Compare(comparison.negated().unwrap_or(comparison), pair), ..operand }
        }
        _ => operand.not(),
    }
}

/// A simple expression, simplified further for a place where NULL counts as false.
pub fn as_condition(expr: Expr) -> Expr {
    let span = expr.span;
    match expr.kind {
        _ if expr.is_null_literal() => Expr::boolean(false, span),
        ExprKind::And(list) => connective(list.into_iter().map(as_condition).collect(), false, span),
        ExprKind::Or(list) => factor(connective(list.into_iter().map(as_condition).collect(), true, span)),
        _ => expr,
    }
}

/// A conjunct that sets a column equal to one constant, where an earlier one sets it equal to another.
pub fn contradiction(conjuncts: &[Expr]) -> Option<&Expr> {
    let mut values = HashMap::new();
    conjuncts.iter().find(|conjunct| match conjunct.as_equality() {
        Some([column, value]) if value.as_literal().is_some() => {
            literal_order(values.entry(column).or_insert(value), value).is_some_and(|order| order.is_ne())
        }
        _ => false,
    })
}

/// Turns `(a AND b) OR (a AND c)` into `a AND (b OR c)`, which may bring out the keys of a join.
fn factor(expr: Expr) -> Expr {
    let ExprKind::Or(list) = &expr.kind else { return expr };
    let mut branches: Vec<_> = list.iter().map(|branch| branch.clone().conjuncts()).collect();
    let mut common = branches[0].clone();
    common.retain(|part| !part.can_fail() && branches[1..].iter().all(|branch| branch.contains(part)));
    if common.is_empty() {
        return expr;
    }
    branches.iter_mut().for_each(|branch| branch.retain(|part| !common.contains(part)));
    common.push(connective(branches.into_iter().map(|branch| and(branch, expr.span)).collect(), true, expr.span));
    connective(common, false, expr.span)
}

/// Turns neighbours such as `x = 1 OR x = 2` into `x IN (1, 2)`.
fn gather_equalities(list: Vec<Expr>) -> Vec<Expr> {
    fn values(expr: &Expr) -> Option<(&Expr, &[Expr])> {
        let (operand, values) = match &expr.kind {
            ExprKind::Compare(Comparison::Equal, pair) => (&pair[0], &pair[1..]),
            ExprKind::In(operand, list) => (&**operand, &list[..]),
            _ => return None,
        };
        values.iter().all(|value| value.as_literal().is_some()).then_some((operand, values))
    }
    let alike = |a: &Expr, b: &Expr| values(a).zip(values(b)).is_some_and(|(a, b)| a.0 == b.0);
    let gather = |run: &[Expr]| match values(&run[0]) {
        Some((operand, _)) if run.len() > 1 => {
            let all = run.iter().filter_map(values).flat_map(|(_, values)| values).cloned().collect();
            membership(operand.clone(), all, run[0].span.to(run[run.len() - 1].span))
        }
        _ => run[0].clone(),
    };
    if list.windows(2).any(|pair| alike(&pair[0], &pair[1])) {
        list.chunk_by(alike).map(gather).collect()
    } else {
        list
    }
}
