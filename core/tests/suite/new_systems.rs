//! What the schemes for new systems claim: minimal movement, no order, weights and zones.

use std::collections::HashSet;

use anyring_core::{Node, Ring};
use fastrand::Rng;

use crate::common::{self, random_keys, random_node, random_ring};

const ZONED: [&str; 4] = ["balanced", "rendezvous", "ring", "dynamo"];

/// Asserts that keys move, and only to or from the named node.
fn assert_only_its_keys_move(old: &Ring, new: &Ring, name: &str, keys: &[String]) {
    let pairs = common::batch(old, keys).into_iter().zip(common::batch(new, keys));
    let moved: Vec<_> = pairs.filter(|(from, to)| from != to).collect();
    assert!(!moved.is_empty(), "{old:?}");
    assert!(moved.iter().all(|&(from, to)| from == Some(name) || to == Some(name)), "{old:?}");
}

#[test]
fn no_key_moves_between_untouched_nodes() {
    let mut rng = Rng::with_seed(1);
    let keys = random_keys(&mut rng, 5000);
    for scheme in ZONED {
        let mut ring = random_ring(&mut rng, scheme, 14);
        for step in 0..24 {
            let chosen = rng.choice(ring.nodes()).unwrap().clone();
            let down = ring.with_down([&chosen.name]).unwrap();
            assert_only_its_keys_move(&ring, &down, &chosen.name, &keys);
            let added = random_node(&mut rng, scheme);
            let (next, touched) = match step % 4 {
                0 | 1 => (ring.with_added([added.clone()]), added.name),
                2 => (ring.with_removed([&chosen.name]), chosen.name.clone()),
                _ => (
                    ring.with_weight(&chosen.name, chosen.weight * [0.5, 2.0][rng.usize(..2)]),
                    chosen.name.clone(),
                ),
            };
            let next = next.unwrap();
            assert_only_its_keys_move(&ring, &next, &touched, &keys);
            ring = next;
        }
    }
}

#[test]
fn rush_moves_keys_only_to_a_new_sub_cluster() {
    let subcluster = |zone: &'static str, size, weight| {
        (0..size).map(move |server| Node {
            zone: Some(zone.into()),
            ..Node::new(format!("{zone}-{server}"), weight)
        })
    };
    let old = Ring::new(subcluster("a", 6, 1.0).chain(subcluster("b", 4, 1.5)), "rush").unwrap();
    let new = old.with_added(subcluster("c", 4, 3.0)).unwrap();
    let diff = old.diff(&new);
    assert!((diff.moved - 0.5).abs() <= diff.error, "{}", diff.moved);
    assert!(diff.flows.iter().all(|flow| flow.to.unwrap().starts_with('c')));
}

#[test]
fn the_order_of_the_list_plays_no_part() {
    let mut rng = Rng::with_seed(2);
    let keys = random_keys(&mut rng, 500);
    for scheme in ZONED.into_iter().chain(["maglev"]) {
        for count in [2, 9, 30] {
            let mut nodes: Vec<_> = (0..count).map(|_| random_node(&mut rng, scheme)).collect();
            let ring = Ring::new(nodes.clone(), scheme).unwrap();
            rng.shuffle(&mut nodes);
            let shuffled = Ring::new(nodes, scheme).unwrap();
            assert_eq!((&shuffled, shuffled.fingerprint()), (&ring, ring.fingerprint()));
            for key in &keys {
                assert_eq!(common::replicas(&shuffled, key, 3), common::replicas(&ring, key, 3));
            }
        }
    }
}

#[test]
fn history_plays_no_part() {
    let mut rng = Rng::with_seed(3);
    let keys = random_keys(&mut rng, 2000);
    for scheme in ["balanced", "rendezvous", "ring", "maglev"] {
        let ring = random_ring(&mut rng, scheme, 17);
        let node = ring.nodes()[4].clone();
        let without = ring.with_removed([&node.name]).unwrap();
        let down = ring.with_down([&node.name]).unwrap();
        assert_eq!(common::batch(&down, &keys), common::batch(&without, &keys), "{scheme}");
        let again = without.with_added([node]).unwrap();
        assert_eq!(common::batch(&again, &keys), common::batch(&ring, &keys), "{scheme}");
    }
}

#[test]
fn keys_follow_the_weights() {
    const KEYS: usize = 200_000;
    let keys = common::keys(KEYS);
    let weights = [1.0, 2.0, 3.0, 0.5, 3.5];
    let schemes = [
        ("balanced", 0.03),
        ("rendezvous", 0.03),
        ("dynamo", 0.03),
        ("maglev", 0.03),
        ("rush", 0.03),
        ("ring", 0.3),
        ("envoy-ring", 0.3),
    ];
    for (scheme, tolerance) in schemes {
        let ring = Ring::new(common::weighted(&weights), scheme).unwrap();
        let placed = common::batch(&ring, &keys);
        for node in ring.nodes() {
            let count = placed.iter().filter(|&&name| name == Some(&node.name)).count();
            let ratio = count as f64 / KEYS as f64 / (node.weight / 10.0);
            assert!((ratio - 1.0).abs() < tolerance, "{scheme}, weight {}: {ratio}", node.weight);
        }
    }
}

