//! Lookup structures: the step from a position to a node.

mod continuum;
mod draws;
mod layout;
mod points;
mod shortlist;
mod table;

use std::ops::ControlFlow;

pub(crate) use continuum::Continuum;
pub(crate) use draws::{Draw, Drawn, mix64};
pub(crate) use layout::{Layout, Run, Runs};
pub(crate) use points::{Labels, Points};
pub(crate) use shortlist::{Contest, Shortlist, lowest};
pub(crate) use table::{Partitions, Residues};

use crate::pool::Owner;

/// Whether a walk should go on.
pub(crate) type Walk = ControlFlow<()>;
/// What a walk calls for each node that it meets.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(Owner) -> Walk;

pub(crate) trait Lookup<Position>: Send + Sync + 'static {
    fn owner(&self, position: Position) -> Owner;

    /// Visits nodes from the best for this position to the worst. It may repeat them.
    fn walk(&self, position: Position, visit: Visit) -> Walk;

    /// Who owns which positions, where that can be listed.
    fn runs(&self) -> Option<Runs<'_>> {
        None
    }

    /// Each node's share of the positions, where a formula gives it and `runs` does not.
    fn shares(&self) -> Option<Vec<(Owner, f64)>> {
        None
    }

    /// Roughly how many nodes one lookup examines.
    fn cost(&self) -> usize {
        1
    }

    fn heap_bytes(&self) -> usize;
}

/// Visits a circle of owners once, from `start`.
fn walk_circle(owners: &[Owner], start: usize, visit: Visit) -> Walk {
    let (before, after) = owners.split_at(start);
    let mut previous = crate::pool::NOBODY;
    for &owner in after.iter().chain(before) {
        if owner != std::mem::replace(&mut previous, owner) {
            visit(owner)?;
        }
    }
    Walk::Continue(())
}
