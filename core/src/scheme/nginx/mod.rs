//! nginx's `hash KEY consistent`, plain `hash KEY`, and `ip_hash`.
//!
//! nginx falls back on round robin for the empty key, after 21 tries that meet down nodes, and
//! among backups. That has no fixed answer, so we hash the empty key, and name a live node.

mod ip_hash;

use super::common::backups;
use super::common::weighted_slots::{self, FIFTEEN_BITS};
use super::prelude::*;
use crate::hash::crc::Crc32;

pub const CONSISTENT: Scheme = Scheme {
    repeats: true,
    fields: &[Field::Backup],
    conventions: Conventions::ADDRESSES,
    ..Scheme::new(
        "nginx",
        "nginx upstreams with hash KEY consistent; Perl's Cache::Memcached::Fast",
        consistent,
    )
};

pub const MODULA: Scheme = Scheme {
    name: "nginx-modula",
    matches: "nginx upstreams with hash KEY, without consistent",
    build: modula,
    order: Order::WeightedPlaces,
    ..CONSISTENT
};

pub const IP_HASH: Scheme = Scheme {
    name: "nginx-ip-hash",
    matches: "nginx upstreams with ip_hash; the key is the client's address",
    build: ip_hash::build,
    ..MODULA
};

const TRIES: usize = 21;

fn host_and_port(name: &str) -> (&str, &str) {
    if let Some((_, path)) =
        name.split_at_checked(5).filter(|(start, _)| start.eq_ignore_ascii_case("unix:"))
    {
        return (path, "");
    }
    name.rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
        .unwrap_or((name, ""))
}

/// Each point is the CRC of the address and the point before it.
fn points(span: &Span, points: &mut Vec<u32>) {
    let (host, port) = host_and_port(&span.node.name);
    let (address, mut point) = (Hash32::Crc32.hash([host, "\0", port].concat().as_bytes()), 0);
    for number in 0..span.numbers.end {
        point = Crc32::append_word(address, point);
        if number >= span.numbers.start {
            points.push(point);
        }
    }
}

fn consistent(setup: &Setup) -> Built {
    let sources = Source::each(&backups::serving(setup), |member| 160 * member.weight as u64);
    let plan = CirclePlan::new(sources, Computed::new(points)).ties(Ties::FirstOnly);
    Parts::new(setup, Hash32::Crc32, plan.skipping_down(setup).or_any_live(setup).build(setup)?)
        .finish()
}

fn first_live(servers: &[Member]) -> Option<NodeIndex> {
    servers.iter().find(|server| !server.down).map(|server| server.index)
}

/// Each retry adds the hash of its own number followed by the key.
fn modula(setup: &Setup) -> Built {
    let servers = backups::serving(setup);
    let (slots, last_resort) =
        (weighted_slots::up_to(TRIES * FIFTEEN_BITS, &servers)?, first_live(&servers));
    let retry = move |route: &Route<Hash32, Modulo>, key: &[u8], down: &Down| {
        let mut sum = route.key.hash(key);
        let mut nodes = (1..TRIES).map(|number| {
            let start = itoa::Buffer::new().format(number).bytes().fold(0, Crc32::append);
            sum += Crc32::resume(start, key) >> 16 & 0x7fff;
            route.table.node(sum)
        });
        nodes.find(|&node| down.is_live(node)).or(last_resort)
    };
    Parts::new(setup, Hash32::Crc15, Modulo::new(slots))
        .failover(Failover::retry_if(true, retry))
        .finish()
}
