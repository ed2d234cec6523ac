//! What moves from one ring to another. Nodes match by name.

use super::comparison::{Comparison, Flows};
use super::sample;
use crate::ring::{NO_NODE, Ring};
use crate::secret::{debug_with, hide_password};

/// The keys that two rings place differently. All figures are fractions of all keys.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Diff<'a> {
    /// How much moves.
    pub moved: f64,
    /// The least that any scheme could move to take the nodes from their old shares to their new.
    pub least: f64,
    /// How much moves between nodes that are up and unchanged in both rings.
    pub needless: f64,
    /// Whether the figures come from the rings themselves, and not from a sample of keys.
    pub exact: bool,
    /// Three standard errors of `moved`; 0 if it is exact.
    pub error: f64,
    /// What moves where, the largest first.
    pub flows: Vec<Flow<'a>>,
}

/// The keys that go from one node to another. `None` is no node.
#[derive(Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Flow<'a> {
    /// Their node in the old ring.
    pub from: Option<&'a str>,
    /// Their node in the new ring.
    pub to: Option<&'a str>,
    /// Their fraction of all keys.
    pub share: f64,
}

/// Positions whose keys move.
#[derive(Clone, PartialEq, Eq)]
pub struct MovedRange<'a> {
    /// The first position.
    pub first: u128,
    /// The last position, included.
    pub last: u128,
    /// Their node in the old ring.
    pub from: Option<&'a str>,
    /// Their node in the new ring.
    pub to: Option<&'a str>,
}

/// All the positions whose keys move, in ascending order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MovedRanges<'a> {
    /// If set, a position is the key hash's remainder by this. Otherwise it is the hash itself.
    pub modulus: Option<u128>,
    /// What the scheme's program calls position 0: -2^63 for Cassandra's tokens, else 0.
    pub origin: i64,
    /// Neighbours that go from and to the same nodes are joined.
    pub ranges: Vec<MovedRange<'a>>,
}

debug_with!(Flow<'_>, |flow| from: flow.from.map(hide_password), to: flow.to.map(hide_password), share: flow.share);
debug_with!(MovedRange<'_>, |range| first: range.first, last: range.last, from: range.from.map(hide_password), to: range.to.map(hide_password));

impl Ring {
    /// What moves from this ring to `new`, whatever their schemes.
    ///
    /// ```
    /// # use anyring_core::Ring;
    /// let old = Ring::new(["a", "b", "c"], "balanced")?;
    /// let new = old.with_added(["d"])?;
    /// let diff = old.diff(&new);
    /// assert!((diff.moved - 0.25).abs() < 0.01 && diff.needless == 0.0);
    /// # Ok::<(), anyring_core::Error>(())
    /// ```
    pub fn diff<'a>(&'a self, new: &'a Ring) -> Diff<'a> {
        let comparison = Comparison::new(self, new);
        let mut flows = Flows::default();
        let mut samples = None;
        match comparison.layouts() {
            Ok(layouts) => flows = comparison.flows(layouts),
            Err(_) if self == new => {}
            Err(cost) => {
                let size = *samples.insert(sample::size(cost));
                sample::place([self, new], size, |pair| {
                    if comparison.moves(pair) {
                        flows.add(pair, 1.0 / size as f64);
                    }
                });
            }
        }
        comparison.summarise(flows, samples)
    }

    /// Calls `visit` for each key that `new` places differently, with its place among the keys
    /// and its index in each ring, or [`NO_NODE`].
    pub fn moves<'k, K: AsRef<[u8]> + ?Sized + 'k>(
        &self,
        new: &Ring,
        keys: impl IntoIterator<Item = &'k K>,
        mut visit: impl FnMut(usize, u32, u32),
    ) {
        let keys: Vec<&K> = keys.into_iter().collect();
        let [from, to] = [self, new].map(|ring| {
            let mut indices = vec![NO_NODE; keys.len()];
            ring.get_many(keys.iter().copied(), &mut indices);
            indices
        });
        let comparison = Comparison::new(self, new);
        for (place, (from, to)) in from.into_iter().zip(to).enumerate() {
            if comparison.moves([from, to].map(crate::ring::index)) {
                visit(place, from, to);
            }
        }
    }

    /// The positions that move from this ring to `new`, if both have ranges or slots of one key hash.
    pub fn moved_ranges<'a>(&'a self, new: &'a Ring) -> Option<MovedRanges<'a>> {
        let comparison = Comparison::new(self, new);
        let layouts = match comparison.layouts() {
            Err(_) if self == new => {
                return Some(MovedRanges { modulus: None, origin: 0, ranges: Vec::new() });
            }
            layouts => layouts.ok()?,
        };
        let mut moved = MovedRanges {
            modulus: layouts[0].runs.modulus,
            origin: layouts[0].space.origin,
            ranges: Vec::new(),
        };
        comparison.moved_runs(layouts, |first, last, pair| {
            let [from, to] = comparison.names(pair);
            match moved.ranges.last_mut() {
                Some(range) if (range.last + 1, range.from, range.to) == (first, from, to) => {
                    range.last = last
                }
                _ => moved.ranges.push(MovedRange { first, last, from, to }),
            }
        });
        Some(moved)
    }
}
