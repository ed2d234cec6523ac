//! RUSH (Honicky and Miller, 2004), in its prime-number form, for storage that grows by
//! sub-clusters of equal servers. A node's zone names its sub-cluster, and the list runs from
//! the oldest to the newest, so the order matters.

use xxhash_rust::xxh3::xxh3_64;

use super::common::hash_tag::{HASH_TAG, tagged};
use super::prelude::*;
use crate::hash::mix64;
use crate::key::Xxh3;
use crate::math::{gcd, relative_weights};
use crate::placement::Zones;
use crate::simd::Backend;
use crate::table::{Draw, Draws};

pub const SCHEME: Scheme = Scheme {
    options: &[HASH_TAG.spec()],
    order: Order::Ties,
    conventions: Conventions::TAGS_ON_REQUEST,
    ..Scheme::for_new_systems(
        "rush",
        "RUSH, for storage that grows by weighted sub-clusters",
        build,
    )
};

struct Subcluster {
    seed: u64,
    /// Its part of its own weight and that of all older ones, out of 2^64.
    chance: u64,
    servers: Vec<NodeIndex>,
}

/// Oldest first.
struct Rush(Vec<Subcluster>);

fn build(setup: &Setup) -> Built {
    let members = setup.members();
    let weights = relative_weights(members.iter().map(|member| member.weight));
    let mut groups = vec![Vec::new(); members.len()];
    for (member, first) in members.iter().zip(Zones::of(setup).0) {
        let peer = &members[usize::from(first)];
        ensure!(
            member.weight == peer.weight,
            "nodes {:?} and {:?} share a `zone` but not a weight: rush needs the servers of a sub-cluster to be equal",
            peer.name,
            member.name
        );
        groups[usize::from(first)].push(member.index);
    }
    let mut total = 0.0;
    let subclusters =
        groups.into_iter().enumerate().filter(|(_, servers)| !servers.is_empty()).map(
            |(first, servers)| {
                let (node, weight) = (members[first].node, weights[first] * servers.len() as f64);
                total += weight;
                let seed = node.zone.as_ref().map_or_else(
                    || xxh3_64(node.name.as_bytes()),
                    |zone| !xxh3_64(zone.as_bytes()),
                );
                Subcluster { seed, chance: (weight / total * u64::MAX as f64) as u64, servers }
            },
        );
    Parts::new(setup, tagged(setup, Xxh3)?, Draws::new(setup, Rush(subclusters.collect()))).finish()
}

impl Subcluster {
    /// Whether a key that no newer sub-cluster took stays in this one.
    #[inline(always)]
    fn takes(&self, key: u64, turn: u64) -> bool {
        mix64(key ^ self.seed, turn + 2) < self.chance
    }

    fn server(&self, key: u64, turn: u64) -> NodeIndex {
        let Self { seed, servers, .. } = self;
        if let [only] = servers[..] {
            return only;
        }
        let size = servers.len() as u64;
        // A stride coprime to the size gives each turn its own server.
        let stride =
            || (mix64(key ^ seed, 1) % size..).find(|&stride| gcd(stride, size) == 1).unwrap_or(1);
        let offset = if turn == 0 { 0 } else { turn * stride() };
        servers[((mix64(key ^ seed, 0) % size + offset) % size) as usize]
    }
}

impl Draw for Rush {
    fn draw(&self, key: u64, turn: u64) -> NodeIndex {
        self.0[1..]
            .iter()
            .rfind(|subcluster| subcluster.takes(key, turn))
            .unwrap_or(&self.0[0])
            .server(key, turn)
    }

    /// Tries a few sub-clusters on all the keys in lanes, then goes on with the keys that none took.
    fn first_draws(&self, keys: &[u64], out: &mut [NodeIndex]) {
        const AT_ONCE: usize = 16;
        let (mut waiting, mut count) = ([0; BATCH], keys.len());
        let (mut places, mut chosen): ([u8; BATCH], _) =
            (std::array::from_fn(|place| place as u8), [0; BATCH]);
        waiting[..count].copy_from_slice(keys);
        Backend::current().run(
            #[inline(always)]
            || {
                for first in (1..self.0.len()).step_by(AT_ONCE).rev() {
                    // The newest taker is written last. The oldest sub-cluster, number 0, takes the rest.
                    let mut takers = [0_u64; BATCH];
                    for (subcluster, number) in
                        self.0[first..].iter().take(AT_ONCE).zip(first as u64..)
                    {
                        for (taker, &key) in
                            takers.iter_mut().zip(&waiting[..count.next_multiple_of(32)])
                        {
                            *taker = std::hint::select_unpredictable(
                                subcluster.takes(key, 0),
                                number,
                                *taker,
                            );
                        }
                    }
                    for at in 0..std::mem::take(&mut count) {
                        chosen[usize::from(places[at])] = takers[at];
                        (waiting[count], places[count]) = (waiting[at], places[at]);
                        count += usize::from(takers[at] == 0);
                    }
                }
            },
        );
        for ((out, &key), number) in out.iter_mut().zip(keys).zip(chosen) {
            *out = self.0[number as usize].server(key, 0);
        }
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
