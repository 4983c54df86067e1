//! Implicit and explicit conversions.

use planc_plan::{Diagnostic, Expr, ExprKind, Function, Primitive, Result, Span};
use planrun_abi::SqlType::{self, *};
use planrun_abi::Value;
use planrun_value::Rounding;

use crate::{Arg, literal};

/// Whether `CAST` converts between the two types.
pub fn can_cast(from: SqlType, to: SqlType) -> bool {
    let is_number = |ty: SqlType| ty.is_numeric() || ty == Boolean;
    from == to
        || (is_number(from) && is_number(to))
        || matches!(
            (from, to),
            (Varchar, _)
                | (_, Varchar)
                | (Date, Timestamp | TimestampTz)
                | (Timestamp | TimestampTz, Date | Time | Timestamp | TimestampTz)
        )
}

/// `CAST(arg AS to)`. A quotient of exact numbers becomes a decimal without passing through a float.
pub fn cast(arg: Arg, to: SqlType, span: Span) -> Result<Expr> {
    let from = arg.expr.ty;
    if !arg.loose && !can_cast(from, to) && arg.expr.as_literal() != Some(&Value::Null) {
        let help = match (from, to) {
            (_, Date | Timestamp | TimestampTz) if from.is_numeric() => "use `to_timestamp`, `make_date` or `strptime`",
            (_, Interval) if from.is_numeric() => "multiply by an interval, such as `INTERVAL '1 day'`",
            (Date | Time | Timestamp | TimestampTz | Interval, _) if to.is_numeric() => "use `epoch` or `date_part`",
            _ => "every type can be cast to and from VARCHAR",
        };
        return Err(Diagnostic::new(span, format!("cannot cast {from} to {to}")).with_help(help));
    }
    match arg.expr.kind {
        ExprKind::Call(Function::Primitive(Primitive::Divide), operands)
            if matches!(to, Decimal { .. }) && operands.iter().all(|operand| operand.ty.is_exact()) =>
        {
            Ok(Expr::new(ExprKind::Call(Function::Primitive(Primitive::DivideExactly), operands), to, span))
        }
        _ => convert_at(arg, to, span),
    }
}

/// `TRY_CAST(arg AS to)`: NULL where the conversion fails.
pub fn try_cast(arg: Arg, to: SqlType, span: Span) -> Result<Expr> {
    if let Some(text) = literal::text(&arg.expr) {
        return Ok(Expr::literal(planrun_value::parse(text, to, Rounding::Nearest).unwrap_or(Value::Null), to, span));
    }
    // A parameter that took the type could never be one that fails to convert.
    let is_open_param = arg.loose && arg.expr.as_literal().is_none();
    let arg = if is_open_param { Expr { ty: Varchar, ..arg.expr }.into() } else { arg };
    if arg.expr.ty == to {
        return Ok(arg.expr);
    }
    let converted = cast(arg, to, span)?;
    Ok(if converted.as_literal().is_some() {
        converted
    } else {
        Expr::new(ExprKind::Try(Box::new(converted)), to, span)
    })
}

/// Converts `arg` where a value of type `to` is needed and no cast is written.
pub fn coerce(arg: Arg, to: SqlType) -> Result<Expr> {
    let from = arg.expr.ty;
    let is_condition = to == Boolean && from.is_numeric();
    let is_null = arg.expr.as_literal() == Some(&Value::Null);
    if arg.loose || is_null || is_condition || implicit_cost(&arg.expr, to).is_some() {
        return convert(arg, to);
    }
    let mismatch = Diagnostic::new(arg.expr.span, format!("expected {to}, found {from}"));
    Err(if can_cast(from, to) { mismatch.with_help(format!("convert it with `CAST(... AS {to})`")) } else { mismatch })
}

/// How far `expr` is from type `to`, if it converts without a cast being written.
pub(crate) fn implicit_cost(expr: &Expr, to: SqlType) -> Option<u32> {
    let from = expr.ty;
    let width = |ty: SqlType| ty.physical().width().ilog2();
    Some(match (from, to) {
        _ if from == to => 0,
        _ if from.is_integer() && to.is_integer() && width(from) < width(to) => width(to) - width(from),
        _ if from.is_integer() && to.is_integer() => literal::converted(expr, to).map(|_| 4)?,
        (Real, Double) | (Date, Timestamp) | (Timestamp, TimestampTz) => 5,
        // The zone is UTC, so the wall clock reads the same as the instant.
        (Date, TimestampTz) | (TimestampTz, Timestamp) => 6,
        (_, Decimal { scale, .. }) if from.is_exact() && from.scale() <= scale => 10,
        (_, Double) if from.is_exact() => 20,
        (_, Real) if from.is_exact() => 21,
        // Sums of BIGINT have this type.
        (Decimal { scale: 0, .. }, BigInt) => 30,
        _ => return None,
    })
}

/// Converts an argument to a type that it is known to have a conversion to.
pub(crate) fn convert(arg: Arg, to: SqlType) -> Result<Expr> {
    let span = arg.expr.span;
    convert_at(arg, to, span)
}

/// The same, for an expression whose type is settled.
pub(crate) fn settled(expr: Expr, to: SqlType, span: Span) -> Expr {
    if expr.ty == to {
        return expr;
    }
    match literal::converted(&expr, to) {
        Some(value) => Expr::literal(value, to, span),
        None => Expr::new(ExprKind::Cast(Box::new(expr)), to, span),
    }
}

fn convert_at(Arg { expr, loose }: Arg, to: SqlType, span: Span) -> Result<Expr> {
    match literal::text(&expr) {
        Some(text) if to != Varchar => match planrun_value::parse(text, to, Rounding::Nearest) {
            Ok(value) => Ok(Expr::literal(value, to, span)),
            Err(error) => Err(Diagnostic::new(expr.span, format!("cannot convert {text:?}: {error}"))),
        },
        _ if loose && matches!(expr.kind, ExprKind::Param(_)) => Ok(Expr { ty: to, ..expr }),
        _ => Ok(settled(expr, to, span)),
    }
}
