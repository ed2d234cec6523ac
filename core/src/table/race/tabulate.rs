//! The winner of every slot, in about M ln n steps instead of the M n that racing each would take.
//!
//! All nodes advance together in short slices of time. A slot reached in an earlier slice is
//! already won, and two nodes that reach one in the same slice compare their times.

use std::ops::Range;

use super::Race;
use crate::error::Result;
use crate::members::UNASSIGNED;
use crate::memory;
use crate::simd::{Backend, One};

/// A slice decides about one in this many of the open slots.
const SLICE: f64 = 16.0;
/// How many steps of one node are computed at once.
pub(super) const STRIDE: usize = 64;

struct Board<'a> {
    race: &'a Race,
    /// For each slot, the rank of the node that leads there.
    leaders: Vec<u16>,
    /// One bit for each slot won in an earlier slice.
    won: Vec<u32>,
    /// The same, with the slots reached in this slice too.
    reached: Vec<u32>,
}

/// The rank of each slot's winner, and a time by which all of them have arrived.
pub(super) fn winning_ranks(race: &Race) -> Result<(Vec<u16>, f64)> {
    let slots = 1_usize << race.bits;
    let mut board = Board {
        race,
        leaders: memory::filled(UNASSIGNED, slots)?,
        won: memory::filled(0, slots / 32)?,
        reached: memory::filled(0, slots / 32)?,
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
    // The last slots are cheaper to race in vectors than to wait for.
    while open.saturating_mul(race.len()) > 8 * slots {
        now += slice;
        open = Backend::current().run(
            #[inline(always)]
            || {
                for (weight, steps) in weights.iter().zip(&mut steps) {
                    *steps = steps.end..race.clock.steps_by(*weight, now);
                }
                for (rank, &class) in classes.iter().enumerate() {
                    board.advance(rank, steps[class].clone());
                }
                board.won.copy_from_slice(&board.reached);
                board.won.iter().map(|word| word.count_zeros() as usize).sum()
            },
        );
    }
    let mut rest = OpenSlots::new(race, now);
    let mut record = |slot: u32, rank| board.leaders[slot as usize] = rank as u16;
    for (number, &word) in board.won.iter().enumerate() {
        let mut open = !word;
        while open != 0 {
            rest.push(32 * number as u32 + open.trailing_zeros(), &mut record);
            open &= open - 1;
        }
    }
    let horizon = rest.finish(&mut record);
    Ok((board.leaders, horizon))
}

/// Scattered slots with no winner yet, raced a batch at a time.
pub(super) struct OpenSlots<'a> {
    race: &'a Race,
    slots: [u32; 256],
    count: usize,
    /// No winner so far arrived later.
    horizon: f64,
}

impl<'a> OpenSlots<'a> {
    pub fn new(race: &'a Race, horizon: f64) -> Self {
        Self { race, slots: [0; _], count: 0, horizon }
    }

    /// `record` gets each slot with its winner's rank, now or later.
    #[inline(always)]
    pub fn push(&mut self, slot: u32, record: &mut impl FnMut(u32, usize)) {
        self.slots[self.count] = slot;
        self.count += 1;
        if self.count == self.slots.len() {
            self.finish(record);
        }
    }

    /// Races the slots that are waiting, and gives the horizon.
    #[inline(never)]
    pub fn finish(&mut self, record: &mut impl FnMut(u32, usize)) -> f64 {
        let (race, count) = (self.race, std::mem::take(&mut self.count));
        for (&slot, rank) in self.slots[..count].iter().zip(race.first_ranks(&self.slots, count)) {
            let rank = rank as usize;
            let (step, weight) = (race.step(rank, slot), race.weights[rank]);
            // Time is below progress / (1 - progress), which spares most logarithms.
            let progress = race.clock.progress(step);
            if progress * (1.0 + 1e-9) > self.horizon * weight * (1.0 - progress) {
                self.horizon = self.horizon.max(race.clock.time(step, weight));
            }
            record(slot, rank);
        }
        self.horizon
    }
}

impl Race {
    /// Calls `visit` with the slots that a node reaches in these steps, up to [`STRIDE`] at a
    /// time, and with the step of the first.
    #[inline(always)]
    pub(super) fn follow(
        &self,
        rank: usize,
        steps: Range<u32>,
        mut visit: impl FnMut(&[u32], u32),
    ) {
        let (permutations, keys) = (self.permutations, self.keys(rank));
        for first in steps.clone().step_by(STRIDE) {
            // A whole stride has no remainder to compute, and its spare steps are not read.
            let mut slots = [0; STRIDE];
            for (offset, slot) in slots.iter_mut().enumerate() {
                *slot = permutations.slot(keys, One(first + offset as u32)).0;
            }
            visit(&slots[..STRIDE.min((steps.end - first) as usize)], first);
        }
    }
}

/// The slots that pass a test, and their number. Which do is unpredictable, so there is no branch.
#[inline(always)]
pub(super) fn select(slots: &[u32], test: impl Fn(u32) -> bool) -> ([u32; STRIDE], usize) {
    let (mut passed, mut count) = ([0; STRIDE], 0);
    for &slot in slots {
        passed[count % STRIDE] = slot;
        count += usize::from(test(slot));
    }
    (passed, count)
}

#[inline(always)]
fn has(bits: &[u32], slot: u32) -> bool {
    bits[slot as usize / 32] >> (slot % 32) & 1 == 1
}

impl Board<'_> {
    #[inline(always)]
    fn advance(&mut self, rank: usize, steps: Range<u32>) {
        let race = self.race;
        race.follow(
            rank,
            steps,
            #[inline(always)]
            |slots, _| {
                let (open, count) = select(slots, |slot| !has(&self.won, slot));
                for &slot in &open[..count] {
                    let leader = &mut self.leaders[slot as usize];
                    if !has(&self.reached, slot)
                        || overtakes(race, rank, usize::from(*leader), slot)
                    {
                        *leader = rank as u16;
                    }
                    self.reached[slot as usize / 32] |= 1 << (slot % 32);
                }
            },
        );
    }
}

#[inline(never)]
fn overtakes(race: &Race, rank: usize, leader: usize, slot: u32) -> bool {
    race.is_ahead((rank, race.step(rank, slot)), (leader, race.step(leader, slot)))
}
