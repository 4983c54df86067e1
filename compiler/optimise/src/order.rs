//! Settles every order that the query leaves open, so that no later rewrite can change the result's bytes.
//!
//! Rows whose order shows, in the result or under a limit, are sorted by the columns used afterwards unless they
//! come in an order already. Ties in sorts and windows break on the same columns. Sorts whose order does not show
//! are dropped.

use planc_plan::{
    AggregateFunction, Column, ColumnId, Expr, ExprKind, FrameUnit, Node, Op, Plan, Sort, SortKey, Subquery,
    WindowCall, WindowFunction,
};
use planrun_abi::{ColumnSchema, Id, POSITION_COLUMN, SqlType};

use crate::exprs::{ExprExt, column, given_by, unique};
use crate::nodes::{NodeExt, define_for, pass_on};

/// Runs the pass on a pruned plan. With `any_order` the result itself may come in any order that its ORDER BY allows.
pub fn run(plan: &mut Plan, any_order: bool) {
    let mut settler = Settler { demands: vec![Demand::default(); plan.subplans.len()], plan };
    let used = settler.plan.output.iter().map(|output| output.column).collect();
    let root = settler.plan.root.take();
    settler.plan.root = settler.node(root, used, if any_order { Need::Asked } else { Need::Total });
    for id in settler.plan.subplans.ids().rev() {
        let Demand { mut positions, need } = std::mem::take(&mut settler.demands[id.index()]);
        positions.sort_unstable();
        let subplan = &mut settler.plan.subplans[id];
        let (root, used) = (subplan.root.take(), positions.iter().map(|&at| subplan.output[at]).collect());
        settler.plan.subplans[id].root = settler.node(root, used, need);
    }
}

/// How much the order of a node's rows matters.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    #[default]
    None,
    /// Only as far as the query asks for one.
    Asked,
    Total,
}

/// What its readers want of a sub-plan.
#[derive(Clone, Default)]
struct Demand {
    positions: Vec<usize>,
    need: Need,
}

struct Settler<'a> {
    plan: &'a mut Plan,
    demands: Vec<Demand>,
}

