//! Any observations, searched under two schemes: a search under all builds thousands of rings.
//!
//! Two bytes choose the schemes, and a third says how many keys the first of them places. Then a
//! line lists the pool, and each other is a key, a space and a server. A key that starts with `#`
//! is an integer.
#![no_main]

use std::collections::HashSet;
use std::sync::LazyLock;

use anyring_core::{Observation, Ring, Scheme, Verdict, identify_among, schemes};
use anyring_fuzz::cost::{SMALL_TABLES, is_costly_weight};
use anyring_fuzz::promises::accepted;

/// The search takes longer with each server.
const MOST_SERVERS: usize = 4;

/// The search would build the others' tables at their full size.
static SCHEMES: LazyLock<Vec<&Scheme>> = LazyLock::new(|| {
    let is_small = |scheme: &&Scheme| SMALL_TABLES.iter().all(|table| table.0 != scheme.name());
    schemes().iter().copied().filter(is_small).collect()
});
static KEYS: LazyLock<Vec<String>> =
    LazyLock::new(|| (0..u8::MAX).map(|number| format!("user:{number}")).collect());

fn observation(line: &str) -> Option<Observation<'_>> {
    let (key, node) = line.rsplit_once(' ')?;
    let integer = key.strip_prefix('#');
    Some(Observation {
        key: integer.unwrap_or(key).as_bytes(),
        is_integer: integer.is_some(),
        node,
    })
}

fn placed(ring: &Ring, count: u8) -> impl Iterator<Item = Observation<'_>> {
    KEYS[..count.into()].iter().filter_map(|key| {
        Some(Observation { key: key.as_bytes(), is_integer: false, node: ring.get_name(key)? })
    })
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [first, second, count, text @ ..] = data else { return };
    let Ok(text) = str::from_utf8(text) else { return };
    let Some((list, lines)) = text.split_once('\n') else { return };
    let Ok(pool) = anyring_config::read(list, None, None) else { return };
    let mut observed: Vec<_> = lines.lines().filter_map(observation).collect();
    let names = pool.nodes().iter().map(|node| &*node.name);
    let servers: HashSet<_> = names.chain(observed.iter().map(|seen| seen.node)).collect();
    if servers.len() > MOST_SERVERS || pool.nodes().iter().any(|node| is_costly_weight(node.weight))
    {
        return;
    }
    let mut tried = [first, second].map(|&at| SCHEMES[usize::from(at) % SCHEMES.len()]).to_vec();
    tried.dedup_by_key(|scheme| scheme.name());
    let true_ring = Ring::new(pool.nodes().to_vec(), tried[0].name()).ok();
    let has_only_true_keys = observed.is_empty();
    observed.extend(true_ring.iter().flat_map(|ring| placed(ring, *count)));

    let Some(found) = accepted(identify_among(&tried, &observed, pool.nodes(), &[])) else {
        return;
    };
    assert!(found.candidates.is_sorted_by(|better, worse| better.agreement >= worse.agreement));
    assert!(found.candidates.iter().all(|each| (0.0..=1.0).contains(&each.agreement)));
    assert!(!has_only_true_keys || found.verdict != Verdict::NothingFits, "{true_ring:?}");
    // A neighbour's keys lie elsewhere, and a key that was seen twice is in place on either server.
    if found.verdict == Verdict::Identified && found.neighbours.is_empty() {
        let best = &found.candidates[0];
        let was_seen_as = |name| best.observed_names.get(name).map_or(name, String::as_str);
        let is_among = |seen: &&Observation| pool.nodes().iter().any(|node| node.name == seen.node);
        let has_prefix = best.ring.scheme().has_option("hash_with_prefix");
        let prefix = if has_prefix { b"" } else { best.unhashed_prefix.as_bytes() };
        for seen in observed.iter().filter(|seen| !seen.is_integer).filter(is_among) {
            let key = seen.key.strip_prefix(prefix).unwrap_or(seen.key);
            let home = best.ring.get_name(key).map(was_seen_as);
            let mut copies = observed.iter().filter(|other| other.key == seen.key);
            assert!(copies.any(|copy| Some(copy.node) == home), "{seen:?} in {found:?}");
        }
    }
});
