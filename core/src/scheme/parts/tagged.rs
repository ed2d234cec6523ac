//! Hash tags: keys that share the text between two brackets share a node.

use crate::Result;
use crate::error::ensure;
use crate::hash::{BATCH, KeyHash, Space, hash_tag};
use crate::options::OptionSpec;
use crate::pool::Pool;

pub(crate) const HASH_TAG: OptionSpec =
    OptionSpec::text("hash_tag", "two bytes, such as {}: only the text between them is hashed");

/// A hash of the key's tag, if the pool has the option [`HASH_TAG`] set.
pub(crate) struct Tagged<H> {
    hash: H,
    brackets: Option<[u8; 2]>,
}

impl<H> Tagged<H> {
    pub fn new(hash: H, pool: &Pool) -> Result<Self> {
        let brackets = pool.options.text("hash_tag");
        ensure!(
            matches!(brackets.len(), 0 | 2),
            "the option `hash_tag` cannot be {brackets:?}: it takes exactly two bytes, such as \"{{}}\""
        );
        Ok(Self { hash, brackets: brackets.as_bytes().try_into().ok() })
    }
}

impl<H: KeyHash> KeyHash for Tagged<H> {
    type Position = H::Position;

    #[inline(always)]
    fn hash(&self, key: &[u8]) -> H::Position {
        self.hash.hash(self.brackets.map_or(key, |brackets| hash_tag(key, brackets)))
    }

    fn hash_many(&self, keys: &[&[u8]], out: &mut [H::Position]) {
        let Some(brackets) = self.brackets else { return self.hash.hash_many(keys, out) };
        let mut tags: [&[u8]; BATCH] = [b""; BATCH];
        for (tag, key) in tags.iter_mut().zip(keys) {
            *tag = hash_tag(key, brackets);
        }
        self.hash.hash_many(&tags[..keys.len()], out);
    }

    fn space(&self) -> Space {
        self.brackets.iter().fold(self.hash.space(), Space::prepared)
    }
}
