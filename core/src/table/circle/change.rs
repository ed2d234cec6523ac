//! Changing a circle: a set of labels to drop and a set to add, and a copy of all between them.
//!
//! Rounding can give every node one label more or fewer when one node joins, so the unit of a
//! change is the label and not the node.

use std::sync::Arc;

use super::continuum::Splice;
use super::{Circle, CirclePlan, Made, PointRule, Source, Span, count_labels};
use crate::error::Result;
use crate::key::Position;
use crate::members::{NodeIndex, UNASSIGNED};
use crate::memory;
use crate::setup::{Previous, Setup};
use crate::simd::Backend;
use crate::table::renumber::Renumbering;

pub(super) struct Change<'a, P> {
    old: Arc<Circle<P>>,
    previous: &'a Previous<'a>,
    /// For each new entry, the rank of its source.
    ranks: Vec<NodeIndex>,
    /// Owned by their old indices.
    dropped: Vec<Span<'a>>,
    /// Owned by their new ranks.
    added: Vec<Span<'a>>,
}

impl<'a, P: Position> Change<'a, P> {
    /// `None` where a point does not tell which source made it, as with a repeated name, or
    /// where the sources that stay have changed their order.
    pub fn new(
        old: Arc<Circle<P>>,
        previous: &'a Previous<'a>,
        sources: &[Source],
        setup: &Setup<'a>,
    ) -> Option<Self> {
        if old.sources.iter().chain(sources).any(|source| source.entry != source.index) {
            return None;
        }
        let mut ranks = vec![UNASSIGNED; setup.len()];
        sources
            .iter()
            .zip(0..UNASSIGNED)
            .for_each(|(source, rank)| ranks[usize::from(source.entry)] = rank);

        let (mut dropped, mut kept_labels, mut last_rank) =
            (Vec::new(), vec![0; sources.len()], None);
        for source in &old.sources {
            let rank = ranks
                .get(usize::from(previous.place_of(source.entry)))
                .map_or(usize::MAX, |&rank| rank.into());
            let mut kept = 0;
            if let Some(new) = sources
                .get(rank)
                .filter(|new| (new.seed, new.skipped) == (source.seed, source.skipped))
            {
                if last_rank.replace(rank) > Some(rank) {
                    return None;
                }
                kept = new.labels.min(source.labels);
                kept_labels[rank] = kept;
            }
            dropped.extend(span(previous.nodes, source, kept, source.index));
        }
        let added = sources.iter().zip(kept_labels).zip(0..UNASSIGNED);
        let added = added
            .filter_map(|((source, kept), rank)| span(&setup.list.nodes, source, kept, rank))
            .collect();
        Some(Self { old, previous, ranks, dropped, added })
    }

    pub fn labels(&self) -> u64 {
        count_labels(&self.dropped) + count_labels(&self.added)
    }

    pub fn apply<R: PointRule<Position = P>>(self, plan: &CirclePlan<R>) -> Result<Made<P>> {
        let (dropped, added) = (plan.points(&self.dropped)?, plan.points(&self.added)?);
        let most_added = added.len() + dropped.len().min(self.old.hidden.len());
        let mut splice =
            Splice::new(&self.old.continuum, Renumbering::after(self.previous), most_added)?;
        let (mut dropped, mut added) = (dropped.iter().peekable(), added.iter().peekable());
        let (mut old_hidden, mut hidden) = (self.old.hidden.iter().copied().peekable(), Vec::new());
        let renumbered = |(position, index)| (position, self.previous.place_of(index));
        // All who claim one position: first by old index, then by new rank.
        let mut claims = Vec::new();

        Backend::current().run(
            #[inline(always)]
            || {
                while let Some(position) =
                    dropped.peek().into_iter().chain(added.peek()).map(|point| point.0).min()
                {
                    let is_here = |point: &(P, NodeIndex)| point.0 == position;
                    while let Some(point) = old_hidden.next_if(|point| point.0 < position) {
                        memory::push(&mut hidden, renumbered(point))?;
                    }
                    claims.clear();
                    splice.cut(position).iter().for_each(|&index| claims.push(index));
                    while let Some((_, index)) = old_hidden.next_if(is_here) {
                        claims.push(index);
                    }
                    while let Some((_, index)) = dropped.next_if(is_here) {
                        claims
                            .iter()
                            .position(|&claim| claim == index)
                            .map(|at| claims.swap_remove(at));
                    }
                    for claim in &mut claims {
                        *claim = self.ranks[usize::from(self.previous.place_of(*claim))];
                    }
                    while let Some((_, rank)) = added.next_if(is_here) {
                        claims.push(rank);
                    }
                    claims.sort_unstable();
                    for (at, &rank) in claims.iter().enumerate() {
                        let source = &plan.sources[usize::from(rank)];
                        if plan.ties.keeps(position, at, claims.len()) && !source.skipped {
                            splice.push(position, source.index);
                        } else {
                            memory::push(&mut hidden, (position, source.index))?;
                        }
                    }
                }
                old_hidden.try_for_each(|point| memory::push(&mut hidden, renumbered(point)))
            },
        )?;
        Ok((splice.finish()?, hidden))
    }
}

/// The source's labels from number `first`, if it has any.
fn span<'a>(
    nodes: &'a [Arc<crate::node::Node>],
    source: &Source,
    first: u32,
    owner: NodeIndex,
) -> Option<Span<'a>> {
    (first < source.labels).then(|| Span {
        node: &nodes[usize::from(source.entry)],
        seed: source.seed,
        numbers: first.into()..source.labels.into(),
        owner,
    })
}
