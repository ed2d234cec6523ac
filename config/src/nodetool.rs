//! What Cassandra's `nodetool ring` prints: for each datacenter, a row for each token.

use std::collections::HashMap;

use anyring_core::{Node, Result, Ring, excerpt, limits};

use crate::error::{at, bail, ensure};
use crate::pool::{Pool, choose};
use crate::text;

const STATES: [&str; 4] = ["Normal", "Leaving", "Moving", "Joining"];

fn is_header(line: &str) -> bool {
    line.trim_start_matches(['-', ' ']).starts_with("Address")
        && line.contains("Load")
        && line.contains("Token")
}

pub fn recognizes(text: &str) -> bool {
    text::lines(text).take(10).any(|(_, line)| line.starts_with("Datacenter:") || is_header(line))
}

#[derive(Default)]
struct Datacenter {
    nodes: Vec<Node>,
    indices: HashMap<String, usize>,
    down: Vec<String>,
    /// The last token, which also stands alone above the rows, and that line, until its row comes.
    awaited: Option<(usize, i64)>,
}

pub fn read(text: &str, wanted: Option<&str>) -> Result<Pool> {
    let (mut datacenters, mut in_table) = (Vec::<(String, Datacenter)>::new(), false);
    for (number, line) in text::lines(text) {
        at(number, || {
            if let Some(name) = line.strip_prefix("Datacenter:") {
                datacenters.push((name.trim().into(), Datacenter::default()));
                in_table = false;
            } else if is_header(line) {
                ensure!(
                    line.ends_with("Token"),
                    "this is what `nodetool status` prints, which has no tokens: give that of `nodetool ring`"
                );
                ensure!(
                    !line.contains(" DC "),
                    "this layout of `nodetool ring` is from before Cassandra 1.2"
                );
                datacenters.extend(datacenters.is_empty().then(Default::default));
                in_table = true;
            } else if line.starts_with("Warning:") || line.starts_with("Note:") {
                in_table = false;
            } else if let Some((_, datacenter)) = datacenters.last_mut()
                && (in_table || line.split_whitespace().any(|word| STATES.contains(&word)))
            {
                datacenter.row(number, line)?;
            }
            Ok(())
        })?;
    }
    // Only under NetworkTopologyStrategy has each of several datacenters a ring of its own.
    let is_alone = datacenters.len() == 1;
    let options = [("strategy", if is_alone { "simple" } else { "network_topology" })];
    let Datacenter { nodes, down, awaited, .. } = choose(datacenters, wanted, "datacenter")?;
    if let Some((line, token)) = awaited {
        return at(line, || bail!("no row has the last token, {token}: the output is cut short"));
    }
    ensure!(!nodes.is_empty(), "the datacenter has no node that owns a token");
    let ring = Ring::with_options(nodes, "cassandra", &options)?.with_down(down)?;
    Ok(Pool::configuration(
        ring,
        if is_alone { |name, _| name == "strategy" } else { |_, _| false },
    ))
}

impl Datacenter {
    fn row(&mut self, number: usize, line: &str) -> Result<()> {
        let words: Vec<&str> = line.split_whitespace().collect();
        if let [alone] = words[..] {
            self.awaited = Some((number, token(alone)?));
            return Ok(());
        }
        let state = words.iter().rposition(|word| STATES.contains(word));
        // A long rack's name runs into the status after it.
        let row = state.filter(|&state| state >= 2 && state + 1 < words.len()).and_then(|state| {
            let both = words[1..state].join(" ");
            let status = ["Up", "Down", "?"].into_iter().find(|status| both.ends_with(status))?;
            Some((both[..both.len() - status.len()].trim().to_owned(), status, words[state]))
        });
        let Some((rack, status, state)) = row else {
            bail!(
                "this is not a row of `nodetool ring`: an address, rack, status, state, load, share and token"
            );
        };
        let (address, token) = (words[0], token(words[words.len() - 1])?);
        self.awaited.take_if(|(_, awaited)| *awaited == token);
        // It serves no reads until it has joined.
        if state == "Joining" {
            return Ok(());
        }
        let index = *self.indices.entry(address.into()).or_insert_with(|| {
            self.nodes
                .push(Node { zone: Some(rack).filter(|rack| !rack.is_empty()), ..address.into() });
            self.down.extend((status == "Down").then(|| address.into()));
            self.nodes.len() - 1
        });
        self.nodes[index].tokens.get_or_insert_default().push(token.into());
        limits::check_nodes(self.nodes.len())
    }
}

fn token(word: &str) -> Result<i64> {
    word.parse().or_else(|_| {
        bail!(
            "{:?} is not a token of Murmur3Partitioner, the only one that the scheme matches",
            excerpt(word)
        )
    })
}
