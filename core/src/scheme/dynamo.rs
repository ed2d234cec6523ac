//! Dynamo's strategy 3: equal partitions, held whole and handed over as members change.
//!
//! The assignment depends on history, so it lives in the nodes' `slots` and travels with them.

use super::common::handover;
use super::common::hash_tag::{HASH_TAG, tagged};
use super::prelude::*;
use crate::hash::mix64;
use crate::key::Xxh3;
use crate::memory;
use crate::table::Partitions;

const PARTITIONS: Number =
    Number::new("partitions", 4096, [1, 1 << 20], "how many equal partitions the keys fall into");

pub const SCHEME: Scheme = Scheme {
    options: &[PARTITIONS.spec(), HASH_TAG.spec()],
    fields: &[Field::Zone, Field::Slots],
    prepare: Some(assign),
    conventions: Conventions::TAGS_ON_REQUEST,
    ..Scheme::for_new_systems(
        "dynamo",
        "Dynamo's strategy 3: whole partitions, handed over at joins and departures",
        build,
    )
};

fn assign(before: Option<&[Arc<Node>]>, nodes: &mut [Arc<Node>], options: &Options) -> Result<()> {
    let holding: Vec<Arc<Node>>;
    let before = match before {
        Some(before) => before,
        None if nodes.iter().all(|node| node.slots.is_some()) => return Ok(()),
        None => {
            holding = nodes.iter().filter(|node| node.slots.is_some()).cloned().collect();
            &holding
        }
    };
    // A scattered order, so that the partitions after a node's own belong to many others.
    let count = options.get(&PARTITIONS) as usize;
    let mut order =
        memory::collect((0..count).map(|partition| (mix64(0, partition as u64), partition)))?;
    order.sort_unstable_by_key(|&(hash, _)| hash);
    let order = memory::collect(order.into_iter().map(|(_, partition)| partition))?;
    handover::hand_over(before, nodes, count, &order)
}

fn build(setup: &Setup) -> Built {
    let count = setup.option(&PARTITIONS) as usize;
    let mut holders = handover::holders(&setup.list.nodes, count)?;
    if let Some(partition) = holders.iter().position(|&holder| holder == UNASSIGNED) {
        ensure!(
            setup.len() == 0,
            "no node's `slots` hold partition {partition}: give all {count} a holder, or drop a node with `with_removed`"
        );
    }
    // A down node's partition goes to the next live holder, wrapping.
    let first_live = holders.iter().copied().find(|&holder| setup.down.is_live(holder));
    let mut next = first_live
        .or(setup.live_by_name().first().map(|member| member.index))
        .unwrap_or(UNASSIGNED);
    for holder in holders.iter_mut().rev() {
        if setup.down.is_live(*holder) {
            next = *holder;
        }
        *holder = next;
    }
    let parts = Parts::new(setup, tagged(setup, Xxh3)?, Partitions(holders.into()));
    parts.replicas(ReplicaRule::spread_over_zones(setup)).finish()
}
