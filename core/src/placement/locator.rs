//! From a key to a node: usually a key rule joined to a table.

use crate::hash::{BATCH, xxh3_preimage};
use crate::key::KeyRule;
use crate::members::{NodeIndex, UNASSIGNED};
use crate::table::{Layout, Table, Visit, Walk};

/// A batch has up to [`BATCH`] keys, and `out` is as long as it is.
pub(crate) trait Locator: Send + Sync + 'static {
    /// The key's node, or [`UNASSIGNED`].
    fn get(&self, key: &[u8]) -> NodeIndex;

    fn get_many(&self, keys: &[&[u8]], out: &mut [NodeIndex]) {
        out.iter_mut().zip(keys).for_each(|(out, key)| *out = self.get(key));
    }

    /// Places an integer, for a scheme that takes it as the key's XXH3-64.
    fn get_integer(&self, key: u64) -> NodeIndex {
        self.get(&xxh3_preimage(key))
    }

    fn get_integers(&self, keys: &[u64], out: &mut [NodeIndex]) {
        out.iter_mut().zip(keys).for_each(|(out, &key)| *out = self.get_integer(key));
    }

    /// Visits nodes from the best for this key to the worst, perhaps with repeats and down nodes.
    fn walk(&self, key: &[u8], visit: Visit) -> Walk;

    /// Visits what [`Self::get`] answers, even [`UNASSIGNED`], and then walks.
    fn get_and_walk(&self, key: &[u8], visit: Visit) -> Walk {
        visit(self.get(key))?;
        self.walk(key, visit)
    }

    /// What the key hashes to, if a table is asked about that.
    fn position(&self, _key: &[u8]) -> Option<u128> {
        None
    }

    fn distribution(&self) -> Distribution<'_>;

    fn heap_bytes(&self) -> usize;
}

/// The most exact account that can be given of where all keys go.
pub(crate) enum Distribution<'a> {
    Layout(Layout<'a>),
    /// No ranges, but a formula gives each node's share.
    Shares {
        shares: Vec<(NodeIndex, f64)>,
        cost: usize,
    },
    /// Only trying keys tells.
    Sample {
        cost: usize,
    },
}

impl Distribution<'_> {
    /// Roughly how many nodes one lookup examines.
    pub fn cost(&self) -> usize {
        match self {
            Self::Layout(_) => 1,
            Self::Shares { cost, .. } | Self::Sample { cost } => *cost,
        }
    }
}

pub(crate) struct Route<K, T> {
    pub key: K,
    pub table: T,
}

impl<K: KeyRule, T: Table<K::Position>> Locator for Route<K, T> {
    #[inline(always)]
    fn get(&self, key: &[u8]) -> NodeIndex {
        if self.key.accepts(key) { self.table.node(self.key.position(key)) } else { UNASSIGNED }
    }

    fn get_many(&self, keys: &[&[u8]], out: &mut [NodeIndex]) {
        let mut positions = [K::Position::default(); BATCH];
        self.key.positions(keys, &mut positions);
        self.table.nodes(&positions[..keys.len()], out);
        if keys.iter().fold(false, |refused, key| refused | !self.key.accepts(key)) {
            out.iter_mut()
                .zip(keys)
                .filter(|(_, key)| !self.key.accepts(key))
                .for_each(|(out, _)| *out = UNASSIGNED);
        }
    }

    #[inline]
    fn get_integer(&self, key: u64) -> NodeIndex {
        self.table.node(self.key.position_of_integer(key))
    }

    fn get_integers(&self, keys: &[u64], out: &mut [NodeIndex]) {
        let mut positions = [K::Position::default(); BATCH];
        positions
            .iter_mut()
            .zip(keys)
            .for_each(|(position, &key)| *position = self.key.position_of_integer(key));
        self.table.nodes(&positions[..keys.len()], out);
    }

    fn walk(&self, key: &[u8], visit: Visit) -> Walk {
        self.table.walk(self.key.position(key), visit)
    }

    #[inline(always)]
    fn get_and_walk(&self, key: &[u8], visit: Visit) -> Walk {
        let position = self.key.position(key);
        visit(if self.key.accepts(key) { self.table.node(position) } else { UNASSIGNED })?;
        self.table.walk(position, visit)
    }

    fn position(&self, key: &[u8]) -> Option<u128> {
        self.key.accepts(key).then(|| self.key.position(key).into())
    }

    fn distribution(&self) -> Distribution<'_> {
        if let Some(runs) = self.table.runs() {
            return Distribution::Layout(Layout { space: self.key.space(), runs });
        }
        let cost = self.table.cost();
        self.table
            .shares()
            .map_or(Distribution::Sample { cost }, |shares| Distribution::Shares { shares, cost })
    }

    fn heap_bytes(&self) -> usize {
        self.table.heap_bytes()
    }
}
