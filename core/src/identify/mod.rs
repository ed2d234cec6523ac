//! Which scheme is this cluster using? A search over schemes, options, spellings, order and weights.

mod evidence;
mod guess;
mod option_sets;
mod order;
mod search;
mod verdict;

use std::collections::BTreeMap;

use serde::Serialize;

use crate::error::Result;
use crate::json;
use crate::node::Node;
use crate::ring::Ring;
use crate::secret::{debug_with, hide_password};
use evidence::Evidence;

/// A key that was seen on a server.
#[derive(Clone, Copy)]
pub struct Observation<'a> {
    /// The key, as the client hashed it.
    pub key: &'a [u8],
    /// Whether the key is an integer, given as its decimal text.
    pub is_integer: bool,
    /// The server's name.
    pub node: &'a str,
}

/// A ring that explains the observations.
#[derive(Clone, Serialize)]
pub struct Candidate {
    /// Ready to use.
    pub ring: Ring,
    /// The fraction of the observed keys that it puts where they were seen.
    pub agreement: f64,
    /// For each node that the ring spells differently, the name that it was observed under.
    pub observed_names: BTreeMap<String, String>,
}

debug_with!(Observation<'_>, |seen| key: seen.key, is_integer: seen.is_integer, node: hide_password(seen.node));
debug_with!(Candidate, |candidate| ring: candidate.ring, agreement: candidate.agreement, observed_names: {
    let pairs = candidate.observed_names.iter();
    pairs.map(|(spelled, seen)| (hide_password(spelled), hide_password(seen))).collect::<Vec<_>>()
});

/// How far the first candidate can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// One candidate, and no other, places every key.
    Identified,
    /// Several place every key.
    Indistinguishable,
    /// The best misses a few keys. They are stale, or the true ring differs a little.
    Likely,
    /// The best misses so many keys that it may be only a relative of the true scheme.
    Partial,
    /// More observations are needed. Any candidates are provisional.
    TooFew,
    /// No scheme does clearly better than chance on most keys.
    NothingFits,
}

/// What [`identify`] found.
#[derive(Clone, Debug, Serialize)]
pub struct Identification {
    /// How far to trust the first candidate.
    pub verdict: Verdict,
    /// The verdict in words, with what to do next.
    pub message: String,
    /// Best first; among equals, the simplest first.
    pub candidates: Vec<Candidate>,
}

impl Identification {
    /// These fields as a JSON object, with each ring as its document.
    pub fn to_json(&self) -> String {
        json::text(self)
    }
}

/// Finds the rings that put keys where they were observed.
///
/// `nodes` is the pool as far as it is known, or empty to take it from the observations.
/// `other_names` pairs a node's name with another that its clients may know it by.
pub fn identify(
    observed: &[Observation],
    nodes: &[Node],
    other_names: &[(&str, &str)],
) -> Result<Identification> {
    let attempt = |evidence: &Evidence| verdict::judge(evidence, search::run(evidence));
    let agreement =
        |found: &Identification| found.candidates.first().map_or(0.0, |best| best.agreement);
    let evidence = Evidence::new(observed, nodes, other_names)?;
    let found = attempt(&evidence);
    // A retired server may still hold a few keys, and the user's list may lack a busy one.
    let busy = evidence.busy_servers(observed);
    if agreement(&found) == 1.0 || busy.is_empty() || busy == evidence.servers {
        return Ok(found);
    }
    let is_busy = |&(name, _): &(&str, &str)| busy.iter().any(|server| server.name == name);
    let other_names: Vec<_> = other_names.iter().copied().filter(is_busy).collect();
    let second = Evidence::new(observed, &busy, &other_names).map(|evidence| attempt(&evidence));
    Ok(second.ok().filter(|second| agreement(second) > agreement(&found)).unwrap_or(found))
}
