//! Placing the keys of a column. Types are named by Arrow's format strings.

use std::borrow::Cow;

use anyring::ANYRING_NO_NODE;
use anyring::safe::{Batch, Key, Ring};
use bytemuck::Pod;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::arrow::{Chunk, Layout};
use crate::convert::Raise;

/// The bytes as numbers, copied only if they are not aligned.
pub fn numbers<T: Pod>(bytes: &[u8]) -> Cow<'_, [T]> {
    bytemuck::try_cast_slice(bytes)
        .map_or_else(|_| bytemuck::pod_collect_to_vec(bytes).into(), Cow::from)
}

pub fn malformed() -> PyErr {
    PyValueError::new_err("the Arrow array is malformed")
}

pub fn not_keys(what: &str) -> PyErr {
    PyTypeError::new_err(format!(
        "a column of keys must hold strings, bytes or integers, not {what}"
    ))
}

pub enum Integers<'a> {
    Signed(Cow<'a, [i64]>),
    Unsigned(Cow<'a, [u64]>),
}

impl<'a> Integers<'a> {
    /// The bytes in one integer of this type.
    pub fn width(format: &str) -> PyResult<usize> {
        match format {
            "c" | "C" => Ok(1),
            "s" | "S" => Ok(2),
            "i" | "I" => Ok(4),
            "l" | "L" => Ok(8),
            "e" | "f" | "g" => Err(not_keys("floats")),
            "+s" => Err(not_keys("rows of a table: pass one column")),
            _ => Err(not_keys(&format!("the Arrow type {format:?}"))),
        }
    }

    pub fn read(format: &str, bytes: &'a [u8]) -> PyResult<Self> {
        fn widened<T: Pod + Into<i64>>(bytes: &[u8]) -> Integers<'static> {
            Integers::Signed(numbers::<T>(bytes).iter().map(|&number| number.into()).collect())
        }
        Ok(match format {
            "c" => widened::<i8>(bytes),
            "C" => widened::<u8>(bytes),
            "s" => widened::<i16>(bytes),
            "S" => widened::<u16>(bytes),
            "i" => widened::<i32>(bytes),
            "I" => widened::<u32>(bytes),
            "l" => Self::Signed(numbers(bytes)),
            "L" => Self::Unsigned(numbers(bytes)),
            _ => return Err(malformed()),
        })
    }

    pub fn batch(&self) -> Batch<'_> {
        match self {
            Self::Signed(keys) => Batch::Signed(keys),
            Self::Unsigned(keys) => Batch::Unsigned(keys),
        }
    }

    /// As places in a dictionary, where a negative one is out of range.
    fn places(&self) -> &[u64] {
        match self {
            Self::Signed(places) => bytemuck::cast_slice(places),
            Self::Unsigned(places) => places,
        }
    }
}

/// Writes the index of each key's node, and no node for a null.
pub fn place(ring: &Ring, chunk: Chunk, out: &mut [u32]) -> PyResult<()> {
    let place_batch = |batch: Batch, out: &mut [u32]| ring.get_many(batch, out).raise();
    match (chunk.layout()?, chunk.dictionary()?) {
        (Layout::Null, _) => out.fill(ANYRING_NO_NODE),
        (Layout::Packed32(data, offsets), _) => place_batch(Batch::Packed32(data, &offsets), out)?,
        (Layout::Packed64(data, offsets), _) => place_batch(Batch::Packed64(data, &offsets), out)?,
        (Layout::Fixed(data, width), _) => {
            let keys = (0..out.len()).map(|row| Ok(Key::new(&data[row * width..][..width])));
            place_each(ring, keys, out)?;
        }
        (Layout::Views(views, buffers), _) => {
            let keys = views.iter().enumerate().map(|(row, view)| {
                // A null's view may hold anything.
                let key = viewed(view, &buffers).or_else(|| chunk.is_null(row).then_some(b""));
                key.map(Key::new).ok_or_else(malformed)
            });
            place_each(ring, keys, out)?;
        }
        (Layout::Integers(keys), None) => place_batch(keys.batch(), out)?,
        (Layout::Integers(codes), Some(dictionary)) => {
            let mut indices = vec![ANYRING_NO_NODE; dictionary.len()];
            place(ring, dictionary, &mut indices)?;
            for (row, (out, &code)) in out.iter_mut().zip(codes.places()).enumerate() {
                let index = indices.get(code as usize).copied();
                *out = index.or_else(|| chunk.is_null(row).then_some(0)).ok_or_else(malformed)?;
            }
        }
    }
    chunk.for_each_null(|row| out[row] = ANYRING_NO_NODE);
    Ok(())
}

/// Gathers the keys a part at a time, which keeps them in the CPU's cache.
fn place_each<'k>(
    ring: &Ring,
    mut keys: impl Iterator<Item = PyResult<Key<'k>>>,
    out: &mut [u32],
) -> PyResult<()> {
    let mut part = [Key::new(b""); 960];
    for out in out.chunks_mut(part.len()) {
        for (slot, key) in part.iter_mut().zip(&mut keys) {
            *slot = key?;
        }
        ring.get_many(Batch::Keys(&part), out).raise()?;
    }
    Ok(())
}

/// A view holds a length, then either the bytes or the buffer and offset at which they are.
fn viewed<'a>(view: &'a [u8; 16], buffers: &[&'a [u8]]) -> Option<&'a [u8]> {
    let [len, _, buffer, offset] = bytemuck::cast::<_, [u32; 4]>(*view).map(|word| word as usize);
    view[4..].get(..len).or_else(|| buffers.get(buffer)?.get(offset..)?.get(..len))
}
