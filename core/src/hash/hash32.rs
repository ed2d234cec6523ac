//! The 32-bit hashes that programs let their users choose between.

use super::bytewise::{Fnv, Fnv1, Fnv1a, OneAtATime, Polynomial};
use super::crc::{Crc32, Xmodem, xmodem_uncut};
use super::lanes::{Char, Kernel, hash_batch};
use super::md5::Md5;
use super::murmur2::Murmur2;
use super::sha::{Sha1, Sha256};
use super::{BATCH, one_by_one, variants};
use crate::simd::Backend;

/// A 32-bit hash of a key's bytes, taken as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are those of the functions")]
pub enum Hash32 {
    /// The digest's first four bytes, little-endian.
    Md5,
    /// The digest's last four bytes, little-endian.
    Sha256,
    /// The digest's first four bytes, big-endian.
    Sha1,
    Crc32,
    /// CRC-16/XMODEM.
    Crc16,
    /// Bits 16 to 30 of CRC-32.
    Crc15,
    /// CRC-16/XMODEM in a register that is never cut to 16 bits.
    Crc16Uncut,
    Fnv1(Char),
    Fnv1a(Char),
    /// With unsigned bytes, and 0 in place of the usual start.
    Fnv1aFromZero,
    /// The low half of the 64-bit function.
    Fnv1Wide(Char),
    Fnv1aWide(Char),
    OneAtATime(Char),
    /// Seeded from the length, as libmemcached does.
    Murmur2,
    Murmur3,
    Hsieh(Char),
    Lookup3,
    Sdbm,
    Djb2,
    Wt6,
    /// From 0, 31 times the hash plus each byte.
    Times31,
}

/// A way to run a hash: on a key, or on a batch.
trait Runner: Sized {
    type Output;

    /// Runs a kernel, and makes the hash from word number `word` of its answer.
    fn kernel<const WORDS: usize>(
        self,
        kernel: impl Kernel<WORDS>,
        word: usize,
        finish: impl Fn(u32) -> u32,
    ) -> Self::Output;

    /// Runs a function that has no form for lanes.
    fn function(self, hash: impl Fn(&[u8]) -> u32) -> Self::Output;

    #[inline(always)]
    fn whole(self, kernel: impl Kernel<1>) -> Self::Output {
        self.kernel(kernel, 0, |hash| hash)
    }
}

impl Hash32 {
    #[inline(always)]
    fn run<R: Runner>(self, runner: R) -> R::Output {
        let murmur_seed = |key: &[u8]| 0xdead_beef_u32.wrapping_mul(key.len() as u32);
        match self {
            Self::Md5 => runner.whole(Md5),
            Self::Sha1 => runner.kernel(Sha1, 0, |word| word),
            Self::Sha256 => runner.kernel(Sha256, 7, u32::swap_bytes),
            Self::Crc32 => runner.whole(Crc32),
            Self::Crc15 => runner.kernel(Crc32, 0, |crc| crc >> 16 & 0x7fff),
            Self::Crc16 => runner.whole(Xmodem),
            Self::Crc16Uncut => runner.function(xmodem_uncut),
            Self::Fnv1(char) => runner.whole(Fnv1(Fnv::of_32_bits(char))),
            Self::Fnv1a(char) => runner.whole(Fnv1a(Fnv::of_32_bits(char))),
            Self::Fnv1aFromZero => runner.whole(Fnv1a(Fnv::FROM_ZERO)),
            Self::Fnv1Wide(char) => runner.whole(Fnv1(Fnv::of_64_bits(char))),
            Self::Fnv1aWide(char) => runner.whole(Fnv1a(Fnv::of_64_bits(char))),
            Self::OneAtATime(char) => runner.whole(OneAtATime(char)),
            Self::Murmur2 => runner.whole(Murmur2 { seed: 0, seed_per_byte: 0xdead_beef }),
            Self::Murmur3 => runner.function(|key| mur3::murmurhash3_x86_32(key, murmur_seed(key))),
            Self::Hsieh(char) => runner.function(|key| variants::hsieh(key, char)),
            Self::Lookup3 => runner.function(variants::lookup3),
            Self::Sdbm => runner.whole(Polynomial { start: 0, factor: 65599 }),
            Self::Djb2 => runner.whole(Polynomial { start: 5381, factor: 33 }),
            Self::Times31 => runner.whole(Polynomial { start: 0, factor: 31 }),
            Self::Wt6 => runner.function(variants::wt6),
        }
    }

    /// The hash of one key.
    #[inline(always)]
    pub fn hash(self, key: &[u8]) -> u32 {
        // The usual hashes are reached without the registers that the others need saved.
        match self {
            Self::Md5 => Self::Md5.run(key),
            Self::Crc32 => Self::Crc32.run(key),
            Self::OneAtATime(Char::Signed) => Self::OneAtATime(Char::Signed).run(key),
            _ => self.hash_unusual(key),
        }
    }

    #[inline(never)]
    fn hash_unusual(self, key: &[u8]) -> u32 {
        self.run(key)
    }

    /// The hashes of up to [`BATCH`] keys.
    pub fn hash_many(self, backend: Backend, keys: &[&[u8]], out: &mut [u32; BATCH]) {
        self.run(Batch { backend, keys, out });
    }

    /// The same function, in a program whose `char` is this.
    pub(crate) fn built_with(mut self, wanted: Char) -> Self {
        if let Self::Fnv1(char)
        | Self::Fnv1a(char)
        | Self::Fnv1Wide(char)
        | Self::Fnv1aWide(char)
        | Self::OneAtATime(char)
        | Self::Hsieh(char) = &mut self
        {
            *char = wanted;
        }
        self
    }

    /// The highest hash that a key can have.
    pub(crate) fn highest(self) -> u32 {
        match self {
            Self::Crc15 => 0x7fff,
            Self::Crc16 => 0xffff,
            _ => u32::MAX,
        }
    }
}

impl Runner for &[u8] {
    type Output = u32;

    #[inline(always)]
    fn kernel<const WORDS: usize>(
        self,
        kernel: impl Kernel<WORDS>,
        word: usize,
        finish: impl Fn(u32) -> u32,
    ) -> u32 {
        finish(kernel.one(self)[word])
    }

    #[inline(always)]
    fn function(self, hash: impl Fn(&[u8]) -> u32) -> u32 {
        hash(self)
    }
}

struct Batch<'a> {
    backend: Backend,
    keys: &'a [&'a [u8]],
    out: &'a mut [u32; BATCH],
}

impl Runner for Batch<'_> {
    type Output = ();

    fn kernel<const WORDS: usize>(
        self,
        kernel: impl Kernel<WORDS>,
        word: usize,
        finish: impl Fn(u32) -> u32,
    ) {
        let mut words = [[0; BATCH]; WORDS];
        hash_batch(&kernel, self.backend, self.keys, &mut words);
        *self.out = words[word].map(finish);
    }

    fn function(self, hash: impl Fn(&[u8]) -> u32) {
        one_by_one(self.keys, self.out, hash);
    }

    fn whole(self, kernel: impl Kernel<1>) {
        hash_batch(&kernel, self.backend, self.keys, std::array::from_mut(self.out));
    }
}
