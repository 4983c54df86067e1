//! Carries comparisons with constants across the equalities of joins: from `a = b AND a < 5` follows `b < 5`.

use planc_plan::{ColumnId, Columns, Expr, ExprKind, Join, JoinKind, Node, Op, Plan};

use crate::exprs::{ExprExt, given_by, unique};
use crate::nodes::{NodeExt, rewrite_roots};
use crate::pushdown;

/// Runs the pass.
pub fn run(plan: &mut Plan) {
    rewrite_roots(plan, |plan, root| infer(&mut plan.columns, root));
}

/// A test of one column that holds in every row.
type Known = (ColumnId, Expr);

fn infer(columns: &mut Columns, mut node: Node) -> Node {
    use JoinKind::*;
    if let Op::Join(join) = &mut *node.op {
        let (left, right) = (known(&join.left), known(&join.right));
        // Only a side whose rows matter just for their partners may lose those that can have none.
        let to_left = matches!(join.kind, Inner | Semi | Right | RightSemi | RightAnti);
        let to_right = !matches!(join.kind, Full | Right | RightAnti);
        let sides = [(&mut join.left, to_left, &left, &right), (&mut join.right, to_right, &right, &left)];
        for (side, _, own, other) in
            sides.into_iter().filter(|(_, is_allowed, _, other)| *is_allowed && !other.is_empty())
        {
            let given = given_by(side);
            let new =
                carried(&join.on, other).into_iter().filter(|test| given.contains(&test.0) && !own.contains(test));
            let new: Vec<_> = new.map(|(_, test)| test).collect();
            if !new.is_empty() {
                *side = pushdown::push(columns, side.take(), new);
            }
        }
    }
    node.map_inputs(|input| infer(columns, input))
}

fn known(node: &Node) -> Vec<Known> {
    use JoinKind::*;
    match &*node.op {
        Op::Filter { input, conjuncts } => {
            known(input).into_iter().chain(conjuncts.iter().filter_map(as_known)).collect()
        }
        Op::Project { input, columns: values } | Op::Aggregate(planc_plan::Aggregate { input, keys: values, .. }) => {
            let below = known(input);
            let passed = values.iter().filter_map(|(id, value)| Some((value.as_column()?, *id)));
            passed.flat_map(|(from, to)| restated(&below, from, to)).collect()
        }
        Op::Window(_) | Op::Sort(_) | Op::Limit { .. } | Op::Repeat { .. } => known(node.inputs()[0]),
        Op::Join(Join { kind, left, right, on }) => match kind {
            Inner | Semi | RightSemi => {
                let both = [known(left), known(right)].concat();
                unique([carried(on, &both), both].concat())
            }
            Left | Anti | Mark(_) | AsOf { .. } => known(left),
            Right | RightAnti => known(right),
            Full => Vec::new(),
        },
        _ => Vec::new(),
    }
}

fn as_known(conjunct: &Expr) -> Option<Known> {
    let operands = conjunct.operands();
    let (tested, constants) = operands.split_first()?;
    let is_plain = |constant: &&Expr| constant.is_column_free() && !constant.can_fail();
    let is_test = matches!(conjunct.kind, ExprKind::Compare(..) | ExprKind::In(..)) && constants.iter().all(is_plain);
    Some((tested.as_column().filter(|_| is_test)?, conjunct.clone()))
}

/// What `known` says of the columns that `on` makes equal to its own.
fn carried(on: &[Expr], known: &[Known]) -> Vec<Known> {
    let pairs = on.iter().filter_map(Expr::as_equality).filter_map(|[a, b]| a.as_column().zip(b.as_column()));
    pairs.flat_map(|(a, b)| [restated(known, a, b), restated(known, b, a)].concat()).collect()
}

fn restated(known: &[Known], from: ColumnId, to: ColumnId) -> Vec<Known> {
    known.iter().filter(|(id, _)| *id == from).map(|(_, test)| (to, test.renamed(&[(from, to)].into()))).collect()
}
