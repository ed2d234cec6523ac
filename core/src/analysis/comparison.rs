//! Two rings side by side, with their nodes matched by name.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use super::tally::tally;
use super::{Diff, Flow};
use crate::hash::mix64;
use crate::members::{NodeIndex, UNASSIGNED};
use crate::placement::Distribution;
use crate::ring::Ring;
use crate::table::{Grid, Layout};

const MOST_TALLIED_PAIRS: usize = 64 * 64;

/// A node of the old ring and a node of the new, by index.
type Pair = [Option<usize>; 2];

fn pair(nodes: [NodeIndex; 2]) -> Pair {
    nodes.map(|node| (node != UNASSIGNED).then_some(node.into()))
}

/// The share of all keys that goes from each node to each other.
#[derive(Default)]
pub(super) struct Flows(HashMap<u64, f64, BuildHasherDefault<IndexHasher>>);

/// The default hasher would cost more than all the rest of a diff.
#[derive(Default)]
struct IndexHasher(u64);

impl Hasher for IndexHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u64(&mut self, number: u64) {
        self.0 = mix64(self.0 ^ number, 0);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

impl Flows {
    #[inline]
    pub fn add(&mut self, pair: Pair, share: f64) {
        let [from, to] = pair.map(|index| index.map_or(0, |index| index as u64 + 1));
        *self.0.entry(from << 32 | to).or_insert(0.0) += share;
    }

    /// In order of their pairs, so that sums come out the same every time.
    fn sorted(self) -> impl ExactSizeIterator<Item = (Pair, f64)> {
        let mut flows: Vec<_> = self.0.into_iter().collect();
        flows.sort_unstable_by_key(|&(key, _)| key);
        let index = |half: u32| (half as usize).checked_sub(1);
        flows
            .into_iter()
            .map(move |(key, share)| ([index((key >> 32) as u32), index(key as u32)], share))
    }
}

fn matching_grids<'l, 'a>(layouts: &'l [Layout<'a>; 2]) -> Option<[&'l Grid<'a>; 2]> {
    let [old, new] = [layouts[0].runs.grid.as_ref()?, layouts[1].runs.grid.as_ref()?];
    (old.slots == new.slots).then_some([old, new])
}

pub(super) struct Comparison<'a> {
    old: &'a Ring,
    new: &'a Ring,
    /// For each old node, its index in the new ring.
    successors: Vec<Option<usize>>,
}

impl<'a> Comparison<'a> {
    pub fn new(old: &'a Ring, new: &'a Ring) -> Self {
        Self {
            old,
            new,
            successors: old.nodes().iter().map(|node| new.index_of(&node.name)).collect(),
        }
    }

    pub fn moves(&self, [from, to]: Pair) -> bool {
        from.map(|from| self.successors[from]) != to.map(Some)
    }

    pub fn names(&self, [from, to]: Pair) -> [Option<&'a str>; 2] {
        [(self.old, from), (self.new, to)]
            .map(|(ring, index)| index.map(|index| ring.nodes()[index].name.as_str()))
    }

