//! What a scheme builds from: checked nodes and options, and which nodes are down.

use std::collections::{HashMap, HashSet};
use std::ops::Deref;
use std::sync::Arc;

use crate::error::ensure;
use crate::{Node, Options, Result};

/// A node's index, as lookup structures store it.
pub(crate) type Owner = u16;
/// No node. The limit on nodes keeps this value free.
pub(crate) const NOBODY: Owner = Owner::MAX;

/// Which nodes are down, by index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Down(Arc<[bool]>);

impl Down {
    #[inline]
    pub fn contains(&self, owner: Owner) -> bool {
        self.0.get(usize::from(owner)) == Some(&true)
    }

    /// Whether this is a node, and not down.
    #[inline]
    pub fn is_live(&self, owner: Owner) -> bool {
        self.0.get(usize::from(owner)) == Some(&false)
    }

    pub fn any(&self) -> bool {
        self.0.contains(&true)
    }
}

impl FromIterator<bool> for Down {
    fn from_iter<I: IntoIterator<Item = bool>>(flags: I) -> Self {
        Self(flags.into_iter().collect())
    }
}

/// One entry of the node list.
#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub node: &'a Node,
    /// The index of the first entry with this name.
    pub owner: Owner,
    /// The weight as the scheme's program counts it.
    pub weight: f64,
    pub down: bool,
}

impl Deref for Member<'_> {
    type Target = Node;

    fn deref(&self) -> &Node {
        self.node
    }
}

pub(crate) struct Pool<'a> {
    /// In the order given, down ones included.
    pub members: Vec<Member<'a>>,
    pub options: &'a Options,
    pub down: &'a Down,
}

impl<'a> Pool<'a> {
    /// The members that are up, in the order given.
    pub fn live(&self) -> Vec<Member<'a>> {
        self.members.iter().copied().filter(|member| !member.down).collect()
    }

    /// The members that are up, in an order that the list does not affect.
    pub fn live_by_name(&self) -> Vec<Member<'a>> {
        let mut live = self.live();
        live.sort_by_key(|member| member.node.name.as_str());
        live
    }

    /// If a name is repeated, the pool with each entry as a node of its own.
    pub fn by_entry(&self) -> Option<Self> {
        let entries = || self.members.iter().zip(0..NOBODY);
        let members = entries().map(|(&member, owner)| Member { owner, ..member });
        entries()
            .any(|(member, entry)| member.owner != entry)
            .then(|| Self { members: members.collect(), ..*self })
    }

    /// Refuses a pool in which two members would hash alike.
    pub fn ensure_distinct<'l>(&self, labels: impl IntoIterator<Item = &'l str>) -> Result<()> {
        let mut seen = HashSet::new();
        for (member, label) in self.members.iter().zip(labels) {
            ensure!(
                seen.insert(label),
                "node {:?} repeats the label {label:?} of an earlier node: give each its own `alias`",
                member.name
            );
        }
        Ok(())
    }
}

/// For each item, the index of the first one that equals it.
pub(crate) fn first_indices<T: Eq + std::hash::Hash>(
    items: impl IntoIterator<Item = T>,
) -> Vec<Owner> {
    let mut firsts = HashMap::new();
    items
        .into_iter()
        .zip(0..NOBODY)
        .map(|(item, index)| *firsts.entry(item).or_insert(index))
        .collect()
}

pub(crate) fn total_weight(members: &[Member]) -> f64 {
    members.iter().map(|member| member.weight).sum()
}

/// The weights times a power of two that brings the largest near 1. Their ratios stay exact,
/// and no sum or quotient of them can overflow. A ratio below 2^-900 is raised to about that.
pub(crate) fn relative_weights(weights: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let (_, exponent) = libm::frexp(weights.clone().fold(0.0, f64::max));
    let scaled = |weight| libm::ldexp(weight, -exponent).max(libm::ldexp(1.0, -900));
    weights.map(|weight| if weight > 0.0 { scaled(weight) } else { 0.0 }).collect()
}
