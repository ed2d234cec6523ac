//! The steps of 32-bit MurmurHash3, for a scheme that stops it part-way and goes on in lanes.

use crate::simd::Vector;

#[inline(always)]
pub(crate) fn scramble<V: Vector>(word: V) -> V {
    (word * 0xcc9e_2d51).rotate_left(15) * 0x1b87_3593
}

/// The state after a whole word, which has been through [`scramble`].
#[inline(always)]
pub(crate) fn absorb<V: Vector>(state: V, scrambled: V) -> V {
    (state ^ scrambled).rotate_left(13) * 5 + 0xe654_6b64
}

/// The hash, from the state, the scrambled last bytes, and the length.
#[inline(always)]
pub(crate) fn finish<V: Vector>(state: V, scrambled_tail: V, len: V) -> V {
    let x = state ^ scrambled_tail ^ len;
    let x = (x ^ x >> 16) * 0x85eb_ca6b;
    let x = (x ^ x >> 13) * 0xc2b2_ae35;
    x ^ x >> 16
}
