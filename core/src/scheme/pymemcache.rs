//! pymemcache's rendezvous hash: MurmurHash3 of each node's identity followed by the key.
//!
//! An identity is absorbed once, when the ring is built. A lookup carries on from those states,
//! many nodes at a time.

use std::array::from_fn;
use std::collections::HashSet;
use std::convert::identity as inlined;

use super::prelude::*;
use crate::hash::murmur3::{absorb, finish, scramble};
use crate::node::{split_port, without_leading_zeros};
use crate::placement::Distribution;
use crate::simd::{Backend, One, Register, Vector, with_vector};
use crate::table::{Scoring, Shortlist, Visit};

const BYTES_KEYS: Flag =
    Flag::new("bytes_keys", false, "the Python program passes its keys as bytes, not str");

pub const SCHEME: Scheme = Scheme {
    options: &[BYTES_KEYS.spec()],
    weights: Weights::Equal,
    repeats: true,
    conventions: Conventions { hashes_prefix: false, ..Conventions::FAILS_OVER },
    ..Scheme::new("pymemcache", "pymemcache's HashClient; Django's PyMemcacheCache", build)
};

/// How many nodes share the work on a key's own words.
const BLOCK: usize = 128;
/// The most lanes in a register.
const LANES: usize = 16;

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

/// What is hashed for a key.
trait KeyText {
    /// Visits the whole little-endian words, and gives the bytes left over and the length.
    fn words(&self, visit: impl FnMut(u32)) -> (u32, u32);
}

impl KeyText for [u8] {
    #[inline(always)]
    fn words(&self, mut visit: impl FnMut(u32)) -> (u32, u32) {
        let (words, rest) = self.as_chunks();
        for &word in words {
            visit(u32::from_le_bytes(word));
        }
        (rest.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)), self.len() as u32)
    }
}

struct Respelled<I>(I);

impl<I: Iterator<Item = u8> + Clone> KeyText for Respelled<I> {
    #[inline(always)]
    fn words(&self, mut visit: impl FnMut(u32)) -> (u32, u32) {
        let (mut word, mut len) = (0, 0_u32);
        for byte in self.0.clone() {
            word |= u32::from(byte) << (len % 4 * 8);
            len = len.wrapping_add(1);
            if len.is_multiple_of(4) {
                visit(std::mem::take(&mut word));
            }
        }
        (word, len)
    }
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
        let (text, mut state) = (Respelled(low_bytes(identity.as_bytes()).chain([b'-'])), One(0));
        let (pending, len) = text.words(|word| state = absorb(state, scramble(One(word))));
        Self { state: state.0, pending, len }
    }
}

/// Nodes with the same number of pending bytes, so that a key falls into the same words.
/// Spare lanes repeat the first.
struct Block {
    states: [u32; BLOCK],
    pending: [u32; BLOCK],
    lens: [u32; BLOCK],
    /// Each node's rank, which settles ties, above its index.
    nodes: [u32; BLOCK],
    len: usize,
}

impl Block {
    fn new(nodes: &[(Midstate, u16, NodeIndex)]) -> Self {
        let each = |lane: usize| nodes.get(lane).unwrap_or(&nodes[0]);
        Self {
            states: from_fn(|lane| each(lane).0.state),
            pending: from_fn(|lane| each(lane).0.pending),
            lens: from_fn(|lane| each(lane).0.len),
            nodes: from_fn(|lane| u32::from(each(lane).1) << 16 | u32::from(each(lane).2)),
            len: nodes.len(),
        }
    }

    /// Visits each register of scores, with its first lane. The highest hash has the lowest score.
    #[inline(always)]
    fn scores<V: Vector>(
        &self,
        zero: V,
        text: &(impl KeyText + ?Sized),
        mut visit: impl FnMut(usize, V),
    ) {
        let lanes = (0..self.len.min(BLOCK).div_ceil(V::LANES)).map(|register| register * V::LANES);
        // The key's bytes are shifted past the pending ones, so only the first word differs by lane.
        let (shift, mut carry, mut absorbed) = (self.lens[0] % 4 * 8, 0_u64, false);
        let mut states = [0; BLOCK];
        let mut absorb_word = inlined(
            #[inline(always)]
            |word: u32| {
                if std::mem::replace(&mut absorbed, true) {
                    let scrambled = zero.splat(scramble(One(word)).0);
                    for lane in lanes.clone() {
                        absorb(zero.load(&states[lane..]), scrambled).store(&mut states[lane..]);
                    }
                    return;
                }
                for lane in lanes.clone() {
                    let scrambled = scramble(zero.load(&self.pending[lane..]) | word);
                    absorb(zero.load(&self.states[lane..]), scrambled).store(&mut states[lane..]);
                }
            },
        );
        let (rest, len) = text.words(
            #[inline(always)]
            |word| {
                carry = carry >> 32 | u64::from(word) << shift;
                absorb_word(carry as u32);
            },
        );
        carry = carry >> 32 | u64::from(rest) << shift;
        if shift / 8 + len % 4 >= 4 {
            absorb_word(carry as u32);
            carry >>= 32;
        }
        let tail = zero.splat(scramble(One(carry as u32)).0);
        for lane in lanes {
            let (state, tail) = match absorbed {
                true => (zero.load(&states[lane..]), tail),
                false => (
                    zero.load(&self.states[lane..]),
                    scramble(zero.load(&self.pending[lane..]) | carry as u32),
                ),
            };
            visit(lane, finish(state, tail, zero.load(&self.lens[lane..]) + len) ^ u32::MAX);
        }
    }
}

