//! Diffs against counted keys.

use std::collections::HashMap;

use anyring_core::Ring;
use fastrand::Rng;

use crate::common::{self, agrees, random_keys, random_node, random_ring};

const KEYS: usize = 30_000;

fn assert_counted(old: &Ring, new: &Ring, keys: &[String]) {
    let (diff, mut counts) = (old.diff(new), HashMap::new());
    let pairs = common::batch(old, keys).into_iter().zip(common::batch(new, keys));
    pairs.filter(|(from, to)| from != to).for_each(|pair| *counts.entry(pair).or_insert(0) += 1);
    let mut listed = 0;
    old.moves(new, keys.iter().map(String::as_bytes), |_, _, _| listed += 1);

    let context = format!("{old:?} to {new:?}");
    assert_eq!(listed, counts.values().sum::<usize>(), "{context}");
    assert!(agrees(diff.moved, listed, KEYS), "{} and {listed} keys: {context}", diff.moved);
    assert!(diff.least <= diff.moved && diff.needless <= diff.moved, "{context}");
    assert_eq!(diff.exact, diff.error == 0.0, "{context}");
    assert_eq!(diff.exact, old.moved_ranges(new).is_some(), "{context}");
    for flow in &diff.flows {
        let count = counts.remove(&(flow.from, flow.to)).unwrap_or(0);
        assert!(agrees(flow.share, count, KEYS), "{flow:?} and {count} keys: {context}");
    }
    assert!(counts.is_empty() || !diff.exact, "{counts:?} are not among the flows: {context}");
}

#[test]
fn a_diff_agrees_with_counted_keys_under_every_scheme() {
    let mut rng = Rng::with_seed(1);
    let keys = random_keys(&mut rng, KEYS);
    for scheme in common::schemes_for_any_key() {
        let ring = random_ring(&mut rng, scheme, 6);
        let grown = ring.with_added([random_node(&mut rng, scheme)]).unwrap();
        let computed = [
            "carp",
            "pymemcache",
            "jump",
            "guava",
            "jumpback",
            "go-redis",
            "rendezvous",
            "rush",
            "mcrouter",
            "memcached-proxy",
            "caddy",
        ];
        assert_eq!(ring.diff(&grown).exact, !computed.contains(&scheme), "{scheme}");
        assert_counted(&ring, &grown, &keys);
        assert_counted(&grown, &ring, &keys);
        assert_counted(&ring, &ring.with_down([&ring.nodes()[1].name]).unwrap(), &keys);
        let unchanged = ring.diff(&ring);
        assert!(unchanged.exact && unchanged.moved == 0.0 && unchanged.flows.is_empty());
    }
}

#[test]
fn a_diff_across_schemes_is_exact_where_they_share_a_key_hash() {
    let keys = random_keys(&mut Rng::with_seed(2), KEYS);
    for (old, new, exact) in [
        ("ketama", "libmemcached", true),
        ("ketama", "uhashring-ketama", true),
        ("ring", "balanced", true),
        ("dynamo", "balanced", true),
        ("php-memcache", "balanced", false),
        ("php-memcache", "libmemcached", false),
    ] {
        let [old, new] = [old, new].map(|scheme| Ring::new(common::names(5), scheme).unwrap());
        assert_eq!(old.diff(&new).exact, exact, "{old:?} to {new:?}");
        assert_counted(&old, &new, &keys);
    }
}

#[test]
fn the_ranges_hold_exactly_the_keys_that_move() {
    let old = Ring::new(common::names(5), "ring").unwrap();
    let new = old.with_added(["new"]).unwrap();
    let ranges = old.moved_ranges(&new).unwrap().ranges;
    for key in common::keys(3000) {
        let position = u128::from(xxhash_rust::xxh3::xxh3_64(key.as_bytes()));
        let range = ranges.iter().find(|range| (range.first..=range.last).contains(&position));
        let moved = Some((old.get_name(&key), new.get_name(&key))).filter(|(from, to)| from != to);
        assert_eq!(range.map(|range| (range.from, range.to)), moved);
    }
}
