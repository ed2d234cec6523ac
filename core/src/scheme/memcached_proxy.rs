//! A pool of the proxy that is built into memcached. No key fails over.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::common::hash_tag::{self, HASH_TAG};
use super::common::label_counts::{Count, name_and_hyphen, sources};
use super::prelude::*;
use crate::key::{TagRule, Tagged, before, find};
use crate::node::split_port;
use crate::table::Buckets;
use crate::table::jump::{Jump, Paper};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Hash {
    Xxh3,
    Md5,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    Default,
    Ketama,
    Twemproxy,
    Evcache,
}

const HASH: Choice<Hash> = Choice::new(
    "hash",
    &[("xxh3", Hash::Xxh3), ("md5", Hash::Md5)],
    "the hash of keys; md5 is mcp.dist_ring_hash.hash",
);
const SEED: Text = Text::new("seed", "the pool's seed, which md5 ignores");
const SEEDED: Flag = Flag::new(
    "seeded",
    false,
    "the pool has a seed, even an empty one; on by default if seed is given",
)
.flipped_by(SEED.spec());
const HASH_STOP: Text =
    Text::new("hash_stop", "the filter stop: two to five bytes, before which the hashed text ends");
const MODE: Choice<Mode> = Choice::new(
    "mode",
    &[
        ("default", Mode::Default),
        ("ketama", Mode::Ketama),
        ("twemproxy", Mode::Twemproxy),
        ("evcache", Mode::Evcache),
    ],
    "the pool's omode, which leaves the hash of keys as it is",
);
const POINTS: Number = Number::new("points", 160, [1, 1 << 26], "points for each node: obuckets");

pub const JUMP: Scheme = Scheme {
    options: &[HASH.spec(), SEED.spec(), SEEDED.spec(), HASH_TAG.spec(), HASH_STOP.spec()],
    weights: Weights::Equal,
    repeats: true,
    order: Order::Places,
    conventions: Conventions::ADDRESSES,
    ..Scheme::new("memcached-proxy", "memcached's built-in proxy, with its default jump hash", jump)
};

pub const RING: Scheme = Scheme {
    name: "memcached-proxy-ring",
    matches: "memcached's built-in proxy, with mcp.dist_ring_hash",
    build: ring,
    options: &[
        HASH.spec(),
        SEED.spec(),
        SEEDED.spec(),
        HASH_TAG.spec(),
        HASH_STOP.spec(),
        MODE.spec(),
        POINTS.spec(),
    ],
    order: Order::Ties,
    ..JUMP
};

fn jump(setup: &Setup) -> Built {
    let (table, seed) = (Buckets::new(setup, Jump::<Paper>::new), seed(setup)?);
    match setup.option(&HASH) {
        Hash::Xxh3 => Parts::new(setup, filtered(setup, Seeded(seed))?, table).finish(),
        Hash::Md5 => Parts::new(setup, filtered(setup, Hash32::Md5)?, table).finish(),
    }
}

fn ring(setup: &Setup) -> Built {
    let (circle, seed) = (circle(setup)?, seed(setup)?);
    match setup.option(&HASH) {
        Hash::Xxh3 => assemble(setup, LowHalf(Seeded(seed)), circle),
        Hash::Md5 => assemble(setup, Hash32::Md5, circle),
    }
}

fn assemble(setup: &Setup, hash: impl KeyRule<Position = u32>, circle: Arc<Circle<u32>>) -> Built {
    Parts::new(setup, filtered(setup, hash)?, circle).failover(Failover::Nowhere).finish()
}

fn circle(setup: &Setup) -> Result<Arc<Circle<u32>>> {
    let (mode, points) = (setup.option(&MODE), setup.option(&POINTS) as u32);
    let each = |labels| sources(&setup.members(), Count::Fixed(labels));
    if mode == Mode::Default {
        let labels = Labels::new(name_and_hyphen, LowHalf(Seeded(0)));
        return CirclePlan::new(each(points), labels).build(setup);
    }
    ensure!(
        points.is_multiple_of(4),
        "the option `points` cannot be {points} in this `mode`: the proxy leaves part of its ring unset unless it is a multiple of 4"
    );
    let stem = |span: &Span| match (mode, split_port(&span.node.name)) {
        (Mode::Twemproxy, (host, Some("11211"))) => format!("{host}-"),
        (Mode::Evcache, (host, _)) => format!("{host}/{}-", span.node.name),
        _ => name_and_hyphen(span),
    };
    CirclePlan::new(each(points / 4), Labels::new(stem, Md5Words(4))).build(setup)
}

fn seed(setup: &Setup) -> Result<u64> {
    let (text, is_seeded) = (setup.option(&SEED), setup.option(&SEEDED));
    ensure!(is_seeded || text.is_empty(), "the option `seed` is given, but `seeded` is false");
    Ok(if is_seeded { xxh3_64(text.as_bytes()) } else { 0 })
}

/// XXH3-64 with a seed.
struct Seeded(u64);

impl KeyRule for Seeded {
    type Position = u64;

    #[inline]
    fn position(&self, key: &[u8]) -> u64 {
        if self.0 == 0 { xxh3_64(key) } else { xxh3_64_with_seed(key, self.0) }
    }

    fn space(&self) -> Space {
        Space::new(format!("XXH3 from {}", self.0), u64::MAX)
    }
}

struct LowHalf(Seeded);

impl KeyRule for LowHalf {
    type Position = u32;

    #[inline]
    fn position(&self, key: &[u8]) -> u32 {
        self.0.position(key) as u32
    }

    fn space(&self) -> Space {
        Space { last: u32::MAX.into(), ..self.0.space().altered("low half") }
    }
}

#[derive(Debug)]
enum Filter {
    /// Unlike Redis's, a tag may be empty.
    Tags([u8; 2]),
    Stop(String),
}

fn filtered<R>(setup: &Setup, rule: R) -> Result<Tagged<R, Filter>> {
    let (brackets, stop) = (hash_tag::brackets(setup)?, setup.option(&HASH_STOP));
    ensure!(
        matches!(stop.len(), 0 | 2..=5),
        "the option `hash_stop` cannot be {stop:?}: it takes two to five bytes, such as \"|#|\""
    );
    ensure!(
        brackets.is_none() || stop.is_empty(),
        "a pool has one filter, so give either the option `hash_tag` or `hash_stop`"
    );
    let stop = (!stop.is_empty()).then(|| Filter::Stop(stop.into()));
    Ok(Tagged { rule, tags: brackets.map(Filter::Tags).or(stop) })
}

impl TagRule for Filter {
    #[inline]
    fn tag<'k>(&self, key: &'k [u8]) -> &'k [u8] {
        match self {
            &Self::Tags([open, close]) => {
                let rest = find(key, open).map(|at| &key[at + 1..]);
                rest.and_then(|rest| Some(&rest[..find(rest, close)?])).unwrap_or(key)
            }
            Self::Stop(stop) => before(key, stop.as_bytes()),
        }
    }
}
