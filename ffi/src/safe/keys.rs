//! Keys that a binding has converted from its language's values.

use std::marker::PhantomData;

use crate::{ANYRING_INTEGER_KEY_SIZE, anyring_key};

/// The bytes that an integer stands for under one ring.
#[derive(Default)]
pub struct IntegerKey {
    pub(super) bytes: [u8; ANYRING_INTEGER_KEY_SIZE],
    pub(super) len: usize,
}

impl AsRef<[u8]> for IntegerKey {
    fn as_ref(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

/// Borrowed bytes, laid out as C takes them.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Key<'a> {
    pub(super) raw: anyring_key,
    bytes: PhantomData<&'a [u8]>,
}

// SAFETY: it stands for a `&[u8]`.
unsafe impl Sync for Key<'_> {}

impl<'a> Key<'a> {
    /// The key of these bytes.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            raw: anyring_key { data: bytes.as_ptr().cast(), len: bytes.len() },
            bytes: PhantomData,
        }
    }
}

/// Many keys, in each of the forms that the C interface takes.
#[derive(Clone, Copy)]
pub enum Batch<'a> {
    /// Each in its own place.
    Keys(&'a [Key<'a>]),
    /// One buffer, and the offsets that cut it into keys.
    Packed32(&'a [u8], &'a [u32]),
    /// The same with wider offsets.
    Packed64(&'a [u8], &'a [u64]),
    /// Integers.
    Signed(&'a [i64]),
    /// Integers from 0 up.
    Unsigned(&'a [u64]),
}

impl Batch<'_> {
    pub(super) fn len(self) -> usize {
        match self {
            Self::Keys(keys) => keys.len(),
            Self::Packed32(_, offsets) => offsets.len().saturating_sub(1),
            Self::Packed64(_, offsets) => offsets.len().saturating_sub(1),
            Self::Signed(keys) => keys.len(),
            Self::Unsigned(keys) => keys.len(),
        }
    }
}
