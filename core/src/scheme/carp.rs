//! Squid's CARP, which is not that of the Internet draft: each peer absorbs the key once more.

use super::prelude::*;
use crate::hash::sign_extended;
use crate::lookup::{Contest, Shortlist, Visit};
use crate::node::split_port;
use crate::placement::Survey;
use crate::pool::total_weight;

pub const SCHEME: Scheme = Scheme {
    weights: Weights::WholeOrZero,
    fields: &["alias"],
    repeats: true,
    order: Order::Scored(scores_by_place),
    ..Scheme::new("carp", "Squid's cache_peer parents with the carp option", build)
};

fn absorb(state: u32, text: &[u8]) -> u32 {
    text.iter().fold(state, |state, &byte| {
        state.wrapping_add(sign_extended(byte)).wrapping_add(state.rotate_left(19))
    })
}

fn scramble(value: u32) -> u32 {
    value.wrapping_mul(0x6253_1966).rotate_left(21)
}

fn label<'a>(member: &Member<'a>) -> &'a str {
    member.node.alias.as_deref().unwrap_or(split_port(&member.node.name).0)
}

fn scores_by_place(key: &[u8], name: &str, scores: &mut [f64]) {
    let (hash, mut state) = (scramble(absorb(0, split_port(name).0.as_bytes())), 0);
    for score in scores {
        state = absorb(state, key);
        *score = f64::from(scramble(state ^ hash)) / f64::from(u32::MAX);
    }
}

struct Peer {
    hash: u32,
    multiplier: f64,
    owner: Owner,
    down: bool,
}

/// The peers by ascending weight, down ones included.
struct Carp(Vec<Peer>);

fn build(pool: &Pool) -> Built {
    pool.ensure_distinct(pool.members.iter().map(label))?;
    let mut sorted = pool.members.clone();
    sorted.sort_by(|a, b| a.weight.total_cmp(&b.weight));
    let total = total_weight(&sorted);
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
            hash: scramble(absorb(0, label(member).as_bytes())),
            multiplier,
            owner: member.owner,
            down: member.down,
        }
    });
    Ok(Box::new(Carp(peers.collect())))
}

impl Contest<&[u8]> for Carp {
    fn enter<const N: usize>(&self, key: &[u8], shortlist: &mut Shortlist<N>) {
        let mut state = 0;
        for (peer, place) in self.0.iter().zip(0..NOBODY) {
            state = absorb(state, key);
            match f64::from(scramble(state ^ peer.hash)) * peer.multiplier {
                _ if peer.down => {}
                score if score > 0.0 => shortlist.offer(!score.to_bits(), place, peer.owner),
                // With no score above 0, Squid takes the first live parent of the list.
                _ => shortlist.offer(u64::MAX, peer.owner, peer.owner),
            }
        }
    }
}

impl Placement for Carp {
    fn get(&self, key: &[u8]) -> Owner {
        self.winner(key)
    }

    fn walk(&self, key: &[u8], visit: Visit) -> Walk {
        self.in_order(key, visit)
    }

    fn survey(&self) -> Survey<'_> {
        Survey::Sample { cost: 16 * self.0.len() }
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.0)
    }
}
