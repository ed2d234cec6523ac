//! `balanced` and `rendezvous`: a weighted race for each slot of the key space.
//!
//! Every node visits all slots in an order of its own, at a pace set by its weight, and a slot
//! belongs to the first to arrive. `balanced` has few enough slots to write the winners down.
//! `rendezvous` has 2^32, and runs the race for each key.

mod clock;
mod permutation;
mod race;
mod tabulate;

use super::prelude::*;
use crate::hash::Xxh3;
use crate::lookup::{Partitions, Runs, Visit};
use crate::placement::spread_over_zones;
use race::Race;

pub const BALANCED: Scheme = Scheme {
    options: &[OptionSpec::number(
        "slot_bits",
        20,
        [8, 26],
        "the key space has 2^slot_bits slots; a change moves every key",
    )],
    ..Scheme::published("balanced", "anyring's own scheme, recommended for new systems", balanced)
};

pub const RENDEZVOUS: Scheme = Scheme::published(
    "rendezvous",
    "weighted rendezvous (highest random weight) hashing",
    |pool| Ok(spread_over_zones(Route { hash: Xxh3, lookup: Race::new(pool, 32) }, pool)),
);

fn balanced(pool: &Pool) -> Built {
    let race = Race::new(pool, pool.options.number("slot_bits") as u32);
    // One vector of nodes is raced about as quickly as a table is read.
    if race.len() <= race::LANES {
        return Ok(spread_over_zones(Route { hash: Xxh3, lookup: race }, pool));
    }
    let winners = tabulate::winners(&race);
    // Half the bytes keep more of the table in the CPU's cache.
    Ok(match u8::try_from(pool.members.len() - 1) {
        Ok(_) => tabulated(winners.iter().map(|&owner| owner as u8).collect(), race, pool),
        Err(_) => tabulated(winners.into(), race, pool),
    })
}

fn tabulated<T>(winners: Box<[T]>, race: Race, pool: &Pool) -> Box<dyn Placement>
where
    Tabulated<T>: Lookup<u64>,
{
    spread_over_zones(Route { hash: Xxh3, lookup: Tabulated { winners, race } }, pool)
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
