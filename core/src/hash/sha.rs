//! SHA-1 and SHA-256 (FIPS 180-4) in lanes. Single keys go to the crates.

use sha2::Digest;

use super::digest::{Endian, digest, last_block};
use super::lanes::{Kernel, KeyLanes};
use crate::simd::{Backend, Vector, has_sha_instructions};

/// With fewer, a CPU does better with its own SHA instructions.
const LEAST_LANES: usize = 8;

fn big_endian_words<const WORDS: usize>(digest: &[u8]) -> [u32; WORDS] {
    std::array::from_fn(|word| u32::from_be_bytes(digest.as_chunks().0[word]))
}

/// The digest as five big-endian words.
pub(crate) struct Sha1;

impl Kernel<5> for Sha1 {
    const INTERLEAVED: bool = false;

    #[inline(never)]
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
        V::LANES >= LEAST_LANES
    }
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

const SHA256_INITIAL: [u32; 8] = roots_of_primes(2);

/// The digest as eight big-endian words.
pub(crate) struct Sha256;

impl Kernel<8> for Sha256 {
    const INTERLEAVED: bool = false;

    #[inline(never)]
    fn one(&self, key: &[u8]) -> [u32; 8] {
        big_endian_words(&sha2::Sha256::digest(key))
    }

    /// Pads a few keys before it hashes any, so that the CPU can overlap their hashes.
    fn each(&self, _: Backend, keys: &[&[u8]], mut visit: impl FnMut(usize, [u32; 8])) {
        const AT_ONCE: usize = 8;
        for (number, keys) in keys.chunks(AT_ONCE).enumerate() {
            let mut blocks = [[0; 64]; AT_ONCE];
            for (block, key) in
                blocks.iter_mut().zip(keys).filter(|(_, key)| fits_a_block(key.len()))
            {
                block[..key.len()].copy_from_slice(key);
                block[key.len()] = 0x80;
                block[56..].copy_from_slice(&(8 * key.len() as u64).to_be_bytes());
            }
            for (place, (block, key)) in blocks.iter().zip(keys).enumerate() {
                let mut state = SHA256_INITIAL;
                if fits_a_block(key.len()) {
                    sha2::block_api::compress256(&mut state, std::slice::from_ref(block));
                } else {
                    state = self.one(key);
                }
                visit(number * AT_ONCE + place, state);
            }
        }
    }

    #[inline(always)]
    fn lanes<V: Vector>(&self, keys: &KeyLanes<V>) -> [V; 8] {
        digest(
            keys,
            Endian::Big,
            SHA256_INITIAL,
            #[inline(always)]
            |state, words| sha256_block(state, words),
        )
    }

    /// The CPU's SHA-256 instructions beat eight lanes too.
    #[inline(always)]
    fn suits<V: Vector>(&self, _longest: usize) -> bool {
        V::LANES >= if has_sha_instructions() { 16 } else { LEAST_LANES }
    }
}

#[inline(always)]
fn fits_a_block(len: usize) -> bool {
    last_block(len) == 0
}

#[inline(always)]
fn rotations<V: Vector>(x: V, [first, second]: [u32; 2]) -> V {
    x.rotate_left(32 - first) ^ x.rotate_left(32 - second)
}

#[inline(always)]
fn sha256_block<V: Vector>(mut state: [V; 8], words: &mut [V; 16]) -> [V; 8] {
    static CONSTANTS: [u32; 64] = roots_of_primes(3);
    for (pass, constants) in CONSTANTS.as_chunks::<16>().0.iter().enumerate() {
        // Unrolled, so that the words and the state stay in registers.
        macro_rules! rounds {
            ($($t:literal)*) => {$(
                if pass > 0 {
                    words[$t] = sha256_next_word(words, $t);
                }
                state = sha256_round(state, words[$t] + constants[$t]);
            )*};
        }
        rounds!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    }
    state
}

#[inline(always)]
fn sha256_next_word<V: Vector>(words: &[V; 16], t: usize) -> V {
    let (far, near) = (words[(t + 1) % 16], words[(t + 14) % 16]);
    let stirred = (rotations(far, [7, 18]) ^ far >> 3) + (rotations(near, [17, 19]) ^ near >> 10);
    words[t] + words[(t + 9) % 16] + stirred
}

#[inline(always)]
fn sha256_round<V: Vector>([a, b, c, d, e, f, g, h]: [V; 8], word: V) -> [V; 8] {
    let first = h + word + ((f ^ g) & e ^ g) + (rotations(e, [6, 11]) ^ e.rotate_left(7));
    let second = (rotations(a, [2, 13]) ^ a.rotate_left(10)) + ((a ^ b) & (b ^ c) ^ b);
    [first + second, a, b, c, d + first, e, f, g]
}
