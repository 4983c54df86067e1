//! The one type that several values take, as in CASE, UNION and VALUES.

use planc_plan::{Diagnostic, Expr, ExprKind, Function, Result, Span};
use planrun_abi::SqlType::{self, *};
use planrun_abi::Value;

use crate::cast::convert;
use crate::{Arg, literal};

/// The type of a sum of BIGINTs, which the typing rules treat as one more integer.
pub(crate) const HUGE_INTEGER: SqlType = Decimal { precision: SqlType::MAX_PRECISION, scale: 0 };

/// The type that holds values of both, if there is one.
pub fn common_type(a: SqlType, b: SqlType) -> Option<SqlType> {
    let either = |ty| a == ty || b == ty;
    Some(match (a, b) {
        _ if a == b => a,
        (Boolean, other) | (other, Boolean) if other.is_numeric() => other,
        _ if a.is_integer() && b.is_integer() => std::cmp::max_by_key(a, b, |&ty| whole_digits(ty)),
        _ if a.is_exact() && b.is_exact() => {
            let (whole, scale) = (whole_digits(a).max(whole_digits(b)), a.scale().max(b.scale()));
            // Past 38 digits, two decimals give up their fraction, and an integer gives up its range.
            let keeps_scale = is_whole(a) || is_whole(b);
            decimal(whole, if keeps_scale { scale } else { scale.min(SqlType::MAX_PRECISION - whole) })
        }
        _ if a.is_numeric() && b.is_numeric() && either(Double) => Double,
        _ if a.is_numeric() && b.is_numeric() => Real,
        (Date | Timestamp | TimestampTz, Date | Timestamp | TimestampTz) if either(TimestampTz) => TimestampTz,
        (Date | Timestamp, Date | Timestamp) => Timestamp,
        _ => return None,
    })
}

/// Converts all of `args` to their common type.
pub fn unify(args: Vec<Arg>, span: Span) -> Result<Vec<Expr>> {
    let settled = || args.iter().filter(|arg| !arg.loose && !never_returns(&arg.expr)).map(|arg| &arg.expr);
    let mut common = None;
    for expr in settled().filter(|expr| literal::integer(expr).is_none()) {
        common = Some(widened(common, expr.ty, span)?);
    }
    for expr in settled().filter(|expr| literal::integer(expr).is_some()) {
        if !common.is_some_and(|ty| ty.is_integer() && literal::converted(expr, ty).is_some()) {
            common = Some(widened(common, expr.ty, span)?);
        }
    }
    let ty = common.unwrap_or_else(|| unsettled_type(&args));
    args.into_iter().map(|arg| convert(arg, ty)).collect()
}

/// The type that arguments take when all are loose.
pub(crate) fn unsettled_type(args: &[Arg]) -> SqlType {
    if args.iter().all(|arg| arg.expr.as_literal() == Some(&Value::Null)) { Integer } else { Varchar }
}

/// An integer type, or [`HUGE_INTEGER`].
pub(crate) fn is_whole(ty: SqlType) -> bool {
    ty.is_integer() || ty == HUGE_INTEGER
}

/// The digits before the point of an exact type.
pub(crate) fn whole_digits(ty: SqlType) -> u8 {
    match ty {
        Decimal { precision, scale } => precision - scale,
        _ => ty.range().map_or(0, |range| range.end().ilog10() as u8 + 1),
    }
}

/// The decimal type with so many digits on either side of the point, or as many before it as fit.
pub(crate) fn decimal(whole: u8, scale: u8) -> SqlType {
    Decimal { precision: (whole + scale).clamp(1, SqlType::MAX_PRECISION), scale }
}

/// A call of `error` has no value, so it fits any type.
fn never_returns(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Call(Function::Native(native), _) if native.name == "_fail")
}

fn widened(common: Option<SqlType>, ty: SqlType, span: Span) -> Result<SqlType> {
    let so_far = common.unwrap_or(ty);
    common_type(so_far, ty).ok_or_else(|| {
        Diagnostic::new(span, format!("cannot mix values of types {so_far} and {ty}"))
            .with_help("convert one of them with CAST")
    })
}
