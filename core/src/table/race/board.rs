//! A table being written: for each slot, the first `PLACES` nodes to arrive.

use super::{LANE_NUMBERS, LANES, Race};
use crate::members::{NodeIndex, UNASSIGNED};
use crate::simd::{One, Register};
use crate::table::Walk;
use crate::table::renumber::Stored;

/// How many steps of one node are computed at once: one for each bit of a mask.
pub(super) const STRIDE: usize = u64::BITS as usize;

/// How many slots are raced at once: a multiple of every vector's width.
const OPEN: usize = 384;

pub(super) struct Board<'a, T, const PLACES: usize> {
    pub race: &'a Race,
    pub slots: &'a mut [[T; PLACES]],
    /// Each node's rank, by its index.
    pub ranks: Vec<u16>,
    /// Slots that wait to be raced as one batch, and how many they are.
    open: [u32; OPEN],
    open_count: usize,
    /// No node in a settled slot arrived later.
    horizon: f64,
}

impl<'a, T: Stored, const PLACES: usize> Board<'a, T, PLACES> {
    pub fn new(race: &'a Race, nodes: &'a mut [T], horizon: f64) -> Self {
        let slots = nodes.as_chunks_mut().0;
        Self { race, slots, ranks: race.ranks(), open: [0; _], open_count: 0, horizon }
    }

    #[inline(always)]
    pub fn rank_of(&self, node: T) -> usize {
        self.ranks[usize::from(node.into())].into()
    }

    /// Gives a node the place in a slot that its time there earns, if any. `taken` places have a node.
    #[inline(always)]
    pub fn insert(&mut self, slot: u32, rank: usize, taken: usize) {
        let (race, step) = (self.race, self.race.step(rank, slot));
        let mut place = 0;
        while place < taken {
            let rival = self.rank_of(self.slots[slot as usize][place]);
            if rival == rank {
                return;
            }
            if race.is_ahead((rank, step), (rival, race.step(rival, slot))) {
                break;
            }
            place += 1;
        }
        push_front(&mut self.slots[slot as usize][place..], T::cut(race.nodes[rank]));
    }

    /// Has slots raced afresh, by the time that [`Self::settle`] returns. Each bit of `which` stands
    /// for one, and `slot` gives that of a bit's number.
    #[inline(always)]
    pub fn reopen(&mut self, mut which: u64, slot: impl Fn(usize) -> u32) {
        let (mut next, count) = (self.open_count, self.open_count + which.count_ones() as usize);
        // Eight at a time, whether or not there are as many, so that the loop's end is foreseeable.
        while next < count {
            for open in &mut self.open[next..next + 8] {
                *open = slot(which.trailing_zeros() as usize % STRIDE);
                which &= which.wrapping_sub(1);
            }
            next += 8;
        }
        self.open_count = count;
        if count > OPEN - STRIDE {
            self.settle();
        }
    }

    /// Races the open slots, and gives the horizon.
    #[inline(never)]
    pub fn settle(&mut self) -> f64 {
        let (race, open, count) = (self.race, self.open, std::mem::take(&mut self.open_count));
        if PLACES == 1 && race.is_tagged {
            let (mut arrivals, mut last) = ([0; OPEN], 0);
            race.first_arrivals(&open[..count.next_multiple_of(LANES)], &mut arrivals);
            for (&slot, &arrival) in open[..count].iter().zip(&arrivals) {
                let rank = race.permutations.tag(One(arrival)).0;
                self.slots[slot as usize][0] = T::cut(race.nodes[rank as usize]);
                last = last.max(arrival);
            }
            self.extend_horizon(0, last >> race.permutations.spare);
            return self.horizon;
        }
        if PLACES == 1 {
            for (&slot, rank) in open[..count].iter().zip(race.first_ranks(&open, count)) {
                self.slots[slot as usize][0] = T::cut(race.nodes[rank as usize]);
                self.extend_horizon(rank as usize, race.step(rank as usize, slot));
            }
            return self.horizon;
        }
        for &slot in &open[..count] {
            let mut place = 0;
            let _ = race.in_order_of_arrival(slot, &mut |node| {
                self.slots[slot as usize][place] = T::cut(node);
                place += 1;
                if place == PLACES { Walk::Break(()) } else { Walk::Continue(()) }
            });
            let last = self.rank_of(self.slots[slot as usize][PLACES - 1]);
            self.extend_horizon(last, race.step(last, slot));
        }
        self.horizon
    }

