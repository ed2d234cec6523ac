//! `balanced` and `rendezvous`: a weighted race for each slot of the key space. `balanced` has few
//! enough slots to write the winners down. `rendezvous` has 2^32, and runs the race for each key.

use super::common::hash_tag::{HASH_TAG, tagged};
use super::prelude::*;
use crate::key::Xxh3;
use crate::table::race::{Race, Winners};

const SLOT_BITS: Number = Number::new(
    "slot_bits",
    20,
    [8, 26],
    "the key space has 2^slot_bits slots; a change moves every key",
);

pub const BALANCED: Scheme = Scheme {
    options: &[SLOT_BITS.spec(), HASH_TAG.spec()],
    conventions: Conventions::TAGS_ON_REQUEST,
    ..Scheme::for_new_systems(
        "balanced",
        "anyring's own scheme, recommended for new systems",
        balanced,
    )
};

pub const RENDEZVOUS: Scheme = Scheme {
    options: &[HASH_TAG.spec()],
    conventions: Conventions::TAGS_ON_REQUEST,
    ..Scheme::for_new_systems(
        "rendezvous",
        "weighted rendezvous (highest random weight) hashing",
        |setup| assemble(setup, Race::new(setup, 32)),
    )
};

fn balanced(setup: &Setup) -> Built {
    match Race::new(setup, setup.option(&SLOT_BITS) as u32) {
        race if race.is_small() => assemble(setup, race),
        // Half the bytes keep more of the table in the CPU's cache.
        race if setup.len() <= 256 => assemble(setup, Winners::<u8, 1>::build(setup, race)?),
        race if race.is_worth_listing_replicas() => {
            assemble(setup, Winners::<u16, 3>::build(setup, race)?)
        }
        race => assemble(setup, Winners::<u16, 1>::build(setup, race)?),
    }
}

fn assemble(setup: &Setup, table: impl Table<u64>) -> Built {
    Parts::new(setup, tagged(setup, Xxh3)?, table)
        .replicas(ReplicaRule::spread_over_zones(setup))
        .finish()
}
