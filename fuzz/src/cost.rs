//! Keeps the fuzzer from rings that are allowed, but take seconds to build.
//!
//! Numbers past the limit on points are let through: they must be refused, or cost nothing.

use anyring_core::Node;
use anyring_core::limits::MAX_POINTS;

/// A small value for each option whose default makes, or allows, a large table.
pub const SMALL_TABLES: [(&str, &str, &str); 5] = [
    ("balanced", "slot_bits", "8"),
    ("dynamo", "partitions", "64"),
    ("envoy-ring", "max_ring_size", "256"),
    ("envoy-ring", "min_ring_size", "16"),
    ("maglev", "table_size", "251"),
];

fn is_between(size: f64, small: f64) -> bool {
    size > small && size <= MAX_POINTS as f64
}

pub fn is_costly_weight(weight: f64) -> bool {
    is_between(weight, 16.0)
}

pub fn is_costly_option(name: &str, value: &str) -> bool {
    value.parse().is_ok_and(|number: f64| {
        is_between(if name == "slot_bits" { number.exp2() } else { number }, 1024.0)
    })
}

/// Whether any number in a server list could be a costly weight.
pub fn is_costly_list(list: &str) -> bool {
    let numbers = list.split(|c: char| !c.is_ascii_digit() && !".eE+-".contains(c));
    numbers.flat_map(str::parse).any(is_costly_weight)
}

pub fn is_costly_document(text: &str) -> bool {
    let text = text.trim_start_matches('\u{feff}');
    let document: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
    let nodes: Vec<Node> = serde_json::from_value(document["nodes"].clone()).unwrap_or_default();
    let weights = || nodes.iter().map(|node| node.weight);
    // Envoy grows its ring until the lightest node has its part of the least size.
    let is_lopsided = weights().sum::<f64>() > 16.0 * weights().fold(f64::MAX, f64::min);
    let mut options = document["options"].as_object().into_iter().flatten();
    weights().any(is_costly_weight)
        || (is_lopsided && document["scheme"] == "envoy-ring")
        || options.any(|(name, value)| is_costly_option(name, value.to_string().trim_matches('"')))
}
