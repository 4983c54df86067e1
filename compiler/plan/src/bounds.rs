//! Interval arithmetic on stored integers. `None` stands for bounds that pass 128 bits.

use planrun_abi::SqlType;

/// The least and the greatest value. The first is never above the second.
pub type Bounds = (i128, i128);

/// What the type admits, if it is stored as an integer.
pub fn of(ty: SqlType) -> Option<Bounds> {
    ty.range().map(|range| range.into_inner())
}

/// What a signed integer of so many bits holds.
pub fn signed(bits: u32) -> Bounds {
    (i128::MIN >> (128 - bits), i128::MAX >> (128 - bits))
}

/// Whether `inner` lies within `outer`.
pub fn within(inner: Bounds, outer: Bounds) -> bool {
    outer.0 <= inner.0 && inner.1 <= outer.1
}

/// Whether `value` lies within `bounds`.
pub fn contains(bounds: Bounds, value: i128) -> bool {
    within((value, value), bounds)
}

/// The part of `bounds` within `limits`, or the nearest limit if there is no such part.
pub fn clamp(bounds: Bounds, limits: Bounds) -> Bounds {
    (bounds.0.clamp(limits.0, limits.1), bounds.1.clamp(limits.0, limits.1))
}

/// The least bounds that cover both.
pub fn hull(a: Bounds, b: Bounds) -> Bounds {
    (a.0.min(b.0), a.1.max(b.1))
}

/// The greatest distance from zero.
pub fn magnitude(a: Bounds) -> i128 {
    a.0.saturating_abs().max(a.1.saturating_abs())
}

/// Bounds on a sum.
pub fn add(a: Bounds, b: Bounds) -> Option<Bounds> {
    Some((a.0.checked_add(b.0)?, a.1.checked_add(b.1)?))
}

/// Bounds on a difference.
pub fn subtract(a: Bounds, b: Bounds) -> Option<Bounds> {
    Some((a.0.checked_sub(b.1)?, a.1.checked_sub(b.0)?))
}

/// Bounds on a product.
pub fn multiply(a: Bounds, b: Bounds) -> Option<Bounds> {
    let by = |factor: i128| {
        let (first, second) = (a.0.checked_mul(factor)?, a.1.checked_mul(factor)?);
        Some((first.min(second), first.max(second)))
    };
    Some(hull(by(b.0)?, by(b.1)?))
}

/// Bounds on a number with so many zeros appended.
pub fn shift(a: Bounds, digits: u8) -> Option<Bounds> {
    let factor = 10i128.checked_pow(digits.into())?;
    multiply(a, (factor, factor))
}

/// Bounds on a quotient, where the divisor is not zero.
pub fn divide(a: Bounds, b: Bounds, rounding: Rounding) -> Option<Bounds> {
    let mut all = None;
    for divisor in [b.0, b.1, -1, 1].into_iter().filter(|&divisor| divisor != 0 && contains(b, divisor)) {
        for dividend in [a.0, a.1] {
            let quotient = rounding.divide(dividend, divisor)?;
            all = Some(hull(all.unwrap_or((quotient, quotient)), (quotient, quotient)));
        }
    }
    all.or(Some((0, 0)))
}

/// Bounds on a remainder that has the sign of the dividend.
pub fn remainder(a: Bounds, b: Bounds) -> Bounds {
    let most = (magnitude(b) - 1).max(0);
    clamp(hull(a, (0, 0)), (-most, most))
}

/// Where a quotient goes that is not whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// To the nearest, and a half away from zero.
    Nearest,
    /// Towards zero.
    Cut,
    /// To the lesser.
    Down,
    /// To the greater.
    Up,
}

impl Rounding {
    fn divide(self, dividend: i128, divisor: i128) -> Option<i128> {
        let (quotient, left) = (dividend.checked_div(divisor)?, dividend.checked_rem(divisor)?);
        let sign = left.signum() * divisor.signum();
        let away = match self {
            Self::Nearest => left.unsigned_abs() >= divisor.unsigned_abs() - left.unsigned_abs(),
            Self::Cut => false,
            Self::Down => sign < 0,
            Self::Up => sign > 0,
        };
        Some(if away { quotient + sign } else { quotient })
    }
}
