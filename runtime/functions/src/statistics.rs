//! The last steps of aggregates that are made of sums and covariances.

use crate::Result;

natives!(
    /// The argument, which must lie between 0 and 1.
    fn _fraction(fraction: f64) -> Result<f64> {
        if (0.0..=1.0).contains(&fraction) {
            Ok(fraction)
        } else {
            Err(format!("the fraction of a quantile must lie between 0 and 1, not {fraction}"))
        }
    }
    /// The standard deviation.
    fn _deviation(variance: f64) -> f64 {
        if variance < 0.0 { 0.0 } else { variance.sqrt() }
    }
    /// Pearson's correlation.
    fn _correlation(covariance: f64, variance_y: f64, variance_x: f64) -> f64 {
        correlation(covariance, variance_y, variance_x)
    }
    /// The square of the correlation, or 1 where `y` is constant.
    fn _determination(covariance: f64, variance_y: f64, variance_x: f64) -> Option<f64> {
        let correlation = if variance_y == 0.0 { 1.0 } else { correlation(covariance, variance_y, variance_x) };
        (variance_x != 0.0).then_some(correlation * correlation)
    }
    /// The slope of the least-squares line.
    fn _slope(covariance: f64, variance_x: f64) -> f64 {
        if variance_x == 0.0 { f64::NAN } else { covariance / variance_x }
    }
    /// The intercept of the least-squares line.
    fn _intercept(covariance: f64, variance_x: f64, mean_y: f64, mean_x: f64) -> Option<f64> {
        (variance_x != 0.0).then(|| mean_y - covariance / variance_x * mean_x)
    }
    /// The sample skewness, from the covariance of `x` with its square.
    fn _skewness(count: f64, mean: f64, variance: f64, with_square: f64) -> Option<f64> {
        let correction = (count * (count - 1.0)).sqrt() / (count - 2.0);
        let third = third_moment(mean, variance, with_square);
        (count > 2.0 && variance != 0.0).then(|| correction * third / (variance * variance.sqrt()))
    }
    /// The sample excess kurtosis, from the covariances of `x` with its square and its cube.
    fn _kurtosis(count: f64, mean: f64, variance: f64, with_square: f64, with_cube: f64) -> Option<f64> {
        let fourth = with_cube - 3.0 * mean * (third_moment(mean, variance, with_square) + mean * variance);
        let excess = (count + 1.0) * fourth / (variance * variance) - 3.0 * (count - 1.0);
        (count > 3.0 && variance != 0.0).then(|| excess * (count - 1.0) / ((count - 2.0) * (count - 3.0)))
    }
    /// The power of two that `_mantissa_logarithm` leaves out.
    fn _binary_exponent(x: f64) -> i32 {
        split_near_one(x).1
    }
    /// The logarithm to base 2 of the magnitude, once that is scaled close to 1.
    fn _mantissa_logarithm(x: f64) -> f64 {
        libm::log2(split_near_one(x).0)
    }
    /// A product, from the sums of those two and the number of negative factors.
    fn _product(exponent: i64, logarithm: f64, negatives: i64) -> f64 {
        let whole = if logarithm.is_finite() { logarithm.round() } else { 0.0 };
        let magnitude = libm::scalbn(libm::exp2(logarithm - whole), (exponent as f64 + whole) as i32);
        // The logarithms leave noise in the last digits, which would show in a product of small integers.
        let magnitude = format!("{magnitude:.14e}").parse().unwrap_or(magnitude);
        if negatives % 2 == 0 { magnitude } else { -magnitude }
    }
);

fn correlation(covariance: f64, variance_y: f64, variance_x: f64) -> f64 {
    let spread = variance_y.sqrt() * variance_x.sqrt();
    if spread == 0.0 { f64::NAN } else { (covariance / spread).clamp(-1.0, 1.0) }
}

fn third_moment(mean: f64, variance: f64, with_square: f64) -> f64 {
    with_square - 2.0 * mean * variance
}

fn split_near_one(x: f64) -> (f64, i32) {
    let (mantissa, exponent) = libm::frexp(x.abs());
    if mantissa < std::f64::consts::FRAC_1_SQRT_2 { (mantissa * 2.0, exponent - 1) } else { (mantissa, exponent) }
}
