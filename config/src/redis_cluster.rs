//! What Redis answers to `CLUSTER NODES`, which is also what it keeps in `nodes.conf`.

use anyring_cache::Protocol;
use anyring_core::{Node, Result, Ring, excerpt, limits, split_port};

use crate::access::Access;
use crate::error::{at, bail, ensure};
use crate::pool::Pool;
use crate::text::{self, host_and_port};

const SLOTS: u32 = 16_384;

fn is_id(word: &str) -> bool {
    word.len() == 40 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn recognizes(text: &str) -> bool {
    text::lines(text).take(3).any(|(_, line)| {
        let mut words = line.split_whitespace();
        words.next().is_some_and(is_id)
            && words.nth(1).is_some_and(|flags| {
                flags
                    .split(',')
                    .any(|flag| matches!(flag, "master" | "slave" | "handshake" | "noflags"))
            })
    })
}

pub fn read(text: &str) -> Result<Pool> {
    let (mut nodes, mut down) = (Vec::new(), Vec::new());
    for (number, line) in text::lines(text) {
        at(number, || {
            if let Some((node, has_failed)) = master(line)? {
                down.extend(has_failed.then(|| node.name.clone()));
                nodes.push(node);
            }
            limits::check_nodes(nodes.len())
        })?;
    }
    // Each node lists the others in an order of its own.
    let first_slot = |node: &Node| node.slots.iter().flatten().map(|&(first, _)| first).min();
    nodes.sort_by_cached_key(|node| (first_slot(node).unwrap_or(SLOTS), node.name.clone()));
    ensure!(
        nodes.first().and_then(first_slot).is_some(),
        "no master holds a slot: has the cluster been created?"
    );
    let ring = Ring::new(nodes, "redis-cluster")?.with_down(down)?;
    let access = Access { database: Some(0), ..Access::speaking(Protocol::Redis) };
    Ok(Pool::configuration(ring, |_, _| false).all_reached_by(Ok(access)))
}

/// The master on a line, and whether the cluster agrees that it has failed.
fn master(line: &str) -> Result<Option<(Node, bool)>> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let (address, flags, slots) = match words[..] {
        [id, address, flags, _, _, _, _, "connected" | "disconnected", ref slots @ ..]
            if is_id(id) =>
        {
            (address, flags, slots)
        }
        ["vars", ..] => return Ok(None),
        // The command itself, copied from a terminal with its answer.
        [.., cluster, nodes]
            if cluster.eq_ignore_ascii_case("cluster") && nodes.eq_ignore_ascii_case("nodes") =>
        {
            return Ok(None);
        }
        _ => bail!(
            "this is not a whole line of CLUSTER NODES: an id, an address, flags, and five fields before any slots"
        ),
    };
    let has = |flag| flags.split(',').any(|each| each == flag);
    // A slot in brackets is on its way in or out, and is still listed under its owner.
    let slots: Vec<&str> = slots.iter().copied().filter(|slot| !slot.starts_with('[')).collect();
    // After a failover, the old master is listed without slots until it returns as a replica.
    if !has("master") || (slots.is_empty() && (has("fail") || has("noaddr") || has("handshake"))) {
        return Ok(None);
    }
    let (host, port) = split_port(address.split(['@', ',']).next().unwrap_or_default());
    let Some(port) = port.filter(|_| !host.is_empty()) else {
        bail!("the master {:?} has no host and port: write them in", excerpt(address));
    };
    let mut node = Node::from(host_and_port(host, port));
    node.set_field("slots", &slots.join(","))?;
    Ok(Some((node, has("fail"))))
}