impl Settler<'_> {
    /// `used` holds the columns used afterwards, in the order in which they break ties.
    fn node(&mut self, mut node: Node, used: Vec<ColumnId>, need: Need) -> Node {
        let given = given_by(&node);
        let used = unique(used.into_iter().filter(|column| given.contains(column)));
        let loses_order = need != Need::None && !self.can_keep_order(&node);
        if loses_order && let Some(keys) = self.sort_keys(&mut node, need) {
            let sorted =
                Node { span: node.span, rows: None, op: Box::new(Op::Sort(Sort { input: node, keys, ties: None })) };
            return self.node(sorted, used, need);
        }
        if loses_order && need == Need::Total {
            let (span, input) = (node.span, self.node(node, used.clone(), Need::None));
            let keys: Vec<_> =
                used.iter().map(|&id| SortKey::ascending(column(&self.plan.columns, id, span))).collect();
            let sort = Sort { input, keys, ties: Some(Vec::new()) };
            return if sort.keys.is_empty() { sort.input } else { Node::new(Op::Sort(sort), span) };
        }
        if let (Op::Sort(sort), Need::None) = (&mut *node.op, need) {
            return self.node(sort.input.take(), used, need);
        }
        node.exprs_mut().into_iter().for_each(|expr| expr.rewrite(&mut |expr| self.nested(expr)));
        let mut below = [&used[..], &node.used()].concat();
        let mut need_below = Need::None;
        match &mut *node.op {
            Op::Shared { subplan, columns } => {
                let demand = &mut self.demands[subplan.index()];
                demand.positions.extend(columns.iter().filter(|(id, _)| used.contains(id)).map(|(_, at)| at));
                demand.need = demand.need.max(need);
            }
            Op::Filter { .. } | Op::Repeat { .. } => need_below = need,
            Op::Project { columns, .. } => {
                let values = used.iter().filter_map(|id| columns.iter().find(|(own, _)| own == id));
                below = values.flat_map(|(_, value)| value.mentions()).collect();
                need_below = need;
            }
            Op::Limit { .. } => need_below = if need == Need::Asked { need } else { Need::Total },
            Op::Sort(sort) => settle(&mut sort.ties, &used, sort.keys.iter().map(|key| &key.expr)),
            Op::Window(window) => {
                let given = given_by(&window.input);
                let sensitive = window.calls.iter().any(|(_, call)| tells_peers_apart(call));
                let ties = unique(below.iter().copied().filter(|column| sensitive && given.contains(column)));
                settle(
                    &mut window.ties,
                    &ties,
                    window.partition.iter().chain(window.order.iter().map(|key| &key.expr)),
                );
            }
            Op::Join(join) => below.extend(join.right.outer_columns()),
            Op::Union { columns, inputs } => {
                let positions: Vec<_> = used.iter().filter_map(|id| columns.iter().position(|own| own == id)).collect();
                for (input, given) in inputs {
                    *input = self.node(input.take(), positions.iter().map(|&at| given[at]).collect(), need);
                }
                return node;
            }
            Op::Scan { .. } | Op::Values { .. } | Op::Working { .. } | Op::Aggregate(_) | Op::Recursive(_) => {}
        }
        node.map_inputs(|input| self.node(input, below.clone(), need_below))
    }

    fn nested(&mut self, expr: &mut Expr) {
        match &mut expr.kind {
            ExprKind::Scalar(subplan) => self.demands[subplan.index()].positions.push(0),
            ExprKind::Subquery(subquery) => {
                let used = subquery.value().into_iter().collect();
                *subquery.query_mut() = self.node(subquery.query_mut().take(), used, Need::None);
            }
            _ => {}
        }
    }

    /// The keys of the sort or scan whose order `node` should keep, if there is one, as columns that `node` then gives.
    fn sort_keys(&mut self, node: &mut Node, need: Need) -> Option<Vec<SortKey>> {
        let keys = match &mut *node.op {
            Op::Sort(Sort { input, keys, .. }) => {
                let mut computed = Vec::new();
                for key in keys.iter_mut().filter(|key| key.expr.as_column().is_none()) {
                    let id = define_for(&mut self.plan.columns, &key.expr);
                    let reference = column(&self.plan.columns, id, key.expr.span);
                    computed.push((id, std::mem::replace(&mut key.expr, reference)));
                }
                *input = input.take().extend(&self.plan.columns, computed);
                keys.clone()
            }
            Op::Filter { input, .. } | Op::Project { input, .. } | Op::Limit { input, .. } => {
                self.sort_keys(input, need)?
            }
            Op::Scan { table, columns } if need == Need::Total => {
                let schema = &mut self.plan.tables[*table].schema;
                let (name, ty) = (POSITION_COLUMN.to_string(), SqlType::BigInt);
                *schema = schema.as_stored();
                let id = self.plan.columns.push(Column { name: "position".into(), ty });
                columns.push((id, schema.columns.len()));
                schema.columns.push(ColumnSchema { name, ty, nullable: false });
                vec![SortKey::ascending(column(&self.plan.columns, id, node.span))]
            }
            _ => return None,
        };
        pass_on(&self.plan.columns, node, keys.iter().flat_map(|key| key.expr.columns()).collect());
        Some(keys)
    }

    /// Whether the node's rows have an order, or can be given one further down.
    fn can_keep_order(&self, node: &Node) -> bool {
        let is_joined = |expr: &Expr| match &expr.kind {
            ExprKind::Subquery(subquery) => matches!(**subquery, Subquery::Any { .. }) || !subquery.query().is_closed(),
            _ => false,
        };
        let keeps = match &*node.op {
            Op::Sort(_) => return true,
            Op::Scan { .. } | Op::Values { .. } | Op::Limit { .. } | Op::Union { .. } => true,
            Op::Shared { subplan, .. } => self.can_keep_order(&self.plan.subplans[*subplan].root),
            Op::Filter { input, .. } | Op::Project { input, .. } | Op::Repeat { input, .. } => {
                self.can_keep_order(input)
            }
            Op::Aggregate(aggregate) => return aggregate.keys.is_empty() && aggregate.sets.is_none(),
            Op::Working { .. } | Op::Join(_) | Op::Window(_) | Op::Recursive(_) => false,
        };
        // Unnesting turns a subquery, and a use of an outer column, into a join.
        keeps && !node.exprs().iter().any(|expr| expr.contains(is_joined)) && node.outer_columns().is_empty()
    }
}

fn settle<'a>(ties: &mut Option<Vec<ColumnId>>, used: &[ColumnId], keys: impl Iterator<Item = &'a Expr>) {
    let keys: Vec<_> = keys.filter_map(Expr::as_column).collect();
    let all = ties.iter().flatten().chain(used).copied();
    *ties = Some(unique(all.filter(|column| !keys.contains(column))));
}

/// Whether the call's results depend on the order of rows that the window's own order leaves equal.
pub fn tells_peers_apart(call: &WindowCall) -> bool {
    use WindowFunction::*;
    match &call.function {
        Rank | DenseRank | PercentRank | CumeDist => false,
        RowNumber | Ntile(_) | Shift { .. } | Nth { .. } => true,
        Aggregate(aggregate) => {
            call.frame.unit == FrameUnit::Rows
                || matches!(aggregate.function, AggregateFunction::First | AggregateFunction::StringAgg)
        }
    }
}
