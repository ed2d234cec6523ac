//! MD5 (RFC 1321), written once over a vector of 32-bit lanes with one message in each lane.

use super::Digests;

/// A register of 32-bit lanes.
///
/// # Safety
/// Every method needs the CPU to have the instruction set of the implementing type.
pub(super) trait Vector: Copy {
    const LANES: usize;

    unsafe fn splat(word: u32) -> Self;
    unsafe fn add(self, other: Self) -> Self;
    unsafe fn and(self, other: Self) -> Self;
    unsafe fn or(self, other: Self) -> Self;
    unsafe fn xor(self, other: Self) -> Self;
    unsafe fn rotate_left(self, bits: u32) -> Self;
    /// The sixteen words of block number `block` of `LANES` padded messages.
    unsafe fn load(messages: &[&[u8]], block: usize, words: &mut [Self; 16]);
    /// Writes the lanes to the start of `out`.
    unsafe fn store(self, out: &mut [u32]);
}

/// The most lanes that any kernel runs at once.
const WIDEST: usize = 64;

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

/// The number of a message's last block, once it is padded.
#[inline(always)]
pub(super) fn last_block(message: &[u8]) -> usize {
    (message.len() + 8) / 64
}

/// The message's length in bits, as its last block ends with it.
#[inline(always)]
pub(super) fn bit_length(message: &[u8]) -> u64 {
    (message.len() as u64).wrapping_mul(8)
}

/// Fills a zeroed `out` with block number `block` of the padded message.
#[inline(always)]
pub(super) fn pad(message: &[u8], block: usize, out: &mut [u8; 64]) {
    if let Some(rest) = message.get(block * 64..) {
        if let Some(whole) = rest.first_chunk() {
            *out = *whole;
        } else {
            out[..rest.len()].copy_from_slice(rest);
            out[rest.len()] = 0x80;
        }
    }
    if block == last_block(message) {
        out[56..].copy_from_slice(&bit_length(message).to_le_bytes());
    }
}

#[inline(always)]
unsafe fn step<V: Vector>(number: usize, sine: u32, state: &mut [V; 4], words: &[V; 16]) {
    let (round, target) = (number / 16, (64 - number) % 4);
    let [a, b, c, d] = [0, 1, 2, 3].map(|offset| state[(target + offset) % 4]);
    let word = words[[number, 5 * number + 1, 3 * number + 5, 7 * number][round] % 16];
    // SAFETY: the caller vouches for the instruction set.
    unsafe {
        let ones = V::splat(!0);
        // `b` has only just been computed, so each form uses it as late as it can.
        let early = a.add(word.add(V::splat(sine)));
        let sum = match round {
            0 => early.add(c.xor(d).and(b).xor(d)),
            1 if V::LANES == 1 => early.add(c.and(d.xor(ones))).add(b.and(d)),
            1 => early.add(b.xor(c).and(d).xor(c)),
            2 => early.add(c.xor(d).xor(b)),
            _ => early.add(d.xor(ones).or(b).xor(c)),
        };
        state[target] = sum.rotate_left(SHIFTS[round][number % 4]).add(b);
    }
}

/// Absorbs one block into each of `N` vectors. They are interleaved because a single
/// vector's steps form one long dependency chain, which leaves most of the CPU idle.
#[inline(always)]
unsafe fn compress<V: Vector, const N: usize>(states: &mut [[V; 4]; N], words: &[[V; 16]; N]) {
    // Constants that the optimiser can see get added last, which lengthens that chain.
    let sines = std::hint::black_box(&SINES);
    let mut working = *states;
    macro_rules! steps {
        ($($number:literal)*) => {$(
            for vector in 0..N {
                // SAFETY: the caller vouches for the instruction set.
                unsafe { step($number, sines[$number], &mut working[vector], &words[vector]) };
            }
        )*};
    }
    steps!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
    steps!(32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60);
    steps!(61 62 63);
    for (state, working) in states.iter_mut().zip(working) {
        for (word, addend) in state.iter_mut().zip(working) {
            // SAFETY: as above.
            *word = unsafe { word.add(addend) };
        }
    }
}

/// The digest of one message. A caller that reads only the first word pays for 61 steps.
#[inline(always)]
pub(super) fn digest_one(message: &[u8]) -> [u32; 4] {
    let mut state = [INITIAL];
    let mut words = [[0; 16]];
    let last = last_block(message);
    // SAFETY: `u32` needs no instruction set.
    unsafe {
        for block in 0..last {
            u32::load(&[message], block, &mut words[0]);
            compress(&mut state, &words);
        }
        u32::load(&[message], last, &mut words[0]);
        compress(&mut state, &words);
    }
    state[0]
}

