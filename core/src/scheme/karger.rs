//! Karger's ring with virtual nodes, and Dynamo's equal partitions on top of it.

use xxhash_rust::xxh3::xxh3_64;

use super::parts::tagged::{HASH_TAG, Tagged};
use super::prelude::*;
use crate::error::invalid;
use crate::hash::Xxh3;
use crate::lookup::{Partitions, mix64};
use crate::placement::spread_over_zones;

pub const SCHEME: Scheme = Scheme {
    options: &[
        OptionSpec::number("vnodes", 160, [1, 1 << 26], "points for each unit of weight"),
        OptionSpec::number(
            "partitions",
            0,
            [0, 1 << 26],
            "place this many equal partitions instead of single keys; 0 for none",
        ),
        HASH_TAG,
    ],
    fields: &["zone", "tokens"],
    conventions: Conventions::TAGS_ON_REQUEST,
    ..Scheme::published(
        "ring",
        "Karger's ring with virtual nodes; Dynamo's strategies 1 and 2",
        build,
    )
};

fn build(pool: &Pool) -> Built {
    let vnodes = pool.options.number("vnodes") as f64;
    let count = |member: &Member| match &member.tokens {
        Some(tokens) => tokens.len() as u64,
        None => ((vnodes * member.weight + 0.5) as u64).max(1),
    };
    // In order of name, so that the smaller name wins a shared point.
    let live = pool.live_by_name();
    let mut points = Vec::with_capacity(crate::limits::check_points(live.iter().map(count))?);
    for member in &live {
        let (name, seed) = (&member.name, xxh3_64(member.name.as_bytes()));
        let Some(tokens) = &member.tokens else {
            points.extend((0..count(member)).map(|number| (mix64(seed, number), member.owner)));
            continue;
        };
        ensure!(
            !tokens.is_empty(),
            "node {name:?} has an empty list of `tokens`: give some, or leave the field out"
        );
        for &token in tokens {
            let token = token.try_into().map_err(|_| {
                invalid!("node {name:?} has the token {token}: ring takes 0 to 2^64 - 1")
            })?;
            points.push((token, member.owner));
        }
    }
    let points = match pool.options.number("partitions") as usize {
        0 => Points::sort(points),
        partitions => at_partition_ends(Points::sort(points), partitions),
    };
    Ok(spread_over_zones(
        Route { hash: Tagged::new(Xxh3, pool)?, lookup: points.at_or_above() },
        pool,
    ))
}

/// A partition goes where its last position would, so each point moves down to such a position.
fn at_partition_ends(Points(mut points): Points<u64>, count: usize) -> Points<u64> {
    let wrapping =
        points.partition_point(|&(point, _)| point < Partitions::last_position(0, count));
    points.rotate_left(wrapping);
    for (point, _) in points.iter_mut().filter(|(point, _)| *point != u64::MAX) {
        let unfinished = Partitions::of(*point + 1, count);
        *point = Partitions::last_position(unfinished.checked_sub(1).unwrap_or(count - 1), count);
    }
    Points(points)
}
