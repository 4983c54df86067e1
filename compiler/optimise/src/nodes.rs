//! Making, copying and examining nodes.

use std::collections::HashMap;

use planc_plan::{
    Aggregate, AggregateCall, Column, ColumnId, Columns, Expr, ExprKind, Join, JoinKind, Node, Op, Plan, RecursionId,
    Span, SubPlan, SubPlanId,
};
use planrun_abi::SqlType;

use crate::calls;
use crate::exprs::{ColumnSet, ExprExt, column, given_by, unique};

/// The column that takes the place of each of some others.
pub type Renaming = HashMap<ColumnId, ColumnId>;

/// Replaces the root of each sub-plan, earliest first, and then that of the plan.
pub fn rewrite_roots(plan: &mut Plan, mut rewrite: impl FnMut(&mut Plan, Node) -> Node) {
    for id in plan.subplans.ids() {
        let root = plan.subplans[id].root.take();
        plan.subplans[id].root = rewrite(plan, root);
    }
    let root = plan.root.take();
    plan.root = rewrite(plan, root);
}

/// Replaces every node of the plan, inputs first.
pub fn rewrite_nodes(plan: &mut Plan, mut rewrite: impl FnMut(&mut Plan, Node) -> Node) {
    rewrite_roots(plan, |plan, mut root| {
        root.visit_mut(&mut |node| *node = rewrite(plan, node.take()));
        root
    });
}

/// The root of each sub-plan, earliest first, and then that of the plan.
pub fn roots(plan: &Plan) -> impl Iterator<Item = &Node> {
    plan.subplans.iter().map(|subplan| &subplan.root).chain([&plan.root])
}

/// A new column.
pub fn define(columns: &mut Columns, name: &str, ty: SqlType) -> ColumnId {
    columns.push(Column { name: name.into(), ty })
}

/// A new column with the name and type of another.
pub fn define_like(columns: &mut Columns, model: ColumnId) -> ColumnId {
    let column = columns[model].clone();
    columns.push(column)
}

/// A new column to hold `value`.
pub fn define_for(columns: &mut Columns, value: &Expr) -> ColumnId {
    match value.as_column() {
        Some(model) => define_like(columns, model),
        None => define(columns, "value", value.ty),
    }
}

/// One row of no columns.
pub fn unit(span: Span) -> Node {
    Node::new(Op::Values { columns: Vec::new(), rows: vec![Vec::new()] }, span)
}

/// No rows.
pub fn empty(columns: Vec<ColumnId>, span: Span) -> Node {
    Node::new(Op::Values { columns, rows: Vec::new() }, span)
}

/// Adds a sub-plan.
pub fn add_subplan(plan: &mut Plan, name: &str, root: Node, output: Vec<ColumnId>) -> SubPlanId {
    plan.subplans.push(SubPlan { name: name.into(), root, output })
}

/// A node that reads the outputs of a sub-plan, from the first, as `columns`.
pub fn read_subplan(subplan: SubPlanId, columns: Vec<ColumnId>, span: Span) -> Node {
    Node::new(Op::Shared { subplan, columns: columns.into_iter().zip(0..).collect() }, span)
}

/// Moves `node` into a sub-plan, and returns a reader that gives the same columns.
pub fn share(plan: &mut Plan, name: &str, mut node: Node) -> Node {
    let (given, span) = (node.columns(), node.span);
    node.refresh(&mut plan.columns);
    let output = node.columns();
    read_subplan(add_subplan(plan, name, node, output), given, span)
}

