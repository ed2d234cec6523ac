//! What a scheme builds from its four parts: a key rule, a table, failover and replicas.

mod failover;
mod locator;
mod replicas;
mod zones;

pub(crate) use failover::Failover;
pub(crate) use locator::{Distribution, Locator, Route};
pub(crate) use replicas::{NodeSet, ReplicaRule, Replicas};
pub(crate) use zones::Zones;

use crate::error::Result;
use crate::hash::xxh3_preimage;
use crate::key::KeyRule;
use crate::members::{Down, NodeIndex, UNASSIGNED};
use crate::setup::Setup;
use crate::table::{Table, Visit, Walk};

/// Where keys go in one ring, which makes one dynamic call into it for each key or batch.
pub(crate) trait Placement: Locator {
    fn replicas(&self, key: &[u8], replicas: &mut Replicas) -> Walk;
}

pub(crate) type Built = Result<Box<dyn Placement>>;

/// A placement by its parts. Unless told otherwise, failover is [`Failover::InTable`] and
/// replicas are [`ReplicaRule::Successors`].
pub(crate) struct Parts<L> {
    /// Where keys go before failover.
    pub locator: L,
    failover: Failover<L>,
    replicas: ReplicaRule<L>,
    down: Down,
}

impl<K: KeyRule, T: Table<K::Position>> Parts<Route<K, T>> {
    pub fn new(setup: &Setup, key: K, table: T) -> Self {
        Self::over(setup, Route { key, table })
    }
}

impl<L: Locator> Parts<L> {
    /// For a program that has no position between key and node.
    pub fn over(setup: &Setup, locator: L) -> Self {
        Self {
            locator,
            failover: Failover::InTable,
            replicas: ReplicaRule::Successors,
            down: setup.down.clone(),
        }
    }

    pub fn failover(self, failover: Failover<L>) -> Self {
        // With every node up, lookups need not check.
        if self.down.any() { Self { failover, ..self } } else { self }
    }

    pub fn replicas(self, replicas: ReplicaRule<L>) -> Self {
        Self { replicas, ..self }
    }

    pub fn finish(self) -> Built {
        Ok(Box::new(self))
    }

    #[inline(always)]
    fn checks_down(&self) -> bool {
        !matches!(self.failover, Failover::InTable)
    }

    #[inline(never)]
    fn get_failing_over(&self, key: &[u8]) -> NodeIndex {
        self.after_failover(self.locator.get(key), || key)
    }

    #[inline(always)]
    fn after_failover<K: AsRef<[u8]>>(
        &self,
        home: NodeIndex,
        key: impl FnOnce() -> K,
    ) -> NodeIndex {
        if self.checks_down() && self.down.contains(home) {
            return self.failover.stand_in(&self.locator, key().as_ref(), &self.down);
        }
        home
    }
}

impl<L: Locator> Locator for Parts<L> {
    #[inline]
    fn get(&self, key: &[u8]) -> NodeIndex {
        if self.checks_down() { self.get_failing_over(key) } else { self.locator.get(key) }
    }

    fn get_many(&self, keys: &[&[u8]], out: &mut [NodeIndex]) {
        self.locator.get_many(keys, out);
        if self.checks_down() {
            out.iter_mut()
                .zip(keys)
                .for_each(|(out, key)| *out = self.after_failover(*out, || key));
        }
    }

    fn get_integer(&self, key: u64) -> NodeIndex {
        self.after_failover(self.locator.get_integer(key), || xxh3_preimage(key))
    }

    fn get_integers(&self, keys: &[u64], out: &mut [NodeIndex]) {
        self.locator.get_integers(keys, out);
        if self.checks_down() {
            out.iter_mut()
                .zip(keys)
                .for_each(|(out, &key)| *out = self.after_failover(*out, || xxh3_preimage(key)));
        }
    }

    fn walk(&self, key: &[u8], visit: Visit) -> Walk {
        self.locator.walk(key, visit)
    }

    fn get_and_walk(&self, key: &[u8], visit: Visit) -> Walk {
        if !self.checks_down() {
            return self.locator.get_and_walk(key, visit);
        }
        let mut is_first = true;
        self.locator.get_and_walk(key, &mut |node| {
            visit(if std::mem::take(&mut is_first) {
                self.after_failover(node, || key)
            } else {
                node
            })
        })
    }

    fn position(&self, key: &[u8]) -> Option<u128> {
        self.locator.position(key)
    }

    fn distribution(&self) -> Distribution<'_> {
        match (self.locator.distribution(), &self.failover) {
            (distribution, Failover::InTable) => distribution,
            (Distribution::Layout(layout), Failover::Nowhere) => Distribution::Layout(
                layout.map_nodes(|node| if self.down.contains(node) { UNASSIGNED } else { node }),
            ),
            // A retry hashes the key afresh, so its position no longer decides.
            (distribution, _) => Distribution::Sample { cost: distribution.cost() },
        }
    }

    fn heap_bytes(&self) -> usize {
        self.locator.heap_bytes()
    }
}

impl<L: Locator> Placement for Parts<L> {
    fn replicas(&self, key: &[u8], replicas: &mut Replicas) -> Walk {
        match &self.replicas {
            ReplicaRule::Custom(rule) => rule(self, key, replicas),
            ReplicaRule::Successors => {
                let mut is_first = true;
                // A key that has no node has no replicas either.
                self.get_and_walk(key, &mut |node| match (std::mem::take(&mut is_first), node) {
                    (true, UNASSIGNED) => Walk::Break(()),
                    _ => replicas.push_if_live(node),
                })
            }
        }
    }
}
