//! The ring: a scheme, its nodes and options, and which nodes are down.

mod document;
mod lookups;
mod membership;

use std::fmt;
use std::sync::Arc;

pub(crate) use lookups::index;
pub use lookups::{IntegerKey, NO_NODE};

use crate::error::{ensure, excerpt, invalid};
use crate::placement::Placement;
use crate::pool::{Down, Member, NOBODY, Owner, Pool, first_indices};
use crate::{Node, Options, Result, Scheme};

/// An immutable placement of keys on nodes. It is cheap to clone and safe to share.
#[derive(Clone)]
pub struct Ring {
    placement: Arc<dyn Placement>,
    /// The placement with no node down, which says whom a stand-in covers for.
    all_up: Arc<dyn Placement>,
    roster: Arc<Roster>,
    down: Down,
    /// The nodes that are up, in order of name, each once.
    live: Arc<[Owner]>,
}

/// What a ring shares with those that differ from it only in who is down.
struct Roster {
    scheme: &'static Scheme,
    nodes: Vec<Node>,
    options: Options,
    /// For each node, the index of the first with its name.
    owners: Vec<Owner>,
    /// Those first indices, in order of name.
    by_name: Vec<Owner>,
    none_down: Down,
}

impl Roster {
    fn pool<'a>(&'a self, down: &'a Down) -> Pool<'a> {
        let member = |(node, &owner): (&'a Node, &Owner)| Member {
            node,
            owner,
            weight: self.scheme.weights.effective(node.weight),
            down: down.contains(owner),
        };
        Pool {
            members: self.nodes.iter().zip(&self.owners).map(member).collect(),
            options: &self.options,
            down,
        }
    }
}

impl Ring {
    /// A ring with the scheme's default options.
    pub fn new(nodes: impl IntoIterator<Item = impl Into<Node>>, scheme: &str) -> Result<Self> {
        Self::with_options(nodes, scheme, &[] as &[(&str, &str)])
    }

    /// A ring with options, each a name and its value as text.
    pub fn with_options(
        nodes: impl IntoIterator<Item = impl Into<Node>>,
        scheme: &str,
        options: &[(impl AsRef<str>, impl AsRef<str>)],
    ) -> Result<Self> {
        let scheme = crate::scheme::find(scheme)?;
        Self::build(scheme, collect_nodes(nodes), Options::resolve(scheme, options)?, None)
    }

    /// A ring with every node up. `before` is the list from which `nodes` derives.
    pub(crate) fn build(
        scheme: &'static Scheme,
        mut nodes: Vec<Node>,
        options: Options,
        before: Option<&[Node]>,
    ) -> Result<Self> {
        scheme.check_nodes(&nodes)?;
        let owners = first_indices(nodes.iter().map(|node| &node.name));
        let mut by_name = Vec::with_capacity(nodes.len());
        for ((node, &owner), index) in nodes.iter().zip(&owners).zip(0..NOBODY) {
            ensure!(
                owner == index || scheme.repeats,
                "the name {:?} is repeated: {} needs each node once",
                node.name,
                scheme.name
            );
            by_name.extend((owner == index).then_some(owner));
        }
        by_name.sort_unstable_by_key(|&owner| &nodes[usize::from(owner)].name);
        if let Some(settle) = scheme.settle {
            settle(before, &mut nodes, &options)?;
        }
        let down: Down = nodes.iter().map(|_| false).collect();
        let roster =
            Arc::new(Roster { scheme, nodes, options, owners, by_name, none_down: down.clone() });
        let placement: Arc<dyn Placement> = (scheme.build)(&roster.pool(&down))?.into();
        Ok(Self {
            all_up: placement.clone(),
            placement,
            live: roster.by_name.as_slice().into(),
            roster,
            down,
        })
    }

    /// The rule that places the keys.
    pub fn scheme(&self) -> &'static Scheme {
        self.roster.scheme
    }

    /// The nodes in the order given. Lookups answer with indices into this.
    pub fn nodes(&self) -> &[Node] {
        &self.roster.nodes
    }

    /// Every option of the scheme, given or default.
    pub fn options(&self) -> &Options {
        &self.roster.options
    }

    /// The names of the nodes that are down, in alphabetical order.
    pub fn down(&self) -> impl Iterator<Item = &str> {
        self.roster
            .by_name
            .iter()
            .filter(|&&owner| self.down.contains(owner))
            .map(|&owner| self.name(owner))
    }

    /// The index of the first node with this name.
    pub fn index_of(&self, name: &str) -> Option<usize> {
        let by_name = &self.roster.by_name;
        by_name
            .binary_search_by_key(&name, |&owner| self.name(owner))
            .ok()
            .map(|found| by_name[found].into())
    }

    /// Whether the node at this index exists and is up.
    pub fn is_live(&self, index: usize) -> bool {
        Owner::try_from(index).is_ok_and(|owner| self.down.is_live(owner))
    }

    /// About how much memory the ring keeps, for a garbage collector to weigh.
    pub fn heap_bytes(&self) -> usize {
        let node_bytes = |node: &Node| {
            let lists = node.tokens.as_deref().map_or(0, size_of_val)
                + node.slots.as_deref().map_or(0, size_of_val);
            size_of::<Node>() + node.name.len() + lists
        };
        let all_up = if self.down.any() { self.all_up.heap_bytes() } else { 0 };
        self.placement.heap_bytes() + all_up + self.nodes().iter().map(node_bytes).sum::<usize>()
    }

    pub(crate) fn name(&self, owner: Owner) -> &str {
        &self.nodes()[usize::from(owner)].name
    }

    pub(crate) fn placement(&self) -> &dyn Placement {
        &*self.placement
    }

    pub(crate) fn with_pool<T>(&self, read: impl FnOnce(&Pool) -> T) -> T {
        read(&self.roster.pool(&self.down))
    }

    fn require(&self, name: &str) -> Result<usize> {
        self.index_of(name).ok_or_else(|| {
            let some: Vec<_> = self.nodes().iter().take(5).map(|node| &node.name).collect();
            invalid!(
                "the ring has no node named {:?}: names must match exactly, as in {some:?}",
                excerpt(name)
            )
        })
    }
}

/// Stops one past the limit, so that an endless list is refused too.
fn collect_nodes(nodes: impl IntoIterator<Item = impl Into<Node>>) -> Vec<Node> {
    nodes.into_iter().take(crate::limits::MAX_NODES + 1).map(Into::into).collect()
}

impl fmt::Debug for Ring {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Ring({})", self.to_json())
    }
}
