//! Floats, and casts from and to them.

use planc_plan::Primitive::*;
use planrun_abi::{Failure, SqlType, Value};

use crate::harness::{call, cast, check, column, truth};
use crate::samples::{Samples, decimal};

fn narrowed(float: f64, ty: SqlType) -> Value {
    Value::Float(if ty == SqlType::Real { (float as f32).into() } else { float })
}

#[test]
fn arithmetic_is_that_of_ieee_but_for_division_by_zero() {
    let mut samples = Samples(1);
    for ty in [SqlType::Real, SqlType::Double] {
        for primitive in [Add, Subtract, Multiply, Divide, Remainder, Negate, Abs, Floor, Ceiling, Truncate] {
            let is_binary = matches!(primitive, Add | Subtract | Multiply | Divide | Remainder);
            let args = &[column(0, ty), column(1, ty)][..1 + usize::from(is_binary)];
            check(&call(primitive, args, ty), &[ty; 2], &samples.rows(&[ty; 2], 2000), |row| {
                let (&Value::Float(a), &Value::Float(b)) = (&row[0], &row[args.len() - 1]) else {
                    return Ok(Value::Null);
                };
                let result = match primitive {
                    Divide | Remainder if b == 0.0 => return Err(Failure::DivisionByZero),
                    Add => a + b,
                    Subtract => a - b,
                    Multiply => a * b,
                    Divide => a / b,
                    Remainder => a % b,
                    Negate => -a,
                    Abs => a.abs(),
                    Floor => a.floor(),
                    Ceiling => a.ceil(),
                    _ => a.trunc(),
                };
                Ok(narrowed(result, ty))
            });
        }
    }
}

#[test]
fn floats_cast_to_every_number() {
    let mut samples = Samples(2);
    for round in 0..80 {
        let from = samples.pick(&[SqlType::Real, SqlType::Double]);
        let to = if round % 8 == 0 { samples.pick(&[SqlType::Boolean, SqlType::Real]) } else { samples.exact_type() };
        check(&cast(column(0, from), to), &[from], &samples.rows(&[from], 500), |row| {
            let Value::Float(float) = row[0] else { return Ok(Value::Null) };
            let whole = match to {
                SqlType::Boolean => return Ok(truth(float != 0.0)),
                SqlType::Real if float.is_finite() && (float as f32).is_infinite() => return Err(Failure::Overflow),
                SqlType::Real => return Ok(narrowed(float, to)),
                SqlType::Decimal { scale, .. } => (float * 10i128.pow(scale.into()) as f64).round(),
                _ => float.round_ties_even(),
            };
            // The double nearest to a power of ten counts as that power, even if it is a little less.
            let range = to.range().unwrap();
            let is_limit = !to.is_integer() && whole.abs() == (range.end() + 1) as f64;
            let fits = !whole.is_nan() && !is_limit && range.contains(&(whole as i128));
            fits.then_some(Value::Int(whole as i128)).ok_or(Failure::Overflow)
        });
    }
}

#[test]
fn exact_numbers_cast_to_the_nearest_double_where_it_holds_their_digits() {
    let mut samples = Samples(3);
    for ty in [SqlType::TinyInt, SqlType::BigInt, decimal(15, 2), decimal(15, 15), decimal(38, 0)] {
        check(&cast(column(0, ty), SqlType::Double), &[ty], &samples.rows(&[ty], 500), |row| match row[0] {
            Value::Int(digits) => Ok(Value::Float(format!("{digits}e-{}", ty.scale()).parse().unwrap())),
            _ => Ok(Value::Null),
        });
    }
}

#[test]
fn the_mean_of_equal_decimals_is_that_decimal() {
    let types = [decimal(38, 2), SqlType::BigInt];
    let mean = call(Divide, &[column(0, types[0]), column(1, types[1])], SqlType::Double);
    let rows: Vec<_> = (0..2000).map(|n| vec![Value::Int((n / 20) * (n % 20)), Value::Int(n % 20)]).collect();
    check(&mean, &types, &rows, |row| match *row {
        [Value::Int(sum), Value::Int(count @ 1..)] => Ok(Value::Float((sum / count) as f64 / 100.0)),
        _ => Err(Failure::DivisionByZero),
    });
}
