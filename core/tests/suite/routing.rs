//! Bounded loads, preference lists and connection tracking.

use std::collections::{HashMap, HashSet};
use std::sync::Barrier;

use anyring_core::{Balancer, FlowTable, NO_NODE, Ring};
use fastrand::Rng;

use crate::common::{self, random_ring};

/// Asserts that no node is above its part of `all`, rounded up. HAProxy rounds the total first.
fn assert_capped(ring: &Ring, loads: &[(String, u64)], all: u64, factor: f64) {
    let live = || (0..ring.nodes().len()).filter(|&index| ring.is_live(index));
    let weight = |index: usize| match ring.scheme().name() {
        "libmemcached-modula" => 1.0,
        _ => ring.nodes()[index].weight,
    };
    let total: f64 = live().map(weight).sum();
    for (name, load) in loads {
        let capacity = match ring.scheme().name() {
            "haproxy" => (all as f64 * factor).ceil(),
            _ => all as f64 * factor,
        };
        let cap = (capacity * weight(ring.index_of(name).unwrap()) / total).ceil();
        assert!(*load as f64 <= cap, "{name} holds {load} of {all}: {ring:?}");
    }
}

#[test]
fn a_hot_key_never_passes_the_cap_under_any_scheme() {
    let mut rng = Rng::with_seed(1);
    for scheme in common::schemes_for_any_key() {
        let ring = random_ring(&mut rng, scheme, 7);
        let ring = ring.with_down([&ring.nodes()[2].name]).unwrap();
        let balancer = Balancer::new(&ring, 1.25).unwrap();
        let mut leases = Vec::new();
        for all in 1..200 {
            leases.push(balancer.acquire(["hot", "warm"][rng.usize(..2)]).unwrap());
            assert_ne!(leases.last().unwrap().node(), ring.nodes()[2].name);
            assert_capped(&ring, &balancer.loads(), all, 1.25);
        }
        drop(leases);
        assert!(balancer.loads().iter().all(|&(_, load)| load == 0));
    }
}

#[test]
fn a_backup_has_no_part_of_the_load_until_it_takes_over() {
    for scheme in ["haproxy", "nginx", "nginx-modula"] {
        let backup = anyring_core::Node { backup: true, ..("spare", 50.0).into() };
        let ring = Ring::new(["a".into(), "b".into(), backup], scheme).unwrap();
        for (ring, expected) in
            [(ring.with_down(["a", "b"]).unwrap(), [0, 0, 100]), (ring, [50, 50, 0])]
        {
            let balancer = Balancer::new(&ring, 1.0).unwrap();
            let _leases = [(); 100].map(|()| balancer.acquire("hot").unwrap());
            assert!(balancer.loads().iter().map(|&(_, load)| load).eq(expected), "{ring:?}");
        }
    }
}

#[test]
fn an_idle_balancer_gives_the_keys_own_node() {
    let ring = Ring::new(common::names(9), "ketama").unwrap();
    let balancer = Balancer::new(&ring, 1.0).unwrap();
    for key in common::keys(200) {
        assert_eq!(Some(balancer.acquire(&key).unwrap().node()), ring.get_name(&key));
    }
}

/// A release can leave a node above the cap, so the threads acquire together, then release together.
#[test]
fn the_cap_holds_at_every_step_under_threads() {
    let ring = Ring::new(common::weighted(&[1.0, 2.0, 3.0, 1.0, 5.0]), "balanced").unwrap();
    let (balancer, together) = (Balancer::new(&ring, 1.1).unwrap(), Barrier::new(4));
    let snapshots = |_| {
        let mut snapshots = Vec::new();
        for _ in 0..10 {
            let acquire = |_| {
                let lease = balancer.acquire("hot");
                snapshots.push(balancer.loads());
                lease
            };
            let leases: Vec<_> = (0..300).map(acquire).collect();
            together.wait();
            drop(leases);
            together.wait();
        }
        snapshots
    };
    let seen = std::thread::scope(|scope| {
        let threads = [(); 4].map(|()| scope.spawn(|| snapshots(())));
        threads.map(|thread| thread.join().unwrap()).concat()
    });
    for loads in seen {
        assert_capped(&ring, &loads, loads.iter().map(|(_, load)| load).sum(), 1.1);
    }
    assert!(balancer.loads().iter().all(|&(_, load)| load == 0));
}

