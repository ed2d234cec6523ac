//! Every recorded answer, one key at a time and in batches.

mod common;

use std::collections::HashSet;

use anyring_core::schemes;

#[test]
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
