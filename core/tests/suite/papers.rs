//! Figures from the papers. Maglev's Table 1 and Envoy's values are in `scheme/envoy.rs`.

use std::collections::HashMap;

use anyring_core::{Chord, Ring};
use fastrand::Rng;

use crate::common::{self, peak, spread};

/// Lamping and Veach, "A Fast, Minimal Memory, Consistent Hash Algorithm", Figure 2.
#[test]
fn the_rings_spread_by_points_per_node() {
    for (points, expected) in [(1, 0.9979), (10, 0.3152), (100, 0.0997), (1000, 0.0316)] {
        let options = [("vnodes", points.to_string())];
        let shares = Ring::with_options(common::names(2000), "ring", &options).unwrap().shares();
        assert!((spread(&shares) / expected - 1.0).abs() < 0.06, "{points}: {}", spread(&shares));
    }
}

/// DeCandia et al., "Dynamo", Figure 8, read by eye: mean over greatest load, with 30 nodes and
/// three replicas. The paper gives no partition count; 1,024 fits its strategy 2.
#[test]
fn dynamos_three_strategies() {
    const POOLS: usize = 8;
    let keys = common::keys(400_000);
    let efficiency = |scheme, options: &[(&str, String)]| {
        let of_pool = |pool| {
            let names = (0..30).map(|node| format!("store-{pool}-{node}"));
            let ring = Ring::with_options(names, scheme, options).unwrap();
            let mut loads = [0.0; 30];
            for key in &keys {
                ring.replicas(key, &mut [0; 3])
                    .iter()
                    .for_each(|&node| loads[node as usize] += 1.0);
            }
            1.0 / peak(&loads)
        };
        (0..POOLS).map(of_pool).sum::<f64>() / POOLS as f64
    };
    for (size, expected) in [(3840, [0.91, 0.88, 0.97]), (30720, [0.96, 0.84, 0.99])] {
        let tokens = ("vnodes", (size / 30).to_string());
        let measured = [
            efficiency("ring", std::slice::from_ref(&tokens)),
            efficiency("ring", &[tokens, ("partitions", "1024".into())]),
            efficiency("dynamo", &[("partitions", size.to_string())]),
        ];
        assert!(measured[2] > measured[0] && measured[0] > measured[1], "{size}: {measured:?}");
        let near =
            measured.iter().zip(expected).all(|(ours, theirs)| (ours - theirs).abs() < 0.035);
        assert!(near, "{size}: {measured:?}");
    }
}

/// Eisenbud et al., "Maglev", Figure 12, read by eye. It leaves out the failed nodes' own slots.
#[test]
fn maglevs_disruption() {
    for (size, failed, expected) in
        [("65537", 1, 0.006), ("65537", 10, 0.023), ("655373", 10, 0.006)]
    {
        let names = common::names(1000);
        let ring = Ring::with_options(names.clone(), "maglev", &[("table_size", size)]).unwrap();
        let needless = ring.diff(&ring.with_down(&names[..failed]).unwrap()).needless;
        assert!((needless / expected - 1.0).abs() < 0.25, "{size}, {failed}: {needless}");
    }
}

/// Stoica et al., "Chord": Figure 3 of the 2001 paper, and the six-bit ring of the 2003 one.
#[test]
fn chords_worked_examples() {
    let small = Chord::new(&[0, 1, 3], 3).unwrap();
    assert_eq!(
        [0, 1, 3].map(|node| small.fingers(node).unwrap()),
        [[1, 3, 0], [3, 3, 0], [0, 0, 0]]
    );
    assert_eq!([1, 2, 6].map(|key| small.successor(key).unwrap()), [1, 3, 0]);

    let larger = Chord::new(&[1, 8, 14, 21, 32, 38, 42, 48, 51, 56], 6).unwrap();
    assert_eq!(larger.fingers(8).unwrap(), [14, 14, 14, 21, 32, 42]);
    assert_eq!(larger.route(8, 54).unwrap(), [8, 42, 51, 56]);
}

/// The 2001 paper, section 6.3: the mean path is about half of log2 n.
#[test]
fn chords_mean_path() {
    let mut rng = Rng::with_seed(1);
    for power in [8, 10, 12] {
        let ids: Vec<u64> = (0..1 << power).map(|_| rng.u64(..)).collect();
        let chord = Chord::new(&ids, 64).unwrap();
        let hops = |_| {
            let route = chord.route(*rng.choice(&ids).unwrap(), rng.u64(..)).unwrap();
            route.len().saturating_sub(2)
        };
        let mean = (0..3000).map(hops).sum::<usize>() as f64 / 3000.0;
        assert!((mean - f64::from(power) / 2.0).abs() < 0.3, "2^{power} nodes: {mean}");
    }
}

/// Karger et al., "Consistent Hashing and Random Trees", section 3: if a cache keeps a page
/// after forwarding q requests for it, the origin sees at most d q.
#[test]
fn random_trees_shield_the_origin() {
    const ARITY: usize = 4;
    const FORWARDED: usize = 2;
    const REQUESTS: usize = 100_000;
    let (ring, mut rng) = (Ring::new(common::names(1000), "balanced").unwrap(), Rng::with_seed(1));
    let mut serve = |page: &dyn Fn(usize) -> String| {
        let (mut origin, mut loads, mut seen) = (0, vec![0; 1000], HashMap::new());
        for page in (0..REQUESTS).map(page) {
            let path: Vec<_> = ring.tree_path(&page, ARITY, rng.u64(..)).unwrap().collect();
            assert!(path.len() <= 5);
            origin += usize::from(path.iter().all(|hop| {
                loads[hop.node.unwrap()] += 1;
                let count = seen.entry((page.clone(), hop.position)).or_insert(0);
                *count += 1;
                *count <= FORWARDED
            }));
        }
        (origin, loads.into_iter().max().unwrap())
    };
    // Theorem 3.1's leading term: 2 (requests / caches) log_d caches.
    let bound = 2 * (REQUESTS / 1000) * 5;
    let (origin, busiest) = serve(&|_| "hot".into());
    assert_eq!(origin, ARITY * FORWARDED);
    assert!(busiest < bound, "{busiest}");
    let (_, busiest) = serve(&|number| format!("page-{number}"));
    assert!(busiest < bound, "{busiest}");
}
