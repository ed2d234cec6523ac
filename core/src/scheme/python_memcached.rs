//! The PyPI package `python-memcached`.

use super::parts::weighted_slots;
use super::prelude::*;
use crate::lookup::Residues;

pub const SCHEME: Scheme = Scheme {
    weights: Weights::whole_from(0),
    repeats: true,
    order: Order::WeightedPlaces,
    conventions: Conventions::FAILS_OVER,
    ..Scheme::new("python-memcached", "the PyPI package python-memcached, 1.60 and later", build)
};

fn build(pool: &Pool) -> Built {
    let table = Route { hash: Hash32::Crc15, lookup: Residues::new(weighted_slots::slots(pool)) };
    Ok(Box::new(Failover::new(table, pool, Some(retry))))
}

/// Each retry hashes the last hash in decimal, followed by the retry's one digit.
fn retry(table: &Route<Hash32, Residues>, key: &[u8], down: &Down) -> Option<Owner> {
    let mut hash = table.hash.hash(key);
    let mut owners = (0..9).map(|digit| {
        let mut text = itoa::Buffer::new();
        hash = match hash {
            0 => table.hash.hash(&[b'0', b'0' + digit]),
            _ => table.hash.hash(text.format(hash * 10 + u32::from(digit)).as_bytes()),
        };
        table.lookup.owner(hash)
    });
    owners.find(|&owner| down.is_live(owner))
}
