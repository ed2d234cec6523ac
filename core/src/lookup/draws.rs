//! Lookups that compute a node instead of storing it, and draw again if that node is down.

use super::{Lookup, Visit, Walk};
use crate::pool::{Down, NOBODY, Owner, Pool};

/// How many draws a walk makes before it takes the nodes in list order.
const DRAWS: u64 = 128;

pub(crate) trait Draw: Send + Sync + 'static {
    /// Draw number `turn` for a position. It is not called on an empty pool.
    fn draw(&self, position: u64, turn: u64) -> Owner;

    /// As [`Lookup::cost`].
    fn cost(&self) -> usize {
        1
    }

    fn heap_bytes(&self) -> usize {
        0
    }
}

pub(crate) struct Drawn<D> {
    rule: D,
    down: Down,
    /// Each node's chance of being drawn.
    chances: Vec<f64>,
}

impl<D: Draw> Drawn<D> {
    pub fn new(rule: D, pool: &Pool) -> Self {
        let weights =
            crate::pool::relative_weights(pool.members.iter().map(|member| member.weight));
        let total: f64 = weights.iter().sum();
        Self {
            rule,
            down: pool.down.clone(),
            chances: weights.iter().map(|weight| weight / total).collect(),
        }
    }

    fn candidates(&self, position: u64) -> impl Iterator<Item = Owner> {
        let count = self.chances.len() as u64;
        let draws =
            (0..if count == 0 { 0 } else { DRAWS }).map(move |turn| self.rule.draw(position, turn));
        draws.chain((0..count).map(move |offset| ((position % count + offset) % count) as Owner))
    }
}

impl<D: Draw> Lookup<u64> for Drawn<D> {
    #[inline]
    fn owner(&self, position: u64) -> Owner {
        self.candidates(position).find(|&owner| self.down.is_live(owner)).unwrap_or(NOBODY)
    }

    fn walk(&self, position: u64, visit: Visit) -> Walk {
        self.candidates(position).try_for_each(visit)
    }

    fn shares(&self) -> Option<Vec<(Owner, f64)>> {
        (!self.down.any()).then(|| (0..NOBODY).zip(self.chances.iter().copied()).collect())
    }

    fn cost(&self) -> usize {
        self.rule.cost()
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.chances) + self.rule.heap_bytes()
    }
}

/// Output number `turn` of SplitMix64 seeded with `seed`.
#[inline]
pub(crate) fn mix64(seed: u64, turn: u64) -> u64 {
    let x = seed.wrapping_add((turn + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}
