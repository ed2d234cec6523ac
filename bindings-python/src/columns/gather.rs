//! Collects a column's keys, a part at a time.

use std::ops::Range;

use anyring::ANYRING_NO_NODE;

use super::error::{Error, Result};
use super::shared::Shared;

/// How many keys are gathered at once. They then stay in the CPU's cache.
pub const PART: usize = 960;
/// A part ends early once its keys have this many bytes.
pub const PART_BYTES: usize = 1 << 18;

/// Collects keys a part at a time for `place`. An entry with no key gets no node.
pub fn gather<K: Default>(
    key: impl Fn(usize, &mut Copies) -> Result<Option<K>>,
    place: impl Fn(&[K], &Copies, &mut [u32]) -> Result<()>,
    out: &mut [u32],
) -> Result<()> {
    let (mut part, mut keyless) = (Vec::with_capacity(out.len().min(PART)), Vec::new());
    let mut copies = Copies::default();
    for at in 0..out.len() {
        part.push(key(at, &mut copies)?.unwrap_or_else(|| {
            keyless.push(at);
            K::default()
        }));
        if part.len() == PART || copies.len >= PART_BYTES || at + 1 == out.len() {
            place(&part, &copies, &mut out[at + 1 - part.len()..=at])?;
            keyless.drain(..).for_each(|at| out[at] = ANYRING_NO_NODE);
            part.clear();
            copies.len = 0;
        }
    }
    Ok(())
}

/// Our own copy of a part's keys.
#[derive(Default)]
pub struct Copies {
    pub bytes: Vec<u8>,
    /// How many of them are in use.
    pub len: usize,
}

impl Copies {
    /// Copies a range of a buffer, and says where it now is.
    #[inline(always)]
    pub fn push(&mut self, buffer: Shared, range: Range<usize>) -> Result<Range<usize>> {
        buffer.get(range.clone()).ok_or(Error::Malformed)?;
        // Whole words are quicker to copy, and so is the same number for most keys.
        let first = range.start / 8 * 8;
        let words = first..range.end.next_multiple_of(8).max(first + 40).min(buffer.len());
        let (start, end) = (self.len, self.len + words.len());
        if end > self.bytes.len() {
            let more = end - self.bytes.len() + PART;
            self.bytes.try_reserve(more).map_err(|_| Error::NoRoom(range.len()))?;
            self.bytes.resize(end + PART, 0);
        }
        buffer.read(words.start, &mut self.bytes[start..end]);
        self.len = end;
        let start = start + (range.start - words.start);
        Ok(start..start + range.len())
    }
}
