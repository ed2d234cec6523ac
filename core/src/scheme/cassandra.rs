//! Cassandra's `Murmur3Partitioner`, over the tokens that the cluster reports.

use super::prelude::*;
use crate::key::CassandraToken;
use crate::members::first_indices;
use crate::placement::Zones;

/// Whether replicas keep to different racks.
const BY_RACK: Choice<bool> = Choice::new(
    "strategy",
    &[("simple", false), ("network_topology", true)],
    "the keyspace's replication class, in one datacenter",
);

pub const SCHEME: Scheme = Scheme {
    options: &[BY_RACK.spec()],
    weights: Weights::Equal,
    fields: &[Field::Tokens, Field::Zone],
    ..Scheme::new(
        "cassandra",
        "Apache Cassandra with Murmur3Partitioner, and token-aware drivers",
        build,
    )
};

fn tokens(node: &Node) -> &[i128] {
    node.tokens.as_deref().unwrap_or_default()
}

fn points(span: &Span, points: &mut Vec<u64>) {
    let token = |number| tokens(span.node)[number as usize] as i64;
    points.extend(span.numbers.clone().map(token).map(CassandraToken::position_of));
}

fn circle(setup: &Setup) -> Result<Arc<Circle<u64>>> {
    for node in &setup.list.nodes {
        let name = &node.name;
        ensure!(
            !tokens(node).is_empty(),
            "node {name:?} has no `tokens`: cassandra needs those that nodetool ring lists"
        );
        if let Some(token) = tokens(node).iter().find(|&&token| i64::try_from(token).is_err()) {
            return Err(invalid!(
                "node {name:?} has the token {token}: cassandra's are signed 64-bit integers"
            ));
        }
    }
    let sources = Source::each(&setup.members(), |member| tokens(member).len() as u64);
    let circle = CirclePlan::new(sources, Computed::new(points)).build(setup)?;
    let (positions, nodes) = circle.lists();
    if let Some(at) = positions.windows(2).position(|pair| pair[0] == pair[1]) {
        let (name, token) =
            (setup.list.name(nodes[at + 1]), (positions[at] as i64).wrapping_add(i64::MIN));
        return Err(invalid!("node {name:?} repeats the token {token}: each belongs to one node"));
    }
    Ok(circle)
}

fn build(setup: &Setup) -> Built {
    let racks = setup.option(&BY_RACK).then(|| {
        let racks = first_indices(setup.list.nodes.iter().map(|node| &node.zone));
        (
            racks.iter().zip(0..UNASSIGNED).filter(|&(&rack, node)| rack == node).count(),
            Zones(racks),
        )
    });
    // A down node keeps its place among the replicas: the data is nowhere else.
    let replicas = ReplicaRule::custom(move |ring, key, replicas| {
        if let Some((count, racks)) = &racks {
            racks.add_leaders(ring, key, *count, replicas, |_| true)?;
        }
        ring.walk(key, &mut |node| replicas.spend_place_on(node))
    });
    Parts::new(setup, CassandraToken, circle(setup)?)
        .failover(Failover::Nowhere)
        .replicas(replicas)
        .finish()
}
