//! Inputs on which other ring libraries have failed their users.

use std::collections::HashSet;
use std::sync::Barrier;

use anyring_core::{Balancer, ErrorKind, Ring, schemes};

use crate::common::{self, keys, names, weighted};

#[test]
fn libmemcached_hashes_neither_the_default_port_nor_the_prefix() {
    let hosts = (1..=5).map(|number| format!("127.4.0.{number}"));
    for ring in [
        Ring::new(names(5), "libmemcached"),
        Ring::new(hosts, "libmemcached"),
        Ring::with_options(names(5), "libmemcached", &[("prefix", "app:")]),
    ] {
        assert_eq!(ring.unwrap().get("user:0:profile"), Some(2));
    }
}

#[test]
fn needless_moves_are_reported_and_our_own_schemes_make_none() {
    let moves = |scheme| {
        let old = Ring::new(weighted(&[1.0, 2.0, 3.0, 1.0, 5.0]), scheme).unwrap();
        let new = old.with_added(["127.4.0.6:11211"]).unwrap();
        let (mut all, mut needless) = (0, 0);
        old.moves(&new, keys(5000).iter().map(String::as_bytes), |_, _, to| {
            all += 1;
            needless += usize::from(to != 5);
        });
        (all, needless, old.diff(&new).needless)
    };
    let (all, needless, reported) = moves("libmemcached");
    assert_eq!((all, needless), (826, 378));
    assert!(common::agrees(reported, 378, 5000));
    for scheme in ["balanced", "rendezvous", "ring", "dynamo", "rush"] {
        assert!(matches!(moves(scheme), (1.., 0, 0.0)), "{scheme}");
    }
}

/// Under `ketama` these two have one point in common.
const SHARING: [&str; 2] = ["172.31.1.125", "172.31.1.202"];

#[test]
fn a_shared_point_leaves_no_trace_after_a_removal() {
    // Among enough others that the ring is changed and not built again.
    let ring = |names: &[&str]| {
        Ring::new(
            common::names(30).iter().map(String::as_str).chain(names.iter().copied()),
            "ketama",
        )
        .unwrap()
    };
    let [first, second] = SHARING;
    let contested =
        ring(&[first, second]).moved_ranges(&ring(&[second, first])).unwrap().ranges.len();
    assert_eq!(contested, 1, "the order of the two must decide exactly one range");
    for (gone, kept) in [(first, second), (second, first)] {
        let (left, fresh) = (ring(&SHARING).with_removed([gone]).unwrap(), ring(&[kept]));
        assert_eq!(left.moved_ranges(&fresh).unwrap().ranges, []);
        let back = left.with_added([gone]).unwrap();
        assert_eq!(back.moved_ranges(&ring(&[kept, gone])).unwrap().ranges, []);
    }
}

#[test]
fn maglev_builds_one_table_from_all_120_orders() {
    let first = Ring::new(["a", "b", "c", "d", "e"], "maglev").unwrap();
    for mut number in 0..120 {
        let mut rest = vec!["a", "b", "c", "d", "e"];
        let order = [5, 4, 3, 2, 1].map(|left| {
            let name = rest.remove(number % left);
            number /= left;
            name
        });
        assert_eq!(
            first.moved_ranges(&Ring::new(order, "maglev").unwrap()).unwrap().ranges,
            [],
            "{order:?}"
        );
    }
}

#[test]
fn jump_loses_a_middle_node_only_by_marking_it_down() {
    let ring = Ring::new(["n0", "n1", "n2", "n3"], "jump").unwrap();
    assert!(ring.with_removed(["n1"]).unwrap_err().to_string().contains("`with_down`"));
    let down = ring.with_down(["n1"]).unwrap();
    for key in keys(5000) {
        assert_eq!(ring.get(&key) != down.get(&key), ring.get_name(&key) == Some("n1"));
    }
}

#[test]
fn a_light_node_is_still_a_replica_or_shows_a_share_of_zero() {
    let nodes = weighted(&[1.0, 1000.0, 1000.0]);
    for scheme in ["balanced", "rendezvous", "ring", "dynamo", "maglev", "envoy-ring", "rush"] {
        let ring = Ring::new(nodes.clone(), scheme).unwrap();
        assert!(keys(20).iter().all(|key| common::replicas(&ring, key, 3).len() == 3), "{scheme}");
    }
    assert_eq!(Ring::new(nodes, "ketama").unwrap().shares()[0], 0.0);
}

