//! HAProxy's `hash-type consistent`: points from numeric ids, and the nearest point wins.

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr};

use xxhash_rust::xxh32::xxh32;

use super::Capacity;
use super::prelude::*;
use crate::error::invalid;
use crate::hash::mix_haproxy as mix;
use crate::options::Kind;

const HASHES: [(&str, Hash32); 4] = [
    ("sdbm", Hash32::Sdbm),
    ("djb2", Hash32::Djb2),
    ("wt6", Hash32::Wt6),
    ("crc32", Hash32::Crc32),
];

/// What a server's points are numbered from.
#[derive(Clone, Copy, Debug)]
enum Base {
    Id,
    /// The default, by mistake, of releases 3.0 to 3.2.
    MixedId,
    Address,
    AddressAndPort,
}

const BASES: [(&str, Base); 4] = [
    ("id", Base::Id),
    ("id-mixed", Base::MixedId),
    ("addr", Base::Address),
    ("addr-port", Base::AddressAndPort),
];

pub const SCHEME: Scheme = Scheme {
    options: &[
        OptionSpec::choice("hash", "sdbm", &HASHES, "the function on the hash-type line"),
        OptionSpec {
            name: "avalanche",
            kind: Kind::FlagUnless("hash"),
            about: "the word on the hash-type line; off by default if hash is given",
        },
        OptionSpec::choice(
            "hash_key",
            "id",
            &BASES,
            "the servers' hash-key; id-mixed is the default of releases 3.0 to 3.2",
        ),
    ],
    searched: &[("hash", &[]), ("avalanche", &[]), ("hash_key", &[])],
    weights: Weights::Whole { least: 0, most: 256 },
    fields: &["alias"],
    order: Order::Places,
    capacity: Capacity::Dealt,
    ..Scheme::new("haproxy", "HAProxy backends with hash-type consistent", build)
};

/// A node's alias is its id. The others are numbered in list order, around those.
fn ids(pool: &Pool) -> Result<Vec<u32>> {
    let mut taken = HashSet::new();
    let mut explicit = Vec::new();
    for Member { node, .. } in &pool.members {
        let read = |alias: &String| {
            let id = alias.parse::<i32>().ok().filter(|&id| id > 0 && taken.insert(id as u32));
            id.map(i32::cast_unsigned).ok_or_else(|| {
                invalid!("node {:?} has the alias {alias:?}: haproxy takes the server's id, a unique whole number above 0", node.name)
            })
        };
        explicit.push(node.alias.as_ref().map(read).transpose()?);
    }
    let mut counter = 0;
    let number = |id: Option<u32>| {
        counter += 1;
        id.unwrap_or_else(|| {
            while taken.contains(&counter) {
                counter += 1;
            }
            counter
        })
    };
    Ok(explicit.into_iter().map(number).collect())
}

fn first_number(base: Base, id: u32, name: &str) -> Result<u32> {
    let socket = name.parse::<SocketAddr>().ok();
    let address = match base {
        Base::Id => return Ok(id.wrapping_mul(4096)),
        Base::MixedId => return Ok(mix(id)),
        Base::Address => socket.map(|socket| socket.ip()).or(name.parse().ok()).zip(Some(0)),
        Base::AddressAndPort => socket.map(|socket| (socket.ip(), mix(socket.port().into()))),
    };
    match address {
        Some((IpAddr::V4(ip), seed)) => Ok(mix(u32::from_le_bytes(ip.octets()).wrapping_add(seed))),
        Some((IpAddr::V6(ip), seed)) => Ok(xxh32(&ip.octets(), seed)),
        None => Err(invalid!(
            "node {name:?} must be an IP address and port, which this `hash_key` hashes"
        )),
    }
}

fn build(pool: &Pool) -> Built {
    let count = |member: &Member| if member.down { 0 } else { 16 * member.weight as u32 };
    let total =
        crate::limits::check_points(pool.members.iter().map(|member| count(member).into()))?;
    let mut points = Vec::with_capacity(total);
    for (member, id) in pool.members.iter().zip(ids(pool)?) {
        let first = first_number(pool.options.choice("hash_key", &BASES), id, &member.name)?;
        points.extend(
            (0..count(member)).map(|offset| (mix(first.wrapping_add(offset)), member.owner)),
        );
    }
    // Halfway between two points goes to the lower.
    let lookup = Points::sort(points)
        .reaching(|point, next| point.wrapping_add(next.wrapping_sub(point) / 2));
    let hash = pool.options.choice("hash", &HASHES);
    Ok(if pool.options.flag("avalanche") {
        Box::new(Route { hash: Avalanched(hash), lookup })
    } else {
        Box::new(Route { hash, lookup })
    })
}

struct Avalanched(Hash32);

impl KeyHash for Avalanched {
    type Position = u32;

    #[inline]
    fn hash(&self, key: &[u8]) -> u32 {
        mix(self.0.hash(key))
    }

    fn space(&self) -> Space {
        self.0.space().prepared("avalanche")
    }
}
