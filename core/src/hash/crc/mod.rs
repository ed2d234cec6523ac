//! CRC-32 and CRC-16/XMODEM. Single keys go to the crates.
//!
//! A CRC is linear, so absorbing a word is the XOR of one table entry for each few of its bits.
//! Tables that small fit a register, where one instruction reads an entry for every lane.

#[cfg(target_arch = "x86_64")]
mod products;

use super::lanes::{Kernel, KeyLanes};
use crate::simd::{Backend, Vector};

static XMODEM: crc::Crc<u16, crc::Table<16>> =
    crc::Crc::<u16, crc::Table<16>>::new(&crc::CRC_16_XMODEM);

/// What a program does to each byte of a key before it hashes it.
pub(crate) trait ByteMap {
    fn apply<V: Vector>(words: V) -> V;
}

struct Verbatim;

impl ByteMap for Verbatim {
    #[inline(always)]
    fn apply<V: Vector>(words: V) -> V {
        words
    }
}

/// A CRC whose register moves towards its low end.
struct Tables {
    /// For digits of three bits and of four: what each value of each digit becomes after four bytes.
    digits: [[[u32; 16]; 11]; 2],
}

impl Tables {
    /// `bytes` holds what each value of the low byte becomes after one byte.
    const fn new(bytes: &[u32; 256]) -> Self {
        let (mut digits, mut entry) = ([[[0; 16]; 11]; 2], 0);
        while entry < 2 * 11 * 16 {
            let (width, digit, value) = (entry / (11 * 16), entry / 16 % 11, entry % 16);
            let (mut state, mut step) =
                ((value as u32).unbounded_shl((digit * (3 + width)) as u32), 0);
            while step < 4 {
                (state, step) = (state >> 8 ^ bytes[state as usize % 256], step + 1);
            }
            digits[width][digit][value] = state;
            entry += 1;
        }
        Self { digits }
    }

    #[inline(always)]
    fn after_four_bytes<V: Vector>(&self, state: V) -> V {
        let bits = V::LOOK_UP_BITS.max(3);
        let tables = &self.digits[bits as usize - 3];
        let mut sum = state.look_up(&tables[0]);
        for digit in 1..32_u32.div_ceil(bits) {
            sum = sum ^ (state >> (digit * bits)).look_up(&tables[digit as usize]);
        }
        sum
    }

    #[inline(always)]
    fn absorb<M: ByteMap, V: Vector>(&self, start: u32, keys: &KeyLanes<V>) -> V {
        keys.fold_words(
            keys.lens.splat(start),
            #[inline(always)]
            |state, word, offset| {
                let sum = state ^ M::apply(word);
                if offset + 4 <= keys.shortest {
                    return self.after_four_bytes(sum);
                }
                // Zeros before a short word change nothing, so it is moved to the high end.
                let (offset, whole) = (state.splat(offset as u32), state.splat(32));
                let bits = ((keys.lens.max(offset) - offset) << 3).min(whole);
                state.shr_each(bits) ^ self.after_four_bytes(sum.shl_each(whole - bits))
            },
        )
    }
}

static CRC32_BYTES: [u32; 256] = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).table()[0];
static CRC32_TABLES: Tables = Tables::new(&CRC32_BYTES);

/// With its two bytes swapped, XMODEM's register moves as that of CRC-32 does.
static XMODEM_TABLES: Tables = {
    let (mut bytes, mut value) = ([0; 256], 0);
    while value < 256 {
        (bytes[value], value) = (XMODEM.table()[0][value].swap_bytes() as u32, value + 1);
    }
    Tables::new(&bytes)
};

/// zlib's CRC-32.
pub(crate) struct Crc32;

impl Crc32 {
    /// The CRC of a text, from that of its start and the rest.
    #[inline]
    pub fn resume(crc: u32, rest: &[u8]) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(crc);
        hasher.update(rest);
        hasher.finalize()
    }

    /// As [`Self::resume`], for one byte.
    #[inline(always)]
    pub fn append(crc: u32, byte: u8) -> u32 {
        !(!crc >> 8 ^ CRC32_BYTES[usize::from(!crc as u8 ^ byte)])
    }

    /// As [`Self::resume`], for four little-endian bytes.
    #[inline(always)]
    pub fn append_word(crc: u32, word: u32) -> u32 {
        let tables = CRC32_TABLES.digits[1][..8].iter().enumerate();
        !tables.fold(0, |sum, (digit, table)| {
            sum ^ table[((!crc ^ word) >> (4 * digit)) as usize % 16]
        })
    }

    /// As [`Self::resume`] in each lane.
    #[inline(always)]
    pub fn resume_lanes<M: ByteMap, V: Vector>(crc: u32, keys: &KeyLanes<V>) -> V {
        CRC32_TABLES.absorb::<M, V>(!crc, keys) ^ u32::MAX
    }

    /// As [`Self::resume`] for the first `limit` bytes of each key. `one` does the same for a
    /// single key.
    #[inline(always)]
    #[cfg_attr(
        not(target_arch = "x86_64"),
        allow(unused_variables, clippy::extra_unused_type_parameters)
    )]
    pub fn resume_each<M: ByteMap>(
        backend: Backend,
        crc: u32,
        keys: &[&[u8]],
        limit: usize,
        one: impl Fn(&[u8]) -> [u32; 1],
        mut visit: impl FnMut(usize, [u32; 1]),
    ) {
        #[cfg(target_arch = "x86_64")]
        if products::resume_each::<M>(backend, crc, keys, limit, &one, &mut visit).is_some() {
            return;
        }
        keys.iter().enumerate().for_each(|(place, key)| visit(place, one(key)));
    }
}

impl Kernel<1> for Crc32 {
    #[inline(always)]
    fn one(&self, key: &[u8]) -> [u32; 1] {
        [crc32fast::hash(key)]
    }

    #[inline(always)]
    fn lanes<V: Vector>(&self, keys: &KeyLanes<V>) -> [V; 1] {
        [Self::resume_lanes::<Verbatim, V>(0, keys)]
    }

    #[inline(always)]
    fn each(&self, backend: Backend, keys: &[&[u8]], visit: impl FnMut(usize, [u32; 1])) {
        Self::resume_each::<Verbatim>(backend, 0, keys, usize::MAX, |key| self.one(key), visit);
    }

    /// Carry-less multiplication is quicker on all but short keys.
    #[inline(always)]
    fn suits<V: Vector>(&self, longest: usize) -> bool {
        V::LOOK_UP_BITS > 0 && longest <= 40
    }
}

pub(crate) struct Xmodem;

impl Kernel<1> for Xmodem {
    #[inline(always)]
    fn one(&self, key: &[u8]) -> [u32; 1] {
        [XMODEM.checksum(key).into()]
    }

    #[inline(always)]
    fn lanes<V: Vector>(&self, keys: &KeyLanes<V>) -> [V; 1] {
        [XMODEM_TABLES.absorb::<Verbatim, V>(0, keys).swap_bytes() >> 16]
    }

    #[inline(always)]
    fn suits<V: Vector>(&self, longest: usize) -> bool {
        V::LOOK_UP_BITS > 0 && longest <= 256
    }
}

/// XMODEM in a register that is never cut to 16 bits, as twemproxy has it.
pub(super) fn xmodem_uncut(key: &[u8]) -> u32 {
    let table = &XMODEM.table()[0];
    key.iter()
        .fold(0, |hash, &byte| hash << 8 ^ u32::from(table[usize::from((hash >> 8) as u8 ^ byte)]))
}
