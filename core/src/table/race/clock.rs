//! When a node reaches its k-th slot. Only IEEE 754's four basic operations are used, so every
//! CPU and maths library gives the same bits.

use std::convert::identity;
use std::f64::consts::{LN_2, SQRT_2};

use crate::simd::Vector;

/// The natural logarithm of a number in (0, 1], to about 1e-12.
#[inline]
fn ln(x: f64) -> f64 {
    // x = mantissa * 2^exponent, with the mantissa in [sqrt(1/2), sqrt(2)).
    let exponent = (x.to_bits() as i64 - (SQRT_2 / 2.0).to_bits() as i64) >> 52;
    let mantissa = f64::from_bits((x.to_bits() as i64 - (exponent << 52)) as u64);
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    let series = [11.0, 9.0, 7.0, 5.0, 3.0, 1.0]
        .iter()
        .fold(1.0 / 13.0, |sum, odd| sum * (z * z) + 1.0 / odd);
    exponent as f64 * LN_2 + 2.0 * z * series
}

#[derive(Clone, Copy)]
pub(super) struct Clock {
    slot_width: f64,
}

impl Clock {
    pub fn new(bits: u32) -> Self {
        Self { slot_width: 1.0 / (1_u64 << bits) as f64 }
    }

    /// The part of all slots that lies behind a node at this step. Its time at weight 1 is more.
    #[inline(always)]
    pub fn progress(self, step: u32) -> f64 {
        (f64::from(step) + 0.5) * self.slot_width
    }

    /// Over a random step this is exponential, which makes the chance to be first equal to a
    /// node's part of the weight. It rises strictly with the step.
    #[inline]
    pub fn time(self, step: u32, weight: f64) -> f64 {
        -ln(1.0 - self.progress(step)) / weight
    }

    /// The least and the most that half the time at weight 1 can be, with room for the rounding
    /// of one more product. This is the series of atanh, in `f32` lanes.
    #[inline(always)]
    pub fn bounds<V: Vector>(self, step: V) -> [V; 2] {
        let float = identity(
            #[inline(always)]
            |number: f32| step.splat(number.to_bits()),
        );
        let whole =
            (step >> 16).to_float().float_mul(float(65536.0)).float_add((step & 0xffff).to_float());
        let progress = whole.float_add(float(0.5)).float_mul(float(self.slot_width as f32));
        let z = progress.float_div(float(2.0).float_add(progress | float(-0.0)));
        let square = z.float_mul(z);
        let fourth = square.float_mul(square);
        let series = float(1.0)
            .float_add(square.float_mul(float(1.0 / 3.0)))
            .float_add(fourth.float_mul(float(0.2)));
        let rest = float(11.0).float_mul(fourth).float_mul(fourth);
        [
            z.float_mul(series.float_add(float(-1e-5))),
            z.float_mul(series.float_add(float(1e-4)).float_add(rest)),
        ]
    }

    /// How many steps a node has taken at a time. The estimate is good to far less than a hundredth
    /// of a step, so only one that close to a whole number needs the clock.
    #[inline(always)]
    pub fn steps_by(self, weight: f64, now: f64) -> u32 {
        let slots = self.slot_width.recip() as u32;
        let estimate = -libm::expm1(-now * weight) * f64::from(slots) + 0.5;
        let mut steps = estimate as u32;
        if (0.01..0.99).contains(&(estimate - f64::from(steps))) {
            return steps;
        }
        while steps < slots && self.time(steps, weight) <= now {
            steps += 1;
        }
        while steps > 0 && self.time(steps - 1, weight) > now {
            steps -= 1;
        }
        steps
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::One;

    #[test]
    fn the_bounds_hold_with_room_to_spare() {
        for bits in [8, 13, 20, 32] {
            let (clock, last) = (Clock::new(bits), u32::MAX >> (32 - bits));
            let ends = (0..256).flat_map(|step| [step, last - step]);
            for step in (0..=last).step_by(1 << bits.saturating_sub(20)).chain(ends) {
                let [least, most] =
                    clock.bounds(One(step)).map(|bound| f64::from(f32::from_bits(bound.0)));
                let half = clock.time(step, 2.0);
                assert!(
                    least * (1.0 + 1e-6) < half && half < most * (1.0 - 1e-6),
                    "{bits}, {step}"
                );
            }
        }
    }

    #[test]
    fn steps_are_counted_as_the_clock_has_them() {
        let mut rng = fastrand::Rng::with_seed(2);
        for bits in [8, 20, 26] {
            let (clock, slots) = (Clock::new(bits), 1 << bits);
            for _ in 0..50_000 {
                let (weight, step) = (rng.f64() + 1e-3, rng.u32(..slots) >> rng.u32(..bits));
                let time = clock.time(step, weight);
                for now in [time, time.next_down(), time * rng.f64() * 20.0] {
                    let steps = clock.steps_by(weight, now);
                    assert!(steps == 0 || clock.time(steps - 1, weight) <= now);
                    assert!(steps == slots || clock.time(steps, weight) > now);
                }
            }
        }
    }

    #[test]
    fn time_is_the_logarithm_and_rises_with_every_step() {
        let (clock, mut rng) = (Clock::new(32), fastrand::Rng::with_seed(1));
        let joints = (0..31).flat_map(|power| {
            let step = ((1.0 - SQRT_2 / 2.0 / f64::from(1 << power)) * 2_f64.powi(32)) as u32;
            [step - 2, step - 1, step]
        });
        for step in joints.chain([0, u32::MAX - 1]).chain((0..100_000).map(|_| rng.u32(..u32::MAX)))
        {
            let expected = -(-clock.progress(step)).ln_1p();
            assert!((clock.time(step, 1.0) / expected - 1.0).abs() < 1e-11, "{step}");
            assert!(clock.time(step, 3.0) < clock.time(step + 1, 3.0), "{step}");
        }
    }
}
