//! Mathematics. Transcendental functions come from `libm`, whose results are the same on every machine.

use std::f64::consts::PI;

use crate::{Decimal, Result};

natives!(
    /// The square root.
    fn sqrt(x: f64) -> f64 {
        x.sqrt()
    }
    /// The cube root.
    fn cbrt(x: f64) -> f64 {
        libm::cbrt(x)
    }
    /// e to this power.
    fn exp(x: f64) -> f64 {
        libm::exp(x)
    }
    /// The natural logarithm: -inf for 0, and NaN below.
    fn ln(x: f64) -> f64 {
        libm::log(x)
    }
    /// The logarithm to base 10.
    #[alias(log)]
    fn log10(x: f64) -> f64 {
        libm::log10(x)
    }
    /// The logarithm to base 2.
    fn log2(x: f64) -> f64 {
        libm::log2(x)
    }
    /// The sine of an angle in radians.
    fn sin(x: f64) -> f64 {
        libm::sin(x)
    }
    /// The cosine.
    fn cos(x: f64) -> f64 {
        libm::cos(x)
    }
    /// The tangent.
    fn tan(x: f64) -> f64 {
        libm::tan(x)
    }
    /// The cotangent.
    fn cot(x: f64) -> f64 {
        1.0 / libm::tan(x)
    }
    /// The inverse sine.
    fn asin(x: f64) -> f64 {
        libm::asin(x)
    }
    /// The inverse cosine.
    fn acos(x: f64) -> f64 {
        libm::acos(x)
    }
    /// The inverse tangent.
    fn atan(x: f64) -> f64 {
        libm::atan(x)
    }
    /// The hyperbolic sine.
    fn sinh(x: f64) -> f64 {
        libm::sinh(x)
    }
    /// The hyperbolic cosine.
    fn cosh(x: f64) -> f64 {
        libm::cosh(x)
    }
    /// The hyperbolic tangent.
    fn tanh(x: f64) -> f64 {
        libm::tanh(x)
    }
    /// The inverse hyperbolic sine.
    fn asinh(x: f64) -> f64 {
        libm::asinh(x)
    }
    /// The inverse hyperbolic cosine.
    fn acosh(x: f64) -> f64 {
        libm::acosh(x)
    }
    /// The inverse hyperbolic tangent.
    fn atanh(x: f64) -> f64 {
        libm::atanh(x)
    }
    /// Radians as degrees.
    fn degrees(x: f64) -> f64 {
        x * (180.0 / PI)
    }
    /// Degrees as radians.
    fn radians(x: f64) -> f64 {
        x * (PI / 180.0)
    }
    /// The gamma function.
    fn gamma(x: f64) -> f64 {
        libm::tgamma(x)
    }
    /// The logarithm of the gamma function.
    fn lgamma(x: f64) -> f64 {
        libm::lgamma(x)
    }
    /// The error function.
    fn erf(x: f64) -> f64 {
        libm::erf(x)
    }
    /// Rounds away from zero to an even number.
    fn even(x: f64) -> f64 {
        ((x.abs() / 2.0).ceil() * 2.0).copysign(x)
    }
    /// The logarithm to this base.
    fn log(base: f64, x: f64) -> f64 {
        libm::log10(x) / libm::log10(base)
    }
    /// The power.
    #[alias(power)]
    fn pow(base: f64, exponent: f64) -> f64 {
        libm::pow(base, exponent)
    }
    /// The angle of the point (`x`, `y`).
    fn atan2(y: f64, x: f64) -> f64 {
        libm::atan2(y, x)
    }
    /// The ratio of a circle's circumference to its diameter.
    fn pi() -> f64 {
        PI
    }
    /// The next DOUBLE in a direction.
    fn nextafter(x: f64, towards: f64) -> f64 {
        libm::nextafter(x, towards)
    }
    /// The quotient, rounded down.
    fn fdiv(a: f64, b: f64) -> Result<f64> {
        Ok((a / divisor(b)?).floor())
    }
    /// The remainder, with the sign of the divisor.
    fn fmod(a: f64, b: f64) -> Result<f64> {
        Ok(a - b * (a / divisor(b)?).floor())
    }
    /// Whether it is NaN.
    fn isnan(x: f64) -> bool {
        x.is_nan()
    }
    /// Whether it is infinite.
    fn isinf(x: f64) -> bool {
        x.is_infinite()
    }
    /// Whether it is neither infinite nor NaN.
    fn isfinite(x: f64) -> bool {
        x.is_finite()
    }
    /// Whether it is negative, or -0.
    fn signbit(x: f64) -> bool {
        x.is_sign_negative() && !x.is_nan()
    }
    /// The greatest common divisor.
    #[alias(greatest_common_divisor)]
    fn gcd(a: i64, b: i64) -> Result<i64> {
        common_divisor(a, b).try_into().map_err(|_| format!("overflow: gcd({a}, {b}) does not fit a BIGINT"))
    }
    /// The least common multiple.
    #[alias(least_common_multiple)]
    fn lcm(a: i64, b: i64) -> Result<i64> {
        let multiple = (i128::from(a) * i128::from(b)).abs() / i128::from(common_divisor(a, b).max(1));
        multiple.try_into().map_err(|_| format!("overflow: lcm({a}, {b}) does not fit a BIGINT"))
    }
    /// The product of the integers from 1 to `n`.
    fn factorial(n: i64) -> Result<Decimal> {
        match n {
            ..0 => Err(format!("the negative number {n} has no factorial")),
            0..=33 => Ok(Decimal((1..=n.into()).product())),
            _ => Err(format!("overflow: the factorial of {n} has more than 38 digits")),
        }
    }
    /// The bucket of `x`, from 1, among so many equal ones from `low` to `high`: 0 before them, `count + 1` after.
    fn width_bucket(x: f64, low: f64, high: f64, count: i64) -> Result<i64> {
        let position = (x - low) * count as f64 / (high - low);
        if count < 1 || low == high || position.is_nan() {
            return Err(format!("cannot place {x} in {count} buckets from {low} to {high}"));
        }
        Ok((position.floor() as i64).clamp(-1, count).saturating_add(1))
    }
    /// -1, 0 or 1, and 0 for NaN.
    fn _sign(x: f64) -> i8 {
        i8::from(x > 0.0) - i8::from(x < 0.0)
    }
    /// How many bits are set.
    fn _bit_count(x: i64) -> i8 {
        x.count_ones() as i8
    }
    /// The number times a power of two.
    fn _shift_left(x: i64, bits: i64) -> Result<i64> {
        if x < 0 || bits < 0 {
            return Err(format!("cannot compute {x} << {bits}, since neither may be negative"));
        }
        (i128::from(x) << bits.min(64)).try_into().map_err(|_| format!("overflow: {x} << {bits} does not fit a BIGINT"))
    }
    /// The number divided by a power of two and rounded down, or 0 for a shift that is out of range.
    fn _shift_right(x: i64, bits: i64) -> i64 {
        if (0..64).contains(&bits) { x >> bits } else { 0 }
    }
);

pub(crate) fn divisor(x: f64) -> Result<f64> {
    if x == 0.0 { Err("division by zero".to_owned()) } else { Ok(x) }
}

fn common_divisor(a: i64, b: i64) -> u64 {
    let (mut a, mut b) = (a.unsigned_abs(), b.unsigned_abs());
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
