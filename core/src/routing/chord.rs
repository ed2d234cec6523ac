//! Chord's finger tables and routes (Stoica et al., 2001), without the networking.

use crate::error::{Result, ensure, invalid};
use crate::limits;

/// A Chord network that no node is joining or leaving: ids on a circle of 2^bits positions.
#[derive(Clone, Debug)]
pub struct Chord {
    /// Ascending.
    ids: Vec<u64>,
    bits: u32,
}

impl Chord {
    /// A network of these nodes, in any order.
    pub fn new(ids: &[u64], bits: u32) -> Result<Self> {
        ensure!((1..=64).contains(&bits), "bits cannot be {bits}: it takes 1 to 64");
        ensure!(!ids.is_empty(), "a Chord network needs at least one id");
        limits::check_nodes(ids.len())?;
        let mut chord = Self { ids: ids.to_vec(), bits };
        chord.ids.sort_unstable();
        chord.check_position(chord.ids[ids.len() - 1])?;
        for pair in chord.ids.windows(2) {
            ensure!(pair[0] != pair[1], "the id {} is repeated", pair[0]);
        }
        Ok(chord)
    }

    /// The node that holds `key`: the first at or after it.
    pub fn successor(&self, key: u64) -> Result<u64> {
        self.check_position(key)?;
        Ok(self.at_or_after(key))
    }

    /// A node's finger table: the successors of the positions 1, 2, 4, ... after it.
    pub fn fingers(&self, node: u64) -> Result<Vec<u64>> {
        self.check_node(node)?;
        Ok(self.fingers_of(node).collect())
    }

    /// The nodes that a query for `key` passes, from `start` to the node that holds the key.
    /// The papers' path length leaves out the last step, from the key's predecessor.
    pub fn route(&self, start: u64, key: u64) -> Result<Vec<u64>> {
        self.check_node(start)?;
        let holder = self.successor(key)?;
        let (mut route, mut node) = (vec![start], start);
        while node != holder {
            let precedes_key = |&finger: &u64| {
                (1..self.distance(node, key)).contains(&self.distance(node, finger))
            };
            node = self.fingers_of(node).rfind(precedes_key).unwrap_or(holder);
            route.push(node);
        }
        Ok(route)
    }

    fn highest(&self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    fn distance(&self, from: u64, to: u64) -> u64 {
        to.wrapping_sub(from) & self.highest()
    }

    fn at_or_after(&self, position: u64) -> u64 {
        self.ids[self.ids.partition_point(|&id| id < position) % self.ids.len()]
    }

    fn fingers_of(&self, node: u64) -> impl DoubleEndedIterator<Item = u64> {
        (0..self.bits)
            .map(move |power| self.at_or_after(node.wrapping_add(1 << power) & self.highest()))
    }

    fn check_position(&self, position: u64) -> Result<()> {
        ensure!(position <= self.highest(), "{position} does not fit in {} bits", self.bits);
        Ok(())
    }

    fn check_node(&self, node: u64) -> Result<()> {
        self.ids.binary_search(&node).map(drop).map_err(|_| invalid!("no node has the id {node}"))
    }
}
