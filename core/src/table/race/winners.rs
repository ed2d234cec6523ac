//! The table of the first nodes to arrive at each slot.

use std::sync::Arc;

use super::Race;
use super::change::Change;
use super::tabulate::tabulate;
use crate::error::Result;
use crate::members::NodeIndex;
use crate::setup::Setup;
use crate::table::renumber::Stored;
use crate::table::{Runs, Stretch, Table, Visit, Walk};

/// Roughly what a build costs, in the units of [`Change::cost`].
const BUILD_COST: f64 = 4.0;

/// The first `PLACES` nodes from a table, and the later ones from the race.
pub(crate) struct Winners<T, const PLACES: usize> {
    pub(super) nodes: Vec<T>,
    pub(super) race: Race,
    /// No node in the table arrives later.
    pub(super) horizon: f64,
}

impl<T: Stored, const PLACES: usize> Winners<T, PLACES> {
    /// The race must have `PLACES` nodes, and every index must fit a `T`.
    pub fn build(setup: &Setup, race: Race) -> Result<Arc<Self>> {
        let changes =
            setup.previous::<Self>().filter_map(|(old, ring)| Change::new(old, ring, &race, setup));
        let cheapest = changes
            .min_by(|a, b| a.cost.total_cmp(&b.cost))
            .filter(|change| change.cost < BUILD_COST);
        let (nodes, horizon) = match cheapest {
            Some(change) => change.apply(&race)?,
            None => tabulate::<T, PLACES>(&race)?,
        };
        Ok(setup.keep(Self { nodes, race, horizon }))
    }

    #[inline(always)]
    pub(super) fn slots(&self) -> &[[T; PLACES]] {
        self.nodes.as_chunks().0
    }
}

impl<T: Stored, const PLACES: usize> Table<u64> for Winners<T, PLACES> {
    #[inline]
    fn node(&self, position: u64) -> NodeIndex {
        self.nodes[self.race.slot(position) as usize * PLACES].into()
    }

    fn walk(&self, position: u64, visit: Visit) -> Walk {
        if PLACES > 1 {
            for node in self.slots()[self.race.slot(position) as usize] {
                visit(node.into())?;
            }
        }
        self.race.walk(position, visit)
    }

    fn runs(&self) -> Option<Runs<'_>> {
        let read = |first: usize, out: &mut Stretch| {
            let slots = &self.slots()[first..];
            out.iter_mut().zip(slots).for_each(|(out, places)| *out = places[0].into());
        };
        let owners = (0..=*self.race.nodes.iter().max()?).collect();
        Some(self.race.runs_of(|slot| self.slots()[slot][0].into(), owners, read))
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.nodes) + self.race.heap_bytes()
    }
}
