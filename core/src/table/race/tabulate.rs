//! The first nodes at every slot, in about M ln n steps instead of the M n that racing each takes.
//!
//! Every node is followed up to one time, by which nearly all slots are full. The others are raced.

use super::board::{Board, STRIDE, holds, mask_of, ones, push_front};
use super::{LANES, Race};
use crate::error::Result;
use crate::memory;
use crate::simd::{Backend, Register, with_vector};
use crate::table::renumber::Stored;

/// A slice of time has this many arrivals for each slot.
const SLICE: f64 = 1.0 / 16.0;

/// The first `PLACES` nodes at each slot, and a time by which all of them have arrived. The race
/// must have that many nodes.
pub(super) fn tabulate<T: Stored, const PLACES: usize>(race: &Race) -> Result<(Vec<T>, f64)> {
    let mut by_weight: Vec<usize> = (0..race.len()).collect();
    by_weight.sort_by(|&a, &b| race.weights[a].total_cmp(&race.weights[b]));
    // A `T` has no value to spare, so one node also marks an empty place. The slots in which it
    // truly has a place may be raced for nothing, but they are few.
    let empty = T::cut(race.nodes[0]);
    let mut nodes = memory::filled(empty, PLACES << race.bits)?;

    // However heavy the heaviest are, each fills only one place, and the last waits for the rest.
    let rest = &by_weight[..=race.len() - PLACES];
    let slices = slices_worth_playing(race, PLACES);
    let end = f64::from(slices) * SLICE / rest.iter().map(|&rank| race.weights[rank]).sum::<f64>();
    let mut board = Board::<T, PLACES>::new(race, &mut nodes, end);
    if race.equal_weights {
        with_vector!(Backend::current(), |zero| play_backwards(zero, &mut board, end));
        with_vector!(Backend::current(), |zero| reopen_slots_of(zero, &mut board, empty));
    } else {
        with_vector!(Backend::current(), |zero| play_in_slices(
            zero,
            &mut board,
            &by_weight,
            (slices, end)
        ))?;
    }
    let horizon = board.settle();
    Ok((nodes, horizon))
}

/// Where to stop: one more slice would cost more than the races that it spares.
fn slices_worth_playing(race: &Race, places: usize) -> u32 {
    // What it costs to race a slot, in arrivals.
    let cost = race.len() as f64 / if race.equal_weights { 5.5 } else { 2.5 };
    // The part of the slots that lack just one node, by Poisson's law.
    let lacking_one = |mean: f64| {
        (1..places).fold(libm::exp(-mean), |chance, count| chance * mean / count as f64)
    };
    let mut slices = ((places - 1) as f64 / SLICE) as u32;
    while lacking_one(f64::from(slices) * SLICE) * cost > 1.0 {
        slices += 1;
    }
    slices
}

/// Equal nodes arrive in order of step, and then of rank. So when the race is played backwards,
/// each arrival is earlier than all that its slot has seen, and is written with no comparison.
#[inline(always)]
fn play_backwards<V: Register, T: Stored, const PLACES: usize>(
    zero: V,
    board: &mut Board<T, PLACES>,
    end: f64,
) {
    let (race, table) = (board.race, &mut *board.slots);
    let nodes: Vec<T> = race.nodes.iter().map(|&node| T::cut(node)).collect();
    let steps = race.clock.steps_by(race.weights[0], end);
    // Each block's slots are computed a step ahead, while the CPU waits for the table.
    let mut slots = vec![[0; LANES]; race.blocks.len()];
    for step in (0..=steps).rev() {
        for (number, (block, slots)) in race.blocks.iter().zip(&mut slots).enumerate().rev() {
            let nodes = if step < steps { &nodes[number * LANES..] } else { &[] };
            match nodes.first_chunk::<LANES>() {
                // A known length unrolls the loop.
                Some(nodes) => write_backwards(table, slots, nodes),
                None => write_backwards(table, slots, nodes),
            }
            for lane in (0..LANES).step_by(V::LANES) {
                let (keys, next) = (block.keys(zero, lane), zero.splat(step.saturating_sub(1)));
                race.permutations.slot(keys, next).store(&mut slots[lane..]);
            }
        }
    }
}

