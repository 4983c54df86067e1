//! The general way to detach a subquery: computing it for each distinct combination of outer values at once.
//!
//! Those combinations, the domain, are joined in wherever the body stops using outer columns. Every node above
//! carries the domain's columns and keeps rows with different values of them apart.

use std::collections::HashMap;

use planc_plan::{Aggregate, ColumnId, Comparison, Expr, Join, JoinKind, Node, Op, Plan, RecursionId, Span};

use super::Outer;
use super::lift::limit_as_window;
use crate::exprs::{and, coalesce, column};
use crate::nodes::{NodeExt, define, define_like, face_left, pass_on, share, unit};
use crate::{calls, grouping_sets};

/// A form of `body` that does not use the `correlated` columns, and the condition that joins it to `outer`. If it
/// `is_guarded`, nothing in it that can fail sees values from outer rows that the guards exclude.
pub fn detach(outer: &mut Outer, body: Node, correlated: Vec<ColumnId>, is_guarded: bool) -> (Node, Vec<Expr>) {
    let (plan, span) = (&mut *outer.plan, body.span);
    // Where nothing can fail, values that no outer row has do no harm.
    let source = if body.contains(Node::can_fail) { &mut outer.node } else { factor(&mut outer.node, &correlated) };
    if source.is_closed() {
        *source = share(plan, "outer", source.take());
    }
    let guards = if is_guarded { vec![and(outer.guards.clone(), span)] } else { Vec::new() };
    let key = |&id: &ColumnId| (define_like(&mut plan.columns, id), column(&plan.columns, id, span));
    let mut keys: Vec<_> = correlated.iter().map(key).collect();
    if keys.is_empty() {
        keys.push((define(&mut plan.columns, "any", planrun_abi::SqlType::Boolean), Expr::boolean(true, span)));
    }
    let mut domain = source.clone().filter(guards).group(keys, Vec::new());
    if domain.is_closed() {
        domain = share(plan, "domain", domain);
    }
    let mut pusher = Pusher { plan, domain, correlated: &correlated, is_guarded, working: HashMap::new(), span };
    let (node, carried) = pusher.node(body);
    let on = pusher.same(&correlated, &carried);
    (node, on)
}

/// The least factor of a cross product that gives all of `columns`. The predicates of the product may be further up.
fn factor<'a>(node: &'a mut Node, columns: &[ColumnId]) -> &'a mut Node {
    let is_product = matches!(&*node.op, Op::Join(Join { kind: JoinKind::Inner, on, .. }) if on.is_empty());
    let gives_all = |side: &&Node| is_product && columns.iter().all(|column| side.columns().contains(column));
    match node.inputs().iter().position(gives_all) {
        Some(side) => factor(node.inputs_mut().swap_remove(side), columns),
        None => node,
    }
}

/// The columns of a node that hold the domain's values, in the order of the correlated columns.
type Carried = Vec<ColumnId>;

struct Pusher<'a> {
    plan: &'a mut Plan,
    domain: Node,
    correlated: &'a [ColumnId],
    is_guarded: bool,
    /// For each recursion that carries the domain, the position of its first such column.
    working: HashMap<RecursionId, usize>,
    span: Span,
}

