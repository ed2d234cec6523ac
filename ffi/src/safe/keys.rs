//! Keys that a binding has converted from its language's values.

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

/// A batch of keys copied into one buffer, which no other thread of the language can change.
pub struct Keys {
    pub(super) data: Vec<u8>,
    /// Starts with 0, and has the end of each key.
    pub(super) offsets: Vec<u64>,
}

impl Keys {
    /// An empty batch with room for about `count` keys.
    pub fn with_capacity(count: usize) -> Self {
        let mut offsets = Vec::with_capacity(count + 1);
        offsets.push(0);
        Self { data: Vec::with_capacity(count * 24), offsets }
    }

    /// Adds a key.
    #[inline]
    pub fn push(&mut self, key: &[u8]) {
        self.data.extend_from_slice(key);
        self.offsets.push(self.data.len() as u64);
    }

    /// The keys, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.offsets.windows(2).map(|pair| &self.data[pair[0] as usize..pair[1] as usize])
    }
}

pub(super) fn c_key(key: &[u8]) -> anyring_key {
    anyring_key { data: key.as_ptr().cast(), len: key.len() }
}
