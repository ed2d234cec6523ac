//! The PECL `memcache` extension, under both of its hash strategies.

use std::collections::HashSet;

use super::parts::weighted_slots;
use super::prelude::*;
use crate::lookup::Residues;
use crate::node::{split_port, without_leading_zeros};
use crate::placement::Replicas;

const HASHES: [(&str, Hash32); 2] = [("crc32", Hash32::Crc32), ("fnv", Hash32::Fnv1a)];

pub const CONSISTENT: Scheme = Scheme {
    options: &[
        OptionSpec::choice("hash", "crc32", &HASHES, "memcache.hash_function"),
        OptionSpec::text("prefix", "memcache.prefix_static_key"),
        OptionSpec::flag("allow_failover", true, "memcache.allow_failover"),
        OptionSpec::number(
            "max_failover_attempts",
            20,
            [1, 10_000],
            "memcache.max_failover_attempts",
        ),
        OptionSpec::flag("session", false, "keys are session ids, stored by the session handler"),
    ],
    searched: &[("hash", &[]), ("session", &[])],
    repeats: true,
    conventions: Conventions {
        mends_keys: true,
        socket_mark: "unix://",
        ..Conventions::FAILS_OVER
    },
    ..Scheme::new(
        "php-memcache",
        "PHP's Memcache class (no d), with memcache.hash_strategy=consistent",
        |pool| Ok(place(pool, buckets(pool)?, false)),
    )
};

pub const STANDARD: Scheme = Scheme {
    name: "php-memcache-standard",
    matches: "PHP's Memcache class (no d), with memcache.hash_strategy=standard",
    build: |pool| Ok(place(pool, slots(pool), true)),
    order: Order::WeightedPlaces,
    ..CONSISTENT
};

const BUCKETS: usize = 1024;
const BUCKET_STEP: u32 = u32::MAX / BUCKETS as u32;
const LONGEST_KEY: usize = 250;
/// The extension would draw for ever for a session copy that it cannot reach.
const MOST_SESSION_DRAWS: u32 = 1 << 16;

fn label(name: &str) -> String {
    match split_port(name) {
        (host, Some(port)) => format!("{host}:{}", without_leading_zeros(port)),
        (socket, None) if socket.starts_with("unix://") => format!("{socket}:0"),
        (host, None) => format!("{host}:11211"),
    }
}

/// Each bucket belongs to the first point at or above its position, so only the lowest point
/// between two positions matters and the rest are never stored.
fn buckets(pool: &Pool) -> Result<Vec<Owner>> {
    let hash = pool.options.choice("hash", &HASHES);
    let labels: Vec<_> = (pool.members.iter())
        .map(|member| Labels {
            owner: member.owner,
            stem: label(&member.name) + "-",
            count: 160 * member.weight as u64,
        })
        .collect();
    crate::limits::check_points(labels.iter().map(|labels| labels.count))?;
    let mut lowest: [Option<(u32, Owner)>; BUCKETS + 1] = [None; _];
    Labels::in_batches(&labels, |labels, owners| {
        for (point, &owner) in labels.iter().map(|label| hash.hash(label)).zip(owners) {
            let lowest = &mut lowest[(point / BUCKET_STEP) as usize];
            if lowest.is_none_or(|(lowest, _)| point < lowest) {
                *lowest = Some((point, owner));
            }
        }
    });
    let ring = Points(lowest.into_iter().flatten().collect()).at_or_above();
    Ok((0..BUCKETS as u32).map(|bucket| ring.owner(bucket * BUCKET_STEP)).collect())
}

/// The node for every value of the 15-bit hash, of which 0 counts as 1.
fn slots(pool: &Pool) -> Vec<Owner> {
    let slots = weighted_slots::slots(pool);
    let mut owners: Vec<_> =
        slots.iter().copied().cycle().take(weighted_slots::REACHABLE).collect();
    if let [zero, one, ..] = &mut owners[..] {
        *zero = *one;
    }
    owners
}

/// Whether any byte is a space or below, eight at a time.
#[inline]
fn has_blanks(key: &[u8]) -> bool {
    let Some(last) = key.last_chunk() else { return key.iter().any(|&byte| byte <= b' ') };
    let borrows = |&bytes: &[u8; 8]| {
        let word = u64::from_ne_bytes(bytes);
        word.wrapping_sub(u64::from_ne_bytes([b' ' + 1; 8])) & !word & u64::from_ne_bytes([0x80; 8])
    };
    key.as_chunks().0.iter().chain([last]).any(|bytes| borrows(bytes) != 0)
}

