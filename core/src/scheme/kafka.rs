//! The partitioners of Kafka's three main producers. The nodes are a topic's partitions, in order.

use super::prelude::*;
use crate::key::NonEmpty;

/// A hash, and what is done about its sign before the remainder is taken.
#[derive(Clone, Copy, Debug)]
struct Partitioner(Hash32, Sign);

#[derive(Clone, Copy, Debug)]
enum Sign {
    Unsigned,
    TopBitCleared,
    AbsoluteValue,
}

const CRC32: Partitioner = Partitioner(Hash32::Crc32, Sign::Unsigned);
const MURMUR2: Partitioner = Partitioner(Hash32::Murmur2Kafka, Sign::TopBitCleared);
const FNV1A: Partitioner = Partitioner(Hash32::Fnv1a(Char::Unsigned), Sign::AbsoluteValue);

/// `None` is [`CRC32`], but for the empty key, which goes to a random partition.
const LIBRDKAFKA_PARTITIONER: Choice<Option<Partitioner>> = Choice::new(
    "partitioner",
    &[
        ("consistent_random", None),
        ("consistent", Some(CRC32)),
        ("murmur2", Some(MURMUR2)),
        ("murmur2_random", Some(MURMUR2)),
        ("fnv1a", Some(FNV1A)),
        ("fnv1a_random", Some(FNV1A)),
    ],
    "the topic setting partitioner",
);
const SARAMA_PARTITIONER: Choice<Partitioner> = Choice::new(
    "partitioner",
    &[
        ("hash", FNV1A),
        ("reference", Partitioner(FNV1A.0, Sign::TopBitCleared)),
        ("crc32", CRC32),
        ("murmur2", MURMUR2),
    ],
    "the constructor in Config.Producer.Partitioner",
);

pub const JAVA: Scheme = Scheme {
    weights: Weights::Equal,
    order: Order::Places,
    ..Scheme::new("kafka", "Kafka's Java producer; kafka-python", |setup| assemble(setup, MURMUR2))
};

pub const LIBRDKAFKA: Scheme = Scheme {
    name: "librdkafka",
    matches: "Kafka producers built on librdkafka: Confluent's clients, Rust's rdkafka, kcat",
    build: |setup| match setup.option(&LIBRDKAFKA_PARTITIONER) {
        Some(partitioner) => assemble(setup, partitioner),
        None => assemble(setup, NonEmpty(CRC32)),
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

impl Sign {
    #[inline(always)]
    fn apply(self, hash: u32) -> u32 {
        match self {
            Self::Unsigned => hash,
            Self::TopBitCleared => hash & 0x7fff_ffff,
            Self::AbsoluteValue => hash.cast_signed().unsigned_abs(),
        }
    }
}

impl KeyRule for Partitioner {
    type Position = u32;

    #[inline(always)]
    fn position(&self, key: &[u8]) -> u32 {
        self.1.apply(self.0.hash(key))
    }

    fn positions(&self, keys: &[&[u8]], out: &mut [u32; BATCH]) {
        self.0.positions(keys, out);
        out.iter_mut().for_each(|hash| *hash = self.1.apply(*hash));
    }

    fn space(&self) -> Space {
        let space = self.0.space();
        match self.1 {
            Sign::Unsigned => space,
            Sign::TopBitCleared => Space { last: (1 << 31) - 1, ..space.altered(self.1) },
            Sign::AbsoluteValue => Space { last: 1 << 31, ..space.altered(self.1) },
        }
    }
}
