//! The classic ring: nodes make points on a circle, and a position goes to a point near it.

mod change;
mod continuum;
mod points;
mod rules;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub(crate) use continuum::Continuum;
pub(crate) use points::Points;
pub(crate) use rules::{Computed, Label, LabelHash, Labels, Md5Words, PointRule, Span};

use super::{Runs, Table, Visit, Walk};
use crate::error::Result;
use crate::key::Position;
use crate::members::{NodeIndex, UNASSIGNED};
use crate::setup::{Member, Setup};
use crate::{limits, memory};

/// An entry of the node list that makes points.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Source {
    entry: NodeIndex,
    index: NodeIndex,
    /// It has the labels numbered from 0 to one below this.
    labels: u32,
    /// What else its points depend on, such as its place in the list.
    seed: u32,
    /// Whether lookups pass over its points.
    skipped: bool,
}

impl Source {
    pub fn new(member: &Member, labels: u64) -> Self {
        // Any count that does not fit is far past the limit on points.
        let labels = labels.try_into().unwrap_or(u32::MAX);
        Self { entry: member.entry, index: member.index, labels, seed: 0, skipped: false }
    }

    /// The members in their order, each with the number of labels that `labels` gives it.
    pub fn each(members: &[Member], labels: impl Fn(&Member) -> u64) -> Vec<Self> {
        members.iter().map(|member| Self::new(member, labels(member))).collect()
    }

    pub fn seeded(self, seed: u32) -> Self {
        Self { seed, ..self }
    }
}

/// Which point a position belongs to. Each wraps around.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Search {
    AtOrAbove,
    Above,
    /// Of equal points that remain, the last.
    AtOrBelow,
}

/// What becomes of equal points, by the order of their sources.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ties {
    /// All remain, so a walk meets the others after the first.
    InOrder,
    /// Only the first remains, even when its node is skipped.
    FirstOnly,
    /// Only the last remains, even when its node is skipped.
    LastOnly,
    /// Only one remains: that whose place among them is the position modulo their number. It
    /// needs [`Search::AtOrAbove`], since the others store a point as the position before it.
    ByRemainder,
}

impl Ties {
    /// Whether the point at `place` remains, of `count` that have this position.
    #[inline(always)]
    fn keeps(self, position: impl Position, place: usize, count: usize) -> bool {
        match self {
            _ if count == 1 => true,
            Self::InOrder => true,
            Self::FirstOnly => place == 0,
            Self::LastOnly => place + 1 == count,
            Self::ByRemainder => position.into() % count as u128 == place as u128,
        }
    }
}

/// A program's rule for its circle. By default a position goes to the first point at or above
/// it, the earlier source wins a tie, and every source's points count, down or not.
pub(crate) struct CirclePlan<R> {
    sources: Vec<Source>,
    rule: R,
    search: Search,
    ties: Ties,
    fallback: NodeIndex,
}

impl<R: PointRule> CirclePlan<R> {
    /// `sources` has each entry once at most, in the order that settles ties.
    pub fn new(sources: Vec<Source>, rule: R) -> Self {
        Self { sources, rule, search: Search::AtOrAbove, ties: Ties::InOrder, fallback: UNASSIGNED }
    }

    pub fn search(self, search: Search) -> Self {
        Self { search, ..self }
    }

    pub fn ties(self, ties: Ties) -> Self {
        Self { ties, ..self }
    }

    /// Lookups pass over the points of down nodes, so only their keys move.
    pub fn skipping_down(mut self, setup: &Setup) -> Self {
        self.sources
            .iter_mut()
            .for_each(|source| source.skipped = setup.down.contains(source.entry));
        self
    }

    /// If no point is left, every key goes to the first live node.
    pub fn or_any_live(self, setup: &Setup) -> Self {
        let live = (0..setup.len() as NodeIndex).find(|&entry| setup.down.is_live(entry));
        Self { fallback: live.unwrap_or(UNASSIGNED), ..self }
    }

    /// The circle: a previous ring's own, or changed from it, or failing those built afresh.
    pub fn build(mut self, setup: &Setup) -> Result<Arc<Circle<R::Position>>> {
        if self.ties == Ties::InOrder {
            // Skipped points can then hide no others, and need not be made.
            self.sources.retain(|source| !source.skipped);
        }
        let each = self.rule.points_per_label() as u64;
        let total = limits::check_points(
            self.sources.iter().map(|source| u64::from(source.labels) * each),
        )?;
        limits::check_point_bytes(total, size_of::<R::Position>() + size_of::<NodeIndex>())?;

        let alike = || {
            setup.previous::<Circle<R::Position>>().filter(|(old, _)| old.points_per_label == each)
        };
        if let Some((same, _)) = alike().find(|(old, ring)| {
            ring.places.is_none() && old.sources == self.sources && old.fallback == self.fallback
        }) {
            return Ok(setup.keep(same));
        }
        let changes =
            alike().filter_map(|(old, ring)| change::Change::new(old, ring, &self.sources, setup));
        // A point costs about five times as much to change as to build.
        let cheapest = changes
            .min_by_key(|change| change.labels())
            .filter(|change| 5 * change.labels() * each <= total as u64);
        let (mut continuum, hidden) = match cheapest {
            Some(change) => change.apply(&self)?,
            None => self.afresh(setup)?,
        };
        continuum.steps_back = self.search == Search::AtOrBelow;
        continuum.fall_back_on(self.fallback);
        let Self { sources, fallback, .. } = self;
        Ok(setup.keep(Circle { continuum, hidden, sources, points_per_label: each, fallback }))
    }

