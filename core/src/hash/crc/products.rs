//! The CRC-32 of keys of up to [`LONGEST`] bytes, with no branch on their length.
//!
//! A CRC is the sum of a key's words, each times a power of x that depends only on how far the
//! word is from the key's end. Polynomials here have their highest power in the lowest bit.

use super::ByteMap;
use crate::simd::carryless::{Carryless, Wide, prefetch};
use crate::simd::{Backend, Enabled, One};

const LONGEST: usize = 256;
const WORDS: usize = LONGEST / 8;

const POLYNOMIAL: u64 = 0x1_db71_0641;
/// Times the polynomial it is 1, in the low 64 bits.
const INVERSE: u64 = 0xb4e5_b025_f701_1641;

/// The factor of a word that starts `rest` bytes from the end is at `[rest % 8][WORDS - rest / 8]`,
/// so that those of a key's words follow one another. It is x^(8 rest - 33): a word spans 64 bits,
/// the CRC adds 32, and a product adds one.
static FACTORS: [[[u32; 2]; 2 * WORDS]; 8] = {
    let (mut factors, mut power, mut count) = ([[[0; 2]; 2 * WORDS]; 8], 1 << 31, 0);
    while count < 33 {
        (power, count) = (power << 1 ^ ((power >> 31) * POLYNOMIAL), count + 1);
    }
    let mut bits = 0;
    while bits <= 8 * LONGEST {
        if bits % 8 == 0 {
            factors[bits / 8 % 8][WORDS - bits / 64][0] = power as u32;
        }
        (power, bits) = ((power ^ ((power & 1) * POLYNOMIAL)) >> 1, bits + 1);
    }
    factors
};

/// As [`super::Crc32::resume_each`], or `None` if the CPU has no wide products.
#[inline(always)]
pub(super) fn resume_each<M: ByteMap>(
    backend: Backend,
    crc: u32,
    keys: &[&[u8]],
    limit: usize,
    one: impl Fn(&[u8]) -> [u32; 1],
    visit: impl FnMut(usize, [u32; 1]),
) -> Option<()> {
    match backend.enabled() {
        Enabled::Avx512(proof) => {
            each::<M, _>(Carryless::detect(proof.zero())?, crc, keys, limit, one, visit)
        }
        Enabled::Avx2(proof) => {
            each::<M, _>(Carryless::detect(proof.zero())?, crc, keys, limit, one, visit)
        }
        _ => return None,
    }
    Some(())
}

#[inline(always)]
fn each<M: ByteMap, R: Wide>(
    cpu: Carryless<R>,
    crc: u32,
    keys: &[&[u8]],
    limit: usize,
    one: impl Fn(&[u8]) -> [u32; 1],
    mut visit: impl FnMut(usize, [u32; 1]),
) {
    cpu.run(
        #[inline(always)]
        || {
            let longest = keys.iter().map(|key| key.len()).max().unwrap_or(0);
            let room = longest.min(limit).clamp(1, LONGEST).next_multiple_of(Carryless::<R>::BLOCK);
            for (place, key) in keys.iter().enumerate() {
                if let Some(later) = keys.get(place + 12) {
                    prefetch(later, room);
                }
                let key = &key[..key.len().min(limit)];
                visit(
                    place,
                    if key.len() <= room {
                        [resume::<M, R>(cpu, crc, key, room)]
                    } else {
                        one(key)
                    },
                );
            }
        },
    );
}

/// Every key takes the same steps, which are enough for `room` bytes.
#[inline(always)]
fn resume<M: ByteMap, R: Wide>(cpu: Carryless<R>, crc: u32, key: &[u8], room: usize) -> u32 {
    let factors = &FACTORS[key.len() % 8][WORDS - key.len() / 8..][..room / 8];
    let mut sum = cpu.sum(
        key,
        #[inline(always)]
        |words| M::apply(words),
        !crc,
        factors.as_flattened(),
    );
    if R::GRAIN > 1 {
        // The bytes after the last whole grain are a word of their own.
        let short = || key.iter().fold(0, |word, &byte| word >> 8 | u32::from(byte) << 24);
        let end = key.last_chunk().map_or_else(short, |&end| u32::from_le_bytes(end));
        let rest = key.len() % R::GRAIN;
        let word = M::apply(One(end)).0.unbounded_shr(32 - 8 * rest as u32);
        sum = sum.plus_product(word, FACTORS[rest][WORDS][0]);
    }
    !sum.reduced(POLYNOMIAL, INVERSE)
}
