//! spymemcached's `KetamaNodeLocator`.
//!
//! When seven tries all meet down nodes, the client queues the operation on the key's own node,
//! and so do we. If no node at all is up, there is none.

use super::common::label_counts::{Count, name_and_hyphen, sources};
use super::prelude::*;
use crate::hash::md5::first_word_of_pair;
use crate::setup::total_weight;

#[derive(Clone, Copy, Debug)]
enum FailureMode {
    Redistribute,
    Retry,
    Cancel,
}

const WEIGHTED: Flag = Flag::new(
    "weighted",
    false,
    "the locator was given a weight map; without one, weights are ignored",
);
const FAILURE_MODE: Choice<FailureMode> = Choice::new(
    "failure_mode",
    &[
        ("redistribute", FailureMode::Redistribute),
        ("retry", FailureMode::Retry),
        ("cancel", FailureMode::Cancel),
    ],
    "the client's FailureMode; retry names a down node, and redistribute does once seven tries fail",
);

pub const SCHEME: Scheme = Scheme {
    options: &[WEIGHTED.spec(), FAILURE_MODE.spec()],
    repeats: true,
    weights: Weights::whole_from(0),
    conventions: Conventions::FAILS_OVER,
    ..Scheme::new("spymemcached", "spymemcached for Java, with KetamaConnectionFactory", build)
};

fn build(setup: &Setup) -> Built {
    let members = setup.members_weighted_by_name();
    let (weighted, total) = (setup.option(&WEIGHTED), total_weight(&members));
    ensure!(
        !weighted || total <= i32::MAX.into(),
        "the weights add up to {total}: spymemcached's limit is {}",
        i32::MAX
    );
    let sources = sources(&members, if weighted { Count::Single } else { Count::Fixed(40) });
    let plan = CirclePlan::new(sources, Labels::new(name_and_hyphen, Md5Words(4)));
    let failover = match setup.option(&FAILURE_MODE) {
        FailureMode::Redistribute => Failover::retry_if(!setup.down.all(), redistribute),
        FailureMode::Retry => Failover::InTable,
        FailureMode::Cancel => Failover::Nowhere,
    };
    Parts::new(setup, Hash32::Md5, plan.ties(Ties::LastOnly).build(setup)?)
        .failover(failover)
        .finish()
}

fn redistribute(
    ring: &Route<Hash32, Arc<Circle<u32>>>,
    key: &[u8],
    down: &Down,
) -> Option<NodeIndex> {
    let first = ring.key.position(key);
    let tries = (b'0'..=b'5').scan(first, |hash, digit| {
        *hash = hash.wrapping_add(first_word_of_pair(&[digit], key));
        Some(ring.table.node(*hash))
    });
    tries.into_iter().find(|&node| down.is_live(node)).or(Some(ring.table.node(first)))
}
