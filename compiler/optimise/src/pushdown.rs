//! Moves each predicate as far down as it can go, and narrows outer joins whose padding a predicate rejects.
//!
//! A predicate that can fail moves only where it sees no row that it did not see before.

use std::collections::HashMap;

use planc_plan::{ColumnId, Columns, Comparison, Expr, ExprKind, Join, JoinKind, Node, Op, Plan};

use crate::exprs::{ColumnSet, ExprExt, equal_means_identical, given_by, null};
use crate::nodes::{NodeExt, empty, face_left, rewrite_roots, swap_sides};
use crate::{padding, simplify};

/// A predicate stays above a projection rather than grow by more expressions than this.
const MOST_GROWTH: usize = 200;

/// Runs the pass.
pub fn run(plan: &mut Plan) {
    rewrite_roots(plan, |plan, root| push(&mut plan.columns, root, Vec::new()));
}

/// The rows of `node` that pass `conjuncts`, with every filter in it pushed down.
pub fn push(columns: &mut Columns, mut node: Node, conjuncts: Vec<Expr>) -> Node {
    let mut conjuncts = simplify::conjuncts(conjuncts);
    if simplify::is_never(&conjuncts) {
        return empty(node.columns(), node.span);
    }
    let passed = match &mut *node.op {
        Op::Filter { input, conjuncts: own } => {
            own.append(&mut conjuncts);
            return push(columns, input.take(), std::mem::take(own));
        }
        Op::Join(_) => return into_join(columns, node, conjuncts),
        Op::Union { columns: own, inputs } => {
            for (input, given) in inputs {
                let renaming = own.iter().copied().zip(given.iter().copied()).collect();
                *input = push(columns, input.take(), conjuncts.iter().map(|expr| expr.renamed(&renaming)).collect());
            }
            return node;
        }
        Op::Project { columns: values, .. } => through(&mut conjuncts, values.iter().cloned()),
        Op::Aggregate(aggregate) if !aggregate.keys.is_empty() => {
            let keys = aggregate.keys.iter().filter(|(_, key)| equal_means_identical(key.ty));
            through(&mut conjuncts, keys.cloned())
        }
        Op::Window(window) => {
            let keys = window.partition.iter().filter(|key| equal_means_identical(key.ty));
            through(&mut conjuncts, keys.filter_map(|key| Some((key.as_column()?, key.clone()))))
        }
        Op::Repeat { index, .. } => {
            movable(&mut conjuncts, |conjunct| !conjunct.can_fail() && !conjunct.columns().contains(index))
        }
        Op::Sort(_) => std::mem::take(&mut conjuncts),
        _ => Vec::new(),
    };
    node.map_inputs(|input| push(columns, input, passed.clone())).filter(conjuncts)
}

/// Takes out the conjuncts that `may_move`, except those that can fail and would leave a guard behind.
fn movable(conjuncts: &mut Vec<Expr>, may_move: impl Fn(&Expr) -> bool) -> Vec<Expr> {
    let mut guarded = false;
    let moves = |conjunct: &mut Expr| {
        let moves = may_move(conjunct) && !(guarded && conjunct.can_fail());
        guarded |= !moves;
        moves
    };
    conjuncts.extract_if(.., moves).collect()
}

/// Takes out the conjuncts over the columns of `values`, and restates them over those values.
fn through(conjuncts: &mut Vec<Expr>, values: impl Iterator<Item = (ColumnId, Expr)>) -> Vec<Expr> {
    if conjuncts.is_empty() {
        return Vec::new();
    }
    let values: HashMap<_, _> = values.collect();
    let mut moved = movable(conjuncts, |conjunct| {
        let growth = conjunct.mentions().into_iter().map(|column| Some(values.get(&column)?.size() - 1));
        growth.sum::<Option<usize>>().is_some_and(|growth| growth <= MOST_GROWTH)
    });
    moved.iter_mut().for_each(|conjunct| conjunct.substitute(&values));
    moved
}

