//! mcrouter's hash routes. Only a server's place in the pool counts, and no key fails over.

use super::prelude::*;
use crate::hash::crc::Crc32;
use crate::hash::{Pieces, murmur64, spooky};
use crate::key::{TagRule, Tagged, before, find};
use crate::placement::Distribution;
use crate::table::furc::{self, Furc};
use crate::table::{Buckets, Visit};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Function {
    Ch3,
    WeightedCh3,
    Crc32,
}

const HASH: Choice<Function> = Choice::new(
    "hash",
    &[("ch3", Function::Ch3), ("weighted_ch3", Function::WeightedCh3), ("crc32", Function::Crc32)],
    "the route's hash_func; only weighted_ch3 has weights",
);
const SALT: Text = Text::new("salt", "the route's salt");

pub const SCHEME: Scheme = Scheme {
    options: &[HASH.spec(), SALT.spec()],
    weights: Weights::Fraction,
    repeats: true,
    order: Order::Places,
    ..Scheme::new("mcrouter", "mcrouter's PoolRoute and HashRoute", build)
};

fn build(setup: &Setup) -> Built {
    let (function, salt) = (setup.option(&HASH), setup.option(&SALT).to_owned());
    let (members, tags) = (setup.members(), Some(RoutingKey));
    if let Some(other) = members.iter().find(|member| member.weight != members[0].weight) {
        ensure!(
            function == Function::WeightedCh3,
            "node {:?} has the weight {} and node {:?} has {}: mcrouter has weights only if the option `hash` is \"weighted_ch3\"",
            members[0].name,
            members[0].weight,
            other.name,
            other.weight
        );
    }
    match function {
        Function::Ch3 => {
            let key = Tagged { rule: SaltedMurmur(salt), tags };
            Parts::new(setup, key, Buckets::new(setup, Furc::new)).finish()
        }
        Function::WeightedCh3 => {
            let limit = |member: &Member| (member.weight * f64::from(u32::MAX)) as u32;
            let mut limits: Vec<u32> = members.iter().map(limit).collect();
            limits.resize(limits.len().max(1), 0);
            let buckets = Buckets::new(setup, Furc::new);
            Parts::over(setup, Weighted { buckets, limits, salt }).finish()
        }
        Function::Crc32 => {
            let table = Modulo::new(members.iter().map(|member| member.index).collect());
            let key = Tagged { rule: SaltedCrc(salt), tags };
            Parts::new(setup, key, table).failover(Failover::Nowhere).finish()
        }
    }
}

/// The key without a routing prefix, such as `/east/c1/`, and up to any `|#|`.
#[derive(Debug)]
struct RoutingKey;

impl TagRule for RoutingKey {
    #[inline]
    fn tag<'k>(&self, key: &'k [u8]) -> &'k [u8] {
        let after_slash = |text: &'k [u8]| Some(&text[find(text, b'/')? + 1..]);
        let routed = key.strip_prefix(b"/").and_then(after_slash).and_then(after_slash);
        before(routed.unwrap_or(key), b"|#|")
    }
}

struct SaltedMurmur(String);

impl KeyRule for SaltedMurmur {
    type Position = u64;

    #[inline]
    fn position(&self, key: &[u8]) -> u64 {
        match self.0.as_bytes() {
            [] => murmur64::hash(Pieces([key]), furc::SEED),
            salt => murmur64::hash(Pieces([key, salt]), furc::SEED),
        }
    }

    fn space(&self) -> Space {
        Space::new("Murmur64A", u64::MAX).altered(&self.0)
    }
}

/// CRC-32 without its top bit.
struct SaltedCrc(String);

impl SaltedCrc {
    const HIGHEST: u32 = u32::MAX >> 1;

    #[inline(always)]
    fn after(&self, crc_of_key: u32) -> u32 {
        self.0.bytes().fold(crc_of_key, Crc32::append) & Self::HIGHEST
    }
}

impl KeyRule for SaltedCrc {
    type Position = u32;

    #[inline]
    fn position(&self, key: &[u8]) -> u32 {
        self.after(Hash32::Crc32.hash(key))
    }

    fn positions(&self, keys: &[&[u8]], out: &mut [u32; BATCH]) {
        Hash32::Crc32.positions(keys, out);
        out[..keys.len()].iter_mut().for_each(|crc| *crc = self.after(*crc));
    }

    fn space(&self) -> Space {
        Space::new("Crc31", Self::HIGHEST).altered(&self.0)
    }
}

/// Tries `Ch3` until a second hash of the try's text is below the limit of the server that it gives.
struct Weighted {
    buckets: Buckets<Furc>,
    /// By place.
    limits: Vec<u32>,
    salt: String,
}

impl Weighted {
    const TRIES: u8 = 32;

    #[inline(always)]
    fn place(&self, key: &[u8]) -> usize {
        let key = RoutingKey.tag(key);
        let (place, is_accepted) = match self.salt.as_bytes() {
            [] => self.attempt(Pieces([key])),
            salt => self.attempt(Pieces([key, salt])),
        };
        if is_accepted { place } else { self.retry(key) }
    }

    /// Each retry adds its number to the text, with the digits reversed. The last one stands.
    #[inline(never)]
    fn retry(&self, key: &[u8]) -> usize {
        let mut last = (0, false);
        for number in 0..Self::TRIES - 1 {
            let digits = [b'0' + number % 10, b'0' + number / 10];
            let digits = &digits[..1 + usize::from(number >= 10)];
            last = self.attempt(Pieces([key, self.salt.as_bytes(), digits]));
            if last.1 {
                break;
            }
        }
        last.0
    }

    #[inline(always)]
    fn attempt<const N: usize>(&self, text: Pieces<N>) -> (usize, bool) {
        let place = self.buckets.place(murmur64::hash(text, furc::SEED));
        (place, spooky::hash32(text, 0xface_2014) < self.limits[place])
    }
}

impl Locator for Weighted {
    fn get(&self, key: &[u8]) -> NodeIndex {
        self.buckets.nodes_by_place()[self.place(key)]
    }

    fn walk(&self, key: &[u8], visit: Visit) -> Walk {
        self.buckets.walk_from(self.place(key), visit)
    }

    fn distribution(&self) -> Distribution<'_> {
        let places = self.limits.len() as f64;
        let chance = |limit: &u32| f64::from(*limit) / (f64::from(u32::MAX) + 1.0) / places;
        let refused = 1.0 - self.limits.iter().map(chance).sum::<f64>();
        // How many of the tries that can be refused a key makes, and whether it comes to the last.
        let (mut tries, mut reaches_last) = (0.0, 1.0);
        for _ in 1..Self::TRIES {
            (tries, reaches_last) = (tries + reaches_last, reaches_last * refused);
        }
        let shares = self.limits.iter().map(|limit| tries * chance(limit) + reaches_last / places);
        let shares = self.buckets.nodes_by_place().iter().copied().zip(shares).collect();
        Distribution::Shares { shares, cost: 16 * tries as usize }
    }

    fn heap_bytes(&self) -> usize {
        Table::<u64>::heap_bytes(&self.buckets) + size_of_val(&*self.limits)
    }
}
