//! The observations, arranged for scoring guesses.

use std::collections::{BTreeSet, HashMap};

use xxhash_rust::xxh3::xxh3_64;

use super::Observation;
use super::hints::URL_FORMS;
use crate::error::{Result, ensure, invalid};
use crate::limits;
use crate::node::{Node, split_port};
use crate::ring::{NO_NODE, Ring};
use crate::secret::excerpt;

/// Ports that some programs leave out of a name.
const DEFAULT_PORTS: [&str; 3] = ["11211", "6379", "80"];

/// A key and the servers that hold it: several, if it is replicated or a stale copy remains.
#[derive(Clone)]
pub(super) struct Sighting<'a> {
    pub key: &'a [u8],
    integer: Option<u64>,
    pub servers: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct Evidence<'a> {
    pub servers: Vec<Node>,
    /// Whether the user listed the servers, so that none can be missing.
    pub listed: bool,
    /// Ways to spell all the servers' names, starting with the one given.
    pub spellings: Vec<Vec<String>>,
    /// For each spelling, its form of URL if it has one. Only some schemes try those.
    pub url_forms: Vec<Option<[&'static str; 2]>>,
    /// In an order that makes any start of the list a fair sample.
    pub sightings: Vec<Sighting<'a>>,
    /// How many keys were seen on each server.
    pub counts: Vec<usize>,
    /// What was taken off the start of the keys that had it.
    pub prefix: &'a str,
    /// Whether any key could have a hash tag.
    pub has_braces: bool,
    /// Whether all keys and names are ASCII.
    pub is_ascii: bool,
}

impl<'a> Evidence<'a> {
    pub fn new(
        observed: &[Observation<'a>],
        nodes: &[Node],
        other_names: &[(&str, &str)],
    ) -> Result<Self> {
        let servers = if nodes.is_empty() {
            in_usual_order(observed.iter().map(|seen| seen.node))
        } else {
            nodes.to_vec()
        };
        limits::check_nodes(servers.len())?;
        servers.iter().try_for_each(crate::scheme::Scheme::check_under_any)?;
        let (spellings, url_forms) = with_urls(spellings(&servers, other_names)?);
        let indices: HashMap<&str, usize> = spellings
            .iter()
            .rev()
            .flat_map(|names| {
                names.iter().enumerate().rev().map(|(index, name)| (name.as_str(), index))
            })
            .collect();

        let mut sorted: Vec<_> = observed
            .iter()
            .map(|seen| {
                ((xxh3_64(seen.key), seen.key, seen.is_integer), indices.get(seen.node).copied())
            })
            .collect();
        sorted.sort_unstable();
        sorted.dedup();
        let mut counts = vec![0; servers.len()];
        let sightings = sorted.chunk_by(|a, b| a.0 == b.0).map(|copies| {
            let (_, key, is_integer) = copies[0].0;
            let servers: Vec<usize> = copies.iter().filter_map(|&(_, server)| server).collect();
            servers.iter().for_each(|&server| counts[server] += 1);
            let integer = str::from_utf8(key)
                .ok()
                .filter(|_| is_integer)
                .and_then(|text| text.parse::<i128>().ok());
            Sighting { key, integer: integer.map(|integer| integer as u64), servers }
        });
        let sightings = sightings.collect();
        if let Some(first) = observed.first() {
            ensure!(
                counts.iter().any(|&count| count > 0),
                "no observed server, such as {:?}, is among the nodes",
                excerpt(first.node)
            );
        }
        let has_braces = observed.iter().any(|seen| seen.key.contains(&b'{'));
        let mut labels =
            spellings.iter().flatten().chain(servers.iter().flat_map(|node| &node.alias));
        let is_ascii =
            observed.iter().all(|seen| seen.key.is_ascii()) && labels.all(|label| label.is_ascii());
        let listed = !nodes.is_empty();
        Ok(Self {
            servers,
            listed,
            spellings,
            url_forms,
            sightings,
            counts,
            prefix: "",
            has_braces,
            is_ascii,
        })
    }

    /// The same, had the client hashed its keys without this prefix.
    pub fn without(&self, prefix: &'a str) -> Self {
        let mut evidence = Self { prefix, ..self.clone() };
        for Sighting { key, .. } in &mut evidence.sightings {
            *key = key.strip_prefix(prefix.as_bytes()).unwrap_or(key);
        }
        evidence
    }

    /// How likely two keys are to be on one server.
    pub fn chance(&self) -> f64 {
        let keys = self.sightings.len() as f64;
        self.counts.iter().map(|&count| (count as f64 / keys).powi(2)).sum()
    }

    /// Whole weights in proportion to the keys seen, with this one for the fullest server.
    pub fn suggested_weights(&self, heaviest: usize) -> Vec<f64> {
        let fullest = self.counts.iter().copied().max().unwrap_or(1) as f64;
        self.counts
            .iter()
            .map(|&count| ((count * heaviest) as f64 / fullest).round().max(1.0))
            .collect()
    }

    /// The servers, listed or only observed, that hold a tenth of the mean number of keys or more.
    pub fn busy_servers(&self, observed: &[Observation]) -> Vec<Node> {
        let mut strangers: HashMap<&str, usize> = HashMap::new();
        let known: BTreeSet<&str> = self.spellings.iter().flatten().map(String::as_str).collect();
        for seen in observed.iter().filter(|seen| !known.contains(seen.node)) {
            *strangers.entry(seen.node).or_default() += 1;
        }
        let least =
            self.sightings.len().div_ceil(10 * (self.servers.len() + strangers.len()).max(1));
        let listed = self.servers.iter().zip(&self.counts).filter(|&(_, &count)| count >= least);
        let unlisted = in_usual_order(
            strangers.into_iter().filter(|&(_, count)| count >= least).map(|(name, _)| name),
        );
        listed.map(|(server, _)| server.clone()).chain(unlisted).collect()
    }

    /// As many sightings as the search needs. The survivors are judged on all.
    pub fn sample(&self) -> &[Sighting<'a>] {
        &self.sightings[..self.sightings.len().min((40 * self.servers.len()).max(1000))]
    }
}

/// The ring's index for each sighting's key, if it has one.
pub(super) fn predict(
    ring: &Ring,
    sightings: &[Sighting],
) -> impl Iterator<Item = Option<usize>> + use<> {
    let mut indices = vec![NO_NODE; sightings.len()];
    ring.get_many(sightings.iter().map(|sighting| sighting.key), &mut indices);
    for (index, sighting) in indices.iter_mut().zip(sightings).filter(|_| ring.takes_integers()) {
        if let Some(integer) = sighting.integer {
            ring.get_many_integers([integer], std::slice::from_mut(index));
        }
    }
    indices.into_iter().map(crate::ring::index)
}

/// Each name once, in the order that people usually list servers: `cache2` before `cache10`.
fn in_usual_order<'n>(names: impl Iterator<Item = &'n str>) -> Vec<Node> {
    let mut names: Vec<&str> = names.collect::<BTreeSet<_>>().into_iter().collect();
    names.sort_by_cached_key(|&name| {
        let pieces = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        pieces
            .map(|piece| (if piece[0].is_ascii_digit() { piece.len() } else { 0 }, piece))
            .collect::<Vec<_>>()
    });
    names.into_iter().map(Node::from).collect()
}