#[inline(always)]
fn write_backwards<T: Stored, const PLACES: usize>(
    table: &mut [[T; PLACES]],
    slots: &[u32; LANES],
    nodes: &[T],
) {
    for lane in (0..nodes.len().min(LANES)).rev() {
        push_front(&mut table[slots[lane] as usize], nodes[lane]);
    }
}

/// Unequal nodes advance together in short slices of time. A place taken in an earlier slice is
/// won, and only nodes that reach a slot in the same slice compare their times.
#[inline(always)]
fn play_in_slices<V: Register, T: Stored, const PLACES: usize>(
    zero: V,
    board: &mut Board<T, PLACES>,
    by_weight: &[usize],
    (slices, end): (u32, f64),
) -> Result<()> {
    let race = board.race;
    let (mut won, mut reached) = (Taken::<PLACES>::new(race)?, Taken::<PLACES>::new(race)?);
    // Nodes of one weight keep in step, so the clock is read once for them all.
    let classes = by_weight.chunk_by(|&a, &b| race.weights[a] == race.weights[b]);
    let mut classes: Vec<_> = classes.map(|ranks| (ranks, 0..0)).collect();
    let mut slots = [0; STRIDE];
    for slice in 1..=slices {
        let now = end * (f64::from(slice) / f64::from(slices));
        for (ranks, steps) in &mut classes {
            *steps = steps.end..race.clock.steps_by(race.weights[ranks[0]], now);
            for &rank in *ranks {
                let node = T::cut(race.nodes[rank]);
                for first in steps.clone().step_by(STRIDE) {
                    let count = STRIDE.min((steps.end - first) as usize);
                    race.visit_order(zero, rank, first, count, &mut slots);
                    for slot in ones(won.with_room(&slots[..count])).map(|at| slots[at]) {
                        let taken = reached.count(slot);
                        if taken == won.count(slot) {
                            board.slots[slot as usize][taken] = node;
                        } else {
                            board.insert(slot, rank, taken);
                        }
                        reached.take(slot, taken.min(PLACES - 1));
                    }
                }
            }
        }
        won.0.copy_from_slice(&reached.0);
    }
    for (number, word) in won.0.iter().enumerate() {
        board.reopen(!word[PLACES - 1], |at| (number * STRIDE + at) as u32);
    }
    Ok(())
}

/// Which places are taken, as bits, which stay in the CPU's cache. A word covers [`STRIDE`] slots.
struct Taken<const PLACES: usize>(Vec<[u64; PLACES]>);

impl<const PLACES: usize> Taken<PLACES> {
    fn new(race: &Race) -> Result<Self> {
        memory::filled([0; PLACES], (1 << race.bits) / STRIDE).map(Self)
    }

    #[inline(always)]
    fn bit(&self, slot: u32, place: usize) -> u64 {
        self.0[slot as usize / STRIDE][place] >> (slot as usize % STRIDE) & 1
    }

    #[inline(always)]
    fn take(&mut self, slot: u32, place: usize) {
        self.0[slot as usize / STRIDE][place] |= 1 << (slot as usize % STRIDE);
    }

    #[inline(always)]
    fn count(&self, slot: u32) -> usize {
        (0..PLACES).map(|place| self.bit(slot, place) as usize).sum()
    }

    /// A mask of those of the slots whose last place is free.
    #[inline(always)]
    fn with_room(&self, slots: &[u32]) -> u64 {
        slots.iter().rfold(0, |mask, &slot| mask << 1 | self.bit(slot, PLACES - 1) ^ 1)
    }
}

#[inline(always)]
fn reopen_slots_of<V: Register, T: Stored, const PLACES: usize>(
    zero: V,
    board: &mut Board<T, PLACES>,
    node: T,
) {
    for number in 0..board.slots.len() / STRIDE {
        let slots = &board.slots.as_chunks::<STRIDE>().0[number];
        let held = mask_of(
            zero,
            #[inline(always)]
            |at| holds(&slots[at], node),
        );
        board.reopen(held, |at| (number * STRIDE + at) as u32);
    }
}
