//! Arithmetic that several layers share.

pub(crate) fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The least that a positive relative weight can be: 2^-900.
pub(crate) const LEAST_RELATIVE_WEIGHT: f64 = f64::from_bits((1023 - 900) << 52);

/// The weights times a power of two that brings the largest near 1. Their ratios stay exact down
/// to [`LEAST_RELATIVE_WEIGHT`], and no sum or quotient of them can overflow.
pub(crate) fn relative_weights(weights: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let (_, exponent) = libm::frexp(weights.clone().fold(0.0, f64::max));
    // In two halves, since the whole factor may be too large for a double.
    let [high, low] = [exponent / 2, exponent - exponent / 2].map(|half| libm::ldexp(1.0, -half));
    let scaled = |weight: f64| (weight * high * low).max(LEAST_RELATIVE_WEIGHT);
    weights.map(|weight| if weight > 0.0 { scaled(weight) } else { 0.0 }).collect()
}
