//! Tables: the step from a position to a node. A table is built from a [`Setup`], changed from
//! that of a previous ring where that is quicker, and asked for one position or a batch.
//!
//! [`Setup`]: crate::setup::Setup

mod buckets;
pub(crate) mod circle;
mod draws;
pub(crate) mod furc;
pub(crate) mod jump;
pub(crate) mod jump_back;
mod layout;
pub(crate) mod race;
mod renumber;
mod shortlist;
mod slots;

use std::ops::ControlFlow;
use std::sync::Arc;

pub(crate) use buckets::Buckets;
pub(crate) use draws::{Draw, Draws};
pub(crate) use layout::{Grid, Layout, Run, Runs, Stretch};
pub(crate) use shortlist::{Scoring, Shortlist};
pub(crate) use slots::{Modulo, Partitions, Slices};

use crate::members::{NodeIndex, UNASSIGNED};

/// Whether a walk should go on.
pub(crate) type Walk = ControlFlow<()>;
/// What a walk calls for each node that it meets.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(NodeIndex) -> Walk;

pub(crate) trait Table<Position: Copy>: Send + Sync + 'static {
    /// The position's node, or [`UNASSIGNED`].
    fn node(&self, position: Position) -> NodeIndex;

    /// The nodes of up to [`BATCH`](crate::hash::BATCH) positions. `out` is as long as they are.
    #[inline]
    fn nodes(&self, positions: &[Position], out: &mut [NodeIndex]) {
        for (out, &position) in out.iter_mut().zip(positions) {
            *out = self.node(position);
        }
    }

    /// Visits nodes from the best for this position to the worst. It may repeat them.
    fn walk(&self, position: Position, visit: Visit) -> Walk;

    /// Who owns which positions, where that can be listed.
    fn runs(&self) -> Option<Runs<'_>> {
        None
    }

    /// Each node's share of the positions, where a formula gives it and `runs` does not.
    fn shares(&self) -> Option<Vec<(NodeIndex, f64)>> {
        None
    }

    /// Roughly how many nodes one lookup examines.
    fn cost(&self) -> usize {
        1
    }

    fn heap_bytes(&self) -> usize;
}

impl<P: Copy, T: Table<P>> Table<P> for Arc<T> {
    #[inline(always)]
    fn node(&self, position: P) -> NodeIndex {
        T::node(self, position)
    }

    #[inline]
    fn nodes(&self, positions: &[P], out: &mut [NodeIndex]) {
        T::nodes(self, positions, out);
    }

    fn walk(&self, position: P, visit: Visit) -> Walk {
        T::walk(self, position, visit)
    }

    fn runs(&self) -> Option<Runs<'_>> {
        T::runs(self)
    }

    fn shares(&self) -> Option<Vec<(NodeIndex, f64)>> {
        T::shares(self)
    }

    fn cost(&self) -> usize {
        T::cost(self)
    }

    fn heap_bytes(&self) -> usize {
        T::heap_bytes(self)
    }
}

/// Visits a circle of nodes once, from `start`.
fn walk_circle(nodes: &[NodeIndex], start: usize, visit: Visit) -> Walk {
    let (before, after) = nodes.split_at(start);
    let mut previous = UNASSIGNED;
    for stretch in after.chunks(64).chain(before.chunks(64)) {
        // A node may hold thousands of slots in a row, which are passed over in vectors.
        if stretch[0] == previous
            && stretch.iter().fold(true, |same, &node| same & (node == previous))
        {
            continue;
        }
        for &node in stretch {
            if node != std::mem::replace(&mut previous, node) {
                visit(node)?;
            }
        }
    }
    Walk::Continue(())
}
