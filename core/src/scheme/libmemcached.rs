//! libmemcached's three distributions, as PHP's `Memcached` class and pylibmc use them.

use super::common::label_counts::{Count, sources};
use super::common::unsigned_char::{self, UNSIGNED_CHAR};
use super::prelude::*;
use crate::key::{Rewrite, RewriteBuffer, Rewritten};
use crate::members::NodeList;
use crate::node::{split_port, without_brackets, without_leading_zeros};

const HASH: Choice<Hash32> = Choice::new(
    "hash",
    &[
        ("default", Hash32::OneAtATime(Char::Signed)),
        ("md5", Hash32::Md5),
        ("crc", Hash32::Crc15),
        ("fnv1_32", Hash32::Fnv1(Char::Signed)),
        ("fnv1a_32", Hash32::Fnv1a(Char::Signed)),
        ("fnv1_64", Hash32::Fnv1Wide(Char::Signed)),
        ("fnv1a_64", Hash32::Fnv1aWide(Char::Signed)),
        ("murmur", Hash32::Murmur2),
        ("murmur3", Hash32::Murmur3),
        ("jenkins", Hash32::Lookup3),
    ],
    "OPT_HASH",
);
const HASH_WITH_MD5_AS_DEFAULT: Choice<Hash32> = HASH.with_default(1);
const PREFIX: Text = Text::new("prefix", "OPT_PREFIX_KEY");
const HASH_WITH_PREFIX: Flag = Flag::new("hash_with_prefix", false, "OPT_HASH_WITH_PREFIX_KEY");

pub const WEIGHTED: Scheme = Scheme {
    options: &[
        HASH_WITH_MD5_AS_DEFAULT.spec(),
        PREFIX.spec(),
        HASH_WITH_PREFIX.spec(),
        UNSIGNED_CHAR,
    ],
    weights: Weights::WholeOrZero,
    repeats: true,
    conventions: Conventions::ADDRESSES,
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
    options: &[HASH.spec(), PREFIX.spec(), HASH_WITH_PREFIX.spec(), UNSIGNED_CHAR],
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

fn stem(span: &Span) -> String {
    let (host, port) = split_port(&span.node.name);
    let (host, socket) = (without_brackets(host), host.starts_with('/'));
    match port.map_or("0", without_leading_zeros) {
        "0" if !socket => format!("{host}-"),
        "11211" => format!("{host}-"),
        port => format!("{host}:{port}-"),
    }
}

/// An ejected node is left out, and the others' counts are taken afresh.
fn weighted(setup: &Setup) -> Built {
    assemble(setup, |setup| {
        CirclePlan::new(sources(&setup.live(), Count::Single), Labels::new(stem, Md5Words(4)))
            .build(setup)
    })
}

fn consistent(setup: &Setup) -> Built {
    if setup.list.nodes.iter().any(|node| node.weight > 1.0) {
        return weighted(setup);
    }
    assemble(setup, |setup| {
        let labels = Labels::new(stem, unsigned_char::hash(setup, &HASH));
        CirclePlan::new(sources(&setup.live(), Count::Fixed(100)), labels).build(setup)
    })
}

/// There is no failover: a down node's keys have no node.
fn modula(setup: &Setup) -> Built {
    assemble(setup, |setup| {
        let node = |&index: &NodeIndex| if setup.down.contains(index) { UNASSIGNED } else { index };
        Ok(Modulo::new(setup.list.firsts.iter().map(node).collect()))
    })
}

/// `OPT_NUMBER_OF_REPLICAS`: copies go to the next entries in the list, even down or repeated ones.
fn assemble<T: Table<u32>>(setup: &Setup, table: impl Fn(&Setup) -> Result<T>) -> Built {
    let prefix = Some(setup.option(&PREFIX))
        .filter(|text| !text.is_empty() && setup.option(&HASH_WITH_PREFIX));
    let key = Rewritten {
        rule: unsigned_char::hash(setup, &HASH),
        rewrite: prefix.map(|text| Prefix(text.into())),
    };
    // Where a name is repeated, only a table of entries tells which of them the copies follow.
    let of_entries = || {
        table(&setup.over(&NodeList {
            firsts: (0..setup.len() as NodeIndex).collect(),
            ..setup.list.clone()
        }))
    };
    let (entries, list) =
        (setup.list.has_repeats().then(of_entries).transpose()?, setup.list.firsts.clone());
    let parts = Parts::new(setup, key, table(setup)?);
    let copies =
        ReplicaRule::<Route<Rewritten<Hash32, Prefix>, T>>::custom(move |parts, key, replicas| {
            let Route { key: rule, table } = &parts.locator;
            let entry = entries.as_ref().unwrap_or(table).node(rule.position(key));
            if entry == UNASSIGNED {
                return Walk::Break(());
            }
            let (before, from) = list.split_at(entry.into());
            from.iter()
                .chain(before)
                .take(replicas.wanted())
                .try_for_each(|&node| replicas.spend_place_on(node))
        });
    parts.replicas(copies).finish()
}

#[derive(Debug)]
struct Prefix(String);

impl Rewrite for Prefix {
    /// A key that is then longer than memcached allows hashes to 0.
    #[inline]
    fn apply<'a>(&self, key: &'a [u8], buffer: &'a mut RewriteBuffer) -> Option<&'a [u8]> {
        const LONGEST_KEY: usize = 250;
        let joined = buffer[..LONGEST_KEY].get_mut(..self.0.len() + key.len())?;
        joined[..self.0.len()].copy_from_slice(self.0.as_bytes());
        joined[self.0.len()..].copy_from_slice(key);
        Some(joined)
    }
}
