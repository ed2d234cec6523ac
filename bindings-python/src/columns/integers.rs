//! A buffer of integers of any width, which need not be aligned.

use anyring::safe::{Batch, Ring};
use bytemuck::{cast_slice, pod_read_unaligned, try_cast_slice};

use super::error::{Error, Result};
use super::gather::gather;

#[derive(Clone, Copy)]
pub struct Integers<'a> {
    bytes: &'a [u8],
    width: usize,
    is_signed: bool,
}

impl<'a> Integers<'a> {
    /// `width` is 1, 2, 4 or 8 bytes.
    pub fn new(bytes: &'a [u8], width: usize, is_signed: bool) -> Self {
        Self { bytes, width, is_signed }
    }

    pub fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    pub fn width(self) -> usize {
        self.width
    }

    /// The integer in a row. An unsigned one from 2^63 up keeps its bits, and so reads as negative.
    #[inline]
    pub fn get(self, row: usize) -> i64 {
        let bytes = &self.bytes[row * self.width..][..self.width];
        match (self.width, self.is_signed) {
            (1, true) => pod_read_unaligned::<i8>(bytes).into(),
            (1, false) => pod_read_unaligned::<u8>(bytes).into(),
            (2, true) => pod_read_unaligned::<i16>(bytes).into(),
            (2, false) => pod_read_unaligned::<u16>(bytes).into(),
            (4, true) => pod_read_unaligned::<i32>(bytes).into(),
            (4, false) => pod_read_unaligned::<u32>(bytes).into(),
            _ => pod_read_unaligned(bytes),
        }
    }

    /// Writes the index of each integer's node. `out` has an entry for each.
    pub fn place(self, ring: &Ring, out: &mut [u32]) -> Result<()> {
        let place = |keys: &[i64], out: &mut [u32]| self.place_widened(ring, keys, out);
        match try_cast_slice(self.bytes) {
            Ok(keys) if self.width == 8 => place(keys, out),
            _ => gather(0, |row| Ok(Some(self.get(row))), place, out),
        }
    }

    /// Places integers that [`Self::get`] gave.
    pub(super) fn place_widened(self, ring: &Ring, keys: &[i64], out: &mut [u32]) -> Result<()> {
        let batch =
            if self.is_signed { Batch::Signed(keys) } else { Batch::Unsigned(cast_slice(keys)) };
        ring.get_many(batch, out).map_err(Error::Ring)
    }
}
