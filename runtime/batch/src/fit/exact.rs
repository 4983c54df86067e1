//! When one number survives a change of type. The loops in `integers` are shortcuts to the same answers.

use planrun_abi::{SqlType, Value};

pub(super) const MICROS_A_DAY: i128 = 86_400_000_000;
/// Every decimal of this many digits comes back unchanged from the nearest float.
const DOUBLE_DIGITS: u32 = 15;
const REAL_DIGITS: u32 = 6;
/// The greatest power of ten that a double holds exactly.
const EXACT_SCALE: u8 = 22;

/// What to multiply and then divide by, to recount a value of `from` as one of `to`, if both measure one thing.
pub(super) fn ratio(from: SqlType, to: SqlType) -> Option<(i128, i128)> {
    use SqlType::{Boolean, Date, Time, Timestamp, TimestampTz};
    Some(match (from, to) {
        (Boolean, Boolean) | (Date, Date) | (Time, Time) | (Timestamp | TimestampTz, Timestamp | TimestampTz) => (1, 1),
        (Date, Timestamp | TimestampTz) => (MICROS_A_DAY, 1),
        (Timestamp | TimestampTz, Date) => (1, MICROS_A_DAY),
        _ if from.is_exact() && to.is_exact() => {
            let factor = 10i128.pow(from.scale().abs_diff(to.scale()).into());
            if from.scale() < to.scale() { (factor, 1) } else { (1, factor) }
        }
        _ => return None,
    })
}

/// `value`, of type `from`, as a value of `to`, if nothing is lost.
pub(super) fn convert(value: &Value, from: SqlType, to: SqlType) -> Option<Value> {
    let count = match *value {
        Value::Float(float) if to.is_float() => {
            let survives = to == SqlType::Double || float.is_nan() || f64::from(float as f32) == float;
            return survives.then_some(Value::Float(float));
        }
        Value::Float(float) if to.is_exact() => unscaled(float, to.scale(), from)?,
        Value::Int(count) if from.is_exact() && to.is_float() => {
            return float(count, from.scale(), to).map(Value::Float);
        }
        Value::Int(count) => {
            let (multiply, divide) = ratio(from, to)?;
            count.checked_mul(multiply).filter(|count| count % divide == 0)? / divide
        }
        _ => return None,
    };
    to.range()?.contains(&count).then_some(Value::Int(count))
}

/// The float that is this integer, or that prints as this decimal.
fn float(mut count: i128, mut scale: u8, ty: SqlType) -> Option<f64> {
    let round = |float: f64| if ty == SqlType::Real { f64::from(float as f32) } else { float };
    let digits = if ty == SqlType::Real { REAL_DIGITS } else { DOUBLE_DIGITS };
    let is_short = |count: i128, scale: u8| count.unsigned_abs() < 10u128.pow(digits) && scale <= EXACT_SCALE;
    while !is_short(count, scale) && scale > 0 && count % 10 == 0 {
        (count, scale) = (count / 10, scale - 1);
    }
    if is_short(count, scale) {
        return Some(round(count as f64 / 10u128.pow(scale.into()) as f64));
    }
    Some(round(count as f64)).filter(|&float| scale == 0 && count != i128::MAX && float as i128 == count)
}

/// The unscaled decimal that [`float`] turns into `value`.
fn unscaled(value: f64, scale: u8, ty: SqlType) -> Option<i128> {
    (0..=scale.min(EXACT_SCALE)).find_map(|digits| {
        let count = (value * 10u128.pow(digits.into()) as f64).round() as i128;
        (float(count, digits, ty)? == value).then(|| count.checked_mul(10i128.pow((scale - digits).into())))?
    })
}
