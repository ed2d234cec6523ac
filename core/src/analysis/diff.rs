//! What moves from one ring to another. Nodes match by name.

use std::collections::BTreeMap;

use serde::ser::SerializeSeq;
use serde::{Serialize, Serializer};

use super::sample;
use crate::json;
use crate::members::UNASSIGNED;
use crate::placement::Distribution;
use crate::ring::{NO_NODE, Ring};
use crate::secret::{debug_with, hide_password};
use crate::table::Layout;

/// The keys that two rings place differently. All figures are fractions of all keys.
#[derive(Clone, Debug, PartialEq, Serialize)]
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
#[derive(Clone, PartialEq, Serialize)]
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

/// A node of the old ring and a node of the new, by index.
type Pair = [Option<usize>; 2];

impl Ring {
    /// What moves from this ring to `new`, whatever their schemes.
    pub fn diff<'a>(&'a self, new: &'a Ring) -> Diff<'a> {
        let change = Change::new(self, new);
        let mut flows = BTreeMap::new();
        let mut samples = None;
        match change.layouts() {
            Ok(layouts) => {
                let measure = layouts[0].measure();
                change.moved_runs(layouts, |first, last, pair| {
                    *flows.entry(pair).or_insert(0.0) += measure(first, last)
                });
            }
            Err(_) if self == new => {}
            Err(cost) => {
                let size = *samples.insert(sample::size(cost));
                sample::place([self, new], size, |pair| {
                    if change.moves(pair) {
                        *flows.entry(pair).or_insert(0.0) += 1.0 / size as f64;
                    }
                });
            }
        }
        change.summarise(&flows, samples)
    }

