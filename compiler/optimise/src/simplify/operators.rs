//! Removes nodes that do nothing, and those that can give no rows.

use std::collections::HashMap;

use planc_plan::{Aggregate, AggregateFunction, ColumnId, Comparison, Expr, ExprKind, Join, JoinKind, Node, Op, Plan};
use planrun_abi::Value;

use super::is_never;
use crate::exprs::{ExprExt, column, null};
use crate::nodes::{NodeExt, empty, face_left, swap_sides};
use crate::nullable::can_be_null;

/// A simpler form of a node whose inputs and expressions are simple.
pub fn simplify(plan: &mut Plan, mut node: Node) -> Node {
    let span = node.span;
    let gives_nothing = match &*node.op {
        Op::Filter { input, conjuncts } => input.is_empty() || is_never(conjuncts),
        Op::Aggregate(aggregate) => {
            aggregate.input.is_empty() && !aggregate.keys.is_empty() && aggregate.sets.is_none()
        }
        Op::Limit { input, count, .. } => {
            input.is_empty() || count.as_ref().and_then(Expr::as_literal) == Some(&Value::Int(0))
        }
        Op::Recursive(recursive) => recursive.base.0.is_empty(),
        Op::Scan { .. } | Op::Values { .. } | Op::Shared { .. } | Op::Working { .. } => false,
        _ => node.inputs().iter().all(|input| input.is_empty()),
    };
    if gives_nothing {
        return empty(node.columns(), span);
    }
    match &mut *node.op {
        Op::Filter { input, conjuncts } if conjuncts.is_empty() => input.take(),
        Op::Limit { input, count: None, offset: None } => input.take(),
        Op::Limit { input, .. } if matches!(*input.op, Op::Project { .. }) => {
            // Directly over a sort it becomes a top-N.
            let mut project = input.take();
            *input = project.inputs_mut()[0].take();
            *project.inputs_mut()[0] = simplify(plan, node);
            project
        }
        Op::Sort(sort) if plan.gives_one_row(&sort.input) => sort.input.take(),
        Op::Union { columns, inputs } => {
            *inputs = std::mem::take(inputs).into_iter().flat_map(branches).collect();
            let [(input, given)] = &mut inputs[..] else { return node };
            let values = given.iter().map(|&id| column(&plan.columns, id, span));
            input.take().project(columns.iter().copied().zip(values).collect())
        }
        Op::Join(join) => {
            plain_equalities(plan, join);
            without_needless_side(plan, join).unwrap_or(node)
        }
        Op::Aggregate(aggregate) if aggregate.sets.is_none() => {
            let copies = without_repeats(plan, aggregate);
            if copies.is_empty() { node } else { node.extend(&plan.columns, copies) }
        }
        _ => node,
    }
}

/// The inputs that one input of a union amounts to.
fn branches((mut input, given): (Node, Vec<ColumnId>)) -> Vec<(Node, Vec<ColumnId>)> {
    match &mut *input.op {
        Op::Values { rows, .. } if rows.is_empty() => Vec::new(),
        Op::Union { columns, inputs } => {
            let positions: Vec<_> = given.iter().filter_map(|id| columns.iter().position(|own| own == id)).collect();
            inputs.drain(..).map(|(input, own)| (input, positions.iter().map(|&at| own[at]).collect())).collect()
        }
        _ => vec![(input, given)],
    }
}

/// Turns `IS NOT DISTINCT FROM` into `=` where one operand is never NULL, since only that can filter a scan.
fn plain_equalities(plan: &Plan, Join { left, right, on, .. }: &mut Join) {
    let is_present = |operand: &Expr| !can_be_null(plan, left, operand) || !can_be_null(plan, right, operand);
    for conjunct in on {
        if let ExprKind::Compare(comparison @ Comparison::Same, pair) = &mut conjunct.kind
            && pair.iter().any(is_present)
        {
            *comparison = Comparison::Equal;
        }
    }
}

/// What a join comes to if no pair can match, or if one side is a single row of nothing.
fn without_needless_side(plan: &Plan, join: &mut Join) -> Option<Node> {
    use JoinKind::*;
    if join.kind == Inner && (join.left.is_unit() || join.right.is_unit()) {
        let other = if join.left.is_unit() { &mut join.right } else { &mut join.left };
        return Some(other.take().filter(std::mem::take(&mut join.on)));
    }
    let one_is_empty = join.left.is_empty() || join.right.is_empty();
    if !one_is_empty && (!is_never(&join.on) || join.kind == Full) {
        return None;
    }
    face_left(join);
    if join.kind == Full && join.left.is_empty() {
        swap_sides(join);
    }
    let (left, span) = (join.left.take(), join.right.span);
    let padding = join.right.columns().into_iter().map(|id| (id, null(plan.columns[id].ty, span))).collect();
    Some(match join.kind {
        Anti | RightAnti => left,
        Semi | RightSemi => empty(left.columns(), span),
        Inner | AsOf { outer: false } => empty([left.columns(), join.right.columns()].concat(), span),
        Mark(mark) => left.extend(&plan.columns, vec![(mark, Expr::boolean(false, span))]),
        Left | Right | Full | AsOf { outer: true } => left.extend(&plan.columns, padding),
    })
}

/// Takes out constant keys, and keys and calls that repeat others. Returns their values.
fn without_repeats(plan: &Plan, aggregate: &mut Aggregate) -> Vec<(ColumnId, Expr)> {
    use AggregateFunction::*;
    let Aggregate { input, keys, calls, .. } = aggregate;
    let mut copies = Vec::new();
    let is_constant = |value: &Expr| value.as_literal().is_some() && !value.ty.is_float();
    if !keys.iter().all(|(_, value)| is_constant(value)) {
        copies.extend(keys.extract_if(.., |(_, value)| is_constant(value)));
    }
    for (_, call) in calls.iter_mut() {
        call.distinct &= !matches!(call.function, Min | Max | First | BitAnd | BitOr);
        if call.function == Count && !call.distinct {
            call.args.retain(|argument| argument.can_fail() || can_be_null(plan, input, argument));
        }
        call.filter.take_if(|filter| filter.as_boolean() == Some(true));
    }
    let mut copy = |id: ColumnId, first: ColumnId, span| {
        if id != first {
            copies.push((id, column(&plan.columns, first, span)));
        }
        id == first
    };
    let (mut first_keys, mut first_calls) = (HashMap::new(), HashMap::new());
    keys.retain(|(id, value)| copy(*id, *first_keys.entry(value.clone()).or_insert(*id), value.span));
    calls.retain(|(id, call)| copy(*id, *first_calls.entry(call.clone()).or_insert(*id), call.span));
    copies
}
