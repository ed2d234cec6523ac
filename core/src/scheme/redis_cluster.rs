//! Redis Cluster's 16,384 slots. A change of members reshards, moving the fewest.

use std::collections::HashMap;

use super::parts::handover;
use super::prelude::*;
use crate::Options;
use crate::hash::{XMODEM, hash_tag};
use crate::lookup::Residues;
use crate::pool::first_indices;

pub const SCHEME: Scheme = Scheme {
    weights: Weights::Equal,
    fields: &["slots"],
    order: Order::Places,
    settle: Some(reshard),
    conventions: Conventions { braces: Braces::Tag, ..Conventions::PLAIN },
    ..Scheme::new("redis-cluster", "Redis Cluster and its clients", build)
};

const SLOTS: usize = 16_384;

fn holders<'a>(nodes: impl Iterator<Item = &'a Node> + Clone) -> Result<Vec<Owner>> {
    if nodes.clone().any(|node| node.slots.is_some()) {
        handover::holders(nodes, SLOTS)
    } else {
        Ok(default_split(nodes))
    }
}

/// The split that `redis-cli --cluster create` makes: hosts in turn, in single precision.
fn default_split<'a>(nodes: impl Iterator<Item = &'a Node>) -> Vec<Owner> {
    let hosts = first_indices(
        nodes.map(|node| node.name.rsplit_once(':').map_or(node.name.as_str(), |(host, _)| host)),
    );
    let mut turns = vec![0; hosts.len()];
    let mut order = Vec::new();
    for (&host, owner) in hosts.iter().zip(0..NOBODY) {
        turns[usize::from(host)] += 1;
        order.push((turns[usize::from(host)], host, owner));
    }
    order.sort_unstable();

    let (each, mut cursor) = (SLOTS as f32 / order.len() as f32, 0.0);
    let mut holders = Vec::with_capacity(SLOTS);
    for &(.., owner) in &order {
        cursor += each;
        let last = ((cursor - 1.0_f32).round() as usize).max(holders.len());
        holders.resize((last + 1).min(SLOTS), owner);
    }
    holders.resize(SLOTS, order.last().map_or(NOBODY, |&(.., owner)| owner));
    holders
}

fn reshard(before: Option<&[Node]>, nodes: &mut [Node], _: &Options) -> Result<()> {
    let same_members = |before: &&[Node]| {
        before.iter().map(|node| &node.name).eq(nodes.iter().map(|node| &node.name))
    };
    let Some(before) = before.filter(|before| !before.is_empty() && !same_members(before)) else {
        return Ok(());
    };
    let (holders, mut before) = (holders(before.iter())?, before.to_vec());
    handover::record(&holders, &mut before);
    let held: HashMap<_, _> = before.iter().map(|node| (&node.name, &node.slots)).collect();
    let mut dictated = false;
    for node in nodes.iter_mut() {
        match held.get(&node.name) {
            Some(&slots) => node.slots.clone_from(slots),
            None => dictated |= node.slots.is_some(),
        }
    }
    let served: Vec<usize> = (0..SLOTS).filter(|&slot| holders[slot] != NOBODY).collect();
    if dictated { Ok(()) } else { handover::hand_over(&before, nodes, SLOTS, &served) }
}

fn build(pool: &Pool) -> Built {
    let lookup = Residues::new(holders(pool.members.iter().map(|member| member.node))?);
    Ok(Box::new(Failover::none(Route { hash: KeySlot, lookup }, pool)))
}

struct KeySlot;

impl KeyHash for KeySlot {
    type Position = u32;

    #[inline]
    fn hash(&self, key: &[u8]) -> u32 {
        u32::from(XMODEM.checksum(hash_tag(key, *b"{}"))) % SLOTS as u32
    }

    fn space(&self) -> Space {
        Space::new("redis slot", SLOTS as u32 - 1)
    }
}
