//! SHA-1 and SHA-256 (FIPS 180-4) in lanes. Single keys go to the crates.

use sha2::Digest;

use super::digest::{Endian, digest};
use super::lanes::{Kernel, KeyLanes};
use crate::simd::Vector;

fn big_endian_words<const WORDS: usize>(digest: &[u8]) -> [u32; WORDS] {
    std::array::from_fn(|word| u32::from_be_bytes(digest.as_chunks().0[word]))
}

/// The digest as five big-endian words.
pub(crate) struct Sha1;

impl Kernel<5> for Sha1 {
    fn one(&self, key: &[u8]) -> [u32; 5] {
        big_endian_words(&sha1::Sha1::digest(key))
    }

    #[inline(always)]
    fn lanes<V: Vector>(&self, keys: &KeyLanes<V>) -> [V; 5] {
        const INITIAL: [u32; 5] = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476, 0xc3d2_e1f0];
        digest(
            keys,
            Endian::Big,
            INITIAL,
            #[inline(always)]
            |state, words| sha1_block(state, words),
        )
    }

    #[inline(always)]
    fn suits<V: Vector>(&self, _longest: usize) -> bool {
        beats_sha_instructions::<V>()
    }
}

/// CPUs with registers of only four lanes do better with their own SHA instructions.
fn beats_sha_instructions<V: Vector>() -> bool {
    V::LANES > 16
}

#[inline(always)]
fn sha1_block<V: Vector>(
    [mut a, mut b, mut c, mut d, mut e]: [V; 5],
    words: &mut [V; 16],
) -> [V; 5] {
    for t in 0..80 {
        if t >= 16 {
            let earlier = words[(t - 3) % 16] ^ words[(t - 8) % 16] ^ words[(t - 14) % 16];
            words[t % 16] = (earlier ^ words[t % 16]).rotate_left(1);
        }
        let mixed = match t / 20 {
            0 => ((c ^ d) & b ^ d) + 0x5a82_7999,
            1 => (b ^ c ^ d) + 0x6ed9_eba1,
            2 => (b & c | (b | c) & d) + 0x8f1b_bcdc,
            _ => (b ^ c ^ d) + 0xca62_c1d6,
        };
        (a, b, c, d, e) =
            (a.rotate_left(5) + mixed + e + words[t % 16], a, b.rotate_left(30), c, d);
    }
    [a, b, c, d, e]
}

/// The first 32 bits after the point of the square or cube roots of the first `N` primes.
const fn roots_of_primes<const N: usize>(degree: u32) -> [u32; N] {
    let (mut roots, mut found, mut number) = ([0; N], 0, 2_u128);
    while found < N {
        let mut divisor = 2;
        while number % divisor != 0 {
            divisor += 1;
        }
        if divisor == number {
            let (mut root, mut bit) = (0_u128, 1 << 40);
            while bit > 0 {
                if (root + bit).pow(degree) <= number << (32 * degree) {
                    root += bit;
                }
                bit /= 2;
            }
            (roots[found], found) = (root as u32, found + 1);
        }
        number += 1;
    }
    roots
}

/// The digest as eight big-endian words.
pub(crate) struct Sha256;

impl Kernel<8> for Sha256 {
    fn one(&self, key: &[u8]) -> [u32; 8] {
        big_endian_words(&sha2::Sha256::digest(key))
    }

    #[inline(always)]
    fn lanes<V: Vector>(&self, keys: &KeyLanes<V>) -> [V; 8] {
        digest(
            keys,
            Endian::Big,
            const { roots_of_primes(2) },
            #[inline(always)]
            |state, words| sha256_block(state, words),
        )
    }

    #[inline(always)]
    fn suits<V: Vector>(&self, _longest: usize) -> bool {
        beats_sha_instructions::<V>()
    }
}

#[inline(always)]
fn rotations<V: Vector>(x: V, [first, second]: [u32; 2]) -> V {
    x.rotate_left(32 - first) ^ x.rotate_left(32 - second)
}

#[inline(always)]
fn sha256_block<V: Vector>(mut state: [V; 8], words: &mut [V; 16]) -> [V; 8] {
    static CONSTANTS: [u32; 64] = roots_of_primes(3);
    for (t, &constant) in CONSTANTS.iter().enumerate() {
        if t >= 16 {
            let (far, near) = (words[(t - 15) % 16], words[(t - 2) % 16]);
            let stirred =
                (rotations(far, [7, 18]) ^ far >> 3) + (rotations(near, [17, 19]) ^ near >> 10);
            words[t % 16] = words[t % 16] + words[(t - 7) % 16] + stirred;
        }
        let [a, b, c, d, e, f, g, h] = state;
        let first = h
            + words[t % 16]
            + constant
            + (rotations(e, [6, 11]) ^ e.rotate_left(7))
            + ((f ^ g) & e ^ g);
        let second = (rotations(a, [2, 13]) ^ a.rotate_left(10)) + (a & b | (a | b) & c);
        state = [first + second, a, b, c, d + first, e, f, g];
    }
    state
}
