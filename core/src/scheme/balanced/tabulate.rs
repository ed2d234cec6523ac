//! The winner of every slot, in about M ln n steps instead of the M n that racing each would take.
//!
//! All nodes advance together in short slices of time. A slot reached in an earlier slice is
//! settled, and two nodes that reach one in the same slice compare their times.

use super::race::Race;
use crate::lookup::Contest;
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
    let mut steps = vec![0; race.len()];
    let (mut open, mut now) = (slots, 0.0);
    // The last slots are cheaper to race one by one than to wait for.
    while open.saturating_mul(race.len()) > 2 * slots {
        now += slice;
        race.backend.run(
            #[inline(always)]
            || {
                for (rank, step) in steps.iter_mut().enumerate() {
                    let until = steps_by(race, rank, now);
                    board.advance(rank, std::mem::replace(step, until), until);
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
            .map_or_else(|| race.winner(slot), |&(_, owner)| owner);
    }
    owners
}

/// How many steps a node has taken at a time. The estimate only saves work: the clock decides.
#[inline(always)]
fn steps_by(race: &Race, rank: usize, now: f64) -> u32 {
    let (weight, slots) = (race.weights[rank], 1_u32 << race.bits);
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
            let mut slots = [0; STRIDE];
            let slots = &mut slots[..STRIDE.min((until - first) as usize)];
            for (slot, step) in slots.iter_mut().zip(first..) {
                *slot = permutations.slot(keys, step);
            }
            // Most slots are settled, and which ones is unpredictable: drop them without a branch.
            let mut open = 0;
            for index in 0..slots.len() {
                let slot = slots[index];
                slots[open] = slot;
                open += usize::from(!has(&self.settled, slot));
            }
            for &slot in &slots[..open] {
                self.claim(rank, slot);
            }
        }
    }

    #[inline(always)]
    fn claim(&mut self, rank: usize, slot: u32) {
        let race = self.race;
        let score = |rank| race.score(rank, race.permutations.step(race.keys(rank), slot));
        let leader = &mut self.leaders[slot as usize];
        // Nodes come in order of rank, so an equal time leaves the slot with the smaller name.
        if !has(&self.reached, slot) || score(rank) < score(usize::from(*leader)) {
            *leader = rank as u16;
        }
        self.reached[slot as usize / 32] |= 1 << (slot % 32);
    }
}