    #[inline(always)]
    fn extend_horizon(&mut self, rank: usize, step: u32) {
        let (race, weight) = (self.race, self.race.weights[rank]);
        // Time is below progress / (1 - progress), which spares most logarithms.
        let progress = race.clock.progress(step);
        if progress * (1.0 + 1e-9) > self.horizon * weight * (1.0 - progress) {
            self.horizon = self.horizon.max(race.clock.time(step, weight));
        }
    }
}

/// Puts a node first. The others move back, and the last drops out.
#[inline(always)]
pub(super) fn push_front<T: Copy>(places: &mut [T], mut node: T) {
    for place in places {
        node = std::mem::replace(place, node);
    }
}

impl Race {
    /// Each node's rank by its index, up to the last that is in the race.
    pub(super) fn ranks(&self) -> Vec<u16> {
        let count = self.nodes.iter().max().map_or(0, |&last| usize::from(last) + 1);
        let mut ranks = vec![UNASSIGNED; count];
        for (rank, &node) in self.nodes.iter().enumerate() {
            ranks[usize::from(node)] = rank as NodeIndex;
        }
        ranks
    }

    /// Calls `visit` with the slots that a node reaches by a time, [`STRIDE`] at once, with a mask
    /// of those that count, and with the step of the first.
    #[inline(always)]
    pub(super) fn follow<V: Register>(
        &self,
        zero: V,
        rank: usize,
        time: f64,
        mut visit: impl FnMut(&[u32; STRIDE], u64, u32),
    ) {
        let (steps, mut slots) = (self.clock.steps_by(self.weights[rank], time), [0; STRIDE]);
        for first in (0..steps).step_by(STRIDE) {
            let counted = u64::MAX >> u64::BITS.saturating_sub(steps - first);
            self.visit_order(zero, rank, first, STRIDE, &mut slots);
            visit(&slots, counted, first);
        }
    }

    /// Writes the slots that a node visits in at least `count` steps from `first`.
    #[inline(always)]
    pub(super) fn visit_order<V: Register>(
        &self,
        zero: V,
        rank: usize,
        first: u32,
        count: usize,
        slots: &mut [u32; STRIDE],
    ) {
        let keys = self.keys_in_all_lanes(zero, rank);
        for offset in (0..count).step_by(V::LANES) {
            let steps = zero.load(&LANE_NUMBERS) + (first + offset as u32);
            self.permutations.slot(keys, steps).store(&mut slots[offset..]);
        }
    }
}

/// A bit for each number below [`STRIDE`] that passes a test. Which do is unpredictable, so there
/// is no branch.
#[inline(always)]
pub(super) fn mask_of<V: Register>(zero: V, test: impl Fn(usize) -> bool) -> u64 {
    let (mut fails, mut mask) = ([0; STRIDE], 0);
    for (at, fails) in fails.iter_mut().enumerate() {
        *fails = u32::from(!test(at));
    }
    for at in (0..STRIDE).step_by(V::LANES) {
        mask |= u64::from(zero.load(&fails[at..]).lanes_at_most(zero)) << at;
    }
    mask
}

/// The numbers of a mask's set bits.
#[inline(always)]
pub(super) fn ones(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then_some(mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lowest)
    })
}

/// As `contains`, with no branch.
#[inline(always)]
pub(super) fn holds<T: Stored>(places: &[T], node: T) -> bool {
    places.iter().fold(false, |found, &held| found | (held == node))
}
