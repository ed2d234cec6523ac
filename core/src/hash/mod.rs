//! Key hashes: the step from a key's bytes to a position.

mod bent;
pub mod md5;
mod named;
mod wide;

use std::fmt::Debug;

pub(crate) use bent::{cassandra_token, mix_haproxy, sign_extended};
pub(crate) use named::{Hash32, XMODEM};
pub(crate) use wide::{Md5Wide, Xxh3, Xxh64, xxh3_preimage};

/// How many keys go through a hash at once: a multiple of every kernel's width.
pub const BATCH: usize = 192;

/// An unsigned integer that a key hashes to.
pub(crate) trait Position:
    Copy + Debug + Default + Ord + Into<u128> + Send + Sync + 'static
{
    const MAX: Self;

    /// The position before this one, wrapping.
    fn previous(self) -> Self;
    /// Which of `parts` equal parts of all positions this one falls in, by its top 32 bits.
    fn part(self, parts: usize) -> usize;
}

macro_rules! positions {
    ($($integer:ty),*) => {$(
        impl Position for $integer {
            const MAX: Self = Self::MAX;

            fn previous(self) -> Self {
                self.wrapping_sub(1)
            }

            #[inline]
            fn part(self, parts: usize) -> usize {
                (((self >> (Self::BITS - 32)) as u64 * parts as u64) >> 32) as usize
            }
        }
    )*};
}
positions!(u32, u64, u128);

/// What a key hash produces. Rings whose spaces are equal put each key at the same position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Space {
    /// Names the function, and any preparation of the key.
    pub name: String,
    /// The highest position that a key can have.
    pub last: u128,
    /// The number by which the scheme's program knows position 0.
    pub origin: i64,
}

impl Space {
    pub fn new(name: impl Into<String>, last: impl Into<u128>) -> Self {
        Self { name: name.into(), last: last.into(), origin: 0 }
    }

    /// This function's space when keys are changed first, in the way that `how` names.
    pub fn prepared(self, how: impl Debug) -> Self {
        Self { name: format!("{} of {how:?}", self.name), ..self }
    }
}

/// A scheme's whole way from a key to a position, key preparation included.
pub(crate) trait KeyHash: Send + Sync + 'static {
    type Position: Position;

    fn hash(&self, key: &[u8]) -> Self::Position;

    /// Hashes up to [`BATCH`] keys.
    fn hash_many(&self, keys: &[&[u8]], out: &mut [Self::Position]) {
        hash_each(keys, out, |key| self.hash(key));
    }

    /// The position of a key whose XXH3-64 is `hash`.
    fn of_xxh3(&self, hash: u64) -> Self::Position {
        self.hash(&xxh3_preimage(hash))
    }

    /// A key that the program refuses has no node.
    fn accepts(&self, _key: &[u8]) -> bool {
        true
    }

    fn space(&self) -> Space;
}

#[inline(always)]
fn hash_each<P>(keys: &[&[u8]], out: &mut [P], hash: impl Fn(&[u8]) -> P) {
    for (out, key) in out.iter_mut().zip(keys) {
        *out = hash(key);
    }
}

/// The bytes between the first `open` and the next `close`, if there are any; else the whole key.
pub fn hash_tag(key: &[u8], [open, close]: [u8; 2]) -> &[u8] {
    let tag = || {
        let rest = &key[key.iter().position(|&byte| byte == open)? + 1..];
        Some(&rest[..rest.iter().position(|&byte| byte == close)?])
    };
    tag().filter(|tag| !tag.is_empty()).unwrap_or(key)
}
