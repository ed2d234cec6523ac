//! Server lists as people write them. The first line of the input names the scheme.
#![no_main]

use anyring_core::{Result, Ring};
use anyring_fuzz::promises::{accepted, check_ring};

/// Between them these read every field of a node, and no weight makes any of them large.
const SCHEMES: [&str; 6] =
    ["cassandra", "jump", "libmemcached-modula", "redis-cluster", "rendezvous", "twemproxy"];

fn parse(list: &str, scheme: &str) -> Result<Ring> {
    anyring_config::parse(list, scheme, anyring_config::NO_OPTIONS, None)
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((scheme, list)) = input.split_once('\n') else { return };
    if !SCHEMES.contains(&scheme) || anyring_fuzz::cost::is_costly_document(list) {
        return;
    }
    let ring = accepted(parse(list, scheme));

    // However an editor saves the file, it means the same.
    let resaved = [
        format!("\u{feff}{list}"),
        format!("{list}\n\n"),
        list.replace('\n', "\r\n"),
        list.replace('\n', "\r"),
    ];
    for text in resaved {
        assert_eq!(parse(&text, scheme).ok(), ring, "{text:?}");
    }

    let Some(ring) = ring else { return };
    check_ring(&ring, &[]);
    if ring.down().next().is_none() {
        let nodes: Vec<_> = ring.nodes().iter().map(|node| &**node).collect();
        let as_json = parse(&serde_json::to_string(&nodes).unwrap(), scheme);
        assert_eq!(as_json.expect("the nodes are a JSON list").nodes(), ring.nodes());
    }
});
