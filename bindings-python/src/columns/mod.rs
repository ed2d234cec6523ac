//! Placing the keys of a column where they lie. Nothing here uses Python, so it can be fuzzed.

mod error;
mod gather;
mod integers;

pub mod arrow;

use anyring::ANYRING_NO_NODE;
use anyring::safe::{Batch, Key, Ring};
use bytemuck::try_cast_slice;

use arrow::{Chunk, Values};
pub use error::{Error, Result};
use gather::gather;
pub use integers::Integers;

/// Writes the index of each row's node, and no node for a null. `out` has an entry for each row.
pub fn place(ring: &Ring, chunk: Chunk, out: &mut [u32]) -> Result<()> {
    match (chunk.values()?, chunk.dictionary()?) {
        (Values::Integers(codes), Some(dictionary)) => {
            let entry = |row| {
                let code = usize::try_from(codes.get(row)).ok();
                let code = code.filter(|&code| code < dictionary.len());
                // A null's code may be anything.
                if chunk.is_null(row) { Ok(None) } else { code.map(Some).ok_or(Error::Malformed) }
            };
            // Many short chunks can share one long dictionary, so the work must follow the rows.
            if dictionary.len() > out.len() {
                return place_rows(ring, dictionary, entry, out);
            }
            let mut placed = vec![ANYRING_NO_NODE; dictionary.len()];
            place(ring, dictionary, &mut placed)?;
            for (row, out) in out.iter_mut().enumerate() {
                *out = entry(row)?.map_or(ANYRING_NO_NODE, |entry| placed[entry]);
            }
            return Ok(());
        }
        (Values::Nulls, _) => out.fill(ANYRING_NO_NODE),
        (_, Some(_)) => return Err(Error::Malformed),
        (Values::Integers(keys), None) => keys.place(ring, out)?,
        (Values::Packed(data, offsets), None) => {
            let batch = match offsets.width() {
                4 => try_cast_slice(offsets.bytes()).map(|offsets| Batch::Packed32(data, offsets)),
                _ => try_cast_slice(offsets.bytes()).map(|offsets| Batch::Packed64(data, offsets)),
            };
            let Ok(batch) = batch else { return place_rows(ring, chunk, |row| Ok(Some(row)), out) };
            ring.get_many(batch, out).map_err(|_| Error::Malformed)?;
        }
        _ => return place_rows(ring, chunk, |row| Ok(Some(row)), out),
    }
    chunk.for_each_null(|row| out[row] = ANYRING_NO_NODE);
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
            let key = |at| Ok(row_of(at)?.map(|row| keys.get(row)));
            gather(0, key, |part, out| keys.place_widened(ring, part, out), out)
        }
        _ => {
            let key =
                |at| row_of(at)?.map(|row| chunk.bytes(values, row).map(Key::new)).transpose();
            let place = |part: &[Key], out: &mut [u32]| {
                ring.get_many(Batch::Keys(part), out).map_err(Error::Ring)
            };
            gather(Key::new(b""), key, place, out)
        }
    }
}
