//! twemproxy's `ketama` distribution. A down node is one that `auto_eject_hosts` has ejected.

use super::parts::md5_ring::{self, Count};
use super::parts::tagged::{HASH_TAG, Tagged};
use super::prelude::*;
use crate::node::{split_port, without_leading_zeros};

const HASHES: [(&str, Hash32); 12] = [
    ("fnv1a_64", Hash32::Fnv1aWide),
    ("fnv1_64", Hash32::Fnv1Wide),
    ("fnv1a_32", Hash32::Fnv1a),
    ("fnv1_32", Hash32::Fnv1),
    ("md5", Hash32::Md5),
    ("crc32a", Hash32::Crc32),
    ("crc32", Hash32::Crc15),
    ("crc16", Hash32::Crc16Uncut),
    ("one_at_a_time", Hash32::OneAtATime),
    ("murmur", Hash32::Murmur2),
    ("hsieh", Hash32::Hsieh),
    ("jenkins", Hash32::Lookup3),
];

pub const SCHEME: Scheme = Scheme {
    options: &[OptionSpec::choice("hash", "fnv1a_64", &HASHES, "the pool's hash"), HASH_TAG],
    searched: &[("hash", &[]), ("hash_tag", &["", "{}"])],
    fields: &["alias"],
    repeats: true,
    ..Scheme::new("twemproxy", "twemproxy (nutcracker) with distribution: ketama", build)
};

const LONGEST_LABEL: usize = 272;

fn label(member: &Member) -> String {
    match (&member.alias, split_port(&member.name)) {
        (Some(alias), _) => alias.clone(),
        _ if member.name.starts_with('/') => format!("{}:", member.name),
        (_, (host, Some(port))) if without_leading_zeros(port) == "11211" => host.into(),
        _ => member.name.clone(),
    }
}

fn build(pool: &Pool) -> Built {
    let hash = Tagged::new(ZeroIfEmpty(pool.options.choice("hash", &HASHES)), pool)?;
    let all: Vec<_> = pool.members.iter().map(label).collect();
    pool.ensure_distinct(all.iter().map(String::as_str))?;
    // The program sorts its servers like this, which decides who wins a shared point.
    let mut live = pool.live();
    live.sort_by_cached_key(|member| (label(member).len(), label(member)));
    let labels = md5_ring::labels(&live, Count::Single, |member| label(member) + "-");
    let points = md5_ring::points_of_cut_labels(&labels, 4, LONGEST_LABEL)?;
    Ok(Box::new(Route { hash, lookup: points.at_or_above() }))
}

struct ZeroIfEmpty(Hash32);

impl KeyHash for ZeroIfEmpty {
    type Position = u32;

    #[inline]
    fn hash(&self, key: &[u8]) -> u32 {
        if key.is_empty() { 0 } else { self.0.hash(key) }
    }

    fn hash_many(&self, keys: &[&[u8]], out: &mut [u32]) {
        self.0.hash_many(keys, out);
        out.iter_mut().zip(keys).filter(|(_, key)| key.is_empty()).for_each(|(out, _)| *out = 0);
    }

    fn space(&self) -> Space {
        self.0.space()
    }
}
