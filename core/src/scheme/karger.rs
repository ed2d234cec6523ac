//! Karger's ring with virtual nodes, and Dynamo's equal partitions on top of it.

use xxhash_rust::xxh3::xxh3_64;

use super::common::hash_tag::{HASH_TAG, tagged};
use super::prelude::*;
use crate::hash::mix64;
use crate::key::Xxh3;
use crate::table::Partitions;
use crate::table::circle::Points;

const POINTS: Number = Number::new("vnodes", 160, [1, 1 << 26], "points for each unit of weight");
const PARTITIONS: Number = Number::new(
    "partitions",
    0,
    [0, 1 << 26],
    "place this many equal partitions instead of single keys; 0 for none",
);

pub const SCHEME: Scheme = Scheme {
    options: &[POINTS.spec(), PARTITIONS.spec(), HASH_TAG.spec()],
    fields: &[Field::Zone, Field::Tokens],
    conventions: Conventions::TAGS_ON_REQUEST,
    ..Scheme::for_new_systems(
        "ring",
        "Karger's ring with virtual nodes; Dynamo's strategies 1 and 2",
        build,
    )
};

fn check_tokens(Node { name, tokens, .. }: &Node) -> Result<()> {
    let Some(tokens) = tokens else { return Ok(()) };
    ensure!(
        !tokens.is_empty(),
        "node {name:?} has an empty list of `tokens`: give some, or leave the field out"
    );
    match tokens.iter().find(|&&token| u64::try_from(token).is_err()) {
        Some(token) => {
            Err(invalid!("node {name:?} has the token {token}: ring takes 0 to 2^64 - 1"))
        }
        None => Ok(()),
    }
}

fn points(Span { node, numbers, .. }: &Span, points: &mut Vec<u64>) {
    let seed = xxh3_64(node.name.as_bytes());
    match &node.tokens {
        Some(tokens) => points.extend(numbers.clone().map(|number| tokens[number as usize] as u64)),
        None => points.extend(numbers.clone().map(|number| mix64(seed, number))),
    }
}

fn build(setup: &Setup) -> Built {
    // In order of name, so that the smaller name wins a shared point.
    let (live, per_weight) = (setup.live_by_name(), setup.option(&POINTS) as f64);
    live.iter().try_for_each(|member| check_tokens(member))?;
    let sources = Source::each(&live, |member| match &member.tokens {
        Some(tokens) => tokens.len() as u64,
        None => ((per_weight * member.weight + 0.5) as u64).max(1),
    });
    let circle = CirclePlan::new(sources, Computed::new(points)).build(setup)?;
    match setup.option(&PARTITIONS) as usize {
        0 => assemble(setup, circle),
        count => assemble(setup, circle.reshaped(|points| to_partition_ends(points, count))?),
    }
}

fn assemble(setup: &Setup, table: impl Table<u64>) -> Built {
    Parts::new(setup, tagged(setup, Xxh3)?, table)
        .replicas(ReplicaRule::spread_over_zones(setup))
        .finish()
}

/// A partition goes where its last position would, so each point moves down to such a position.
fn to_partition_ends(points: &mut Points<u64>, count: usize) {
    points.rotate_left(
        points.positions.partition_point(|&point| point < Partitions::last_position(0, count)),
    );
    for point in points.positions.iter_mut().filter(|point| **point != u64::MAX) {
        let unfinished = Partitions::of(*point + 1, count);
        *point = Partitions::last_position(unfinished.checked_sub(1).unwrap_or(count - 1), count);
    }
}
