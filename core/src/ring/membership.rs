//! Rings made from other rings.

use std::collections::HashSet;

use super::{Ring, collect_nodes};
use crate::error::ensure;
use crate::pool::Down;
use crate::{Node, Result};

impl Ring {
    /// A ring in which exactly these nodes are down. The scheme fails over as its program does.
    pub fn with_down(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let named = self.require_all(names)?;
        let roster = &self.roster;
        let down: Down = roster.owners.iter().map(|&owner| named.contains(&owner.into())).collect();
        let placement = if down == self.down {
            self.placement.clone()
        } else if down.any() {
            (roster.scheme.build)(&roster.pool(&down))?.into()
        } else {
            self.all_up.clone()
        };
        let live = roster.by_name.iter().copied().filter(|&owner| down.is_live(owner)).collect();
        Ok(Self { placement, down, live, ..self.clone() })
    }

    /// A ring with more nodes, at the end of the list.
    pub fn with_added(&self, nodes: impl IntoIterator<Item = impl Into<Node>>) -> Result<Self> {
        let added = collect_nodes(nodes);
        for Node { name, .. } in &added {
            ensure!(
                self.index_of(name).is_none(),
                "node {name:?} is already in the ring: to change its weight use `with_weight`, or `with_removed` first"
            );
        }
        self.with_nodes([self.nodes(), &added].concat())
    }

    /// A ring without these nodes.
    pub fn with_removed(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let removed = self.require_all(names)?;
        let kept = self
            .nodes()
            .iter()
            .zip(&self.roster.owners)
            .filter(|&(_, &owner)| !removed.contains(&owner.into()));
        self.with_nodes(kept.map(|(node, _)| node.clone()).collect())
    }

    /// A ring in which one node has another weight, and keeps its place in the list.
    pub fn with_weight(&self, name: &str, weight: f64) -> Result<Self> {
        self.require(name)?;
        let mut nodes = self.nodes().to_vec();
        nodes.iter_mut().filter(|node| node.name == name).for_each(|node| node.weight = weight);
        self.with_nodes(nodes)
    }

    fn with_nodes(&self, nodes: Vec<Node>) -> Result<Self> {
        let ring = Self::build(self.scheme(), nodes, self.options().clone(), Some(self.nodes()))?;
        ring.with_down(self.down().filter(|name| ring.index_of(name).is_some()))
    }

    fn require_all(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<HashSet<usize>> {
        names.into_iter().map(|name| self.require(name.as_ref())).collect()
    }
}
