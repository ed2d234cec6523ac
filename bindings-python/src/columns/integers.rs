//! A buffer of integers of any width, which need not be aligned.

use anyring::safe::{Batch, Ring};
use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::error::{Error, Result};
use super::gather::PART;
use super::shared::Shared;

#[derive(Clone, Copy)]
pub struct Integers<'a> {
    bytes: Shared<'a>,
    width: usize,
    is_signed: bool,
}

impl<'a> Integers<'a> {
    /// `width` is 1, 2, 4 or 8 bytes.
    pub fn new(bytes: Shared<'a>, width: usize, is_signed: bool) -> Self {
        Self { bytes, width, is_signed }
    }

    pub fn len(self) -> usize {
        self.bytes.len() / self.width
    }

    /// The integer in a row. An unsigned one from 2^63 up keeps its bits, and so reads as negative.
    #[inline(always)]
    pub fn get(self, row: usize) -> i64 {
        let mut integer = [0];
        self.read::<1>(row, &mut integer);
        integer[0]
    }

    /// As [`Self::get`], for up to `MOST` rows from `first`.
    #[inline(always)]
    pub fn read<const MOST: usize>(self, first: usize, out: &mut [i64]) {
        match (self.width, self.is_signed) {
            (1, true) => self.widen::<i8, MOST>(first, out),
            (1, false) => self.widen::<u8, MOST>(first, out),
            (2, true) => self.widen::<i16, MOST>(first, out),
            (2, false) => self.widen::<u16, MOST>(first, out),
            (4, true) => self.widen::<i32, MOST>(first, out),
            (4, false) => self.widen::<u32, MOST>(first, out),
            _ => self.bytes.read(8 * first, cast_slice_mut(out)),
        }
    }

    #[inline(always)]
    fn widen<T: Pod + Into<i64>, const MOST: usize>(self, first: usize, out: &mut [i64]) {
        let narrow = &mut [T::zeroed(); MOST][..out.len()];
        self.bytes.read(first * size_of::<T>(), cast_slice_mut(narrow));
        out.iter_mut().zip(narrow).for_each(|(out, integer)| *out = (*integer).into());
    }

    /// Writes the index of each integer's node. `out` has an entry for each.
    pub fn place(self, ring: &Ring, out: &mut [u32]) -> Result<()> {
        let mut keys = [0; PART];
        out.chunks_mut(PART).enumerate().try_for_each(|(number, out)| {
            let keys = &mut keys[..out.len()];
            self.read::<PART>(number * PART, keys);
            self.place_widened(ring, keys, out)
        })
    }

    /// Places integers that [`Self::get`] gave.
    pub(super) fn place_widened(self, ring: &Ring, keys: &[i64], out: &mut [u32]) -> Result<()> {
        let batch =
            if self.is_signed { Batch::Signed(keys) } else { Batch::Unsigned(cast_slice(keys)) };
        ring.get_many(batch, out).map_err(Error::Ring)
    }
}
