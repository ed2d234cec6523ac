//! The contracts that hold under every scheme in the registry.

use std::collections::{HashMap, HashSet};

use anyring_core::{NO_NODE, Ring, schemes};
use fastrand::Rng;

use crate::common::{self, keys_for, random_ring};

/// Calls `check` on pools of several sizes under each scheme, with some nodes down and with none.
fn for_random_rings(seed: u64, mut check: impl FnMut(&Ring, &mut Rng)) {
    let mut rng = Rng::with_seed(seed);
    for scheme in schemes() {
        for count in [0, 1, 2, 5, 23] {
            let ring = random_ring(&mut rng, scheme.name(), count);
            let some: Vec<_> = ring.nodes().iter().filter(|_| rng.u8(..3) == 0).collect();
            check(&ring.with_down(some.iter().map(|node| &node.name)).unwrap(), &mut rng);
            check(&ring, &mut rng);
        }
    }
}

/// spymemcached gives up after seven tries and names the dead server; its page says so.
fn names_down_nodes(ring: &Ring) -> bool {
    ring.scheme().name() == "spymemcached"
}

#[test]
fn a_batch_equals_single_lookups() {
    for_random_rings(1, |ring, rng| {
        let longest = [8, 55, 300][rng.usize(..3)];
        let keys: Vec<Vec<u8>> = (0..rng.usize(..500))
            .map(|_| (0..rng.usize(..=longest)).map(|_| rng.u8(..)).collect())
            .collect();
        let singly: Vec<_> = keys.iter().map(|key| ring.get_name(key)).collect();
        assert_eq!(common::batch(ring, &keys), singly, "{ring:?}");
    });
}

#[test]
fn a_batch_of_integers_equals_single_lookups() {
    for_random_rings(2, |ring, rng| {
        let integers: Vec<i64> = (0..250).map(|_| rng.i64(..) >> rng.u32(..64)).collect();
        let mut indices = vec![0; integers.len()];
        ring.get_many_integers(integers.iter().copied(), &mut indices);
        for (&key, index) in integers.iter().zip(indices) {
            let single = match ring.takes_integers() {
                true => ring.get(ring.unsigned_key(key as u64)),
                false => ring.get(key.to_string()),
            };
            assert_eq!(ring.get_integer(key), single, "{ring:?}");
            assert_eq!(single.map_or(NO_NODE, |index| index as u32), index, "{ring:?}");
        }
    });
}

#[test]
fn the_document_gives_the_same_ring() {
    for_random_rings(3, |ring, rng| {
        let copy = Ring::from_json(&ring.to_json()).unwrap();
        assert_eq!(&copy, ring);
        assert_eq!((copy.to_json(), copy.fingerprint()), (ring.to_json(), ring.fingerprint()));
        let keys = keys_for(ring, rng, 200);
        assert_eq!(common::batch(&copy, &keys), common::batch(ring, &keys), "{ring:?}");
    });
}

#[test]
fn replicas_are_distinct_and_start_with_the_keys_node() {
    for_random_rings(4, |ring, rng| {
        for key in keys_for(ring, rng, 40) {
            let wanted = rng.usize(..30);
            let replicas = common::replicas(ring, &key, wanted);
            assert!(replicas.len() <= wanted);
            assert_eq!(replicas.iter().collect::<HashSet<_>>().len(), replicas.len(), "{ring:?}");
            if wanted > 0 && ring.get(&key).is_some() {
                assert_eq!(replicas.first().copied(), ring.get_name(&key), "{ring:?}");
            }
        }
    });
}

#[test]
fn no_down_node_is_named() {
    for_random_rings(5, |ring, rng| {
        let down: HashSet<_> = ring.down().filter(|_| !names_down_nodes(ring)).collect();
        for key in keys_for(ring, rng, 200) {
            let mut named = common::replicas(ring, &key, 3).into_iter().chain(ring.get_name(&key));
            assert!(named.all(|name| !down.contains(name)), "{ring:?}");
        }
    });
}

#[test]
fn shares_are_the_counted_keys_and_sum_to_those_with_a_node() {
    const KEYS: usize = 20_000;
    let mut keys = HashMap::new();
    for_random_rings(6, |ring, rng| {
        let keys = keys.entry(ring.scheme().name()).or_insert_with(|| keys_for(ring, rng, KEYS));
        let (shares, placed) = (ring.shares(), common::batch(ring, keys));
        let near = |share: f64, count: usize| common::agrees(share, count, KEYS);
        for (node, &share) in ring.nodes().iter().zip(&shares) {
            let count = placed.iter().filter(|&&name| name == Some(&node.name)).count();
            assert!(near(share, count), "{} has {share} and {count} keys: {ring:?}", node.name);
        }
        let total: f64 = shares.iter().sum();
        assert!(near(total, placed.iter().flatten().count()), "{total}: {ring:?}");
        if ring.down().next().is_none() && !ring.nodes().is_empty() {
            assert!((total - 1.0).abs() < 1e-9, "{total}: {ring:?}");
        }
    });
}

