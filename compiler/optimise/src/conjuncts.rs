//! Orders the conjuncts of each filter so that the cheapest and most selective run first.
//!
//! Those that can fail go last, in their own order, and so keep all their guards.

use planc_plan::{Expr, ExprKind, Function, Op, Plan};
use planrun_abi::Physical;

use crate::estimate::{Estimate, Estimator};
use crate::exprs::{ExprExt, unique, weakened};
use crate::nodes::rewrite_roots;
use crate::{Settings, simplify};

/// Text with no more values than this is taken to come as codes of a dictionary.
const MOST_CODES: f64 = 10_000.0;

/// An implied test is added only if it should let less than this share of the rows through.
const MOST_PASSING: f64 = 0.7;

/// Runs the pass.
pub fn run(plan: &mut Plan, settings: &Settings) {
    rewrite_roots(plan, |plan, mut root| {
        let estimator = Estimator::new(plan, settings);
        root.visit_mut(&mut |node| {
            if let Op::Filter { input, conjuncts } = &mut *node.op
                && (conjuncts.len() > 1 || matches!(*input.op, Op::Scan { .. }))
            {
                let rows = estimator.node(input);
                if let Op::Scan { .. } = *input.op {
                    conjuncts.extend(tests_of_one_column(&rows, conjuncts));
                }
                *conjuncts = ordered(&rows, unique(std::mem::take(conjuncts)));
            }
        });
        root
    });
}

/// The selective tests of single columns that ORs over several imply. They run on dictionaries, and skip data.
fn tests_of_one_column(rows: &Estimate, conjuncts: &[Expr]) -> Vec<Expr> {
    let wide = conjuncts.iter().filter(|conjunct| conjunct.columns().len() > 1);
    let implied = wide.flat_map(|own| own.columns().into_iter().filter_map(|column| weakened(own, &[column].into())));
    let tests = implied.flat_map(|test| simplify::conjuncts(vec![test]));
    tests.filter(|test| rows.clone().filter([test]) < MOST_PASSING).collect()
}

fn ordered(rows: &Estimate, conjuncts: Vec<Expr>) -> Vec<Expr> {
    let (fallible, safe): (Vec<_>, Vec<_>) = conjuncts.into_iter().partition(Expr::can_fail);
    // Conjuncts over the same columns stay together, since they share the decoding.
    let together = |columns| safe.iter().filter(|conjunct| conjunct.columns() == columns).collect::<Vec<_>>();
    let rank = |group: &[&Expr]| cost(rows, group) / (1.0 - rows.clone().filter(group.iter().copied())).max(1e-6);
    let mut groups: Vec<_> =
        unique(safe.iter().map(Expr::columns)).into_iter().map(together).map(|group| (rank(&group), group)).collect();
    groups.sort_by(|a, b| a.0.total_cmp(&b.0));
    groups.into_iter().flat_map(|(_, group)| group).cloned().chain(fallible).collect()
}

/// Nanoseconds to decode and test one row.
fn cost(rows: &Estimate, group: &[&Expr]) -> f64 {
    let mut columns = Vec::new();
    group[0].walk(&mut |part| columns.extend(part.as_column().map(|_| part)));
    let columns = unique(columns);
    let is_coded = |column: &Expr| rows.of(column).distinct <= MOST_CODES;
    match columns[..] {
        [] => return 0.0,
        [only] if is_coded(only) => return 1.0,
        _ => {}
    }
    let decode = |column: &&Expr| match column.ty.physical() {
        Physical::Str if !is_coded(column) => 2.0 + 0.2 * rows.of(column).width,
        _ => 1.5,
    };
    let is_call = |part: &Expr| matches!(part.kind, ExprKind::Call(Function::Native(_), _));
    let test = |conjunct: &&Expr| 0.1 * conjunct.size() as f64 + if conjunct.contains(is_call) { 20.0 } else { 0.0 };
    columns.iter().map(decode).chain(group.iter().map(test)).sum()
}
