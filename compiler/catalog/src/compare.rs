//! The type in which values are compared.

use planc_plan::{Comparison, Diagnostic, Expr, Result, Span};
use planrun_abi::SqlType::{self, *};

use crate::builder::Builder;
use crate::cast::convert;
use crate::registry::fixed;
use crate::unify::{common_type, decimal, unsettled_type, whole_digits};
use crate::{Arg, literal};

/// `left op right`. Text is read as the other side's type for equality only, since its order differs.
pub fn compare(op: Comparison, left: Arg, right: Arg, span: Span) -> Result<Expr> {
    let is_text = |arg: &Arg| arg.expr.ty == Varchar;
    let is_equality = matches!(op, Comparison::Equal | Comparison::NotEqual | Comparison::Same);
    if !is_equality && !left.loose && !right.loose && is_text(&left) != is_text(&right) {
        return Err(incomparable(left.expr.ty, right.expr.ty, span));
    }
    let [left, right] = fixed(unify_compared(vec![left, right], span)?);
    Ok(Builder { span }.compare(op, left, right))
}

/// Converts operands that are compared with each other, as in `IN`, to one type in which no digit is lost.
///
/// Constants take the type of the other operands where they fit it, so that a column stays as it is.
pub fn unify_compared(args: Vec<Arg>, span: Span) -> Result<Vec<Expr>> {
    let settled = args.iter().filter(|arg| !arg.loose).map(|arg| &arg.expr);
    let (constants, variables): (Vec<_>, Vec<_>) = settled.partition(|expr| expr.as_literal().is_some());
    let mut common = None;
    for expr in variables.into_iter().chain(constants) {
        common = Some(widened(common, expr, span)?);
    }
    let mut ty = common.unwrap_or_else(|| unsettled_type(&args));
    let args: Vec<_> = args.into_iter().map(|arg| read_beside(arg, ty)).collect();
    for arg in args.iter().filter(|arg| !arg.loose) {
        ty = widened(Some(ty), &arg.expr, span)?;
    }
    args.into_iter().map(|arg| convert_for_comparison(arg, ty, span)).collect()
}

/// Gives a string literal a type of its own where `ty` would round it.
fn read_beside(arg: Arg, ty: SqlType) -> Arg {
    let Some(text) = literal::text(&arg.expr).filter(|_| arg.loose) else { return arg };
    let own = match ty {
        Date => Some(Timestamp),
        _ if ty.is_exact() => literal::number_type(text),
        _ => None,
    };
    match own.and_then(|own| Some((literal::read_exactly(text, own)?, own))) {
        Some((value, own)) => Expr::literal(value, own, arg.expr.span).into(),
        None => arg,
    }
}

fn widened(common: Option<SqlType>, expr: &Expr, span: Span) -> Result<SqlType> {
    Ok(match (common.unwrap_or(expr.ty), expr.ty) {
        (ty, _) if literal::converted(expr, ty).is_some() => ty,
        (Varchar, ty) | (ty, Varchar) => ty,
        (a, b) if a.is_exact() && b.is_exact() && !(a.is_integer() && b.is_integer()) => {
            decimal(whole_digits(a).max(whole_digits(b)), a.scale().max(b.scale()))
        }
        (a, b) => common_type(a, b).ok_or_else(|| incomparable(a, b, span))?,
    })
}

fn convert_for_comparison(arg: Arg, to: SqlType, span: Span) -> Result<Expr> {
    let from = arg.expr.ty;
    let can_overflow = !arg.loose && from.is_exact() && to.is_exact() && whole_digits(from) > whole_digits(to);
    if !can_overflow || literal::converted(&arg.expr, to).is_some() {
        return convert(arg, to);
    }
    let at = Builder { span };
    let digits = at.cast(arg.expr, decimal(whole_digits(from), from.scale()));
    at.call_as("_rescale_to_compare", [digits, at.bigint((to.scale() - from.scale()).into())], to)
}

fn incomparable(a: SqlType, b: SqlType, span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("cannot compare {a} with {b}")).with_help("convert one side with CAST")
}