/// What the passes ask of, and do to, one node.
pub trait NodeExt: Sized {
    /// Moves it out, leaving a placeholder.
    fn take(&mut self) -> Node;
    /// Itself, with each input replaced.
    fn map_inputs(self, rewrite: impl FnMut(Node) -> Node) -> Node;
    /// Its rows that pass `conjuncts`.
    fn filter(self, conjuncts: Vec<Expr>) -> Node;
    /// Exactly these columns.
    fn project(self, columns: Vec<(ColumnId, Expr)>) -> Node;
    /// Exactly these of its own columns.
    fn keep(self, columns: &Columns, kept: &[ColumnId]) -> Node;
    /// Its columns and some more.
    fn extend(self, columns: &Columns, more: Vec<(ColumnId, Expr)>) -> Node;
    /// Joined to `right`.
    fn join(self, kind: JoinKind, right: Node, on: Vec<Expr>) -> Node;
    /// Grouped.
    fn group(self, keys: Vec<(ColumnId, Expr)>, calls: Vec<(ColumnId, AggregateCall)>) -> Node;
    /// Replaces columns by others, here and below.
    fn rename(&mut self, renaming: &Renaming);
    /// Gives a new id to everything defined here and below, so that it can stand beside the node it is a copy of.
    fn refresh(&mut self, columns: &mut Columns) -> Renaming;
    /// Whether `test` holds of it or of a node below.
    fn contains(&self, test: impl Fn(&Node) -> bool) -> bool;
    /// Whether it is known to give no rows.
    fn is_empty(&self) -> bool;
    /// Whether it is one row of no columns.
    fn is_unit(&self) -> bool;
    /// Whether it depends on no enclosing query or recursion, and so can be a sub-plan.
    fn is_closed(&self) -> bool;
    /// Whether its own expressions or aggregates can raise an error.
    fn can_fail(&self) -> bool;
    /// The sub-plans that this node itself reads.
    fn subplans(&self) -> Vec<SubPlanId>;
}

impl NodeExt for Node {
    fn take(&mut self) -> Node {
        std::mem::replace(self, empty(Vec::new(), self.span))
    }

    fn map_inputs(mut self, mut rewrite: impl FnMut(Node) -> Node) -> Node {
        self.inputs_mut().into_iter().for_each(|input| *input = rewrite(input.take()));
        self
    }

    fn filter(mut self, mut conjuncts: Vec<Expr>) -> Node {
        let Some(span) = conjuncts.first().map(|conjunct| conjunct.span) else { return self };
        if let Op::Filter { conjuncts: earlier, .. } = &mut *self.op {
            earlier.append(&mut conjuncts);
            return self;
        }
        Node::new(Op::Filter { input: self, conjuncts }, span)
    }

    fn project(self, columns: Vec<(ColumnId, Expr)>) -> Node {
        Node { span: self.span, rows: None, op: Box::new(Op::Project { input: self, columns }) }
    }

    fn keep(self, columns: &Columns, kept: &[ColumnId]) -> Node {
        let kept = unique(kept).into_iter().map(|&id| (id, column(columns, id, self.span))).collect();
        self.project(kept)
    }

    fn extend(self, columns: &Columns, more: Vec<(ColumnId, Expr)>) -> Node {
        let kept = self.columns().into_iter().map(|id| (id, column(columns, id, self.span)));
        let all = kept.chain(more).collect();
        self.project(all)
    }

    fn join(self, kind: JoinKind, right: Node, on: Vec<Expr>) -> Node {
        let span = on.first().map_or(right.span, |conjunct| conjunct.span);
        Node::new(Op::Join(Join { kind, left: self, right, on }), span)
    }

    fn group(self, keys: Vec<(ColumnId, Expr)>, calls: Vec<(ColumnId, AggregateCall)>) -> Node {
        let span = calls.first().map_or(self.span, |(_, call)| call.span);
        Node::new(Op::Aggregate(Aggregate { input: self, keys, calls, sets: None }), span)
    }

    fn rename(&mut self, renaming: &Renaming) {
        self.visit_mut(&mut |node| node.rename_own(&mut |id| *renaming.get(&id).unwrap_or(&id)));
    }

