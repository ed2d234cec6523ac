//! bradfitz/gomemcache. A weight stands for listing a server that many times in a row.

use super::common::weighted_slots;
use super::prelude::*;
use crate::key::{TagRule, Tagged};

pub const SCHEME: Scheme = Scheme {
    weights: Weights::whole_from(0),
    repeats: true,
    order: Order::WeightedPlaces,
    conventions: Conventions::ADDRESSES,
    ..Scheme::new("gomemcache", "the Go client bradfitz/gomemcache", build)
};

fn build(setup: &Setup) -> Built {
    let table = setup.shared(|| weighted_slots::all(&setup.members()).map(Modulo::new))?;
    let key = Tagged { rule: Hash32::Crc32, tags: Some(First256Bytes) };
    Parts::new(setup, key, table).failover(Failover::Nowhere).finish()
}

#[derive(Debug)]
struct First256Bytes;

impl TagRule for First256Bytes {
    #[inline]
    fn tag<'k>(&self, key: &'k [u8]) -> &'k [u8] {
        &key[..key.len().min(256)]
    }
}
