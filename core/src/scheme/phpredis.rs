//! The `RedisArray` class of phpredis: equal slices of the hash range, or ketama's points.

use super::common::label_counts::{Count, name_and_hyphen, sources};
use super::prelude::*;
use crate::hash::crc::Crc32;
use crate::hash::lanes::{Kernel, read_batch};
use crate::hash::md5::Md5;
use crate::hash::sha::{Sha1, Sha256};
use crate::key::{Mixed, TagRule, Tagged, find};
use crate::table::Slices;
use crate::table::circle::LabelHash;

const ALGORITHM: Choice<Algorithm> = Choice::new(
    "algorithm",
    &[
        ("none", Algorithm::None),
        ("md5", Algorithm::Md5),
        ("sha1", Algorithm::Sha1),
        ("sha256", Algorithm::Sha256),
        ("crc32b", Algorithm::Crc32b),
    ],
    "RedisArray's algorithm",
);

pub const SLICES: Scheme = Scheme {
    options: &[ALGORITHM.spec()],
    weights: Weights::Equal,
    repeats: true,
    order: Order::Places,
    conventions: Conventions { hashes_prefix: false, ..Conventions::TAGS_AND_URLS },
    ..Scheme::new("phpredis", "PHP's RedisArray class (phpredis) with its default settings", slices)
};

pub const CONSISTENT: Scheme = Scheme {
    name: "phpredis-consistent",
    matches: "PHP's RedisArray class (phpredis) with 'consistent' => true",
    build: consistent,
    order: Order::Ties,
    ..SLICES
};

/// The bytes in the program's buffer for a label, its closing NUL included.
const LABEL_BUFFER: usize = 64;
const LONGEST_NAME: usize = LABEL_BUFFER - "-39".len();

fn slices(setup: &Setup) -> Built {
    let rule = Mixed {
        rule: setup.option(&ALGORITHM),
        mix: |hash: u32| !hash,
        name: "inverted",
        last: u32::MAX.into(),
    };
    assemble(setup, rule, Slices::new(&setup.list.firsts))
}

fn consistent(setup: &Setup) -> Built {
    if let Some(node) = setup.list.nodes.iter().find(|node| node.name.len() > LONGEST_NAME) {
        return Err(invalid!(
            "node {:?} has a name of {} bytes: phpredis-consistent takes up to {LONGEST_NAME}, since \
             RedisArray hashes stray memory for a longer one",
            node.name,
            node.name.len()
        ));
    }
    let labels = Labels::new(name_and_hyphen, BufferedMd5);
    let circle =
        CirclePlan::new(sources(&setup.members(), Count::Fixed(40)), labels).build(setup)?;
    assemble(setup, setup.option(&ALGORITHM), circle)
}

fn assemble(setup: &Setup, rule: impl KeyRule<Position = u32>, table: impl Table<u32>) -> Built {
    Parts::new(setup, Tagged { rule, tags: Some(EvenIfEmpty) }, table)
        .failover(Failover::Nowhere)
        .finish()
}

/// Ketama's points, of labels whose last byte is a NUL if they fill the buffer.
struct BufferedMd5;

impl LabelHash for BufferedMd5 {
    type Position = u32;

    fn points_per_label(&self) -> usize {
        4
    }

    fn append(&self, labels: &[&[u8]], positions: &mut Vec<u32>) {
        let cut = |label: &&[u8]| {
            (label.len() == LABEL_BUFFER).then(|| [&label[..LABEL_BUFFER - 1], b"\0"].concat())
        };
        let cuts: Vec<_> = labels.iter().map(cut).collect();
        let labels = labels.iter().zip(&cuts).map(|(&label, cut)| cut.as_deref().unwrap_or(label));
        Md5Words(4).append(&labels.collect::<Vec<_>>(), positions);
    }
}

/// The first braces, even with nothing between them. Being C's, the searches stop at a NUL.
#[derive(Debug)]
struct EvenIfEmpty;

impl TagRule for EvenIfEmpty {
    #[inline]
    fn tag<'k>(&self, key: &'k [u8]) -> &'k [u8] {
        let tag = || {
            let start = find(key, b'{')? + 1;
            let end = start + find(&key[start..], b'}')?;
            find(&key[..end], 0).is_none().then(|| &key[start..end])
        };
        tag().unwrap_or(key)
    }
}

#[derive(Clone, Copy, Debug)]
enum Algorithm {
    /// A CRC-32 without its last step, which inverts every bit.
    None,
    Md5,
    Sha1,
    Sha256,
    Crc32b,
}

/// A digest's first eight bytes, as little-endian words, modulo 2^32 - 1.
fn reduced([low, high]: [u32; 2]) -> u32 {
    ((u64::from(low) + u64::from(high)) % u64::from(u32::MAX)) as u32
}

fn of_md5([low, high, ..]: [u32; 4]) -> u32 {
    reduced([low, high])
}

fn of_big_endian<const WORDS: usize>(words: [u32; WORDS]) -> u32 {
    reduced([0, 1].map(|place| words.get(place).map_or(0, |word| word.swap_bytes())))
}

impl KeyRule for Algorithm {
    type Position = u32;

    #[inline]
    fn position(&self, key: &[u8]) -> u32 {
        match self {
            Self::None => !Hash32::Crc32.hash(key),
            Self::Md5 => of_md5(Md5.one(key)),
            Self::Sha1 => of_big_endian(Sha1.one(key)),
            Self::Sha256 => of_big_endian(Sha256.one(key)),
            Self::Crc32b => of_big_endian(Crc32.one(key)),
        }
    }

    fn positions(&self, keys: &[&[u8]], out: &mut [u32; BATCH]) {
        match self {
            Self::None => read_batch(&Crc32, keys, out, |[crc]| !crc),
            Self::Md5 => read_batch(&Md5, keys, out, of_md5),
            Self::Sha1 => read_batch(&Sha1, keys, out, of_big_endian),
            Self::Sha256 => read_batch(&Sha256, keys, out, of_big_endian),
            Self::Crc32b => read_batch(&Crc32, keys, out, of_big_endian),
        }
    }

    fn space(&self) -> Space {
        Space::new("RedisArray", u32::MAX).altered(self)
    }
}
