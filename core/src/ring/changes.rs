//! Rings made from other rings. Each equals a fresh one, and shares what did not change.

use std::sync::Arc;

use super::{Description, Ring, State, collect_nodes, extended};
use crate::error::{Result, ensure};
use crate::members::{Down, NodeIndex, NodeList, UNASSIGNED};
use crate::node::Node;
use crate::setup::Previous;

impl State {
    fn as_previous<'a>(
        &'a self,
        list: &'a NodeList,
        places: Option<&'a [NodeIndex]>,
    ) -> Previous<'a> {
        Previous { table: self.table.as_ref(), nodes: &list.nodes, places }
    }
}

impl Ring {
    /// A ring in which exactly these nodes are down. The scheme fails over as its program does.
    ///
    /// ```
    /// # use anyring_core::Ring;
    /// let ring = Ring::new(["a", "b"], "balanced")?;
    /// let degraded = ring.with_down(["a"])?;
    /// assert_eq!(degraded.get_name("any key"), Some("b"));
    /// assert_eq!(degraded.with_all_up(), ring);
    /// # Ok::<(), anyring_core::Error>(())
    /// ```
    pub fn with_down(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let (down, states) = (Down::new(self.marking(names)?), [&self.all_up, &self.current]);
        let current = match states.into_iter().find(|state| state.down == down) {
            Some(state) => state.clone(),
            None => {
                let previous = states.map(|state| state.as_previous(self.list(), None));
                self.description
                    .build(down, &previous[..1 + usize::from(self.current.down.any())])?
            }
        };
        Ok(Self { current, all_up: self.all_up.clone(), description: self.description.clone() })
    }

    /// A ring in which no node is down.
    pub fn with_all_up(&self) -> Self {
        Self { current: self.all_up.clone(), ..self.clone() }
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
        self.with_list(extended(self.scheme(), self.list(), added)?, &self.same_places())
    }

    /// A ring without these nodes.
    pub fn with_removed(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let (list, places) = self.list().without(&self.marking(names)?);
        self.with_list(list, &places)
    }

    /// A ring in which one node has another weight, and keeps its place in the list.
    pub fn with_weight(&self, name: &str, weight: f64) -> Result<Self> {
        let (index, mut list) = (self.require(name)?, self.list().clone());
        for (node, _) in
            list.nodes.iter_mut().zip(&list.firsts).filter(|&(_, &first)| first == index)
        {
            Arc::make_mut(node).weight = weight;
            self.scheme().check_node(node)?;
        }
        self.with_list(list, &self.same_places())
    }

    /// `places` has, for each entry of this ring, its place in the list or [`UNASSIGNED`].
    fn with_list(&self, list: NodeList, places: &[NodeIndex]) -> Result<Self> {
        let description = Description::new(
            self.scheme(),
            list,
            self.description.options.clone(),
            Some(self.nodes()),
        )?;
        let [old_all_up, old_current] =
            [&self.all_up, &self.current].map(|state| state.as_previous(self.list(), Some(places)));
        let all_up = description.build(description.none_down(), &[old_all_up])?;
        let mut current = all_up.clone();
        if self.current.down.any() {
            let still_down = places
                .iter()
                .zip(0..)
                .filter(|&(&place, entry)| place != UNASSIGNED && !self.is_live(entry));
            let down = Down::new(description.list.marking(still_down.map(|(&place, _)| place)));
            if down.any() {
                current = description
                    .build(down, &[all_up.as_previous(&description.list, None), old_current])?;
            }
        }
        Ok(Self { current, all_up, description })
    }

    fn same_places(&self) -> Vec<NodeIndex> {
        (0..self.nodes().len() as NodeIndex).collect()
    }

    /// For each entry, whether it has one of these names, all of which must be in the ring.
    fn marking(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<bool>> {
        let indices = names.into_iter().map(|name| self.require(name.as_ref()));
        Ok(self.list().marking(indices.collect::<Result<Vec<_>>>()?))
    }
}