fn into_join(columns: &mut Columns, mut node: Node, mut above: Vec<Expr>) -> Node {
    use JoinKind::*;
    let Op::Join(join) = &mut *node.op else { return node };
    let swapped = face_left(join);
    let padding = narrow(columns, join, &mut above);
    let (left, right) = (given_by(&join.left), given_by(&join.right));
    let safe_over = |side: &ColumnSet, conjunct: &Expr| conjunct.is_over(side) && !conjunct.can_fail();
    let (mut to_left, mut to_right) = (Vec::new(), Vec::new());
    if join.kind == Inner {
        join.on.extend(above.extract_if(.., |conjunct| !conjunct.can_fail()));
    }
    let nearest = if let AsOf { .. } = join.kind { join.on.pop() } else { None };
    join.on = simplify::conjuncts(std::mem::take(&mut join.on));
    if matches!(join.kind, Inner | Semi) {
        to_left.extend(join.on.extract_if(.., |conjunct| safe_over(&left, conjunct)));
    }
    if matches!(join.kind, Inner | Semi | Left | Anti | Mark(_)) {
        to_right.extend(join.on.extract_if(.., |conjunct| safe_over(&right, conjunct)));
    }
    join.on.extend(nearest);
    if matches!(join.kind, Inner | Semi) {
        padding::reject_below(&mut join.left, &join.on);
    }
    if matches!(join.kind, Inner | Semi | Left | Anti | Mark(_)) {
        padding::reject_below(&mut join.right, &join.on);
    }
    match join.kind {
        Left | Mark(_) => to_left.extend(movable(&mut above, |conjunct| conjunct.is_over(&left))),
        Semi | Anti | AsOf { .. } => to_left.extend(movable(&mut above, |conjunct| safe_over(&left, conjunct))),
        Right => to_right.extend(movable(&mut above, |conjunct| conjunct.is_over(&right))),
        _ => {}
    }
    join.left = push(columns, join.left.take(), to_left);
    join.right = push(columns, join.right.take(), to_right);
    if swapped {
        swap_sides(join);
    }
    let node = if padding.is_empty() { node } else { node.extend(columns, padding) };
    node.filter(above)
}

/// Changes a join that faces left to a cheaper kind, if the conjuncts above it hide the difference. Returns the
/// values of the columns that it then no longer gives.
fn narrow(columns: &mut Columns, join: &mut Join, above: &mut Vec<Expr>) -> Vec<(ColumnId, Expr)> {
    use JoinKind::*;
    padding::reject(join, above);
    let mut padding = Vec::new();
    match join.kind {
        Left => {
            let right = given_by(&join.right);
            // A key of an equality is NULL only in padding.
            let is_key = |operand: &Expr| {
                let equates = |conjunct: &Expr| matches!(&conjunct.kind, ExprKind::Compare(Comparison::Equal, pair) if pair.contains(operand));
                operand.as_column().is_some_and(|key| right.contains(&key)) && join.on.iter().any(equates)
            };
            if let Some(at) = above.iter().position(|test| matches!(&test.kind, ExprKind::IsNull(key) if is_key(key))) {
                let span = above.remove(at).span;
                join.kind = Anti;
                padding = join.right.columns().into_iter().map(|id| (id, null(columns[id].ty, span))).collect();
                let renaming = join.right.refresh(columns);
                join.on.iter_mut().for_each(|conjunct| *conjunct = conjunct.renamed(&renaming));
            }
        }
        Mark(mark) => {
            let wanted = |conjunct: &Expr| match &conjunct.kind {
                ExprKind::Not(operand) => (operand.as_column() == Some(mark)).then_some(false),
                _ => (conjunct.as_column() == Some(mark)).then_some(true),
            };
            if let Some((at, wanted)) = above.iter().enumerate().find_map(|(at, test)| Some((at, wanted(test)?))) {
                join.kind = if wanted { Semi } else { Anti };
                padding = vec![(mark, Expr::boolean(wanted, above.remove(at).span))];
            }
        }
        _ => {}
    }
    padding
}
