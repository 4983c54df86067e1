//! Rounding to a number of digits, and the decimals that generated code cannot hold.

use planrun_abi::SqlType;

use crate::{Decimal, Result};

/// Where a number between two others goes. Natives take it as its discriminant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoundingMode {
    /// To the nearer, and from a tie away from zero.
    HalfAway,
    /// To the nearer, and from a tie to the even one.
    HalfEven,
    /// To the one nearer zero.
    TowardsZero,
}

/// The least magnitude that no decimal has.
const BEYOND_DECIMALS: i128 = 10i128.pow(SqlType::MAX_PRECISION as u32);

natives!(
    /// A float rounded to so many digits after the point.
    fn _round(x: f64, digits: i64, mode: i64) -> f64 {
        let to_whole = |x: f64| match RoundingMode::from_number(mode) {
            RoundingMode::HalfAway => x.round(),
            RoundingMode::HalfEven => x.round_ties_even(),
            RoundingMode::TowardsZero => x.trunc(),
        };
        let factor = match u32::try_from(digits.unsigned_abs()) {
            Ok(exponent @ ..=18) => 10i64.pow(exponent) as f64,
            _ => libm::pow(10.0, digits.unsigned_abs() as f64),
        };
        let rounded = if digits < 0 { to_whole(x / factor) * factor } else { to_whole(x * factor) / factor };
        match rounded.is_finite() {
            true => rounded,
            false if digits < 0 && x.is_finite() => 0.0,
            false => x,
        }
    }
    /// A decimal rounded to so many digits after the point, and moved from `scale` to `new_scale`.
    fn _round(x: Decimal, scale: i64, digits: i64, mode: i64, new_scale: i64) -> Result<Decimal> {
        let Some(unit) = power_of_ten(scale.saturating_sub(digits).max(0)) else { return Ok(Decimal(0)) };
        let units = RoundingMode::from_number(mode).divide(x.0, unit);
        let rounded = power_of_ten(new_scale.saturating_sub(digits).max(0)).and_then(|unit| units.checked_mul(unit));
        let rounded = rounded.filter(|digits| digits.abs() < BEYOND_DECIMALS);
        rounded.map(Decimal).ok_or_else(|| "overflow: the rounded number needs more than 38 digits".to_owned())
    }
    /// The digits with so many zeros appended. Where those are too many, a number beyond every decimal.
    fn _rescale_to_compare(x: Decimal, zeros: i64) -> Decimal {
        let factor = power_of_ten(zeros).unwrap_or(BEYOND_DECIMALS);
        Decimal(x.0.saturating_mul(factor).clamp(-BEYOND_DECIMALS, BEYOND_DECIMALS))
    }
);

impl RoundingMode {
    /// The quotient by a positive `unit`, rounded.
    pub(crate) fn divide(self, digits: i128, unit: i128) -> i128 {
        let (quotient, remainder) = (digits / unit, (digits % unit).abs());
        let goes_away = match self {
            Self::HalfAway => remainder >= unit - remainder,
            Self::HalfEven => remainder > unit - remainder || (remainder == unit - remainder && quotient % 2 != 0),
            Self::TowardsZero => false,
        };
        quotient + if goes_away { digits.signum() } else { 0 }
    }

    fn from_number(number: i64) -> Self {
        [Self::HalfEven, Self::TowardsZero].into_iter().find(|&mode| mode as i64 == number).unwrap_or(Self::HalfAway)
    }
}

pub(crate) fn power_of_ten(exponent: i64) -> Option<i128> {
    10i128.checked_pow(exponent.try_into().ok()?)
}
