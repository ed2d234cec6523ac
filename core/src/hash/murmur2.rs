//! 32-bit MurmurHash2 in lanes. Single keys go to the crate.

use super::lanes::{Kernel, KeyLanes};
use crate::simd::Vector;

const FACTOR: u32 = 0x5bd1_e995;

pub(crate) struct Murmur2 {
    pub seed: u32,
    /// What each byte of the key adds to the seed.
    pub seed_per_byte: u32,
}

impl Kernel<1> for Murmur2 {
    #[inline(always)]
    fn one(&self, key: &[u8]) -> [u32; 1] {
        let seed = self.seed_per_byte.wrapping_mul(key.len() as u32).wrapping_add(self.seed);
        [::murmur2::murmur2(key, seed)]
    }

    #[inline(always)]
    fn lanes<V: Vector>(&self, keys: &KeyLanes<V>) -> [V; 1] {
        let lens = keys.lens;
        let hash = keys.fold_words(
            (lens * self.seed_per_byte + self.seed) ^ lens,
            #[inline(always)]
            |hash, word, offset| {
                let product = word * FACTOR;
                let after_word = (hash * FACTOR) ^ ((product ^ product >> 24) * FACTOR);
                if offset + 4 <= keys.shortest {
                    return after_word;
                }
                let (start, after_tail) = (lens.splat(offset as u32), (hash ^ word) * FACTOR);
                lens.if_at_most(start, hash, lens.if_at_most(start + 3, after_tail, after_word))
            },
        );
        let hash = (hash ^ hash >> 13) * FACTOR;
        [hash ^ hash >> 15]
    }
}
