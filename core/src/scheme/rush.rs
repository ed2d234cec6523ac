//! RUSH (Honicky and Miller, 2004), in its prime-number form, for storage that grows by
//! sub-clusters of equal servers. A node's zone names its sub-cluster, and the list runs from
//! the oldest to the newest, so the order matters.

use xxhash_rust::xxh3::xxh3_64;

use super::balanced::rendezvous;
use super::parts::tagged::{HASH_TAG, Tagged};
use super::prelude::*;
use crate::hash::Xxh3;
use crate::lookup::{Draw, Drawn, mix64};
use crate::placement::Zones;
use crate::pool::relative_weights;

pub const SCHEME: Scheme = Scheme {
    options: &[HASH_TAG],
    order: Order::Ties,
    conventions: Conventions::TAGS_ON_REQUEST,
    ..Scheme::published("rush", "RUSH, for storage that grows by weighted sub-clusters", build)
};

struct Subcluster {
    seed: u64,
    /// Its part of its own weight and that of all older ones, out of 2^64.
    chance: u64,
    servers: Vec<Owner>,
}

/// Oldest first.
struct Rush(Vec<Subcluster>);

fn build(pool: &Pool) -> Built {
    let weights = relative_weights(pool.members.iter().map(|member| member.weight));
    let mut groups = vec![Vec::new(); pool.members.len()];
    for (member, first) in pool.members.iter().zip(Zones::of(pool).0) {
        let peer = &pool.members[usize::from(first)];
        ensure!(
            member.weight == peer.weight,
            "nodes {:?} and {:?} share a `zone` but not a weight: rush needs the servers of a sub-cluster to be equal",
            peer.name,
            member.name
        );
        groups[usize::from(first)].push(member.owner);
    }
    let mut total = 0.0;
    let subclusters = groups
        .into_iter()
        .enumerate()
        .filter(|(_, servers)| !servers.is_empty())
        .map(|(first, servers)| {
            let (node, weight) = (pool.members[first].node, weights[first] * servers.len() as f64);
            total += weight;
            let seed = node
                .zone
                .as_ref()
                .map_or_else(|| xxh3_64(node.name.as_bytes()), |zone| !xxh3_64(zone.as_bytes()));
            Subcluster { seed, chance: (weight / total * u64::MAX as f64) as u64, servers }
        });
    Ok(Box::new(Route {
        hash: Tagged::new(Xxh3, pool)?,
        lookup: Drawn::new(Rush(subclusters.collect()), rendezvous(pool), pool),
    }))
}

impl Draw for Rush {
    fn draw(&self, key: u64, turn: u64) -> Owner {
        let stays =
            |subcluster: &&Subcluster| mix64(key ^ subcluster.seed, turn + 2) < subcluster.chance;
        let Subcluster { seed, servers, .. } =
            self.0[1..].iter().rfind(stays).unwrap_or(&self.0[0]);
        let size = servers.len() as u64;
        // A stride coprime to the size gives each turn its own server.
        let stride = || {
            (mix64(key ^ seed, 1) % size..)
                .find(|&stride| crate::gcd(stride, size) == 1)
                .unwrap_or(1)
        };
        let offset = if turn == 0 { 0 } else { turn * stride() };
        servers[((mix64(key ^ seed, 0) % size + offset) % size) as usize]
    }

    fn cost(&self) -> usize {
        self.0.len()
    }

    fn heap_bytes(&self) -> usize {
        self.0
            .iter()
            .map(|subcluster| size_of::<Subcluster>() + size_of_val(&*subcluster.servers))
            .sum()
    }
}
