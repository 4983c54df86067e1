//! Constants, and their conversion at compile time.

use planc_plan::Expr;
use planrun_abi::SqlType::{self, *};
use planrun_abi::Value;
use planrun_value::Rounding;
use planrun_value::calendar::MICROS_PER_DAY;

/// The text of a VARCHAR constant.
pub(crate) fn text(expr: &Expr) -> Option<&str> {
    match expr.as_literal()? {
        Value::Bytes(bytes) if expr.ty == Varchar => str::from_utf8(bytes).ok(),
        _ => None,
    }
}

/// The value of an integer constant.
pub(crate) fn integer(expr: &Expr) -> Option<i128> {
    match expr.as_literal()? {
        Value::Int(int) if expr.ty.is_integer() => Some(*int),
        _ => None,
    }
}

/// `text` as a value of type `ty`, if that takes no rounding.
pub(crate) fn read_exactly(text: &str, ty: SqlType) -> Option<Value> {
    planrun_value::parse(text, ty, Rounding::Refuse).ok()
}

/// The type that `text` would have as a number without quotes.
pub(crate) fn number_type(text: &str) -> Option<SqlType> {
    let unsigned = text.trim().trim_start_matches(['-', '+']);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let is_plain = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    let digits = whole.len() + fraction.len();
    let candidates: &[SqlType] = match (is_plain && (1..=38).contains(&digits), fraction.len()) {
        (true, 0) => &[Integer, BigInt, Decimal { precision: 38, scale: 0 }],
        (true, scale) => &[Decimal { precision: digits as u8, scale: scale as u8 }],
        (false, _) => &[Double],
    };
    candidates.iter().copied().find(|&ty| read_exactly(text, ty).is_some())
}

/// The value of a constant as type `to`, if it is the same there. An exact number counts as its nearest float.
pub(crate) fn converted(expr: &Expr, to: SqlType) -> Option<Value> {
    let (value, from) = (expr.as_literal()?, expr.ty);
    let rescaled = |int: i128, from_unit: i128, to_unit: i128| {
        let int = if to_unit >= from_unit {
            int.checked_mul(to_unit / from_unit)?
        } else {
            (int % (from_unit / to_unit) == 0).then(|| int / (from_unit / to_unit))?
        };
        to.range()?.contains(&int).then_some(Value::Int(int))
    };
    let per_one = |ty: SqlType| 10i128.pow(ty.scale().into());
    let per_day = |ty| match ty {
        Date => Some(1),
        Timestamp | TimestampTz => Some(MICROS_PER_DAY.into()),
        _ => None,
    };
    match *value {
        _ if from == to => Some(value.clone()),
        Value::Null => Some(Value::Null),
        Value::Int(int) if from.is_exact() && to.is_exact() => rescaled(int, per_one(from), per_one(to)),
        Value::Int(_) if from.is_exact() && to.is_float() => {
            planrun_value::parse(&planrun_value::to_text(value, from), to, Rounding::Nearest).ok()
        }
        Value::Int(int) => rescaled(int, per_day(from)?, per_day(to)?),
        Value::Float(_) if to == Double => Some(value.clone()),
        // Beyond 2^53, several integers convert to one float.
        Value::Float(float) if from == Double && to.is_integer() && float.fract() == 0.0 && float.abs() < 9e15 => {
            rescaled(float as i128, 1, 1)
        }
        _ => None,
    }
}
