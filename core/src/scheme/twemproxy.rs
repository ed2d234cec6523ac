//! twemproxy's `ketama` and `modula` distributions. A down node is one that `auto_eject_hosts` has ejected.

use std::borrow::Cow;

use super::common::hash_tag::{HASH_TAG, tagged};
use super::common::label_counts::{Count, sources};
use super::common::unsigned_char::{self, UNSIGNED_CHAR};
use super::common::weighted_slots;
use super::prelude::*;
use crate::node::{split_port, without_leading_zeros};

const HASH: Choice<Hash32> = Choice::new(
    "hash",
    &[
        ("fnv1a_64", Hash32::Fnv1aWide(Char::Signed)),
        ("fnv1_64", Hash32::Fnv1Wide(Char::Signed)),
        ("fnv1a_32", Hash32::Fnv1a(Char::Signed)),
        ("fnv1_32", Hash32::Fnv1(Char::Signed)),
        ("md5", Hash32::Md5),
        ("crc32a", Hash32::Crc32),
        ("crc32", Hash32::Crc15),
        ("crc16", Hash32::Crc16Uncut),
        ("one_at_a_time", Hash32::OneAtATime(Char::Signed)),
        ("murmur", Hash32::Murmur2),
        ("hsieh", Hash32::Hsieh(Char::Signed)),
        ("jenkins", Hash32::Lookup3),
    ],
    "the pool's hash",
);

pub const KETAMA: Scheme = Scheme {
    options: &[HASH.spec(), HASH_TAG.spec(), UNSIGNED_CHAR],
    fields: &[Field::Alias],
    repeats: true,
    conventions: Conventions::ADDRESSES,
    ..Scheme::new("twemproxy", "twemproxy (nutcracker) with distribution: ketama", ketama)
};

pub const MODULA: Scheme = Scheme {
    name: "twemproxy-modula",
    matches: "twemproxy (nutcracker) with distribution: modula",
    build: |setup| assemble(setup, Modulo::new(weighted_slots::all(&servers(setup)?)?)),
    order: Order::WeightedPlaces,
    ..KETAMA
};

const LONGEST_LABEL: usize = 272;

fn label(node: &Node) -> Cow<'_, str> {
    match (&node.alias, split_port(&node.name)) {
        (Some(alias), _) => alias.into(),
        _ if node.name.starts_with('/') => format!("{}:", node.name).into(),
        (_, (host, Some(port))) if without_leading_zeros(port) == "11211" => host.into(),
        _ => node.name.as_str().into(),
    }
}

/// The live servers as the program sorts them, which orders slots and settles shared points.
fn servers<'a>(setup: &Setup<'a>) -> Result<Vec<Member<'a>>> {
    setup.ensure_distinct(label)?;
    let mut live = setup.live();
    live.sort_by_cached_key(|member| {
        let label = label(member.node);
        (label.len(), label)
    });
    Ok(live)
}

fn ketama(setup: &Setup) -> Built {
    let labels =
        Labels::new(|span| format!("{}-", label(span.node)), Md5Words(4)).cut_to(LONGEST_LABEL);
    assemble(setup, CirclePlan::new(sources(&servers(setup)?, Count::Single), labels).build(setup)?)
}

fn assemble(setup: &Setup, table: impl Table<u32>) -> Built {
    let key = tagged(setup, ZeroIfEmpty(unsigned_char::hash(setup, &HASH)))?;
    Parts::new(setup, key, table).finish()
}

struct ZeroIfEmpty(Hash32);

impl KeyRule for ZeroIfEmpty {
    type Position = u32;

    #[inline]
    fn position(&self, key: &[u8]) -> u32 {
        if key.is_empty() { 0 } else { self.0.position(key) }
    }

    fn positions(&self, keys: &[&[u8]], out: &mut [u32; BATCH]) {
        self.0.positions(keys, out);
        out.iter_mut().zip(keys).filter(|(_, key)| key.is_empty()).for_each(|(out, _)| *out = 0);
    }

    fn space(&self) -> Space {
        self.0.space()
    }
}
