//! The PyPI packages `hash_ring` and `hashring`: three points from each digest.

use super::parts::md5_ring::{self, Count, name_and_hyphen};
use super::prelude::*;

pub const SCHEME: Scheme = Scheme {
    weights: Weights::whole_from(0),
    repeats: true,
    ..Scheme::new("hash_ring", "the PyPI packages hash_ring and hashring", build)
};

fn build(pool: &Pool) -> Built {
    let labels = md5_ring::labels(&pool.members, Count::Exact { average: 40 }, name_and_hyphen);
    Ok(md5_ring::route(md5_ring::points(&labels, 3)?.last_hides_equals().live(pool).above()))
}
