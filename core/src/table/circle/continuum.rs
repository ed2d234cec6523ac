//! Sorted points, with an index on their top bits.

use std::ops::Range;

use super::points::{Points, counts_to_starts};
use crate::error::Result;
use crate::hash::BATCH;
use crate::key::Position;
use crate::members::{NodeIndex, UNASSIGNED};
use crate::memory;
use crate::simd::Backend;
use crate::table::renumber::Renumbering;
use crate::table::{Run, Runs, Table, Visit, Walk, walk_circle};

/// A position belongs to the first point at or above it, wrapping to the first of all.
pub(crate) struct Continuum<P> {
    /// Ascending, and followed by a window's worth of the highest position.
    positions: Vec<P>,
    /// Followed by the first again, so that a lookup need not wrap.
    nodes: Vec<NodeIndex>,
    /// For each equal part of the circle, the first point in it or after it.
    starts: Vec<u32>,
    /// Whether a position belongs to the point before that one instead.
    pub(super) steps_back: bool,
}

impl<P: Position> Continuum<P> {
    /// So few points fall in a part that nearly every search ends within one window.
    fn parts_for(points: usize) -> usize {
        points / (P::WINDOW / 2 - 2) + 1
    }

    pub fn new(sorted: Points<P>) -> Result<Self> {
        let parts = Self::parts_for(sorted.len());
        let mut starts = memory::filled(0, parts)?;
        sorted.positions.iter().for_each(|position| starts[position.part(parts)] += 1);
        counts_to_starts(&mut starts);
        Ok(Self::indexed(sorted, starts))
    }

    /// As [`Self::new`], for points that ascend from somewhere in the middle and wrap.
    pub fn wrapping(mut points: Points<P>) -> Result<Self> {
        if let Some(last) = points.positions.windows(2).position(|pair| pair[0] > pair[1]) {
            points.rotate_left(last + 1);
        }
        Self::new(points)
    }

    fn indexed(Points { mut positions, owners: mut nodes }: Points<P>, starts: Vec<u32>) -> Self {
        positions.extend(std::iter::repeat_n(P::MAX, P::WINDOW));
        nodes.push(nodes.first().copied().unwrap_or(UNASSIGNED));
        Self { positions, nodes, starts, steps_back: false }
    }

    /// Gives the whole circle to this node if there is no point.
    pub(super) fn fall_back_on(&mut self, node: NodeIndex) {
        if let [only] = &mut self.nodes[..] {
            *only = node;
        }
    }

    pub fn len(&self) -> usize {
        self.nodes.len() - 1
    }

    /// The points' positions and nodes.
    pub fn lists(&self) -> (&[P], &[NodeIndex]) {
        (&self.positions[..self.len()], &self.nodes[..self.len()])
    }

    /// How many points are below the position.
    #[inline(always)]
    fn count_below(&self, position: P) -> usize {
        let start = self.starts[position.part(self.starts.len())] as usize;
        // This fetches the nodes' cache line while the positions are still on their way.
        std::hint::black_box(self.nodes[start]);
        self.count_below_from(start, position)
    }

    /// The same, given that all before `start` are.
    #[inline(always)]
    fn count_below_from(&self, start: usize, position: P) -> usize {
        let window = &self.positions[start..start + P::WINDOW];
        if window[P::WINDOW - 1] < position {
            return self.search(start, position);
        }
        start + position.count_below(window)
    }

    #[cold]
    fn search(&self, start: usize, position: P) -> usize {
        start + self.positions[start..].partition_point(|&point| point < position)
    }

    /// The point that owns the positions which have this many points below them.
    #[inline(always)]
    fn owning_point(&self, below: usize) -> usize {
        if !self.steps_back {
            return below;
        }
        below.checked_sub(1).unwrap_or(self.len().saturating_sub(1))
    }
}

/// A copy of a continuum in the making, which differs from it at a few ascending positions.
pub(super) struct Splice<'a, P> {
    old: &'a Continuum<P>,
    renumbering: Renumbering<'a>,
    /// How many of the old points have been copied or passed over.
    done: usize,
    points: Points<P>,
    starts: Vec<u32>,
}

impl<'a, P: Position> Splice<'a, P> {
    pub fn new(
        old: &'a Continuum<P>,
        renumbering: Renumbering<'a>,
        most_added: usize,
    ) -> Result<Self> {
        let (points, starts) =
            (Points::with_capacity(old.len() + most_added)?, memory::reserve(old.starts.len())?);
        Ok(Self { old, renumbering, done: 0, points, starts })
    }

