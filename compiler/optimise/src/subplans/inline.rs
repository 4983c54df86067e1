//! Puts a sub-plan in the place of its readers if it has one, or if computing it again is cheaper than storing it.
//! Filters, and the filters that joins pass down, then reach its scans.

use planc_plan::{Node, Op, Plan};
use planrun_abi::Id;

use super::copy_as;
use crate::Settings;
use crate::estimate::Estimator;
use crate::nodes::{NodeExt, roots};

/// Storing a row and reading it back costs about as much as scanning this many.
const STORING: f64 = 4.0;

/// No more nodes than this are copied for one sub-plan, which bounds the growth of the plan.
const MOST_COPIED_NODES: usize = 64;

/// Inlines the sub-plans that have one reader, or only read another.
pub fn used_once(plan: &mut Plan) {
    inline(plan, |_, root, uses| uses == 1 || matches!(*root.op, Op::Shared { .. }));
}

/// Also inlines those that are cheap.
pub fn cheap(plan: &mut Plan, settings: &Settings) {
    inline(plan, |plan, root, uses| {
        let mut nodes = 0;
        root.visit(&mut |_| nodes += 1);
        let only_streams = !root.contains(|node| {
            matches!(*node.op, Op::Aggregate(_) | Op::Window(_) | Op::Sort(_) | Op::Recursive(_) | Op::Limit { .. })
        });
        let is_cheap = || {
            let estimator = Estimator::new(plan, settings);
            estimator.node(root).rows * STORING > estimator.rows_read(root) * (uses - 1) as f64
        };
        uses == 1 || (only_streams && nodes * uses <= MOST_COPIED_NODES && is_cheap())
    });
}

fn inline(plan: &mut Plan, pays: impl Fn(&Plan, &Node, usize) -> bool) {
    let mut uses = vec![0; plan.subplans.len()];
    roots(plan).for_each(|root| root.visit(&mut |node| node.subplans().iter().for_each(|id| uses[id.index()] += 1)));
    let mut chosen = Vec::new();
    for id in plan.subplans.ids() {
        let root = plan.subplans[id].root.take();
        plan.subplans[id].root = replace(plan, root, &chosen);
        chosen.push(pays(plan, &plan.subplans[id].root, uses[id.index()]));
    }
    let root = plan.root.take();
    plan.root = replace(plan, root, &chosen);
}

fn replace(plan: &mut Plan, mut node: Node, chosen: &[bool]) -> Node {
    match &mut *node.op {
        Op::Shared { subplan, columns } if chosen[subplan.index()] => {
            let subplan = plan.subplans[*subplan].clone();
            copy_as(plan, subplan.root, &subplan.output, columns)
        }
        // The step runs many times, and a sub-plan that it reads only once.
        Op::Recursive(recursive) => {
            recursive.base.0 = replace(plan, recursive.base.0.take(), chosen);
            node
        }
        _ => node.map_inputs(|input| replace(plan, input, chosen)),
    }
}
