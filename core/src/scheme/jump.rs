//! Jump consistent hash (Lamping and Veach, 2014), as published and as Guava computes it.
//!
//! Neither knows of down nodes. Their keys alone move, by jumping again with a remixed key.

use super::balanced::rendezvous;
use super::prelude::*;
use crate::Options;
use crate::hash::Xxh3;
use crate::lookup::{Draw, Drawn, mix64};

pub const PAPER: Scheme = Scheme {
    weights: Weights::Equal,
    order: Order::Places,
    integer_keys: true,
    settle: Some(only_the_end_changes),
    ..Scheme::new(
        "jump",
        "jump consistent hash as published; the PyPI package jump-consistent-hash",
        |pool| build(pool, |next, draw| next * (TWO_TO_31 / f64::from(draw))),
    )
};

pub const GUAVA: Scheme = Scheme {
    name: "guava",
    matches: "Guava's Hashing.consistentHash",
    // Guava's top draw overflows to a negative number, which ends the search.
    build: |pool| {
        build(pool, |next, draw| {
            if draw == 1 << 31 { f64::INFINITY } else { next / (f64::from(draw) / TWO_TO_31) }
        })
    },
    ..PAPER
};

const TWO_TO_31: f64 = (1_u32 << 31) as f64;

/// `propose` takes the number after the current bucket and a draw from 1 to 2^31.
fn build(pool: &Pool, propose: impl Fn(f64, u32) -> f64 + Send + Sync + 'static) -> Built {
    let jump = Jump { buckets: pool.members.len() as u64, propose };
    Ok(Box::new(Route { hash: Xxh3, lookup: Drawn::new(jump, rendezvous(pool), pool) }))
}

struct Jump<F> {
    buckets: u64,
    propose: F,
}

impl<F: Fn(f64, u32) -> f64 + Send + Sync + 'static> Draw for Jump<F> {
    #[inline]
    fn draw(&self, key: u64, turn: u64) -> Owner {
        let mut state = if turn == 0 { key } else { mix64(key, turn) };
        let mut bucket = 0;
        loop {
            state = state.wrapping_mul(2_862_933_555_777_941_757).wrapping_add(1);
            let (next, draw) = (bucket as u32 + 1, (state >> 33) as u32 + 1);
            let proposal =
                quick_proposal(next, draw).unwrap_or_else(|| self.exact_proposal(next, draw));
            if proposal >= self.buckets {
                return bucket as Owner;
            }
            bucket = proposal;
        }
    }

    fn cost(&self) -> usize {
        16
    }
}

impl<F: Fn(f64, u32) -> f64> Jump<F> {
    #[cold]
    fn exact_proposal(&self, next: u32, draw: u32) -> u64 {
        (self.propose)(next.into(), draw) as u64
    }
}

/// The floor of next * 2^31 / draw, unless that is so near a whole number that the program's
/// rounding decides. Fixed point keeps slow conversions out of the chain from bucket to bucket.
#[inline]
fn quick_proposal(next: u32, draw: u32) -> Option<u64> {
    // The reciprocal is off by less than 1, and `next` is at most 2^16.
    const DOUBT: u64 = 1 << 17;
    // Adding this leaves a number in the low bits, or if it is larger, one past every bucket.
    const ROUNDER: f64 = (1_u64 << 52) as f64;
    let reciprocal =
        (TWO_TO_31 * TWO_TO_31 / f64::from(draw) + ROUNDER).to_bits() - ROUNDER.to_bits();
    let scaled = reciprocal.checked_mul(next.into())?;
    (scaled.wrapping_add(DOUBT) % (1 << 31) >= 2 * DOUBT).then_some(scaled >> 31)
}

fn only_the_end_changes(before: Option<&[Node]>, nodes: &mut [Node], _: &Options) -> Result<()> {
    for (old, new) in before.unwrap_or_default().iter().zip(&*nodes) {
        ensure!(
            old.name == new.name,
            "removing {:?} would renumber the buckets after it and move their keys: only the last can be removed. \
             Use `with_down`, which moves only that node's keys",
            old.name
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quick_proposal_is_that_of_both_programs() {
        let mut rng = fastrand::Rng::with_seed(1);
        assert!(quick_proposal(1, 3).is_none_or(|bucket| bucket > 1 << 16));
        for _ in 0..500_000 {
            let (next, bucket) = (rng.u32(1..=1 << 16), rng.u64(1..=1 << 16));
            // Draws on both sides of a bucket's edge, and a little way off.
            let edge = (u64::from(next) << 31) / bucket;
            let draw = (edge + rng.u64(..8)).saturating_sub(4).clamp(1, 1 << 31) as u32;
            let Some(quick) = quick_proposal(next, draw) else { continue };
            let (next, draw) = (f64::from(next), f64::from(draw));
            assert_eq!(
                [quick; 2],
                [next * (TWO_TO_31 / draw), next / (draw / TWO_TO_31)].map(|x| x as u64)
            );
        }
    }
}
