//! pymemcache's rendezvous hash: MurmurHash3 of each node's identity followed by the key.
//!
//! An identity is absorbed once, when the ring is built. A lookup carries on from those states,
//! many nodes at a time.

use std::collections::HashSet;

use super::prelude::*;
use crate::lookup::{Contest, Shortlist, Visit};
use crate::node::{split_port, without_leading_zeros};
use crate::placement::Survey;
use crate::simd::Backend;

pub const SCHEME: Scheme = Scheme {
    options: &[OptionSpec::flag(
        "bytes_keys",
        false,
        "the Python program passes its keys as bytes, not str",
    )],
    searched: &[("bytes_keys", &[])],
    weights: Weights::Equal,
    repeats: true,
    conventions: Conventions { hashes_prefix: false, ..Conventions::FAILS_OVER },
    ..Scheme::new("pymemcache", "pymemcache's HashClient; Django's PyMemcacheCache", build)
};

const LANES: usize = 32;

fn identity(name: &str) -> Result<String> {
    if let Some(path) = name.strip_prefix("unix:").or(name.starts_with('/').then_some(name)) {
        return Ok(path.into());
    }
    let (host, port) = split_port(name);
    ensure!(
        port.is_some() || !name.contains(':') || name.ends_with(']'),
        "node {name:?} has a port that is not a number"
    );
    let host = if host.starts_with('[') { host.trim_matches(['[', ']']) } else { host };
    Ok(format!("{host}:{}", port.map_or("11211", without_leading_zeros)))
}

/// The low byte of each code point. Bytes that are not UTF-8 stand for themselves.
fn low_bytes(text: &[u8]) -> impl Iterator<Item = u8> + Clone {
    text.utf8_chunks().flat_map(|chunk| {
        chunk.valid().chars().map(|c| c as u8).chain(chunk.invalid().iter().copied())
    })
}

/// Python's printed form of a bytes object.
fn printed(key: &[u8]) -> impl Iterator<Item = u8> + Clone {
    let quote = if key.contains(&b'\'') && !key.contains(&b'"') { b'"' } else { b'\'' };
    let escaped = key.iter().flat_map(move |&byte| {
        let other_quote = matches!(byte, b'\'' | b'"') && byte != quote;
        byte.escape_ascii().skip(other_quote.into())
    });
    [b'b', quote].into_iter().chain(escaped).chain([quote])
}

#[inline(always)]
fn scramble(word: u32) -> u32 {
    word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593)
}

#[inline(always)]
fn absorb(state: u32, word: u32) -> u32 {
    (state ^ scramble(word)).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
}

#[inline(always)]
fn finish(state: u32) -> u32 {
    let x = (state ^ state >> 16).wrapping_mul(0x85eb_ca6b);
    let x = (x ^ x >> 13).wrapping_mul(0xc2b2_ae35);
    x ^ x >> 16
}

/// The hash part-way, after an identity and its hyphen.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Midstate {
    state: u32,
    /// The bytes that do not yet make a word.
    pending: u32,
    len: u32,
}

impl Midstate {
    fn after(identity: &str) -> Self {
        let text: Vec<u8> = low_bytes(identity.as_bytes()).chain([b'-']).collect();
        let (words, rest) = text.as_chunks();
        Self {
            state: words.iter().fold(0, |state, &word| absorb(state, u32::from_le_bytes(word))),
            pending: rest.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)),
            len: text.len() as u32,
        }
    }
}

/// Nodes with the same number of pending bytes, so that a key falls into the same words.
#[derive(Default)]
struct Block {
    states: [u32; LANES],
    pending: [u32; LANES],
    lens: [u32; LANES],
    ranks_and_owners: Vec<(u16, Owner)>,
}

impl Block {
    #[inline(always)]
    fn scores(&self, text: impl Iterator<Item = u8>) -> [u32; LANES] {
        let (mut states, mut pending) = (self.states, self.pending);
        let (mut word, mut len) = (0, self.lens[0]);
        for byte in text {
            word |= u32::from(byte) << (len % 4 * 8);
            len = len.wrapping_add(1);
            if len.is_multiple_of(4) {
                for lane in 0..LANES {
                    states[lane] = absorb(states[lane], pending[lane] | word);
                }
                (word, pending) = (0, [0; LANES]);
            }
        }
        let key_len = len.wrapping_sub(self.lens[0]);
        for lane in 0..LANES {
            states[lane] = finish(
                states[lane]
                    ^ scramble(pending[lane] | word)
                    ^ self.lens[lane].wrapping_add(key_len),
            );
        }
        states
    }
}

