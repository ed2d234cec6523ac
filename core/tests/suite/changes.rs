//! A ring made from another is exactly the ring that a fresh build gives.

use std::sync::Arc;

use anyring_core::{Node, Ring, schemes};
use fastrand::Rng;
use serde::Deserialize;

use crate::common::{self, random_keys, random_node};

/// Compares every position where the rings have ranges, and keys and replicas everywhere.
#[track_caller]
fn assert_fresh(changed: &Ring, rng: &mut Rng) {
    let fresh = Ring::from_json(&changed.to_json()).unwrap();
    if let Some(moved) = changed.moved_ranges(&fresh) {
        assert_eq!(moved.ranges, [], "{changed:?}");
    }
    let keys = random_keys(rng, 200);
    assert_eq!(common::batch(changed, &keys), common::batch(&fresh, &keys), "{changed:?}");
    for key in &keys[..10] {
        let [changed_list, fresh_list] = [changed, &fresh].map(|ring| {
            let (mut homes, mut serving) = ([0; 4], [0; 4]);
            (ring.preference_list(key, &mut homes, &mut serving), homes, serving)
        });
        assert_eq!(changed_list, fresh_list, "{changed:?}");
    }
}

/// A step that the scheme may refuse, as `jump` does most removals.
fn random_change(ring: &Ring, heaviest: u8, rng: &mut Rng) -> anyring_core::Result<Ring> {
    let scheme = ring.scheme().name();
    let count = [1, 1, 1, 3][rng.usize(..4)];
    let mut some: Vec<&str> =
        (0..count).map(|_| &*ring.nodes()[rng.usize(..ring.nodes().len())].name).collect();
    match rng.u8(..8) {
        0..3 => ring.with_added((0..count).map(|_| {
            let node = random_node(rng, scheme);
            Node { weight: node.weight.min(heaviest.into()), ..node }
        })),
        3 => ring.with_removed(some),
        4 => ring.with_removed(ring.nodes().last().map(|node| &node.name)),
        5 => ring.with_weight(some[0], rng.u8(1..=heaviest).into()),
        _ => {
            some.extend(ring.down().filter(|_| rng.bool()));
            ring.with_down(&some[rng.usize(..2)..])
        }
    }
}

fn follow_changes(mut ring: Ring, heaviest: u8, steps: usize, rng: &mut Rng) {
    let mut made = 0;
    for _ in 0..steps {
        if let Ok(changed) = random_change(&ring, heaviest, rng) {
            assert_fresh(&changed, rng);
            (ring, made) = (changed, made + 1);
        }
    }
    assert!(2 * made > steps, "{ring:?}");
}

fn random_nodes(scheme: &str, count: usize, heaviest: u8, rng: &mut Rng) -> Vec<Node> {
    let nodes = (0..count).map(|_| random_node(rng, scheme));
    nodes.map(|node| Node { weight: node.weight.min(heaviest.into()), ..node }).collect()
}

/// Equal nodes pass the sizes near 25, 47 and 61 at which rounding takes a label from every node.
#[test]
fn any_sequence_of_changes_gives_the_fresh_ring() {
    let mut rng = Rng::with_seed(1);
    for scheme in schemes().iter().map(|scheme| scheme.name()) {
        for (count, heaviest) in [(17, 1), (24, 4), (46, 1), (60, 1), (50, 4)] {
            let ring = common::small_ring(random_nodes(scheme, count, heaviest, &mut rng), scheme);
            follow_changes(ring, heaviest, 30, &mut rng);
        }
    }
}

/// Fifteen-bit points tie all the time, and the other options each take a path of their own.
#[test]
fn so_it_does_under_options_and_with_repeated_names() {
    let mut rng = Rng::with_seed(2);
    for (scheme, option) in [
        ("libmemcached-consistent", ("hash", "crc")),
        ("php-memcache", ("hash", "fnv")),
        ("haproxy", ("hash_key", "addr")),
        ("jedis", ("hash", "md5")),
        ("ring", ("partitions", "100")),
        ("spymemcached", ("weighted", "true")),
        ("varnish", ("healthy", "all")),
        ("balanced", ("slot_bits", "8")),
    ] {
        for (count, heaviest) in [(40, 1), (40, 4), (255, 1)] {
            let nodes = random_nodes(scheme, count, heaviest, &mut rng);
            follow_changes(
                Ring::with_options(nodes, scheme, &[option]).unwrap(),
                heaviest,
                25,
                &mut rng,
            );
        }
    }
    for scheme in schemes().iter().map(|scheme| scheme.name()) {
        let mut nodes = random_nodes(scheme, 30, 4, &mut rng);
        nodes.extend([nodes[3].clone(), Node { weight: nodes[0].weight, ..nodes[20].clone() }]);
        if let Ok(ring) = common::try_ring(nodes, scheme) {
            follow_changes(ring, 4, 25, &mut rng);
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Change {
    Add(Vec<(String, f64)>),
    Remove(Vec<String>),
    Weight(String, f64),
    Down(Vec<String>),
}

/// A fresh ring cannot judge these, since it takes each node's slots from the changed one.
#[test]
fn where_history_counts_each_step_gives_what_the_first_release_gave() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/stored/histories.json");
    let stored: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let (keys, mut steps) = (Vec::<String>::deserialize(&stored["keys"]).unwrap(), 0);
    for history in stored["histories"].as_array().unwrap() {
        let mut ring = Ring::deserialize(&history["start"]).unwrap();
        for step in history["steps"].as_array().unwrap() {
            ring = match Change::deserialize(&step["change"]).unwrap() {
                Change::Add(nodes) => ring.with_added(nodes),
                Change::Remove(names) => ring.with_removed(names),
                Change::Weight(name, weight) => ring.with_weight(&name, weight),
                Change::Down(names) => ring.with_down(names),
            }
            .unwrap();
            let placed: Vec<_> = keys.iter().map(|key| ring.get(key)).collect();
            assert_eq!(ring.fingerprint(), step["fingerprint"], "{step}");
            assert_eq!(serde_json::json!(placed), step["nodes"], "{step}");
            steps += 1;
        }
    }
    assert_eq!(steps, 200);
}

#[test]
fn balanced_follows_weights_of_any_size_at_its_default_size() {
    let mut rng = Rng::with_seed(3);
    let mut ring = Ring::new(common::names(40), "balanced").unwrap();
    for weight in [2.0, 1e-3, 40.0, 1.0, 1e300, 1e-300, 1.0, 0.5] {
        ring = ring.with_weight(&common::names(2)[rng.usize(..2)], weight).unwrap();
        ring = ring.with_added([random_node(&mut rng, "balanced")]).unwrap();
        assert_fresh(&ring, &mut rng);
    }
}

#[test]
fn a_changed_ring_shares_the_nodes_that_did_not_change() {
    let old = Ring::new(common::names(5), "ketama").unwrap();
    let new = old.with_added(["new"]).unwrap().with_weight(&common::names(1)[0], 2.0).unwrap();
    let shared = old.nodes().iter().zip(new.nodes()).map(|(old, new)| Arc::ptr_eq(old, new));
    assert!(shared.eq([false, true, true, true, true]));
}
