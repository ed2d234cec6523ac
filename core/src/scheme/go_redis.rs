//! go-redis's `Ring`: rendezvous hashing, in which only a shard's name (its alias) counts.

use xxhash_rust::xxh64::xxh64;

use super::prelude::*;
use crate::key::{Brackets, Tagged, Xxh64};
use crate::simd::Backend;
use crate::table::{Scoring, Shortlist, Visit};

pub const SCHEME: Scheme = Scheme {
    weights: Weights::Equal,
    fields: &[Field::Alias],
    repeats: true,
    conventions: Conventions::TAGS,
    ..Scheme::new("go-redis", "the Go client go-redis from version 8: redis.Ring", build)
};

const FACTOR: u64 = 0x2545_f491_4f6c_dd1d;
const INVERSE: u64 = 0x5907_1d96_d81e_cd35;
const _: () = assert!(FACTOR.wrapping_mul(INVERSE) == 1);

/// A score is `xorshift(key ^ shard) * FACTOR`. This step is linear, so each side takes it once.
#[inline]
fn xorshift(x: u64) -> u64 {
    let x = x ^ x >> 12;
    let x = x ^ x << 25;
    x ^ x >> 27
}

/// The live shards, each as one point: its number after [`xorshift`].
struct Shards(Arc<Circle<u64>>);

fn build(setup: &Setup) -> Built {
    setup.ensure_distinct(Node::alias_or_name)?;
    let number = Computed::new(|span: &Span, points: &mut Vec<u64>| {
        points.push(xorshift(xxh64(span.node.alias_or_name().as_bytes(), 0)));
    });
    let shards = CirclePlan::new(Source::each(&setup.live(), |_| 1), number).build(setup)?;
    Parts::new(setup, Tagged { rule: Xxh64, tags: Some(Brackets(*b"{}")) }, Shards(shards)).finish()
}

impl Table<u64> for Shards {
    /// Keeps only the highest score, which is half the work of keeping its owner too. Undoing the
    /// score then gives the owner's point.
    #[inline]
    fn node(&self, position: u64) -> NodeIndex {
        // Vectors compare signed numbers. Flipping the key's top bit flips that of every score.
        let key = xorshift(position) ^ 1 << 63;
        let scores = self.0.lists().0.iter().map(|shard| (shard ^ key).wrapping_mul(FACTOR) as i64);
        let highest = Backend::current().run(
            #[inline(always)]
            || scores.fold(i64::MIN, i64::max),
        );
        self.0.node((highest as u64).wrapping_mul(INVERSE) ^ key)
    }

    fn walk(&self, position: u64, visit: Visit) -> Walk {
        self.in_order(xorshift(position), visit)
    }

    fn cost(&self) -> usize {
        self.0.lists().0.len()
    }

    fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }
}

impl Scoring<u64> for Shards {
    fn score_all<const N: usize>(&self, key: u64, shortlist: &mut Shortlist<N>) {
        let (numbers, nodes) = self.0.lists();
        for (number, &node) in numbers.iter().zip(nodes) {
            shortlist.consider(!(number ^ key).wrapping_mul(FACTOR), node, node);
        }
    }
}
