//! A weighted race for each slot of the key space: rendezvous hashing that can be tabulated.
//!
//! Every node visits all slots in an order of its own, at a pace set by its weight, and a slot
//! belongs to the first to arrive. [`Race`] runs the race for each key. [`Winners`] writes the
//! results down, where the slots are few enough.

mod board;
mod change;
mod clock;
mod first;
mod order;
mod permutation;
mod tabulate;
mod winners;

pub(crate) use winners::Winners;

use super::{Grid, Partitions, Runs, Stretch, Table, Visit, Walk};
use crate::hash::BATCH;
use crate::math::relative_weights;
use crate::members::{NodeIndex, UNASSIGNED};
use crate::setup::Setup;
use crate::simd::{Backend, One, Vector};
use clock::Clock;
use permutation::{Permutations, ROUNDS};

/// The nodes are stored in blocks that fill the widest register.
const LANES: usize = 16;
const LANE_NUMBERS: [u32; LANES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// Spare lanes repeat the block's first node, and never arrive before it.
struct Block {
    keys: [[u32; LANES]; ROUNDS],
    /// One over each weight, as the bits of an `f32`.
    slowness: [u32; LANES],
    /// Up to this step a node may be among the first few to arrive.
    early_steps: [u32; LANES],
}

impl Block {
    #[inline(always)]
    fn keys<V: Vector>(&self, zero: V, lane: usize) -> [V; ROUNDS] {
        let [a, b, c, d] = &self.keys;
        [zero.load(&a[lane..]), zero.load(&b[lane..]), zero.load(&c[lane..]), zero.load(&d[lane..])]
    }

    #[inline(always)]
    fn keys_in_all_lanes<V: Vector>(&self, zero: V, lane: usize) -> [V; ROUNDS] {
        let [a, b, c, d] = &self.keys;
        [zero.splat(a[lane]), zero.splat(b[lane]), zero.splat(c[lane]), zero.splat(d[lane])]
    }
}

/// The live nodes, ranked by name. The smaller name wins a dead heat.
pub(crate) struct Race {
    bits: u32,
    permutations: Permutations,
    clock: Clock,
    blocks: Vec<Block>,
    /// By rank, as is `nodes`.
    weights: Vec<f64>,
    nodes: Vec<NodeIndex>,
    /// With equal weights the earliest step is the earliest time.
    equal_weights: bool,
    /// Whether weights are equal and each node's keys are tagged with its rank. The lowest tagged
    /// step is then the first to arrive.
    is_tagged: bool,
    /// No node arrives by this time, except within its early steps.
    early_time: f64,
}

impl Race {
    /// A race for 2^bits slots.
    pub fn new(setup: &Setup, bits: u32) -> Self {
        let live = setup.live_by_name();
        let weights = relative_weights(live.iter().map(|member| member.weight));
        let early_time = order::EARLY_ARRIVALS / weights.iter().sum::<f64>();
        // A node's time is more than its progress over its weight.
        let early_slots = early_time * (1.0 + 1e-9) * (1_u64 << bits) as f64;
        let permutations = Permutations::new(bits);
        let equal_weights = live.iter().all(|member| member.weight == live[0].weight);
        let is_tagged = equal_weights && (1..1 << permutations.spare).contains(&live.len());
        let keys = |rank: usize| {
            permutations.keys(&live[rank].name, if is_tagged { rank as u32 } else { 0 })
        };
        let blocks = weights.chunks(LANES).enumerate().map(|(number, weights)| {
            let mut block = Block {
                keys: keys(number * LANES).map(|key| [key; LANES]),
                slowness: [f32::INFINITY.to_bits(); LANES],
                early_steps: [0; LANES],
            };
            for (lane, weight) in weights.iter().enumerate() {
                block
                    .keys
                    .iter_mut()
                    .zip(keys(number * LANES + lane))
                    .for_each(|(keys, key)| keys[lane] = key);
                block.slowness[lane] = (weight.recip() as f32).to_bits();
                block.early_steps[lane] = (early_slots * weight) as u32;
            }
            block
        });
        Self {
            bits,
            permutations,
            clock: Clock::new(bits),
            blocks: blocks.collect(),
            weights,
            nodes: live.iter().map(|member| member.index).collect(),
            equal_weights,
            is_tagged,
            early_time,
        }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether the nodes fit one register, and so are quick to race and not worth a table.
    pub fn is_small(&self) -> bool {
        self.len() <= LANES
    }

    /// Whether racing for replicas would be slow, and a table of them is not too large.
    pub fn is_worth_listing_replicas(&self) -> bool {
        self.len() > 1024 && self.bits <= 22
    }

    #[inline(always)]
    fn slot(&self, position: u64) -> u32 {
        (position >> (64 - self.bits)) as u32
    }

    #[inline(always)]
    fn keys_in_all_lanes<V: Vector>(&self, zero: V, rank: usize) -> [V; ROUNDS] {
        self.blocks[rank / LANES].keys_in_all_lanes(zero, rank % LANES)
    }

    /// The step at which a node reaches a slot.
    #[inline(always)]
    fn step(&self, rank: usize, slot: u32) -> u32 {
        self.permutations.step(self.keys_in_all_lanes(One(0), rank), One(slot)).0
    }

    /// A number that orders nodes as their times at this step do.
    #[inline(always)]
    fn score(&self, rank: usize, step: u32) -> u64 {
        if self.equal_weights {
            step.into()
        } else {
            self.clock.time(step, self.weights[rank]).to_bits()
        }
    }

    /// Whether one node at its step is ahead of another at its own. Each is a rank and a step.
    #[inline(always)]
    fn is_ahead(&self, own: (usize, u32), rival: (usize, u32)) -> bool {
        if self.equal_weights {
            return (own.1, own.0) < (rival.1, rival.0);
        }
        let (behind, ahead) =
            (self.is_surely_behind(own, rival), self.is_surely_behind(rival, own));
        if behind == ahead { self.is_ahead_by_the_clock(own, rival) } else { ahead }
    }

    #[inline(never)]
    fn is_ahead_by_the_clock(
        &self,
        (rank, step): (usize, u32),
        (rival, rival_step): (usize, u32),
    ) -> bool {
        (self.score(rank, step), rank) < (self.score(rival, rival_step), rival)
    }

    /// Time lies between progress and progress / (1 - progress), which spares most logarithms.
    #[inline(always)]
    fn is_surely_behind(
        &self,
        (rank, step): (usize, u32),
        (rival, rival_step): (usize, u32),
    ) -> bool {
        let (own, other) = (self.clock.progress(step), self.clock.progress(rival_step));
        own * self.weights[rival] * (1.0 - other) > other * self.weights[rank] * (1.0 + 1e-9)
    }

    #[inline(always)]
    fn node_of(&self, rank: u32) -> NodeIndex {
        self.nodes.get(rank as usize).copied().unwrap_or(UNASSIGNED)
    }

    fn runs_of<'a>(
        &self,
        node: impl Fn(usize) -> NodeIndex + 'a,
        owners: Vec<NodeIndex>,
        read: impl Fn(usize, &mut Stretch) + 'a,
    ) -> Runs<'a> {
        let slots = 1 << self.bits;
        Runs {
            grid: Some(Grid { slots, owners, read: Box::new(read) }),
            ..Partitions::runs_of(slots, node)
        }
    }
}

