//! Failover for programs that keep their table when a node is down.
//!
//! Programs that walk on or rebuild need nothing here: their schemes leave the node's points out.

use super::{Placement, Survey};
use crate::lookup::{Visit, Walk};
use crate::pool::{Down, NOBODY, Owner, Pool};

/// Asks `first`, and if its answer is down asks `retry`, or with none gives no node.
pub(crate) struct Failover<P, R> {
    pub first: P,
    down: Down,
    retry: Option<R>,
}

impl<P: Placement> Failover<P, fn(&P, &[u8], &Down) -> Option<Owner>> {
    /// The keys of a down node have no node.
    pub fn none(first: P, pool: &Pool) -> Self {
        Self::new(first, pool, None)
    }
}

impl<P, R> Failover<P, R>
where
    P: Placement,
    R: Fn(&P, &[u8], &Down) -> Option<Owner>,
{
    pub fn new(first: P, pool: &Pool, retry: Option<R>) -> Self {
        Self { first, down: pool.down.clone(), retry }
    }

    #[inline]
    fn settle(&self, key: &[u8], owner: Owner) -> Owner {
        if !self.down.contains(owner) {
            return owner;
        }
        self.retry.as_ref().and_then(|retry| retry(&self.first, key, &self.down)).unwrap_or(NOBODY)
    }
}

impl<P, R> Placement for Failover<P, R>
where
    P: Placement,
    R: Fn(&P, &[u8], &Down) -> Option<Owner> + Send + Sync + 'static,
{
    #[inline]
    fn get(&self, key: &[u8]) -> Owner {
        self.settle(key, self.first.get(key))
    }

    fn get_many(&self, keys: &[&[u8]], out: &mut [Owner]) {
        self.first.get_many(keys, out);
        for (out, key) in out.iter_mut().zip(keys) {
            *out = self.settle(key, *out);
        }
    }

    fn walk(&self, key: &[u8], visit: Visit) -> Walk {
        self.first.walk(key, visit)
    }

    fn survey(&self) -> Survey<'_> {
        match self.first.survey() {
            survey if !self.down.any() => survey,
            Survey::Layout(layout) if self.retry.is_none() => {
                Survey::Layout(layout.map_owners(|owner| self.settle(b"", owner)))
            }
            // A retry hashes the key afresh, so its position no longer decides.
            survey => Survey::Sample { cost: survey.cost() },
        }
    }

    fn heap_bytes(&self) -> usize {
        self.first.heap_bytes()
    }
}