#[test]
fn leases_outlive_a_change_of_ring_and_release_once() {
    let balancer = Balancer::new(&Ring::new(["a"], "balanced").unwrap(), 1.25).unwrap();
    let (first, second) = (balancer.acquire("k").unwrap(), balancer.acquire("k").unwrap());
    balancer.set_ring(&Ring::new(["b"], "ring").unwrap());
    let _third = balancer.acquire("k").unwrap();
    first.release();
    first.release();
    assert_eq!(balancer.loads(), [("b".into(), 1), ("a".into(), 1)]);
    balancer.set_ring(&Ring::new(["a", "b"], "ring").unwrap());
    drop((first, second));
    assert_eq!(balancer.loads(), [("a".into(), 0), ("b".into(), 1)]);
}

#[test]
fn a_set_of_keys_is_assigned_under_the_cap_in_any_order() {
    let mut rng = Rng::with_seed(2);
    let texts = common::keys(1000);
    for scheme in common::schemes_for_any_key() {
        let ring = random_ring(&mut rng, scheme, 9);
        let mut keys: Vec<&[u8]> = texts.iter().map(String::as_bytes).collect();
        let mut assigned = |factor| -> HashMap<&[u8], u32> {
            rng.shuffle(&mut keys);
            keys.iter().copied().zip(ring.assign(&keys, factor).unwrap()).collect()
        };
        let tight = assigned(1.0);
        let load = |index| tight.values().filter(|&&node| node == index).count() as u64;
        let loads: Vec<_> =
            (0..9).map(|index| (common::name(&ring, index).into(), load(index))).collect();
        assert_eq!((0..9).map(load).sum::<u64>(), 1000);
        assert_capped(&ring, &loads, 1000, 1.0);
        assert_eq!(assigned(1.0), tight);
        assert!(assigned(1000.0).iter().all(|(key, &node)| ring.get(key) == Some(node as usize)));
    }
}

#[test]
fn each_down_replica_has_its_own_stand_in() {
    let mut rng = Rng::with_seed(3);
    for scheme in ["balanced", "ring", "dynamo", "rendezvous", "rush", "maglev", "ketama"] {
        let all_up = random_ring(&mut rng, scheme, 8);
        for down in [0, 1, 3, 6] {
            let ring =
                all_up.with_down(all_up.nodes()[..down].iter().map(|node| &node.name)).unwrap();
            for key in common::keys(200) {
                let (mut homes, mut serving) = ([0; 3], [0; 3]);
                assert_eq!(ring.preference_list(&key, &mut homes, &mut serving), 3);
                assert_eq!(homes, all_up.replicas(&key, &mut [0; 3]));
                for (home, serving) in homes.into_iter().zip(serving) {
                    assert_eq!(home == serving, ring.is_live(home as usize), "{scheme}");
                    assert!(serving == NO_NODE || ring.is_live(serving as usize), "{scheme}");
                }
                let distinct: HashSet<_> =
                    serving.iter().filter(|&&node| node != NO_NODE).collect();
                assert_eq!(distinct.len(), 3.min(8 - down), "{scheme}");
            }
        }
    }
}

#[test]
fn a_flow_keeps_its_node_while_that_node_lives() {
    let (ring, keys) = (Ring::new(common::names(10), "maglev").unwrap(), common::keys(2000));
    let table = FlowTable::new(&ring, keys.len()).unwrap();
    keys.iter().for_each(|key| assert_eq!(table.get(key), ring.get(key)));

    let [gone, down] = [0, 5].map(|index| ring.nodes()[index].name.as_str());
    let next = ring.with_added(["new"]).unwrap().with_removed([gone]).unwrap();
    let next = next.with_down([down]).unwrap();
    table.set_ring(&next);
    let mut saved = 0;
    for key in &keys {
        let kept = ring.get_name(key).filter(|name| ![gone, down].contains(name));
        let name = table.get(key).map(|index| common::name(&next, index as u32));
        assert_eq!(name, kept.or(next.get_name(key)));
        saved += usize::from(name != next.get_name(key));
    }
    assert!(saved > 100);
}

#[test]
fn a_full_table_forgets_the_flow_seen_longest_ago() {
    let table = FlowTable::new(&Ring::new(["a"], "maglev").unwrap(), 2).unwrap();
    for flow in ["first", "second", "first", "third"] {
        table.get(flow);
    }
    assert_eq!(table.tracked(), 2);
    table.forget("second");
    assert_eq!(table.tracked(), 2);
    table.forget("first");
    assert_eq!(table.tracked(), 1);
}
