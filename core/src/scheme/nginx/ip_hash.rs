//! `ip_hash`: a polynomial in the client's address, modulo a small prime.
//!
//! A retry runs the address through again, starting from the last hash. The first hash and the
//! address's length settle all the later ones, so one table holds every answer, failover included.

use std::net::IpAddr;

use super::{TRIES, first_live};
use crate::scheme::common::{backups, weighted_slots};
use crate::scheme::prelude::*;

const PRIME: u32 = 6271;
const START: u32 = 89;
/// How many bytes of an IPv4 and of an IPv6 address are hashed.
const LENGTHS: [usize; 2] = [3, 16];

fn absorb(hash: u32, bytes: &[u8]) -> u32 {
    bytes.iter().fold(hash, |hash, &byte| (hash * 113 + u32::from(byte)) % PRIME)
}

/// Positions are the hashes of IPv4 addresses, then those of IPv6 ones, then one for other text.
struct ClientAddress;

impl KeyRule for ClientAddress {
    type Position = u32;

    #[inline]
    fn position(&self, key: &[u8]) -> u32 {
        match str::from_utf8(key).ok().and_then(|text| text.parse().ok()) {
            Some(IpAddr::V4(address)) => absorb(START, &address.octets()[..LENGTHS[0]]),
            Some(IpAddr::V6(address)) => PRIME + absorb(START, &address.octets()),
            // This is `$remote_addr` for a client on a Unix socket.
            None if key == b"unix:" => absorb(START, &[0; LENGTHS[0]]),
            None => 2 * PRIME,
        }
    }

    /// Shares and diffs are those of IPv4 clients.
    fn space(&self) -> Space {
        Space::new("ip_hash", PRIME - 1)
    }
}

pub(super) fn build(setup: &Setup) -> Built {
    let servers = backups::serving(setup);
    let slots = Modulo::new(weighted_slots::up_to(PRIME as usize, &servers)?);
    let last_resort = first_live(&servers).unwrap_or(UNASSIGNED);
    let mut nodes = Vec::with_capacity(2 * PRIME as usize + 1);
    for length in LENGTHS {
        // The hash is linear: a pass multiplies the last one, and adds the address's own part.
        let factor = absorb(1, &[0; 16][..length]);
        nodes.extend((0..PRIME).map(|first| {
            let next = |hash: &u32| Some(((hash + PRIME - START) * factor + first) % PRIME);
            let mut tried =
                std::iter::successors(Some(first), next).take(TRIES).map(|hash| slots.node(hash));
            tried.find(|&node| setup.down.is_live(node)).unwrap_or(last_resort)
        }));
    }
    nodes.push(UNASSIGNED);
    Parts::new(setup, ClientAddress, Modulo::new(nodes)).finish()
}
