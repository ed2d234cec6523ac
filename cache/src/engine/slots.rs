//! Things that come and go by number. A freed slot keeps its buffers for the next user.

use std::ops::{Index, IndexMut};

#[derive(Default)]
pub(super) struct Slots<T> {
    values: Vec<T>,
    free: Vec<u32>,
}

impl<T: Default> Slots<T> {
    /// A slot that still holds what its last user left.
    #[inline]
    pub fn take(&mut self) -> u32 {
        self.free.pop().unwrap_or_else(|| {
            self.values.push(T::default());
            self.values.len() as u32 - 1
        })
    }

    #[inline]
    pub fn free(&mut self, slot: u32) {
        self.free.push(slot);
    }

    /// How many are taken.
    pub fn len(&self) -> usize {
        self.values.len() - self.free.len()
    }

    /// Every number that has been in use.
    pub fn numbers(&self) -> std::ops::Range<u32> {
        0..self.values.len() as u32
    }
}

impl<T> Index<u32> for Slots<T> {
    type Output = T;

    #[inline]
    fn index(&self, slot: u32) -> &T {
        &self.values[slot as usize]
    }
}

impl<T> IndexMut<u32> for Slots<T> {
    #[inline]
    fn index_mut(&mut self, slot: u32) -> &mut T {
        &mut self.values[slot as usize]
    }
}
