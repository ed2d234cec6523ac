//! What a scheme builds: a key hash joined to a lookup, with failover and replica rules on top.

mod failover;
mod replicas;
mod zones;

pub(crate) use failover::Failover;
pub(crate) use replicas::{NodeSet, Replicas, Replicating};
pub(crate) use zones::{Zones, spread_over_zones};

use crate::hash::{BATCH, KeyHash, xxh3_preimage};
use crate::lookup::{Layout, Lookup, Visit, Walk};
use crate::pool::{NOBODY, Owner};

/// Where keys go, for one pool. A ring makes one dynamic call into it per key or per batch.
pub(crate) trait Placement: Send + Sync + 'static {
    fn get(&self, key: &[u8]) -> Owner;

    /// Places an integer, for a scheme that takes it as the key's XXH3-64.
    fn get_hashed(&self, hash: u64) -> Owner {
        self.get(&xxh3_preimage(hash))
    }

    /// Places up to [`BATCH`] keys.
    fn get_many(&self, keys: &[&[u8]], out: &mut [Owner]) {
        for (out, key) in out.iter_mut().zip(keys) {
            *out = self.get(key);
        }
    }

    /// Visits nodes from the best for this key to the worst, perhaps with repeats and down nodes.
    fn walk(&self, key: &[u8], visit: Visit) -> Walk;

    /// By default the key's node, then the live nodes of its walk.
    fn replicas(&self, key: &[u8], replicas: &mut Replicas) -> Walk {
        match self.get(key) {
            NOBODY => return Walk::Break(()),
            first => replicas.offer(first)?,
        }
        self.walk(key, &mut |owner| replicas.offer(owner))
    }

    /// What can be said about all keys at once.
    fn survey(&self) -> Survey<'_>;

    fn heap_bytes(&self) -> usize;
}

/// The most exact account of all keys that a placement can give.
pub(crate) enum Survey<'a> {
    Layout(Layout<'a>),
    /// No ranges, but a formula gives each node's share.
    Shares {
        shares: Vec<(Owner, f64)>,
        cost: usize,
    },
    /// Only trying keys tells. `cost` is roughly how many nodes one lookup examines.
    Sample {
        cost: usize,
    },
}

impl Survey<'_> {
    pub fn cost(&self) -> usize {
        match self {
            Self::Layout(_) => 1,
            Self::Shares { cost, .. } | Self::Sample { cost } => *cost,
        }
    }
}

/// Hash the key, then look the position up.
pub(crate) struct Route<H, L> {
    pub hash: H,
    pub lookup: L,
}

impl<H: KeyHash, L: Lookup<H::Position>> Placement for Route<H, L> {
    #[inline]
    fn get(&self, key: &[u8]) -> Owner {
        if self.hash.accepts(key) { self.lookup.owner(self.hash.hash(key)) } else { NOBODY }
    }

    fn get_hashed(&self, hash: u64) -> Owner {
        self.lookup.owner(self.hash.of_xxh3(hash))
    }

    fn get_many(&self, keys: &[&[u8]], out: &mut [Owner]) {
        let mut positions = [H::Position::default(); BATCH];
        self.hash.hash_many(keys, &mut positions);
        for ((out, &position), key) in out.iter_mut().zip(&positions).zip(keys) {
            *out = if self.hash.accepts(key) { self.lookup.owner(position) } else { NOBODY };
        }
    }

    fn walk(&self, key: &[u8], visit: Visit) -> Walk {
        self.lookup.walk(self.hash.hash(key), visit)
    }

    fn survey(&self) -> Survey<'_> {
        if let Some(runs) = self.lookup.runs() {
            return Survey::Layout(Layout { space: self.hash.space(), runs });
        }
        let cost = self.lookup.cost();
        self.lookup
            .shares()
            .map_or(Survey::Sample { cost }, |shares| Survey::Shares { shares, cost })
    }

    fn heap_bytes(&self) -> usize {
        self.lookup.heap_bytes()
    }
}