impl Table<u64> for Race {
    #[inline]
    fn node(&self, position: u64) -> NodeIndex {
        self.node_of(self.first_rank(self.slot(position)))
    }

    fn nodes(&self, positions: &[u64], out: &mut [NodeIndex]) {
        let mut slots = [0; BATCH];
        slots.iter_mut().zip(positions).for_each(|(slot, &position)| *slot = self.slot(position));
        let ranks = self.first_ranks(&slots, out.len());
        out.iter_mut().zip(ranks).for_each(|(out, rank)| *out = self.node_of(rank));
    }

    fn walk(&self, position: u64, visit: Visit) -> Walk {
        self.in_order_of_arrival(self.slot(position), visit)
    }

    fn runs(&self) -> Option<Runs<'_>> {
        let read = |first: usize, out: &mut Stretch| {
            Backend::current().run(
                #[inline(always)]
                || {
                    let mut slots = [0; Grid::STRETCH];
                    slots.iter_mut().zip(first as u32..).for_each(|(out, slot)| *out = slot);
                    let ranks = self.first_ranks(&slots, Grid::STRETCH);
                    out.iter_mut().zip(&ranks).for_each(|(out, &rank)| *out = rank as u16);
                },
            );
        };
        // With no node, every slot has rank 0.
        let owners = || (0..self.len().max(1) as u32).map(|rank| self.node_of(rank)).collect();
        (self.bits < 32).then(|| {
            self.runs_of(|slot| self.node_of(self.first_rank(slot as u32)), owners(), read)
        })
    }

    fn shares(&self) -> Option<Vec<(NodeIndex, f64)>> {
        let total: f64 = self.weights.iter().sum();
        Some(
            self.nodes
                .iter()
                .zip(&self.weights)
                .map(|(&node, weight)| (node, weight / total))
                .collect(),
        )
    }

    fn cost(&self) -> usize {
        self.len()
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.blocks) + size_of_val(&*self.weights) + size_of_val(&*self.nodes)
    }
}
