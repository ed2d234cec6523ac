//! `balanced` and `rendezvous` against a slow reference, and the quality of their permutation.

use std::collections::HashMap;

use anyring_core::kernels::Backend;
use anyring_core::{Node, Ring};
use fastrand::Rng;
use xxhash_rust::xxh3::xxh3_64;

use crate::common::{self, peak, random_keys, spread};

/// The whole rule, as docs/schemes/published.md states it: all nodes from first to last.
fn reference<'n>(nodes: &'n [Node], bits: u32, key: &str) -> Vec<&'n str> {
    let slots = 1_u64 << bits;
    let time = |node: &Node| {
        let (mut state, mut x) =
            (xxh3_64(node.name.as_bytes()), xxh3_64(key.as_bytes()) >> (64 - bits));
        for factor in [0x9e37_79b1, 0x85eb_ca6b, 0xc2b2_ae35, 0x27d4_eb2f] {
            x = x.wrapping_add(split_mix(&mut state)).wrapping_mul(factor) % slots;
            x ^= x >> bits.div_ceil(2);
        }
        -(1.0 - (x as f64 + 0.5) / slots as f64).ln() / node.weight
    };
    let mut ranked: Vec<_> = nodes.iter().map(|node| (time(node), node.name.as_str())).collect();
    ranked.sort_by(|a, b| a.partial_cmp(b).unwrap());
    ranked.into_iter().map(|(_, name)| name).collect()
}

