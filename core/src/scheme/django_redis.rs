//! django-redis's `ShardClient`. A name is a whole URL, and its password is hashed with it.

use sha2::Digest;

use super::common::label_counts::{Count, name_and_colon, sources};
use super::prelude::*;
use crate::hash::lanes::{Kernel, read_batch};
use crate::hash::sha::Sha256;
use crate::key::{Joined, PrefixRule, Prefixed};

const PREFIX: Text =
    Text::new("prefix", "what Django puts before a key: KEY_PREFIX:VERSION:, by default :1:");

pub const SCHEME: Scheme = Scheme {
    options: &[PREFIX.spec()],
    weights: Weights::Equal,
    repeats: true,
    conventions: Conventions::TAGS_AND_URLS,
    ..Scheme::new("django-redis", "the PyPI package django-redis with its ShardClient", build)
};

fn build(setup: &Setup) -> Built {
    let labels = Labels::new(name_and_colon, HalfSha256);
    let plan = CirclePlan::new(sources(&setup.members(), Count::Fixed(128)), labels);
    let key = Prefixed { rule: DjangoKey, prefix: setup.option(&PREFIX).into() };
    Parts::new(setup, key, plan.search(Search::AtOrBelow).build(setup)?)
        .failover(Failover::Nowhere)
        .finish()
}

/// The first half of the digest. The second would only order texts that share those 128 bits.
struct HalfSha256;

fn first_half(words: [u32; 8]) -> u128 {
    words[..4].iter().fold(0, |half, &word| half << 32 | u128::from(word))
}

impl KeyRule for HalfSha256 {
    type Position = u128;

    fn position(&self, key: &[u8]) -> u128 {
        first_half(Sha256.one(key))
    }

    fn positions(&self, keys: &[&[u8]], out: &mut [u128; BATCH]) {
        read_batch(&Sha256, keys, out, first_half);
    }

    fn space(&self) -> Space {
        Space::new("HalfSha256", u128::MAX)
    }
}

#[derive(Debug)]
struct DjangoKey;

impl PrefixRule for DjangoKey {
    type Hash = HalfSha256;

    fn hash(&self) -> &HalfSha256 {
        &HalfSha256
    }

    /// The last braces of the first line, even with nothing between them.
    #[inline(always)]
    fn tag(text: Joined) -> Option<Joined> {
        // A forward search is quicker, and rules out most keys.
        text.split_once(b'}')?;
        let line = text.split_once(b'\n').map_or(text, |(line, _)| line);
        Some(line.rsplit_once(b'}')?.0.rsplit_once(b'{')?.1)
    }

    fn position_of_joined(&self, Joined(head, tail): Joined) -> u128 {
        let digest = sha2::Sha256::new_with_prefix(head).chain_update(tail).finalize();
        u128::from_be_bytes(digest.as_chunks().0[0])
    }
}