    /// Both layouts over the same positions, or else the cost of looking a key up in both rings.
    pub fn layouts(&self) -> Result<[Layout<'a>; 2], usize> {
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

    pub fn flows(&self, layouts: [Layout; 2]) -> Flows {
        let mut flows = Flows::default();
        match matching_grids(&layouts) {
            // In small pools so many slots move that it is quicker to count them all.
            Some([old, new]) if old.owners.len() * new.owners.len() <= MOST_TALLIED_PAIRS => {
                let (width, mut to) = (new.owners.len(), [0; Grid::STRETCH]);
                let counts = tally(old.slots, old.owners.len() * width, |first, pairs| {
                    (old.read)(first, pairs);
                    (new.read)(first, &mut to);
                    pairs
                        .iter_mut()
                        .zip(&to)
                        .for_each(|(from, to)| *from = *from * width as u16 + to);
                });
                for (number, count) in counts.into_iter().enumerate() {
                    let pair = pair([old.owners[number / width], new.owners[number % width]]);
                    if count > 0 && self.moves(pair) {
                        flows.add(pair, f64::from(count) / old.slots as f64);
                    }
                }
            }
            _ => {
                let measure = layouts[0].measure();
                self.moved_runs(layouts, |first, last, pair| flows.add(pair, measure(first, last)));
            }
        }
        flows
    }

    pub fn moved_runs(&self, layouts: [Layout; 2], mut visit: impl FnMut(u128, u128, Pair)) {
        if let Some(grids) = matching_grids(&layouts) {
            return self.moved_slots(grids, visit);
        }
        let [mut old, mut new] = layouts.map(|layout| layout.reachable().peekable());
        let mut first = 0;
        while let (Some(&from), Some(&to)) = (old.peek(), new.peek()) {
            let last = from.last.min(to.last);
            let pair = pair([from.node, to.node]);
            if self.moves(pair) {
                visit(first, last, pair);
            }
            old.next_if(|run| run.last == last);
            new.next_if(|run| run.last == last);
            first = last.wrapping_add(1);
        }
    }

    fn moved_slots(&self, [old, new]: [&Grid; 2], mut visit: impl FnMut(u128, u128, Pair)) {
        const CHUNK: usize = 16;
        let width = (1 << 64) / old.slots as u128;
        // For each old owner, the new one that is the same node.
        let mut places = vec![None; self.new.nodes().len()];
        for (&node, place) in
            new.owners.iter().zip(0_u16..).filter(|(node, _)| **node != UNASSIGNED)
        {
            places[usize::from(node)] = Some(place);
        }
        let place = |&node: &NodeIndex| match node {
            UNASSIGNED => (new.owners == [UNASSIGNED]).then_some(0),
            _ => places[self.successors[usize::from(node)]?],
        };
        let heirs: Vec<Option<u16>> = old.owners.iter().map(place).collect();
        // Owners usually mean the same in both grids, and then equal ones need no closer look.
        let same_owners = heirs
            .iter()
            .enumerate()
            .all(|(from, to)| to.map_or(from >= new.owners.len(), |to| usize::from(to) == from));
        let heirs: Vec<u16> = heirs.iter().map(|heir| heir.unwrap_or(u16::MAX)).collect();
        let stays = |from: u16, to: u16| heirs[usize::from(from)] == to;
        let [mut from, mut to] = [[0; Grid::STRETCH]; 2];
        for first in (0..old.slots).step_by(Grid::STRETCH) {
            (old.read)(first, &mut from);
            (new.read)(first, &mut to);
            let (mut moved, mut count) = ([0_u8; Grid::STRETCH], 0);
            let chunks = from.as_chunks::<CHUNK>().0.iter().zip(to.as_chunks::<CHUNK>().0);
            for (chunk, (from, to)) in
                chunks.enumerate().filter(|(_, (from, to))| !same_owners || from != to)
            {
                for offset in 0..CHUNK {
                    moved[count % Grid::STRETCH] = (chunk * CHUNK + offset) as u8;
                    count += usize::from(!stays(from[offset], to[offset]));
                }
            }
            for offset in moved[..count].iter().map(|&offset| usize::from(offset)) {
                let start = (first + offset) as u128 * width;
                let nodes =
                    [old.owners[usize::from(from[offset])], new.owners[usize::from(to[offset])]];
                visit(start, start + (width - 1), pair(nodes));
            }
        }
    }

    /// Whether an old node is up and of the same weight in both rings.
    fn is_untouched(&self, index: usize) -> bool {
        self.successors[index].is_some_and(|successor| {
            let same_weight = self.old.nodes()[index].weight == self.new.nodes()[successor].weight;
            same_weight && self.old.is_live(index) && self.new.is_live(successor)
        })
    }

    pub fn summarise(&self, flows: Flows, samples: Option<usize>) -> Diff<'a> {
        // One account for each new node, then one for each old node that left, then one for no node.
        let (old_count, new_count) = (self.old.nodes().len(), self.new.nodes().len());
        let none = new_count + old_count;
        let (mut gains, mut untouched) = (vec![0.0; none + 1], vec![false; none + 1]);
        let account = |old: usize| self.successors[old].unwrap_or(new_count + old);
        (0..old_count).rev().for_each(|old| untouched[account(old)] = self.is_untouched(old));

        let (flows, mut moved, mut needless) = (flows.sorted(), 0.0, 0.0);
        let mut listed = Vec::with_capacity(flows.len());
        for (pair, share) in flows {
            let (giver, taker) = (pair[0].map_or(none, account), pair[1].unwrap_or(none));
            moved += share;
            needless += if untouched[giver] && untouched[taker] { share } else { 0.0 };
            gains[giver] -= share;
            gains[taker] += share;
            let [from, to] = self.names(pair);
            listed.push(Flow { from, to, share });
        }
        listed.sort_by(|a, b| b.share.total_cmp(&a.share));
        let moved = f64::min(moved, 1.0);
        let least = gains.iter().fold(0.0, |sum, gain: &f64| sum + gain.max(0.0)).min(moved);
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