fn split_mix(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (*state ^ *state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

fn balanced(nodes: impl IntoIterator<Item = impl Into<Node>>, bits: u32) -> Ring {
    Ring::with_options(nodes, "balanced", &[("slot_bits", bits.to_string())]).unwrap()
}

#[test]
fn the_table_and_the_race_equal_the_reference() {
    let mut rng = Rng::with_seed(1);
    for count in [1, 2, 3, 15, 16, 17, 32, 33, 256, 257] {
        for bits in [8, 9, 12, 20, 32] {
            for weight_range in [0.0, 1.0, 12.0] {
                let node = |name| Node::new(name, (rng.f64() * weight_range).exp());
                let nodes: Vec<Node> = common::names(count).into_iter().map(node).collect();
                let ring = match bits {
                    32 => Ring::new(nodes.clone(), "rendezvous").unwrap(),
                    _ => balanced(nodes.clone(), bits),
                };
                let keys = random_keys(&mut rng, 400);
                for (key, batched) in keys.iter().zip(common::batch(&ring, &keys)) {
                    let expected = reference(&nodes, bits, key);
                    assert_eq!(ring.get_name(key), Some(expected[0]), "{key}: {ring:?}");
                    assert_eq!(batched, Some(expected[0]), "{key}: {ring:?}");
                    assert_eq!(common::replicas(&ring, key, 40), expected[..count.min(40)]);
                }
            }
        }
    }
}

/// Past 1,024 nodes the table holds three replicas, which a change must keep right.
#[test]
fn large_pools_equal_the_reference_through_changes_on_every_backend() {
    let mut rng = Rng::with_seed(2);
    let mut backends: Vec<_> = Backend::available().collect();
    // The widest comes last, and stays for the other tests.
    backends.reverse();
    let weights: [fn(usize) -> f64; 4] = [
        |_| 1.0,
        |number| (number % 4 + 1) as f64,
        |number| 1.0 + number as f64 / 100.0,
        |number| if number < 2 { 1e6 } else { 1.0 },
    ];
    for backend in backends {
        backend.select();
        for weight in weights {
            let node = |number| Node::new(format!("node-{number}"), weight(number));
            let bits = rng.u32(10..14);
            let built = balanced((0..1026).map(node), bits);
            let added = built.with_added((1026..1040).map(node)).unwrap();
            let removed = added.with_removed((5..15).map(|number| node(number).name)).unwrap();
            let few = removed.with_removed((20..30).map(|number| node(number).name)).unwrap();
            for ring in [built, added, removed, few] {
                let nodes: Vec<Node> = ring.nodes().iter().map(|node| Node::clone(node)).collect();
                for key in random_keys(&mut rng, 150) {
                    let expected = reference(&nodes, bits, &key);
                    assert_eq!(common::replicas(&ring, &key, 5), expected[..5], "{backend:?}");
                }
            }
        }
    }
}

/// The variance of one node's slot count if all permutations were drawn at random.
fn ideal_variance(nodes: f64, slots: f64) -> f64 {
    let independent = (1.0 - 1.0 / nodes) / nodes;
    let saved = (1.0 / (2.0 * nodes - 1.0) - 1.0 / (nodes * nodes)) * nodes / (nodes - 1.0);
    slots * (independent - saved)
}

/// Three rounds fail this: they give 1.6 times the spread at two nodes, with far outliers.
#[test]
fn small_pools_are_as_even_as_random_permutations_make_them() {
    const POOLS: usize = 1000;
    let slots = 4096.0;
    for count in [2, 3, 5, 10] {
        let deviation = ideal_variance(count as f64, slots).sqrt();
        let scores: Vec<f64> = (0..POOLS)
            .map(|pool| {
                // Names that differ in one digit, as real ones do.
                let names = (0..count).map(|node| format!("cache-{pool}-{node}:11211"));
                (balanced(names, 12).shares()[0] - 1.0 / count as f64) * slots / deviation
            })
            .collect();
        let spread = (scores.iter().map(|z| z * z).sum::<f64>() / POOLS as f64).sqrt();
        assert!((0.9..1.1).contains(&spread), "{count} nodes: {spread}");
        assert!(scores.iter().all(|z| z.abs() < 4.5), "{count} nodes");
    }
}

#[test]
fn the_default_table_is_tight_at_100_and_1000_nodes() {
    for (count, most) in [(100, 1.025), (1000, 1.09)] {
        for pattern in ["127.4.0.#:11211", "cache-#.internal:6379", "#"] {
            let names = (0..count).map(|number| pattern.replace('#', &number.to_string()));
            let shares = Ring::new(names, "balanced").unwrap().shares();
            assert!(peak(&shares) <= most, "{pattern} at {count}: {}", peak(&shares));
            let ratio = spread(&shares) / (f64::from(count) / 2_f64.powi(21)).sqrt();
            assert!((0.75..1.25).contains(&ratio), "{pattern} at {count}: {ratio}");
        }
    }
}

#[test]
fn a_departed_nodes_keys_spread_over_the_others() {
    let ring = Ring::new(common::names(100), "balanced").unwrap();
    let smaller = ring.with_removed([&ring.nodes()[7].name]).unwrap();
    let shares: Vec<f64> = ring.diff(&smaller).flows.iter().map(|flow| flow.share).collect();
    assert_eq!(shares.len(), 99);
    assert!(peak(&shares) < 1.4);
}

/// Flows are counted in one way for small pools, and ranges are listed in another.
#[test]
fn a_diff_of_small_pools_is_the_sum_of_its_ranges() {
    let names = common::names(18);
    let pools = [0..0, 0..1, 0..3, 1..4, 0..16, 0..17, 2..18];
    let mut rings: Vec<_> =
        pools.map(|range| balanced(names[range].iter().rev().cloned(), 10)).into();
    rings.push(rings[5].with_down(&names[3..6]).unwrap());
    for (old, new) in rings.iter().flat_map(|old| rings.iter().map(move |new| (old, new))) {
        let mut sums = HashMap::new();
        for range in old.moved_ranges(new).unwrap().ranges {
            let share = (range.last - range.first + 1) as f64 / 2_f64.powi(64);
            *sums.entry((range.from, range.to)).or_insert(0.0) += share;
        }
        let flows = old.diff(new).flows.into_iter().map(|flow| ((flow.from, flow.to), flow.share));
        assert_eq!(flows.collect::<HashMap<_, _>>(), sums, "{old:?} to {new:?}");
    }
}

#[test]
fn a_small_pool_has_no_table() {
    assert!(Ring::new(common::names(16), "balanced").unwrap().heap_bytes() < 10_000);
}

#[test]
fn extreme_weights_work() {
    for scheme in ["balanced", "rendezvous", "dynamo", "rush", "maglev"] {
        for weights in [[f64::MAX; 20], [5e-324; 20]] {
            let ring = Ring::new(common::weighted(&weights), scheme).unwrap();
            assert!(peak(&ring.shares()) < 1.05, "{scheme}");
        }
        let mut weights = [5e-324; 20];
        weights[3] = f64::MAX;
        let ring = Ring::new(common::weighted(&weights), scheme).unwrap();
        assert!(ring.shares()[3] > 0.999, "{scheme}");
        assert_eq!(common::replicas(&ring, "key", 20).len(), 20, "{scheme}");
    }
}