/// Digests exactly `N` vectors of messages into `out`, from position `at`. `words` is scratch.
#[inline(always)]
unsafe fn digest_group<V: Vector, const N: usize>(
    messages: &[&[u8]],
    words: &mut [[V; 16]; N],
    out: &mut Digests,
    at: usize,
) {
    let (mut shortest, mut longest) = (usize::MAX, 0);
    for message in messages {
        shortest = shortest.min(last_block(message));
        longest = longest.max(last_block(message));
    }
    // SAFETY: the caller vouches for the instruction set.
    unsafe {
        let [a, b, c, d] = INITIAL;
        let mut states = [[V::splat(a), V::splat(b), V::splat(c), V::splat(d)]; N];
        for block in 0..=longest {
            for (words, messages) in words.iter_mut().zip(messages.chunks_exact(V::LANES)) {
                V::load(messages, block, words);
            }
            compress(&mut states, words);
            if block < shortest {
                continue;
            }
            // Later blocks run on in the lanes of messages that have ended, and are not read.
            for (word, out) in out.words.iter_mut().enumerate() {
                let mut lanes = [0; WIDEST];
                for (vector, state) in states.iter().enumerate() {
                    state[word].store(&mut lanes[vector * V::LANES..]);
                }
                let out = &mut out[at..at + N * V::LANES];
                if block == shortest {
                    out.copy_from_slice(&lanes[..N * V::LANES]);
                    continue;
                }
                for ((out, lane), message) in out.iter_mut().zip(lanes).zip(messages) {
                    *out = if last_block(message) == block { lane } else { *out };
                }
            }
        }
    }
}

/// Digests a batch, `N` vectors at a time and the remainder by single vectors.
#[inline(always)]
pub(super) unsafe fn digest_batch<V: Vector, const N: usize>(
    messages: &[&[u8]],
    out: &mut Digests,
) {
    // SAFETY: the caller vouches for the instruction set.
    let mut words = [[unsafe { V::splat(0) }; 16]; N];
    let mut at = 0;
    while at < messages.len() {
        let rest = &messages[at..];
        let width = if rest.len() > V::LANES { N * V::LANES } else { V::LANES };
        let mut padded: [&[u8]; WIDEST];
        let group = if let Some(whole) = rest.get(..width) {
            whole
        } else {
            padded = [b""; WIDEST];
            padded[..rest.len()].copy_from_slice(rest);
            &padded[..width]
        };
        // SAFETY: the caller vouches for the instruction set.
        unsafe {
            if width == V::LANES {
                digest_group(group, std::array::from_mut(&mut words[0]), out, at);
            } else {
                digest_group(group, &mut words, out, at);
            }
        }
        at += width;
    }
}

impl Vector for u32 {
    const LANES: usize = 1;

    #[inline(always)]
    unsafe fn splat(word: u32) -> Self {
        word
    }

    #[inline(always)]
    unsafe fn add(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    unsafe fn and(self, other: Self) -> Self {
        self & other
    }

    #[inline(always)]
    unsafe fn or(self, other: Self) -> Self {
        self | other
    }

    #[inline(always)]
    unsafe fn xor(self, other: Self) -> Self {
        self ^ other
    }

    #[inline(always)]
    unsafe fn rotate_left(self, bits: u32) -> Self {
        u32::rotate_left(self, bits)
    }

    #[inline(always)]
    unsafe fn load(messages: &[&[u8]], block: usize, words: &mut [Self; 16]) {
        let mut bytes = [0; 64];
        pad(messages[0], block, &mut bytes);
        for (word, bytes) in words.iter_mut().zip(bytes.as_chunks().0) {
            *word = u32::from_le_bytes(*bytes);
        }
    }

    #[inline(always)]
    unsafe fn store(self, out: &mut [u32]) {
        out[0] = self;
    }
}

/// The part of a [`Vector`] that is one intrinsic per method.
#[allow(unused_macros, reason = "a CPU without a kernel of its own has no use for it")]
macro_rules! lanewise {
    ($splat:ident, $add:ident, $and:ident, $or:ident, $xor:ident) => {
        #[inline(always)]
        unsafe fn splat(word: u32) -> Self {
            // SAFETY: the caller vouches for the instruction set.
            unsafe { $splat(word as _) }
        }
        lanewise!(add => $add, and => $and, or => $or, xor => $xor);

        #[inline(always)]
        unsafe fn store(self, out: &mut [u32]) {
            // SAFETY: the slice is as long as the vector, and the write needs no alignment.
            unsafe { out[..Self::LANES].as_mut_ptr().cast::<Self>().write_unaligned(self) }
        }
    };
    ($($method:ident => $intrinsic:ident),*) => {$(
        #[inline(always)]
        unsafe fn $method(self, other: Self) -> Self {
            // SAFETY: the caller vouches for the instruction set.
            unsafe { $intrinsic(self, other) }
        }
    )*};
}
#[allow(unused_imports, reason = "as for the macro")]
pub(super) use lanewise;

/// Loads a block of four messages for a four-lane vector, which has no masked load: pads them in
/// memory, then turns each square of four rows into columns with `transpose`.
#[allow(dead_code, reason = "a CPU without a kernel of its own has no use for it")]
#[inline(always)]
pub(super) fn load_padded<V: Vector>(
    messages: &[&[u8]],
    block: usize,
    words: &mut [V; 16],
    transpose: impl Fn([V; 4]) -> [V; 4],
) {
    let mut blocks = [[0; 64]; 4];
    for (out, message) in blocks.iter_mut().zip(messages) {
        pad(message, block, out);
    }
    for (square, columns) in words.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        for (row, bytes) in columns.iter_mut().zip(&blocks) {
            let bytes = &bytes[square * size_of::<V>()..][..size_of::<V>()];
            // SAFETY: the slice is as long as the vector, in which any bits are valid.
            *row = unsafe { bytes.as_ptr().cast::<V>().read_unaligned() };
        }
        *columns = transpose(*columns);
    }
}
