//! Placing many keys: a column from its buffers, or any other iterable key by key.

use anyring::ANYRING_NO_NODE;
use anyring::safe::{Batch, Key, Ring};
use pyo3::exceptions::{PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList, PyTuple};

use crate::columns::{self, Integers, arrow};
use crate::convert::{Raise, call, exception};
use crate::{buffer, keys};

/// The fewest keys for which it pays to let other threads run.
const LONG_BATCH: usize = 2048;

impl From<columns::Error> for PyErr {
    fn from(error: columns::Error) -> Self {
        match error {
            columns::Error::Malformed => PyValueError::new_err("the Arrow array is malformed"),
            columns::Error::NotKeys(what) => PyTypeError::new_err(format!(
                "a column of keys must hold strings, bytes or integers, not {what}"
            )),
            columns::Error::NoRoom(bytes) => {
                PyMemoryError::new_err(format!("there is no room for a key of {bytes} bytes"))
            }
            columns::Error::Stream(cause) => {
                PyValueError::new_err(format!("the Arrow stream failed: {cause}"))
            }
            columns::Error::Ring(error) => exception(error),
        }
    }
}

fn is_plain(keys: &Bound<'_, PyAny>) -> bool {
    keys.is_exact_instance_of::<PyList>() || keys.is_exact_instance_of::<PyTuple>()
}

/// Keys as Python objects, held whatever other threads do meanwhile.
pub struct Listed<'py> {
    pub keys: Bound<'py, PyTuple>,
    /// In a column, `None` is a null. Anywhere else it is refused.
    is_column: bool,
}

impl<'py> Listed<'py> {
    pub fn new(keys: &Bound<'py, PyAny>) -> PyResult<Self> {
        let values: Option<Bound<PyAny>> = match is_plain(keys) {
            true => None,
            false => call(keys.py(), "_columns", "values", (keys,))?.extract()?,
        };
        let keys = keys::snapshot(values.as_ref().unwrap_or(keys))?;
        Ok(Self { keys, is_column: values.is_some() })
    }

    /// An index for each key from `place`, which does not see the nulls. Those get no node.
    pub fn placed(
        &self,
        ring: &Ring,
        place: impl FnOnce(&[Key]) -> PyResult<Vec<u32>>,
    ) -> PyResult<Vec<u32>> {
        if !self.is_column || !self.keys.iter_borrowed().any(|key| key.is_none()) {
            return keys::with_keys(ring, &self.keys, place)?;
        }
        let present: Vec<_> = self.keys.iter().filter(|key| !key.is_none()).collect();
        let present = PyTuple::new(self.keys.py(), present)?;
        let mut placed = keys::with_keys(ring, &present, place)??.into_iter();
        let index = |key: Borrowed<PyAny>| if key.is_none() { None } else { placed.next() };
        Ok(self.keys.iter_borrowed().map(index).map(|it| it.unwrap_or(ANYRING_NO_NODE)).collect())
    }

    /// The index of each key's node.
    pub fn indices(&self, ring: &Ring) -> PyResult<Vec<u32>> {
        self.placed(ring, |keys| {
            let mut indices = Vec::new();
            extend(self.keys.py(), &mut indices, keys.len(), |out| {
                ring.get_many(Batch::Keys(keys), out).raise()
            })?;
            Ok(indices)
        })
    }
}

/// The index of each key's node.
pub fn indices(ring: &Ring, keys: &Bound<'_, PyAny>) -> PyResult<Vec<u32>> {
    let (py, mut indices) = (keys.py(), Vec::new());
    if is_plain(keys) {
        return Listed::new(keys)?.indices(ring);
    }
    keys::ensure_several(keys)?;
    let integers: Option<(Bound<PyAny>, usize, bool)> =
        call(py, "_columns", "integers", (keys,))?.extract()?;
    if let Some((integers, width, is_signed)) = integers {
        buffer::with_bytes(&integers, |bytes| {
            extend(py, &mut indices, bytes.len() / width, |out| {
                Ok(Integers::new(bytes, width, is_signed).place(ring, out)?)
            })
        })??;
        return Ok(indices);
    }
    let capsules = call(py, "_columns", "arrow_capsules", (keys,))?;
    if capsules.is_none() {
        return Listed::new(keys)?.indices(ring);
    }
    for_each_chunk(&capsules, |chunk| {
        extend(py, &mut indices, chunk.len(), |out| Ok(columns::place(ring, chunk, out)?))
    })?;
    Ok(indices)
}

/// Visits the array in a pair of capsules, or each array of the stream in one.
#[allow(unsafe_code)]
fn for_each_chunk(
    capsules: &Bound<'_, PyAny>,
    mut visit: impl FnMut(arrow::Chunk) -> PyResult<()>,
) -> PyResult<()> {
    if let Ok((schema, array)) = capsules.extract::<(Bound<PyCapsule>, Bound<PyCapsule>)>() {
        let schema = schema.pointer_checked(Some(c"arrow_schema"))?;
        let array = array.pointer_checked(Some(c"arrow_array"))?;
        // SAFETY: capsules with these names hold these structures until `capsules` is freed.
        return visit(unsafe { arrow::Chunk::new(schema.cast().as_ref(), array.cast().as_ref()) }?);
    }
    let stream = capsules.cast::<PyCapsule>()?.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: as above.
    unsafe { arrow::read_stream(stream.cast().as_ptr(), visit) }
}

/// Lets `place` write `count` more indices.
fn extend(
    py: Python<'_>,
    indices: &mut Vec<u32>,
    count: usize,
    place: impl FnOnce(&mut [u32]) -> PyResult<()> + Send,
) -> PyResult<()> {
    // A column of nulls takes no memory, however long it is.
    indices
        .try_reserve(count)
        .map_err(|_| PyMemoryError::new_err(format!("there is no room for {count} answers")))?;
    let work = || {
        let start = indices.len();
        indices.resize(start + count, ANYRING_NO_NODE);
        place(&mut indices[start..])
    };
    if count < LONG_BATCH { work() } else { py.detach(work) }
}