    /// Copies the points below the position, and gives the old nodes of those at it, which it leaves out.
    #[inline(always)]
    pub fn cut(&mut self, position: P) -> &'a [NodeIndex] {
        let ((positions, nodes), start) = (self.old.lists(), self.old.count_below(position));
        self.copy(self.done..start, position.part(self.old.starts.len()) + 1);
        self.done =
            start + positions[start..].iter().take_while(|&&point| point == position).count();
        &nodes[start..self.done]
    }

    /// Adds a point at the position that was cut last.
    #[inline(always)]
    pub fn push(&mut self, position: P, node: NodeIndex) {
        self.points.push(position, node);
    }

    #[inline(always)]
    fn copy(&mut self, points: Range<usize>, parts: usize) {
        let gained = (self.points.len() as u32).wrapping_sub(self.done as u32);
        let starts = &self.old.starts[self.starts.len()..parts];
        self.starts.extend(starts.iter().map(|start| start.wrapping_add(gained)));
        self.points.positions.extend_from_slice(&self.old.positions[points.clone()]);
        self.renumbering.copy(&self.old.nodes[points], &mut self.points.owners);
    }

    pub fn finish(mut self) -> Result<Continuum<P>> {
        self.copy(self.done..self.old.len(), self.old.starts.len());
        let (parts, best) = (self.starts.len(), Continuum::<P>::parts_for(self.points.len()));
        // After many changes the index has the wrong size for the points.
        if parts.abs_diff(best) > best / 4 {
            return Continuum::new(self.points);
        }
        Ok(Continuum::indexed(self.points, self.starts))
    }
}

impl<P: Position> Table<P> for Continuum<P> {
    #[inline(always)]
    fn node(&self, position: P) -> NodeIndex {
        self.nodes[self.owning_point(self.count_below(position))]
    }

    /// All the reads of the index come first, so that those which miss the cache overlap.
    fn nodes(&self, positions: &[P], out: &mut [NodeIndex]) {
        let mut points = [0; BATCH];
        Backend::current().run(
            #[inline(always)]
            || {
                for (point, position) in points.iter_mut().zip(positions) {
                    *point = self.starts[position.part(self.starts.len())];
                }
                for (point, &position) in points.iter_mut().zip(positions) {
                    *point = self.count_below_from(*point as usize, position) as u32;
                }
                for (out, point) in out.iter_mut().zip(points) {
                    *out = self.nodes[self.owning_point(point as usize)];
                }
            },
        );
    }

    fn walk(&self, position: P, visit: Visit) -> Walk {
        walk_circle(&self.nodes, self.owning_point(self.count_below(position)), visit)
    }

    fn runs(&self) -> Option<Runs<'_>> {
        let mut previous = None;
        let runs = (self.positions[..=self.len()].iter().enumerate())
            .filter(move |&(_, point)| previous.replace(point) != Some(point))
            .map(|(below, &point)| Run {
                last: point.into(),
                node: self.nodes[self.owning_point(below)],
            });
        Some(Runs::listed(None, runs))
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.positions) + size_of_val(&*self.nodes) + size_of_val(&*self.starts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_linear_search_however_the_points_cluster() -> Result<()> {
        let mut rng = fastrand::Rng::with_seed(1);
        for count in (0..200).chain([1000; 20]) {
            let (highest, mut points) = (u32::MAX >> rng.u32(..32), Points::with_capacity(1000)?);
            (0..count).for_each(|node| points.push(rng.u32(..=highest), node));
            let points = points.sorted()?;
            let (sorted, continuum) = (points.iter().collect::<Vec<_>>(), Continuum::new(points)?);
            let near = sorted
                .iter()
                .flat_map(|&(point, _)| [point.previous(), point, point.wrapping_add(1)]);
            for position in near.chain([0, u32::MAX]) {
                let expected =
                    sorted.iter().find(|&&(point, _)| point >= position).or(sorted.first());
                let (expected, mut batch) = (expected.map_or(UNASSIGNED, |&(_, node)| node), [0]);
                continuum.nodes(&[position], &mut batch);
                assert_eq!([continuum.node(position), batch[0]], [expected; 2]);
            }
        }
        Ok(())
    }
}