    /// The sorted points of these labels, as the continuum stores them.
    fn points(&self, spans: &[Span]) -> Result<Points<R::Position>> {
        let mut points =
            Points::with_capacity(count_labels(spans) as usize * self.rule.points_per_label())?;
        self.rule.make(spans, &mut points);
        if self.search != Search::AtOrAbove {
            // The first point above a position is then the first at or above it.
            points.positions.iter_mut().for_each(|position| *position = position.previous());
        }
        points.sorted()
    }

    fn afresh(&self, setup: &Setup) -> Result<Made<R::Position>> {
        let spans = self.sources.iter().zip(0..UNASSIGNED).map(|(source, rank)| Span {
            node: &setup.list.nodes[usize::from(source.entry)],
            seed: source.seed,
            numbers: 0..source.labels.into(),
            owner: rank,
        });
        let (mut points, mut hidden) = (self.points(&spans.collect::<Vec<_>>())?, Vec::new());
        let ranks_are_indices =
            self.sources.iter().map(|source| source.index).eq(0..self.sources.len() as NodeIndex);
        if self.ties != Ties::InOrder || !ranks_are_indices {
            let (mut kept, mut equal) = (0, 0..0);
            for at in 0..points.len() {
                let (position, source) =
                    (points.positions[at], &self.sources[usize::from(points.owners[at])]);
                if at == equal.end {
                    let later = points.positions[at + 1..].iter();
                    equal = at..at + 1 + later.take_while(|&&next| next == position).count();
                }
                if self.ties.keeps(position, at - equal.start, equal.len()) && !source.skipped {
                    (points.positions[kept], points.owners[kept]) = (position, source.index);
                    kept += 1;
                } else {
                    memory::push(&mut hidden, (position, source.index))?;
                }
            }
            points.truncate(kept);
        }
        Ok((Continuum::new(points)?, hidden))
    }
}

fn count_labels(spans: &[Span]) -> u64 {
    spans.iter().map(|span| span.numbers.end - span.numbers.start).sum()
}

/// The points that lost a tie or are skipped, in order. A change can bring them back.
type Hidden<P> = Vec<(P, NodeIndex)>;
type Made<P> = (Continuum<P>, Hidden<P>);

/// A continuum, and what it takes to change it.
pub(crate) struct Circle<P> {
    continuum: Continuum<P>,
    hidden: Hidden<P>,
    sources: Vec<Source>,
    points_per_label: u64,
    fallback: NodeIndex,
}

impl<P: Position> Circle<P> {
    /// The positions and nodes of the points that lookups meet, in order.
    pub fn lists(&self) -> (&[P], &[NodeIndex]) {
        self.continuum.lists()
    }

    /// For a program whose search is none of [`Search`]: a table of these points after `move_points`
    /// has placed them so that "at or above" finds them. They must stay in order, but may wrap.
    pub fn reshaped(
        self: &Arc<Self>,
        move_points: impl FnOnce(&mut Points<P>),
    ) -> Result<Reshaped<P>> {
        let ((positions, nodes), mut points) =
            (self.lists(), Points::with_capacity(self.continuum.len())?);
        points.positions.extend_from_slice(positions);
        points.owners.extend_from_slice(nodes);
        move_points(&mut points);
        Ok(Reshaped { continuum: Continuum::wrapping(points)?, original_bytes: self.heap_bytes() })
    }
}

pub(crate) struct Reshaped<P> {
    continuum: Continuum<P>,
    /// The ring keeps the original too.
    original_bytes: usize,
}

/// Implements [`Table`] for a type that asks its `continuum`, and has more bytes than that.
macro_rules! asks_continuum {
    ($type:ident, |$self:ident| $more_bytes:expr) => {
        impl<P: Position> Table<P> for $type<P> {
            #[inline(always)]
            fn node(&self, position: P) -> NodeIndex {
                self.continuum.node(position)
            }

            fn nodes(&self, positions: &[P], out: &mut [NodeIndex]) {
                self.continuum.nodes(positions, out);
            }

            fn walk(&self, position: P, visit: Visit) -> Walk {
                self.continuum.walk(position, visit)
            }

            fn runs(&self) -> Option<Runs<'_>> {
                self.continuum.runs()
            }

            fn heap_bytes(&$self) -> usize {
                $self.continuum.heap_bytes() + $more_bytes
            }
        }
    };
}
asks_continuum!(Circle, |self| size_of_val(&*self.hidden) + size_of_val(&*self.sources));
asks_continuum!(Reshaped, |self| self.original_bytes);
