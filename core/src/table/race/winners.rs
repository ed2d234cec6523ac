//! The table of each slot's winner, and changing it.
//!
//! Every winner arrives by a known time, the horizon. So a node's own first steps, up to that
//! time, hold all the slots that it has won or could win, and a change looks at no others.

use std::sync::Arc;

use super::Race;
use super::permutation::ROUNDS;
use super::tabulate::{OpenSlots, STRIDE, select, winning_ranks};
use crate::error::Result;
use crate::math::LEAST_RELATIVE_WEIGHT;
use crate::members::{NodeIndex, UNASSIGNED};
use crate::memory;
use crate::setup::{Previous, Setup};
use crate::simd::{Backend, One};
use crate::table::renumber::{Renumbering, Stored};
use crate::table::{Runs, Table, Visit, Walk};

/// Roughly what a build costs for each slot, in the units of [`Change::cost`].
const BUILD_COST: f64 = 8.0;
/// The horizon times the total weight is about ln(slots) after a build, and grows as nodes join.
/// Past this, a build pays for itself by making the next changes quicker.
const LOOSEST_HORIZON: f64 = 32.0;

/// The winners from a table, and the runners-up from the race.
pub(crate) struct Winners<T> {
    nodes: Vec<T>,
    race: Race,
    horizon: f64,
}

impl<T: Stored> Winners<T> {
    /// The race must have a node, and every index must fit a `T`.
    pub fn build(setup: &Setup, race: Race) -> Result<Arc<Self>> {
        let changes =
            setup.previous::<Self>().filter_map(|(old, ring)| Change::new(old, ring, &race, setup));
        let cheapest = changes
            .min_by(|a, b| a.cost.total_cmp(&b.cost))
            .filter(|change| change.cost < BUILD_COST);
        let (nodes, horizon) = match cheapest {
            Some(change) => Backend::current().run(
                #[inline(always)]
                || change.apply(&race),
            )?,
            None => {
                let (ranks, horizon) = winning_ranks(&race)?;
                (
                    memory::collect(
                        ranks.iter().map(|&rank| T::cut(race.nodes[usize::from(rank)])),
                    )?,
                    horizon,
                )
            }
        };
        Ok(setup.keep(Self { nodes, race, horizon }))
    }
}

/// A node whose weight changes both leaves and joins.
struct Change<'a, T> {
    old: Arc<Winners<T>>,
    previous: &'a Previous<'a>,
    /// For each new index, its rank.
    ranks: Vec<NodeIndex>,
    /// By old rank.
    leaving: Vec<usize>,
    /// By new rank.
    joining: Vec<usize>,
    /// The old horizon on the new clock: weights are scaled to the heaviest, which may differ.
    horizon: f64,
    /// About the nanoseconds for each slot of the table.
    cost: f64,
}

impl<'a, T: Stored> Change<'a, T> {
    fn new(
        old: Arc<Winners<T>>,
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
        let mut ranks = vec![UNASSIGNED; setup.len()];
        race.nodes
            .iter()
            .zip(0..UNASSIGNED)
            .for_each(|(&node, rank)| ranks[usize::from(node)] = rank);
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
        let cost = freed * (20.0 + 0.25 * race.len() as f64) + 3.0 * challenged;
        Some(Self { old, previous, ranks, leaving, joining, horizon, cost })
    }

    #[inline(always)]
    fn apply(self, race: &Race) -> Result<(Vec<T>, f64)> {
        let (old, mut nodes) = (&*self.old, memory::reserve(self.old.nodes.len())?);
        Renumbering::after(self.previous).copy(&old.nodes, &mut nodes);

        let mut freed = OpenSlots::new(race, self.horizon);
        let mut record = |slot: u32, rank: usize| nodes[slot as usize] = T::cut(race.nodes[rank]);
        for &rank in &self.leaving {
            let (node, steps) = (
                T::cut(old.race.nodes[rank]),
                old.race.clock.steps_by(old.race.weights[rank], old.horizon),
            );
            old.race.follow(
                rank,
                0..steps,
                #[inline(always)]
                |slots, _| {
                    let (won, count) = select(slots, |slot| old.nodes[slot as usize] == node);
                    won[..count].iter().for_each(|&slot| freed.push(slot, &mut record));
                },
            );
        }
        let horizon = freed.finish(&mut record);

        if !self.joining.is_empty() {
            let mut keys = vec![[0; ROUNDS]; self.ranks.len()];
            race.nodes
                .iter()
                .enumerate()
                .for_each(|(rank, &node)| keys[usize::from(node)] = race.keys(rank));
            for &rank in &self.joining {
                let steps = race.clock.steps_by(race.weights[rank], self.horizon);
                race.follow(
                    rank,
                    0..steps,
                    #[inline(always)]
                    |slots, first| {
                        self.challenge(race, &keys, rank, slots, first, &mut nodes);
                    },
                );
            }
        }
        Ok((nodes, horizon))
    }

    /// Gives a node those of the slots, from its step `first` on, where it is ahead of the winner.
    #[inline(always)]
    fn challenge(
        &self,
        race: &Race,
        keys: &[[u32; ROUNDS]],
        rank: usize,
        slots: &[u32],
        first: u32,
        nodes: &mut [T],
    ) {
        let (mut rivals, mut rival_keys, mut steps) =
            ([0; STRIDE], [[0; ROUNDS]; STRIDE], [0; STRIDE]);
        for (place, &slot) in slots.iter().take(STRIDE).enumerate() {
            rivals[place] = nodes[slot as usize].into();
            (rival_keys[place], steps[place]) = (keys[usize::from(rivals[place])], slot);
        }
        for (step, [a, b, c, d]) in steps.iter_mut().zip(&rival_keys) {
            *step = race.permutations.step([One(*a), One(*b), One(*c), One(*d)], One(*step)).0;
        }
        for (place, &slot) in slots.iter().take(STRIDE).enumerate() {
            let step = first + place as u32;
            if race.equal_weights && step > steps[place] {
                continue;
            }
            if race.is_ahead(
                (rank, step),
                (self.ranks[usize::from(rivals[place])].into(), steps[place]),
            ) {
                nodes[slot as usize] = T::cut(race.nodes[rank]);
            }
        }
    }
}

impl<T: Stored> Table<u64> for Winners<T> {
    #[inline]
    fn node(&self, position: u64) -> NodeIndex {
        self.nodes[self.race.slot(position) as usize].into()
    }

    fn walk(&self, position: u64, visit: Visit) -> Walk {
        self.race.walk(position, visit)
    }

    fn runs(&self) -> Option<Runs<'_>> {
        let read = |first: usize, out: &mut [NodeIndex]| {
            out.iter_mut().zip(&self.nodes[first..]).for_each(|(out, &node)| *out = node.into());
        };
        Some(self.race.runs_of(|slot| self.nodes[slot].into(), read))
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.nodes) + self.race.heap_bytes()
    }
}
