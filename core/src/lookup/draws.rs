//! Lookups that compute a node instead of storing it, and draw again if that node is down.

use super::{Lookup, Visit, Walk};
use crate::pool::{Down, NOBODY, Owner, Pool};

/// How many draws a walk makes before it turns to the last resort.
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

pub(crate) struct Drawn<D, L> {
    rule: D,
    /// Over the live nodes alone, for when they are so few that the draws miss them all.
    last_resort: L,
    down: Down,
    /// Each node's chance of being drawn.
    chances: Vec<f64>,
}

impl<D: Draw, L> Drawn<D, L> {
    pub fn new(rule: D, last_resort: L, pool: &Pool) -> Self {
        let weights =
            crate::pool::relative_weights(pool.members.iter().map(|member| member.weight));
        let total: f64 = weights.iter().sum();
        Self {
            rule,
            last_resort,
            down: pool.down.clone(),
            chances: weights.iter().map(|weight| weight / total).collect(),
        }
    }

    fn draws(&self, position: u64) -> impl Iterator<Item = Owner> {
        let count = if self.chances.is_empty() { 0 } else { DRAWS };
        (0..count).map(move |turn| self.rule.draw(position, turn))
    }
}

impl<D: Draw, L: Lookup<u64>> Lookup<u64> for Drawn<D, L> {
    #[inline]
    fn owner(&self, position: u64) -> Owner {
        let drawn = self.draws(position).find(|&owner| self.down.is_live(owner));
        drawn.unwrap_or_else(|| self.last_resort.owner(mix64(position, DRAWS)))
    }

    fn walk(&self, position: u64, visit: Visit) -> Walk {
        self.draws(position).try_for_each(&mut *visit)?;
        self.last_resort.walk(mix64(position, DRAWS), visit)
    }

    fn shares(&self) -> Option<Vec<(Owner, f64)>> {
        (!self.down.any()).then(|| (0..NOBODY).zip(self.chances.iter().copied()).collect())
    }

    fn cost(&self) -> usize {
        let live = (0..NOBODY).zip(&self.chances).filter(|&(owner, _)| self.down.is_live(owner));
        let draws = live.map(|(_, chance)| chance).sum::<f64>().abs().recip().min(DRAWS as f64);
        self.rule.cost() * draws.round() as usize
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.chances) + self.rule.heap_bytes() + self.last_resort.heap_bytes()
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
