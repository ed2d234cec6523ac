//! Ruby's Dalli: SHA-1 points, CRC-32 keys, and a search that goes downward.

use md5::Md5;
use sha1::{Digest, Sha1};

use super::parts::md5_ring::{self, Count};
use super::prelude::*;
use crate::lookup::Continuum;
use crate::node::{split_port, without_brackets};

pub const SCHEME: Scheme = Scheme {
    options: &[OptionSpec::flag("failover", true, "try other nodes when the chosen one is down")],
    weights: Weights::whole_from(0),
    conventions: Conventions::FAILS_OVER,
    ..Scheme::new("dalli", "the Ruby gem dalli; Rails' mem_cache_store", build)
};

const LONGEST_KEY: usize = 250;
const KEPT_OF_LONG_KEY: usize = 212;

fn stem(member: &Member) -> String {
    match split_port(&member.name) {
        _ if member.name.starts_with('/') => format!("{}:", member.name),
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

fn build(pool: &Pool) -> Built {
    let points = match pool.members[..] {
        [only] => Points(vec![(0, only.owner)]),
        _ => Labels::points(
            &md5_ring::labels(&pool.members, Count::Exact { average: 160 }, stem),
            |labels, out| {
                for (out, digest) in out.iter_mut().zip(labels.iter().map(Sha1::digest)) {
                    *out = u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]);
                }
            },
        )?,
    };
    let ring = Route { hash: DalliKey, lookup: points.last_hides_equals().at_or_below() };
    Ok(Box::new(Failover::new(ring, pool, pool.options.flag("failover").then_some(retry))))
}

fn retry(ring: &Route<DalliKey, Continuum<u32>>, key: &[u8], down: &Down) -> Option<Owner> {
    let owner = |number| ring.lookup.owner(hash_behind(itoa::Buffer::new().format(number), key));
    (0..19).map(owner).find(|&owner| down.is_live(owner))
}

/// The start of a key that has too many characters. Bytes that are not UTF-8 count one each.
fn kept_start(key: &[u8]) -> Option<&[u8]> {
    key.get(LONGEST_KEY)?;
    let Ok(text) = str::from_utf8(key) else { return Some(&key[..KEPT_OF_LONG_KEY]) };
    text.chars().nth(LONGEST_KEY)?;
    text.char_indices().nth(KEPT_OF_LONG_KEY).map(|(end, _)| &key[..end])
}

fn hash_behind(number: &str, key: &[u8]) -> u32 {
    let mut crc = crc32fast::Hasher::new();
    crc.update(number.as_bytes());
    match kept_start(key) {
        None => crc.update(key),
        Some(start) => {
            crc.update(start);
            crc.update(b":md5:");
            for byte in Md5::digest(key) {
                crc.update(
                    &[byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]),
                );
            }
        }
    }
    crc.finalize()
}

struct DalliKey;

impl KeyHash for DalliKey {
    type Position = u32;

    #[inline]
    fn hash(&self, key: &[u8]) -> u32 {
        hash_behind("", key)
    }

    fn accepts(&self, key: &[u8]) -> bool {
        !key.is_empty()
    }

    fn space(&self) -> Space {
        Hash32::Crc32.space().prepared("dalli")
    }
}
