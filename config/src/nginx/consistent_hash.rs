//! The third-party module `ngx_http_upstream_consistent_hash`, which builds the table of PHP's
//! Memcache from the servers' resolved addresses. It knows nothing of `down` and `backup`.

use std::net::{IpAddr, SocketAddr};

use anyring_core::{Node, Result, Ring, excerpt, split_port};

use super::upstream::Server;
use crate::error::{at, bail, ensure};
use crate::pool::{Assumption, Pool};

pub const REFUSED_PARAMETERS: [&str; 6] =
    ["backup", "down", "drain", "fail_timeout=", "max_conns=", "max_fails="];
const POINTS_PER_WEIGHT: f64 = 160.0;
/// The module overruns its buffer with a longer text for a point.
const LONGEST_LABEL: usize = 27;
const MODULE: Assumption = Assumption {
    message: "assuming that `consistent_hash` is the module that matches PHP's Memcache, not \
              Tengine's. The ring is right for keys of 1 to 250 bytes with no space or control byte",
    option: None,
};

pub fn pool(servers: &[Server]) -> Result<Pool> {
    let nodes = servers.iter().map(|server| at(server.place.clone(), || resolved(&server.node)));
    let nodes = nodes.collect::<Result<Vec<_>>>()?;
    let ring = Ring::with_options(nodes, "php-memcache", &[("allow_failover", "false")])?;
    Ok(Pool::configuration(ring, |_, _| false).assuming(MODULE))
}

/// The node under the name that nginx prints for its address.
fn resolved(node: &Node) -> Result<Node> {
    let (host, port) = split_port(&node.name);
    let ip = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(inside) => inside.parse().ok().map(IpAddr::V6),
        None => host.parse().ok().map(IpAddr::V4),
    };
    let Some((ip, port)) = ip.zip(port.unwrap_or("80").parse().ok()) else {
        bail!(
            "`consistent_hash` hashes a server's resolved address: write {:?} as an IP address and port",
            excerpt(&node.name)
        );
    };
    let name = SocketAddr::new(ip, port).to_string();
    ensure!(
        format!("{name}-{}", node.weight * POINTS_PER_WEIGHT - 1.0).len() <= LONGEST_LABEL,
        "`consistent_hash` has no room for the address {name:?} with the numbers of its points"
    );
    Ok(Node::new(name, node.weight))
}
