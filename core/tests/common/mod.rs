//! Pools and keys that the integration tests share.
#![allow(dead_code, reason = "each test binary uses its own part")]

pub mod vectors;

use anyring_core::{NO_NODE, Node, Result, Ring, find_scheme, schemes};

/// `user:0:profile` and onwards.
pub fn keys(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("user:{number}:profile")).collect()
}

/// Keys with no pattern for a weak hash to trip on.
pub fn random_keys(rng: &mut fastrand::Rng, count: usize) -> Vec<String> {
    (0..count).map(|_| (0..rng.usize(9..=40)).map(|_| rng.alphanumeric()).collect()).collect()
}

/// Keys that the ring's scheme places.
pub fn keys_for(ring: &Ring, rng: &mut fastrand::Rng, count: usize) -> Vec<String> {
    match ring.scheme().name() {
        "nginx-ip-hash" => {
            (0..count).map(|_| std::net::Ipv4Addr::from(rng.u32(..)).to_string()).collect()
        }
        // Bytes that are not hashed must be even in their low bits too.
        "phpredis-session" => {
            (0..count).map(|_| (0..8).map(|_| rng.char('0'..='o')).collect()).collect()
        }
        _ => random_keys(rng, count),
    }
}

/// `127.4.0.1:11211` and onwards.
pub fn names(count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("127.4.{}.{}:11211", number / 256, number % 256)).collect()
}

pub fn weighted(weights: &[f64]) -> Vec<Node> {
    names(weights.len()).into_iter().zip(weights.iter().copied()).map(Node::from).collect()
}

/// A node that the scheme accepts, with a weight from 1 to 4 if it takes unequal ones.
pub fn random_node(rng: &mut fastrand::Rng, scheme: &str) -> Node {
    let name = format!(
        "10.{}.{}.{}:{}",
        rng.u8(..),
        rng.u8(..),
        rng.u8(..),
        [11211, 6379][rng.usize(..2)]
    );
    // mcrouter's are fractions, and need an option.
    let has_weights = scheme != "mcrouter" && find_scheme(scheme).unwrap().has_weights();
    let tokens = (scheme == "cassandra").then(|| (0..8).map(|_| rng.i64(..).into()).collect());
    Node { tokens, ..Node::new(name, if has_weights { rng.u8(1..=4).into() } else { 1.0 }) }
}

/// The names of the schemes that spread any text. The others take addresses, or random IDs.
pub fn schemes_for_any_key() -> impl Iterator<Item = &'static str> {
    schemes()
        .iter()
        .map(|scheme| scheme.name())
        .filter(|name| !["nginx-ip-hash", "phpredis-session"].contains(name))
}

/// The options that have no default.
fn needed_options(scheme: &str) -> &'static [(&'static str, &'static str)] {
    if scheme == "vedhavyas-hashring" { &[("vnodes", "100")] } else { &[] }
}

/// A ring with no options but those that it needs.
pub fn try_ring(nodes: impl IntoIterator<Item = impl Into<Node>>, scheme: &str) -> Result<Ring> {
    Ring::with_options(nodes, scheme, needed_options(scheme))
}

/// A ring with default options, but for a table that is quick to build.
pub fn small_ring(nodes: impl IntoIterator<Item = impl Into<Node>>, scheme: &str) -> Ring {
    let small: &[_] = match scheme {
        "balanced" => &[("slot_bits", "13")],
        "maglev" => &[("table_size", "1009")],
        _ => needed_options(scheme),
    };
    Ring::with_options(nodes, scheme, small).unwrap()
}

pub fn random_ring(rng: &mut fastrand::Rng, scheme: &str, count: usize) -> Ring {
    try_ring((0..count).map(|_| random_node(rng, scheme)), scheme).unwrap()
}

pub fn nodes(ring: &Ring) -> Vec<Node> {
    ring.nodes().iter().cloned().map(Node::from).collect()
}

pub fn batch<'r>(ring: &'r Ring, keys: &[impl AsRef<[u8]>]) -> Vec<Option<&'r str>> {
    let mut indices = vec![0; keys.len()];
    ring.get_many(keys, &mut indices);
    indices.into_iter().map(|index| (index != NO_NODE).then(|| name(ring, index))).collect()
}

pub fn replicas(ring: &Ring, key: impl AsRef<[u8]>, count: usize) -> Vec<&str> {
    ring.replica_names(key, count)
}

pub fn name(ring: &Ring, index: u32) -> &str {
    &ring.nodes()[index as usize].name
}

/// The largest share over the mean share.
pub fn peak(shares: &[f64]) -> f64 {
    shares.iter().copied().fold(0.0, f64::max) * shares.len() as f64 / shares.iter().sum::<f64>()
}

/// The standard deviation of the shares over their mean.
pub fn spread(shares: &[f64]) -> f64 {
    let count = shares.len() as f64;
    (shares.iter().map(|share| (share * count - 1.0).powi(2)).sum::<f64>() / count).sqrt()
}

/// Whether `count` of `all` random keys is within five standard errors of this share.
pub fn agrees(share: f64, count: usize, all: usize) -> bool {
    let expected = share * all as f64;
    (count as f64 - expected).abs() <= 5.0 * (expected * (1.0 - share)).max(0.0).sqrt() + 3.0
}
