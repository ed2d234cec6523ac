//! Who arrives first. One slot is raced with a node in each lane, and many with a slot in each.

use super::permutation::ROUNDS;
use super::{LANE_NUMBERS, LANES, Race};
use crate::simd::{Backend, Group, One, Register, Vector, with_vector};

/// In place of a rank: the rough times are too close to tell who is first.
const TOO_CLOSE: u32 = u32::MAX;

/// The race so far in each lane. With `EQUAL` weights times are steps, and exact. Otherwise they
/// are bounds in `f32`, which order as their bits do.
struct Standing<V, const EQUAL: bool> {
    /// The earliest time that any node may have, and that node.
    first: V,
    rank: V,
    /// The earliest time that any other may have.
    second: V,
    /// The time by which some node has surely arrived.
    deadline: V,
}

impl<V: Vector, const EQUAL: bool> Standing<V, EQUAL> {
    /// `rank` must be the first that will enter.
    #[inline(always)]
    fn new(rank: V) -> Self {
        let never = rank.splat(u32::MAX);
        Self { first: never, rank, second: never, deadline: never }
    }

    /// Nodes enter in order of rank, so an equal time leaves the lead with the smaller name.
    #[inline(always)]
    fn enter(&mut self, race: &Race, slot: V, rank: V, keys: [V; ROUNDS], slowness: V) {
        let mut time = race.permutations.step(keys, slot);
        if !EQUAL {
            let [least, most] = race.clock.bounds(time);
            time = least.float_mul(slowness);
            self.second = self.second.min(time.max(self.first));
            self.deadline = self.deadline.min(most.float_mul(slowness));
        }
        self.rank = self.first.if_at_most(time, self.rank, rank);
        self.first = self.first.min(time);
    }
}

/// Runs a kernel over slots that fill whole registers. A step is one long chain, so four registers
/// go side by side for as long as they can be filled.
macro_rules! across_slots {
    ($slots:ident, $out:ident, |$zero:ident| $kernel:expr) => {
        with_vector!(Backend::current(), |register| {
            let group = Group::<_, 4>::of(register);
            let done = $slots.len() - $slots.len() % lanes_of(group);
            {
                let ($zero, $slots) = (group, &$slots[..done]);
                $kernel;
            }
            let ($zero, $slots, $out) = (register, &$slots[done..], &mut $out[done..]);
            $kernel;
        })
    };
}

#[inline(always)]
fn lanes_of<V: Vector>(_: V) -> usize {
    V::LANES
}

impl Race {
    /// The rank of the slot's winner, or one past all if there is no node.
    #[inline]
    pub(super) fn first_rank(&self, slot: u32) -> u32 {
        if self.is_tagged {
            return with_vector!(Backend::current(), |zero| self.tag_across_nodes(zero, slot));
        }
        let rank =
            match self.equal_weights {
                true => with_vector!(Backend::current(), |zero| self
                    .across_nodes::<_, true>(zero, slot)),
                false => with_vector!(Backend::current(), |zero| self
                    .across_nodes::<_, false>(zero, slot)),
            };
        if rank == TOO_CLOSE { self.by_exact_times(slot) } else { rank }
    }

    /// As [`Self::first_rank`], for the first `count` slots. `N` is a multiple of [`LANES`].
    #[inline(always)]
    pub(super) fn first_ranks<const N: usize>(&self, slots: &[u32; N], count: usize) -> [u32; N] {
        let mut ranks = [0; N];
        if count < LANES / 2 {
            (0..count).for_each(|place| ranks[place] = self.first_rank(slots[place]));
            return ranks;
        }
        let (slots, out) = (&slots[..count.next_multiple_of(LANES)], &mut ranks[..]);
        if self.is_tagged {
            self.first_arrivals(slots, out);
            ranks.iter_mut().for_each(|rank| *rank = self.permutations.tag(One(*rank)).0);
            return ranks;
        }
        if self.equal_weights {
            across_slots!(slots, out, |zero| self.ranks_in_lanes::<_, true>(zero, slots, out));
            return ranks;
        }
        across_slots!(slots, out, |zero| self.ranks_in_lanes::<_, false>(zero, slots, out));
        for (rank, &slot) in
            ranks[..count].iter_mut().zip(slots).filter(|(rank, _)| **rank == TOO_CLOSE)
        {
            *rank = self.by_exact_times(slot);
        }
        ranks
    }

