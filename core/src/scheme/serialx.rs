//! serialx/hashring since July 2020: one point, a whole MD5, for each unit of weight.

use super::common::label_counts::name_and_hyphen;
use super::prelude::*;
use crate::hash::lanes::read_batch;
use crate::hash::md5::{self, Md5};

pub const SCHEME: Scheme = Scheme {
    weights: Weights::whole_from(0),
    repeats: true,
    ..Scheme::new("serialx", "the Go package github.com/serialx/hashring, from July 2020", build)
};

fn build(setup: &Setup) -> Built {
    let sources = Source::each(&setup.members_weighted_by_name(), |member| member.weight as u64);
    let plan = CirclePlan::new(sources, Labels::new(name_and_hyphen, SignedPair));
    Parts::new(setup, SignedPair, plan.search(Search::Above).skipping_down(setup).build(setup)?)
        .finish()
}

/// An MD5 digest, in the order of two little-endian signed 64-bit integers.
struct SignedPair;

fn in_order(words: [u32; 4]) -> u128 {
    const SIGN: u32 = 1 << 31;
    let ranked = [words[1] ^ SIGN, words[0], words[3] ^ SIGN, words[2]];
    ranked.into_iter().fold(0, |position, word| position << 32 | u128::from(word))
}

impl KeyRule for SignedPair {
    type Position = u128;

    fn position(&self, key: &[u8]) -> u128 {
        in_order(md5::digest(key))
    }

    fn positions(&self, keys: &[&[u8]], out: &mut [u128; BATCH]) {
        read_batch(&Md5, keys, out, in_order);
    }

    fn space(&self) -> Space {
        Space::new("MD5 as a signed pair", u128::MAX)
    }
}
