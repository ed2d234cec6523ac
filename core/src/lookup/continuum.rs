//! A circle of sorted points, with an index on their top bits.

use super::{Lookup, Run, Runs, Visit, Walk, walk_circle};
use crate::hash::Position;
use crate::pool::{NOBODY, Owner};

/// How many points a lookup searches without a branch. A part of the index holds about two.
const WINDOW: usize = 8;
/// How many parts share a base. The index then takes under a byte for each point.
const GROUP: usize = 32;

/// A position belongs to the first point at or above it, wrapping to the first of all.
/// [`Points`](super::Points) turns the programs' other rules into this one.
pub(crate) struct Continuum<P> {
    /// Ascending, and followed by a window's worth of the highest position.
    points: Box<[P]>,
    /// Followed by the first owner again, so that a lookup need not wrap.
    owners: Box<[Owner]>,
    /// For each equal part of the circle, the first point in it or after it, counted from its
    /// group's base. Among crowded points the count stops at 255, and a search goes on from there.
    offsets: Box<[u8]>,
    bases: Box<[u32]>,
}

impl<P: Position> Continuum<P> {
    pub(super) fn new(sorted: &[(P, Owner)]) -> Self {
        let parts = sorted.len() / 2 + 1;
        let mut starts = vec![0; parts];
        for (point, _) in sorted {
            starts[point.part(parts)] += 1;
        }
        super::points::counts_to_starts(&mut starts);
        let offset =
            |(part, start): (usize, &u32)| (start - starts[part / GROUP * GROUP]).min(255) as u8;
        let first = sorted.first().map_or(NOBODY, |&(_, owner)| owner);
        Self {
            points: sorted.iter().map(|&(point, _)| point).chain([P::MAX; WINDOW]).collect(),
            owners: sorted.iter().map(|&(_, owner)| owner).chain([first]).collect(),
            offsets: starts.iter().enumerate().map(offset).collect(),
            bases: starts.iter().step_by(GROUP).copied().collect(),
        }
    }

    #[inline(always)]
    fn entry(&self, position: P) -> usize {
        let part = position.part(self.offsets.len());
        let start = self.bases[part / GROUP] as usize + usize::from(self.offsets[part]);
        let window = &self.points[start..start + WINDOW];
        if window[WINDOW - 1] < position {
            return self.search(start, position);
        }
        // This fetches the owners' cache line while the points are still on their way.
        std::hint::black_box(self.owners[start]);
        let halve = |below: usize, half: usize| {
            below + half * usize::from(window[below + half - 1] < position)
        };
        start + [4, 2, 1].into_iter().fold(0, halve)
    }

    #[cold]
    fn search(&self, start: usize, position: P) -> usize {
        start + self.points[start..].partition_point(|&point| point < position)
    }
}

impl<P: Position> Lookup<P> for Continuum<P> {
    #[inline(always)]
    fn owner(&self, position: P) -> Owner {
        self.owners[self.entry(position)]
    }

    fn walk(&self, position: P, visit: Visit) -> Walk {
        walk_circle(&self.owners, self.entry(position), visit)
    }

    fn runs(&self) -> Option<Runs<'_>> {
        let mut previous = None;
        let runs = (self.points.iter().zip(&self.owners))
            .filter(move |&(point, _)| previous.replace(point) != Some(point))
            .map(|(&point, &owner)| Run { last: point.into(), owner });
        Some(Runs { modulus: None, runs: Box::new(runs) })
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.points)
            + size_of_val(&*self.owners)
            + self.offsets.len()
            + size_of_val(&*self.bases)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_linear_search_however_the_points_cluster() {
        let mut rng = fastrand::Rng::with_seed(1);
        for count in (0..200).chain([1000; 20]) {
            let highest = u32::MAX >> rng.u32(..32);
            let mut sorted: Vec<_> = (0..count).map(|owner| (rng.u32(..=highest), owner)).collect();
            sorted.sort_unstable();
            let continuum = Continuum::new(&sorted);
            let near = sorted
                .iter()
                .flat_map(|&(point, _)| [point.previous(), point, point.wrapping_add(1)]);
            for position in near.chain([0, u32::MAX]) {
                let expected =
                    sorted.iter().find(|&&(point, _)| point >= position).or(sorted.first());
                assert_eq!(continuum.owner(position), expected.map_or(NOBODY, |&(_, owner)| owner));
            }
        }
    }
}
