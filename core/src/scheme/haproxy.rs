//! HAProxy's `hash-type consistent`: points from numeric ids, and the nearest point wins.

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr};

use xxhash_rust::xxh32::xxh32;

use super::common::backups::{self, ALL_BACKUPS};
use super::prelude::*;
use crate::hash::variants::mix_haproxy as mix;
use crate::key::Mixed;
use crate::table::circle::Points;

/// What a server's points are numbered from.
#[derive(Clone, Copy, Debug)]
enum Base {
    Id,
    /// The default, by mistake, of releases 3.0 to 3.2.
    MixedId,
    /// The id with its bytes swapped.
    Id32,
    Guid,
    Address,
    AddressAndPort,
}

const HASH: Choice<Hash32> = Choice::new(
    "hash",
    &[
        ("sdbm", Hash32::Sdbm),
        ("djb2", Hash32::Djb2),
        ("wt6", Hash32::Wt6),
        ("crc32", Hash32::Crc32),
    ],
    "the function on the hash-type line",
);
const AVALANCHE: Flag =
    Flag::new("avalanche", true, "the word on the hash-type line; off by default if hash is given")
        .flipped_by(HASH.spec());
const HASH_KEY: Choice<Base> = Choice::new(
    "hash_key",
    &[
        ("id", Base::Id),
        ("id-mixed", Base::MixedId),
        ("addr", Base::Address),
        ("addr-port", Base::AddressAndPort),
        ("id32", Base::Id32),
        ("guid", Base::Guid),
    ],
    "the servers' hash-key; id-mixed is the default of releases 3.0 to 3.2",
);
const SOURCE: Flag = Flag::new("source", false, "balance source: a key is the client's IP address");

pub const SCHEME: Scheme = Scheme {
    options: &[
        HASH.spec(),
        AVALANCHE.spec(),
        HASH_KEY.spec(),
        ALL_BACKUPS.spec().added_later(),
        SOURCE.spec().added_later(),
    ],
    repeats: true,
    weights: Weights::Whole { least: 0, most: 256 },
    fields: &[Field::Alias, Field::Backup],
    order: Order::Places,
    ..Scheme::new("haproxy", "HAProxy backends with hash-type consistent", build)
};

/// A node's alias is its id. The others are numbered in list order, around those.
fn ids(setup: &Setup) -> Result<Vec<u32>> {
    let mut taken = HashSet::new();
    let mut explicit = Vec::new();
    for node in &setup.list.nodes {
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

fn first_number(base: Base, id: u32, node: &Node) -> Result<u32> {
    let name = &node.name;
    let socket = || name.parse::<SocketAddr>().ok();
    let address = match base {
        Base::Id => return Ok(id.wrapping_mul(4096)),
        Base::MixedId => return Ok(mix(id)),
        Base::Id32 => return Ok(mix(id.swap_bytes())),
        Base::Guid => {
            let missing = || {
                invalid!(
                    "node {name:?} needs its guid as its `alias`, which this `hash_key` hashes"
                )
            };
            return Ok(xxh32(node.alias.as_ref().ok_or_else(missing)?.as_bytes(), 0));
        }
        Base::Address => socket().map(|socket| socket.ip()).or(name.parse().ok()).zip(Some(0)),
        Base::AddressAndPort => socket().map(|socket| (socket.ip(), mix(socket.port().into()))),
    };
    match address {
        Some((IpAddr::V4(ip), seed)) => Ok(mix(u32::from_le_bytes(ip.octets()).wrapping_add(seed))),
        Some((IpAddr::V6(ip), seed)) => Ok(xxh32(&ip.octets(), seed)),
        None => Err(invalid!(
            "node {name:?} must be an IP address and port, which this `hash_key` hashes"
        )),
    }
}

fn points(span: &Span, points: &mut Vec<u32>) {
    points.extend(span.numbers.clone().map(|offset| mix(span.seed.wrapping_add(offset as u32))));
}

/// Moves each point halfway to the next. A position just there goes to the lower.
fn to_midpoints(points: &mut Points<u32>) {
    let mut next = points.positions.first().copied().unwrap_or_default();
    for point in points.positions.iter_mut().rev() {
        next = std::mem::replace(point, point.wrapping_add(next.wrapping_sub(*point) / 2));
    }
}

fn build(setup: &Setup) -> Built {
    let base = setup.option(&HASH_KEY);
    let ids = if matches!(base, Base::Guid) { vec![0; setup.len()] } else { ids(setup)? };
    let seeds = setup.list.nodes.iter().zip(ids).map(|(node, id)| first_number(base, id, node));
    let seeds = seeds.collect::<Result<Vec<_>>>()?;
    let serving = backups::serving(setup);
    let source = |member: &Member| {
        Source::new(member, 16 * member.weight as u64).seeded(seeds[usize::from(member.entry)])
    };
    let sources = serving.iter().map(source).collect();
    let circle =
        CirclePlan::new(sources, Computed::new(points)).skipping_down(setup).build(setup)?;
    let nearest = circle.reshaped(to_midpoints)?;
    match setup.option(&SOURCE) {
        true => assemble(setup, ClientAddress, nearest),
        false => assemble(setup, setup.option(&HASH), nearest),
    }
}

fn assemble(setup: &Setup, hash: impl KeyRule<Position = u32>, nearest: impl Table<u32>) -> Built {
    if !setup.option(&AVALANCHE) {
        return Parts::new(setup, hash, nearest).finish();
    }
    Parts::new(setup, Mixed { rule: hash, mix, name: "avalanche", last: u32::MAX.into() }, nearest)
        .finish()
}

/// The XOR of an address's 32-bit words. HAProxy has no fixed server for any other client.
struct ClientAddress;

impl ClientAddress {
    fn read(key: &[u8]) -> Option<IpAddr> {
        str::from_utf8(key).ok()?.parse().ok()
    }
}

impl KeyRule for ClientAddress {
    type Position = u32;

    fn position(&self, key: &[u8]) -> u32 {
        match Self::read(key) {
            Some(IpAddr::V4(address)) => address.to_bits(),
            Some(IpAddr::V6(address)) => [0, 32, 64, 96]
                .iter()
                .fold(0, |hash, bits| hash ^ (address.to_bits() >> bits) as u32),
            None => 0,
        }
    }

    fn accepts(&self, key: &[u8]) -> bool {
        Self::read(key).is_some()
    }

    fn space(&self) -> Space {
        Space::new("source", u32::MAX)
    }
}
