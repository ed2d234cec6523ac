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

/// The permutations of the numbers below 2^bits. They work in the high bits of a word, where a
/// product needs no mask.
#[derive(Clone, Copy)]
pub(super) struct Permutations {
    /// How many low bits of the word are left.
    pub spare: u32,
    /// At least half of the bits, which makes the shift-and-XOR its own inverse.
    shift: u32,
}

impl Permutations {
    pub fn new(bits: u32) -> Self {
        Self { spare: 32 - bits, shift: bits.div_ceil(2) }
    }

    /// A round adds a key and then multiplies, so each key is multiplied here once for all. `tag`
    /// must fit the spare bits.
    pub fn keys(self, name: &str, tag: u32) -> Keys {
        let seed = xxh3_64(name.as_bytes());
        let mut keys: Keys = std::array::from_fn(|round| {
            (mix64(seed, round as u64) as u32).wrapping_mul(FACTORS[round]) << self.spare
        });
        keys[ROUNDS - 1] |= tag;
        keys
    }

    #[inline(always)]
    fn high_bits(self) -> u32 {
        u32::MAX << self.spare
    }

    #[inline(always)]
    fn fold<V: Vector>(self, x: V) -> V {
        x ^ (x >> self.shift) & self.high_bits()
    }

    /// The step at which a node visits `slot`, above the tag of its keys.
    #[inline(always)]
    pub fn tagged_step<V: Vector>(self, keys: [V; ROUNDS], slot: V) -> V {
        let mut x = slot << self.spare;
        for round in 0..ROUNDS {
            x = self.fold(x * FACTORS[round] + keys[round]);
        }
        x
    }

    #[inline(always)]
    pub fn tag<V: Vector>(self, tagged_step: V) -> V {
        tagged_step & !self.high_bits()
    }

    /// The step at which a node visits `slot`.
    #[inline(always)]
    pub fn step<V: Vector>(self, keys: [V; ROUNDS], slot: V) -> V {
        self.tagged_step(keys, slot) >> self.spare
    }

    /// The slot that a node visits at `step`.
    #[inline(always)]
    pub fn slot<V: Vector>(self, keys: [V; ROUNDS], step: V) -> V {
        let mut x = step << self.spare | self.tag(keys[ROUNDS - 1]);
        for round in (0..ROUNDS).rev() {
            x = (self.fold(x) - keys[round]) * INVERSES[round];
        }
        x >> self.spare
    }
}
