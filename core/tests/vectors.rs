//! Every recorded answer, one key at a time and in batches, on every backend that this CPU has.
//!
//! The backend is the whole process's, so this binary has just one test.

mod common;

use std::collections::HashSet;

use anyring_core::kernels::Backend;
use anyring_core::{Node, Ring, schemes};

#[test]
fn every_backend_gives_the_recorded_answers_and_those_of_plain_integers() {
    Backend::PORTABLE.select();
    let plain = seeded_answers();
    for backend in Backend::available() {
        backend.select();
        println!("{backend:?}");
        every_recorded_answer();
        for ((ring, answers), (_, expected)) in seeded_answers().iter().zip(&plain) {
            assert!(answers == expected, "{backend:?}: {ring:?}");
        }
    }
}

/// Batches, single keys and replicas, in rings that were built and then changed.
fn seeded_answers() -> Vec<(Ring, Vec<u32>)> {
    let (mut rng, mut all) = (fastrand::Rng::with_seed(1), Vec::new());
    for (scheme, count) in
        schemes().iter().flat_map(|scheme| [3, 16, 70].map(|count| (scheme.name(), count)))
    {
        let nodes: Vec<Node> = (0..count).map(|_| common::random_node(&mut rng, scheme)).collect();
        let equal = nodes.iter().map(|node| Node { weight: 1.0, ..node.clone() }).collect();
        for mut nodes in [equal, nodes] {
            let last = nodes.pop();
            let ring = common::small_ring(nodes, scheme).with_added(last).unwrap();
            let ring = ring.with_down([&ring.nodes()[1].name]).unwrap();
            let longest = [20, 70, 260][rng.usize(..3)];
            let keys: Vec<Vec<u8>> = (0..300)
                .map(|_| (0..rng.usize(..=longest)).map(|_| rng.u8(..)).collect())
                .collect();
            let mut answers = vec![0; keys.len()];
            ring.get_many(keys.iter().map(Vec::as_slice), &mut answers);
            for key in &keys[..30] {
                answers.extend(ring.get(key).map(|index| index as u32));
                answers.extend(ring.replicas(key, &mut [0; 12]));
            }
            all.push((ring, answers));
        }
    }
    all
}

fn every_recorded_answer() {
    let mut covered = HashSet::new();
    for case in common::vectors::all() {
        let (ring, title) = (&case.ring, &case.title);
        let keys = case.key_bytes(ring);
        assert_eq!(keys.len(), case.expected.len(), "{title}");
        for ((key, expected), batched) in
            keys.iter().zip(&case.expected).zip(common::batch(ring, &keys))
        {
            let context = format!("{title}, key {:?}", key.escape_ascii().to_string());
            assert_eq!(batched, ring.get_name(key), "{context}");
            match case.replicas {
                Some(count) => {
                    assert_eq!(&common::replicas(ring, key, count), expected, "{context}")
                }
                None => assert_eq!(batched, expected.first().map(String::as_str), "{context}"),
            }
        }
        covered.insert(ring.scheme().name());
    }
    let missing: Vec<_> = schemes()
        .iter()
        .map(|scheme| scheme.name())
        .filter(|name| !covered.contains(name))
        .collect();
    assert!(missing.is_empty(), "no vectors for {missing:?}");
}
