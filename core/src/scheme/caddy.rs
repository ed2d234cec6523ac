//! Caddy's hashing policies: rendezvous among the healthy upstreams. The highest score wins, but
//! never one of 0.

use xxhash_rust::xxh64::{Xxh64, xxh64};

use super::Urls;
use super::prelude::*;
use crate::hash::bytewise::Fnv;
use crate::placement::Distribution;
use crate::simd::Backend;
use crate::table::{Scoring, Shortlist, Visit};

const HASH: Choice<fn(&Setup) -> Built> = Choice::new(
    "hash",
    &[("xxh64", build::<NameThenKey>), ("fnv", build::<KeyThenName>)],
    "xxh64 from release 2.8.0; fnv for 2.5.1 to 2.6.2",
);

pub const SCHEME: Scheme = Scheme {
    options: &[HASH.spec()],
    weights: Weights::Equal,
    repeats: true,
    conventions: Conventions {
        // Caddy adds these to the name that it hashes. nginx would not.
        urls: Urls::Address { ports: &[("http", 80), ("h2c", 80), ("https", 443)] },
        ..Conventions::FAILS_OVER
    },
    ..Scheme::new("caddy", "Caddy's reverse_proxy with an lb_policy that hashes", |setup| {
        setup.option(&HASH)(setup)
    })
};

/// So few keys that their copies stay in the CPU's first cache.
const AT_ONCE: usize = 64;

/// The live upstreams in their order, each once.
struct Upstreams<S> {
    names: Vec<Box<[u8]>>,
    nodes: Vec<NodeIndex>,
    score: std::marker::PhantomData<fn(S)>,
}

fn build<S: Score>(setup: &Setup) -> Built {
    let live = setup.live_in_a_dictionary();
    let (names, nodes) = live.iter().map(|each| (each.name.as_bytes().into(), each.index)).unzip();
    Parts::over(setup, Upstreams::<S> { names, nodes, score: Default::default() }).finish()
}

trait Score: 'static {
    /// Whether the names' scores are as good as independent, so that each wins equally often.
    const IS_EVEN: bool;

    /// Visits one key's score under each name.
    fn of_key(key: &[u8], names: &[Box<[u8]>], visit: impl FnMut(usize, u64));
    /// Visits the scores of up to [`AT_ONCE`] keys under each name.
    fn of_keys(keys: &[&[u8]], names: &[Box<[u8]>], visit: impl FnMut(usize, &[u64; AT_ONCE]));
}

/// XXH64 of the name followed by the key.
struct NameThenKey;

impl Score for NameThenKey {
    const IS_EVEN: bool = true;

    #[inline(always)]
    fn of_key(key: &[u8], names: &[Box<[u8]>], mut visit: impl FnMut(usize, u64)) {
        for (rank, name) in names.iter().enumerate() {
            let mut hasher = Xxh64::new(0);
            hasher.update(name);
            hasher.update(key);
            visit(rank, hasher.digest());
        }
    }

    /// Copies each key once, to the middle of a row, and then each name to just before it.
    #[inline(always)]
    fn of_keys(keys: &[&[u8]], names: &[Box<[u8]>], mut visit: impl FnMut(usize, &[u64; AT_ONCE])) {
        const NAME: usize = 32;
        const KEY: usize = 224;
        let (mut rows, mut scores) = ([[0; NAME + KEY]; AT_ONCE], [0; AT_ONCE]);
        for (row, key) in rows.iter_mut().zip(keys).filter(|(_, key)| key.len() <= KEY) {
            row[NAME..NAME + key.len()].copy_from_slice(key);
        }
        for (rank, name) in names.iter().enumerate() {
            let start = NAME.checked_sub(name.len());
            if let Some(start) = start {
                let mut padded = [0; NAME];
                padded[start..].copy_from_slice(name);
                rows[..keys.len()].iter_mut().for_each(|row| row[..NAME].copy_from_slice(&padded));
            }
            for ((score, row), key) in scores.iter_mut().zip(&rows).zip(keys) {
                match start.and_then(|start| row.get(start..NAME + key.len())) {
                    Some(joined) => *score = xxh64(joined, 0),
                    None => Self::of_key(key, &names[rank..=rank], |_, hash| *score = hash),
                }
            }
            visit(rank, &scores);
        }
    }
}

