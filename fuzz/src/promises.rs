//! What must hold of every ring and every refusal, whatever the input was.

use std::collections::HashSet;

use anyring_core::{NO_NODE, Result, Ring, Value};

/// Keys at the edges of what programs accept.
const KEYS: [&[u8]; 6] = [b"", b"0", b"user:1:profile", b"a{tag}b", b"\xff\0 \n", &[b'k'; 251]];
/// Far above the rounding of a sum of shares.
const ROUNDING: f64 = 1e-9;

/// The value, or nothing after a refusal, which must say why without repeating a huge input.
pub fn accepted<T>(result: Result<T>) -> Option<T> {
    let check = |message: String| assert!((10..16_384).contains(&message.len()), "{message:?}");
    result.map_err(|error| check(error.to_string())).ok()
}

/// Checks the ring on `keys` and on a few fixed ones.
pub fn check_ring(ring: &Ring, keys: &[&[u8]]) {
    let keys = [keys, &KEYS].concat();
    let copy = Ring::from_json(&ring.to_json()).expect("a ring's own document is readable");
    assert_eq!(*ring, copy);
    assert_eq!(ring.fingerprint(), copy.fingerprint());
    assert_eq!(ring.to_json(), copy.to_json());

    let mut batch = vec![0; keys.len()];
    ring.get_many(keys.iter().copied(), &mut batch);
    for (key, batched) in keys.into_iter().zip(batch) {
        let index = ring.get(key);
        assert_eq!(index, (batched != NO_NODE).then_some(batched as usize), "batch of {key:?}");
        assert_eq!(index, copy.get(key), "the document's ring, on {key:?}");
        if !may_name_down_nodes(ring) {
            assert!(index.is_none_or(|index| ring.is_live(index)), "{key:?} is on a down node");
            check_replicas(ring, key);
        }
    }
}

fn may_name_down_nodes(ring: &Ring) -> bool {
    let has = |name, word: &str| {
        ring.options().iter().any(|option| option == (name, &Value::Text(word.into())))
    };
    has("healthy", "ignore") || has("failure_mode", "retry") || has("failure_mode", "redistribute")
}

fn check_replicas(ring: &Ring, key: &[u8]) {
    let are_live_and_distinct = |indices: &[u32]| {
        let mut names = HashSet::new();
        let mut indices = indices.iter().map(|&index| index as usize);
        indices.all(|index| ring.is_live(index) && names.insert(&ring.nodes()[index].name))
    };
    let mut room = [0; 4];
    let replicas = ring.replicas(key, &mut room);
    assert!(are_live_and_distinct(replicas), "{key:?} has the replicas {replicas:?}");
    if let Some(index) = ring.get(key) {
        assert_eq!(replicas.first(), Some(&(index as u32)), "the first replica of {key:?}");
    }

    let (mut homes, mut serving) = ([0; 3], vec![0; 3]);
    let count = ring.preference_list(key, &mut homes, &mut serving);
    serving.truncate(count);
    serving.retain(|&index| index != NO_NODE);
    assert!(are_live_and_distinct(&serving), "{key:?} is served by {serving:?}");
}

/// Checks the shares and the diff against each other, unless they would take a million samples.
pub fn check_change(old: &Ring, new: &Ring) {
    let Some(moved) = old.moved_ranges(new).filter(|_| old != new) else { return };
    for pair in moved.ranges.windows(2) {
        assert!(pair[0].first <= pair[0].last && pair[0].last < pair[1].first, "{pair:?}");
    }
    let (diff, shares) = (old.diff(new), new.shares());
    assert!(diff.exact);
    assert!(shares.iter().all(|&share| share >= 0.0), "{shares:?}");
    assert!(shares.iter().sum::<f64>() <= 1.0 + ROUNDING, "{shares:?}");
    assert!(diff.least.max(diff.needless) <= diff.moved + ROUNDING, "{diff:?}");
    assert!(diff.moved <= 1.0 + ROUNDING, "{diff:?}");

    let key = KEYS[2];
    let (from, to) = (old.get_name(key), new.get_name(key));
    assert!(new.get(key).is_none_or(|index| shares[index] > 0.0), "{to:?} has a key but no share");
    let is_listed = diff.flows.iter().any(|flow| (flow.from, flow.to) == (from, to));
    assert!(from == to || is_listed, "a key moves from {from:?} to {to:?}, but {diff:?}");
}
