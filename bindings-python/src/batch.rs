//! Placing many keys: a column in place, or any other iterable key by key.

use anyring::ANYRING_NO_NODE;
use anyring::safe::{Batch, Ring};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyTuple};

use crate::columns::{self, Integers};
use crate::convert::{Raise, call};
use crate::{arrow, keys};

/// The fewest keys for which it pays to let other threads run.
const LONG_BATCH: usize = 2048;

/// The index of each key's node.
pub fn indices(ring: &Ring, keys: &Bound<'_, PyAny>) -> PyResult<Vec<u32>> {
    let (py, mut indices) = (keys.py(), Vec::new());
    if !keys.is_exact_instance_of::<PyList>() && !keys.is_exact_instance_of::<PyTuple>() {
        keys::ensure_several(keys)?;
        let integers: Option<(String, Bound<PyBytes>)> =
            call(py, "_columns", "integers", (keys,))?.extract()?;
        if let Some((format, bytes)) = integers {
            let (bytes, width) = (bytes.as_bytes(), Integers::width(&format)?);
            extend(py, &mut indices, bytes.len() / width, |out| {
                ring.get_many(Integers::read(&format, bytes)?.batch(), out).raise()
            })?;
            return Ok(indices);
        }
        let capsules = call(py, "_columns", "arrow_capsules", (keys,))?;
        if !capsules.is_none() {
            arrow::for_each_chunk(&capsules, |chunk| {
                extend(py, &mut indices, chunk.len(), |out| columns::place(ring, chunk, out))
            })?;
            return Ok(indices);
        }
    }
    keys::with_keys(ring, &keys::snapshot(keys)?, |keys| {
        extend(py, &mut indices, keys.len(), |out| ring.get_many(Batch::Keys(keys), out).raise())
    })??;
    Ok(indices)
}

/// Lets `place` write `count` more indices.
fn extend(
    py: Python<'_>,
    indices: &mut Vec<u32>,
    count: usize,
    place: impl FnOnce(&mut [u32]) -> PyResult<()> + Send,
) -> PyResult<()> {
    let work = || {
        let start = indices.len();
        indices.resize(start + count, ANYRING_NO_NODE);
        place(&mut indices[start..])
    };
    if count < LONG_BATCH { work() } else { py.detach(work) }
}
