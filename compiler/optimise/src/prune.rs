//! Removes the columns that nothing uses, and the nodes that then do nothing.

use std::collections::BTreeSet;

use planc_plan::{ColumnId, Columns, ExprKind, JoinKind, Node, Op, Plan};
use planrun_abi::Id;

use crate::exprs::ColumnSet;
use crate::nodes::{NodeExt, rewrite_nodes, unit};

/// Runs the pass.
pub fn run(plan: &mut Plan) {
    prune(plan, true);
}

/// Runs the pass for the first time, which settles the columns that break ties in asof joins.
pub fn first(plan: &mut Plan) {
    prune(plan, false);
}

fn prune(plan: &mut Plan, is_settled: bool) {
    let used = plan.output.iter().map(|output| output.column).collect();
    let read = vec![BTreeSet::new(); plan.subplans.len()];
    let mut pruner = Pruner { columns: &plan.columns, used, read, is_settled };
    plan.root = pruner.node(plan.root.take());
    for id in plan.subplans.ids().rev() {
        let subplan = &mut plan.subplans[id];
        subplan.output = pruner.read[id.index()].iter().map(|&position| subplan.output[position]).collect();
        pruner.used.extend(&subplan.output);
        subplan.root = pruner.node(subplan.root.take());
    }
    let read = pruner.read;
    rewrite_nodes(plan, |_, mut node| {
        if let Op::Shared { subplan, columns } = &mut *node.op {
            columns.iter_mut().for_each(|(_, position)| *position = read[subplan.index()].range(..*position).count());
        }
        node
    });
}

struct Pruner<'a> {
    columns: &'a Columns,
    /// Nodes are visited from the top, so a column that is not here when its node is reached has no use.
    used: ColumnSet,
    /// The positions that are read of each sub-plan's output.
    read: Vec<BTreeSet<usize>>,
    is_settled: bool,
}

impl Pruner<'_> {
    fn node(&mut self, mut node: Node) -> Node {
        let used = &self.used;
        match &mut *node.op {
            Op::Scan { columns, .. } | Op::Working { columns, .. } => columns.retain(|(id, _)| used.contains(id)),
            Op::Shared { subplan, columns } => {
                columns.retain(|(id, _)| used.contains(id));
                self.read[subplan.index()].extend(columns.iter().map(|(_, position)| position));
            }
            Op::Values { columns, rows } => {
                rows.iter_mut().for_each(|row| retain_used(row, columns, used));
                columns.retain(|id| used.contains(id));
            }
            Op::Union { columns, inputs } => {
                inputs.iter_mut().for_each(|(_, given)| retain_used(given, columns, used));
                columns.retain(|id| used.contains(id));
            }
            Op::Project { input, columns } => {
                columns.retain(|(id, _)| used.contains(id));
                if columns.iter().all(|(id, value)| value.as_column() == Some(*id)) {
                    return self.node(input.take());
                }
            }
            Op::Aggregate(aggregate) => {
                aggregate.calls.retain(|(id, _)| used.contains(id));
                if aggregate.calls.is_empty() && aggregate.keys.is_empty() && aggregate.sets.is_none() {
                    return unit(node.span);
                }
            }
            Op::Window(window) => {
                window.calls.retain(|(id, _)| used.contains(id));
                if window.calls.is_empty() {
                    return self.node(window.input.take());
                }
            }
            Op::Join(join) if matches!(join.kind, JoinKind::Mark(mark) if !used.contains(&mark)) => {
                return self.node(join.left.take());
            }
            _ => {}
        }
        for expr in node.exprs_mut() {
            expr.rewrite(&mut |expr| match &mut expr.kind {
                ExprKind::Scalar(subplan) => _ = self.read[subplan.index()].insert(0),
                ExprKind::Subquery(subquery) => {
                    self.used.extend(subquery.value());
                    *subquery.query_mut() = self.node(subquery.query_mut().take());
                }
                _ => {}
            });
        }
        self.used.extend(node.used());
        let Op::Join(join) = &mut *node.op else { return node.map_inputs(|input| self.node(input)) };
        // The right side goes first, since it may use columns of the left.
        join.right = if let JoinKind::AsOf { .. } = join.kind {
            // Exactly these columns, in this order, choose between equally near partners.
            let mut ties = join.right.columns();
            ties.retain(|id| self.is_settled || self.used.contains(id));
            self.used.extend(&ties);
            self.node(join.right.take()).keep(self.columns, &ties)
        } else {
            self.node(join.right.take())
        };
        join.left = self.node(join.left.take());
        node
    }
}

/// Keeps the items that stand at the position of a used column.
fn retain_used<T>(items: &mut Vec<T>, columns: &[ColumnId], used: &ColumnSet) {
    let mut columns = columns.iter();
    items.retain(|_| columns.next().is_some_and(|column| used.contains(column)));
}
