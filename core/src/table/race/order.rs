//! The order in which nodes arrive at a slot, for replicas and bounded loads.

use super::{LANE_NUMBERS, LANES, Race};
use crate::members::NodeIndex;
use crate::simd::{Backend, Register, with_vector};
use crate::table::shortlist::{Entry, entry, in_order_from};
use crate::table::{Scoring, Shortlist, Visit, Walk};

/// How many nodes arrive early at a slot, on average. Most walks end among them.
pub(super) const EARLY_ARRIVALS: f64 = 6.0;
const MOST_EARLY: usize = 24;
/// How many blocks are scanned at a time: one bit of a `u64` for each node.
const BLOCKS: usize = 64 / LANES;
/// How many nodes are sorted in lanes: enough for the usual number of replicas.
const LEADERS: usize = 4;

impl Race {
    pub(super) fn in_order_of_arrival(&self, slot: u32, visit: Visit) -> Walk {
        if !self.is_tagged {
            return self.early_arrivals_first(slot, visit);
        }
        let leaders = with_vector!(Backend::current(), |zero| self.leaders(zero, slot));
        let (rank_bits, mut floor) = (self.permutations.spare, 0);
        for &leader in leaders.iter().take(self.len()) {
            let rank = leader as usize % (1 << rank_bits);
            visit(self.nodes[rank])?;
            floor = entry((leader >> rank_bits).into(), rank as u16, self.nodes[rank]) + 1;
        }
        in_order_from(self, slot, floor, visit)
    }

    /// The first of equal nodes to arrive, each as its tagged step. Each lane keeps its own lowest
    /// few in order, so no branch depends on the slot.
    #[inline(always)]
    fn leaders<V: Register>(&self, zero: V, slot: u32) -> [u32; LEADERS] {
        let (never, count) = (zero.splat(u32::MAX), zero.splat(self.len() as u32));
        let (mut lowest, mut ranks) = ([never; LEADERS + 1], zero.load(&LANE_NUMBERS));
        for block in &self.blocks {
            for lane in (0..LANES).step_by(V::LANES) {
                let step = self.permutations.tagged_step(block.keys(zero, lane), zero.splat(slot));
                let mut arrival = count.if_at_most(ranks, never, step);
                for held in &mut lowest[..LEADERS] {
                    (*held, arrival) = (arrival.min(*held), arrival.max(*held));
                }
                ranks = ranks + V::LANES as u32;
            }
        }
        let (mut leaders, mut lanes) = ([0; LEADERS], [0; LANES]);
        for leader in &mut leaders {
            let (front, first) = (lowest[0], lowest[0].lowest());
            first.store(&mut lanes);
            *leader = lanes[0];
            // The lane that held the leader moves its others up.
            for place in 0..LEADERS {
                lowest[place] = front.if_at_most(first, lowest[place + 1], lowest[place]);
            }
        }
        leaders
    }

    /// Sorts the few nodes that arrive early, and turns to the others only if the walk goes on.
    fn early_arrivals_first(&self, slot: u32, visit: Visit) -> Walk {
        let (mut early, mut count) = ([0; MOST_EARLY], 0);
        with_vector!(Backend::current(), |zero| {
            for first in (0..self.blocks.len()).step_by(BLOCKS) {
                self.scan(
                    zero,
                    slot,
                    first,
                    None,
                    #[inline(always)]
                    |rank, step| {
                        early[count % MOST_EARLY] =
                            entry(self.score(rank, step), rank as u16, self.nodes[rank]);
                        count += 1;
                    },
                );
            }
        });
        // Beyond this entry, a node that is not among the early ones may come first.
        let sure = match self.blocks.first() {
            _ if count == self.len() => Entry::MAX,
            Some(block) if self.equal_weights => entry(block.early_steps[0].into(), !0, !0),
            _ => entry(self.early_time.to_bits(), !0, !0),
        };
        let (mut rest, mut floor) = (early.get_mut(..count).unwrap_or_default(), 0);
        while let Some((first, others)) = rest.split_first_mut() {
            for other in &mut *others {
                (*first, *other) = ((*first).min(*other), (*first).max(*other));
            }
            if *first > sure {
                break;
            }
            visit(*first as NodeIndex)?;
            (rest, floor) = (others, *first + 1);
        }
        in_order_from(self, slot, floor, visit)
    }

    /// Calls `found` with the rank and step of each node, in [`BLOCKS`] blocks from `first`, that
    /// reaches the slot by `last_step`, or with none, within its early steps.
    #[inline(always)]
    fn scan<V: Register>(
        &self,
        zero: V,
        slot: u32,
        first: usize,
        last_step: Option<u32>,
        mut found: impl FnMut(usize, u32),
    ) {
        let (mut steps, mut in_time) = ([0; BLOCKS * LANES], 0_u64);
        for (number, block) in self.blocks[first..].iter().take(BLOCKS).enumerate() {
            for lane in (0..LANES).step_by(V::LANES) {
                let step = self.permutations.step(block.keys(zero, lane), zero.splat(slot));
                step.store(&mut steps[number * LANES + lane..]);
                let last = match last_step {
                    Some(last) => zero.splat(last),
                    None => zero.load(&block.early_steps[lane..]),
                };
                in_time |= u64::from(step.lanes_at_most(last)) << (number * LANES + lane);
            }
        }
        in_time &= u64::MAX >> 64_usize.saturating_sub(self.len() - first * LANES);
        while in_time != 0 {
            let lane = in_time.trailing_zeros() as usize;
            found(first * LANES + lane, steps[lane]);
            in_time &= in_time - 1;
        }
    }
}

impl Scoring<u32> for Race {
    fn score_all<const N: usize>(&self, slot: u32, shortlist: &mut Shortlist<N>) {
        with_vector!(Backend::current(), |zero| {
            for first in (0..self.blocks.len()).step_by(BLOCKS) {
                let last_step =
                    if self.equal_weights { shortlist.cutoff() as u32 } else { u32::MAX };
                self.scan(
                    zero,
                    slot,
                    first,
                    Some(last_step),
                    #[inline(always)]
                    |rank, step| {
                        // Progress alone rules most nodes out without a logarithm. The cutoff of a
                        // list with room reads as NaN, which rules out none.
                        let latest = || {
                            f64::from_bits(shortlist.cutoff()) * self.weights[rank] * (1.0 + 1e-9)
                        };
                        let is_late = !self.equal_weights && self.clock.progress(step) > latest();
                        if !is_late {
                            shortlist.consider(
                                self.score(rank, step),
                                rank as u16,
                                self.nodes[rank],
                            );
                        }
                    },
                );
            }
        });
    }
}
