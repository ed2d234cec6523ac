//! The race for one slot.

use super::clock::Clock;
use super::permutation::{self, Keys, Permutations, ROUNDS};
use crate::lookup::{Contest, Lookup, Partitions, Runs, Shortlist, Visit, Walk};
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
        Self {
            bits,
            permutations: Permutations::new(bits),
            clock: Clock::new(bits),
            backend: Backend::best(),
            weights: relative_weights(live.iter().map(|member| member.weight)),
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
        self.winner(self.slot(position))
    }

    fn walk(&self, position: u64, visit: Visit) -> Walk {
        self.in_order(self.slot(position), visit)
    }

    fn runs(&self) -> Option<Runs<'_>> {
        (self.bits < 32)
            .then(|| Partitions::runs_of(1 << self.bits, |slot| self.winner(slot as u32)))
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
            + size_of_val(&*self.weights)
            + size_of_val(&*self.ranks_and_owners)
    }
}
