//! Dynamo's strategy 3: equal partitions, held whole and handed over as members change.
//!
//! The assignment depends on history, so it lives in the nodes' `slots` and travels with them.

use super::parts::handover;
use super::parts::tagged::{HASH_TAG, Tagged};
use super::prelude::*;
use crate::Options;
use crate::hash::Xxh3;
use crate::lookup::{Partitions, mix64};
use crate::placement::spread_over_zones;

pub const SCHEME: Scheme = Scheme {
    options: &[
        OptionSpec::number(
            "partitions",
            4096,
            [1, 1 << 20],
            "how many equal partitions the keys fall into",
        ),
        HASH_TAG,
    ],
    fields: &["zone", "slots"],
    settle: Some(assign),
    conventions: Conventions::TAGS_ON_REQUEST,
    ..Scheme::published(
        "dynamo",
        "Dynamo's strategy 3: whole partitions, handed over at joins and departures",
        build,
    )
};

fn assign(before: Option<&[Node]>, nodes: &mut [Node], options: &Options) -> Result<()> {
    let holding: Vec<Node>;
    let before = match before {
        Some(before) => before,
        None if nodes.iter().all(|node| node.slots.is_some()) => return Ok(()),
        None => {
            holding = nodes.iter().filter(|node| node.slots.is_some()).cloned().collect();
            &holding
        }
    };
    // A scattered order, so that the partitions after a node's own belong to many others.
    let count = options.number("partitions") as usize;
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by_cached_key(|&partition| mix64(0, partition as u64));
    handover::hand_over(before, nodes, count, &order)
}

fn build(pool: &Pool) -> Built {
    let count = pool.options.number("partitions") as usize;
    let mut holders = handover::holders(pool.members.iter().map(|member| member.node), count)?;
    if let Some(partition) = holders.iter().position(|&holder| holder == NOBODY) {
        ensure!(
            pool.members.is_empty(),
            "no node's `slots` hold partition {partition}: give all {count} a holder, or drop a node with `with_removed`"
        );
    }
    // A down node's partition goes to the next live holder, wrapping.
    let first_live = holders.iter().copied().find(|&holder| pool.down.is_live(holder));
    let mut next =
        first_live.or(pool.live_by_name().first().map(|member| member.owner)).unwrap_or(NOBODY);
    for holder in holders.iter_mut().rev() {
        if pool.down.is_live(*holder) {
            next = *holder;
        }
        *holder = next;
    }
    Ok(spread_over_zones(
        Route { hash: Tagged::new(Xxh3, pool)?, lookup: Partitions(holders.into()) },
        pool,
    ))
}
