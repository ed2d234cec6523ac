//! Which scheme is this cluster using? A search over schemes, options, spellings, order, weights
//! and prefixes.

mod evidence;
mod families;
mod fractions;
mod guess;
mod hints;
mod neighbours;
mod order;
mod pairs;
mod prefix;
mod search;
mod tuning;
mod verdict;

use std::collections::BTreeMap;

use crate::error::Result;
use crate::node::Node;
use crate::ring::Ring;
use crate::scheme::{Scheme, schemes};
use crate::secret::{debug_with, hide_password};
use evidence::Evidence;
pub use families::{Census, Family, Owner, Shape};
pub use neighbours::Neighbour;

/// How many other programs' families of keys get a search of their own.
const MOST_SEARCHES: usize = 3;

/// A key that was seen on a server.
#[derive(Clone, Copy)]
pub struct Observation<'a> {
    /// The key, as the server stores it.
    pub key: &'a [u8],
    /// Whether the key is an integer, given as its decimal text.
    pub is_integer: bool,
    /// The server's name.
    pub node: &'a str,
}

/// A ring that explains the observations.
#[derive(Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Candidate {
    /// Ready to use.
    pub ring: Ring,
    /// The fraction of the observed keys that it puts where they were seen.
    pub agreement: f64,
    /// For each node that the ring spells differently, the name that it was observed under.
    pub observed_names: BTreeMap<String, String>,
    /// A start of the stored keys that the client does not hash, or nothing. Ask the ring about
    /// keys without it.
    pub unhashed_prefix: String,
}

debug_with!(Observation<'_>, |seen| key: seen.key, is_integer: seen.is_integer, node: hide_password(seen.node));
debug_with!(Candidate, |candidate| ring: candidate.ring, agreement: candidate.agreement,
    unhashed_prefix: candidate.unhashed_prefix, observed_names: {
    let pairs = candidate.observed_names.iter();
    pairs.map(|(spelled, seen)| (hide_password(spelled), hide_password(seen))).collect::<Vec<_>>()
});

/// How far the first candidate can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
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
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Identification {
    /// How far to trust the first candidate.
    pub verdict: Verdict,
    /// The verdict in words, with what to do next.
    pub message: String,
    /// Best first; among equals, the simplest first.
    pub candidates: Vec<Candidate>,
    /// Other programs' keys on the same servers. The rest of this is about the remaining keys.
    pub neighbours: Vec<Neighbour>,
}

impl Identification {
    /// These fields as a JSON object, with each ring as its document.
    #[cfg(feature = "serde")]
    pub fn to_json(&self) -> String {
        crate::json::text(self)
    }

    fn agreement(&self) -> f64 {
        self.candidates.first().map_or(0.0, |best| best.agreement)
    }

    fn or_better(self, other: Self) -> Self {
        if other.agreement() > self.agreement() { other } else { self }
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
    identify_among(schemes(), observed, nodes, other_names)
}

/// As [`identify`], but it tries only these schemes, and so takes less time.
pub fn identify_among(
    schemes: &[&'static Scheme],
    observed: &[Observation],
    nodes: &[Node],
    other_names: &[(&str, &str)],
) -> Result<Identification> {
    let found = one_ring(schemes, observed, nodes, other_names)?;
    if found.agreement() == 1.0 || observed.iter().any(|seen| seen.is_integer) {
        return Ok(found);
    }
    let search = |some: &[Observation]| one_ring(schemes, some, nodes, other_names).ok();
    let first = match found.agreement() >= verdict::FITS_WELL {
        true => found.candidates.first().cloned(),
        false => (neighbours::largest_family(observed).and_then(|family| search(&family)))
            .map_or(found.clone(), |of_family| found.clone().or_better(of_family))
            .candidates
            .into_iter()
            .next(),
    };
    let Some((own, others)) = first.map(|first| neighbours::split(observed, &first)) else {
        return Ok(found);
    };
    let Some(mut found_own) = others.first().and_then(|_| search(&own)) else { return Ok(found) };
    let servers = Evidence::new(observed, nodes, other_names)?.servers;
    for (rank, (pattern, family)) in others.into_iter().enumerate() {
        let searched = (rank < MOST_SEARCHES).then(|| search(&family)).flatten();
        let trusted = searched.filter(|it| it.agreement() >= verdict::FITS_WELL);
        let candidate = trusted.and_then(|it| it.candidates.into_iter().next());
        let candidate = neighbours::copied_sessions(&family, &servers)
            .filter(|_| candidate.is_none())
            .or(candidate);
        let neighbour = Neighbour { pattern, keys: family.len(), candidate };
        if rank < MOST_SEARCHES {
            found_own.message += &format!(". {}", neighbour.sentence());
        }
        found_own.neighbours.push(neighbour);
    }
    Ok(found_own)
}

fn one_ring(
    schemes: &[&'static Scheme],
    observed: &[Observation],
    nodes: &[Node],
    other_names: &[(&str, &str)],
) -> Result<Identification> {
    let evidence = Evidence::new(observed, nodes, other_names)?;
    let found = attempt(schemes, &evidence);
    // A retired server may still hold a few keys, and the user's list may lack a busy one.
    let busy = evidence.busy_servers(observed);
    if found.agreement() == 1.0 || busy.is_empty() || busy == evidence.servers {
        return Ok(found);
    }
    let is_busy = |&(name, _): &(&str, &str)| busy.iter().any(|server| server.name == name);
    let other_names: Vec<_> = other_names.iter().copied().filter(is_busy).collect();
    let second =
        Evidence::new(observed, &busy, &other_names).map(|evidence| attempt(schemes, &evidence));
    Ok(second.into_iter().fold(found, Identification::or_better))
}

/// Looks for the usual first, and further only while nothing fits well.
fn attempt(schemes: &[&'static Scheme], evidence: &Evidence) -> Identification {
    let look =
        |evidence: &Evidence, look| verdict::judge(evidence, search::run(schemes, evidence, look));
    let settled = |found: &Identification| found.agreement() >= verdict::FITS_WELL;
    let mut found = look(evidence, search::usual);
    if settled(&found) {
        return found;
    }
    for prefix in prefix::likely(schemes, evidence) {
        found = found.or_better(look(&evidence.without(prefix), search::usual));
        if found.agreement() == 1.0 {
            break;
        }
    }
    if settled(&found) { found } else { found.or_better(look(evidence, search::unusual)) }
}
