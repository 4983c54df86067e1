//! The rare steps of a [`FloatSum`]. Generated code adds the values.

use num_bigint::BigInt;
use planrun_abi::FloatSum;

const POSITIVE_INFINITY: u32 = 1;
const NEGATIVE_INFINITY: u32 = 2;
const NAN: u32 = POSITIVE_INFINITY | NEGATIVE_INFINITY;
/// A mantissa's lowest bit is worth 2 to the power of its biased exponent less this.
const EXPONENT_BIAS: i32 = 1075;

pub unsafe extern "C-unwind" fn admit(sum: *mut FloatSum, value: f64) {
    // SAFETY: generated code passes a sum in a row of its own.
    let sum = unsafe { &mut *sum };
    if value.is_finite() {
        raise(sum, (value.to_bits() >> 52 & 0x7ff) as u32 / 64 + 1);
    } else if value.is_nan() {
        sum.specials = NAN;
    } else {
        sum.specials |= if value > 0.0 { POSITIVE_INFINITY } else { NEGATIVE_INFINITY };
    }
}

pub unsafe extern "C-unwind" fn merge(sum: *mut FloatSum, other: *const FloatSum) {
    // SAFETY: generated code passes the sums of two different rows.
    let (sum, mut other) = unsafe { (&mut *sum, *other) };
    raise(sum, other.top);
    raise(&mut other, sum.top);
    let (ours, theirs) = (sum.bins, other.bins);
    sum.bins = std::array::from_fn(|bin| ours[bin] + theirs[bin]);
    sum.specials |= other.specials;
}

pub unsafe extern "C-unwind" fn value(sum: *const FloatSum) -> f64 {
    // SAFETY: generated code passes a sum in a live row.
    let FloatSum { top, specials, bins } = unsafe { *sum };
    match specials {
        0 => {}
        POSITIVE_INFINITY => return f64::INFINITY,
        NEGATIVE_INFINITY => return f64::NEG_INFINITY,
        _ => return f64::NAN,
    }
    let (high, low) = carried(bins);
    let (sign, (high, low)) = if high < 0 { (-1.0, carried(bins.map(|bin| -bin))) } else { (1.0, (high, low)) };
    // The top 128 bits, with the lowest set if any below them is, round as the whole does.
    let excess = 128 - high.leading_zeros();
    let sticky = u128::from(low.unbounded_shl(128 - excess) != 0);
    let leading = (high as u128).unbounded_shl(128 - excess) | low.unbounded_shr(excess) | sticky;
    sign * libm::scalbn(leading as f64, lowest_exponent(top) + excess as i32)
}

pub unsafe extern "C-unwind" fn covariance(
    count: u64,
    x: *const FloatSum,
    y: *const FloatSum,
    products: *const FloatSum,
    divisor: f64,
) -> f64 {
    // SAFETY: generated code passes sums in a live row.
    let sums = unsafe { [*x, *y, *products] };
    if sums.iter().any(|sum| sum.specials != 0) {
        return f64::NAN;
    }
    // The two terms are nearly equal wherever the spread is small beside the mean, so both are kept whole.
    let [(x, x_exponent), (y, y_exponent), (products, exponent)] = sums.map(|sum| {
        let (high, low) = carried(sum.bins);
        ((BigInt::from(high) << 128u32) + low, lowest_exponent(sum.top))
    });
    let least = exponent.min(x_exponent + y_exponent);
    let difference = ((products * count) << (exponent - least)) - ((x * y) << (x_exponent + y_exponent - least));
    let excess = difference.bits().saturating_sub(120);
    let leading = i128::try_from(difference >> excess).expect("120 bits and a sign fit");
    libm::scalbn(leading as f64 / divisor, least + excess as i32)
}

/// The power of two that the lowest bit of a sum's last bin is worth.
fn lowest_exponent(top: u32) -> i32 {
    (top as i32 - 2) * 64 - EXPONENT_BIAS
}

/// Moves the sum's bins up, so that the highest is at least `top`.
fn raise(sum: &mut FloatSum, top: u32) {
    let (steps, bins) = (top.saturating_sub(sum.top) as usize, sum.bins);
    sum.bins = std::array::from_fn(|bin| bin.checked_sub(steps).map_or(0, |old| bins[old]));
    sum.top = top.max(sum.top);
}

/// The bins as the halves of one 256-bit number.
fn carried([high, middle, low]: [i128; 3]) -> (i128, u128) {
    let middle = middle + (low >> 64);
    (high + (middle >> 64), (middle as u128) << 64 | u128::from(low as u64))
}
