//! Jedis's `ShardedJedis`. A shard is known by its alias, or without one by its place in the list.

use super::prelude::*;
use crate::key::{TagRule, Tagged, find};

#[derive(Clone, Copy, Debug)]
enum Hashing {
    Murmur,
    Md5,
}

const HASH: Choice<Hashing> = Choice::new(
    "hash",
    &[("murmur", Hashing::Murmur), ("md5", Hashing::Md5)],
    "Hashing.MURMUR_HASH or Hashing.MD5",
);
const KEY_TAGS: Flag = Flag::new("key_tags", false, "Sharded.DEFAULT_KEY_TAG_PATTERN was given");
const WEIGHT_IN_LABEL: Flag =
    Flag::new("weight_in_label", false, "Jedis is 2.9.3 or older, which matters to named shards");

pub const SCHEME: Scheme = Scheme {
    options: &[HASH.spec(), KEY_TAGS.spec(), WEIGHT_IN_LABEL.spec()],
    weights: Weights::whole_from(0),
    fields: &[Field::Alias],
    repeats: true,
    empty_aliases: true,
    order: Order::Places,
    ..Scheme::new("jedis", "the Java client Jedis: ShardedJedis and JedisSharding", |setup| {
        match setup.option(&HASH) {
            Hashing::Murmur => assemble(setup, Murmur),
            Hashing::Md5 => assemble(setup, Hash32::Md5),
        }
    })
};

fn assemble(setup: &Setup, hash: impl KeyRule + Copy) -> Built {
    let weight_in_label = setup.option(&WEIGHT_IN_LABEL);
    // The seed is the number that the label holds, if it holds one.
    let source = |member: &Member| {
        Source::new(member, 160 * member.weight as u64).seeded(match member.alias {
            None => member.entry.into(),
            Some(_) if weight_in_label => member.weight as u32,
            Some(_) => 0,
        })
    };
    let stem = |&Span { node, seed, .. }: &Span| match &node.alias {
        None => format!("SHARD-{seed}-NODE-"),
        Some(name) if weight_in_label => format!("{name}*{seed}"),
        Some(name) => format!("{name}*"),
    };
    let plan =
        CirclePlan::new(setup.members().iter().map(source).collect(), Labels::new(stem, hash));
    let key = Tagged { rule: hash, tags: setup.option(&KEY_TAGS).then_some(KeyTagPattern) };
    Parts::new(setup, key, plan.ties(Ties::LastOnly).build(setup)?)
        .failover(Failover::Nowhere)
        .finish()
}

#[derive(Clone, Copy)]
struct Murmur;

impl KeyRule for Murmur {
    type Position = u64;

    #[inline]
    fn position(&self, key: &[u8]) -> u64 {
        murmur2::murmur64a(key, 0x1234_abcd)
    }

    fn space(&self) -> Space {
        Space::new("Jedis's MurmurHash64A", u64::MAX)
    }
}

/// Java's pattern `\{(.+?)\}`, in which a dot matches anything but the end of a line.
#[derive(Debug)]
struct KeyTagPattern;

impl TagRule for KeyTagPattern {
    #[inline]
    fn tag<'k>(&self, key: &'k [u8]) -> &'k [u8] {
        const LINE_ENDS: [&str; 5] = ["\n", "\r", "\u{85}", "\u{2028}", "\u{2029}"];
        let ends_a_line = |text: &[u8]| LINE_ENDS.iter().any(|end| text.ends_with(end.as_bytes()));
        let mut rest = key;
        let mut tag = || loop {
            rest = &rest[find(rest, b'{')? + 1..];
            let tag = &rest[..1 + find(rest.get(1..)?, b'}')?];
            match (1..=tag.len()).rfind(|&end| ends_a_line(&tag[..end])) {
                Some(last_line) => rest = &rest[last_line..],
                None => return Some(tag),
            }
        };
        tag().unwrap_or(key)
    }
}