/// FNV-1a of the key followed by the name.
struct KeyThenName;

impl KeyThenName {
    const START: Hash32 = Hash32::Fnv1a(Char::Unsigned);
    const FNV: Fnv = Fnv::of_32_bits(Char::Unsigned);
}

impl Score for KeyThenName {
    // Names that differ only near their end have related scores.
    const IS_EVEN: bool = false;

    #[inline(always)]
    fn of_key(key: &[u8], names: &[Box<[u8]>], mut visit: impl FnMut(usize, u64)) {
        let start = Self::START.hash(key);
        for (rank, name) in names.iter().enumerate() {
            let hash = name.iter().fold(start, |hash, &byte| Self::FNV.append_1a(hash, byte));
            visit(rank, hash.into());
        }
    }

    #[inline(always)]
    fn of_keys(keys: &[&[u8]], names: &[Box<[u8]>], mut visit: impl FnMut(usize, &[u64; AT_ONCE])) {
        let (mut starts, mut scores) = ([0; BATCH], [0; AT_ONCE]);
        Self::START.positions(keys, &mut starts);
        for (rank, name) in names.iter().enumerate() {
            let mut hashes: [u32; AT_ONCE] = std::array::from_fn(|key| starts[key]);
            for &byte in name {
                for hash in &mut hashes {
                    *hash = Self::FNV.append_1a(*hash, byte);
                }
            }
            scores.iter_mut().zip(hashes).for_each(|(score, hash)| *score = hash.into());
            visit(rank, &scores);
        }
    }
}

impl<S: Score> Upstreams<S> {
    #[inline(always)]
    fn winners(&self, keys: &[&[u8]], out: &mut [NodeIndex]) {
        let mut highest = [0; AT_ONCE];
        out.fill(UNASSIGNED);
        S::of_keys(
            keys,
            &self.names,
            #[inline(always)]
            |rank, scores| {
                let node = self.nodes[rank];
                for ((out, highest), &score) in out.iter_mut().zip(&mut highest).zip(scores) {
                    *out = std::hint::select_unpredictable(score > *highest, node, *out);
                    *highest = score.max(*highest);
                }
            },
        );
    }
}

impl<S: Score> Scoring<&[u8]> for Upstreams<S> {
    fn score_all<const N: usize>(&self, key: &[u8], shortlist: &mut Shortlist<N>) {
        S::of_key(key, &self.names, |rank, score| {
            shortlist.consider(!score, rank as u16, self.nodes[rank]);
        });
    }
}

impl<S: Score> Locator for Upstreams<S> {
    fn get(&self, key: &[u8]) -> NodeIndex {
        let mut best = (0, UNASSIGNED);
        S::of_key(key, &self.names, |rank, score| {
            best = std::hint::select_unpredictable(score > best.0, (score, self.nodes[rank]), best);
        });
        best.1
    }

    fn get_many(&self, keys: &[&[u8]], out: &mut [NodeIndex]) {
        for (keys, out) in keys.chunks(AT_ONCE).zip(out.chunks_mut(AT_ONCE)) {
            Backend::current().run(
                #[inline(always)]
                || self.winners(keys, out),
            );
        }
    }

    fn walk(&self, key: &[u8], visit: Visit) -> Walk {
        self.in_order(key, visit)
    }

    fn distribution(&self) -> Distribution<'_> {
        let (cost, share) = (self.nodes.len(), 1.0 / self.nodes.len() as f64);
        if !S::IS_EVEN {
            return Distribution::Sample { cost };
        }
        let shares = self.nodes.iter().map(|&node| (node, share)).collect();
        Distribution::Shares { shares, cost: 8 * cost }
    }

    fn heap_bytes(&self) -> usize {
        let names = self.names.iter().map(|name| size_of_val(name) + name.len());
        names.sum::<usize>() + size_of_val(&*self.nodes)
    }
}
