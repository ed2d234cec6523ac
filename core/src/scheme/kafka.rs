//! The partitioners of Kafka's three main producers. The nodes are a topic's partitions, in order.

use super::prelude::*;
use crate::hash::bytewise::{Fnv, Fnv1a};
use crate::hash::lanes::{Kernel, read_batch};
use crate::hash::murmur2::Murmur2;
use crate::key::NonEmpty;

/// How a key becomes the number whose remainder is its partition.
#[derive(Clone, Copy, Debug)]
enum Partitioner {
    Crc32,
    /// With its top bit cleared.
    Murmur2,
    /// The absolute value, as a signed number.
    Fnv1a,
    /// With its top bit cleared.
    ReferenceFnv1a,
}

const MURMUR: Murmur2 = Murmur2 { seed: 0x9747_b28c, seed_per_byte: 0 };
const FNV: Fnv1a = Fnv1a(Fnv::of_32_bits(Char::Unsigned));

/// `None` is CRC-32, but for the empty key, which goes to a random partition.
const LIBRDKAFKA_PARTITIONER: Choice<Option<Partitioner>> = Choice::new(
    "partitioner",
    &[
        ("consistent_random", None),
        ("consistent", Some(Partitioner::Crc32)),
        ("murmur2", Some(Partitioner::Murmur2)),
        ("murmur2_random", Some(Partitioner::Murmur2)),
        ("fnv1a", Some(Partitioner::Fnv1a)),
        ("fnv1a_random", Some(Partitioner::Fnv1a)),
    ],
    "the topic setting partitioner",
);
const SARAMA_PARTITIONER: Choice<Partitioner> = Choice::new(
    "partitioner",
    &[
        ("hash", Partitioner::Fnv1a),
        ("reference", Partitioner::ReferenceFnv1a),
        ("crc32", Partitioner::Crc32),
        ("murmur2", Partitioner::Murmur2),
    ],
    "the constructor in Config.Producer.Partitioner",
);

pub const JAVA: Scheme = Scheme {
    weights: Weights::Equal,
    order: Order::Places,
    ..Scheme::new("kafka", "Kafka's Java producer; kafka-python", |setup| {
        assemble(setup, Partitioner::Murmur2)
    })
};

pub const LIBRDKAFKA: Scheme = Scheme {
    name: "librdkafka",
    matches: "Kafka producers built on librdkafka: Confluent's clients, Rust's rdkafka, kcat",
    build: |setup| match setup.option(&LIBRDKAFKA_PARTITIONER) {
        Some(partitioner) => assemble(setup, partitioner),
        None => assemble(setup, NonEmpty(Partitioner::Crc32)),
    },
    options: &[LIBRDKAFKA_PARTITIONER.spec()],
    ..JAVA
};

pub const SARAMA: Scheme = Scheme {
    name: "sarama",
    matches: "the Go Kafka client Sarama",
    build: |setup| assemble(setup, setup.option(&SARAMA_PARTITIONER)),
    options: &[SARAMA_PARTITIONER.spec()],
    ..JAVA
};

fn assemble(setup: &Setup, key: impl KeyRule<Position = u32>) -> Built {
    Parts::new(setup, key, Modulo::new(setup.list.firsts.clone()))
        .failover(Failover::Nowhere)
        .finish()
}

fn cleared([hash]: [u32; 1]) -> u32 {
    hash & 0x7fff_ffff
}

fn absolute([hash]: [u32; 1]) -> u32 {
    hash.cast_signed().unsigned_abs()
}

impl KeyRule for Partitioner {
    type Position = u32;

    #[inline(always)]
    fn position(&self, key: &[u8]) -> u32 {
        match self {
            Self::Crc32 => Hash32::Crc32.position(key),
            Self::Murmur2 => cleared(MURMUR.one(key)),
            Self::Fnv1a => absolute(FNV.one(key)),
            Self::ReferenceFnv1a => cleared(FNV.one(key)),
        }
    }

    fn positions(&self, keys: &[&[u8]], out: &mut [u32; BATCH]) {
        match self {
            Self::Crc32 => Hash32::Crc32.positions(keys, out),
            Self::Murmur2 => read_batch(&MURMUR, keys, out, cleared),
            Self::Fnv1a => read_batch(&FNV, keys, out, absolute),
            Self::ReferenceFnv1a => read_batch(&FNV, keys, out, cleared),
        }
    }

    fn space(&self) -> Space {
        let last: u32 = match self {
            Self::Crc32 => return Hash32::Crc32.space(),
            Self::Fnv1a => 1 << 31,
            Self::Murmur2 | Self::ReferenceFnv1a => (1 << 31) - 1,
        };
        Space::new("Kafka's partitioner", last).altered(self)
    }
}
