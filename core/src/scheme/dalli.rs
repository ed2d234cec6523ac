//! Ruby's Dalli: SHA-1 points, CRC-32 keys, and a search that goes downward.

use md5::{Digest, Md5};

use super::common::label_counts::{Count, sources};
use super::prelude::*;
use crate::hash::crc::Crc32;
use crate::node::{split_port, without_brackets};

const FAILOVER: Flag = Flag::new("failover", true, "try other nodes when the chosen one is down");

pub const SCHEME: Scheme = Scheme {
    options: &[FAILOVER.spec()],
    repeats: true,
    weights: Weights::whole_from(0),
    conventions: Conventions::FAILS_OVER,
    ..Scheme::new("dalli", "the Ruby gem dalli; Rails' mem_cache_store", build)
};

const LONGEST_KEY: usize = 250;
const KEPT_OF_LONG_KEY: usize = 212;

fn stem(Span { node, .. }: &Span) -> String {
    match split_port(&node.name) {
        _ if node.name.starts_with('/') => format!("{}:", node.name),
        (host, port) => {
            let port = port.unwrap_or("11211");
            // Ruby reads a number with a leading zero as octal.
            let octal =
                port.strip_prefix('0').and_then(|digits| u32::from_str_radix(digits, 8).ok());
            format!(
                "{}:{}:",
                without_brackets(host),
                octal.map_or(port.into(), |port| port.to_string())
            )
        }
    }
}

fn build(setup: &Setup) -> Built {
    // A lone node takes every key, whatever its weight.
    let count = if setup.len() == 1 { Count::Fixed(1) } else { Count::Exact { average: 160 } };
    let plan = CirclePlan::new(sources(&setup.members(), count), Labels::new(stem, Hash32::Sha1));
    let circle = plan.search(Search::AtOrBelow).ties(Ties::LastOnly).build(setup)?;
    Parts::new(setup, DalliKey, circle)
        .failover(Failover::retry_if(setup.option(&FAILOVER), retry))
        .finish()
}

fn retry(ring: &Route<DalliKey, Arc<Circle<u32>>>, key: &[u8], down: &Down) -> Option<NodeIndex> {
    let node = |number| ring.table.node(hash_behind(itoa::Buffer::new().format(number), key));
    (0..19).map(node).find(|&node| down.is_live(node))
}

/// The start of a key that has too many characters. Bytes that are not UTF-8 count one each.
fn kept_start(key: &[u8]) -> Option<&[u8]> {
    key.get(LONGEST_KEY)?;
    let Ok(text) = str::from_utf8(key) else { return Some(&key[..KEPT_OF_LONG_KEY]) };
    text.chars().nth(LONGEST_KEY)?;
    text.char_indices().nth(KEPT_OF_LONG_KEY).map(|(end, _)| &key[..end])
}

fn hash_behind(number: &str, key: &[u8]) -> u32 {
    let crc = number.bytes().fold(0, Crc32::append);
    let Some(start) = kept_start(key) else { return Crc32::resume(crc, key) };
    let digits = Md5::digest(key).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    let tail = b":md5:".iter().chain(digits.map(|digit| &b"0123456789abcdef"[usize::from(digit)]));
    tail.copied().fold(Crc32::resume(crc, start), Crc32::append)
}

struct DalliKey;

impl KeyRule for DalliKey {
    type Position = u32;

    #[inline]
    fn position(&self, key: &[u8]) -> u32 {
        hash_behind("", key)
    }

    fn positions(&self, keys: &[&[u8]], out: &mut [u32; BATCH]) {
        Hash32::Crc32.positions(keys, out);
        for (out, key) in out.iter_mut().zip(keys).filter(|(_, key)| key.len() > LONGEST_KEY) {
            *out = self.position(key);
        }
    }

    fn accepts(&self, key: &[u8]) -> bool {
        !key.is_empty()
    }

    fn space(&self) -> Space {
        Hash32::Crc32.space().altered("dalli")
    }
}
