//! Keeps out of a sub-plan the rows that none of its readers wants.

use planc_plan::{Expr, ExprKind, Plan};

use super::reader_filters;
use crate::exprs::{ExprExt, and, or, weakened};
use crate::nodes::NodeExt;
use crate::pushdown;

/// Runs the pass.
pub fn run(plan: &mut Plan) {
    for id in plan.subplans.ids().rev() {
        let span = plan.subplans[id].root.span;
        // A scalar may itself read this sub-plan.
        let is_plain = |conjunct: &Expr| !conjunct.contains(|part| matches!(part.kind, ExprKind::Scalar(_)));
        let wanted = |conjuncts: Vec<Expr>| and(conjuncts.into_iter().filter(is_plain).collect(), span);
        let any = or(reader_filters(plan, id).into_iter().map(wanted).collect(), span);
        // A test of one column can go wherever that column comes from.
        let tests: Vec<_> = any.columns().into_iter().filter_map(|column| weakened(&any, &[column].into())).collect();
        if !tests.is_empty() {
            plan.subplans[id].root = pushdown::push(&mut plan.columns, plan.subplans[id].root.take(), tests);
        }
    }
}