/// Adds each form of URL to the spellings that are addresses with ports, and tells which has which.
fn with_urls(
    mut spellings: Vec<Vec<String>>,
) -> (Vec<Vec<String>>, Vec<Option<[&'static str; 2]>>) {
    let mut forms = vec![None; spellings.len()];
    let is_address = |name: &String| !name.contains('/') && split_port(name).1.is_some();
    for names in spellings.clone().iter().filter(|names| names.iter().all(is_address)) {
        for form @ [before, after] in URL_FORMS {
            spellings.push(names.iter().map(|name| [before, name, after].concat()).collect());
            forms.push(Some(form));
        }
    }
    (spellings, forms)
}

fn spellings(servers: &[Node], other_names: &[(&str, &str)]) -> Result<Vec<Vec<String>>> {
    const MOST_NAMES: usize = 16;
    let given: Vec<String> = servers.iter().map(|server| server.name.clone()).collect();
    let indices: HashMap<&str, usize> = given.iter().map(String::as_str).zip(0..).collect();
    // Each server's first other name goes with the others' first, and so on.
    let (mut families, mut offered) = (vec![given.clone()], vec![0; given.len()]);
    for &(name, other) in other_names {
        let &index = indices.get(name).ok_or_else(|| {
            invalid!("another name is offered for {:?}, which is not a node", excerpt(name))
        })?;
        offered[index] += 1;
        ensure!(
            offered[index] <= MOST_NAMES,
            "node {name:?} has too many other names: the limit is {MOST_NAMES}"
        );
        if families.len() == offered[index] {
            families.push(given.clone());
        }
        families[offered[index]][index] = other.into();
    }

    let mut spellings = Vec::new();
    for names in families {
        let respelled = |port: Option<&str>| {
            let respell = |(name, given): (&String, &String)| match (split_port(name), port) {
                ((host, Some(own)), None) if DEFAULT_PORTS.contains(&own) => host.into(),
                ((host, None), Some(port)) if !host.contains('/') => {
                    format!("{host}:{}", split_port(given).1.unwrap_or(port))
                }
                _ => name.clone(),
            };
            names.iter().zip(&given).map(respell).collect()
        };
        for spelling in [names.clone(), respelled(None)]
            .into_iter()
            .chain(DEFAULT_PORTS.map(|port| respelled(Some(port))))
        {
            if !spellings.contains(&spelling) {
                spellings.push(spelling);
            }
        }
    }
    Ok(spellings)
}
