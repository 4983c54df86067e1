//! Arithmetic for which CPUs have no instruction.
//!
//! A function of two decimals first appends so many zeros to the digits of each. It is NULL where its result passes
//! 128 bits, and its caller checks the result against the SQL type. No divisor is zero.

use arrow_buffer::i256;

use crate::Decimal;

natives!(
    /// The sum.
    fn _wide_add(a: Decimal, b: Decimal, a_zeros: i32, b_zeros: i32) -> Option<Decimal> {
        narrow(widen(a, a_zeros)?.checked_add(widen(b, b_zeros)?)?)
    }
    /// The difference.
    fn _wide_subtract(a: Decimal, b: Decimal, a_zeros: i32, b_zeros: i32) -> Option<Decimal> {
        narrow(widen(a, a_zeros)?.checked_sub(widen(b, b_zeros)?)?)
    }
    /// The product.
    fn _wide_multiply(a: Decimal, b: Decimal, a_zeros: i32, b_zeros: i32) -> Option<Decimal> {
        narrow(widen(a, a_zeros)?.checked_mul(widen(b, b_zeros)?)?)
    }
    /// The quotient, rounded half away from zero.
    fn _wide_divide(a: Decimal, b: Decimal, a_zeros: i32, b_zeros: i32) -> Option<Decimal> {
        let divisor = widen(b, b_zeros)?;
        divide(widen(a, a_zeros)?, divisor, |left, _| left >= divisor.wrapping_abs().wrapping_sub(left))
    }
    /// The quotient, cut towards zero.
    fn _wide_quotient(a: Decimal, b: Decimal, a_zeros: i32, b_zeros: i32) -> Option<Decimal> {
        divide(widen(a, a_zeros)?, widen(b, b_zeros)?, |_, _| false)
    }
    /// The quotient, rounded down.
    fn _wide_floor(a: Decimal, b: Decimal, a_zeros: i32, b_zeros: i32) -> Option<Decimal> {
        divide(widen(a, a_zeros)?, widen(b, b_zeros)?, |_, is_negative| is_negative)
    }
    /// The quotient, rounded up.
    fn _wide_ceiling(a: Decimal, b: Decimal, a_zeros: i32, b_zeros: i32) -> Option<Decimal> {
        divide(widen(a, a_zeros)?, widen(b, b_zeros)?, |_, is_negative| !is_negative)
    }
    /// The remainder, with the sign of the dividend.
    fn _wide_remainder(a: Decimal, b: Decimal, a_zeros: i32, b_zeros: i32) -> Option<Decimal> {
        narrow(widen(a, a_zeros)?.checked_rem(widen(b, b_zeros)?)?)
    }
    /// A decimal as a DOUBLE. Its whole part and its fraction are converted apart.
    fn _wide_to_double(digits: Decimal, scale: i32) -> f64 {
        let one = 10i128.pow(scale as u32);
        (digits.0 / one) as f64 + (digits.0 % one) as f64 / one as f64
    }
    /// A whole DOUBLE of at most 38 digits as an integer.
    fn _wide_from_double(whole: f64) -> Decimal {
        Decimal(whole as i128)
    }
    /// The remainder of two floats, with the sign of the dividend.
    fn _float_remainder(a: f64, b: f64) -> f64 {
        libm::fmod(a, b)
    }
);

/// A dividend that passes 256 bits has a quotient that passes 128, since its divisor then has no zeros appended.
fn widen(digits: Decimal, zeros: i32) -> Option<i256> {
    i256::from_i128(digits.0).checked_mul(i256::from_i128(10).checked_pow(zeros as u32)?)
}

fn narrow(wide: i256) -> Option<Decimal> {
    wide.to_i128().map(Decimal)
}

/// `goes_away` from zero is asked with the size of the remainder, and whether the exact quotient is negative.
fn divide(dividend: i256, divisor: i256, goes_away: impl FnOnce(i256, bool) -> bool) -> Option<Decimal> {
    let (quotient, left) = dividend.checked_div_rem(divisor)?;
    let sign = left.signum().wrapping_mul(divisor.signum());
    narrow(if goes_away(left.wrapping_abs(), sign.is_negative()) { quotient.wrapping_add(sign) } else { quotient })
}
