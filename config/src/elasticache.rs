//! What ElastiCache answers to `config get cluster`: a version, then `host|address|port` for each node.

use std::net::IpAddr;

use anyring_cache::Protocol;
use anyring_cache::discovery::{Listing, Member};
use anyring_core::{Result, excerpt, limits};

use crate::access::Access;
use crate::error::{at, bail, ensure};
use crate::list;
use crate::pool::Pool;
use crate::text::{self, host_and_port, is_digits};

/// The host, the address and the port. Outside a VPC the address is empty.
fn node(word: &str) -> Option<[&str; 3]> {
    let [host, address, port] = word.splitn(4, '|').collect::<Vec<_>>().try_into().ok()?;
    let is_address = address.is_empty() || address.parse::<IpAddr>().is_ok();
    (!host.is_empty() && is_address && is_digits(port)).then_some([host, address, port])
}

pub fn recognizes(text: &str) -> bool {
    let mut first_words = text::lines(text).filter_map(|(_, line)| line.split_whitespace().next());
    // A table with bars has a header first.
    let first = first_words.find(|word| word.contains('|'));
    text.contains('|') && first.and_then(node).is_some()
}

/// Reads the answers of a live endpoint.
#[derive(Clone, Debug)]
pub struct ElastiCache {
    pool: Option<String>,
}

impl ElastiCache {
    /// `pool` says which of a node's two names is hashed: `host` or `address`.
    pub fn new(pool: Option<&str>) -> Result<Self> {
        if let Some(other) = pool.filter(|pool| !["host", "address"].contains(pool)) {
            bail!("`pool` cannot be {:?}: choose from host, address", excerpt(other));
        }
        Ok(Self { pool: pool.map(String::from) })
    }

    /// The nodes in the answer's order, which ElastiCache's own clients keep.
    pub fn listing(&self, answer: &str) -> Result<Listing> {
        let text = &*text::cleaned(answer)?;
        let members = members(text, self.pool.as_deref())?;
        let version = text::lines(text).find_map(|(_, line)| line.parse().ok());
        ensure!(version.is_some() || members.is_empty(), "its answer has no version");
        let members = members.into_iter().map(|(_, member)| member).collect();
        Ok(Listing { members, version })
    }
}

pub fn read(text: &str, wanted: Option<&str>) -> Result<Pool> {
    let members = members(text, wanted)?;
    let list = list::read_lines(members.iter().map(|(line, member)| (*line, &*member.name)))?;
    Ok(Pool::list(list).all_reached_by(Ok(Access::speaking(Protocol::Memcached))))
}

/// Each with the number of its line.
fn members(text: &str, wanted: Option<&str>) -> Result<Vec<(usize, Member)>> {
    let mut nodes = Vec::new();
    for (number, line) in text::lines(text).filter(|(_, line)| !is_frame(line)) {
        for word in line.split_whitespace() {
            at(number, || match node(word) {
                Some(node) => {
                    limits::check_nodes(nodes.len() + 1).map(|()| nodes.push((number, node)))
                }
                None => bail!("{:?} is not ElastiCache's host|address|port", excerpt(word)),
            })?;
        }
    }
    let with_address = nodes.iter().find(|(_, [_, address, _])| !address.is_empty());
    let by_address = match (wanted, with_address) {
        (Some("address"), _) => true,
        (Some("host"), _) | (None, None) => false,
        (_, first) => at(first.map_or(1, |&(line, _)| line), || {
            bail!(
                "is the host or the address hashed? ElastiCache's clients differ: choose with `pool` from host, address"
            )
        })?,
    };
    let members = nodes.iter().map(|&(line, [host, address, port])| {
        at(line, || {
            ensure!(!(by_address && address.is_empty()), "{:?} has no address", excerpt(host));
            let name = host_and_port(if by_address { address } else { host }, port);
            Ok((line, Member { name, address: address.parse().ok() }))
        })
    });
    members.collect()
}

/// The command, the protocol's lines around the answer, and the version in it.
fn is_frame(line: &str) -> bool {
    let starts = [
        "config get cluster",
        "CONFIG cluster ",
        "get AmazonElastiCache:",
        "VALUE AmazonElastiCache:",
    ];
    line == "END" || is_digits(line) || starts.iter().any(|start| line.starts_with(start))
}
