//! Gets projections out of the way of other passes.
//!
//! A column that only renames another is replaced by it. A projection merges into the projection or grouping above
//! it, and rises above a join that does not use what it computes, so that the joins around it can be reordered.

use std::collections::HashMap;

use planc_plan::{ColumnId, Columns, Expr, ExprKind, JoinKind, Node, Op, Plan};

use crate::exprs::{ColumnSet, ExprExt, unique};
use crate::nodes::{NodeExt, Renaming, rewrite_nodes};

/// Runs the pass.
pub fn run(plan: &mut Plan) {
    let mut aliases = Renaming::new();
    rewrite_nodes(plan, |plan, mut node| {
        node.rename_own(&mut |id| *aliases.get(&id).unwrap_or(&id));
        merge_input(&mut node);
        if let Op::Project { columns, .. } = &mut *node.op {
            for (id, value) in columns.iter_mut() {
                if let Some(source) = value.as_column() {
                    aliases.insert(std::mem::replace(id, source), source);
                }
            }
            *columns = unique(std::mem::take(columns));
        }
        raise_inputs(&plan.columns, node)
    });
    let outputs = plan.subplans.iter_mut().flat_map(|subplan| &mut subplan.output);
    for id in outputs.chain(plan.output.iter_mut().map(|output| &mut output.column)) {
        *id = *aliases.get(id).unwrap_or(id);
    }
}

/// Merges a projection into the node above, unless that would repeat work or hide an error.
fn merge_input(node: &mut Node) {
    let (Op::Project { input, .. } | Op::Aggregate(planc_plan::Aggregate { input, .. })) = &*node.op else { return };
    let Op::Project { columns, .. } = &*input.op else { return };
    let mut uses = HashMap::<ColumnId, usize>::new();
    node.used().into_iter().for_each(|column| *uses.entry(column).or_default() += 1);
    let catches = node.exprs().iter().any(|expr| expr.contains(|part| matches!(part.kind, ExprKind::Try(_))));
    let merges = |(id, value): &(ColumnId, Expr)| {
        (value.operands().is_empty() || uses.get(id).is_none_or(|uses| *uses == 1)) && !(catches && value.can_fail())
    };
    if columns.iter().all(merges) {
        let values = columns.iter().cloned().collect();
        node.exprs_mut().into_iter().for_each(|expr| expr.substitute(&values));
        let input = node.inputs_mut().swap_remove(0);
        *input = input.inputs_mut()[0].take();
    }
}

/// Lifts projections that stand between two joins.
fn raise_inputs(columns: &Columns, mut node: Node) -> Node {
    use JoinKind::*;
    let Op::Join(join) = &mut *node.op else { return node };
    let sides = match join.kind {
        Inner => vec![&mut join.left, &mut join.right],
        Left | Semi | Anti | Mark(_) => vec![&mut join.left],
        Right | RightSemi | RightAnti => vec![&mut join.right],
        Full | AsOf { .. } => Vec::new(),
    };
    let mut computed = Vec::new();
    for side in sides {
        let defined: ColumnSet = side.defined().into_iter().collect();
        if let Op::Project { input, columns: values } = &mut *side.op
            && is_join(input)
            && !join.on.iter().any(|conjunct| conjunct.touches(&defined))
        {
            computed.extend(values.drain(..).filter(|(id, _)| defined.contains(id)));
            *side = input.take();
        }
    }
    if computed.is_empty() { node } else { node.extend(columns, computed) }
}

/// Whether the node is a join, or a filter over one.
pub fn is_join(node: &Node) -> bool {
    match &*node.op {
        Op::Filter { input, .. } => is_join(input),
        op => matches!(op, Op::Join(_)),
    }
}
