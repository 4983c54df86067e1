//! Calls of natives on constants, made at compile time so that typing rules see their results.

use planc_plan::{Expr, ExprKind, Function};
use planrun_abi::{Cell, Outcome, Value};
use planrun_functions::{Native, Scratch};

use crate::builder::Builder;

/// Longer results are left to be computed at run time, which keeps plans and images small.
const LONGEST_CONSTANT: usize = 1024;

/// Whether a function's result follows from its arguments alone, so that it may be computed at compile time.
pub fn is_constant(function: Function) -> bool {
    !matches!(function, Function::Native(native) if native.name == "now")
}

/// A call of `native` on arguments of its types, or the result where that is known.
pub(crate) fn call_native(at: Builder, native: &'static Native, args: Vec<Expr>) -> Expr {
    let is_plain = |value: &Value| match value {
        Value::Bytes(bytes) => bytes.len() <= LONGEST_CONSTANT,
        Value::Int(int) => native.result.range().is_some_and(|range| range.contains(int)),
        _ => true,
    };
    match evaluate(native, &args) {
        Some(Ok(value)) if is_plain(&value) => Expr::literal(value, native.result, at.span),
        _ => at.expr(ExprKind::Call(Function::Native(native), args), native.result),
    }
}

/// Why `expr` fails, if it is a native's call on constants that does.
pub(crate) fn failure(expr: &Expr) -> Option<String> {
    let ExprKind::Call(Function::Native(native), args) = &expr.kind else { return None };
    evaluate(native, args)?.err()
}

fn evaluate(native: &'static Native, args: &[Expr]) -> Option<Result<Value, String>> {
    let values: Vec<_> = args.iter().map(Expr::as_literal).collect::<Option<_>>()?;
    if !is_constant(Function::Native(native)) {
        return None;
    }
    if values.contains(&&Value::Null) {
        return Some(Ok(Value::Null));
    }
    let cells: Vec<_> = values.iter().zip(args).map(|(value, arg)| value.to_cell(arg.ty)).collect();
    let (mut scratch, mut result) = (Scratch::default(), Cell::default());
    // SAFETY: the cells hold live values of the native's types, with every decimal in 128 bits.
    let outcome =
        unsafe { (native.code)((&raw mut scratch).cast(), 0, cells.as_ptr(), cells.len() as u32, &mut result) };
    Some(match outcome {
        Outcome::Null => Ok(Value::Null),
        // SAFETY: a string result lies in `scratch` or in an argument, and both are alive.
        Outcome::Value => Ok(unsafe { Value::from_cell(&result, native.result) }),
        Outcome::Failed => Err(scratch.failure),
    })
}
