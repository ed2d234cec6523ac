//! The keys that are asked for most, by Space-Saving: Metwally, Agrawal and El Abbadi, "Efficient
//! Computation of Frequent and Top-k Elements in Data Streams", 2005.
//!
//! It has a fixed number of counters. A key that has none takes over the lowest, with its count.
//! So a key that has more than one counter's share of the total never loses its own.
//!
//! Two things are added. Keys are sampled, each with the weight of those that it stands for. And
//! all counts are halved from time to time, so that recent calls matter most.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use crate::ServerId;
use crate::keys::LONGEST_MEMCACHED_KEY;

/// One for each `u8`.
const COUNTERS: usize = 256;
/// Every key is taken at first. For each so many in the total, one more is skipped between samples.
const KEYS_FOR_EACH_SKIP: u32 = 1 << 10;
/// A busy client takes one key in so many.
const LONGEST_STRIDE: u32 = 64;
/// Counts are halved after this time, or as soon as they add up to this total.
const HALF_LIFE: Duration = Duration::from_secs(60);
const LARGEST_TOTAL: u32 = 1 << 20;

/// What comes before the id in a session's key: under PHP's `memcached` and `redis` handlers,
/// Django's two cached engines, express-session's stores, Flask-Session, Magento and Symfony.
const SESSION_PREFIXES: [&str; 8] = [
    "memc.sess.key.",
    "PHPREDIS_SESSION:",
    "django.contrib.sessions.cache",
    "sess:",
    "session:",
    "sess_",
    "sf2s",
    "sf_s",
];

/// A key that is asked for often.
#[derive(Clone, Debug, PartialEq)]
pub struct HotKey {
    /// As its server has it, with `\xff` and the like for bytes that are not UTF-8. It ends in
    /// `...` in place of a session's id, or of all beyond 250 bytes.
    pub key: String,
    /// Its server's name, with any password hidden.
    pub server: String,
    /// Its part of all the keys in recent calls, from 0 to 1.
    pub share: f64,
}

pub(crate) struct Counter {
    hash: u64,
    count: u32,
    /// How much of the count was other keys'.
    inherited: u32,
    /// Where the key last went.
    pub server: ServerId,
    is_cut: bool,
    length: u8,
    bytes: [u8; LONGEST_MEMCACHED_KEY],
}

impl Counter {
    const UNUSED: Self = Self {
        hash: 0,
        count: 0,
        inherited: 0,
        server: 0,
        is_cut: false,
        length: 0,
        bytes: [0; _],
    };

    fn take_over(&mut self, key: &[u8], hash: u64) {
        let kept = without_session_id(&key[..key.len().min(self.bytes.len())]);
        self.bytes[..kept.len()].copy_from_slice(kept);
        (self.length, self.is_cut) = (kept.len() as u8, kept.len() < key.len());
        (self.hash, self.inherited) = (hash, self.count);
    }

    /// The key, unless only its start was kept.
    pub fn whole_key(&self) -> Option<&[u8]> {
        (!self.is_cut).then_some(self.kept())
    }

    pub fn shown_key(&self) -> String {
        let chunks = self.kept().utf8_chunks();
        let text = chunks.map(|it| format!("{}{}", it.valid(), it.invalid().escape_ascii()));
        text.collect::<String>() + if self.is_cut { "..." } else { "" }
    }

    fn kept(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }

    fn own_count(&self) -> u32 {
        self.count - self.inherited
    }
}

fn without_session_id(key: &[u8]) -> &[u8] {
    // Each prefix has one of these, which few other keys do.
    if !key.windows(4).any(|letters| matches!(letters, b"sess" | b"SESS" | b"sf2s" | b"sf_s")) {
        return key;
    }
    let end = |prefix: &str| Some(memchr::memmem::find(key, prefix.as_bytes())? + prefix.len());
    &key[..SESSION_PREFIXES.into_iter().filter_map(end).min().unwrap_or(key.len())]
}