fn zoned(count: usize, zones: usize) -> Vec<Node> {
    let node =
        |(index, name)| Node { zone: Some(format!("z{}", index % zones)), ..Node::from(name) };
    common::names(count).into_iter().enumerate().map(node).collect()
}

#[test]
fn no_zone_gets_two_replicas_before_all_have_one() {
    for scheme in ZONED {
        let ring = Ring::new(zoned(22, 4), scheme).unwrap();
        let zone = |name: &&str| ring.nodes()[ring.index_of(name).unwrap()].zone.clone();
        for key in common::keys(500) {
            let replicas = common::replicas(&ring, &key, 8);
            for round in replicas.chunks(4) {
                assert_eq!(round.iter().map(zone).collect::<HashSet<_>>().len(), 4, "{scheme}");
            }
            assert_eq!(common::replicas(&ring, &key, 3), replicas[..3], "{scheme}");
        }
    }
}

#[test]
fn a_departure_changes_at_most_one_member_of_a_replica_set() {
    for scheme in ["balanced", "rendezvous", "ring"] {
        for nodes in [zoned(20, 5), common::weighted(&[1.0; 20])] {
            let ring = Ring::new(nodes, scheme).unwrap();
            let gone = ring.nodes()[3].name.as_str();
            let smaller = ring.with_removed([gone]).unwrap();
            for key in common::keys(2000) {
                let after = common::replicas(&smaller, &key, 3);
                let kept = |name: &&str| *name == gone || after.contains(name);
                assert!(common::replicas(&ring, &key, 3).iter().all(kept), "{scheme}: {key}");
            }
        }
    }
}

#[test]
fn whole_partitions_are_handed_over_and_the_fewest_of_them() {
    for (scheme, slots) in [("dynamo", 4096.0), ("redis-cluster", 16384.0)] {
        let mut ring = Ring::new(["n0", "n1", "n2"], scheme).unwrap();
        for step in 3..20 {
            let next = match step % 3 {
                0 => ring.with_removed([&ring.nodes()[1].name]),
                _ => ring.with_added([format!("n{step}")]),
            };
            let next = Ring::from_json(&next.unwrap().to_json()).unwrap();
            let (diff, count) = (ring.diff(&next), next.nodes().len() as f64);
            assert!(diff.exact && diff.needless == 0.0 && diff.moved == diff.least, "{scheme}");
            let even = |share: &f64| (share * slots - slots / count).abs() < 1.0;
            assert!(next.shares().iter().all(even), "{scheme}: {:?}", next.shares());
            ring = next;
        }
    }
}

#[test]
fn the_last_live_nodes_share_the_keys_by_weight() {
    let rush = Ring::new([("big", 1000.0), ("b", 1.0), ("c", 9.0)], "rush").unwrap();
    assert!((rush.with_down(["big"]).unwrap().shares()[1] - 0.1).abs() < 0.005);
    let names = common::names(1000);
    let jump = Ring::new(names.clone(), "jump").unwrap().with_down(&names[10..]).unwrap();
    assert!(common::peak(&jump.shares()[..10]) < 1.05);
}

#[test]
fn a_key_with_a_hash_tag_goes_where_the_tag_would() {
    for scheme in ZONED.into_iter().chain(["rush"]) {
        let plain = Ring::new(common::names(20), scheme).unwrap();
        let tagged = Ring::with_options(common::names(20), scheme, &[("hash_tag", "{}")]).unwrap();
        let tags = common::keys(300);
        let keys: Vec<_> = tags.iter().map(|tag| format!("a{{{tag}}}b{{c}}")).collect();
        assert_eq!(common::batch(&tagged, &keys), common::batch(&plain, &tags));
        assert_eq!(common::replicas(&tagged, &keys[0], 3), common::replicas(&plain, &tags[0], 3));
        assert_eq!(common::replicas(&tagged, "{}a", 3), common::replicas(&plain, "{}a", 3));
    }
}

#[test]
fn explicit_tokens_are_the_nodes_points() {
    let node = |name: &str, token: i128| Node { tokens: Some(vec![token]), ..name.into() };
    let ring = Ring::new([node("a", 1 << 62), node("b", 1 << 63)], "ring").unwrap();
    assert_eq!(ring.shares(), [0.75, 0.25]);
    for key in common::keys(200) {
        let position = xxhash_rust::xxh3::xxh3_64(key.as_bytes());
        let expected = if position > 1 << 62 && position <= 1 << 63 { "b" } else { "a" };
        assert_eq!(ring.get_name(key), Some(expected));
    }
}
