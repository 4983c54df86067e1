//! Computes equal sub-plans, and equal groupings, once.

use std::collections::HashMap;

use planc_plan::{ColumnId, Node, Op, Plan, SubPlanId};
use planrun_abi::Id;

use super::arrange::redirect;
use crate::nodes::{NodeExt, Renaming, add_subplan, read_subplan, rewrite_roots, roots};

/// Runs the pass.
pub fn run(plan: &mut Plan) {
    merge_subplans(plan);
    super::arrange::run(plan);
    let mut counts = HashMap::<Node, usize>::new();
    for root in roots(plan) {
        root.visit(&mut |node| shape(node).into_iter().for_each(|shape| *counts.entry(shape).or_default() += 1));
    }
    let mut shared = counts.into_iter().filter(|(_, count)| *count > 1).map(|(shape, _)| (shape, None)).collect();
    rewrite_roots(plan, |plan, root| share_repeats(plan, root, &mut shared));
}

fn merge_subplans(plan: &mut Plan) {
    let (mut first, mut kept) = (HashMap::new(), Vec::new());
    for id in plan.subplans.ids() {
        let subplan = &mut plan.subplans[id];
        subplan.root.visit_mut(&mut |node| redirect(node, |read| kept[read.index()]));
        let (root, renaming) = canonical(&subplan.root);
        let output: Vec<_> = subplan.output.iter().map(|id| renaming[id]).collect();
        kept.push(*first.entry((root, output)).or_insert(id));
    }
    plan.root.visit_mut(&mut |node| redirect(node, |read| kept[read.index()]));
}

fn share_repeats(plan: &mut Plan, node: Node, shared: &mut HashMap<Node, Option<SubPlanId>>) -> Node {
    let Some(shape) = shape(&node).filter(|shape| shared.contains_key(shape)) else {
        return node.map_inputs(|input| share_repeats(plan, input, shared));
    };
    let (columns, span) = (node.columns(), node.span);
    let subplan = shared[&shape].unwrap_or_else(|| {
        let mut root = node.map_inputs(|input| share_repeats(plan, input, shared));
        root.refresh(&mut plan.columns);
        let output = root.columns();
        add_subplan(plan, "common", root, output)
    });
    shared.insert(shape, Some(subplan));
    read_subplan(subplan, columns, span)
}

/// What a node that is worth sharing has in common with its equals.
fn shape(node: &Node) -> Option<Node> {
    (matches!(*node.op, Op::Aggregate(_)) && node.is_closed()).then(|| canonical(node).0)
}

/// A copy whose columns are numbered in the order of their definition.
fn canonical(node: &Node) -> (Node, Renaming) {
    let mut defined = Vec::new();
    node.visit(&mut |node| defined.extend(node.defined()));
    let renaming = defined.into_iter().zip((0..).map(ColumnId)).collect();
    let mut copy = node.clone();
    copy.rename(&renaming);
    (copy, renaming)
}