    #[inline(always)]
    fn tag_across_nodes<V: Register>(&self, zero: V, slot: u32) -> u32 {
        let mut first = zero.splat(u32::MAX);
        for block in &self.blocks {
            for lane in (0..LANES).step_by(V::LANES) {
                let keys = block.keys(zero, lane);
                first = first.min(self.permutations.tagged_step(keys, zero.splat(slot)));
            }
        }
        let mut lanes = [0; LANES];
        self.permutations.tag(first.lowest()).store(&mut lanes);
        lanes[0]
    }

    /// The lowest tagged step at each slot. Their number is a multiple of [`LANES`].
    pub(super) fn first_arrivals(&self, slots: &[u32], out: &mut [u32]) {
        across_slots!(slots, out, |zero| self.arrivals_in_lanes(zero, slots, out));
    }

    #[inline(always)]
    fn arrivals_in_lanes<V: Vector>(&self, zero: V, slots: &[u32], out: &mut [u32]) {
        for (slots, out) in slots.chunks_exact(V::LANES).zip(out.chunks_exact_mut(V::LANES)) {
            let (slots, mut first) = (zero.load(slots), zero.splat(u32::MAX));
            for (block, nodes) in self.blocks.iter().zip(self.nodes.chunks(LANES)) {
                for lane in 0..nodes.len().min(LANES) {
                    let keys = block.keys_in_all_lanes(zero, lane);
                    first = first.min(self.permutations.tagged_step(keys, slots));
                }
            }
            first.store(out);
        }
    }

    #[inline(always)]
    fn across_nodes<V: Register, const EQUAL: bool>(&self, zero: V, slot: u32) -> u32 {
        let mut ranks = zero.load(&LANE_NUMBERS);
        let mut standing = Standing::<V, EQUAL>::new(ranks);
        for block in &self.blocks {
            for lane in (0..LANES).step_by(V::LANES) {
                standing.enter(
                    self,
                    zero.splat(slot),
                    ranks,
                    block.keys(zero, lane),
                    zero.load(&block.slowness[lane..]),
                );
                ranks = ranks + V::LANES as u32;
            }
        }
        let Standing { first, rank, second, deadline } = standing;
        let deadline = if EQUAL { first } else { deadline }.lowest();
        if !EQUAL
            && (first.lanes_at_most(deadline).count_ones() != 1
                || second.lanes_at_most(deadline) != 0)
        {
            return TOO_CLOSE;
        }
        let mut lanes = [0; LANES];
        first.if_at_most(deadline, rank, zero.splat(u32::MAX)).lowest().store(&mut lanes);
        lanes[0]
    }

    #[inline(always)]
    fn ranks_in_lanes<V: Vector, const EQUAL: bool>(
        &self,
        zero: V,
        slots: &[u32],
        out: &mut [u32],
    ) {
        for (slots, out) in slots.chunks_exact(V::LANES).zip(out.chunks_exact_mut(V::LANES)) {
            let (slots, mut rank, mut standing) =
                (zero.load(slots), zero, Standing::<V, EQUAL>::new(zero));
            for (block, nodes) in self.blocks.iter().zip(self.nodes.chunks(LANES)) {
                for lane in 0..nodes.len().min(LANES) {
                    let keys = block.keys_in_all_lanes(zero, lane);
                    standing.enter(self, slots, rank, keys, zero.splat(block.slowness[lane]));
                    rank = rank + 1;
                }
            }
            let Standing { rank, second, deadline, .. } = standing;
            if EQUAL { rank } else { second.if_at_most(deadline, zero.splat(TOO_CLOSE), rank) }
                .store(out);
        }
    }

    #[cold]
    fn by_exact_times(&self, slot: u32) -> u32 {
        let arrivals = (0..self.len()).map(|rank| (rank, self.step(rank, slot)));
        let first = arrivals
            .reduce(|leader, other| if self.is_ahead(other, leader) { other } else { leader });
        first.map_or(0, |(rank, _)| rank as u32)
    }
}
