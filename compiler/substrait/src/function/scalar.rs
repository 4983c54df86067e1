//! Scalar functions.

use planc_catalog::{self as catalog, Arg};
use planc_front::building::{all, any, case, compare, is_null, not, null, text, unify};
use planc_plan::Comparison::{self, *};
use planc_plan::{Diagnostic, Expr, ExprKind, Result};
use planrun_abi::SqlType::{Boolean, Decimal, Double};
use planrun_abi::Value;

use super::{CALL_FIELDS, Call};
use crate::expr::{Row, big_int};
use crate::message::Field;
use crate::reader::Reader;

/// The standard functions that mean the same as one in the catalog.
const STANDARD: &str = "
    add=+ subtract=- multiply=* negate=- abs sign power sqrt exp factorial ln log10 log2 ceil floor
    sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh atan2 radians degrees
    bitwise_not=~ bitwise_and=& bitwise_or=| bitwise_xor=xor shift_left=<< shift_right=>>
    coalesce nullif least_skip_null=least greatest_skip_null=greatest is_nan=isnan is_finite=isfinite is_infinite=isinf
    starts_with ends_with contains strpos replace repeat reverse translate lower upper initcap char_length bit_length
    octet_length concat_ws ltrim rtrim trim lpad rpad left right add_intervals=+ strftime current_date current_timestamp";

/// Likewise, of the names that DataFusion adds.
const DATAFUSION: &str = "
    str_concat=|| character_length btrim ascii chr split_part levenshtein md5 least greatest nvl isnan signum=sign
    trunc cbrt cot pi gcd lcm bitwise_shift_left=<< bitwise_shift_right=>> regex_match=regexp_matches regexp_like
    date_part date_trunc make_date now";

impl Reader<'_, '_> {
    /// Reads a `ScalarFunction` message.
    pub fn scalar_function(&mut self, field: &Field, row: &mut Row) -> Result<Expr> {
        let mut call = self.call(&field.message(CALL_FIELDS)?, row)?;
        let result = match self.predicate(&mut call)? {
            Some(predicate) => predicate,
            None => self.computation(&mut call)?,
        };
        call.finish(result)
    }

    /// The call, if it is of the logic and comparisons that a plan has forms for.
    fn predicate(&mut self, call: &mut Call) -> Result<Option<Expr>> {
        let span = call.span;
        let compared = |call: &mut Call, comparison| comparison_of(call, comparison, self.extensions.is_datafusion);
        let is = |call: &mut Call, truth| {
            let [value] = call.exactly()?;
            compare(Same, boolean(value)?.into(), Expr::boolean(truth, span).into(), span)
        };
        Ok(Some(match call.name.as_str() {
            "and" => all(terms(call, true)?, span),
            "or" => any(terms(call, false)?, span),
            "not" => call.exactly().and_then(|[value]| Ok(not(boolean(value)?, span)))?,
            "and_not" => call.exactly().and_then(|[a, b]| Ok(all(vec![boolean(a)?, not(boolean(b)?, span)], span)))?,
            "equal" => compared(call, Equal)?,
            "not_equal" | "xor" => compared(call, NotEqual)?,
            "lt" => compared(call, Less)?,
            "lte" => compared(call, LessOrEqual)?,
            "gt" => compared(call, Greater)?,
            "gte" => compared(call, GreaterOrEqual)?,
            "is_not_distinct_from" => compared(call, Same)?,
            "is_distinct_from" => not(compared(call, Same)?, span),
            "is_null" | "is_unknown" => call.exactly().map(|[value]| is_null(value.expr, span))?,
            "is_not_null" | "is_not_unknown" => call.exactly().map(|[value]| not(is_null(value.expr, span), span))?,
            "is_true" => is(call, true)?,
            "is_false" => is(call, false)?,
            "is_not_true" => not(is(call, true)?, span),
            "is_not_false" => not(is(call, false)?, span),
            "between" => {
                let [value, low, high] = call.exactly()?;
                let above = compare(GreaterOrEqual, self.binder.copy(&value, span)?, low, span)?;
                all(vec![above, compare(LessOrEqual, value, high, span)?], span)
            }
            _ => return Ok(None),
        }))
    }

