//! The winner of every slot, in about M ln n steps instead of the M n that racing each would take.
//!
//! All nodes advance together in short slices of time. A slot reached in an earlier slice is
//! settled, and two nodes that reach one in the same slice compare their times.

use super::race::Race;
use crate::pool::{NOBODY, Owner};

/// A slice settles about one in this many of the open slots.
const SLICE: f64 = 16.0;
/// How many steps of one node are computed at once.
const STRIDE: usize = 64;

struct Board<'a> {
    race: &'a Race,
    /// For each slot, the rank of the node that leads there.
    leaders: Vec<u16>,
    /// One bit for each slot won in an earlier slice.
    settled: Vec<u32>,
    /// The same, with the slots reached in this slice too.
    reached: Vec<u32>,
}

pub(super) fn winners(race: &Race) -> Vec<Owner> {
    let slots = 1_usize << race.bits;
    let mut board = Board {
        race,
        leaders: vec![NOBODY; slots],
        settled: vec![0; slots / 32],
        reached: vec![0; slots / 32],
    };
    let slice = 1.0 / (SLICE * race.weights.iter().sum::<f64>());
    // Nodes of one weight keep in step, so the clock is read once for them all.
    let mut weights = race.weights.clone();
    weights.sort_by(f64::total_cmp);
    weights.dedup();
    let class = |own: &f64| weights.partition_point(|weight| weight < own);
    let classes: Vec<usize> = race.weights.iter().map(class).collect();
    let mut steps = vec![0..0; weights.len()];
    let (mut open, mut now) = (slots, 0.0);
    // The last slots are cheaper to race one by one than to wait for.
    while open.saturating_mul(race.len()) > 2 * slots {
        now += slice;
        race.backend.run(
            #[inline(always)]
            || {
                for (weight, steps) in weights.iter().zip(&mut steps) {
                    *steps = steps.end..steps_by(race, *weight, now);
                }
                for (rank, &class) in classes.iter().enumerate() {
                    board.advance(rank, steps[class].start, steps[class].end);
                }
            },
        );
        board.settled.copy_from_slice(&board.reached);
        open = board.settled.iter().map(|word| word.count_zeros() as usize).sum();
    }
    let mut owners = board.leaders;
    for (owner, slot) in owners.iter_mut().zip(0..) {
        *owner = race
            .ranks_and_owners
            .get(usize::from(*owner))
            .map_or_else(|| race.first(slot), |&(_, owner)| owner);
    }
    owners
}

/// How many steps a node has taken at a time. The estimate only saves work: the clock decides.
#[inline(always)]
fn steps_by(race: &Race, weight: f64, now: f64) -> u32 {
    let slots = 1_u32 << race.bits;
    let mut steps = (-libm::expm1(-now * weight) * f64::from(slots)) as u32;
    while steps < slots && race.clock.time(steps, weight) <= now {
        steps += 1;
    }
    while steps > 0 && race.clock.time(steps - 1, weight) > now {
        steps -= 1;
    }
    steps
}

#[inline(always)]
fn has(bits: &[u32], slot: u32) -> bool {
    bits[slot as usize / 32] >> (slot % 32) & 1 == 1
}

impl Board<'_> {
    #[inline(always)]
    fn advance(&mut self, rank: usize, from: u32, until: u32) {
        let (permutations, keys) = (self.race.permutations, self.race.keys(rank));
        for first in (from..until).step_by(STRIDE) {
            // A whole stride has no remainder to compute, and its spare steps are not read.
            let mut slots = [0; STRIDE];
            for (offset, slot) in slots.iter_mut().enumerate() {
                *slot = permutations.slot(keys, first + offset as u32);
            }
            // Most slots are settled, and which ones is unpredictable: drop them without a branch.
            let (mut open, mut count) = ([0; STRIDE], 0);
            for &slot in &slots[..STRIDE.min((until - first) as usize)] {
                open[count % STRIDE] = slot;
                count += usize::from(!has(&self.settled, slot));
            }
            for &slot in &open[..count] {
                self.claim(rank, slot);
            }
        }
    }

    #[inline(always)]
    fn claim(&mut self, rank: usize, slot: u32) {
        let race = self.race;
        let leader = &mut self.leaders[slot as usize];
        if !has(&self.reached, slot) || overtakes(race, rank, usize::from(*leader), slot) {
            *leader = rank as u16;
        }
        self.reached[slot as usize / 32] |= 1 << (slot % 32);
    }
}

/// Nodes come in order of rank, so an equal time leaves the slot with the smaller name.
#[inline(never)]
fn overtakes(race: &Race, rank: usize, leader: usize, slot: u32) -> bool {
    let score = |rank| race.score(rank, race.permutations.step(race.keys(rank), slot));
    score(rank) < score(leader)
}
