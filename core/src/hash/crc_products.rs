//! The CRC-32 of keys of any length up to [`LONGEST`], with no branch on the length.
//!
//! A CRC is the sum of a key's words, each times a power of x that depends only on how far the
//! word is from the key's end. Polynomials here have their highest power in the lowest bit.

use super::crc::ByteMap;
use crate::simd::Carryless;

pub(super) const LONGEST: usize = 256;
const WORDS: usize = LONGEST / 8;

const POLYNOMIAL: u64 = 0x1_db71_0641;
/// Times the polynomial it is 1, in the low 64 bits.
const INVERSE: u64 = 0xb4e5_b025_f701_1641;

/// The factor of a word that starts `rest` bytes from the end is at `[rest % 8][WORDS - rest / 8]`,
/// so that those of a key's words follow one another. It is x^(8 rest - 33): a word spans 64 bits,
/// the CRC adds 32, and a product adds one.
static FACTORS: [[u64; 2 * WORDS]; 8] = {
    let (mut factors, mut power, mut count) = ([[0; 2 * WORDS]; 8], 1 << 31, 0);
    while count < 33 {
        (power, count) = (power << 1 ^ ((power >> 31) * POLYNOMIAL), count + 1);
    }
    let mut bits = 0;
    while bits <= 8 * LONGEST {
        if bits % 8 == 0 {
            factors[bits / 8 % 8][WORDS - bits / 64] = power;
        }
        (power, bits) = ((power ^ ((power & 1) * POLYNOMIAL)) >> 1, bits + 1);
    }
    factors
};

/// Goes on from `crc` over a key of at most `longest` bytes, which is at most [`LONGEST`].
#[inline(always)]
pub(super) fn resume<M: ByteMap>(cpu: Carryless, crc: u32, key: &[u8], longest: usize) -> u32 {
    let factors = FACTORS[key.len() % 8][WORDS - key.len() / 8..].as_chunks().0;
    let factors = &factors[..longest.div_ceil(Carryless::BLOCK).max(1)];
    !cpu.reduced_sum(
        key,
        #[inline(always)]
        |words| M::apply(words),
        !crc,
        factors,
        [POLYNOMIAL, INVERSE],
    )
}
