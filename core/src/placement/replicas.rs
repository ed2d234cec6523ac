//! Who holds a key's copies, collected into the caller's buffer without allocating.

use super::Parts;
use crate::members::{Down, NodeIndex, UNASSIGNED};
use crate::table::Walk;

type Rule<L> = Box<dyn Fn(&Parts<L>, &[u8], &mut Replicas) -> Walk + Send + Sync>;

pub(crate) enum ReplicaRule<L> {
    /// The key's node, then the live nodes of its walk.
    Successors,
    Custom(Rule<L>),
}

impl<L> ReplicaRule<L> {
    pub fn custom(
        rule: impl Fn(&Parts<L>, &[u8], &mut Replicas) -> Walk + Send + Sync + 'static,
    ) -> Self {
        Self::Custom(Box::new(rule))
    }
}

/// A set of nodes on the stack. It is a short list until it outgrows that, since clearing a
/// bit for every possible node would cost more than a usual walk.
pub(crate) struct NodeSet {
    len: usize,
    few: [NodeIndex; 16],
    many: Option<[u64; 1024]>,
}

impl NodeSet {
    #[inline]
    pub fn new() -> Self {
        Self { len: 0, few: [UNASSIGNED; 16], many: None }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// [`UNASSIGNED`] counts as a member, so that it is never added.
    pub fn contains(&self, node: NodeIndex) -> bool {
        node == UNASSIGNED
            || self.few.contains(&node)
            || self
                .many
                .as_ref()
                .is_some_and(|bits| bits[usize::from(node / 64)] >> (node % 64) & 1 == 1)
    }

    /// Whether the node is new to the set.
    #[expect(clippy::unnecessary_lazy_evaluations, reason = "the array is 8 KiB")]
    pub fn insert(&mut self, node: NodeIndex) -> bool {
        if self.contains(node) {
            return false;
        }
        match self.few.get_mut(self.len) {
            Some(free) => *free = node,
            None => {
                self.many.get_or_insert_with(|| [0; 1024])[usize::from(node / 64)] |=
                    1 << (node % 64)
            }
        }
        self.len += 1;
        true
    }
}

/// A replica list being filled. Each way to add a node breaks off the walk once it is full.
pub(crate) struct Replicas<'a> {
    out: &'a mut [u32],
    len: usize,
    counted: NodeSet,
    down: &'a Down,
    live: usize,
}

impl<'a> Replicas<'a> {
    /// `out` has room for one node at least, and `live` is how many are up.
    #[inline]
    pub fn new(out: &'a mut [u32], down: &'a Down, live: usize) -> Self {
        Self { out, len: 0, counted: NodeSet::new(), down, live }
    }

    /// How many were asked for, up to the number of nodes.
    pub fn wanted(&self) -> usize {
        self.out.len()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn contains(&self, node: NodeIndex) -> bool {
        self.counted.contains(node)
    }

    /// Adds a node unless it is down.
    pub fn push_if_live(&mut self, node: NodeIndex) -> Walk {
        if self.down.is_live(node) {
            self.spend_place_on(node)?;
        }
        if self.len == self.live { Walk::Break(()) } else { Walk::Continue(()) }
    }

    /// Adds a node. A down one uses up its place and is not replaced.
    pub fn spend_place_on(&mut self, node: NodeIndex) -> Walk {
        self.add(node, self.down.is_live(node))
    }

    /// Adds a node even if it is down.
    pub fn push_even_if_down(&mut self, node: NodeIndex) -> Walk {
        self.add(node, true)
    }

    fn add(&mut self, node: NodeIndex, listed: bool) -> Walk {
        if self.counted.insert(node) && listed {
            self.out[self.len] = node.into();
            self.len += 1;
        }
        if self.counted.len() == self.wanted() { Walk::Break(()) } else { Walk::Continue(()) }
    }
}
