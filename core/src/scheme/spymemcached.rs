//! spymemcached's `KetamaNodeLocator`.
//!
//! When seven tries all meet down nodes, the client queues the operation on the key's own node,
//! and so do we. If no node at all is up, there is none.

use super::parts::md5_ring::{self, Count, name_and_hyphen};
use super::prelude::*;
use crate::hash::md5::first_word_of_pair;
use crate::lookup::Continuum;
use crate::pool::total_weight;

#[derive(Clone, Copy, Debug)]
enum FailureMode {
    Redistribute,
    Retry,
    Cancel,
}

const MODES: [(&str, FailureMode); 3] = [
    ("redistribute", FailureMode::Redistribute),
    ("retry", FailureMode::Retry),
    ("cancel", FailureMode::Cancel),
];

pub const SCHEME: Scheme = Scheme {
    options: &[
        OptionSpec::flag(
            "weighted",
            false,
            "the locator was given a weight map; without one, weights are ignored",
        ),
        OptionSpec::choice(
            "failure_mode",
            "redistribute",
            &MODES,
            "the client's FailureMode; retry names a down node, and redistribute does once seven tries fail",
        ),
    ],
    searched: &[("weighted", &[])],
    weights: Weights::whole_from(0),
    conventions: Conventions::FAILS_OVER,
    ..Scheme::new("spymemcached", "spymemcached for Java, with KetamaConnectionFactory", build)
};

fn build(pool: &Pool) -> Built {
    let (weighted, total) = (pool.options.flag("weighted"), total_weight(&pool.members));
    ensure!(
        !weighted || total <= i32::MAX.into(),
        "the weights add up to {total}: spymemcached's limit is {}",
        i32::MAX
    );
    let labels = md5_ring::labels(
        &pool.members,
        if weighted { Count::Single } else { Count::Fixed(40) },
        name_and_hyphen,
    );
    let ring = Route {
        hash: Hash32::Md5,
        lookup: md5_ring::points(&labels, 4)?.last_hides_equals().at_or_above(),
    };
    Ok(match pool.options.choice("failure_mode", &MODES) {
        FailureMode::Retry => Box::new(ring),
        FailureMode::Redistribute if !pool.live().is_empty() => {
            Box::new(Failover::new(ring, pool, Some(redistribute)))
        }
        _ => Box::new(Failover::none(ring, pool)),
    })
}

fn redistribute(ring: &Route<Hash32, Continuum<u32>>, key: &[u8], down: &Down) -> Option<Owner> {
    let first = ring.hash.hash(key);
    let tries = (b'0'..=b'5').scan(first, |hash, digit| {
        *hash = hash.wrapping_add(first_word_of_pair(&[digit], key));
        Some(ring.lookup.owner(*hash))
    });
    tries.into_iter().find(|&owner| down.is_live(owner)).or(Some(ring.lookup.owner(first)))
}
