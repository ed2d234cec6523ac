//! mcrouter's hash routes. Only a server's place in the pool counts, and no key fails over.

use super::prelude::*;
use crate::hash::crc::Crc32;
use crate::hash::{Pieces, murmur64, spooky};
use crate::key::{TagRule, Tagged, before, find};
use crate::placement::Distribution;
use crate::table::furc::{self, Furc};
use crate::table::{Buckets, Draw, Visit};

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
    conventions: Conventions::ADDRESSES,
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

trait TextHash {
    fn hash<const N: usize>(text: Pieces<N>) -> u64;
}

/// The hash from which `Ch3` finds a place.
struct ForPlace;

impl TextHash for ForPlace {
    #[inline(always)]
    fn hash<const N: usize>(text: Pieces<N>) -> u64 {
        murmur64::hash(text, furc::SEED)
    }
}

/// The 32-bit hash that `WeightedCh3` compares with that place's weight.
struct ForDraw;

impl TextHash for ForDraw {
    #[inline(always)]
    fn hash<const N: usize>(text: Pieces<N>) -> u64 {
        spooky::hash32(text, 0xface_2014).into()
    }
}

struct SaltedMurmur(String);

impl KeyRule for SaltedMurmur {
    type Position = u64;

    #[inline]
    fn position(&self, key: &[u8]) -> u64 {
        match self.0.as_bytes() {
            [] => ForPlace::hash(Pieces([key])),
            salt => ForPlace::hash(Pieces([key, salt])),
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
/// The last try stands in any case.
struct Weighted {
    buckets: Buckets<Furc>,
    /// By place.
    limits: Vec<u32>,
    salt: String,
}

impl Weighted {
    const TRIES: u8 = 32;

    /// The hash of a try's text. Each after the first adds a number, with its digits reversed.
    #[inline(always)]
    fn hash_try<H: TextHash>(&self, key: &[u8], attempt: u8) -> u64 {
        match (attempt.checked_sub(1), self.salt.as_bytes()) {
            (None, []) => H::hash(Pieces([key])),
            (None, salt) => H::hash(Pieces([key, salt])),
            (Some(number), salt) => {
                let digits = [b'0' + number % 10, b'0' + number / 10];
                H::hash(Pieces([key, salt, &digits[..1 + usize::from(number >= 10)]]))
            }
        }
    }

    fn place(&self, key: &[u8]) -> usize {
        let (key, mut place) = (RoutingKey.tag(key), 0);
        for attempt in 0..Self::TRIES {
            place = self.buckets.place(self.hash_try::<ForPlace>(key, attempt));
            if self.hash_try::<ForDraw>(key, attempt) < self.limits[place].into() {
                break;
            }
        }
        place
    }
}

impl Locator for Weighted {
    fn get(&self, key: &[u8]) -> NodeIndex {
        self.buckets.nodes_by_place()[self.place(key)]
    }

    fn get_many(&self, keys: &[&[u8]], out: &mut [NodeIndex]) {
        // The keys that no try has placed yet, each with its number in the batch.
        let (mut waiting, mut count) = ([(0, &b""[..]); BATCH], keys.len());
        for (waiting, (number, key)) in waiting.iter_mut().zip(keys.iter().enumerate()) {
            *waiting = (number, RoutingKey.tag(key));
        }
        let (mut hashes, mut places) = ([0; BATCH], [0; BATCH]);
        for attempt in 0..Self::TRIES {
            for (hash, &(_, key)) in hashes.iter_mut().zip(&waiting[..count]) {
                *hash = self.hash_try::<ForPlace>(key, attempt);
            }
            self.buckets.places(&hashes[..count], &mut places[..count]);
            for at in 0..std::mem::take(&mut count) {
                let ((number, key), place) = (waiting[at], usize::from(places[at]));
                out[number] = self.buckets.nodes_by_place()[place];
                waiting[count] = waiting[at];
                count += usize::from(
                    self.hash_try::<ForDraw>(key, attempt) >= self.limits[place].into(),
                );
            }
            if count == 0 {
                break;
            }
        }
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

/// For each key, with no salt: the place that its first try gives, and the weight above which that
/// place accepts it.
pub(crate) fn first_tries<'k>(
    keys: impl Iterator<Item = &'k [u8]>,
    places: usize,
) -> impl Iterator<Item = (usize, f64)> {
    let furc = Furc::new(places);
    keys.map(move |key| {
        let text = Pieces([RoutingKey.tag(key)]);
        let draw = ForDraw::hash(text) as f64 / f64::from(u32::MAX);
        (furc.draw(ForPlace::hash(text), 0).into(), draw)
    })
}
