//! Constants.

use planc_catalog::{self as catalog, Arg};
use planc_plan::{Diagnostic, Expr, Result, Span};
use planrun_abi::{SqlType, Value};
use planrun_value::Rounding;
use sqlparser::ast;

use crate::binder::Binder;
use crate::declare::sql_type;
use crate::syntax::{span_of, unsupported, unwrapped};

/// A NULL that takes any type.
pub fn null(span: Span) -> Arg {
    Arg { expr: Expr::literal(Value::Null, SqlType::Integer, span), loose: true }
}

/// Text that takes any type it can be read as.
pub fn text(text: &str, span: Span) -> Arg {
    Arg { expr: Expr::literal(Value::text(text), SqlType::Varchar, span), loose: true }
}

/// A BIGINT.
pub fn big_int(value: usize, span: Span) -> Expr {
    Expr::literal(Value::Int(value as i128), SqlType::BigInt, span)
}

/// A number in the first of INTEGER, BIGINT, DECIMAL and DOUBLE that holds it as it is written.
pub fn number(written: &str, span: Span) -> Result<Expr> {
    let written = written.replace('_', "");
    let digits = written.trim_start_matches('-');
    let most = usize::from(SqlType::MAX_PRECISION);
    let ty = match digits.split_once('.') {
        _ if digits.contains(['e', 'E']) => SqlType::Double,
        None if written.parse::<i32>().is_ok() => SqlType::Integer,
        None if written.parse::<i64>().is_ok() => SqlType::BigInt,
        None if digits.len() <= most => SqlType::Decimal { precision: SqlType::MAX_PRECISION, scale: 0 },
        Some((_, fraction)) if digits.len() - 1 <= most => {
            SqlType::Decimal { precision: digits.len() as u8 - 1, scale: fraction.len() as u8 }
        }
        _ => SqlType::Double,
    };
    parsed(&written, ty, span)
}

fn parsed(text: &str, ty: SqlType, span: Span) -> Result<Expr> {
    let value = planrun_value::parse(text, ty, Rounding::Nearest);
    Ok(Expr::literal(value.map_err(|error| Diagnostic::new(span, format!("cannot read `{text}`: {error}")))?, ty, span))
}

impl Binder<'_, '_> {
    pub(super) fn literal(&mut self, value: &ast::Value, span: Span) -> Result<Arg> {
        Ok(match value {
            ast::Value::Null => null(span),
            ast::Value::Boolean(truth) => Expr::boolean(*truth, span).into(),
            ast::Value::Number(digits, _) => number(digits, span)?.into(),
            ast::Value::Placeholder(name) => self.params.reference(name, None, span)?,
            ast::Value::HexStringLiteral(digits) if !span.text(self.sources).starts_with('0') => {
                let pairs = digits.as_bytes().chunks(2).map(|pair| format!("\\x{}", String::from_utf8_lossy(pair)));
                parsed(&pairs.collect::<String>(), SqlType::Blob, span)?.into()
            }
            ast::Value::HexStringLiteral(_) => return Err(unsupported(span, "a hexadecimal number")),
            other => text(&other.clone().into_string().ok_or_else(|| unsupported(span, "this constant"))?, span),
        })
    }

    /// `DATE '2026-01-31'`, and likewise for every type.
    pub(super) fn typed_literal(&mut self, typed: &ast::TypedString, span: Span) -> Result<Expr> {
        let ty = sql_type(&typed.data_type, span)?;
        let value_span = span_of(typed.value.span);
        match (&typed.value.value, typed.value.value.clone().into_string()) {
            (ast::Value::Placeholder(name), _) => {
                catalog::cast(self.params.reference(name, Some(ty), value_span)?, ty, span)
            }
            (_, Some(text)) => parsed(&text, ty, span),
            (value, None) => catalog::cast(self.literal(value, value_span)?, ty, span),
        }
    }

    /// `INTERVAL '3 days'`, `INTERVAL 3 DAY`, `INTERVAL (n) DAY` or `INTERVAL '1-6' YEAR TO MONTH`.
    pub(super) fn interval(&mut self, interval: &ast::Interval, span: Span) -> Result<Expr> {
        if interval.fractional_seconds_precision.is_some() {
            return Err(unsupported(span, "a precision on an interval's seconds"));
        }
        let constant = match unwrapped(&interval.value) {
            ast::Expr::Value(ast::ValueWithSpan {
                value: ast::Value::Number(text, _) | ast::Value::SingleQuotedString(text),
                ..
            }) => Some(text.trim()),
            _ => None,
        };
        let unit = |field: &ast::DateTimeField| field.to_string().to_lowercase().trim_end_matches('s').to_owned();
        let amount = match (constant, interval.leading_field.as_ref().map(unit), interval.last_field.as_ref().map(unit))
        {
            (Some(text), None, _) => return parsed(text, SqlType::Interval, span),
            (Some(text), Some(first), Some(last)) => {
                let spelled = spell_out(text, &first, &last);
                let mistake = || Diagnostic::new(span, format!("`{text}` is not an interval from {first} to {last}"));
                return parsed(&spelled.ok_or_else(mistake)?, SqlType::Interval, span);
            }
            (Some(text), Some(unit), None) if text.parse::<i64>().is_ok() || unit.ends_with("second") => {
                return parsed(&format!("{text} {unit}"), SqlType::Interval, span);
            }
            (None, None, _) => return catalog::cast(self.arg(&interval.value)?, SqlType::Interval, span),
            (None, _, Some(_)) => return Err(unsupported(span, "a range of units on an interval that is no constant")),
            (_, Some(unit), None) => (self.arg(&interval.value)?, unit),
        };
        let (amount, unit) = amount;
        let amount = match amount.expr.ty {
            _ if matches!(unit.as_str(), "second" | "millisecond") => catalog::cast(amount, SqlType::Double, span)?,
            ty if ty.is_integer() || amount.loose && constant.is_none() => {
                catalog::cast(amount, SqlType::BigInt, span)?
            }
            _ => {
                let whole = catalog::call("trunc", vec![catalog::cast(amount, SqlType::Double, span)?.into()], span)?;
                catalog::cast(whole.into(), SqlType::BigInt, span)?
            }
        };
        let function = match unit.as_str() {
            "century" => "to_centuries".into(),
            "millennium" => "to_millennia".into(),
            unit => format!("to_{unit}s"),
        };
        catalog::call(&function, vec![amount.into()], span)
    }
}

/// `'-1 02:30'` from day to minute, as `-1 day -02 hour -30 minute`.
fn spell_out(text: &str, first: &str, last: &str) -> Option<String> {
    const UNITS: [&str; 6] = ["year", "month", "day", "hour", "minute", "second"];
    let position = |unit| UNITS.iter().position(|known| *known == unit);
    let units = UNITS.get(position(first)?..=position(last)?)?;
    let (sign, text) = text.strip_prefix('-').map_or(("", text), |rest| ("-", rest));
    let amounts: Vec<&str> = text.split(['-', ' ', ':']).collect();
    let parts = amounts.iter().zip(units).map(|(amount, unit)| format!("{sign}{amount} {unit}"));
    (amounts.len() == units.len()).then(|| parts.collect::<Vec<_>>().join(" "))
}
