//! PHP's values. The C layer reads and writes a tape, and this walks it for Python's objects.

mod classes;
mod names;
mod objects;

mod from_tape;
mod to_tape;

use anyring::anyring_status::ANYRING_ERROR_PANIC;
use anyring::safe::{self, values};
use anyring::{ANYRING_READER_BYTES, ANYRING_READER_PICKLE};
use classes::classes;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::convert::Raise;

/// From this many bytes, other threads may run while the C layer works.
const LONG: usize = 16 << 10;

fn readable<T>(py: Python<'_>, result: safe::Result<T>) -> PyResult<T> {
    match result {
        Err(error) if error.status != ANYRING_ERROR_PANIC => {
            Err(PyErr::from_type(classes(py)?.unreadable.bind(py).clone(), error.message))
        }
        other => other.raise(),
    }
}

#[inline]
fn detached_if<T: Send>(py: Python<'_>, is_long: bool, work: impl FnOnce() -> T + Send) -> T {
    if is_long { py.detach(work) } else { work() }
}

#[pyclass(frozen, module = "anyring._anyring")]
pub struct Codec {
    pub inner: values::Codec,
    /// Whether PHP's strings are read as `str`.
    pub text: bool,
}

#[pymethods]
impl Codec {
    #[new]
    fn new(writer: &str, options: Vec<(String, String)>, text: bool) -> PyResult<Self> {
        Ok(Self { inner: values::Codec::new(writer, &options).raise()?, text })
    }

    #[pyo3(signature = (data, flags, /))]
    pub fn decode<'py>(
        &self,
        py: Python<'py>,
        data: &[u8],
        flags: u32,
    ) -> PyResult<Bound<'py, PyAny>> {
        let value = detached_if(py, data.len() >= LONG, || self.inner.decode(data, flags));
        from_tape::build(py, &readable(py, value)?, self.text)
    }

    #[pyo3(signature = (value, /))]
    pub fn encode<'py>(&self, value: Bound<'py, PyAny>) -> PyResult<(Bound<'py, PyAny>, u32)> {
        let py = value.py();
        let (tokens, text) = to_tape::spell(value)?;
        let stored =
            detached_if(py, text.len() >= LONG, || self.inner.encode(&tokens, &text)).raise()?;
        let (data, flags) = stored.item();
        Ok((objects::bytes(py, data)?, flags))
    }
}

#[pyfunction]
pub fn inflate<'py>(py: Python<'py>, data: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    let plain = readable(py, py.detach(|| values::inflate(data)))?;
    objects::bytes(py, plain.item().0)
}

#[pyfunction]
pub fn value_obstacle(data: &[u8], flags: u32, unpickles: bool) -> Option<&'static str> {
    values::obstacle(
        data,
        flags,
        if unpickles { ANYRING_READER_PICKLE } else { ANYRING_READER_BYTES },
    )
}

#[pyfunction]
pub fn redis_values(words: Vec<Bound<'_, PyAny>>, in_reply: bool) -> (u32, u32, u32) {
    let texts = words.iter().map(|word| match word.cast::<PyString>() {
        Ok(text) => text.to_str().unwrap_or_default().as_bytes(),
        Err(_) => word.cast::<PyBytes>().map_or(&[][..], |bytes| bytes.as_bytes()),
    });
    values::redis_values(&texts.map(safe::Key::new).collect::<Vec<_>>(), in_reply)
}
