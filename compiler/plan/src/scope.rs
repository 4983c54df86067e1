//! Which columns a node defines and which it uses.

use std::collections::HashSet;

use crate::{Aggregate, ColumnId, Expr, ExprKind, Join, JoinKind, Node, Op, Recursive, Sort, Subquery, Window};

impl Node {
    /// The columns that this node itself defines.
    pub fn defined(&self) -> Vec<ColumnId> {
        match &*self.op {
            Op::Filter { .. } | Op::Sort(_) | Op::Limit { .. } => Vec::new(),
            Op::Project { columns, .. } => {
                columns.iter().filter(|(id, expr)| expr.as_column() != Some(*id)).map(|(id, _)| *id).collect()
            }
            Op::Repeat { index: column, .. } | Op::Join(Join { kind: JoinKind::Mark(column), .. }) => vec![*column],
            Op::Join(_) => Vec::new(),
            Op::Window(window) => window.calls.iter().map(|(id, _)| *id).collect(),
            _ => self.columns(),
        }
    }

    /// The columns that this node itself uses, in order of mention. Those that its subqueries take from it count.
    pub fn used(&self) -> Vec<ColumnId> {
        let mut used: Vec<_> = self.exprs().into_iter().flat_map(Expr::mentions).collect();
        match &*self.op {
            Op::Sort(Sort { ties, .. }) | Op::Window(Window { ties, .. }) => used.extend(ties.iter().flatten()),
            Op::Union { inputs, .. } => used.extend(inputs.iter().flat_map(|(_, columns)| columns)),
            Op::Recursive(Recursive { base, step, .. }) => used.extend(base.1.iter().chain(&step.1)),
            _ => {}
        }
        used
    }

    /// The columns that it or a node under it takes from an enclosing query, each once.
    pub fn outer_columns(&self) -> Vec<ColumnId> {
        let (mut seen, mut used) = (HashSet::new(), Vec::new());
        let mut pending = vec![self];
        while let Some(node) = pending.pop() {
            seen.extend(node.defined());
            used.extend(node.used());
            pending.extend(node.inputs());
        }
        used.retain(|column| seen.insert(*column));
        used
    }

    /// Calls `visit` on this node and then on each one under it, those of subqueries included.
    pub fn visit<'a>(&'a self, visit: &mut dyn FnMut(&'a Self)) {
        visit(self);
        for expr in self.exprs() {
            expr.walk(&mut |expr| {
                if let ExprKind::Subquery(subquery) = &expr.kind {
                    subquery.query().visit(visit);
                }
            });
        }
        self.inputs().into_iter().for_each(|input| input.visit(visit));
    }

    /// Calls `change` on each node under this one, those of subqueries included, and then on this one.
    pub fn visit_mut(&mut self, change: &mut dyn FnMut(&mut Self)) {
        self.inputs_mut().into_iter().for_each(|input| input.visit_mut(change));
        for expr in self.exprs_mut() {
            expr.rewrite(&mut |expr| {
                if let ExprKind::Subquery(subquery) = &mut expr.kind {
                    subquery.query_mut().visit_mut(change);
                }
            });
        }
        change(self);
    }

    /// Replaces every column id in this node itself, whether defined or used.
    pub fn rename_own(&mut self, rename: &mut dyn FnMut(ColumnId) -> ColumnId) {
        fn ids<T>(columns: &mut [(ColumnId, T)]) -> impl Iterator<Item = &mut ColumnId> {
            columns.iter_mut().map(|(id, _)| id)
        }
        let listed: Vec<&mut ColumnId> = match &mut *self.op {
            Op::Scan { columns, .. } | Op::Shared { columns, .. } | Op::Working { columns, .. } => {
                ids(columns).collect()
            }
            Op::Values { columns, .. } => columns.iter_mut().collect(),
            Op::Project { columns, .. } => ids(columns).collect(),
            Op::Repeat { index: column, .. } | Op::Join(Join { kind: JoinKind::Mark(column), .. }) => vec![column],
            Op::Filter { .. } | Op::Limit { .. } | Op::Join(_) => Vec::new(),
            Op::Aggregate(Aggregate { keys, calls, sets, .. }) => {
                ids(keys).chain(ids(calls)).chain(sets.iter_mut().map(|(set, _)| set)).collect()
            }
            Op::Window(Window { ties, calls, .. }) => ids(calls).chain(ties.iter_mut().flatten()).collect(),
            Op::Sort(Sort { ties, .. }) => ties.iter_mut().flatten().collect(),
            Op::Union { columns, inputs } => {
                columns.iter_mut().chain(inputs.iter_mut().flat_map(|(_, columns)| columns)).collect()
            }
            Op::Recursive(Recursive { columns, base, step, .. }) => {
                columns.iter_mut().chain(&mut base.1).chain(&mut step.1).collect()
            }
        };
        listed.into_iter().for_each(|id| *id = rename(*id));
        for expr in self.exprs_mut() {
            expr.rewrite(&mut |expr| match &mut expr.kind {
                ExprKind::Column(id) => *id = rename(*id),
                ExprKind::Subquery(subquery) => {
                    if let Subquery::Scalar(_, id) | Subquery::Any { column: id, .. } = &mut **subquery {
                        *id = rename(*id);
                    }
                }
                _ => {}
            });
        }
    }
}

impl Expr {
    /// The columns it refers to, in order of mention. Those that its subqueries take from outside count.
    pub fn mentions(&self) -> Vec<ColumnId> {
        let mut columns = Vec::new();
        self.walk(&mut |expr| match &expr.kind {
            ExprKind::Column(column) => columns.push(*column),
            ExprKind::Subquery(subquery) => columns.extend(subquery.query().outer_columns()),
            _ => {}
        });
        columns
    }
}

impl Subquery {
    /// The node that gives its rows.
    pub fn query(&self) -> &Node {
        let (Self::Scalar(query, _) | Self::Exists(query) | Self::Any { query, .. }) = self;
        query
    }

    /// The node that gives its rows, to change.
    pub fn query_mut(&mut self) -> &mut Node {
        let (Self::Scalar(query, _) | Self::Exists(query) | Self::Any { query, .. }) = self;
        query
    }

    /// The column of those rows that it reads, if any.
    pub fn value(&self) -> Option<ColumnId> {
        match self {
            Self::Scalar(_, column) | Self::Any { column, .. } => Some(*column),
            Self::Exists(_) => None,
        }
    }
}
