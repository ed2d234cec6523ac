//! Placing the keys of a column, a part at a time. Nothing here uses Python, so it can be fuzzed.

pub mod arrow;
mod integers;
mod shared;

use std::ops::Range;

use anyring::ANYRING_NO_NODE;
use anyring::safe::{self, Batch, Key, Ring};
use bytemuck::cast_slice;

use arrow::{Chunk, Values, size};
pub use integers::Integers;
pub use shared::Shared;

/// How many keys are gathered at once. They then stay in the CPU's cache.
const PART: usize = 960;
/// A part ends early once its keys have this many bytes.
const PART_BYTES: usize = 1 << 18;

#[derive(Debug)]
pub enum Error {
    /// The column breaks Arrow's rules.
    Malformed,
    /// The column holds this, which is not a key.
    NotKeys(String),
    /// There is no room to copy a key of this many bytes.
    NoRoom(usize),
    /// A stream's producer gave this cause.
    Stream(String),
    Ring(safe::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Writes the index of each row's node, and no node for a null. `out` has an entry for each row.
pub fn place(ring: &Ring, chunk: Chunk, out: &mut [u32]) -> Result<()> {
    match (chunk.values()?, chunk.dictionary()?) {
        (Values::Integers(codes), Some(dictionary)) => {
            let entry = |row, code: i64| {
                let code = usize::try_from(code).ok();
                let code = code.filter(|&code| code < dictionary.len());
                // A null's code may be anything.
                if chunk.is_null(row) { Ok(None) } else { code.map(Some).ok_or(Error::Malformed) }
            };
            // Many short chunks can share one long dictionary, so the work must follow the rows.
            if dictionary.len() > out.len() {
                return place_rows(ring, dictionary, |row| entry(row, codes.get(row)), out);
            }
            let mut placed = vec![ANYRING_NO_NODE; dictionary.len()];
            place(ring, dictionary, &mut placed)?;
            let mut part = [0; PART];
            for (first, out) in (0..).step_by(PART).zip(out.chunks_mut(PART)) {
                codes.read::<PART>(first, &mut part[..out.len()]);
                for (at, (out, &code)) in out.iter_mut().zip(&part).enumerate() {
                    *out = entry(first + at, code)?.map_or(ANYRING_NO_NODE, |entry| placed[entry]);
                }
            }
            return Ok(());
        }
        (Values::Nulls, _) => out.fill(ANYRING_NO_NODE),
        (_, Some(_)) => return Err(Error::Malformed),
        (Values::Integers(keys), None) => keys.place(ring, out)?,
        (Values::Packed(data, offsets), None) => place_packed(ring, data, offsets, out)?,
        _ => return place_rows(ring, chunk, |row| Ok(Some(row)), out),
    }
    chunk.for_each_null(|row| out[row] = ANYRING_NO_NODE);
    Ok(())
}

/// Places the keys that `offsets` cut `data` into.
fn place_packed(ring: &Ring, data: Shared, offsets: Integers, out: &mut [u32]) -> Result<()> {
    let (mut copies, mut bounds, mut first) = (Copies::default(), [0; PART + 1], 0);
    while first < out.len() {
        let bounds = &mut bounds[..=PART.min(out.len() - first)];
        offsets.read::<{ PART + 1 }>(first, bounds);
        let start = bounds[0];
        bounds.iter_mut().for_each(|bound| *bound = bound.wrapping_sub(start));
        let count = bounds[2..].partition_point(|&end| end <= PART_BYTES as i64) + 1;
        let (start, len) = (size(start)?, size(bounds[count])?);
        copies.len = 0;
        let copied = copies.push(data, start..start.saturating_add(len))?;
        let batch = Batch::Packed64(&copies.bytes[copied], cast_slice(&bounds[..=count]));
        ring.get_many(batch, &mut out[first..]).map_err(|_| Error::Malformed)?;
        first += count;
    }
    Ok(())
}

/// Places, for each entry of `out`, the row of `chunk` that `row_of` gives, if any.
fn place_rows(
    ring: &Ring,
    chunk: Chunk,
    row_of: impl Fn(usize) -> Result<Option<usize>>,
    out: &mut [u32],
) -> Result<()> {
    let values = chunk.values()?;
    let row_of = |at| Ok(row_of(at)?.filter(|&row| !chunk.is_null(row)));
    match values {
        Values::Nulls => (0..out.len()).try_for_each(|at| {
            out[at] = ANYRING_NO_NODE;
            row_of(at).map(drop)
        }),
        Values::Integers(keys) => {
            let key = |at, _: &mut Copies| Ok(row_of(at)?.map(|row| keys.get(row)));
            gather(key, |part, _, out| keys.place_widened(ring, part, out), out)
        }
        _ => {
            let key = |at, copies: &mut Copies| {
                let Some(row) = row_of(at)? else { return Ok(None) };
                let (buffer, range) = chunk.bytes(values, row)?;
                copies.push(buffer, range).map(Some)
            };
            let place = |part: &[Range<usize>], copies: &Copies, out: &mut [u32]| {
                let keys: Vec<_> =
                    part.iter().map(|key| Key::new(&copies.bytes[key.clone()])).collect();
                ring.get_many(Batch::Keys(&keys), out).map_err(Error::Ring)
            };
            gather(key, place, out)
        }
    }
}

/// Collects keys a part at a time for `place`. An entry with no key gets no node.
fn gather<K: Default>(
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
struct Copies {
    bytes: Vec<u8>,
    /// How many of them are in use.
    len: usize,
}

impl Copies {
    /// Copies a range of a buffer, and says where it now is.
    #[inline(always)]
    fn push(&mut self, buffer: Shared, range: Range<usize>) -> Result<Range<usize>> {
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
