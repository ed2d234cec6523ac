//! Any observations. The first line lists the pool, and each other is a key, a space and a server.
//! A key that starts with `#` is an integer.
#![no_main]

use anyring_core::{Observation, Verdict, identify};
use anyring_fuzz::promises::accepted;

/// The search takes longer with each server.
const MOST_SERVERS: usize = 4;

fn observation(line: &str) -> Option<Observation<'_>> {
    let (key, node) = line.rsplit_once(' ')?;
    let integer = key.strip_prefix('#');
    Some(Observation {
        key: integer.unwrap_or(key).as_bytes(),
        is_integer: integer.is_some(),
        node,
    })
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((list, lines)) = input.split_once('\n') else { return };
    let Ok(pool) = anyring_config::read(list, None, None) else { return };
    let observed: Vec<_> = lines.lines().filter_map(observation).collect();
    let names = pool.nodes().iter().map(|node| &*node.name);
    let servers: std::collections::HashSet<_> =
        names.chain(observed.iter().map(|seen| seen.node)).collect();
    let is_costly = |node: &anyring_core::Node| anyring_fuzz::cost::is_costly_weight(node.weight);
    if servers.len() > MOST_SERVERS || pool.nodes().iter().any(is_costly) {
        return;
    }
    let Some(found) = accepted(identify(&observed, pool.nodes(), &[])) else { return };
    assert!(found.candidates.is_sorted_by(|better, worse| better.agreement >= worse.agreement));
    assert!(found.candidates.iter().all(|each| (0.0..=1.0).contains(&each.agreement)));
    if found.verdict == Verdict::Identified {
        let best = &found.candidates[0];
        let was_seen_as = |name| best.observed_names.get(name).map_or(name, String::as_str);
        for seen in observed.iter().filter(|seen| !seen.is_integer) {
            assert_eq!(best.ring.get_name(seen.key).map(was_seen_as), Some(seen.node), "{found:?}");
        }
    }
});
