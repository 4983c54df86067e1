//! Local rewrites of expressions and nodes that always pay.

mod comparison;
mod logic;
mod operators;

use planc_plan::{Comparison, Expr, ExprKind, JoinKind, Op, Plan};
use planrun_abi::SqlType;

use crate::exprs::{ExprExt, null, unique};
use crate::nodes::rewrite_nodes;

/// Runs the pass.
pub fn run(plan: &mut Plan) {
    rewrite_nodes(plan, |plan, mut node| {
        match &mut *node.op {
            Op::Filter { conjuncts: list, .. } => *list = conjuncts(std::mem::take(list)),
            Op::Join(join) if matches!(join.kind, JoinKind::AsOf { .. }) => {
                // The last conjunct has to stay an inequality.
                let nearest = join.on.pop();
                join.on = conjuncts(std::mem::take(&mut join.on));
                join.on.extend(nearest);
            }
            Op::Join(join) => join.on = conjuncts(std::mem::take(&mut join.on)),
            _ => node.exprs_mut().into_iter().for_each(expr),
        }
        operators::simplify(plan, node)
    });
}

/// Simplifies conditions that must all be true. If they never are, the result is the one conjunct FALSE.
pub fn conjuncts(list: Vec<Expr>) -> Vec<Expr> {
    let simplified = list.into_iter().flat_map(|mut conjunct| {
        expr(&mut conjunct);
        logic::as_condition(conjunct).conjuncts()
    });
    let list = unique(simplified.filter(|conjunct| conjunct.as_boolean() != Some(true)));
    match list.iter().find(|conjunct| conjunct.as_boolean() == Some(false)).or_else(|| logic::contradiction(&list)) {
        Some(never) => vec![Expr::boolean(false, never.span)],
        None => list,
    }
}

/// Whether simplified conjuncts are never true.
pub fn is_never(conjuncts: &[Expr]) -> bool {
    conjuncts.first().is_some_and(|conjunct| conjunct.as_boolean() == Some(false))
}

/// Simplifies an expression.
pub fn expr(expr: &mut Expr) {
    expr.rewrite(&mut step);
}

/// Simplifies the outermost operation of an expression whose operands are simple.
fn step(expr: &mut Expr) {
    let (ty, span) = (expr.ty, expr.span);
    *expr = match &mut expr.kind {
        ExprKind::And(list) => logic::connective(std::mem::take(list), false, span),
        ExprKind::Or(list) => logic::connective(std::mem::take(list), true, span),
        ExprKind::Not(operand) => logic::negate(operand.take()),
        ExprKind::IsNull(operand) if operand.as_literal().is_some() => Expr::boolean(operand.is_null_literal(), span),
        ExprKind::Compare(Comparison::Same, pair) if pair.iter().any(Expr::is_null_literal) => {
            let mut test = pair[usize::from(pair[0].is_null_literal())].take().tested_for_null();
            step(&mut test);
            test
        }
        ExprKind::Compare(_, pair) if pair.iter().any(Expr::is_null_literal) => null(ty, span),
        ExprKind::Compare(comparison, pair) => {
            Expr { span, ..comparison::simplify(*comparison, pair[0].take(), pair[1].take()) }
        }
        ExprKind::In(operand, list) => comparison::membership(operand.take(), std::mem::take(list), span),
        ExprKind::Case(arms, otherwise) => {
            arms.retain(|[condition, _]| condition.as_boolean() != Some(false) && !condition.is_null_literal());
            if let Some(last) = arms.iter().position(|[condition, _]| condition.as_boolean() == Some(true)) {
                **otherwise = arms[last][1].take();
                arms.truncate(last);
            }
            if !arms.is_empty() {
                return;
            }
            otherwise.take()
        }
        ExprKind::Coalesce(list) => {
            list.retain(|operand| !operand.is_null_literal());
            if let Some(last) = list.iter().position(|operand| operand.as_literal().is_some()) {
                list.truncate(last + 1);
            }
            if list.len() > 1 {
                return;
            }
            list.pop().unwrap_or(null(ty, span))
        }
        ExprKind::Cast(operand) if operand.is_null_literal() => null(ty, span),
        ExprKind::Cast(operand) if operand.ty == ty => operand.take(),
        ExprKind::Cast(operand) => match widened(operand, ty) {
            Some(value) => Expr { span, ..value },
            None => return,
        },
        ExprKind::Try(operand) if !operand.can_fail() => operand.take(),
        ExprKind::Call(_, arguments) if arguments.iter().any(Expr::is_null_literal) => null(ty, span),
        _ => return,
    };
}

/// An exact literal in a type that holds it unchanged. This spares most plans a compilation for constants alone.
fn widened(literal: &Expr, ty: SqlType) -> Option<Expr> {
    let planrun_abi::Value::Int(value) = literal.as_literal()? else { return None };
    comparison::integer(value.checked_mul(comparison::unit_ratio(literal.ty, ty)?)?, ty, literal.span)
}
