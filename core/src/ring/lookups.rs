//! Asking a ring about keys. Nothing here allocates.

use super::{Ring, State};
use crate::hash::{BATCH, xxh3_preimage};
use crate::members::{NodeIndex, UNASSIGNED};
use crate::placement::Replicas;
use crate::table::{Visit, Walk};

/// In a buffer of indices, a key that has no node.
pub const NO_NODE: u32 = u32::MAX;

/// An entry of such a buffer.
pub(crate) fn index(entry: u32) -> Option<usize> {
    (entry != NO_NODE).then_some(entry as usize)
}

#[inline]
fn found(node: NodeIndex) -> Option<usize> {
    (node != UNASSIGNED).then_some(node.into())
}

/// Has `place` find the nodes of a batch of keys at a time, and writes them to `out`.
#[inline(always)]
#[track_caller]
fn in_batches<K: Copy>(
    mut keys: impl Iterator<Item = K>,
    filler: K,
    out: &mut [u32],
    mut place: impl FnMut(&[K], &mut [NodeIndex]),
) {
    let (mut batch, mut nodes, room) = ([filler; BATCH], [UNASSIGNED; BATCH], out.len());
    for out in out.chunks_mut(BATCH) {
        let slots = batch[..out.len()].iter_mut();
        let len = slots.zip(&mut keys).map(|(slot, key)| *slot = key).count();
        place(&batch[..len], &mut nodes[..len]);
        for (out, &node) in out.iter_mut().zip(&nodes[..len]) {
            *out = if node == UNASSIGNED { NO_NODE } else { node.into() };
        }
        if len < out.len() {
            return;
        }
    }
    assert!(keys.next().is_none(), "there are more keys than the {room} that `out` has room for");
}

/// A type of integer key: `u64` or `i64`.
pub trait Integer: Copy + Default + itoa::Integer {
    /// The key as a 64-bit number, which for a negative one is its two's complement.
    fn bits(self) -> u64;
}

impl Integer for u64 {
    fn bits(self) -> u64 {
        self
    }
}

impl Integer for i64 {
    fn bits(self) -> u64 {
        self.cast_unsigned()
    }
}

/// The bytes that an integer key stands for under one ring.
#[derive(Clone, Copy, Default)]
pub struct IntegerKey {
    bytes: [u8; 20],
    len: u8,
}

impl AsRef<[u8]> for IntegerKey {
    fn as_ref(&self) -> &[u8] {
        &self.bytes[..self.len.into()]
    }
}

impl IntegerKey {
    fn new(bytes: &[u8]) -> Self {
        let mut key = Self { len: bytes.len() as u8, ..Self::default() };
        key.bytes[..bytes.len()].copy_from_slice(bytes);
        key
    }
}

impl Ring {
    /// The index of the key's node in [`Self::nodes`]. A key has none if the ring is empty, or if
    /// its node is down and the scheme's program would not fail over.
    #[inline]
    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<usize> {
        found(self.placement().get(key.as_ref()))
    }

    /// As [`Self::get`] of [`Self::signed_key`], without making the bytes where none are needed.
    #[inline]
    pub fn get_integer(&self, key: i64) -> Option<usize> {
        if self.takes_integers() {
            found(self.placement().get_integer(key as u64))
        } else {
            self.get(self.signed_key(key))
        }
    }

    /// The name of the key's node.
    pub fn get_name(&self, key: impl AsRef<[u8]>) -> Option<&str> {
        self.get(key).map(|index| self.nodes()[index].name.as_str())
    }

    /// Writes each key's index or [`NO_NODE`] to the start of `out`. The keys are hashed side by
    /// side, which is several times as fast as [`Self::get`]. [`Self::get_each`] needs no buffer.
    ///
    /// ```
    /// # use anyring_core::Ring;
    /// let ring = Ring::new(["a", "b", "c"], "ketama")?;
    /// let mut indices = [0; 2];
    /// ring.get_many(["user:1", "user:2"], &mut indices);
    /// assert_eq!(ring.get("user:2"), Some(indices[1] as usize));
    /// # Ok::<(), anyring_core::Error>(())
    /// ```
    ///
    /// # Panics
    /// If there are more keys than `out` has room for.
    #[inline]
    #[track_caller]
    pub fn get_many<'k, K: AsRef<[u8]> + ?Sized + 'k>(
        &self,
        keys: impl IntoIterator<Item = &'k K>,
        out: &mut [u32],
    ) {
        in_batches(keys.into_iter().map(K::as_ref), b"", out, |keys, nodes| {
            self.placement().get_many(keys, nodes);
        });
    }

