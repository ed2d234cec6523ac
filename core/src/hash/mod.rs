//! Hash functions, for one key and for a batch. Standard ones come from crates; here are those
//! that programs altered, and the forms that hash many keys at once in SIMD lanes.

pub(crate) mod bytewise;
pub(crate) mod crc;
mod digest;
mod hash32;
pub(crate) mod lanes;
pub(crate) mod md5;
pub(crate) mod murmur2;
pub(crate) mod murmur3;
pub(crate) mod murmur64;
mod pieces;
pub(crate) mod sha;
pub(crate) mod spooky;
#[cfg(test)]
mod tests;
pub(crate) mod variants;
mod xxh3;

pub use hash32::Hash32;
pub use lanes::Char;
pub(crate) use pieces::Pieces;
pub(crate) use xxh3::xxh3_preimage;

/// How many keys go through a hash at once: a multiple of every vector's width.
pub const BATCH: usize = 192;

/// Output number `turn` of SplitMix64 seeded with `seed`.
#[inline(always)]
pub(crate) fn mix64(seed: u64, turn: u64) -> u64 {
    let x = seed.wrapping_add((turn + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

/// A batch, for a hash that gains nothing from lanes.
#[inline(always)]
pub(crate) fn one_by_one<P>(keys: &[&[u8]], out: &mut [P; BATCH], hash: impl Fn(&[u8]) -> P) {
    for (out, key) in out.iter_mut().zip(keys) {
        *out = hash(key);
    }
}
