//! Key hashes of 64 bits and more.

use xxhash_rust::{xxh3::xxh3_64, xxh64::xxh64};

use super::{KeyHash, Space, md5};
use crate::simd::Backend;

/// XXH3-64, the key hash of our own schemes.
pub(crate) struct Xxh3;

impl KeyHash for Xxh3 {
    type Position = u64;

    #[inline]
    fn hash(&self, key: &[u8]) -> u64 {
        xxh3_64(key)
    }

    fn of_xxh3(&self, hash: u64) -> u64 {
        hash
    }

    fn space(&self) -> Space {
        Space::new("XXH3", u64::MAX)
    }
}

/// XXH64 with seed 0, as Envoy hashes a header.
pub(crate) struct Xxh64;

impl KeyHash for Xxh64 {
    type Position = u64;

    #[inline]
    fn hash(&self, key: &[u8]) -> u64 {
        xxh64(key, 0)
    }

    fn space(&self) -> Space {
        Space::new("XXH64", u64::MAX)
    }
}

/// The whole MD5 digest, big-endian.
pub(crate) struct Md5Wide;

impl KeyHash for Md5Wide {
    type Position = u128;

    fn hash(&self, key: &[u8]) -> u128 {
        md5::big_endian(md5::digest(key))
    }

    fn hash_many(&self, keys: &[&[u8]], out: &mut [u128]) {
        let digests = md5::Digests::of(keys, Backend::best());
        for (index, out) in out[..keys.len()].iter_mut().enumerate() {
            *out = md5::big_endian(digests.get(index));
        }
    }

    fn space(&self) -> Space {
        Space::new("Md5Wide", u128::MAX)
    }
}

/// The eight bytes whose XXH3-64 is `hash`. On eight bytes that function is a permutation,
/// and this undoes its steps in reverse order.
pub(crate) fn xxh3_preimage(hash: u64) -> [u8; 8] {
    const INVERSE_FACTOR: u64 = 0x02ab_9c72_0d10_24ad;
    const SECRET: u64 = 0x1cad_21f7_2c81_017c ^ 0xdb97_9083_e96d_d4de;

    let mut x = (hash ^ hash >> 28 ^ hash >> 56).wrapping_mul(INVERSE_FACTOR);
    x = (x ^ ((x >> 35) + 8)).wrapping_mul(INVERSE_FACTOR);
    // The rotation step repeats after 64 applications; doubling its shifts squares it.
    for power in 0..6 {
        x ^= x.rotate_left(49 << power) ^ x.rotate_left(24 << power);
    }
    (x ^ SECRET).rotate_left(32).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_preimage_hashes_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        for hash in (0..10_000).map(|_| rng.u64(..)).chain([0, 1, u64::MAX]) {
            assert_eq!(xxh3_64(&xxh3_preimage(hash)), hash);
        }
    }
}
