//! Asking a ring about keys. Nothing here allocates.

use super::Ring;
use crate::hash::{BATCH, xxh3_preimage};
use crate::lookup::{Visit, Walk};
use crate::placement::{Placement, Replicas};
use crate::pool::{Down, NOBODY, Owner};

/// In a buffer of indices, a key that has no node.
pub const NO_NODE: u32 = u32::MAX;

/// An entry of such a buffer.
pub(crate) fn index(entry: u32) -> Option<usize> {
    (entry != NO_NODE).then_some(entry as usize)
}

#[inline]
fn found(owner: Owner) -> Option<usize> {
    (owner != NOBODY).then_some(owner.into())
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
    /// The index of the key's node.
    #[inline]
    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<usize> {
        found(self.placement.get(key.as_ref()))
    }

    /// As [`Self::get`] of [`Self::signed_key`], without making the bytes where none are needed.
    #[inline]
    pub fn get_integer(&self, key: i64) -> Option<usize> {
        if self.takes_integers() {
            found(self.placement.get_hashed(key as u64))
        } else {
            self.get(self.signed_key(key))
        }
    }

    /// The name of the key's node.
    pub fn get_name(&self, key: impl AsRef<[u8]>) -> Option<&str> {
        self.get(key).map(|index| self.nodes()[index].name.as_str())
    }

    /// Writes each key's index or [`NO_NODE`] to `out`, until either runs out.
    #[inline]
    pub fn get_many<'k>(&self, keys: impl IntoIterator<Item = &'k [u8]>, out: &mut [u32]) {
        let mut keys = keys.into_iter();
        let mut batch: [&[u8]; BATCH] = [b""; BATCH];
        let mut owners = [NOBODY; BATCH];
        for out in out.chunks_mut(BATCH) {
            let len =
                batch[..out.len()].iter_mut().zip(&mut keys).map(|(slot, key)| *slot = key).count();
            self.placement.get_many(&batch[..len], &mut owners[..len]);
            for (out, &owner) in out.iter_mut().zip(&owners[..len]) {
                *out = if owner == NOBODY { NO_NODE } else { owner.into() };
            }
        }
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
    pub fn get_many_integers(&self, keys: impl IntoIterator<Item = IntegerKey>, out: &mut [u32]) {
        let mut keys = keys.into_iter();
        let mut batch = [IntegerKey::default(); BATCH];
        for out in out.chunks_mut(BATCH) {
            let len =
                batch[..out.len()].iter_mut().zip(&mut keys).map(|(slot, key)| *slot = key).count();
            self.get_many(batch[..len].iter().map(IntegerKey::as_ref), out);
        }
    }

    /// Fills `out` with the indices of distinct nodes for the key, best first, and gives the
    /// part that it filled.
    pub fn replicas<'o>(&self, key: impl AsRef<[u8]>, out: &'o mut [u32]) -> &'o [u32] {
        let len = self.replicas_under(&*self.placement, &self.down, &self.live, key.as_ref(), out);
        &out[..len]
    }

    fn replicas_under(
        &self,
        placement: &dyn Placement,
        down: &Down,
        live: &[Owner],
        key: &[u8],
        out: &mut [u32],
    ) -> usize {
        let wanted = out.len().min(self.nodes().len());
        if wanted == 0 {
            return 0;
        }
        let mut replicas = Replicas::new(&mut out[..wanted], down, live.len());
        if placement.replicas(key, &mut replicas).is_continue() && self.scheme().published {
            let _ = live.iter().try_for_each(|&owner| replicas.offer(owner));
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
        let roster = &self.roster;
        let len = self.replicas_under(
            &*self.all_up,
            &roster.none_down,
            &roster.by_name,
            key,
            &mut homes[..wanted],
        );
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
            |owner| if self.down.is_live(owner) { visit(owner) } else { Walk::Continue(()) };
        visit_live(self.placement.get(key))?;
        self.placement.walk(key, &mut visit_live)?;
        self.live.iter().copied().try_for_each(visit_live)
    }
}
