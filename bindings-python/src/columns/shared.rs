//! Memory that belongs to another library, and that other threads may write to at any time.
//!
//! Holding Python's lock would not stop them, since NumPy writes without it, and a read-only array
//! or an Arrow one may be a view of a writable one. So there is never a `&[u8]` of this memory.
//! It is copied a part at a time by atomic loads, and only the copy is checked and used.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

#[derive(Clone, Copy, Default)]
pub struct Shared<'a>(&'a [AtomicU8]);

impl Shared<'_> {
    /// # Safety
    /// The bytes must stay allocated while the value lives. They need not be writable.
    #[inline]
    pub unsafe fn new(data: *const u8, len: usize) -> Self {
        // SAFETY: an `AtomicU8` is laid out as a byte, and relaxed loads may read read-only memory.
        Self(if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(data.cast(), len) } })
    }

    pub fn len(self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn get(self, range: Range<usize>) -> Option<Self> {
        self.0.get(range).map(Self)
    }

    #[inline]
    pub fn byte(self, offset: usize) -> Option<u8> {
        self.0.get(offset).map(|byte| byte.load(Relaxed))
    }

    /// Fills `out` with the bytes from `offset`. Loads are as wide as their address allows, so an
    /// aligned integer is read whole.
    #[inline(always)]
    pub fn read(self, offset: usize, mut out: &mut [u8]) {
        let bytes = &self.0[offset..][..out.len()];
        let mut next = bytes.as_ptr();
        macro_rules! load_whole_words {
            ($atomic:ty) => {
                if next.cast::<$atomic>().is_aligned() {
                    let (words, rest) = out.as_chunks_mut();
                    for word in words {
                        // SAFETY: `next` is aligned, and has as many bytes left as `out` has.
                        unsafe {
                            *word = (*next.cast::<$atomic>()).load(Relaxed).to_ne_bytes();
                            next = next.add(size_of::<$atomic>());
                        }
                    }
                    if rest.is_empty() {
                        return;
                    }
                    out = rest;
                }
            };
        }
        load_whole_words!(AtomicU64);
        load_whole_words!(AtomicU32);
        load_whole_words!(AtomicU16);
        let rest = &bytes[bytes.len() - out.len()..];
        out.iter_mut().zip(rest).for_each(|(out, byte)| *out = byte.load(Relaxed));
    }
}
