//! Decides what is computed once and read many times.

pub mod arrange;
pub mod common;
pub mod filter;
pub mod fuse;
pub mod inline;
pub mod split;

use std::collections::HashMap;

use planc_plan::{ColumnId, Expr, Node, Op, Plan, SubPlanId};

use crate::exprs::{ExprExt, column};
use crate::nodes::{NodeExt, roots};

/// For each use of a sub-plan, the conjuncts that its rows must pass there, over the sub-plan's own columns.
fn reader_filters(plan: &Plan, id: SubPlanId) -> Vec<Vec<Expr>> {
    let (mut filters, mut uses) = (Vec::new(), 0);
    let mut gather = |node: &Node| {
        uses += node.subplans().iter().filter(|read| **read == id).count();
        if let Op::Filter { input, conjuncts } = &*node.op
            && let Op::Shared { subplan, columns } = &*input.op
            && *subplan == id
        {
            let names: HashMap<_, _> = columns.iter().map(|(own, at)| (*own, plan.subplans[id].output[*at])).collect();
            filters.push(conjuncts.iter().map(|conjunct| conjunct.renamed(&names)).collect());
        }
    };
    roots(plan).for_each(|root| root.visit(&mut gather));
    filters.resize(uses, Vec::new());
    filters
}

/// A copy of `root` that gives, as each of `columns`, the one of `output` at that position.
fn copy_as(plan: &mut Plan, mut root: Node, output: &[ColumnId], columns: &[(ColumnId, usize)]) -> Node {
    let (renaming, span) = (root.refresh(&mut plan.columns), root.span);
    root.project(columns.iter().map(|(id, at)| (*id, column(&plan.columns, renaming[&output[*at]], span))).collect())
}
