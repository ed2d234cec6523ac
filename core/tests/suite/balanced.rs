//! `balanced` and `rendezvous` against a slow reference, and the quality of their permutation.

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
