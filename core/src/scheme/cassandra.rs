//! Cassandra's `Murmur3Partitioner`, over the tokens that the cluster reports.

use super::prelude::*;
use crate::error::invalid;
use crate::hash::cassandra_token;
use crate::placement::Zones;
use crate::pool::first_indices;

const STRATEGIES: [(&str, bool); 2] = [("simple", false), ("network_topology", true)];

pub const SCHEME: Scheme = Scheme {
    options: &[OptionSpec::choice(
        "strategy",
        "simple",
        &STRATEGIES,
        "the keyspace's replication class, in one datacenter",
    )],
    weights: Weights::Equal,
    fields: &["tokens", "zone"],
    ..Scheme::new(
        "cassandra",
        "Apache Cassandra with Murmur3Partitioner, and token-aware drivers",
        build,
    )
};

/// Keeps the tokens' signed order.
fn position(token: i64) -> u64 {
    token.wrapping_sub(i64::MIN) as u64
}

fn build(pool: &Pool) -> Built {
    let count = |member: &Member| member.tokens.as_ref().map_or(0, Vec::len) as u64;
    let mut points =
        Vec::with_capacity(crate::limits::check_points(pool.members.iter().map(count))?);
    for member in &pool.members {
        let name = &member.name;
        ensure!(
            count(member) > 0,
            "node {name:?} has no `tokens`: cassandra needs those that nodetool ring lists"
        );
        for &token in member.tokens.iter().flatten() {
            let token = token.try_into().map_err(|_| {
                invalid!(
                    "node {name:?} has the token {token}: cassandra's are signed 64-bit integers"
                )
            })?;
            points.push((position(token), member.owner));
        }
    }
    let points = Points::sort(points);
    if let Some(pair) = points.0.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        let token = (pair[0].0 as i64).wrapping_add(i64::MIN);
        return Err(invalid!(
            "node {:?} repeats the token {token}: each belongs to one node",
            pool.members[usize::from(pair[1].1)].name
        ));
    }

    let racks = Zones(first_indices(pool.members.iter().map(|member| &member.node.zone)));
    let rack_count = racks.0.iter().zip(0..NOBODY).filter(|&(&rack, owner)| rack == owner).count();
    let by_rack = pool.options.choice("strategy", &STRATEGIES);
    let ring = Failover::none(Route { hash: Token, lookup: points.at_or_above() }, pool);
    // A down node keeps its place among the replicas: the data is nowhere else.
    Ok(Box::new(Replicating::new(ring, move |ring, key, replicas| {
        if by_rack {
            racks.add_leaders(ring, key, rack_count, replicas, |_| true)?;
        }
        ring.walk(key, &mut |owner| replicas.count(owner))
    })))
}

struct Token;

impl KeyHash for Token {
    type Position = u64;

    #[inline]
    fn hash(&self, key: &[u8]) -> u64 {
        position(cassandra_token(key))
    }

    fn space(&self) -> Space {
        Space { origin: i64::MIN, ..Space::new("cassandra token", u64::MAX) }
    }
}