    fn computation(&mut self, call: &mut Call) -> Result<Expr> {
        let is_datafusion = self.extensions.is_datafusion;
        let name = match call.name.as_str() {
            "extract" => return call.extract(),
            "like" | "ilike" => return like(call, is_datafusion),
            "substring" => return self.substring(call),
            "least" | "greatest" if !is_datafusion => return self.extreme(call),
            "concat" => match call.option("null_handling", &["IGNORE_NULLS", "ACCEPT_NULLS"])? {
                Some("IGNORE_NULLS") => "concat",
                None if is_datafusion => "concat",
                _ => return self.unless_any_is_null(call, "concat"),
            },
            "divide" | "modulus" => {
                call.option("on_domain_error", &["ERROR"])?;
                match call.name == "modulus" {
                    true => "%",
                    false if call.is_integral() => "//",
                    false => "/",
                }
            }
            "round" => match call.option("rounding", &["TIE_AWAY_FROM_ZERO", "TIE_TO_EVEN", "TRUNCATE"])? {
                Some("TIE_TO_EVEN") => "round_even",
                Some("TRUNCATE") => "trunc",
                _ => "round",
            },
            "logb" => {
                call.args.reverse();
                "log"
            }
            _ => call.catalog_name(&[STANDARD, if is_datafusion { DATAFUSION } else { "" }])?,
        };
        catalog::call(name, call.take(), call.span)
    }

    /// The standard `least` and `greatest`, which do not skip NULLs.
    fn extreme(&mut self, call: &mut Call) -> Result<Expr> {
        self.unless_any_is_null(call, if call.name == "least" { "least" } else { "greatest" })
    }

    /// A function of the catalog that skips NULLs, made to give NULL instead.
    fn unless_any_is_null(&mut self, call: &mut Call, name: &str) -> Result<Expr> {
        let span = call.span;
        let nulls = call.args.iter().map(|arg| Ok(is_null(self.binder.copy(arg, span)?.expr, span)));
        let has_null = any(nulls.collect::<Result<_>>()?, span);
        let result = catalog::call(name, call.take(), span)?;
        Ok(case(vec![has_null], unify(vec![null(span), result.into()], span)?, span))
    }

    /// Positions below 1 lie before the text, as in standard SQL, unless the plan asks to count them from its end.
    fn substring(&mut self, call: &mut Call) -> Result<Expr> {
        let wraps = call.option("negative_start", &["LEFT_OF_BEGINNING", "WRAP_FROM_END"])? == Some("WRAP_FROM_END");
        let (mut args, span) = (call.take(), call.span);
        let start = args.get(1).filter(|start| !wraps && !matches!(start.expr.as_literal(), Some(Value::Int(1..))));
        if let Some(start) = start.cloned() {
            let mut at_least = |least, value: Arg| {
                let is_below = compare(Less, self.binder.copy(&value, span)?, big_int(least, span).into(), span)?;
                call.apply("if", [is_below.into(), big_int(least, span).into(), value]).map(Arg::from)
            };
            args[1] = at_least(1, start.clone())?;
            if let Some(count) = args.get(2).cloned() {
                let end = call.apply("+", [start, count])?;
                args[2] = at_least(0, call.apply("-", [end.into(), args[1].clone()])?.into())?;
            }
        }
        call.apply("substring", args)
    }
}

fn boolean(value: Arg) -> Result<Expr> {
    catalog::coerce(value, Boolean)
}

/// The operands of AND or OR, with those of the same connective in their place.
fn terms(call: &mut Call, is_and: bool) -> Result<Vec<Expr>> {
    let mut terms = Vec::new();
    for arg in call.take() {
        match (boolean(arg)?, is_and) {
            (Expr { kind: ExprKind::And(inner), .. }, true) | (Expr { kind: ExprKind::Or(inner), .. }, false) => {
                terms.extend(inner);
            }
            (term, _) => terms.push(term),
        }
    }
    Ok(terms)
}

/// DataFusion compares a float with a decimal as decimals, and leaves that cast out until it optimises a plan. It
/// matters for a constant such as `0.06 + 0.01`, which as a float is just below 0.07.
fn comparison_of(call: &mut Call, comparison: Comparison, is_datafusion: bool) -> Result<Expr> {
    let operands: [Arg; 2] = call.exactly()?;
    let as_decimals = is_datafusion && operands.iter().any(|operand| matches!(operand.expr.ty, Decimal { .. }));
    let [left, right] = operands.map(|operand| {
        if as_decimals && operand.expr.ty == Double && operand.expr.mentions().is_empty() {
            return catalog::cast(operand, Decimal { precision: 30, scale: 15 }, call.span).map(Arg::from);
        }
        Ok(operand)
    });
    compare(comparison, left?, right?, call.span)
}

/// DataFusion passes the escape character, with NULL for its default, the backslash.
fn like(call: &mut Call, is_datafusion: bool) -> Result<Expr> {
    let sensitivity = call.option("case_sensitivity", &["CASE_SENSITIVE", "CASE_INSENSITIVE"])?;
    let name = if call.name == "ilike" || sensitivity == Some("CASE_INSENSITIVE") { "ilike" } else { "like" };
    let mut args = call.take();
    match &mut args[..] {
        [_, _, escape] if is_datafusion && escape.expr.as_literal() == Some(&Value::Null) => {
            *escape = text("\\", call.span);
        }
        [_, _] | [_, _, _] => {}
        _ => return Err(Diagnostic::new(call.span, format!("`{name}` takes a text and a pattern"))),
    }
    call.apply(name, args)
}
