//! The original libketama. It has no failover, so only a down node's keys move: to the next point.

use super::parts::md5_ring::{self, Count, name_and_hyphen};
use super::prelude::*;

pub const SCHEME: Scheme = Scheme {
    weights: Weights::Whole { least: 1, most: 1 << 53 },
    ..Scheme::new("ketama", "libketama, the original C library, and its bindings", build)
};

fn build(pool: &Pool) -> Built {
    let labels = md5_ring::labels(&pool.members, Count::Libketama, name_and_hyphen);
    Ok(md5_ring::route(md5_ring::points(&labels, 4)?.live(pool).or_any_live(pool).at_or_above()))
}
