//! Key rules: a scheme's whole way from a key's bytes to a position. A rule is a hash, inside
//! whatever the program does to the key before it and to the number after it.

mod adapters;
mod hashes;
mod position;
mod prefixed;
mod tag;

use std::fmt::Debug;

pub(crate) use adapters::{Mixed, NonEmpty, Rewrite, RewriteBuffer, Rewritten};
pub(crate) use hashes::{CassandraToken, JavaHashCode, Md5Wide, Xxh3, Xxh64};
pub(crate) use position::Position;
pub(crate) use prefixed::{Joined, PrefixRule, Prefixed};
pub use tag::hash_tag;
pub(crate) use tag::{Brackets, TagRule, Tagged, before, find};

use crate::hash::{BATCH, one_by_one, xxh3_preimage};

pub(crate) trait KeyRule: Send + Sync + 'static {
    type Position: Position;

    fn position(&self, key: &[u8]) -> Self::Position;

    /// The positions of up to [`BATCH`] keys. A rule that wraps another passes the batch on.
    fn positions(&self, keys: &[&[u8]], out: &mut [Self::Position; BATCH]) {
        one_by_one(keys, out, |key| self.position(key));
    }

    /// The position of an integer key, under a scheme that takes it as the key's XXH3-64.
    #[inline]
    fn position_of_integer(&self, integer: u64) -> Self::Position {
        self.position(&xxh3_preimage(integer))
    }

    /// A key that the program refuses has no node.
    #[inline]
    fn accepts(&self, _key: &[u8]) -> bool {
        true
    }

    fn space(&self) -> Space;
}

/// What a key rule produces. Rings whose spaces are equal put each key at the same position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Space {
    /// Names the hash, and all that is done around it.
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

    /// The space when keys or their hashes are changed in the way that `how` names.
    pub fn altered(self, how: impl Debug) -> Self {
        Self { name: format!("{} with {how:?}", self.name), ..self }
    }
}
