//! Tables that compute a node instead of storing it, and draw again if that node is down.

use super::race::Race;
use super::{Table, Visit, Walk};
use crate::hash::mix64;
use crate::math::relative_weights;
use crate::members::{Down, NodeIndex, UNASSIGNED};
use crate::setup::Setup;

/// How many draws a walk makes before it turns to the last resort.
const DRAWS: u64 = 128;

/// A rule for drawing. It is never asked about an empty list.
pub(crate) trait Draw: Send + Sync + 'static {
    /// Draw number `turn` for a position.
    fn draw(&self, position: u64, turn: u64) -> NodeIndex;

    /// Draw number 0 for each of a batch of positions.
    fn first_draws(&self, positions: &[u64], out: &mut [NodeIndex]) {
        out.iter_mut().zip(positions).for_each(|(out, &position)| *out = self.draw(position, 0));
    }

    /// As [`Table::cost`].
    fn cost(&self) -> usize {
        1
    }

    fn heap_bytes(&self) -> usize {
        0
    }
}

pub(crate) struct Draws<D> {
    rule: D,
    /// Rendezvous among the live nodes, for when they are so few that the draws miss them all.
    last_resort: Race,
    down: Down,
    /// Each node's chance of being drawn.
    chances: Vec<f64>,
}

impl<D: Draw> Draws<D> {
    /// `rule` must draw each entry of the list in proportion to its weight.
    pub fn new(setup: &Setup, rule: D) -> Self {
        let mut chances = relative_weights(setup.members().iter().map(|member| member.weight));
        let total: f64 = chances.iter().sum();
        chances.iter_mut().for_each(|weight| *weight /= total);
        Self { rule, last_resort: Race::new(setup, 32), down: setup.down.clone(), chances }
    }

    #[cold]
    fn draw_again(&self, position: u64) -> NodeIndex {
        let drawn = (1..DRAWS)
            .map(|turn| self.rule.draw(position, turn))
            .find(|&node| self.down.is_live(node));
        drawn.unwrap_or_else(|| self.last_resort.node(mix64(position, DRAWS)))
    }
}

impl<D: Draw> Table<u64> for Draws<D> {
    #[inline]
    fn node(&self, position: u64) -> NodeIndex {
        if self.down.all() {
            return UNASSIGNED;
        }
        let first = self.rule.draw(position, 0);
        if self.down.any() && self.down.contains(first) { self.draw_again(position) } else { first }
    }

    fn nodes(&self, positions: &[u64], out: &mut [NodeIndex]) {
        if self.down.all() {
            return out.fill(UNASSIGNED);
        }
        self.rule.first_draws(positions, out);
        if self.down.any() {
            for (out, &position) in
                out.iter_mut().zip(positions).filter(|(out, _)| self.down.contains(**out))
            {
                *out = self.draw_again(position);
            }
        }
    }

    fn walk(&self, position: u64, visit: Visit) -> Walk {
        let draws = if self.chances.is_empty() { 0 } else { DRAWS };
        (0..draws).try_for_each(|turn| visit(self.rule.draw(position, turn)))?;
        self.last_resort.walk(mix64(position, DRAWS), visit)
    }

    fn shares(&self) -> Option<Vec<(NodeIndex, f64)>> {
        (!self.down.any()).then(|| (0..UNASSIGNED).zip(self.chances.iter().copied()).collect())
    }

    fn cost(&self) -> usize {
        let live = (0..UNASSIGNED).zip(&self.chances).filter(|&(node, _)| self.down.is_live(node));
        let draws = live.map(|(_, chance)| chance).sum::<f64>().abs().recip().min(DRAWS as f64);
        self.rule.cost() * draws.round() as usize
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.chances) + self.rule.heap_bytes() + self.last_resort.heap_bytes()
    }
}
