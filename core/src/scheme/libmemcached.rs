//! libmemcached's three distributions, as PHP's `Memcached` class and pylibmc use them.

use super::parts::md5_ring::{self, Count};
use super::prelude::*;
use crate::lookup::Residues;
use crate::node::{split_port, without_brackets, without_leading_zeros};

const HASHES: [(&str, Hash32); 10] = [
    ("default", Hash32::OneAtATime),
    ("md5", Hash32::Md5),
    ("crc", Hash32::Crc15),
    ("fnv1_32", Hash32::Fnv1),
    ("fnv1a_32", Hash32::Fnv1a),
    ("fnv1_64", Hash32::Fnv1Wide),
    ("fnv1a_64", Hash32::Fnv1aWide),
    ("murmur", Hash32::Murmur2),
    ("murmur3", Hash32::Murmur3),
    ("jenkins", Hash32::Lookup3),
];

const fn options(default_hash: &'static str) -> [OptionSpec; 3] {
    [
        OptionSpec::choice("hash", default_hash, &HASHES, "OPT_HASH"),
        OptionSpec::text("prefix", "OPT_PREFIX_KEY"),
        OptionSpec::flag("hash_with_prefix", false, "OPT_HASH_WITH_PREFIX_KEY"),
    ]
}

pub const WEIGHTED: Scheme = Scheme {
    options: &options("md5"),
    searched: &[("hash", &[])],
    weights: Weights::WholeOrZero,
    repeats: true,
    ..Scheme::new(
        "libmemcached",
        "PHP's Memcached class with OPT_LIBKETAMA_COMPATIBLE; pylibmc with ketama_weighted",
        weighted,
    )
};

pub const CONSISTENT: Scheme = Scheme {
    name: "libmemcached-consistent",
    matches: "PHP's Memcached class with DISTRIBUTION_CONSISTENT; pylibmc with ketama",
    build: consistent,
    options: &options("default"),
    ..WEIGHTED
};

pub const MODULA: Scheme = Scheme {
    name: "libmemcached-modula",
    matches: "PHP's Memcached class and pylibmc with their default settings",
    build: modula,
    weights: Weights::Ignored,
    order: Order::Places,
    ..CONSISTENT
};

fn stem(member: &Member) -> String {
    let (host, port) = split_port(&member.name);
    let (host, socket) = (without_brackets(host), host.starts_with('/'));
    match port.map_or("0", without_leading_zeros) {
        "0" if !socket => format!("{host}-"),
        "11211" => format!("{host}-"),
        port => format!("{host}:{port}-"),
    }
}

/// An ejected node is left out, and the others' counts are taken afresh.
fn weighted(pool: &Pool) -> Built {
    with_replicas(pool, |pool| {
        let points = md5_ring::points(&md5_ring::labels(&pool.live(), Count::Single, stem), 4)?;
        Ok(Route { hash: Prefixed::new(pool), lookup: points.at_or_above() })
    })
}

fn consistent(pool: &Pool) -> Built {
    if pool.members.iter().any(|member| member.weight > 1.0) {
        return weighted(pool);
    }
    with_replicas(pool, |pool| {
        let key = Prefixed::new(pool);
        let labels = md5_ring::labels(&pool.live(), Count::Fixed(100), stem);
        let points = Labels::points(&labels, |labels, out| key.hash.hash_many(labels, out))?;
        Ok(Route { hash: key, lookup: points.at_or_above() })
    })
}

/// There is no failover: a down node's keys have no node.
fn modula(pool: &Pool) -> Built {
    with_replicas(pool, |pool| {
        let owners =
            pool.members.iter().map(|member| if member.down { NOBODY } else { member.owner });
        Ok(Route { hash: Prefixed::new(pool), lookup: Residues::new(owners) })
    })
}

/// `OPT_NUMBER_OF_REPLICAS`: copies go to the next entries in the list, even down or repeated ones.
fn with_replicas<P: Placement>(pool: &Pool, place: impl Fn(&Pool) -> Result<P>) -> Built {
    let list: Vec<Owner> = pool.members.iter().map(|member| member.owner).collect();
    let by_entry = pool.by_entry().as_ref().map(&place).transpose()?;
    Ok(Box::new(Replicating::new(place(pool)?, move |placement, key, replicas| {
        let entry = by_entry.as_ref().unwrap_or(placement).get(key);
        let Some((before, from)) =
            list.split_at_checked(entry.into()).filter(|(_, from)| !from.is_empty())
        else {
            return Walk::Break(());
        };
        let mut entries = from.iter().chain(before).take(replicas.wanted());
        entries.try_for_each(|&owner| replicas.count(owner))
    })))
}

const LONGEST_KEY: usize = 250;

struct Prefixed {
    hash: Hash32,
    /// The prefix, if it is hashed.
    prefix: Option<String>,
}

impl Prefixed {
    fn new(pool: &Pool) -> Self {
        let prefix = pool.options.text("prefix");
        let hashed = pool.options.flag("hash_with_prefix") && !prefix.is_empty();
        Self { hash: pool.options.choice("hash", &HASHES), prefix: hashed.then(|| prefix.into()) }
    }

    /// Hashes `N` keys at most behind the prefix. One that is then too long hashes to 0.
    #[inline(never)]
    fn hash_behind<const N: usize>(&self, prefix: &str, keys: &[&[u8]], out: &mut [u32]) {
        let fits = |key: &[u8]| prefix.len() + key.len() <= LONGEST_KEY;
        let mut buffers = [[0; LONGEST_KEY]; N];
        let mut texts: [&[u8]; N] = [b""; N];
        for ((text, buffer), key) in
            texts.iter_mut().zip(&mut buffers).zip(keys).filter(|(_, key)| fits(key))
        {
            let joined = &mut buffer[..prefix.len() + key.len()];
            joined[..prefix.len()].copy_from_slice(prefix.as_bytes());
            joined[prefix.len()..].copy_from_slice(key);
            *text = joined;
        }
        match texts[..keys.len()] {
            [text] => out[0] = self.hash.hash(text),
            ref texts => self.hash.hash_many(texts, out),
        }
        out.iter_mut().zip(keys).filter(|(_, key)| !fits(key)).for_each(|(out, _)| *out = 0);
    }
}

impl KeyHash for Prefixed {
    type Position = u32;

    #[inline(always)]
    fn hash(&self, key: &[u8]) -> u32 {
        let Some(prefix) = &self.prefix else { return self.hash.hash(key) };
        let mut out = [0];
        self.hash_behind::<1>(prefix, &[key], &mut out);
        out[0]
    }

    fn hash_many(&self, keys: &[&[u8]], out: &mut [u32]) {
        const AT_ONCE: usize = 64;
        let Some(prefix) = &self.prefix else { return self.hash.hash_many(keys, out) };
        for (keys, out) in keys.chunks(AT_ONCE).zip(out.chunks_mut(AT_ONCE)) {
            self.hash_behind::<AT_ONCE>(prefix, keys, out);
        }
    }

    fn space(&self) -> Space {
        self.prefix.iter().fold(self.hash.space(), Space::prepared)
    }
}
