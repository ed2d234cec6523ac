//! What a scheme builds from: nodes, options, who is down, and the tables of related rings.

use std::any::Any;
use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Deref;
use std::sync::Arc;

use crate::error::{Result, ensure};
use crate::members::{Down, NodeIndex, NodeList, UNASSIGNED};
use crate::node::Node;
use crate::options::{Options, TypedOption};
use crate::weights::Weights;

/// One entry of the node list.
#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub node: &'a Node,
    /// Its own place in the list.
    pub entry: NodeIndex,
    /// What lookups answer for it: the place of the first entry with its name.
    pub index: NodeIndex,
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

/// A table that a ring keeps so that rings made from it can share or change it.
pub(crate) type KeptTable = Arc<dyn Any + Send + Sync>;

/// A ring with the same scheme and options as the one being built.
#[derive(Clone, Copy)]
pub(crate) struct Previous<'a> {
    pub table: Option<&'a KeptTable>,
    pub nodes: &'a [Arc<Node>],
    /// For each of its entries, the place in the new list or [`UNASSIGNED`]. Those that stay
    /// keep their order. `None` if the two lists are the same.
    pub places: Option<&'a [NodeIndex]>,
}

impl Previous<'_> {
    /// The place in the new list of one of its entries, or [`UNASSIGNED`].
    #[inline]
    pub fn place_of(&self, entry: NodeIndex) -> NodeIndex {
        self.places.map_or(entry, |places| places[usize::from(entry)])
    }
}

pub(crate) struct Setup<'a> {
    pub list: &'a NodeList,
    pub options: &'a Options,
    pub down: &'a Down,
    weights: Weights,
    previous: &'a [Previous<'a>],
    kept: OnceCell<KeptTable>,
}

impl<'a> Setup<'a> {
    pub fn new(list: &'a NodeList, weights: Weights, options: &'a Options, down: &'a Down) -> Self {
        Self { list, options, down, weights, previous: &[], kept: OnceCell::new() }
    }

    /// Lets tables start from those of these rings.
    pub fn after(self, previous: &'a [Previous<'a>]) -> Self {
        Self { previous, ..self }
    }

    /// The same setup over another list of the same length, with nothing to start from.
    pub fn over(&self, list: &'a NodeList) -> Self {
        Self::new(list, self.weights, self.options, self.down)
    }

    pub fn option<O: TypedOption>(&self, option: &O) -> O::Value<'a> {
        self.options.get(option)
    }

    pub fn len(&self) -> usize {
        self.list.nodes.len()
    }

    #[inline]
    pub fn member(&self, entry: NodeIndex) -> Member<'a> {
        let node = &*self.list.nodes[usize::from(entry)];
        let (index, down) = (self.list.firsts[usize::from(entry)], self.down.contains(entry));
        Member { node, entry, index, weight: self.weights.effective(node.weight), down }
    }

    /// Every entry in the order given, down ones included.
    pub fn members(&self) -> Vec<Member<'a>> {
        (0..self.len() as NodeIndex).map(|entry| self.member(entry)).collect()
    }

    /// The entries that are up, in the order given.
    pub fn live(&self) -> Vec<Member<'a>> {
        self.without_down(self.members())
    }

    /// The nodes that are up, in an order that the list does not affect.
    pub fn live_by_name(&self) -> Vec<Member<'a>> {
        self.without_down(self.list.by_name.iter().map(|&entry| self.member(entry)).collect())
    }

    fn without_down(&self, mut members: Vec<Member<'a>>) -> Vec<Member<'a>> {
        if self.down.any() {
            members.retain(|member| !member.down);
        }
        members
    }

    /// Every entry, for a program that keeps weights by name: a repeated name has its last.
    pub fn members_weighted_by_name(&self) -> Vec<Member<'a>> {
        let (mut members, mut weights) = (self.members(), vec![0.0; self.len()]);
        members.iter().for_each(|member| weights[usize::from(member.index)] = member.weight);
        members.iter_mut().for_each(|member| member.weight = weights[usize::from(member.index)]);
        members
    }

    /// The nodes that are up, for a program that keeps them in a dictionary: a repeated name has
    /// its first place and its last weight.
    pub fn live_in_a_dictionary(&self) -> Vec<Member<'a>> {
        let mut members = self.members_weighted_by_name();
        members.retain(|member| !member.down && member.entry == member.index);
        members
    }

    /// Refuses a list in which two entries have the same label, and so would hash alike.
    pub fn ensure_distinct<L: AsRef<str>>(&self, label: impl Fn(&'a Node) -> L) -> Result<()> {
        // The entries that a previous ring had were checked then.
        let kept = |ring: &Previous| {
            ring.places
                .map_or(self.len(), |places| places.iter().filter(|&&to| to != UNASSIGNED).count())
        };
        if self.previous.iter().any(|ring| kept(ring) == self.len()) {
            return Ok(());
        }
        let labels: Vec<L> = self.list.nodes.iter().map(|node| label(node)).collect();
        let mut seen = HashSet::with_capacity(labels.len());
        for (node, label) in self.list.nodes.iter().zip(labels.iter().map(L::as_ref)) {
            ensure!(
                seen.insert(label),
                "node {:?} repeats the label {label:?} of an earlier node: give each its own `alias`",
                node.name
            );
        }
        Ok(())
    }

    /// The previous rings that kept a table of this type, each with that table.
    pub fn previous<T: Any + Send + Sync>(
        &self,
    ) -> impl Iterator<Item = (Arc<T>, &'a Previous<'a>)> {
        self.previous.iter().filter_map(|ring| Some((ring.table?.clone().downcast().ok()?, ring)))
    }

    /// Keeps a table for the rings that will be made from this one. A ring keeps only its first.
    pub fn keep<T: Any + Send + Sync>(&self, table: impl Into<Arc<T>>) -> Arc<T> {
        let table = table.into();
        self.kept.get_or_init(|| table.clone());
        table
    }

    /// A table that is the same whoever is down. It is built only if the list has changed.
    pub fn shared<T: Any + Send + Sync>(
        &self,
        build: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        Ok(match self.previous::<T>().find(|(_, ring)| ring.places.is_none()) {
            Some((table, _)) => self.keep(table),
            None => self.keep(build()?),
        })
    }

    pub fn into_kept(self) -> Option<KeptTable> {
        self.kept.into_inner()
    }
}

pub(crate) fn total_weight(members: &[Member]) -> f64 {
    members.iter().map(|member| member.weight).sum()
}
