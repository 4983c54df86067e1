//! Exact calls, `@name(arguments)::TYPE`, which say what a plan holds where ordinary SQL would be typed otherwise.

use planc_catalog as catalog;
use planc_plan::{AggregateCall, AggregateFunction, Diagnostic, Expr, ExprKind, Moment, Result, Span};
use planrun_abi::{SqlType, Value};
use sqlparser::ast;

/// Each aggregate with state: the name of its exact call, and the SQL functions that may be just that.
pub const AGGREGATES: &[(AggregateFunction, &str, &[&str])] = &[
    (AggregateFunction::Count, "@aggregate_count", &["count"]),
    (AggregateFunction::Sum, "@aggregate_sum", &["sum"]),
    (AggregateFunction::Min, "@aggregate_min", &["min"]),
    (AggregateFunction::Max, "@aggregate_max", &["max"]),
    (AggregateFunction::First, "@aggregate_first", &["first"]),
    (AggregateFunction::BitAnd, "@aggregate_bit_and", &["bit_and"]),
    (AggregateFunction::BitOr, "@aggregate_bit_or", &["bit_or"]),
    (AggregateFunction::Sketch, "@aggregate_sketch", &["estimate_distinct"]),
    (AggregateFunction::BitXor, "@aggregate_bit_xor", &["bit_xor"]),
    (AggregateFunction::Moment(Moment::Population), "@aggregate_moment_pop", &["var_pop", "covar_pop"]),
    (AggregateFunction::Moment(Moment::Sample), "@aggregate_moment_samp", &["var_samp", "covar_samp"]),
    (AggregateFunction::QuantileCont, "@aggregate_quantile_cont", &["quantile_cont"]),
    (AggregateFunction::QuantileDisc, "@aggregate_quantile_disc", &["quantile_disc"]),
    (AggregateFunction::Mode, "@aggregate_mode", &["mode"]),
    (AggregateFunction::StringAgg, "@aggregate_string_agg", &["string_agg"]),
];

pub(super) fn is_exact(function: &ast::Function) -> bool {
    function.name.0.first().and_then(|part| part.as_ident()).is_some_and(|name| name.value.starts_with('@'))
}

pub(super) fn aggregate_function(name: &str) -> Option<AggregateFunction> {
    AGGREGATES.iter().find(|(_, exact, _)| *exact == name).map(|(function, ..)| *function)
}

pub(super) fn scalar(name: &str, mut args: Vec<Expr>, ty: SqlType, span: Span) -> Result<Expr> {
    let ("@cast", [operand]) = (name, &args[..]) else { return catalog::exact_call(&name[1..], args, ty, span) };
    if !catalog::can_cast(operand.ty, ty) {
        return Err(Diagnostic::new(span, format!("cannot cast {} to {ty}", operand.ty)));
    }
    Ok(Expr::new(ExprKind::Cast(Box::new(args.remove(0))), ty, span))
}

pub(super) fn check_aggregate(call: &AggregateCall) -> Result<()> {
    use AggregateFunction::*;
    use SqlType::{BigInt, Double, Varchar};
    let types: Vec<SqlType> = call.args.iter().map(|arg| arg.ty).collect();
    let is_fraction = |fraction: &Expr| match fraction.as_literal() {
        Some(Value::Float(fraction)) => (0.0..=1.0).contains(fraction),
        _ => fraction.columns().is_empty(),
    };
    let fits = match (call.function, &types[..], call.ty) {
        (Count, [] | [_], BigInt) | (Sum, [Double], Double) => true,
        (Sum, [value], ty) => value.is_exact() && ty.is_exact() && value.scale() == ty.scale(),
        (Min | Max | First | Mode, [value], ty) => *value == ty,
        (Sketch, [_], ty) => ty == SqlType::BigInt,
        (BitAnd | BitOr | BitXor, [value], ty) => *value == ty && ty.is_integer(),
        (Moment(_), [Double] | [Double, Double], Double) | (StringAgg, [Varchar, Varchar], Varchar) => true,
        (QuantileCont, [value @ Double, Double], ty) | (QuantileDisc, [value, Double], ty) => {
            *value == ty && is_fraction(&call.args[1])
        }
        _ => false,
    };
    if !fits {
        let types: Vec<String> = types.iter().map(SqlType::to_string).collect();
        return Err(Diagnostic::new(
            call.span,
            format!("this aggregate cannot give {} from ({})", call.ty, types.join(", ")),
        ));
    }
    Ok(())
}
