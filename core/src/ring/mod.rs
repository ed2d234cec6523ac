//! The ring: a scheme, its nodes and options, and which nodes are down.

mod changes;
mod collections;
#[cfg(feature = "serde")]
mod document;
mod identity;
mod lookups;

use std::sync::Arc;

pub(crate) use lookups::index;
pub use lookups::{Integer, IntegerKey, NO_NODE};

use crate::error::{Result, invalid};
use crate::limits;
use crate::members::{Down, NodeIndex, NodeList};
use crate::node::Node;
use crate::options::{Options, Value};
use crate::placement::Placement;
use crate::scheme::{self, Scheme};
use crate::secret::{debug_with, excerpt, hide_password};
use crate::setup::{KeptTable, Previous, Setup};

/// An immutable placement of keys on nodes. It is cheap to clone and safe to share.
///
/// | To | Use |
/// |---|---|
/// | Make one | [`new`](Self::new), [`with_options`](Self::with_options), [`with_values`](Self::with_values) |
/// | Describe it | [`scheme`](Self::scheme), [`nodes`](Self::nodes), [`options`](Self::options), [`down`](Self::down), [`index_of`](Self::index_of) |
/// | Place a key | [`get`](Self::get), [`get_name`](Self::get_name), [`replica_names`](Self::replica_names) |
/// | Place many | [`get_each`](Self::get_each), [`group`](Self::group) |
/// | Place without allocating | [`get_many`](Self::get_many), [`replicas`](Self::replicas), [`preference_list`](Self::preference_list) |
/// | Change it | [`with_down`](Self::with_down), [`with_added`](Self::with_added), [`with_removed`](Self::with_removed), [`with_weight`](Self::with_weight) |
/// | Store it | [`to_json`](Self::to_json), [`from_json`](Self::from_json), [`fingerprint`](Self::fingerprint) |
/// | Ask about all keys | [`shares`](Self::shares), [`diff`](Self::diff), [`moves`](Self::moves), [`moved_ranges`](Self::moved_ranges) |
/// | Route by it | [`assign`](Self::assign), [`tree_path`](Self::tree_path) |
#[derive(Clone)]
pub struct Ring {
    current: State,
    /// With no node down, which says whom a stand-in covers for.
    all_up: State,
    description: Arc<Description>,
}

/// What a ring shares with those that differ from it only in who is down.
struct Description {
    scheme: &'static Scheme,
    list: NodeList,
    options: Arc<Options>,
}

/// What the scheme built for one set of down nodes.
#[derive(Clone)]
struct State {
    placement: Arc<dyn Placement>,
    table: Option<KeptTable>,
    down: Down,
    /// How many distinct nodes are up.
    live: usize,
}

impl Description {
    /// Checks the list as a whole. `before` is the one from which it was made.
    fn new(
        scheme: &'static Scheme,
        mut list: NodeList,
        options: Arc<Options>,
        before: Option<&[Arc<Node>]>,
    ) -> Result<Arc<Self>> {
        scheme.check_list(&list)?;
        if let Some(prepare) = scheme.prepare {
            prepare(before, &mut list.nodes, &options)?;
        }
        Ok(Arc::new(Self { scheme, list, options }))
    }

    fn setup<'a>(&'a self, down: &'a Down) -> Setup<'a> {
        Setup::new(&self.list, self.scheme.weights, &self.options, down)
    }

    fn build(&self, down: Down, previous: &[Previous]) -> Result<State> {
        let setup = self.setup(&down).after(previous);
        let placement = (self.scheme.build)(&setup)?.into();
        let live = match self.list.has_repeats() {
            true => self.list.by_name.iter().filter(|&&node| down.is_live(node)).count(),
            false => self.list.nodes.len() - down.count(),
        };
        Ok(State { placement, table: setup.into_kept(), down, live })
    }

    fn none_down(&self) -> Down {
        Down::new(self.list.marking([]))
    }
}

impl Ring {
    /// A ring with the scheme's default options. A node is a name, a name and a weight, or a
    /// [`Node`].
    ///
    /// ```
    /// # use anyring_core::Ring;
    /// let equal = Ring::new(["a", "b"], "ketama")?;
    /// let weighted = Ring::new([("a", 1.0), ("b", 3.0)], "balanced")?;
    /// assert!(weighted.shares()[1] > 0.74);
    /// # Ok::<(), anyring_core::Error>(())
    /// ```
    pub fn new(nodes: impl IntoIterator<Item = impl Into<Node>>, scheme: &str) -> Result<Self> {
        Self::with_values(nodes, scheme, [])
    }

    /// A ring with options, each a name and its value as text.
    pub fn with_options(
        nodes: impl IntoIterator<Item = impl Into<Node>>,
        scheme: &str,
        options: &[(impl AsRef<str>, impl AsRef<str>)],
    ) -> Result<Self> {
        Self::with_values(nodes, scheme, text_values(options))
    }

