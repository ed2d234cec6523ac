//! Asking a ring about keys.

use super::{Batch, Error, IntegerKey, Key, Result, Ring, check};
use crate::*;

impl Ring {
    /// The index of the key's node.
    #[inline]
    pub fn get(&self, key: &[u8]) -> u32 {
        unsafe { anyring_ring_get(self.handle(), key.as_ptr().cast(), key.len()) }
    }

    /// The index of an integer key's node.
    #[inline]
    pub fn get_integer(&self, key: i64) -> u32 {
        anyring_ring_get_i64(self.handle(), key)
    }

    /// Writes the index of each key's node, as far as `out` has room.
    pub fn get_many(&self, batch: Batch, out: &mut [u32]) -> Result<()> {
        let (ring, count, out) = (self.handle(), batch.len().min(out.len()), out.as_mut_ptr());
        check(unsafe {
            match batch {
                Batch::Keys(keys) => anyring_ring_get_many(ring, keys.as_ptr().cast(), count, out),
                Batch::Packed32(data, offsets) => anyring_ring_get_packed32(
                    ring,
                    data.as_ptr().cast(),
                    data.len(),
                    offsets.as_ptr(),
                    count,
                    out,
                ),
                Batch::Packed64(data, offsets) => anyring_ring_get_packed64(
                    ring,
                    data.as_ptr().cast(),
                    data.len(),
                    offsets.as_ptr(),
                    count,
                    out,
                ),
                Batch::Signed(keys) => anyring_ring_get_many_i64(ring, keys.as_ptr(), count, out),
                Batch::Unsigned(keys) => anyring_ring_get_many_u64(ring, keys.as_ptr(), count, out),
            }
        })
    }

    /// Whether an integer key is a 64-bit number, and not its decimal text.
    pub fn takes_integers(&self) -> bool {
        anyring_ring_takes_integers(self.handle())
    }

    /// The key that an integer stands for, if it fits 64 bits, signed or unsigned.
    #[inline]
    pub fn integer_key(&self, integer: i128) -> Option<IntegerKey> {
        let mut key = IntegerKey::default();
        let (out, len) = (key.bytes.as_mut_ptr(), &raw mut key.len);
        let status = match u64::try_from(integer) {
            Ok(unsigned) => unsafe { anyring_ring_key_from_u64(self.handle(), unsigned, out, len) },
            Err(_) => unsafe {
                anyring_ring_key_from_i64(self.handle(), integer.try_into().ok()?, out, len)
            },
        };
        check(status).ok().map(|()| key)
    }

    /// Refuses an integer key for which [`Self::integer_key`] has none, unless the scheme takes
    /// its decimal text.
    pub fn check_huge_key(&self, decimal: &str) -> Result<()> {
        if !self.takes_integers() {
            return Ok(());
        }
        let message =
            format!("the key {decimal} does not fit in the 64 bits that this scheme takes");
        Err(Error { status: anyring_status::ANYRING_ERROR_INVALID, message })
    }

    fn room_for(&self, wanted: usize) -> Vec<u32> {
        vec![0; wanted.min(self.node_count())]
    }

    /// Fills `out` with distinct nodes for the key, best first, and gives the part that it filled.
    #[inline]
    pub fn replicas<'o>(&self, key: &[u8], out: &'o mut [u32]) -> Result<&'o [u32]> {
        let (anyring_key { data, len }, mut count) = (Key::new(key).raw, 0);
        let (wanted, start) = (out.len(), out.as_mut_ptr());
        check(unsafe {
            anyring_ring_replicas(self.handle(), data, len, wanted, start, &raw mut count)
        })?;
        Ok(&out[..count])
    }

    /// Pairs of a home replica and the node that serves for it.
    pub fn preference_list(&self, key: &[u8], wanted: usize) -> Result<Vec<(u32, u32)>> {
        let (mut homes, mut serving, mut count) = (self.room_for(wanted), self.room_for(wanted), 0);
        let anyring_key { data, len } = Key::new(key).raw;
        check(unsafe {
            anyring_ring_preference_list(
                self.handle(),
                data,
                len,
                homes.len(),
                homes.as_mut_ptr(),
                serving.as_mut_ptr(),
                &raw mut count,
            )
        })?;
        Ok(homes.into_iter().zip(serving).take(count).collect())
    }
}
