//! Other rings on the same servers. Their keys are not stale: they have another owner.

use std::collections::HashMap;

use super::families::{Census, Owner};
use super::{Candidate, Observation};
use crate::node::Node;
use crate::ring::Ring;

/// Keys that another program has put on the same servers.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Neighbour {
    /// What they start with, with `*` for the parts that vary.
    pub pattern: String,
    /// How many were observed.
    pub keys: usize,
    /// Their ring, if one was found.
    pub candidate: Option<Candidate>,
}

impl Neighbour {
    pub(super) fn sentence(&self) -> String {
        let Self { pattern, keys, candidate } = self;
        let owner =
            candidate.as_ref().map_or("another program, whose ring was not found".into(), |it| {
                let options = it.ring.changed_options().into_iter();
                let options: String =
                    options.map(|(name, value)| format!(" {name}={value}")).collect();
                let prefix = match it.unhashed_prefix.as_str() {
                    "" => String::new(),
                    prefix => format!(", without the prefix {prefix:?}"),
                };
                format!("a second ring: {}{options}{prefix}", it.ring.scheme().name())
            });
        format!("The {keys} keys like {pattern:?} belong to {owner}")
    }
}

/// Some observations, and what their keys look like.
pub(super) type Group<'a> = (String, Vec<Observation<'a>>);

/// The observations that may be the candidate's, and the families that are not, the largest first.
pub(super) fn split<'a>(
    observed: &[Observation<'a>],
    candidate: &Candidate,
) -> (Vec<Observation<'a>>, Vec<Group<'a>>) {
    let Candidate { ring, observed_names, unhashed_prefix, .. } = candidate;
    let is_placed = |seen: &Observation| {
        let key = seen.key.strip_prefix(unhashed_prefix.as_bytes()).unwrap_or(seen.key);
        let name = ring.get_name(key);
        name.is_some_and(|it| {
            it == seen.node || observed_names.get(it).is_some_and(|it| it == seen.node)
        })
    };
    let mut own = Vec::new();
    let mut others = Vec::new();
    for (owner, group) in families(observed, is_placed) {
        match owner {
            Owner::Another => others.push(group),
            _ => own.extend(group.1),
        }
    }
    (own, others)
}

/// The largest family, unless it is all that there is. It may fit a ring where the whole does not.
pub(super) fn largest_family<'a>(observed: &[Observation<'a>]) -> Option<Vec<Observation<'a>>> {
    let (_, (_, largest)) = families(observed, |_| true).into_iter().next()?;
    (observed.len() / 10..observed.len() * 9 / 10).contains(&largest.len()).then_some(largest)
}

/// PHP's memcache handler keeps two copies of each session, so its ring places only half of what
/// is seen, and the search passes it by.
pub(super) fn copied_sessions(observed: &[Observation], servers: &[Node]) -> Option<Candidate> {
    let ring = Ring::with_options(servers.to_vec(), "php-memcache", &[("session", "true")]).ok()?;
    let is_placed = |seen: &&Observation| ring.replica_names(seen.key, 2).contains(&seen.node);
    let agreement = observed.iter().filter(is_placed).count() as f64 / observed.len() as f64;
    let (observed_names, unhashed_prefix) = Default::default();
    (agreement > 0.95 && servers.len() > 2 && observed.len() >= 50).then_some(Candidate {
        ring,
        agreement,
        observed_names,
        unhashed_prefix,
    })
}

fn families<'a>(
    observed: &[Observation<'a>],
    is_placed: impl Fn(&Observation) -> bool,
) -> Vec<(Owner, Group<'a>)> {
    let mut shares: HashMap<&str, f64> = HashMap::new();
    for seen in observed {
        *shares.entry(seen.node).or_default() += 1.0 / observed.len() as f64;
    }
    let mut census = Census::default();
    let count = |seen: &Observation| census.count(seen.key, is_placed(seen), shares[seen.node]);
    let shapes: Vec<_> = observed.iter().map(count).collect();

    let families = census.families();
    let mut groups: Vec<_> =
        families.iter().map(|it| (it.owner, (it.pattern.clone(), Vec::new()))).collect();
    let mut homes = HashMap::new();
    for (at, family) in families.iter().enumerate() {
        homes.extend(family.shapes.iter().map(|&shape| (shape, at)));
    }
    observed.iter().zip(shapes).for_each(|(&seen, shape)| groups[homes[&shape]].1.1.push(seen));
    groups
}
