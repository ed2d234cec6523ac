//! Making a table from that of a previous ring.
//!
//! Every node in a table arrives by a known time, the horizon. So a node's own first steps, up to
//! that time, hold all the slots where it has or could get a place, and a change looks at no others.

use std::sync::Arc;

use super::board::{Board, STRIDE, holds, mask_of, ones};
use super::permutation::{Keys, ROUNDS};
use super::{Race, Winners};
use crate::error::Result;
use crate::math::LEAST_RELATIVE_WEIGHT;
use crate::members::UNASSIGNED;
use crate::memory;
use crate::setup::{Previous, Setup};
use crate::simd::{Backend, One, Register, with_vector};
use crate::table::renumber::{Renumbering, Stored};

/// The horizon times the total weight is about ln(slots) after a build, and grows as nodes join.
/// Past this, a build pays for itself by making the next changes quicker.
const LOOSEST_HORIZON: f64 = 32.0;

/// A node whose weight changes both leaves and joins.
pub(super) struct Change<'a, T, const PLACES: usize> {
    old: Arc<Winners<T, PLACES>>,
    previous: &'a Previous<'a>,
    /// By old rank.
    leaving: Vec<usize>,
    /// By new rank.
    joining: Vec<usize>,
    /// The old horizon on the new clock: weights are scaled to the heaviest, which may differ.
    horizon: f64,
    /// About the nanoseconds for each entry of the table.
    pub cost: f64,
}

impl<'a, T: Stored, const PLACES: usize> Change<'a, T, PLACES> {
    pub fn new(
        old: Arc<Winners<T, PLACES>>,
        previous: &'a Previous<'a>,
        race: &Race,
        setup: &Setup,
    ) -> Option<Self> {
        // Weights that were raised to the least have lost their ratios.
        if old
            .race
            .weights
            .iter()
            .chain(&race.weights)
            .any(|&weight| weight <= LEAST_RELATIVE_WEIGHT)
        {
            return None;
        }
        let ranks = race.ranks();
        let (mut leaving, mut stays, mut horizon) = (Vec::new(), vec![false; race.len()], None);
        for (old_rank, &node) in old.race.nodes.iter().enumerate() {
            let place = usize::from(previous.place_of(node));
            let same_weight =
                || setup.list.nodes[place].weight == previous.nodes[usize::from(node)].weight;
            match ranks.get(place).filter(|&&rank| rank != UNASSIGNED && same_weight()) {
                Some(&rank) => {
                    stays[usize::from(rank)] = true;
                    horizon.get_or_insert_with(|| {
                        old.horizon * (old.race.weights[old_rank] / race.weights[usize::from(rank)])
                    });
                }
                None => leaving.push(old_rank),
            }
        }
        let horizon = horizon
            .filter(|horizon| horizon * race.weights.iter().sum::<f64>() < LOOSEST_HORIZON)?;
        let joining: Vec<usize> = (0..race.len()).filter(|&rank| !stays[rank]).collect();

        let freed = leaving.iter().map(|&rank| old.race.weights[rank]).sum::<f64>()
            / old.race.weights.iter().sum::<f64>();
        let challenged: f64 =
            joining.iter().map(|&rank| (horizon * race.weights[rank]).min(1.0)).sum();
        let cost = freed * (20.0 + 0.1 * race.len() as f64) + 3.0 * challenged / PLACES as f64;
        Some(Self { old, previous, leaving, joining, horizon, cost })
    }

    /// The new table, and its horizon.
    pub fn apply(self, race: &Race) -> Result<(Vec<T>, f64)> {
        let mut nodes = memory::reserve(self.old.nodes.len())?;
        let horizon = with_vector!(Backend::current(), |zero| {
            Renumbering::after(self.previous).copy(&self.old.nodes, &mut nodes);
            let mut board = Board::new(race, &mut nodes, self.horizon);
            self.leave(zero, &mut board);
            let horizon = board.settle();
            self.join(zero, &mut board);
            horizon
        });
        Ok((nodes, horizon))
    }

    #[inline(always)]
    fn leave<V: Register>(&self, zero: V, board: &mut Board<T, PLACES>) {
        let (old, old_slots) = (&self.old.race, self.old.slots());
        for &rank in &self.leaving {
            let node = T::cut(old.nodes[rank]);
            old.follow(
                zero,
                rank,
                self.old.horizon,
                #[inline(always)]
                |slots, counted, _| {
                    let held = mask_of(
                        zero,
                        #[inline(always)]
                        |at| holds(&old_slots[slots[at] as usize], node),
                    );
                    board.reopen(counted & held, |at| slots[at]);
                },
            );
        }
    }

    #[inline(always)]
    fn join<V: Register>(&self, zero: V, board: &mut Board<T, PLACES>) {
        if self.joining.is_empty() {
            return;
        }
        let race = board.race;
        let mut keys = vec![[0; ROUNDS]; board.ranks.len()];
        for (rank, &node) in race.nodes.iter().enumerate() {
            keys[usize::from(node)] = race.keys_in_all_lanes(One(0), rank).map(|key| key.0);
        }
        for &rank in &self.joining {
            race.follow(
                zero,
                rank,
                self.horizon,
                #[inline(always)]
                |slots, counted, first| {
                    for at in ones(counted & may_beat_last(zero, board, &keys, rank, slots, first))
                    {
                        board.insert(slots[at], rank, PLACES);
                    }
                },
            );
        }
    }
}

/// A mask of those of a node's slots, from its step `first` on, where it may be ahead of the last
/// in the table. `keys` are by index.
#[inline(always)]
fn may_beat_last<V: Register, T: Stored, const PLACES: usize>(
    zero: V,
    board: &Board<T, PLACES>,
    keys: &[Keys],
    rank: usize,
    slots: &[u32; STRIDE],
    first: u32,
) -> u64 {
    let race = board.race;
    let (mut rivals, mut rival_keys, mut steps) =
        ([T::cut(0); STRIDE], [[0; ROUNDS]; STRIDE], *slots);
    for at in 0..STRIDE {
        rivals[at] = board.slots[slots[at] as usize][PLACES - 1];
        rival_keys[at] = keys[usize::from(rivals[at].into())];
    }
    for (step, [a, b, c, d]) in steps.iter_mut().zip(&rival_keys) {
        *step = race.permutations.step([One(*a), One(*b), One(*c), One(*d)], One(*step)).0;
    }
    if race.equal_weights {
        return mask_of(
            zero,
            #[inline(always)]
            |at| first + at as u32 <= steps[at],
        );
    }
    mask_of(
        zero,
        #[inline(always)]
        |at| {
            !race
                .is_surely_behind((rank, first + at as u32), (board.rank_of(rivals[at]), steps[at]))
        },
    )
}
