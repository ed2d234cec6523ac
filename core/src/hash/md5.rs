//! MD5 (RFC 1321), written once over a vector with one message in each lane.

use ::md5::Digest;

use super::BATCH;
use super::digest::{self, Endian, last_block};
use super::lanes::{Kernel, KeyLanes, hash_batch};
use crate::simd::{Backend, One, Vector};

const INITIAL: [u32; 4] = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476];
const SHIFTS: [[u32; 4]; 4] = [[7, 12, 17, 22], [5, 9, 14, 20], [4, 11, 16, 23], [6, 10, 15, 21]];
#[rustfmt::skip]
static SINES: [u32; 64] = [
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391,
];

#[inline(always)]
fn step<V: Vector>(number: usize, sine: u32, state: &mut [V; 4], words: &[V; 16]) {
    let (round, target) = (number / 16, (64 - number) % 4);
    let (a, b) = (state[target], state[(target + 1) % 4]);
    let (c, d) = (state[(target + 2) % 4], state[(target + 3) % 4]);
    let word = words[[number, 5 * number + 1, 3 * number + 5, 7 * number][round] % 16];
    // `b` has only just been computed, so each form uses it as late as it can.
    let early = a + (word + sine);
    let sum = match round {
        0 => early + ((c ^ d) & b ^ d),
        1 if V::LANES == 1 => early + (c & (d ^ u32::MAX)) + (b & d),
        1 => early + ((b ^ c) & d ^ c),
        2 => early + (c ^ d ^ b),
        _ => early + ((d ^ u32::MAX | b) ^ c),
    };
    state[target] = (sum.rotate_left(SHIFTS[round][number % 4]) + b).in_turn();
}

/// What a block adds to the state.
#[inline(always)]
fn compress<V: Vector>(mut state: [V; 4], words: &[V; 16]) -> [V; 4] {
    // Constants that the optimiser can see get added last, which lengthens the chain of steps.
    let sines = std::hint::black_box(&SINES);
    macro_rules! steps {
        ($($number:literal)*) => {
            #[cfg(not(debug_assertions))]
            {
                $(step($number, sines[$number], &mut state, words);)*
            }
            // Unoptimised, each copy of a step has its own room on the stack: near a megabyte in all.
            #[cfg(debug_assertions)]
            for number in [$($number),*] {
                step(number, sines[number], &mut state, words);
            }
        };
    }
    steps!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
    steps!(32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60);
    steps!(61 62 63);
    state
}

/// Block number `block` of the padded message. It is written a word at a time, as it will be
/// read, so that the CPU can forward each store to its load.
#[inline(always)]
fn padded_block(message: &[u8], block: usize) -> [One; 16] {
    let mut words = [One(0); 16];
    if let Some(rest) = message.get(64 * block..) {
        let (whole, tail) = rest.as_chunks();
        for (number, word) in words.iter_mut().enumerate() {
            let Some(&bytes) = whole.get(number) else {
                *word = One(tail.iter().rfold(0x80, |word, &byte| word << 8 | u32::from(byte)));
                break;
            };
            *word = One(u32::from_le_bytes(bytes));
        }
    }
    if block == last_block(message.len()) {
        let bits = (message.len() as u64).wrapping_mul(8);
        (words[14], words[15]) = (One(bits as u32), One((bits >> 32) as u32));
    }
    words
}

#[inline(always)]
fn absorb(state: [One; 4], message: &[u8], block: usize) -> [One; 4] {
    let mixed = compress(state, &padded_block(message, block));
    [0, 1, 2, 3].map(|word| state[word] + mixed[word])
}

/// The first `WORDS` little-endian words of the digest. One word takes only 61 of the 64 steps.
pub(crate) struct Md5<const WORDS: usize>;

impl<const WORDS: usize> Kernel<WORDS> for Md5<WORDS> {
    #[inline(never)]
    fn one(&self, message: &[u8]) -> [u32; WORDS] {
        let last = last_block(message.len());
        let state = (0..last).fold(INITIAL.map(One), |state, block| absorb(state, message, block));
        let state = absorb(state, message, last);
        std::array::from_fn(|word| state[word].0)
    }

    #[inline(always)]
    fn lanes<V: Vector>(&self, keys: &KeyLanes<V>) -> [V; WORDS] {
        let state = digest::digest(
            keys,
            Endian::Little,
            INITIAL,
            #[inline(always)]
            |state, words| compress(state, words),
        );
        std::array::from_fn(|word| state[word])
    }
}

/// The digest of one message, as four little-endian words.
pub fn digest(message: &[u8]) -> [u32; 4] {
    Md5.one(message)
}

/// The digests of up to [`BATCH`] messages: word `w` of message `m` is at `[w][m]`.
pub fn digests(messages: &[&[u8]], backend: Backend) -> [[u32; BATCH]; 4] {
    let mut words = [[0; BATCH]; 4];
    hash_batch(&Md5, backend, messages, &mut words);
    words
}

/// The first word of the digest of `head` followed by `tail`.
pub(crate) fn first_word_of_pair(head: &[u8], tail: &[u8]) -> u32 {
    let digest = ::md5::Md5::new_with_prefix(head).chain_update(tail).finalize();
    u32::from_le_bytes([digest[0], digest[1], digest[2], digest[3]])
}

/// A digest's sixteen bytes read as one big-endian number.
#[inline]
pub(crate) fn big_endian(words: [u32; 4]) -> u128 {
    words.iter().fold(0, |number, word| number << 32 | u128::from(word.swap_bytes()))
}
