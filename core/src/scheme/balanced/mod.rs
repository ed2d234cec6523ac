//! `balanced` and `rendezvous`: a weighted race for each slot of the key space.
//!
//! Every node visits all slots in an order of its own, at a pace set by its weight, and a slot
//! belongs to the first to arrive. `balanced` has few enough slots to write the winners down.
//! `rendezvous` has 2^32, and runs the race for each key.

mod clock;
mod permutation;
mod race;
mod tabulate;

use super::parts::tagged::{HASH_TAG, Tagged};
use super::prelude::*;
use crate::hash::Xxh3;
use crate::lookup::{Partitions, Runs, Visit};
use crate::placement::spread_over_zones;
use race::Race;

pub const BALANCED: Scheme = Scheme {
    options: &[
        OptionSpec::number(
            "slot_bits",
            20,
            [8, 26],
            "the key space has 2^slot_bits slots; a change moves every key",
        ),
        HASH_TAG,
    ],
    conventions: Conventions::TAGS_ON_REQUEST,
    ..Scheme::published("balanced", "anyring's own scheme, recommended for new systems", balanced)
};

pub const RENDEZVOUS: Scheme = Scheme {
    options: &[HASH_TAG],
    conventions: Conventions::TAGS_ON_REQUEST,
    ..Scheme::published(
        "rendezvous",
        "weighted rendezvous (highest random weight) hashing",
        |pool| placed(rendezvous(pool), pool),
    )
};

/// The race among the live nodes, with no table.
pub(super) fn rendezvous(pool: &Pool) -> impl Lookup<u64> + use<> {
    Race::new(pool, 32)
}

fn balanced(pool: &Pool) -> Built {
    let race = Race::new(pool, pool.options.number("slot_bits") as u32);
    // One vector of nodes is quick to race, and not worth a table.
    if race.len() <= race::LANES {
        return placed(race, pool);
    }
    let winners = tabulate::winners(&race);
    // Half the bytes keep more of the table in the CPU's cache.
    match u8::try_from(pool.members.len() - 1) {
        Ok(_) => placed(
            Tabulated { winners: winners.iter().map(|&owner| owner as u8).collect(), race },
            pool,
        ),
        Err(_) => placed(Tabulated { winners: winners.into(), race }, pool),
    }
}

fn placed(lookup: impl Lookup<u64>, pool: &Pool) -> Built {
    Ok(spread_over_zones(Route { hash: Tagged::new(Xxh3, pool)?, lookup }, pool))
}

/// The winners from a table, and the runners-up from the race.
struct Tabulated<T> {
    winners: Box<[T]>,
    race: Race,
}

impl<T: Copy + Into<Owner> + Send + Sync + 'static> Lookup<u64> for Tabulated<T> {
    #[inline]
    fn owner(&self, position: u64) -> Owner {
        self.winners[self.race.slot(position) as usize].into()
    }

    fn walk(&self, position: u64, visit: Visit) -> Walk {
        self.race.walk(position, visit)
    }

    fn runs(&self) -> Option<Runs<'_>> {
        Some(Partitions::runs_of(self.winners.len(), |slot| self.winners[slot].into()))
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.winners) + self.race.heap_bytes()
    }
}