    fn refresh(&mut self, columns: &mut Columns) -> Renaming {
        let (mut renaming, mut recursions) = (Renaming::new(), HashMap::new());
        self.visit(&mut |node| {
            renaming.extend(node.defined().into_iter().map(|id| (id, define_like(columns, id))));
            if let Op::Recursive(recursive) = &*node.op {
                // The binder numbers recursions from 0 and each has a column, so the id of a new column is unused.
                recursions.insert(recursive.id, RecursionId(define(columns, "round", SqlType::BigInt).0));
            }
        });
        self.rename(&renaming);
        self.visit_mut(&mut |node| {
            if let Op::Recursive(planc_plan::Recursive { id, .. }) | Op::Working { recursion: id, .. } = &mut *node.op {
                *id = *recursions.get(id).unwrap_or(id);
            }
        });
        renaming
    }

    fn contains(&self, test: impl Fn(&Node) -> bool) -> bool {
        let mut found = false;
        self.visit(&mut |node| found = found || test(node));
        found
    }

    fn is_empty(&self) -> bool {
        matches!(&*self.op, Op::Values { rows, .. } if rows.is_empty())
    }

    fn is_unit(&self) -> bool {
        matches!(&*self.op, Op::Values { columns, rows } if columns.is_empty() && rows.len() == 1)
    }

    fn is_closed(&self) -> bool {
        let (mut inside, mut closed) = (Vec::new(), true);
        self.visit(&mut |node| match &*node.op {
            Op::Recursive(recursive) => inside.push(recursive.id),
            Op::Working { recursion, .. } => closed &= inside.contains(recursion),
            _ => {}
        });
        closed && self.outer_columns().is_empty()
    }

    fn can_fail(&self) -> bool {
        let overflows = |aggregate: &Aggregate| aggregate.calls.iter().any(|(_, call)| calls::can_fail(call));
        self.exprs().into_iter().any(Expr::can_fail) || matches!(&*self.op, Op::Aggregate(own) if overflows(own))
    }

    fn subplans(&self) -> Vec<SubPlanId> {
        let mut read = if let Op::Shared { subplan, .. } = *self.op { vec![subplan] } else { Vec::new() };
        for expr in self.exprs() {
            expr.walk(&mut |expr| {
                if let ExprKind::Scalar(subplan) = expr.kind {
                    read.push(subplan);
                }
            });
        }
        read
    }
}

/// Makes a projection pass on more of its input's columns. Other nodes are left alone.
pub fn pass_on(columns: &Columns, node: &mut Node, passed: Vec<ColumnId>) {
    let (given, span) = (given_by(node), node.span);
    if let Op::Project { columns: values, .. } = &mut *node.op {
        let missing = unique(passed).into_iter().filter(|id| !given.contains(id));
        values.extend(missing.map(|id| (id, column(columns, id, span))));
    }
}

/// The kind that gives the same rows with the sides swapped, if there is one.
pub fn mirrored(kind: JoinKind) -> Option<JoinKind> {
    use JoinKind::*;
    Some(match kind {
        Inner | Full => kind,
        Left => Right,
        Right => Left,
        Semi => RightSemi,
        RightSemi => Semi,
        Anti => RightAnti,
        RightAnti => Anti,
        Mark(_) | AsOf { .. } => return None,
    })
}

/// Swaps the sides of a right, right-semi or right-anti join, and says whether it did.
pub fn face_left(join: &mut Join) -> bool {
    let faces_right = matches!(join.kind, JoinKind::Right | JoinKind::RightSemi | JoinKind::RightAnti);
    if faces_right {
        swap_sides(join);
    }
    faces_right
}

/// Swaps the sides of a join, if its kind allows.
pub fn swap_sides(join: &mut Join) {
    if let Some(kind) = mirrored(join.kind) {
        join.kind = kind;
        std::mem::swap(&mut join.left, &mut join.right);
    }
}

/// The operands of a comparison between the two sides of a join, the one over `left` first.
pub fn across<'a>(pair: &'a [Expr; 2], left: &ColumnSet, right: &ColumnSet) -> Option<[&'a Expr; 2]> {
    let [first, second] = pair;
    let fits = |[a, b]: &[&Expr; 2]| a.is_over(left) && b.is_over(right) && !a.is_column_free() && !b.is_column_free();
    [[first, second], [second, first]].into_iter().find(fits)
}
