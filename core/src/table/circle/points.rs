//! Points on a circle, and sorting them in linear time.

use crate::error::Result;
use crate::key::Position;
use crate::members::NodeIndex;
use crate::memory;

/// How many points are sorted at a time, on average: as many as fit the CPU's cache.
const PILE: usize = 1 << 14;
const MOST_DIGIT_BITS: u32 = 11;

/// Two lists of one length.
pub(crate) struct Points<P> {
    pub positions: Vec<P>,
    /// Who made each point: a node's index, or until ties are settled, its rank among the sources.
    pub owners: Vec<NodeIndex>,
}

impl<P: Position> Points<P> {
    /// With room for what a [`Continuum`](super::Continuum) adds, too.
    pub fn with_capacity(points: usize) -> Result<Self> {
        Ok(Self {
            positions: memory::reserve(points + P::WINDOW)?,
            owners: memory::reserve(points + 1)?,
        })
    }

    pub fn len(&self) -> usize {
        self.positions.len()
    }

    pub fn push(&mut self, position: P, owner: NodeIndex) {
        self.positions.push(position);
        self.owners.push(owner);
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (P, NodeIndex)> {
        self.positions.iter().copied().zip(self.owners.iter().copied())
    }

    /// Gives each point the owner that `keep` answers, or drops it.
    pub fn filter_map(&mut self, mut keep: impl FnMut(NodeIndex) -> Option<NodeIndex>) {
        let mut kept = 0;
        for at in 0..self.len() {
            if let Some(owner) = keep(self.owners[at]) {
                (self.positions[kept], self.owners[kept]) = (self.positions[at], owner);
                kept += 1;
            }
        }
        self.truncate(kept);
    }

    pub fn truncate(&mut self, len: usize) {
        self.positions.truncate(len);
        self.owners.truncate(len);
    }

    pub fn rotate_left(&mut self, count: usize) {
        self.positions.rotate_left(count);
        self.owners.rotate_left(count);
    }

    /// Sorts by position, then by owner. Hashes are even, so their top bits all but place them:
    /// those deal the points into piles, and the next ones sort each pile.
    pub fn sorted(mut self) -> Result<Self> {
        let piles = (self.len() / PILE).max(1);
        let mut ends = vec![self.len() as u32];
        if piles > 1 {
            (self, ends) = self.dealt(piles)?;
        }
        let (mut scratch, mut start) = (Vec::new(), 0);
        for end in ends.into_iter().map(|end| end as usize) {
            if scratch.len() < end - start {
                scratch = memory::filled((P::MAX, 0), end - start)?;
            }
            let (positions, owners) =
                (&mut self.positions[start..end], &mut self.owners[start..end]);
            sort_pile(positions, owners, &mut scratch[..end - start], piles as u32);
            start = end;
        }
        Ok(self)
    }

    /// The points in order of pile, and where each pile ends.
    fn dealt(self, piles: usize) -> Result<(Self, Vec<u32>)> {
        let mut next = vec![0; piles];
        self.positions.iter().for_each(|position| next[position.part(piles)] += 1);
        counts_to_starts(&mut next);
        let mut dealt = Self::with_capacity(self.len())?;
        dealt.positions.resize(self.len(), P::default());
        dealt.owners.resize(self.len(), 0);
        for (position, owner) in self.iter() {
            let at = take(&mut next[position.part(piles)]);
            (dealt.positions[at], dealt.owners[at]) = (position, owner);
        }
        Ok((dealt, next))
    }
}

#[inline(always)]
fn take(next: &mut u32) -> usize {
    std::mem::replace(next, *next + 1) as usize
}

pub(super) fn counts_to_starts(counts: &mut [u32]) {
    let mut start = 0;
    for count in counts {
        start += std::mem::replace(count, start);
    }
}

/// A radix sort on two digits, which leaves so few points out of order that insertion ends it.
fn sort_pile<P: Position>(
    positions: &mut [P],
    owners: &mut [NodeIndex],
    scratch: &mut [(P, NodeIndex)],
    piles: u32,
) {
    const DIGITS: usize = 1 << MOST_DIGIT_BITS;
    let owners = &mut owners[..positions.len()];
    let bits = (positions.len().max(1).ilog2() / 2 + 4).min(MOST_DIGIT_BITS);
    // The product's low half is how far into its pile the position lies.
    let digits = |position: P| {
        let both = (position.top_bits().wrapping_mul(piles) >> (32 - 2 * bits)) as usize;
        [(both & ((1 << bits) - 1)) % DIGITS, (both >> bits) % DIGITS]
    };
    let [low, high] = &mut [[0; DIGITS]; 2];
    for &position in &*positions {
        let [first, second] = digits(position);
        low[first] += 1;
        high[second] += 1;
    }
    counts_to_starts(&mut low[..1 << bits]);
    counts_to_starts(&mut high[..1 << bits]);
    for (&position, &owner) in positions.iter().zip(&*owners) {
        scratch[take(&mut low[digits(position)[0]])] = (position, owner);
    }
    for &(position, owner) in &*scratch {
        let at = take(&mut high[digits(position)[1]]);
        (positions[at], owners[at]) = (position, owner);
    }
    if !insertion_sort(positions, owners) {
        scratch.sort_unstable();
        for (at, &point) in scratch.iter().enumerate() {
            (positions[at], owners[at]) = point;
        }
    }
}

/// Gives up on points that cluster, as tokens and those of weak hashes can.
fn insertion_sort<P: Position>(positions: &mut [P], owners: &mut [NodeIndex]) -> bool {
    let mut moves = 0;
    for at in 1..positions.len() {
        if positions[at - 1] < positions[at] {
            continue;
        }
        let (point, mut hole) = ((positions[at], owners[at]), at);
        while hole > 0 && (positions[hole - 1], owners[hole - 1]) > point {
            (positions[hole], owners[hole]) = (positions[hole - 1], owners[hole - 1]);
            hole -= 1;
        }
        (positions[hole], owners[hole]) = point;
        moves += at - hole;
        if moves > 4 * positions.len() {
            return false;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sort_is_the_librarys_however_the_points_cluster() -> Result<()> {
        let mut rng = fastrand::Rng::with_seed(1);
        for count in [0, 1, 2, 100, 2 * PILE - 1, 2 * PILE, 70_000] {
            for highest in [u32::MAX, 1 << 30, 1 << 22, 1000] {
                let mut points = Points::with_capacity(count)?;
                (0..count).for_each(|_| points.push(rng.u32(..=highest), rng.u16(..)));
                let mut expected: Vec<_> = points.iter().collect();
                expected.sort_unstable();
                assert!(points.sorted()?.iter().eq(expected));
            }
        }
        Ok(())
    }
}
