//! The order in which a node visits the slots: a permutation that can be run both ways.

use xxhash_rust::xxh3::xxh3_64;

use crate::hash::mix64;
use crate::simd::Vector;

pub(super) const ROUNDS: usize = 4;
const FACTORS: [u32; ROUNDS] = [0x9e37_79b1, 0x85eb_ca6b, 0xc2b2_ae35, 0x27d4_eb2f];
const INVERSES: [u32; ROUNDS] =
    [inverse(FACTORS[0]), inverse(FACTORS[1]), inverse(FACTORS[2]), inverse(FACTORS[3])];

/// The inverse of an odd number modulo 2^32, which is its power 2^31 - 1.
const fn inverse(odd: u32) -> u32 {
    odd.wrapping_pow(u32::MAX >> 1)
}

/// What makes one node's permutation its own.
pub(super) type Keys = [u32; ROUNDS];

pub(super) fn keys(name: &str) -> Keys {
    let seed = xxh3_64(name.as_bytes());
    std::array::from_fn(|round| mix64(seed, round as u64) as u32)
}

/// The permutations of the numbers below 2^bits.
#[derive(Clone, Copy)]
pub(super) struct Permutations {
    mask: u32,
    /// At least half of the bits, which makes the shift-and-XOR its own inverse.
    shift: u32,
}

impl Permutations {
    pub fn new(bits: u32) -> Self {
        Self { mask: u32::MAX >> (32 - bits), shift: bits.div_ceil(2) }
    }

    /// The step at which a node visits `slot`.
    #[inline(always)]
    pub fn step<V: Vector>(self, keys: [V; ROUNDS], slot: V) -> V {
        let mut x = slot;
        for round in 0..ROUNDS {
            x = ((x + keys[round]) * FACTORS[round]) & self.mask;
            x = x ^ x >> self.shift;
        }
        x
    }

    /// The slot that a node visits at `step`.
    #[inline(always)]
    pub fn slot<V: Vector>(self, keys: Keys, step: V) -> V {
        let mut x = step;
        for round in (0..ROUNDS).rev() {
            x = x ^ x >> self.shift;
            x = (x * INVERSES[round] - keys[round]) & self.mask;
        }
        x
    }
}
