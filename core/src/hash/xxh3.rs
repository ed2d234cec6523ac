//! The inverse of XXH3-64 on eight bytes, which lets an integer key stand for its own hash.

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
    use xxhash_rust::xxh3::xxh3_64;

    use super::*;

    #[test]
    fn the_preimage_hashes_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        for hash in (0..10_000).map(|_| rng.u64(..)).chain([0, 1, u64::MAX]) {
            assert_eq!(xxh3_64(&xxh3_preimage(hash)), hash);
        }
    }
}
