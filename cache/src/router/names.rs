//! How servers and keys are named, and the keys that a change of pool keeps for itself.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_128;

use crate::keys::LONGEST_MEMCACHED_KEY;

/// Stands for one server while it is a member, and for a while after. It is never used again.
pub type ServerId = u32;

/// A key as the server has it.
pub type StoredKey = Arc<[u8]>;

/// The start of all our own keys, so that one pattern gives a Redis user the right to them.
pub const OWN_PREFIX: &str = "anyring-lock:";
const ASIDE_PREFIX: &str = "anyring-lock:aside:";
const MARK_PREFIX: &str = "anyring-lock:begun:";
const HASH_DIGITS: usize = 32;

/// What a key that was found on a server is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found<'k> {
    /// It is this key of a client's, or stands for a copy of it that was set aside.
    Value(&'k [u8]),
    /// It is a lock.
    Lock,
    /// It is ours, and holds nothing of a client's.
    Other,
}

impl<'k> Found<'k> {
    /// Tells by the key alone.
    #[inline]
    pub fn of(key: &'k [u8]) -> Self {
        match (key.strip_prefix(OWN_PREFIX.as_bytes()), key.strip_prefix(ASIDE_PREFIX.as_bytes())) {
            (None, _) => Self::Value(key),
            (_, Some(key)) => Self::Value(key),
            (Some(hash), _) if hash.len() == HASH_DIGITS => Self::Lock,
            _ => Self::Other,
        }
    }
}

/// The key of the lock for this key. It is a hash, since a key may have all of memcached's 250 bytes.
pub fn lock_key(key: &[u8]) -> StoredKey {
    hashed(OWN_PREFIX, key)
}

/// Where a copy goes that must not be read, while another copy differs from it.
pub(super) fn aside_key(key: &[u8], is_length_limited: bool) -> StoredKey {
    match is_length_limited && ASIDE_PREFIX.len() + key.len() > LONGEST_MEMCACHED_KEY {
        true => hashed("anyring-lock:long-aside:", key),
        false => ASIDE_PREFIX.bytes().chain(key.iter().copied()).collect(),
    }
}

/// A key that nothing ever stores.
pub(super) fn absent_key(key: &[u8]) -> StoredKey {
    hashed("anyring-lock:absent:", key)
}

/// The key that says that the change so described has begun.
pub(super) fn mark_key(change: &str) -> StoredKey {
    hashed(MARK_PREFIX, change.as_bytes())
}

fn hashed(prefix: &str, bytes: &[u8]) -> StoredKey {
    let hash = xxh3_128(bytes);
    let digit = |at: usize| b"0123456789abcdef"[(hash >> (4 * at)) as usize & 15];
    prefix.bytes().chain((0..HASH_DIGITS).rev().map(digit)).collect()
}
