//! A weighted race for each slot of the key space: rendezvous hashing that can be tabulated.
//!
//! Every node visits all slots in an order of its own, at a pace set by its weight, and a slot
//! belongs to the first to arrive. [`Race`] runs the race for each key. [`Winners`] writes the
//! results down, where the slots are few enough.

mod clock;
mod first;
mod order;
mod permutation;
mod tabulate;
mod winners;

pub(crate) use winners::Winners;

use super::{Grid, Partitions, Runs, Table, Visit, Walk};
use crate::hash::BATCH;
use crate::math::relative_weights;
use crate::members::{NodeIndex, UNASSIGNED};
use crate::setup::Setup;
use crate::simd::{One, Vector};
use clock::Clock;
use permutation::{Keys, Permutations, ROUNDS};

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
        let blocks = live.chunks(LANES).zip(weights.chunks(LANES)).map(|(members, weights)| {
            let mut block = Block {
                keys: permutation::keys(&members[0].name).map(|key| [key; LANES]),
                slowness: [f32::INFINITY.to_bits(); LANES],
                early_steps: [0; LANES],
            };
            for (lane, (member, weight)) in members.iter().zip(weights).enumerate() {
                block
                    .keys
                    .iter_mut()
                    .zip(permutation::keys(&member.name))
                    .for_each(|(keys, key)| keys[lane] = key);
                block.slowness[lane] = (weight.recip() as f32).to_bits();
                block.early_steps[lane] = (early_slots * weight) as u32;
            }
            block
        });
        Self {
            bits,
            permutations: Permutations::new(bits),
            clock: Clock::new(bits),
            blocks: blocks.collect(),
            weights,
            nodes: live.iter().map(|member| member.index).collect(),
            equal_weights: live.iter().all(|member| member.weight == live[0].weight),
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

    #[inline(always)]
    fn slot(&self, position: u64) -> u32 {
        (position >> (64 - self.bits)) as u32
    }

    #[inline(always)]
    fn keys(&self, rank: usize) -> Keys {
        self.blocks[rank / LANES].keys(One(0), rank % LANES).map(|key| key.0)
    }

    /// The step at which a node reaches a slot.
    #[inline(always)]
    fn step(&self, rank: usize, slot: u32) -> u32 {
        self.permutations.step(self.keys(rank).map(One), One(slot)).0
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
    fn is_ahead(&self, (rank, step): (usize, u32), (rival, rival_step): (usize, u32)) -> bool {
        if !self.equal_weights {
            // Time lies between progress and progress / (1 - progress), which spares most logarithms.
            let (own, other) = (self.clock.progress(step), self.clock.progress(rival_step));
            if own * self.weights[rival] * (1.0 - other) > other * self.weights[rank] * (1.0 + 1e-9)
            {
                return false;
            }
        }
        (self.score(rank, step), rank) < (self.score(rival, rival_step), rival)
    }

    #[inline(always)]
    fn node_of(&self, rank: u32) -> NodeIndex {
        self.nodes.get(rank as usize).copied().unwrap_or(UNASSIGNED)
    }

    fn runs_of<'a>(
        &self,
        node: impl Fn(usize) -> NodeIndex + 'a,
        read: impl Fn(usize, &mut [NodeIndex]) + 'a,
    ) -> Runs<'a> {
        let slots = 1 << self.bits;
        Runs {
            grid: Some(Grid { slots, read: Box::new(read) }),
            ..Partitions::runs_of(slots, node)
        }
    }

    /// The nodes of up to `N` slots, given by their place.
    #[inline(always)]
    fn first_nodes<const N: usize>(&self, slot: impl Fn(usize) -> u32, out: &mut [NodeIndex]) {
        let mut slots = [0; N];
        slots[..out.len()].iter_mut().enumerate().for_each(|(place, each)| *each = slot(place));
        let ranks = self.first_ranks(&slots, out.len());
        out.iter_mut().zip(ranks).for_each(|(out, rank)| *out = self.node_of(rank));
    }
}

impl Table<u64> for Race {
    #[inline]
    fn node(&self, position: u64) -> NodeIndex {
        self.node_of(self.first_rank(self.slot(position)))
    }

    fn nodes(&self, positions: &[u64], out: &mut [NodeIndex]) {
        self.first_nodes::<BATCH>(|place| self.slot(positions[place]), out);
    }

    fn walk(&self, position: u64, visit: Visit) -> Walk {
        self.in_order_of_arrival(self.slot(position), visit)
    }

    fn runs(&self) -> Option<Runs<'_>> {
        let read = |first: usize, out: &mut [NodeIndex]| {
            self.first_nodes::<{ Grid::STRETCH }>(|place| (first + place) as u32, out);
        };
        (self.bits < 32)
            .then(|| self.runs_of(|slot| self.node_of(self.first_rank(slot as u32)), read))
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
