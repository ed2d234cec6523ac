//! Hashes as key rules, taking the key as it is.

use xxhash_rust::{xxh3::xxh3_64, xxh64::xxh64};

use super::{KeyRule, Space};
use crate::hash::lanes::read_batch;
use crate::hash::{BATCH, Hash32, md5, variants};
use crate::simd::Backend;

impl KeyRule for Hash32 {
    type Position = u32;

    #[inline(always)]
    fn position(&self, key: &[u8]) -> u32 {
        self.hash(key)
    }

    fn positions(&self, keys: &[&[u8]], out: &mut [u32; BATCH]) {
        self.hash_many(Backend::current(), keys, out);
    }

    fn space(&self) -> Space {
        Space::new(format!("{self:?}"), self.highest())
    }
}

/// XXH3-64, the key hash of our own schemes.
pub(crate) struct Xxh3;

impl KeyRule for Xxh3 {
    type Position = u64;

    #[inline]
    fn position(&self, key: &[u8]) -> u64 {
        xxh3_64(key)
    }

    #[inline]
    fn position_of_integer(&self, integer: u64) -> u64 {
        integer
    }

    fn space(&self) -> Space {
        Space::new("XXH3", u64::MAX)
    }
}

/// XXH64 with seed 0.
pub(crate) struct Xxh64;

impl KeyRule for Xxh64 {
    type Position = u64;

    #[inline]
    fn position(&self, key: &[u8]) -> u64 {
        xxh64(key, 0)
    }

    fn space(&self) -> Space {
        Space::new("XXH64", u64::MAX)
    }
}

/// Java's `String.hashCode`, which takes a text's UTF-16 code units. Bytes that are not UTF-8 are
/// read as Node decodes them, with U+FFFD for each faulty sequence.
pub(crate) struct JavaHashCode;

impl JavaHashCode {
    #[cold]
    fn of_any(key: &[u8]) -> u32 {
        let units = key.utf8_chunks().flat_map(|chunk| {
            chunk.valid().encode_utf16().chain((!chunk.invalid().is_empty()).then_some(0xfffd))
        });
        units.fold(0, |hash: u32, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
    }
}

impl KeyRule for JavaHashCode {
    type Position = u32;

    #[inline]
    fn position(&self, key: &[u8]) -> u32 {
        if !key.is_ascii() {
            return Self::of_any(key);
        }
        // Each eight bytes are summed apart, so that only one product waits for the last.
        let step = |hash: u32, &byte: &u8| hash.wrapping_mul(31).wrapping_add(byte.into());
        let (groups, rest) = key.as_chunks::<8>();
        let start = groups.iter().fold(0, |hash: u32, group| {
            hash.wrapping_mul(31_u32.wrapping_pow(8)).wrapping_add(group.iter().fold(0, step))
        });
        rest.iter().fold(start, step)
    }

    fn positions(&self, keys: &[&[u8]], out: &mut [u32; BATCH]) {
        Hash32::Times31.positions(keys, out);
        for (out, key) in out.iter_mut().zip(keys).filter(|(_, key)| !key.is_ascii()) {
            *out = Self::of_any(key);
        }
    }

    fn space(&self) -> Space {
        Space::new("hashCode", u32::MAX)
    }
}

/// The whole MD5 digest, big-endian.
pub(crate) struct Md5Wide;

impl KeyRule for Md5Wide {
    type Position = u128;

    fn position(&self, key: &[u8]) -> u128 {
        md5::big_endian(md5::digest(key))
    }

    fn positions(&self, keys: &[&[u8]], out: &mut [u128; BATCH]) {
        read_batch(&md5::Md5, keys, out, md5::big_endian);
    }

    fn space(&self) -> Space {
        Space::new("Md5Wide", u128::MAX)
    }
}

/// The signed tokens of Cassandra's `Murmur3Partitioner`.
pub(crate) struct CassandraToken;

impl CassandraToken {
    /// Keeps the tokens' signed order.
    pub fn position_of(token: i64) -> u64 {
        token.wrapping_sub(i64::MIN) as u64
    }
}

impl KeyRule for CassandraToken {
    type Position = u64;

    #[inline]
    fn position(&self, key: &[u8]) -> u64 {
        Self::position_of(variants::cassandra_token(key))
    }

    fn space(&self) -> Space {
        Space { origin: i64::MIN, ..Space::new("cassandra token", u64::MAX) }
    }
}
