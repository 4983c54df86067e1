//! Splits a sub-plan that is a union into one for each branch, where its readers pick branches by a constant column.
//! Pushdown then leaves each reader only the branches that it wants.

use planc_plan::{ColumnId, Expr, Node, Op, Plan, SubPlanId};

use super::{copy_as, reader_filters};
use crate::nodes::{NodeExt, rewrite_nodes, share};

/// Readers times branches may not exceed this, which bounds the growth of the plan.
const MOST_READS: usize = 256;

/// Runs the pass.
pub fn run(plan: &mut Plan) {
    for id in plan.subplans.ids().filter(|&id| is_picked_from(plan, id)).collect::<Vec<_>>() {
        let (root, name) = (plan.subplans[id].root.take(), plan.subplans[id].name.clone());
        let union = root.map_inputs(|mut branch| {
            let Op::Project { input, columns } = &mut *branch.op else { return share(plan, &name, branch) };
            let constants = columns.extract_if(.., |(_, value)| value.as_literal().is_some()).collect();
            let varying = input.take().project(std::mem::take(columns));
            share(plan, &name, varying).extend(&plan.columns, constants)
        });
        plan.subplans[id].root = union.clone();
        let output = plan.subplans[id].output.clone();
        rewrite_nodes(plan, |plan, node| match &*node.op {
            Op::Shared { subplan, columns } if *subplan == id => copy_as(plan, union.clone(), &output, columns),
            _ => node,
        });
    }
}

fn is_picked_from(plan: &Plan, id: SubPlanId) -> bool {
    let Op::Union { columns, inputs } = &*plan.subplans[id].root.op else { return false };
    let is_constant = |position: usize| {
        inputs.iter().all(|(input, given): &(Node, Vec<ColumnId>)| match &*input.op {
            Op::Project { columns, .. } => {
                columns.iter().any(|(id, value)| *id == given[position] && value.as_literal().is_some())
            }
            _ => false,
        })
    };
    let filters = reader_filters(plan, id);
    let mut tested = filters.iter().flatten().flat_map(Expr::columns);
    filters.len() * inputs.len() <= MOST_READS
        && tested.any(|tested| columns.iter().position(|id| *id == tested).is_some_and(is_constant))
}
