//! The engine against made-up servers, in seeded histories in which:
//!
//! - a write that was not delivered never looks like a success;
//! - a command that must run once is never sent twice, and an unknown outcome is told;
//! - what the client has overwritten or deleted does not come back;
//! - calls on one key run, and settle, in the order in which they were made;
//! - a pause of our own, or a change of members, fails no call;
//! - every call ends, every server returns, and no connection leaks. The engine's own debug
//!   assertion says the same of its slots.
//!
//! `ANYRING_SEEDS=5..6` runs other histories than the usual ones.

mod history;
mod ledger;
mod limits;
mod servers;
mod world;

use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyring_cache::Reason;
use anyring_core::Ring;
use history::{History, SERVERS};

const SEEDS: Range<u64> = 0..12_000;
const SCHEMES: [&str; 4] = ["php-memcache", "libmemcached", "libmemcached-modula", "rendezvous"];

/// Uneven weights make libmemcached move keys between healthy servers.
fn rings_of(scheme: &str) -> Vec<Ring> {
    let members = |set: usize| {
        let chosen = (0..SERVERS).filter(move |at| set >> at & 1 == 1);
        chosen.map(|at| (format!("s{at}"), [1.0, 2.0, 1.0, 3.0][at]))
    };
    (1..1 << SERVERS).map(|set| Ring::new(members(set), scheme).unwrap()).collect()
}

#[test]
fn the_contracts_hold_in_random_histories() {
    let chosen = std::env::var("ANYRING_SEEDS").ok().map(|range| {
        let (start, end) = range.split_once("..").expect("a range, as 5..6");
        start.parse().unwrap()..end.parse().unwrap()
    });
    let (rings, mut reasons) = (SCHEMES.map(rings_of), BTreeSet::new());
    for seed in chosen.clone().unwrap_or(SEEDS) {
        let mut history = History::new(seed, &rings);
        assert!(catch_unwind(AssertUnwindSafe(|| history.run())).is_ok(), "the seed is {seed}");
        reasons.extend(history.ledger.entries.iter().filter_map(|e| e.failure.map(|it| it as u8)));
    }
    use Reason::*;
    let expected = [Down, AllDown, Unreachable, Refused, Unknown, HintsFull].map(|why| why as u8);
    assert!(chosen.is_some() || reasons == expected.into(), "too tame, with only {reasons:?}");
}
