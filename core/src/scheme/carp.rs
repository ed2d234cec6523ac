//! Squid's CARP, which is not that of the Internet draft: each peer absorbs the key once more.

use super::common::unsigned_char::{self, UNSIGNED_CHAR};
use super::prelude::*;
use crate::hash::bytewise::{carp_absorb, carp_scramble};
use crate::hash::lanes::{Bytes, Kernel, KeyLanes, hash_batch};
use crate::node::split_port;
use crate::placement::Distribution;
use crate::setup::total_weight;
use crate::simd::{Backend, MOST_LANES, One, Vector};
use crate::table::{Scoring, Shortlist, Visit};

pub const SCHEME: Scheme = Scheme {
    options: &[UNSIGNED_CHAR],
    weights: Weights::WholeOrZero,
    fields: &[Field::Alias],
    repeats: true,
    order: Order::NamesAndPlaces,
    ..Scheme::new("carp", "Squid's cache_peer parents with the carp option", build)
};

fn label(node: &Node) -> &str {
    node.alias.as_deref().unwrap_or(split_port(&node.name).0)
}

fn hash_of_peer(label: &str, char: Char) -> u32 {
    carp_scramble(carp_absorb(char, One(0), label.as_bytes())).0
}

/// For each place in the list, the score from 0 to 1 that the named node would have there.
pub(crate) fn scores_by_place(key: &[u8], name: &str, options: &Options, scores: &mut [f64]) {
    let char = unsigned_char::char(options);
    let (hash, mut state) = (hash_of_peer(split_port(name).0, char), One(0));
    for score in scores {
        state = carp_absorb(char, state, key);
        *score = f64::from(carp_scramble(state ^ hash).0) / f64::from(u32::MAX);
    }
}

struct Peer {
    hash: u32,
    multiplier: f64,
    node: NodeIndex,
    down: bool,
}

struct Carp {
    /// By ascending weight, down ones included.
    peers: Vec<Peer>,
    /// How many of them a lookup goes through: no later one can score above 0.
    scoring: usize,
    /// With no score above 0, Squid takes the first live parent of the list.
    fallback: NodeIndex,
    char: Char,
}

fn build(setup: &Setup) -> Built {
    setup.ensure_distinct(label)?;
    let mut sorted = setup.members();
    sorted.sort_by(|a, b| a.weight.total_cmp(&b.weight));
    let (total, char) = (total_weight(&sorted), unsigned_char::char(setup.options));
    let (mut last_share, mut multiplier, mut product) = (0.0, 0.0, 1.0);
    let peers = sorted.iter().enumerate().map(|(place, member)| {
        let remaining = (sorted.len() - place) as f64;
        let share =
            Some(member.weight / total).filter(|share| share * 1000.0 >= 1.0).unwrap_or(0.0);
        // A share of 0 brings infinities and NaN, which must spread as they do in Squid.
        let power = remaining * (share - last_share) / product + libm::pow(multiplier, remaining);
        multiplier = libm::pow(power, 1.0 / remaining);
        product *= multiplier;
        last_share = share;
        Peer {
            hash: hash_of_peer(label(member), char),
            multiplier,
            node: member.index,
            down: member.down,
        }
    });
    let peers: Vec<Peer> = peers.collect();
    let scoring = peers
        .iter()
        .rposition(|peer| !peer.down && peer.multiplier > 0.0)
        .map_or(0, |last| last + 1);
    let fallback =
        peers.iter().filter(|peer| !peer.down).map(|peer| peer.node).min().unwrap_or(UNASSIGNED);
    Parts::over(setup, Carp { peers, scoring, fallback, char }).finish()
}

/// The "hash" of a key is its node.
impl Kernel<1> for Carp {
    fn one(&self, key: &[u8]) -> [u32; 1] {
        let (mut state, mut best, mut winner) = (One(0), 0.0, self.fallback);
        for peer in &self.peers[..self.scoring] {
            state = carp_absorb(self.char, state, key);
            let score = f64::from(carp_scramble(state ^ peer.hash).0) * peer.multiplier;
            if score > best && !peer.down {
                (best, winner) = (score, peer.node);
            }
        }
        [winner.into()]
    }

    #[inline(always)]
    fn lanes<V: Vector>(&self, keys: &KeyLanes<V>) -> [V; 1] {
        let start = &mut [keys.lens; 8];
        let keys = &keys.keeping_start(start);
        let (mut state, mut hashes) = (keys.splat(0), [0; MOST_LANES]);
        let (mut best, mut winners) = ([0.0; MOST_LANES], [u64::from(self.fallback); MOST_LANES]);
        for peer in &self.peers[..self.scoring] {
            state = carp_absorb(self.char, state, keys);
            if peer.down {
                continue;
            }
            carp_scramble(state ^ peer.hash).store(&mut hashes);
            for lane in 0..V::LANES {
                let score = f64::from(hashes[lane]) * peer.multiplier;
                winners[lane] = std::hint::select_unpredictable(
                    score > best[lane],
                    peer.node.into(),
                    winners[lane],
                );
                best[lane] = if score > best[lane] { score } else { best[lane] };
            }
        }
        [state.load(&winners.map(|node| node as u32))]
    }
}

impl Scoring<&[u8]> for Carp {
    fn score_all<const N: usize>(&self, key: &[u8], shortlist: &mut Shortlist<N>) {
        let mut state = One(0);
        for (peer, place) in self.peers.iter().zip(0..UNASSIGNED) {
            if usize::from(place) < self.scoring {
                state = carp_absorb(self.char, state, key);
            }
            match f64::from(carp_scramble(state ^ peer.hash).0) * peer.multiplier {
                _ if peer.down => {}
                score if score > 0.0 => shortlist.consider(!score.to_bits(), place, peer.node),
                _ => shortlist.consider(u64::MAX, peer.node, peer.node),
            }
        }
    }
}

impl Locator for Carp {
    fn get(&self, key: &[u8]) -> NodeIndex {
        self.one(key)[0] as NodeIndex
    }

    fn get_many(&self, keys: &[&[u8]], out: &mut [NodeIndex]) {
        let mut winners = [[0; BATCH]];
        hash_batch(self, Backend::current(), keys, &mut winners);
        out.iter_mut().zip(winners[0]).for_each(|(out, node)| *out = node as NodeIndex);
    }

    fn walk(&self, key: &[u8], visit: Visit) -> Walk {
        self.in_order(key, visit)
    }

    fn distribution(&self) -> Distribution<'_> {
        Distribution::Sample { cost: 16 * self.peers.len() }
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.peers)
    }
}