    /// As [`Self::with_options`], with values of any type.
    ///
    /// ```
    /// # use anyring_core::Ring;
    /// let options = [("slot_bits", 16.into()), ("hash_tag", "{}".into())];
    /// let ring = Ring::with_values(["a", "b"], "balanced", options)?;
    /// assert_eq!(ring.get("{user:1}:cart"), ring.get("{user:1}:profile"));
    /// # Ok::<(), anyring_core::Error>(())
    /// ```
    pub fn with_values<'a>(
        nodes: impl IntoIterator<Item = impl Into<Node>>,
        scheme: &str,
        options: impl IntoIterator<Item = (&'a str, Value)>,
    ) -> Result<Self> {
        let scheme = scheme::find(scheme)?;
        Self::build(scheme, collect_nodes(nodes), scheme.resolve(options)?)
    }

    /// A ring with every node up.
    pub(crate) fn build(
        scheme: &'static Scheme,
        nodes: Vec<Node>,
        options: Options,
    ) -> Result<Self> {
        let description = Description::new(
            scheme,
            extended(scheme, &NodeList::default(), nodes)?,
            options.into(),
            None,
        )?;
        let all_up = description.build(description.none_down(), &[])?;
        Ok(Self { current: all_up.clone(), all_up, description })
    }

    /// The rule that places the keys.
    pub fn scheme(&self) -> &'static Scheme {
        self.description.scheme
    }

    /// The nodes in the order given. Lookups answer with indices into this. A ring made from
    /// another shares those that did not change.
    pub fn nodes(&self) -> &[Arc<Node>] {
        &self.list().nodes
    }

    /// Every option of the scheme, given or default.
    pub fn options(&self) -> &Options {
        &self.description.options
    }

    /// The options whose values are not those of a ring built with none.
    pub fn changed_options(&self) -> Vec<(&'static str, &Value)> {
        self.options().changed(self.scheme().options)
    }

    /// The names of the nodes that are down, in alphabetical order.
    pub fn down(&self) -> impl Iterator<Item = &str> {
        let (list, down) = (self.list(), &self.current.down);
        let nodes = if down.any() { &list.by_name[..] } else { &[] };
        nodes.iter().filter(|&&node| down.contains(node)).map(|&node| list.name(node))
    }

    /// The index of the first node with this name.
    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.list().index_of(name).map(usize::from)
    }

    /// Whether the node at this index exists and is up.
    pub fn is_live(&self, index: usize) -> bool {
        NodeIndex::try_from(index).is_ok_and(|node| self.current.down.is_live(node))
    }

    /// About how much memory the ring keeps, for a garbage collector to weigh. What it shares with
    /// other rings counts in each.
    pub fn heap_bytes(&self) -> usize {
        let node_bytes = |node: &Arc<Node>| {
            let lists = node.tokens.as_deref().map_or(0, size_of_val)
                + node.slots.as_deref().map_or(0, size_of_val);
            size_of::<Node>() + node.name.len() + lists
        };
        let all_up = if self.current.down.any() { self.all_up.placement.heap_bytes() } else { 0 };
        self.placement().heap_bytes() + all_up + self.nodes().iter().map(node_bytes).sum::<usize>()
    }

    #[inline]
    pub(crate) fn placement(&self) -> &dyn Placement {
        &*self.current.placement
    }

    pub(crate) fn setup(&self) -> Setup<'_> {
        self.description.setup(&self.current.down)
    }

    fn list(&self) -> &NodeList {
        &self.description.list
    }

    fn require(&self, name: &str) -> Result<NodeIndex> {
        self.list().index_of(name).ok_or_else(|| {
            let some: Vec<_> = self.nodes().iter().take(5).map(|node| &node.name).collect();
            invalid!(
                "the ring has no node named {:?}: names must match exactly, as in {some:?}",
                excerpt(name)
            )
        })
    }
}

fn text_values(
    options: &[(impl AsRef<str>, impl AsRef<str>)],
) -> impl Iterator<Item = (&str, Value)> {
    options.iter().map(|(name, text)| (name.as_ref(), Value::Text(text.as_ref().into())))
}

/// Stops one past the limit, so that an endless list is refused too.
fn collect_nodes(nodes: impl IntoIterator<Item = impl Into<Node>>) -> Vec<Node> {
    nodes.into_iter().take(limits::MAX_NODES + 1).map(Into::into).collect()
}

/// The list with more nodes, if the scheme allows each.
fn extended(scheme: &Scheme, list: &NodeList, added: Vec<Node>) -> Result<NodeList> {
    limits::check_nodes(list.nodes.len() + added.len())?;
    added.iter().try_for_each(|node| scheme.check_node(node))?;
    Ok(list.extended(added))
}

/// The node at an index that a lookup gave.
impl std::ops::Index<usize> for Ring {
    type Output = Node;

    fn index(&self, index: usize) -> &Node {
        &self.nodes()[index]
    }
}

debug_with!(Ring, |ring|
    scheme: ring.scheme().name,
    options: ring.changed_options(),
    nodes: ring.nodes(),
    down: ring.down().map(hide_password).collect::<Vec<_>>()
);
