//! phpredis's session handler, which hashes nothing: a session's ID is already random.

use super::common::weighted_slots;
use super::prelude::*;

pub const SCHEME: Scheme = Scheme {
    repeats: true,
    order: Order::WeightedPlaces,
    conventions: Conventions::ADDRESSES,
    ..Scheme::new("phpredis-session", "PHP sessions with session.save_handler = redis", build)
};

fn build(setup: &Setup) -> Built {
    let table = setup.shared(|| {
        let mut members = setup.members();
        members.reverse();
        weighted_slots::all(&members).map(Modulo::new)
    })?;
    Parts::new(setup, FirstWord, table).failover(Failover::Nowhere).finish()
}

/// The first four bytes, little-endian, with zeros for any that are missing.
struct FirstWord;

impl KeyRule for FirstWord {
    type Position = u32;

    #[inline]
    fn position(&self, key: &[u8]) -> u32 {
        u32::from_le_bytes(std::array::from_fn(|at| key.get(at).copied().unwrap_or(0)))
    }

    fn space(&self) -> Space {
        Space::new("FirstWord", u32::MAX)
    }
}