    /// Whether an integer key is taken as a 64-bit number, as `jump` and `guava` take it, and
    /// not as its decimal text.
    pub fn takes_integers(&self) -> bool {
        self.scheme().integer_keys
    }

    /// The key that an integer stands for, to pass to any lookup. Where the ring
    /// [takes integers](Self::takes_integers), these are the bytes that hash to it.
    #[inline]
    pub fn unsigned_key(&self, integer: u64) -> IntegerKey {
        if self.takes_integers() {
            return IntegerKey::new(&xxh3_preimage(integer));
        }
        IntegerKey::new(itoa::Buffer::new().format(integer).as_bytes())
    }

    /// As [`Self::unsigned_key`]. As a 64-bit number, a negative one has its two's complement.
    #[inline]
    pub fn signed_key(&self, integer: i64) -> IntegerKey {
        if self.takes_integers() {
            return self.unsigned_key(integer as u64);
        }
        IntegerKey::new(itoa::Buffer::new().format(integer).as_bytes())
    }

    /// As [`Self::get_many`], for integer keys.
    ///
    /// # Panics
    /// If there are more keys than `out` has room for.
    #[track_caller]
    pub fn get_many_integers<I: Integer>(
        &self,
        keys: impl IntoIterator<Item = I>,
        out: &mut [u32],
    ) {
        if self.takes_integers() {
            return in_batches(keys.into_iter().map(I::bits), 0, out, |keys, nodes| {
                self.placement().get_integers(keys, nodes);
            });
        }
        let mut digits = [itoa::Buffer::new(); BATCH];
        in_batches(keys.into_iter(), I::default(), out, |keys, nodes| {
            let mut texts: [&[u8]; BATCH] = [b""; BATCH];
            for ((text, digits), &key) in texts.iter_mut().zip(&mut digits).zip(keys) {
                *text = digits.format(key).as_bytes();
            }
            self.placement().get_many(&texts[..keys.len()], nodes);
        });
    }

    /// Fills `out` with the indices of distinct nodes for the key, best first, and gives the
    /// part that it filled. [`Self::replica_names`] needs no buffer.
    pub fn replicas<'o>(&self, key: impl AsRef<[u8]>, out: &'o mut [u32]) -> &'o [u32] {
        let len = self.replicas_in(&self.current, key.as_ref(), out);
        &out[..len]
    }

    fn replicas_in(&self, state: &State, key: &[u8], out: &mut [u32]) -> usize {
        let wanted = out.len().min(self.nodes().len());
        if wanted == 0 {
            return 0;
        }
        let mut replicas = Replicas::new(&mut out[..wanted], &state.down, state.live);
        if state.placement.replicas(key, &mut replicas).is_continue()
            && self.scheme().for_new_systems
        {
            let _ = self.list().by_name.iter().try_for_each(|&node| replicas.push_if_live(node));
        }
        replicas.len()
    }

    /// The key's preference list for hinted handoff, and its length.
    ///
    /// `homes` gets the replicas that the key has when every node is up. `serving` gets the
    /// same node where that is up, else the live node that stands in for it, or [`NO_NODE`].
    pub fn preference_list(
        &self,
        key: impl AsRef<[u8]>,
        homes: &mut [u32],
        serving: &mut [u32],
    ) -> usize {
        let (key, wanted) = (key.as_ref(), homes.len().min(serving.len()));
        let len = self.replicas_in(&self.all_up, key, &mut homes[..wanted]);
        let (homes, serving) = (&homes[..len], &mut serving[..len]);

        // Gather the stand-ins at the front, then deal them from the back so that none is overwritten.
        let mut stand_ins = 0;
        for index in 0..self.replicas(key, serving).len() {
            serving[stand_ins] = serving[index];
            stand_ins += usize::from(!homes.contains(&serving[index]));
        }
        let mut uncovered = homes.iter().filter(|&&home| !self.is_live(home as usize)).count();
        for (index, &home) in homes.iter().enumerate().rev() {
            serving[index] = if self.is_live(home as usize) {
                home
            } else {
                uncovered -= 1;
                if uncovered < stand_ins { serving[uncovered] } else { NO_NODE }
            };
        }
        len
    }

    /// Visits the key's node, then the others from best to worst, until every live one is met.
    pub(crate) fn walk_live(&self, key: &[u8], visit: Visit) -> Walk {
        let mut visit_live =
            |node| if self.current.down.is_live(node) { visit(node) } else { Walk::Continue(()) };
        self.placement().get_and_walk(key, &mut visit_live)?;
        self.list().by_name.iter().copied().try_for_each(visit_live)
    }
}
