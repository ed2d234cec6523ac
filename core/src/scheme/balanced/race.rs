//! The race for one slot.

use super::clock::Clock;
use super::permutation::{self, Keys, Permutations, ROUNDS};
use crate::lookup::{Contest, Lookup, Partitions, Runs, Shortlist, Visit, Walk, lowest};
use crate::pool::{NOBODY, Owner, Pool, relative_weights};
use crate::simd::Backend;

/// How many nodes are raced at once.
pub(super) const LANES: usize = 16;

/// The live nodes, ranked by name. The smaller name wins a dead heat.
pub(super) struct Race {
    pub bits: u32,
    pub permutations: Permutations,
    pub clock: Clock,
    pub backend: Backend,
    pub weights: Vec<f64>,
    pub ranks_and_owners: Vec<(u16, Owner)>,
    /// The permutations' keys, a vector of nodes at a time. Spare lanes repeat earlier ones.
    keys: Vec<[[u32; LANES]; ROUNDS]>,
    /// One over each weight, laid out as the keys are. Spare lanes never arrive.
    slowness: Vec<[f32; LANES]>,
    /// With equal weights the earliest step is the earliest time.
    equal_weights: bool,
}

impl Race {
    pub fn new(pool: &Pool, bits: u32) -> Self {
        let live = pool.live_by_name();
        let keys: Vec<Keys> = live.iter().map(|member| permutation::keys(&member.name)).collect();
        let vector = |keys: &[Keys]| {
            std::array::from_fn(|round| std::array::from_fn(|lane| keys[lane % keys.len()][round]))
        };
        let weights = relative_weights(live.iter().map(|member| member.weight));
        let slowness = |weights: &[f64]| {
            std::array::from_fn(|lane| {
                weights.get(lane).map_or(f32::INFINITY, |weight| weight.recip() as f32)
            })
        };
        Self {
            bits,
            permutations: Permutations::new(bits),
            clock: Clock::new(bits),
            backend: Backend::best(),
            slowness: weights.chunks(LANES).map(slowness).collect(),
            weights,
            ranks_and_owners: (0..NOBODY).zip(live.iter().map(|member| member.owner)).collect(),
            keys: keys.chunks(LANES).map(vector).collect(),
            equal_weights: live.iter().all(|member| member.weight == live[0].weight),
        }
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    #[inline(always)]
    pub fn keys(&self, rank: usize) -> Keys {
        lane(&self.keys[rank / LANES], rank % LANES)
    }

    /// A number that orders nodes as their times at this step do.
    #[inline(always)]
    pub fn score(&self, rank: usize, step: u32) -> u64 {
        if self.equal_weights {
            step.into()
        } else {
            self.clock.time(step, self.weights[rank]).to_bits()
        }
    }

    /// The slot's owner. Rough times settle all but the closest races.
    #[inline]
    pub fn first(&self, slot: u32) -> Owner {
        let clear = self.backend.run(
            #[inline(always)]
            || match self.equal_weights {
                true => self.clear_winner(
                    slot,
                    #[inline(always)]
                    |step| [step as f32 + 0.5; 2],
                ),
                false => self.clear_winner(
                    slot,
                    #[inline(always)]
                    |step| self.clock.bounds(step),
                ),
            },
        );
        clear.unwrap_or_else(|| self.winner(slot))
    }

    /// The node whose latest possible time is before the earliest of every other, if there is one.
    #[inline(always)]
    fn clear_winner(&self, slot: u32, bounds: impl Fn(u32) -> [f32; 2]) -> Option<Owner> {
        // For each lane: its two earliest times, the rank with the first, and its least latest time.
        // Positive floats order as their bits do.
        let [mut first, mut second, mut ranks, mut latest] = [[u32::MAX; LANES]; 4];
        for ((keys, slowness), start) in
            self.keys.iter().zip(&self.slowness).zip((0..).step_by(LANES))
        {
            for index in 0..LANES {
                let [least, most] = bounds(self.permutations.step(lane(keys, index), slot));
                let (least, most) =
                    ((least * slowness[index]).to_bits(), (most * slowness[index]).to_bits());
                ranks[index] =
                    if least < first[index] { start + index as u32 } else { ranks[index] };
                second[index] = second[index].min(least.max(first[index]));
                first[index] = first[index].min(least);
                latest[index] = latest[index].min(most);
            }
        }
        let deadline = lowest(&latest);
        // One sum counts those who may make the deadline, and gives the rank if there is just one.
        const ONE: u32 = 1 << 16;
        let mut sum = 0;
        for index in 0..LANES {
            sum += u32::from(first[index] <= deadline) * (ONE + ranks[index] % ONE)
                + u32::from(second[index] <= deadline) * ONE;
        }
        (sum / ONE == 1).then(|| self.ranks_and_owners[(sum % ONE) as usize].1)
    }

    #[inline]
    pub fn slot(&self, position: u64) -> u32 {
        (position >> (64 - self.bits)) as u32
    }
}

#[inline(always)]
fn lane(keys: &[[u32; LANES]; ROUNDS], lane: usize) -> Keys {
    [keys[0][lane], keys[1][lane], keys[2][lane], keys[3][lane]]
}

impl Contest<u32> for Race {
    #[inline]
    fn enter<const N: usize>(&self, slot: u32, shortlist: &mut Shortlist<N>) {
        self.backend.run(
            #[inline(always)]
            || {
                for (keys, nodes) in self.keys.iter().zip(self.ranks_and_owners.chunks(LANES)) {
                    let mut steps = [0; LANES];
                    for (index, step) in steps.iter_mut().enumerate() {
                        *step = self.permutations.step(lane(keys, index), slot);
                    }
                    if self.equal_weights {
                        shortlist.offer_lanes(&steps, nodes);
                        continue;
                    }
                    for (&step, &(rank, owner)) in steps.iter().zip(nodes) {
                        // Progress alone rules most nodes out without a logarithm. The cutoff of a
                        // list with room reads as NaN, which rules out none.
                        let latest =
                            f64::from_bits(shortlist.cutoff()) * self.weights[usize::from(rank)];
                        if self.clock.progress(step) > latest * (1.0 + 1e-9) {
                            continue;
                        }
                        shortlist.offer(self.score(rank.into(), step), rank, owner);
                    }
                }
            },
        );
    }
}

impl Lookup<u64> for Race {
    #[inline]
    fn owner(&self, position: u64) -> Owner {
        self.first(self.slot(position))
    }

    fn walk(&self, position: u64, visit: Visit) -> Walk {
        self.in_order(self.slot(position), visit)
    }

    fn runs(&self) -> Option<Runs<'_>> {
        (self.bits < 32)
            .then(|| Partitions::runs_of(1 << self.bits, |slot| self.first(slot as u32)))
    }

    fn shares(&self) -> Option<Vec<(Owner, f64)>> {
        let total: f64 = self.weights.iter().sum();
        Some(
            self.ranks_and_owners
                .iter()
                .zip(&self.weights)
                .map(|(&(_, owner), weight)| (owner, weight / total))
                .collect(),
        )
    }

    fn cost(&self) -> usize {
        self.len()
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.keys)
            + size_of_val(&*self.slowness)
            + size_of_val(&*self.weights)
            + size_of_val(&*self.ranks_and_owners)
    }
}