    /// Calls `visit` for each key that `new` places differently, with its place among the keys
    /// and its index in each ring, or [`NO_NODE`].
    pub fn moves<'k>(
        &self,
        new: &Ring,
        keys: impl IntoIterator<Item = &'k [u8]>,
        mut visit: impl FnMut(usize, u32, u32),
    ) {
        let keys: Vec<&[u8]> = keys.into_iter().collect();
        let [from, to] = [self, new].map(|ring| {
            let mut indices = vec![NO_NODE; keys.len()];
            ring.get_many(keys.iter().copied(), &mut indices);
            indices
        });
        let change = Change::new(self, new);
        for (place, (from, to)) in from.into_iter().zip(to).enumerate() {
            if change.moves([from, to].map(crate::ring::index)) {
                visit(place, from, to);
            }
        }
    }

    /// The positions that move from this ring to `new`, if both have ranges or slots of one key hash.
    pub fn moved_ranges<'a>(&'a self, new: &'a Ring) -> Option<MovedRanges<'a>> {
        let change = Change::new(self, new);
        let layouts = match change.layouts() {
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
        change.moved_runs(layouts, |first, last, pair| {
            let [from, to] = change.names(pair);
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

struct Change<'a> {
    old: &'a Ring,
    new: &'a Ring,
    /// For each old node, its index in the new ring.
    successors: Vec<Option<usize>>,
}

impl<'a> Change<'a> {
    fn new(old: &'a Ring, new: &'a Ring) -> Self {
        Self {
            old,
            new,
            successors: old.nodes().iter().map(|node| new.index_of(&node.name)).collect(),
        }
    }

    fn moves(&self, [from, to]: Pair) -> bool {
        from.map(|from| self.successors[from]) != to.map(Some)
    }

    fn names(&self, [from, to]: Pair) -> [Option<&'a str>; 2] {
        [(self.old, from), (self.new, to)]
            .map(|(ring, index)| index.map(|index| ring.nodes()[index].name.as_str()))
    }

    /// Both layouts over the same positions, or else the cost of looking a key up in both rings.
    fn layouts(&self) -> Result<[Layout<'a>; 2], usize> {
        let distributions = [self.old, self.new].map(|ring| ring.placement().distribution());
        let cost = distributions[0].cost() + distributions[1].cost();
        let [Distribution::Layout(old), Distribution::Layout(new)] = distributions else {
            return Err(cost);
        };
        if old.space != new.space {
            return Err(cost);
        }
        let common = old
            .runs
            .modulus
            .zip(new.runs.modulus)
            .map(|(a, b)| a / u128::from(crate::math::gcd(a as u64, b as u64)) * b);
        let modulus = common.filter(|&modulus| modulus <= old.space.last);
        old.repeated(modulus).zip(new.repeated(modulus)).map(Into::into).ok_or(cost)
    }

    fn moved_runs(&self, layouts: [Layout; 2], mut visit: impl FnMut(u128, u128, Pair)) {
        let [mut old, mut new] = layouts.map(|layout| layout.reachable().peekable());
        let mut first = 0;
        while let (Some(&from), Some(&to)) = (old.peek(), new.peek()) {
            let last = from.last.min(to.last);
            let pair = [from, to].map(|run| (run.node != UNASSIGNED).then_some(run.node.into()));
            if self.moves(pair) {
                visit(first, last, pair);
            }
            old.next_if(|run| run.last == last);
            new.next_if(|run| run.last == last);
            first = last.wrapping_add(1);
        }
    }

    fn is_untouched(&self, name: Option<&str>) -> bool {
        let weight = |ring: &Ring| {
            ring.index_of(name?)
                .filter(|&index| ring.is_live(index))
                .map(|index| ring.nodes()[index].weight)
        };
        weight(self.old).is_some() && weight(self.old) == weight(self.new)
    }

    fn summarise(&self, flows: &BTreeMap<Pair, f64>, samples: Option<usize>) -> Diff<'a> {
        let (mut moved, mut needless, mut gains) = (0.0, 0.0, BTreeMap::new());
        let mut listed = Vec::with_capacity(flows.len());
        for (&pair, &share) in flows {
            let [from, to] = self.names(pair);
            moved += share;
            needless += if self.is_untouched(from) && self.is_untouched(to) { share } else { 0.0 };
            *gains.entry(from).or_insert(0.0) -= share;
            *gains.entry(to).or_insert(0.0) += share;
            listed.push(Flow { from, to, share });
        }
        listed.sort_by(|a, b| b.share.total_cmp(&a.share));
        let moved = f64::min(moved, 1.0);
        let least = gains.values().fold(0.0, |sum, gain: &f64| sum + gain.max(0.0)).min(moved);
        // Seeing no move in a sample still leaves room for about three.
        let error = samples.map_or(0.0, |size| {
            3.0 * ((moved * (1.0 - moved)).max(1.0 / size as f64) / size as f64).sqrt()
        });
        Diff {
            moved,
            least,
            needless: f64::min(needless, moved),
            exact: samples.is_none(),
            error,
            flows: listed,
        }
    }
}

impl Diff<'_> {
    /// These fields as a JSON object.
    pub fn to_json(&self) -> String {
        json::text(self)
    }
}

impl MovedRanges<'_> {
    /// `{"modulus", "ranges": [[first, last, from, to], ...]}`, with positions as decimal strings
    /// in the program's own numbering.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Document<'a> {
            modulus: Option<u128>,
            #[serde(serialize_with = "rows")]
            ranges: &'a MovedRanges<'a>,
        }

        fn rows<S: Serializer>(moved: &&MovedRanges, serializer: S) -> Result<S::Ok, S::Error> {
            let text = |position: u128| match moved.origin {
                0 => position.to_string(),
                origin => (position as i128 + i128::from(origin)).to_string(),
            };
            let mut rows = serializer.serialize_seq(None)?;
            for range in &moved.ranges {
                rows.serialize_element(&(
                    text(range.first),
                    text(range.last),
                    range.from,
                    range.to,
                ))?;
            }
            rows.end()
        }

        json::text(&Document { modulus: self.modulus, ranges: self })
    }
}
