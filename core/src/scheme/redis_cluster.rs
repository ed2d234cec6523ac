//! Redis Cluster's 16,384 slots. A change of members reshards, moving the fewest.

use std::collections::HashMap;

use super::common::handover;
use super::prelude::*;
use crate::key::{Brackets, Mixed, Tagged};
use crate::members::first_indices;

pub const SCHEME: Scheme = Scheme {
    weights: Weights::Equal,
    fields: &[Field::Slots],
    order: Order::Places,
    prepare: Some(reshard),
    conventions: Conventions::TAGS,
    ..Scheme::new("redis-cluster", "Redis Cluster and its clients", build)
};

const SLOTS: usize = 16_384;

fn holders(nodes: &[Arc<Node>]) -> Result<Vec<NodeIndex>> {
    if nodes.iter().any(|node| node.slots.is_some()) {
        handover::holders(nodes, SLOTS)
    } else {
        Ok(default_split(nodes))
    }
}

/// The split that `redis-cli --cluster create` makes: hosts in turn, in single precision.
fn default_split(nodes: &[Arc<Node>]) -> Vec<NodeIndex> {
    let hosts = first_indices(
        nodes
            .iter()
            .map(|node| node.name.rsplit_once(':').map_or(node.name.as_str(), |(host, _)| host)),
    );
    let mut turns = vec![0; hosts.len()];
    let mut order = Vec::new();
    for (&host, node) in hosts.iter().zip(0..UNASSIGNED) {
        turns[usize::from(host)] += 1;
        order.push((turns[usize::from(host)], host, node));
    }
    order.sort_unstable();

    let (each, mut cursor) = (SLOTS as f32 / order.len() as f32, 0.0);
    let mut holders = Vec::with_capacity(SLOTS);
    for &(.., node) in &order {
        cursor += each;
        let last = ((cursor - 1.0_f32).round() as usize).max(holders.len());
        holders.resize((last + 1).min(SLOTS), node);
    }
    holders.resize(SLOTS, order.last().map_or(UNASSIGNED, |&(.., node)| node));
    holders
}

fn reshard(before: Option<&[Arc<Node>]>, nodes: &mut [Arc<Node>], _: &Options) -> Result<()> {
    let same_members = |before: &&[Arc<Node>]| {
        before.iter().map(|node| &node.name).eq(nodes.iter().map(|node| &node.name))
    };
    let Some(before) = before.filter(|before| !before.is_empty() && !same_members(before)) else {
        return Ok(());
    };
    let (holders, mut before) = (holders(before)?, before.to_vec());
    handover::record(&holders, &mut before)?;
    let held: HashMap<_, _> = before.iter().map(|node| (&node.name, &node.slots)).collect();
    let mut dictated = false;
    for node in nodes.iter_mut() {
        match held.get(&node.name) {
            Some(&slots) if node.slots == *slots => {}
            Some(&slots) => Arc::make_mut(node).slots.clone_from(slots),
            None => dictated |= node.slots.is_some(),
        }
    }
    let served: Vec<usize> = (0..SLOTS).filter(|&slot| holders[slot] != UNASSIGNED).collect();
    if dictated { Ok(()) } else { handover::hand_over(&before, nodes, SLOTS, &served) }
}

fn build(setup: &Setup) -> Built {
    let slot = Mixed {
        rule: Hash32::Crc16,
        mix: |crc| crc % SLOTS as u32,
        name: "slots",
        last: SLOTS as u128 - 1,
    };
    let table = setup.shared(|| holders(&setup.list.nodes).map(Modulo::new))?;
    Parts::new(setup, Tagged { rule: slot, tags: Some(Brackets(*b"{}")) }, table)
        .failover(Failover::Nowhere)
        .finish()
}