#[test]
fn a_node_that_comes_back_gets_its_keys_again() {
    for_random_rings(7, |ring, rng| {
        let keys = keys_for(ring, rng, 100);
        let all_down = ring.with_down(ring.nodes().iter().map(|node| &node.name)).unwrap();
        assert!(common::batch(&all_down, &keys).iter().all(Option::is_none), "{ring:?}");
        let back = all_down.with_down(ring.down()).unwrap();
        assert_eq!(common::batch(&back, &keys), common::batch(ring, &keys), "{ring:?}");
    });
}

#[test]
fn what_the_first_release_stored_still_opens() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/stored/version-1.json");
    let stored: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let keys: Vec<String> = serde_json::from_value(stored["keys"].clone()).unwrap();
    for entry in stored["rings"].as_array().unwrap() {
        let ring = Ring::from_json(entry["document"].as_str().unwrap()).unwrap();
        assert_eq!(ring.fingerprint(), entry["fingerprint"]);
        assert_eq!(serde_json::json!(common::batch(&ring, &keys)), entry["nodes"]);
    }
}

#[test]
fn a_hashed_prefix_equals_a_longer_key() {
    let mut rng = Rng::with_seed(8);
    let mut text = |longest| -> String {
        (0..rng.usize(..=longest))
            .map(|_| char::from(*rng.choice(b"{}\nabcdefgh").unwrap()))
            .collect()
    };
    for scheme in ["predis", "predis-ketama", "django-redis"] {
        let plain = Ring::new(common::names(9), scheme).unwrap();
        for longest in [4, 12, 400].repeat(10) {
            let (prefix, keys) = (text(6), [(); 200].map(|()| text(longest)));
            let ring =
                Ring::with_options(common::names(9), scheme, &[("prefix", &prefix)]).unwrap();
            let expected = keys.each_ref().map(|key| plain.get_name([&*prefix, key].concat()));
            assert_eq!(common::batch(&ring, &keys), expected, "{ring:?}");
            assert_eq!(keys.each_ref().map(|key| ring.get_name(key)), expected, "{ring:?}");
        }
    }
}

#[test]
fn options_that_change_the_rule_keep_batches_shares_and_documents_right() {
    let mut rng = Rng::with_seed(9);
    let mut keys = common::random_keys(&mut rng, 20_000);
    keys.extend((0..300).map(|len| format!("/a/b/é{}|#|c", "k".repeat(len))));
    let fractions = common::weighted(&[1.0, 0.0, 0.1, 0.05, 0.3]);
    let mut long_names = common::weighted(&[1.0; 5]);
    long_names[1].name = "a-name-of-more-than-32-bytes.internal.test:80".into();
    for (nodes, scheme, options) in [
        (&fractions, "mcrouter", &[("hash", "weighted_ch3"), ("salt", "pepper")][..]),
        (&fractions[1..3].to_vec(), "mcrouter", &[("hash", "weighted_ch3")]),
        (&long_names, "mcrouter", &[("hash", "crc32"), ("salt", "pepper")]),
        (&long_names, "caddy", &[]),
        (&long_names, "caddy", &[("hash", "fnv")]),
        (&long_names, "enyim", &[("legacy", "true")]),
        (&long_names, "memcached-proxy", &[("hash", "md5"), ("hash_stop", "|#|")]),
        (&long_names, "memcached-proxy-ring", &[("seed", "")]),
    ] {
        let all_up = Ring::with_options(nodes.clone(), scheme, options).unwrap();
        for ring in [all_up.with_down([&nodes[0].name]).unwrap(), all_up] {
            assert_eq!(Ring::from_json(&ring.to_json()).as_ref(), Ok(&ring));
            let placed = common::batch(&ring, &keys);
            assert!(keys.iter().map(|key| ring.get_name(key)).eq(placed.clone()), "{ring:?}");
            for (node, share) in nodes.iter().zip(ring.shares()) {
                let count = placed.iter().filter(|&&name| name == Some(&node.name)).count();
                assert!(common::agrees(share, count, keys.len()), "{share}, {count}: {ring:?}");
            }
        }
    }
}
