//! Jump consistent hash (Lamping and Veach, 2014).

use super::Draw;
use crate::hash::mix64;
use crate::members::NodeIndex;
use crate::simd::Backend;

const TWO_TO_31: f64 = (1_u32 << 31) as f64;
/// That of the paper's generator of random numbers.
const MULTIPLIER: u64 = 2_862_933_555_777_941_757;

/// How a program rounds on its way to the next bucket.
pub(crate) trait Rounding: Send + Sync + 'static {
    /// `next` is the number after the current bucket, and `draw` is from 1 to 2^31.
    fn propose(next: f64, draw: f64) -> f64;
}

pub(crate) struct Paper;

impl Rounding for Paper {
    #[inline(always)]
    fn propose(next: f64, draw: f64) -> f64 {
        next * (TWO_TO_31 / draw)
    }
}

pub(crate) struct Guava;

impl Rounding for Guava {
    #[inline(always)]
    fn propose(next: f64, draw: f64) -> f64 {
        // Its top draw overflows to a negative number, which ends the search.
        let proposal = next / (draw / TWO_TO_31);
        if draw == TWO_TO_31 { f64::INFINITY } else { proposal }
    }
}

pub(crate) struct Jump<R> {
    buckets: f64,
    /// How many jumps end nearly every search.
    usual_jumps: u32,
    rounding: std::marker::PhantomData<R>,
}

impl<R: Rounding> Jump<R> {
    pub fn new(buckets: usize) -> Self {
        // The mean is ln(buckets) + 0.6, and the variance a little less.
        let usual_jumps = 3 + buckets.max(1).ilog2() * 7 / 8;
        Self { buckets: buckets as f64, usual_jumps, rounding: std::marker::PhantomData }
    }

    /// Searches for `N` keys side by side. Proposals only rise, so a search that has ended can
    /// run on, and the only branch is whether all have.
    #[inline(always)]
    fn search<const N: usize>(&self, mut states: [u64; N]) -> [f64; N] {
        // A number below 2^52 goes into a double by way of its bits.
        const TWO_TO_52: f64 = (1_u64 << 52) as f64;
        let (mut proposals, mut buckets) = ([0.0; N], [0.0; N]);
        for jumps in 1.. {
            let mut unfinished = 0_u64;
            for key in 0..N {
                states[key] = states[key].wrapping_mul(MULTIPLIER).wrapping_add(1);
                let draw =
                    f64::from_bits(TWO_TO_52.to_bits() | states[key] >> 33) - (TWO_TO_52 - 1.0);
                proposals[key] = R::propose(proposals[key] + 1.0, draw).floor();
                let within = proposals[key] < self.buckets;
                buckets[key] = f64::from_bits(std::hint::select_unpredictable(
                    within,
                    proposals[key].to_bits(),
                    f64::to_bits(buckets[key]),
                ));
                unfinished |= u64::from(within);
            }
            if jumps >= self.usual_jumps && unfinished == 0 {
                break;
            }
        }
        buckets
    }
}

impl<R: Rounding> Draw for Jump<R> {
    #[inline]
    fn draw(&self, key: u64, turn: u64) -> NodeIndex {
        let state = if turn == 0 { key } else { mix64(key, turn) };
        Backend::current().run(
            #[inline(always)]
            || self.search([state])[0] as NodeIndex,
        )
    }

    fn first_draws(&self, keys: &[u64], out: &mut [NodeIndex]) {
        const AT_ONCE: usize = 32;
        let ((groups, rest), (outs, last)) =
            (keys.as_chunks::<AT_ONCE>(), out.as_chunks_mut::<AT_ONCE>());
        Backend::current().run(
            #[inline(always)]
            || {
                for (&keys, out) in groups.iter().zip(outs) {
                    for (out, bucket) in out.iter_mut().zip(self.search(keys)) {
                        *out = (bucket + (1_u64 << 52) as f64).to_bits() as NodeIndex;
                    }
                }
            },
        );
        last.iter_mut().zip(rest).for_each(|(out, &key)| *out = self.draw(key, 0));
    }

    fn cost(&self) -> usize {
        16
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The paper's loop, with the program's own expression for the next bucket.
    fn plain(mut key: u64, buckets: usize, next: fn(i64, u64) -> i64) -> NodeIndex {
        let (mut bucket, mut proposal) = (0, 0);
        while (0..buckets as i64).contains(&proposal) {
            bucket = proposal;
            key = key.wrapping_mul(MULTIPLIER).wrapping_add(1);
            proposal = next(bucket, key);
        }
        bucket as NodeIndex
    }

    /// A key whose first draw is this one, from 1 to 2^31.
    fn key_that_draws(draw: u64) -> u64 {
        let inverse = (0..6).fold(1_u64, |inverse, _| {
            inverse.wrapping_mul(2_u64.wrapping_sub(MULTIPLIER.wrapping_mul(inverse)))
        });
        ((draw - 1) << 33).wrapping_sub(1).wrapping_mul(inverse)
    }

    fn check<R: Rounding>(next: fn(i64, u64) -> i64) {
        let mut rng = fastrand::Rng::with_seed(1);
        for buckets in (1..200).chain([1000, 4096, 65_535]) {
            // Draws at the ends of their range, and on both sides of a bucket's edge.
            let edge = (1 << 31) / rng.u64(2..=buckets as u64 + 1);
            let draws = [1, edge - 1, edge, edge + 1, (1 << 31) - 1, 1 << 31];
            let mut keys: Vec<u64> = (0..150).map(|_| rng.u64(..)).collect();
            keys.splice(..0, draws.map(key_that_draws));

            let (jump, mut batch) = (Jump::<R>::new(buckets), vec![0; keys.len()]);
            jump.first_draws(&keys, &mut batch);
            for (&key, batched) in keys.iter().zip(batch) {
                let expected = plain(key, buckets, next);
                assert_eq!([jump.draw(key, 0), batched], [expected; 2], "{key}, {buckets}");
            }
        }
    }

    #[test]
    fn single_keys_and_batches_follow_the_papers_loop() {
        check::<Paper>(|bucket, key| {
            ((bucket + 1) as f64 * (TWO_TO_31 / ((key >> 33) + 1) as f64)) as i64
        });
    }

    #[test]
    fn and_guavas_with_its_32_bit_draw() {
        check::<Guava>(|bucket, key| {
            let draw = f64::from(((key >> 33) as i32).wrapping_add(1)) / TWO_TO_31;
            (((bucket + 1) as f64 / draw) as i32).into()
        });
    }
}
