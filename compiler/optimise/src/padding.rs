//! Narrows outer joins whose padded rows a condition above them drops anyway.

use planc_plan::{Expr, ExprKind, Join, JoinKind, Node, Op};

use crate::exprs::{ExprExt, given_by, null};
use crate::simplify;

/// Narrows the outer joins at the top of `node`, whose rows matter only where all of `conjuncts` are true.
pub fn reject_below(node: &mut Node, conjuncts: &[Expr]) {
    match &mut *node.op {
        Op::Filter { input, .. } => reject_below(input, conjuncts),
        Op::Join(join) => {
            reject(join, conjuncts);
            reject_below(&mut join.left, conjuncts);
            // Without one of its right rows, an asof join would pick another.
            if !matches!(join.kind, JoinKind::AsOf { .. }) {
                reject_below(&mut join.right, conjuncts);
            }
        }
        _ => {}
    }
}

/// Narrows one join in the same way.
pub fn reject(join: &mut Join, conjuncts: &[Expr]) {
    use JoinKind::*;
    let rejects = |side| conjuncts.iter().any(|conjunct| rejects_nulls(conjunct, side));
    join.kind = match join.kind {
        Full if rejects(&join.left) => {
            if rejects(&join.right) {
                Inner
            } else {
                Left
            }
        }
        Full if rejects(&join.right) => Right,
        Left if rejects(&join.right) => Inner,
        Right if rejects(&join.left) => Inner,
        AsOf { outer: true } if rejects(&join.right) => AsOf { outer: false },
        kind => kind,
    };
}

/// Whether `conjunct` uses columns of `side`, and cannot be true where all of those are NULL.
fn rejects_nulls(conjunct: &Expr, side: &Node) -> bool {
    let (columns, mut padded) = (given_by(side), conjunct.clone());
    padded.rewrite(&mut |expr| {
        let is_null = match &expr.kind {
            ExprKind::Column(column) => columns.contains(column),
            ExprKind::In(operand, list) => operand.is_null_literal() && !list.is_empty(),
            _ => false,
        };
        if is_null {
            *expr = null(expr.ty, expr.span);
        }
    });
    conjunct.touches(&columns) && simplify::is_never(&simplify::conjuncts(vec![padded]))
}