struct Pymemcache {
    blocks: Vec<Block>,
    /// The nodes that can win: of those with one midstate, the greatest identity wins every tie.
    contenders: Vec<Owner>,
    bytes_keys: bool,
    backend: Backend,
}

fn build(pool: &Pool) -> Built {
    let mut nodes = Vec::new();
    for member in &pool.members {
        nodes.push((identity(&member.name)?, member.owner));
    }
    // Two spellings of one server are one node, which is down if either is.
    nodes.sort_by(|a, b| b.0.cmp(&a.0));
    let is_up = |spellings: &&[(String, Owner)]| {
        spellings.iter().all(|&(_, owner)| pool.down.is_live(owner))
    };
    let mut nodes: Vec<_> = nodes
        .chunk_by(|a, b| a.0 == b.0)
        .filter(is_up)
        .map(|spellings| &spellings[0])
        .zip(0..NOBODY)
        .map(|((identity, owner), rank)| (Midstate::after(identity), rank, *owner))
        .collect();
    let mut seen = HashSet::new();
    let contenders = nodes
        .iter()
        .filter(|(midstate, ..)| seen.insert(*midstate))
        .map(|&(.., owner)| owner)
        .collect();

    nodes.sort_by_key(|(midstate, ..)| midstate.len % 4);
    let blocks = nodes
        .chunk_by(|a, b| a.0.len % 4 == b.0.len % 4)
        .flat_map(|alike| alike.chunks(LANES))
        .map(|nodes| {
            let mut block = Block {
                ranks_and_owners: nodes.iter().map(|&(_, rank, owner)| (rank, owner)).collect(),
                ..Block::default()
            };
            for (lane, (midstate, ..)) in nodes.iter().cycle().take(LANES).enumerate() {
                (block.states[lane], block.pending[lane], block.lens[lane]) =
                    (midstate.state, midstate.pending, midstate.len);
            }
            block
        });
    let bytes_keys = pool.options.flag("bytes_keys");
    Ok(Box::new(Pymemcache {
        blocks: blocks.collect(),
        contenders,
        bytes_keys,
        backend: Backend::best(),
    }))
}

impl Pymemcache {
    fn enter_text<const N: usize>(
        &self,
        text: impl Iterator<Item = u8> + Clone,
        shortlist: &mut Shortlist<N>,
    ) {
        self.backend.run(
            #[inline(always)]
            || {
                for block in &self.blocks {
                    // The highest hash wins, and a shortlist keeps the lowest.
                    let scores = block.scores(text.clone()).map(|score| !score);
                    shortlist.offer_lanes(&scores, &block.ranks_and_owners);
                }
            },
        );
    }
}

impl Contest<&[u8]> for Pymemcache {
    fn enter<const N: usize>(&self, key: &[u8], shortlist: &mut Shortlist<N>) {
        if self.bytes_keys {
            self.enter_text(printed(key), shortlist);
        } else if key.is_ascii() {
            self.enter_text(key.iter().copied(), shortlist);
        } else {
            self.enter_text(low_bytes(key), shortlist);
        }
    }
}

impl Placement for Pymemcache {
    fn get(&self, key: &[u8]) -> Owner {
        self.winner(key)
    }

    fn walk(&self, key: &[u8], visit: Visit) -> Walk {
        self.in_order(key, visit)
    }

    fn survey(&self) -> Survey<'_> {
        let share = 1.0 / self.contenders.len() as f64;
        Survey::Shares {
            shares: self.contenders.iter().map(|&owner| (owner, share)).collect(),
            cost: self.contenders.len(),
        }
    }

    fn heap_bytes(&self) -> usize {
        self.blocks.len() * (size_of::<Block>() + LANES * size_of::<(u16, Owner)>())
            + size_of_val(&*self.contenders)
    }
}