struct PhpKey {
    hash: Hash32,
    prefix: String,
    session: bool,
    fifteen_bits: bool,
}

impl PhpKey {
    /// The position of the prepared key, or of one of the draws that follow it.
    #[inline]
    fn position(&self, key: &[u8], draw: Option<u32>) -> u32 {
        let plain = key.len() <= LONGEST_KEY && !has_blanks(key);
        let hash = if plain && draw.is_none() && self.prefix.is_empty() {
            self.hash.hash(key)
        } else {
            self.hash_prepared(key, draw)
        };
        if self.fifteen_bits { hash >> 16 & 0x7fff } else { hash }
    }

    fn hash_prepared(&self, key: &[u8], draw: Option<u32>) -> u32 {
        let mut text = [b'-'; LONGEST_KEY + "-4294967295".len()];
        let mut len = 0;
        for part in [self.prefix.as_bytes(), key] {
            for (out, &byte) in text[len..LONGEST_KEY].iter_mut().zip(part) {
                *out = if byte <= b' ' { b'_' } else { byte };
            }
            len = (len + part.len()).min(LONGEST_KEY);
        }
        if let Some(draw) = draw {
            let mut digits = itoa::Buffer::new();
            let digits = digits.format(draw).as_bytes();
            text[len + 1..][..digits.len()].copy_from_slice(digits);
            len += 1 + digits.len();
        }
        self.hash.hash(&text[..len])
    }
}

impl KeyHash for PhpKey {
    type Position = u32;

    #[inline]
    fn hash(&self, key: &[u8]) -> u32 {
        self.position(key, self.session.then_some(0))
    }

    fn accepts(&self, key: &[u8]) -> bool {
        !key.is_empty()
    }

    fn space(&self) -> Space {
        let last = if self.fifteen_bits { 0x7fff } else { u32::MAX.into() };
        Space { last, ..self.hash.space() }.prepared(("php", &self.prefix, self.session))
    }
}

type Table = Route<PhpKey, Residues>;

fn draw(table: &Table, key: &[u8], number: u32) -> Owner {
    table.lookup.owner(table.hash.position(key, Some(number)))
}

fn place(pool: &Pool, owners: Vec<Owner>, fifteen_bits: bool) -> Box<dyn Placement> {
    let options = pool.options;
    let (session, attempts) =
        (options.flag("session"), options.number("max_failover_attempts") as u32);
    let reachable = if session { owners.iter().collect::<HashSet<_>>().len() } else { 0 };
    let hash = PhpKey {
        hash: options.choice("hash", &HASHES),
        prefix: options.text("prefix").into(),
        session,
        fifteen_bits,
    };
    let retry = move |table: &Table, key: &[u8], down: &Down| {
        (0..attempts).map(|number| draw(table, key, number)).find(|&owner| down.is_live(owner))
    };
    let retries = options.flag("allow_failover") && !session && !pool.live().is_empty();
    let placement = Failover::new(
        Route { hash, lookup: Residues::new(owners) },
        pool,
        retries.then_some(retry),
    );
    Box::new(Replicating::new(placement, move |placement, key, replicas| {
        if session {
            session_copies(&placement.first, key, reachable, replicas)
        } else {
            copies(&placement.first, key, placement.get(key), attempts, replicas)
        }
    }))
}

/// `memcache.redundancy`: each further copy gets one draw, and more while attempts remain.
fn copies(table: &Table, key: &[u8], first: Owner, attempts: u32, replicas: &mut Replicas) -> Walk {
    if first == NOBODY {
        return Walk::Break(());
    }
    replicas.count(first)?;
    let mut draws = 0;
    for _ in 1..replicas.wanted() {
        let owner = loop {
            let owner = draw(table, key, draws);
            draws += 1;
            if !replicas.contains(owner) || draws >= attempts {
                break owner;
            }
        };
        replicas.count(owner)?;
    }
    Walk::Continue(())
}

/// `memcache.session_redundancy`: the first distinct nodes drawn, down ones included.
fn session_copies(table: &Table, key: &[u8], reachable: usize, replicas: &mut Replicas) -> Walk {
    let mut unmet = if table.hash.accepts(key) { reachable } else { 0 };
    for number in 0..MOST_SESSION_DRAWS {
        if unmet == 0 {
            break;
        }
        let owner = draw(table, key, number);
        unmet -= usize::from(!replicas.contains(owner));
        replicas.count(owner)?;
    }
    Walk::Continue(())
}