impl Pusher<'_> {
    fn column(&self, id: ColumnId) -> Expr {
        column(&self.plan.columns, id, self.span)
    }

    fn same(&self, left: &[ColumnId], right: &[ColumnId]) -> Vec<Expr> {
        let same = |(&left, &right)| Expr::compare(Comparison::Same, self.column(left), self.column(right));
        left.iter().zip(right).map(same).collect()
    }

    fn new_columns(&mut self) -> Carried {
        self.correlated.iter().map(|&id| define_like(&mut self.plan.columns, id)).collect()
    }

    fn domain(&mut self) -> (Node, Carried) {
        let mut domain = self.domain.clone();
        domain.refresh(&mut self.plan.columns);
        let carried = domain.columns()[..self.correlated.len()].to_vec();
        (domain, carried)
    }

    fn depends(&self, node: &Node) -> bool {
        node.outer_columns().iter().any(|column| self.correlated.contains(column))
            || node.contains(|node| match &*node.op {
                Op::Working { recursion, .. } => self.working.contains_key(recursion),
                _ => self.is_guarded && node.can_fail(),
            })
    }

    /// Makes the node's own expressions use `carried` in place of the outer columns.
    fn bind(&self, node: &mut Node, carried: &[ColumnId]) {
        node.rename_own(&mut |id| self.bound(id, carried));
    }

    fn bound(&self, id: ColumnId, carried: &[ColumnId]) -> ColumnId {
        self.correlated.iter().position(|outer| *outer == id).map_or(id, |at| carried[at])
    }

    fn node(&mut self, mut node: Node) -> (Node, Carried) {
        if !self.depends(&node) {
            let (domain, carried) = self.domain();
            return (node.join(JoinKind::Inner, domain, Vec::new()), carried);
        }
        let span = node.span;
        match &mut *node.op {
            Op::Sort(sort) => self.node(sort.input.take()),
            Op::Limit { .. } => {
                let window = limit_as_window(&mut self.plan.columns, node);
                self.node(window)
            }
            Op::Aggregate(Aggregate { sets: Some(_), .. }) => {
                let expanded = grouping_sets::expand(self.plan, node);
                self.node(expanded)
            }
            Op::Values { columns, rows } => {
                let branch = |row: Vec<Expr>| {
                    let given: Vec<_> = columns.iter().map(|&id| define_like(&mut self.plan.columns, id)).collect();
                    (unit(span).project(given.iter().copied().zip(row).collect()), given)
                };
                let inputs = rows.drain(..).map(branch).collect();
                self.node(Node::new(Op::Union { columns: columns.clone(), inputs }, span))
            }
            Op::Working { recursion, columns } => {
                let carried = self.new_columns();
                columns.extend(carried.iter().copied().zip(self.working[recursion]..));
                (node, carried)
            }
            Op::Union { columns, inputs } => {
                inputs.iter_mut().for_each(|input| self.branch(input));
                let carried = self.new_columns();
                columns.extend(&carried);
                (node, carried)
            }
            Op::Recursive(recursive) => {
                self.working.insert(recursive.id, recursive.columns.len());
                self.branch(&mut recursive.base);
                self.branch(&mut recursive.step);
                self.working.remove(&recursive.id);
                let carried = self.new_columns();
                recursive.columns.extend(&carried);
                (node, carried)
            }
            Op::Join(_) => self.join(node),
            _ => self.unary(node),
        }
    }

    fn branch(&mut self, (input, given): &mut (Node, Vec<ColumnId>)) {
        let carried;
        (*input, carried) = self.node(input.take());
        given.iter_mut().for_each(|id| *id = self.bound(*id, &carried));
        given.extend(carried);
    }

    fn unary(&mut self, node: Node) -> (Node, Carried) {
        let mut carried = Vec::new();
        let mut node = node.map_inputs(|input| {
            let pushed;
            (pushed, carried) = self.node(input);
            pushed
        });
        self.bind(&mut node, &carried);
        let values: Vec<_> = carried.iter().map(|&id| self.column(id)).collect();
        match &mut *node.op {
            Op::Window(window) => window.partition.extend(values),
            Op::Aggregate(aggregate) => {
                let is_keyless = aggregate.keys.is_empty();
                carried = self.new_columns();
                aggregate.keys.extend(carried.iter().copied().zip(values));
                if is_keyless {
                    return self.with_empty_groups(node, &carried);
                }
            }
            _ => pass_on(&self.plan.columns, &mut node, carried.clone()),
        }
        (node, carried)
    }

    /// Adds a row for each value of the domain that a grouping by `keys` alone has none for.
    fn with_empty_groups(&mut self, mut node: Node, keys: &[ColumnId]) -> (Node, Carried) {
        let mut results = Vec::new();
        if let Op::Aggregate(aggregate) = &mut *node.op {
            for (id, call) in &mut aggregate.calls {
                let found = define_like(&mut self.plan.columns, *id);
                results.push((std::mem::replace(id, found), calls::or_empty(call.function, self.column(found))));
            }
        }
        let (domain, carried) = self.domain();
        let on = self.same(&carried, keys);
        (domain.join(JoinKind::Left, node, on).extend(&self.plan.columns, results), carried)
    }

    fn join(&mut self, mut node: Node) -> (Node, Carried) {
        let Op::Join(join) = &mut *node.op else { return (node, Vec::new()) };
        face_left(join);
        if join.kind == JoinKind::Inner && !self.depends(&join.left) {
            std::mem::swap(&mut join.left, &mut join.right);
        }
        let (left, mut right) = (self.side(&mut join.left), Vec::new());
        if join.kind == JoinKind::Full || self.depends(&join.right) {
            right = self.side(&mut join.right);
            join.on.splice(..0, self.same(&left, &right));
        }
        self.bind(&mut node, &left);
        if !matches!(*node.op, Op::Join(Join { kind: JoinKind::Full, .. })) {
            return (node, left);
        }
        let carried = self.new_columns();
        let values = left.iter().zip(&right).map(|(&left, &right)| coalesce(self.column(left), self.column(right)));
        (node.extend(&self.plan.columns, carried.iter().copied().zip(values).collect()), carried)
    }

    fn side(&mut self, side: &mut Node) -> Carried {
        let carried;
        (*side, carried) = self.node(side.take());
        carried
    }
}
