//! Predicates that can fail, among joins that are reordered.
//!
//! Such a predicate runs after all the joins, where it sees no row that it would not have seen as written. A copy
//! that keeps the rows it fails on goes among the joins. An equality between two relations has to be a key, so there
//! an operand that fails has no partner.

use planc_plan::{Comparison, Expr, ExprKind, Join, JoinKind, Node, Op};
use planrun_abi::Value;

use super::region::Region;
use crate::exprs::{ExprExt, case, coalesce};

/// Takes out the predicates that can fail, to be run last, and leaves safe ones in their place.
pub fn take_out(region: &mut Region) -> Vec<Expr> {
    let mut last = Vec::new();
    let is_alone = region.relations.len() == 2 && region.predicates.len() == 1;
    for mut predicate in std::mem::take(&mut region.predicates) {
        let is_key = |pair: &[Expr; 2]| {
            let [a, b] = pair.each_ref().map(|operand| region.set_of(operand));
            a != 0 && b != 0 && a & b == 0
        };
        let is_safe = !predicate.can_fail();
        match &mut predicate.kind {
            _ if is_safe => {}
            // Nothing shields the only condition of two relations.
            ExprKind::Compare(_, pair) if is_alone && is_key(pair) => {}
            ExprKind::Compare(Comparison::Equal, pair) if is_key(pair) => {
                pair.iter_mut().for_each(|operand| *operand = operand.take().attempted());
            }
            _ => {
                let copy = tolerant(&predicate);
                last.push(std::mem::replace(&mut predicate, copy));
                if region.set_of(&predicate) == 0 {
                    continue;
                }
            }
        }
        region.predicates.push(predicate);
    }
    last
}

/// Drops the copies that would run directly before their originals.
pub fn drop_needless_copies(root: &mut Node, originals: &[Expr]) {
    let copies: Vec<_> = originals.iter().map(tolerant).collect();
    match &mut *root.op {
        // A copy that is an inequality helps to find the candidates.
        Op::Join(Join { kind: JoinKind::Inner, on, .. }) => {
            on.retain(|conjunct| matches!(conjunct.kind, ExprKind::Compare(..)) || !copies.contains(conjunct));
        }
        Op::Filter { conjuncts, .. } => conjuncts.retain(|conjunct| !copies.contains(conjunct)),
        _ => {}
    }
}

/// A predicate that cannot fail, and is true wherever `predicate` is true or fails.
fn tolerant(predicate: &Expr) -> Expr {
    use Comparison::*;
    // An inequality stays one, for sorted indexes and for skipping data.
    if let ExprKind::Compare(comparison @ (Less | LessOrEqual | Greater | GreaterOrEqual), pair) = &predicate.kind {
        let is_less = matches!(comparison, Less | LessOrEqual);
        if let (Some(left), Some(right)) = (bounded(&pair[0], !is_less), bounded(&pair[1], is_less)) {
            return Expr { span: predicate.span, ..Expr::compare(*comparison, left, right) };
        }
    }
    coalesce(predicate.clone().or_false().attempted(), Expr::boolean(true, predicate.span))
}

/// The operand, or where it fails the `greatest` or least value of its type.
fn bounded(operand: &Expr, greatest: bool) -> Option<Expr> {
    if !operand.can_fail() {
        return Some(operand.clone());
    }
    let extreme = match operand.ty.range() {
        Some(range) => Value::Int(if greatest { *range.end() } else { *range.start() }),
        None if operand.ty.is_float() => Value::Float(if greatest { f64::INFINITY } else { f64::NEG_INFINITY }),
        None => return None,
    };
    let fails = operand.clone().tested_for_null().attempted().tested_for_null();
    Some(case(vec![[fails, Expr::literal(extreme, operand.ty, operand.span)]], operand.clone().attempted()))
}
