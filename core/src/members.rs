//! A ring's list of nodes, indexed by name, and which of them are down.

use std::collections::HashMap;
use std::sync::Arc;

use crate::node::Node;

/// A place in the list of nodes. A name that is listed twice is known by its first place.
pub(crate) type NodeIndex = u16;
/// In place of an index, no node. The limit on nodes keeps this value free.
pub(crate) const UNASSIGNED: NodeIndex = NodeIndex::MAX;

/// The list as it was given. A list made from another shares the nodes that did not change.
#[derive(Clone, Default)]
pub(crate) struct NodeList {
    pub nodes: Vec<Arc<Node>>,
    /// For each entry, the first with its name.
    pub firsts: Vec<NodeIndex>,
    /// Those first entries, in order of name.
    pub by_name: Vec<NodeIndex>,
}

impl NodeList {
    /// This list with more entries at its end. Their names must be new to it.
    pub fn extended(&self, added: Vec<Node>) -> Self {
        let (old, new) = (self.nodes.len() as NodeIndex, self.nodes.len() + added.len());
        let nodes: Vec<_> =
            self.nodes.iter().cloned().chain(added.into_iter().map(Arc::new)).collect();
        let mut sorted: Vec<(&str, NodeIndex)> = (old..new as NodeIndex)
            .map(|entry| (&*nodes[usize::from(entry)].name, entry))
            .collect();
        sorted.sort_unstable();

        let mut firsts = self.firsts.clone();
        firsts.resize(new, UNASSIGNED);
        let (mut by_name, mut rest) = (Vec::with_capacity(new), &self.by_name[..]);
        for entries in sorted.chunk_by(|a, b| a.0 == b.0) {
            let (name, first) = entries[0];
            entries.iter().for_each(|&(_, entry)| firsts[usize::from(entry)] = first);
            let before;
            (before, rest) = rest.split_at(rest.partition_point(|&index| self.name(index) < name));
            by_name.extend_from_slice(before);
            by_name.push(first);
        }
        by_name.extend_from_slice(rest);
        Self { nodes, firsts, by_name }
    }

    /// This list without the marked entries, and for each entry its new place or [`UNASSIGNED`].
    pub fn without(&self, removed: &[bool]) -> (Self, Vec<NodeIndex>) {
        let mut kept = 0;
        let place = |&removed: &bool| {
            kept += NodeIndex::from(!removed);
            if removed { UNASSIGNED } else { kept - 1 }
        };
        let places: Vec<NodeIndex> = removed.iter().map(place).collect();
        let renumbered = |indices: &[NodeIndex]| {
            let mut indices: Vec<_> =
                indices.iter().map(|&index| places[usize::from(index)]).collect();
            indices.retain(|&place| place != UNASSIGNED);
            indices
        };
        let mut nodes = Vec::with_capacity(kept.into());
        nodes.extend(
            self.nodes
                .iter()
                .zip(removed)
                .filter(|(_, removed)| !**removed)
                .map(|(node, _)| node.clone()),
        );
        (
            Self { nodes, firsts: renumbered(&self.firsts), by_name: renumbered(&self.by_name) },
            places,
        )
    }

    pub fn name(&self, index: NodeIndex) -> &str {
        &self.nodes[usize::from(index)].name
    }

    pub fn index_of(&self, name: &str) -> Option<NodeIndex> {
        let found = self.by_name.binary_search_by_key(&name, |&index| self.name(index));
        found.ok().map(|place| self.by_name[place])
    }

    pub fn has_repeats(&self) -> bool {
        self.by_name.len() < self.nodes.len()
    }

    /// For each entry, whether it has the name of one of these nodes.
    pub fn marking(&self, indices: impl IntoIterator<Item = NodeIndex>) -> Vec<bool> {
        let mut marks = vec![false; self.nodes.len()];
        indices.into_iter().for_each(|index| marks[usize::from(index)] = true);
        if self.has_repeats() {
            marks = self.firsts.iter().map(|&first| marks[usize::from(first)]).collect();
        }
        marks
    }
}

/// Which entries of a list are down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Down {
    marks: Arc<[bool]>,
    count: usize,
}

impl Down {
    pub fn new(marks: Vec<bool>) -> Self {
        let count: u32 = marks.iter().map(|&down| u32::from(down)).sum();
        Self { count: count as usize, marks: marks.into() }
    }

    #[inline]
    pub fn contains(&self, index: NodeIndex) -> bool {
        self.marks.get(usize::from(index)) == Some(&true)
    }

    /// Whether this is a node, and not down.
    #[inline]
    pub fn is_live(&self, index: NodeIndex) -> bool {
        self.marks.get(usize::from(index)) == Some(&false)
    }

    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn any(&self) -> bool {
        self.count > 0
    }

    /// Whether no node is up, which holds of an empty list too.
    pub fn all(&self) -> bool {
        self.count == self.marks.len()
    }
}

/// For each item, the index of the first one that equals it.
pub(crate) fn first_indices<T: Eq + std::hash::Hash>(
    items: impl IntoIterator<Item = T>,
) -> Vec<NodeIndex> {
    let items = items.into_iter();
    let mut firsts = HashMap::with_capacity(items.size_hint().0);
    items.zip(0..UNASSIGNED).map(|(item, index)| *firsts.entry(item).or_insert(index)).collect()
}
