//! The PyPI package `python-memcached`.

use super::common::weighted_slots::{self, FIFTEEN_BITS};
use super::prelude::*;

pub const SCHEME: Scheme = Scheme {
    weights: Weights::whole_from(0),
    repeats: true,
    order: Order::WeightedPlaces,
    conventions: Conventions::FAILS_OVER,
    ..Scheme::new("python-memcached", "the PyPI package python-memcached, 1.60 and later", build)
};

fn build(setup: &Setup) -> Built {
    let table =
        setup.shared(|| weighted_slots::up_to(FIFTEEN_BITS, &setup.members()).map(Modulo::new))?;
    Parts::new(setup, Hash32::Crc15, table).failover(Failover::retry_if(true, retry)).finish()
}

/// Each retry hashes the last hash in decimal, followed by the retry's one digit.
fn retry(route: &Route<Hash32, Arc<Modulo>>, key: &[u8], down: &Down) -> Option<NodeIndex> {
    let mut hash = route.key.hash(key);
    let mut nodes = (0..9).map(|digit| {
        let mut text = itoa::Buffer::new();
        hash = match hash {
            0 => route.key.hash(&[b'0', b'0' + digit]),
            _ => route.key.hash(text.format(hash * 10 + u32::from(digit)).as_bytes()),
        };
        route.table.node(hash)
    });
    nodes.find(|&node| down.is_live(node))
}
