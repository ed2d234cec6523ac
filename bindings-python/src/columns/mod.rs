//! Placing the keys of a column, a part at a time. Nothing here uses Python, so it can be fuzzed.

mod error;
mod shared;

mod gather;
mod integers;

pub mod arrow;

use std::ops::Range;

use anyring::ANYRING_NO_NODE;
use anyring::safe::{Batch, Key, Ring};
use bytemuck::cast_slice;

use arrow::{Chunk, Values, size};
pub use error::{Error, Result};
use gather::{Copies, PART, PART_BYTES, gather};
pub use integers::Integers;
pub use shared::Shared;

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
