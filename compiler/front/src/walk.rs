//! Walks over bound trees that go into subqueries too.

use planc_plan::{Expr, ExprKind, Node, Op};
use planrun_abi::Value;

/// Visits an expression and all inside it.
pub fn terms<'a>(expr: &'a Expr, visit: &mut dyn FnMut(&'a Expr)) {
    expr.walk(&mut |expr| {
        visit(expr);
        if let ExprKind::Subquery(subquery) = &expr.kind {
            terms_below(subquery.query(), visit);
        }
    });
}

/// Visits every expression in and below a node.
pub fn terms_below<'a>(node: &'a Node, visit: &mut dyn FnMut(&'a Expr)) {
    node.inputs().into_iter().for_each(|input| terms_below(input, visit));
    node.exprs().into_iter().for_each(|expr| terms(expr, visit));
}

/// About how much memory an expression takes, in terms.
pub fn size(expr: &Expr) -> usize {
    let mut size = 0;
    expr.walk(&mut |expr| {
        size += 1 + match &expr.kind {
            ExprKind::Literal(Value::Bytes(bytes)) => bytes.len() / size_of::<Expr>(),
            ExprKind::Subquery(subquery) => node_size(subquery.query()),
            _ => 0,
        }
    });
    size
}

/// About how much memory a node and all below it take, in terms.
pub fn node_size(node: &Node) -> usize {
    let own = if node.inputs().is_empty() { node.columns().len() } else { 1 };
    own + node.exprs().into_iter().map(size).chain(node.inputs().into_iter().map(node_size)).sum::<usize>()
}

/// Whether a node needs nothing from the queries around it.
pub fn is_closed(node: &Node) -> bool {
    let (mut recursions, mut closed) = (Vec::new(), true);
    node.visit(&mut |node| match &*node.op {
        Op::Recursive(recursive) => recursions.push(recursive.id),
        Op::Working { recursion, .. } => closed &= recursions.contains(recursion),
        _ => {}
    });
    closed && node.outer_columns().is_empty()
}
