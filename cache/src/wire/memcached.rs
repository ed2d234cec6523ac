//! What memcached's two protocols share.

use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::memcached::PLACEHOLDER_FLAGS;
use crate::{Answer, Digest};

/// memcached takes any larger expiry for a Unix time.
pub const LONGEST_RELATIVE_EXPIRY: u64 = 30 * 24 * 60 * 60;

/// For an item that exists. With `-C`, memcached gives every item the token 0.
pub fn exists(token: Option<u64>) -> Answer {
    token.filter(|&token| token != 0).map_or(Answer::Yes, Answer::Token)
}

pub fn digest(flags: u32, data: &[u8]) -> Answer {
    match flags {
        PLACEHOLDER_FLAGS => Answer::No,
        _ => Answer::Digest(Digest { hash: xxh3_128_with_seed(data, flags.into()), expiry: None }),
    }
}