#[derive(Default)]
pub(crate) struct Sketch {
    counters: Vec<Counter>,
    /// A byte of each counter's hash. Searching these is quicker than keeping up a map.
    tags: Vec<u8>,
    /// Every counter, with a count that it once had. It is brought up to date when it is the lowest.
    lowest: BinaryHeap<Reverse<(u32, u8)>>,
    total: u32,
    halved_at: Duration,
    /// How many keys to skip before the next sample, and how many that is on average.
    skip: usize,
    mean_skip: u32,
    samples: u64,
}

impl Sketch {
    /// Takes the keys of one call. Only those that are sampled are asked for, by their positions,
    /// in rising order.
    #[inline]
    pub fn offer<'k>(
        &mut self,
        count: usize,
        mut key_at: impl FnMut(usize) -> &'k [u8],
        server: ServerId,
        now: Duration,
    ) {
        let mut next = self.skip;
        while next < count {
            self.sample(key_at(next), server, now);
            next += 1 + self.skip;
        }
        self.skip = next - count;
    }

    #[inline(never)]
    fn sample(&mut self, key: &[u8], server: ServerId, now: Duration) {
        self.fade(now);
        let weight = 1 + self.mean_skip;
        let counter = self.counter_for(key);
        (counter.count, counter.server) = (counter.count + weight, server);
        self.total += weight;

        // A fixed stride could fall in step with a program that asks for the same keys in turn.
        self.samples += 1;
        let random = xxh3_64(&self.samples.to_le_bytes()) as u32;
        self.mean_skip = (self.total / KEYS_FOR_EACH_SKIP).min(LONGEST_STRIDE - 1);
        self.skip = (random % (2 * self.mean_skip + 1)) as usize;
    }

    fn counter_for(&mut self, key: &[u8]) -> &mut Counter {
        let hash = xxh3_64(key);
        let is_its_own = |&index: &usize| self.counters[index].hash == hash;
        let own = memchr::memchr_iter(hash as u8, &self.tags).find(is_its_own);
        let index = own.unwrap_or_else(|| {
            let index = self.vacate();
            self.tags[index] = hash as u8;
            self.counters[index].take_over(key, hash);
            index
        });
        &mut self.counters[index]
    }

    /// A new counter, or else the lowest.
    fn vacate(&mut self) -> usize {
        if self.counters.len() < COUNTERS {
            let index = self.counters.len() as u8;
            self.counters.push(Counter::UNUSED);
            self.tags.push(0);
            self.lowest.push(Reverse((0, index)));
            return index.into();
        }
        loop {
            let mut first = self.lowest.peek_mut().expect("it has every counter");
            let Reverse((noted, index)) = *first;
            let count = self.counters[usize::from(index)].count;
            if count == noted {
                return index.into();
            }
            *first = Reverse((count, index));
        }
    }

    fn fade(&mut self, now: Duration) {
        let age = now.saturating_sub(self.halved_at);
        if age < HALF_LIFE && self.total < LARGEST_TOTAL {
            return;
        }
        let halvings = (age.as_secs() / HALF_LIFE.as_secs()).clamp(1, 31);
        for counter in &mut self.counters {
            counter.count >>= halvings;
            counter.inherited >>= halvings;
        }
        // Summed afresh, since rounding has taken more from the counts than it would from the total.
        self.total = self.counters.iter().map(|counter| counter.count).sum();
        self.lowest.clear();
        self.lowest
            .extend(self.counters.iter().zip(0..=u8::MAX).map(|(it, at)| Reverse((it.count, at))));
        self.halved_at = now;
    }

    /// The counters with their keys' shares, the largest first.
    pub fn hottest(&self) -> impl Iterator<Item = (&Counter, f64)> {
        let mut counters = Vec::from_iter(self.counters.iter().filter(|it| it.own_count() > 0));
        counters.sort_by_key(|counter| Reverse(counter.own_count()));
        counters.into_iter().map(|it| (it, f64::from(it.own_count()) / f64::from(self.total)))
    }
}

#[cfg(test)]
mod tests;
