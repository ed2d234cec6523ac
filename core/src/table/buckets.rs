//! Numbered buckets, for programs that compute a place in the list and have no failover.

use super::{Draw, Table, Visit, Walk, walk_circle};
use crate::hash::BATCH;
use crate::key::Position;
use crate::members::{NodeIndex, UNASSIGNED};
use crate::setup::Setup;

pub(crate) struct Buckets<D> {
    rule: D,
    /// For each place, its node, or [`UNASSIGNED`] if that is down. It is never empty.
    nodes: Box<[NodeIndex]>,
}

impl<D: Draw> Buckets<D> {
    /// `rule` is given the number of places, and must draw each equally often.
    pub fn new(setup: &Setup, rule: impl FnOnce(usize) -> D) -> Self {
        let mut nodes: Vec<_> = (setup.members().iter())
            .map(|member| if member.down { UNASSIGNED } else { member.index })
            .collect();
        nodes.resize(nodes.len().max(1), UNASSIGNED);
        Self { rule: rule(nodes.len()), nodes: nodes.into() }
    }

    #[inline(always)]
    pub fn place(&self, position: u64) -> usize {
        self.rule.draw(position, 0).into()
    }

    pub fn places(&self, positions: &[u64], out: &mut [NodeIndex]) {
        self.rule.first_draws(positions, out);
    }

    pub fn nodes_by_place(&self) -> &[NodeIndex] {
        &self.nodes
    }

    pub fn walk_from(&self, place: usize, visit: Visit) -> Walk {
        walk_circle(&self.nodes, place, visit)
    }
}

impl<P: Position + Into<u64>, D: Draw> Table<P> for Buckets<D> {
    #[inline]
    fn node(&self, position: P) -> NodeIndex {
        self.nodes[self.place(position.into())]
    }

    fn nodes(&self, positions: &[P], out: &mut [NodeIndex]) {
        let mut wide = [0; BATCH];
        wide.iter_mut().zip(positions).for_each(|(wide, &position)| *wide = position.into());
        self.places(&wide[..positions.len()], out);
        out.iter_mut().for_each(|out| *out = self.nodes[usize::from(*out)]);
    }

    fn walk(&self, position: P, visit: Visit) -> Walk {
        self.walk_from(self.place(position.into()), visit)
    }

    fn shares(&self) -> Option<Vec<(NodeIndex, f64)>> {
        Some(self.nodes.iter().map(|&node| (node, 1.0 / self.nodes.len() as f64)).collect())
    }

    fn cost(&self) -> usize {
        self.rule.cost()
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.nodes) + self.rule.heap_bytes()
    }
}