struct Pymemcache {
    blocks: Vec<Block>,
    /// The nodes that can win: of those with one midstate, the greatest identity wins every tie.
    contenders: Vec<NodeIndex>,
    bytes_keys: bool,
}

fn build(setup: &Setup) -> Built {
    let mut nodes = Vec::new();
    for member in setup.members() {
        nodes.push((identity(&member.name)?, member.index));
    }
    // Two spellings of one server are one node, which is down if either is.
    nodes.sort_by(|a, b| b.0.cmp(&a.0));
    let is_up = |spellings: &&[(String, NodeIndex)]| {
        spellings.iter().all(|&(_, node)| setup.down.is_live(node))
    };
    let mut nodes: Vec<_> = nodes
        .chunk_by(|a, b| a.0 == b.0)
        .filter(is_up)
        .map(|spellings| &spellings[0])
        .zip(0..UNASSIGNED)
        .map(|((identity, node), rank)| (Midstate::after(identity), rank, *node))
        .collect();
    let mut seen = HashSet::new();
    let contenders = nodes
        .iter()
        .filter(|(midstate, ..)| seen.insert(*midstate))
        .map(|&(.., node)| node)
        .collect();

    nodes.sort_by_key(|(midstate, ..)| midstate.len % 4);
    let blocks = nodes
        .chunk_by(|a, b| a.0.len % 4 == b.0.len % 4)
        .flat_map(|alike| alike.chunks(BLOCK))
        .map(Block::new);
    let bytes_keys = setup.option(&BYTES_KEYS);
    Parts::over(setup, Pymemcache { blocks: blocks.collect(), contenders, bytes_keys }).finish()
}

/// Evaluates the expression with a register, and the text that the program hashes for the key.
macro_rules! with_text {
    ($self:ident, $key:ident, |$zero:ident, $text:ident| $work:expr) => {
        if $self.bytes_keys {
            let $text = &Respelled(printed($key));
            with_vector!(Backend::current(), |$zero| $work)
        } else if $key.is_ascii() {
            let $text = $key;
            with_vector!(Backend::current(), |$zero| $work)
        } else {
            let $text = &Respelled(low_bytes($key));
            with_vector!(Backend::current(), |$zero| $work)
        }
    };
}

impl Pymemcache {
    #[inline(always)]
    fn best<V: Register>(&self, zero: V, text: &(impl KeyText + ?Sized)) -> NodeIndex {
        let none = zero.splat(u32::MAX);
        let (mut best, mut winners) = (none, none);
        for block in &self.blocks {
            block.scores(
                zero,
                text,
                #[inline(always)]
                |lane, scores| {
                    let nodes = zero.load(&block.nodes[lane..]);
                    winners = best
                        .if_at_most(scores, winners, none)
                        .min(scores.if_at_most(best, nodes, none));
                    best = best.min(scores);
                },
            );
        }
        let mut lanes = [0; LANES];
        best.if_at_most(best.lowest(), winners, none).lowest().store(&mut lanes);
        lanes[0] as NodeIndex
    }

    #[inline(always)]
    fn consider<V: Register, const N: usize>(
        &self,
        zero: V,
        text: &(impl KeyText + ?Sized),
        shortlist: &mut Shortlist<N>,
    ) {
        for block in &self.blocks {
            block.scores(
                zero,
                text,
                #[inline(always)]
                |first, scores| {
                    let mut lanes = [0; LANES];
                    scores.store(&mut lanes);
                    let mut hopeful = scores.lanes_at_most(zero.splat(shortlist.cutoff() as u32));
                    while hopeful != 0 {
                        let lane = hopeful.trailing_zeros() as usize;
                        let node = block.nodes[first + lane];
                        if first + lane < block.len {
                            shortlist.consider(
                                lanes[lane].into(),
                                (node >> 16) as u16,
                                node as NodeIndex,
                            );
                        }
                        hopeful &= hopeful - 1;
                    }
                },
            );
        }
    }
}

impl Scoring<&[u8]> for Pymemcache {
    fn score_all<const N: usize>(&self, key: &[u8], shortlist: &mut Shortlist<N>) {
        with_text!(self, key, |zero, text| self.consider(zero, text, shortlist));
    }
}

impl Locator for Pymemcache {
    fn get(&self, key: &[u8]) -> NodeIndex {
        with_text!(self, key, |zero, text| self.best(zero, text))
    }

    fn walk(&self, key: &[u8], visit: Visit) -> Walk {
        self.in_order(key, visit)
    }

    fn distribution(&self) -> Distribution<'_> {
        let share = 1.0 / self.contenders.len() as f64;
        Distribution::Shares {
            shares: self.contenders.iter().map(|&node| (node, share)).collect(),
            cost: self.contenders.len(),
        }
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.blocks) + size_of_val(&*self.contenders)
    }
}
