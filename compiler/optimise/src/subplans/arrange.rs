//! Drops the sub-plans that nothing reads, and numbers the others so that each refers only to earlier ones.

use planc_plan::{ExprKind, Node, Op, Plan, SubPlanId};
use planrun_abi::Id;

use crate::nodes::{NodeExt, rewrite_nodes};

/// Runs the pass.
pub fn run(plan: &mut Plan) {
    let (mut numbers, mut order) = (vec![None; plan.subplans.len()], Vec::new());
    number(plan, &plan.root, &mut numbers, &mut order);
    if order.iter().copied().eq(plan.subplans.ids()) {
        return;
    }
    let mut old: Vec<_> = plan.subplans.iter_mut().map(|subplan| subplan.root.take()).collect();
    let moved = |id: &SubPlanId| planc_plan::SubPlan { root: old[id.index()].take(), ..plan.subplans[*id].clone() };
    plan.subplans = order.iter().map(moved).collect();
    rewrite_nodes(plan, |_, mut node| {
        redirect(&mut node, |id| numbers[id.index()].unwrap_or(id));
        node
    });
}

/// Makes this node itself read other sub-plans.
pub fn redirect(node: &mut Node, to: impl Fn(SubPlanId) -> SubPlanId) {
    if let Op::Shared { subplan, .. } = &mut *node.op {
        *subplan = to(*subplan);
    }
    for expr in node.exprs_mut() {
        expr.rewrite(&mut |expr| {
            if let ExprKind::Scalar(subplan) = &mut expr.kind {
                *subplan = to(*subplan);
            }
        });
    }
}

fn number(plan: &Plan, root: &Node, numbers: &mut [Option<SubPlanId>], order: &mut Vec<SubPlanId>) {
    root.visit(&mut |node| {
        for id in node.subplans() {
            if numbers[id.index()].is_none() {
                number(plan, &plan.subplans[id].root, numbers, order);
                numbers[id.index()] = Some(SubPlanId::new(order.len()));
                order.push(id);
            }
        }
    });
}
