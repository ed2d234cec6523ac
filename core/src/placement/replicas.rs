//! Collecting distinct nodes into the caller's buffer, without allocating.

use super::{Placement, Survey};
use crate::lookup::{Visit, Walk};
use crate::pool::{Down, NOBODY, Owner};

/// A set of nodes on the stack. It is a short list until it outgrows that, since clearing a
/// bit for every possible node would cost more than a usual walk.
pub(crate) struct NodeSet {
    len: usize,
    few: [Owner; 16],
    many: Option<[u64; 1024]>,
}

impl NodeSet {
    #[inline]
    pub fn new() -> Self {
        Self { len: 0, few: [NOBODY; 16], many: None }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// [`NOBODY`] counts as a member, so that it is never added.
    pub fn contains(&self, owner: Owner) -> bool {
        owner == NOBODY
            || self.few.contains(&owner)
            || self
                .many
                .as_ref()
                .is_some_and(|bits| bits[usize::from(owner / 64)] >> (owner % 64) & 1 == 1)
    }

    /// Whether the node is new to the set.
    #[expect(clippy::unnecessary_lazy_evaluations, reason = "the array is 8 KiB")]
    pub fn insert(&mut self, owner: Owner) -> bool {
        if self.contains(owner) {
            return false;
        }
        match self.few.get_mut(self.len) {
            Some(free) => *free = owner,
            None => {
                self.many.get_or_insert_with(|| [0; 1024])[usize::from(owner / 64)] |=
                    1 << (owner % 64)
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

    pub fn contains(&self, owner: Owner) -> bool {
        self.counted.contains(owner)
    }

    /// Adds a node unless it is down.
    pub fn offer(&mut self, owner: Owner) -> Walk {
        if self.down.is_live(owner) {
            self.count(owner)?;
        }
        if self.len == self.live { Walk::Break(()) } else { Walk::Continue(()) }
    }

    /// Adds a node. A down one uses up its place and is not replaced.
    pub fn count(&mut self, owner: Owner) -> Walk {
        self.add(owner, self.down.is_live(owner))
    }

    /// Adds a node even if it is down.
    pub fn insist(&mut self, owner: Owner) -> Walk {
        self.add(owner, true)
    }

    fn add(&mut self, owner: Owner, listed: bool) -> Walk {
        if self.counted.insert(owner) && listed {
            self.out[self.len] = owner.into();
            self.len += 1;
        }
        if self.counted.len() == self.wanted() { Walk::Break(()) } else { Walk::Continue(()) }
    }
}

/// A placement with a replica rule of its own.
pub(crate) struct Replicating<P, R> {
    inner: P,
    rule: R,
}

impl<P: Placement, R: Fn(&P, &[u8], &mut Replicas) -> Walk> Replicating<P, R> {
    pub fn new(inner: P, rule: R) -> Self {
        Self { inner, rule }
    }
}

impl<P, R> Placement for Replicating<P, R>
where
    P: Placement,
    R: Fn(&P, &[u8], &mut Replicas) -> Walk + Send + Sync + 'static,
{
    #[inline]
    fn get(&self, key: &[u8]) -> Owner {
        self.inner.get(key)
    }

    fn get_many(&self, keys: &[&[u8]], out: &mut [Owner]) {
        self.inner.get_many(keys, out);
    }

    fn walk(&self, key: &[u8], visit: Visit) -> Walk {
        self.inner.walk(key, visit)
    }

    fn replicas(&self, key: &[u8], replicas: &mut Replicas) -> Walk {
        (self.rule)(&self.inner, key, replicas)
    }

    fn survey(&self) -> Survey<'_> {
        self.inner.survey()
    }

    fn heap_bytes(&self) -> usize {
        self.inner.heap_bytes()
    }
}
