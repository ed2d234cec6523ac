//! Random trees for hot keys (Karger et al., 1997, section 3).

use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Result, ensure};
use crate::hash::mix64;
use crate::ring::Ring;

/// A stop on the way from a leaf of a key's tree to its origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hop {
    /// The place in the tree, numbered breadth first from the origin at 0. One cache can hold
    /// several, so count requests by key and position.
    pub position: usize,
    /// The index of the cache that holds it.
    pub node: Option<usize>,
}

impl Ring {
    /// The caches that a request for `key` passes, from a leaf up to the one that asks the origin.
    ///
    /// Each key has its own tree, with `arity` children to a parent and as many positions below
    /// the origin as the ring has nodes. Give each request a random `leaf`: any number will do.
    pub fn tree_path(
        &self,
        key: impl AsRef<[u8]>,
        arity: usize,
        leaf: u64,
    ) -> Result<impl Iterator<Item = Hop>> {
        ensure!(arity >= 2, "the arity cannot be {arity}: a tree needs 2 or more");
        let (seed, last) = (xxh3_64(key.as_ref()), self.nodes().len());
        let parent = move |position: usize| position.saturating_sub(1) / arity;
        let leaves = (last - parent(last)) as u64;
        let start = leaf.checked_rem(leaves).map_or(0, |leaf| last - leaf as usize);
        let positions = std::iter::successors(Some(start), move |&position| Some(parent(position)));
        Ok(positions.take_while(|&position| position > 0).map(move |position| Hop {
            position,
            node: self.get(self.unsigned_key(mix64(seed, position as u64))),
        }))
    }
}