#[test]
fn too_many_replicas_gives_every_node_once() {
    let mut rng = fastrand::Rng::with_seed(1);
    for scheme in common::schemes_for_any_key() {
        let ring = common::random_ring(&mut rng, scheme, 3);
        let replicas: HashSet<_> = common::replicas(&ring, "key", 5).into_iter().collect();
        assert_eq!(replicas.len(), 3, "{ring:?}");
    }
}

#[test]
fn tiny_bounded_loads_work() {
    let one = Ring::new(["a"], "balanced").unwrap();
    let balancer = Balancer::new(&one, 1.0).unwrap();
    let leases = [(); 3].map(|()| balancer.acquire("key").unwrap());
    assert!(leases.iter().all(|lease| lease.node() == "a"));
    assert!(Balancer::new(&one, 0.99).is_err());

    let five: [&[u8]; 5] = [b"a", b"b", b"c", b"d", b"e"];
    let nodes = Ring::new(names(7), "balanced").unwrap().assign(&five, 1.25).unwrap();
    assert_eq!(nodes.iter().filter(|&&node| node < 7).collect::<HashSet<_>>().len(), 5);
}

#[test]
fn pools_that_crash_the_originals_work() {
    for (scheme, count) in [("libmemcached", 101), ("libmemcached", 1000), ("ketama", 118)] {
        let shares = Ring::new(names(count), scheme).unwrap().shares();
        assert!(shares.iter().all(|&share| share > 0.0) && common::peak(&shares) < 1.5);
    }
}

#[test]
fn long_names_that_differ_in_the_last_byte_both_get_keys() {
    // These take no such names, or have only one point for each node.
    let apart = ["cassandra", "phpredis-consistent", "serialx"];
    for scheme in schemes().iter().filter(|scheme| !apart.contains(&scheme.name())) {
        let names = ['a', 'b'].map(|last| format!("{}{last}", "x".repeat(252)));
        let ring = common::try_ring(names, scheme.name()).unwrap();
        assert!(ring.shares().iter().all(|&share| share > 0.1), "{}", scheme.name());
    }
}

#[test]
fn twemproxys_crc32_is_as_lopsided_as_in_twemproxy() {
    let ring = Ring::with_options(names(4), "twemproxy", &[("hash", "crc32")]).unwrap();
    assert!(ring.shares().iter().any(|&share| share > 0.99));
}

#[test]
fn a_huge_weight_is_refused_or_relative() {
    let error = Ring::new(weighted(&[1e9, 1.0]), "php-memcache").unwrap_err();
    assert!(error.kind() == ErrorKind::Limit && error.to_string().contains("2^26"), "{error}");
    assert_eq!(Ring::new(weighted(&[1e9, 1.0]), "ketama").unwrap().get("key"), Some(0));
}

#[test]
fn adding_a_present_name_says_how_to_change_a_weight() {
    let error = Ring::new(names(5), "ketama").unwrap().with_added(names(1)).unwrap_err();
    assert!(error.to_string().contains("`with_weight`"));
}

/// Changed rings share nodes and tables with the ring that they come from, and a balancer swaps
/// its own ring under the lookups of other threads.
#[test]
fn lookups_during_a_swap_fit_the_old_ring_or_the_new() {
    let (keys, start) = (keys(2000), Barrier::new(2));
    let [old, new] = [30, 31].map(|count| Ring::new(names(count), "ketama").unwrap());
    let [before, after] = [&old, &new].map(|ring| common::batch(ring, &keys));
    // The factor is so high that no node is ever full.
    let (shared, balancer) =
        (Ring::new(names(30), "ketama").unwrap(), Balancer::new(&old, 1e6).unwrap());
    std::thread::scope(|scope| {
        let swapper = scope.spawn(|| {
            for turn in 0..20 {
                start.wait();
                let grown = shared.with_added(names(31).pop()).unwrap();
                balancer.set_ring(&if turn % 2 == 0 {
                    grown
                } else {
                    grown.with_removed(names(31).pop()).unwrap()
                });
            }
        });
        // Counted and not asserted here, since a panic would leave the other thread waiting.
        let mut wrong = 0;
        for _ in 0..20 {
            start.wait();
            wrong += usize::from(common::batch(&shared, &keys) != before);
            for ((key, &before), &after) in keys.iter().zip(&before).zip(&after) {
                let node = balancer.acquire(key).map(|lease| lease.node().to_owned());
                wrong += usize::from(![before, after].contains(&node.as_deref()));
            }
        }
        swapper.join().unwrap();
        assert_eq!(wrong, 0);
    });
    assert_eq!(balancer.loads().len(), 30);
}
