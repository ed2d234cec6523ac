//! Servers that are given as `elasticache://ENDPOINT` or `dns://NAME:PORT`. Each is asked once.

use std::net::ToSocketAddrs;

use anyring_cache::Address;
use anyring_cache::discovery::{Discovery, Listing};
use anyring_config::ElastiCache;

use crate::error::{Result, ensure, failure, reason};
use crate::net::Access;

const KINDS: [&str; 2] = ["elasticache://", "dns://"];

/// The servers that the text stands for, one a line. Any other list is given back as it is.
pub fn expanded(text: String, pool: Option<&str>, access: &Access) -> Result<String> {
    let lower = text.trim().to_ascii_lowercase();
    let words = Vec::from_iter(lower.split(|c: char| c == ',' || c.is_whitespace()));
    let is_used = |kind: &&str| words.iter().any(|word| word.starts_with(kind));
    let Some(kind) = KINDS.into_iter().find(is_used) else { return Ok(text) };
    ensure!(words.len() == 1, "{kind} lists the whole pool, so it must stand alone");
    let address = text.trim()[kind.len()..].trim_end_matches('/');
    let (mut discovery, listing) = match kind {
        "dns://" => resolve(address)?,
        _ => ask(address, pool, access)?,
    };
    Ok(discovery.offer(listing)?.unwrap_or_default().join("\n"))
}

fn resolve(address: &str) -> Result<(Discovery, Listing)> {
    let Ok(Address::Tcp(name, port @ 1..)) = Address::parse(address, 0) else {
        return Err(failure!("write a name and its servers' port as dns://NAME:PORT"));
    };
    let discovery = Discovery::dns(name, port, None)?;
    let found = (name, port).to_socket_addrs();
    let found = found.map_err(|error| failure!("cannot resolve {name}: {}", reason(&error)))?;
    let addresses = Vec::from_iter(found.map(|address| address.ip().to_string()));
    Ok((discovery, Listing::of_addresses(&addresses.join(" "), port)?))
}

fn ask(endpoint: &str, pool: Option<&str>, access: &Access) -> Result<(Discovery, Listing)> {
    let (discovery, reader) = (Discovery::elasticache(endpoint, None)?, ElastiCache::new(pool)?);
    let network = access.reach_endpoint(endpoint)?;
    let answer = network.list_nodes(endpoint);
    let answer =
        answer.map_err(|why| failure!("cannot ask {endpoint}: {}", network.explain(&why)))?;
    Ok((discovery, reader.listing(&String::from_utf8_lossy(&answer))?))
}
