//! What a predicate tells about the columns of the rows that pass it.

use std::collections::BTreeMap;

use planrun_abi::{SqlType, Value};

use crate::{ColumnId, Comparison, Expr, ExprKind, Facts};

type Known = BTreeMap<ColumnId, Facts>;

impl Expr {
    /// What holds of columns wherever this predicate is true, in the order of their ids.
    pub fn implied(&self) -> Vec<(ColumnId, Facts)> {
        let mut known = Known::new();
        learn(self, true, &mut known);
        known.into_iter().collect()
    }
}

/// Adds what follows from `predicate` having this outcome, and so not being NULL.
fn learn(predicate: &Expr, outcome: bool, known: &mut Known) {
    match (&predicate.kind, outcome) {
        (ExprKind::Not(operand), _) => learn(operand, !outcome, known),
        (ExprKind::And(all), true) | (ExprKind::Or(all), false) => {
            all.iter().for_each(|operand| learn(operand, outcome, known));
        }
        (ExprKind::Or(some), true) | (ExprKind::And(some), false) => {
            let each = some.iter().map(|operand| {
                let mut own = Known::new();
                learn(operand, outcome, &mut own);
                own
            });
            let common = each.reduce(|so_far, next| {
                so_far.into_iter().filter_map(|(column, facts)| Some((column, facts.or(*next.get(&column)?)))).collect()
            });
            common.into_iter().flatten().for_each(|(column, facts)| note(column, facts, known));
        }
        (ExprKind::IsNull(operand), false) => not_null(operand, None, known),
        (ExprKind::Compare(Comparison::Same, pair), true) => {
            if pair.iter().any(|side| !by_type(side).nullable) {
                compared(Comparison::Equal, pair, known);
            }
        }
        (ExprKind::Compare(comparison, pair), _) => {
            if let Some(comparison) = if outcome { Some(*comparison) } else { comparison.negated() } {
                compared(comparison, pair, known);
            }
        }
        (ExprKind::In(operand, list), true) => {
            let items = list.iter().filter(|item| item.as_literal() != Some(&Value::Null));
            not_null(operand, items.map(by_type).reduce(Facts::or).and_then(|facts| facts.range), known);
        }
        // No value is in an empty list, NULL included.
        (ExprKind::In(operand, list), false) if !list.is_empty() => not_null(operand, None, known),
        _ => not_null(predicate, Some((outcome.into(), outcome.into())), known),
    }
}

fn compared(comparison: Comparison, [left, right]: &[Expr; 2], known: &mut Known) {
    for (comparison, subject, other) in [(comparison, left, right), (comparison.flipped(), right, left)] {
        let range = by_type(other).range.and_then(|(least, most)| match comparison {
            Comparison::Equal | Comparison::Same => Some((least, most)),
            Comparison::NotEqual => None,
            Comparison::Less => Some((i128::MIN, most - 1)),
            Comparison::LessOrEqual => Some((i128::MIN, most)),
            Comparison::Greater => Some((least + 1, i128::MAX)),
            Comparison::GreaterOrEqual => Some((least, i128::MAX)),
        });
        not_null(subject, range, known);
    }
}

/// Adds what follows from `expr` not being NULL and lying in `range`.
fn not_null(expr: &Expr, range: Option<(i128, i128)>, known: &mut Known) {
    match &expr.kind {
        ExprKind::Column(column) => {
            note(*column, Facts::of(expr.ty, false).and(Facts { nullable: false, range }), known);
        }
        ExprKind::Cast(operand) if keeps_stored_integer(operand.ty, expr.ty) => not_null(operand, range, known),
        ExprKind::Compare(Comparison::Same, _) => {}
        ExprKind::Cast(_) | ExprKind::Try(_) | ExprKind::Not(_) | ExprKind::Compare(..) | ExprKind::Call(..) => {
            expr.operands().into_iter().for_each(|operand| not_null(operand, None, known));
        }
        _ => {}
    }
}

fn note(column: ColumnId, facts: Facts, known: &mut Known) {
    known.entry(column).and_modify(|old| *old = old.and(facts)).or_insert(facts);
}

fn by_type(expr: &Expr) -> Facts {
    expr.facts(&|leaf| Facts::of(leaf.ty, true))
}

fn keeps_stored_integer(from: SqlType, to: SqlType) -> bool {
    from.is_exact() && to.is_exact() && from.scale() == to.scale()
}
