//! Python's values as keys: text is its UTF-8, and an integer is what the ring makes of it.

use anyring::safe::{Keys, Ring};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyByteArray, PyBytes, PyList, PyMemoryView, PyString};

/// Calls `read` with the key's bytes, which are borrowed where they cannot change.
#[inline(always)]
pub fn with_key<T>(
    ring: &Ring,
    key: &Bound<'_, PyAny>,
    read: impl FnOnce(&[u8]) -> T,
) -> PyResult<T> {
    let converted;
    let bytes = if let Ok(text) = key.cast_exact::<PyString>() {
        text.to_str()?.as_bytes()
    } else if let Ok(bytes) = key.cast_exact::<PyBytes>() {
        bytes.as_bytes()
    } else {
        converted = convert(ring, key)?;
        &converted
    };
    Ok(read(bytes))
}

#[inline(never)]
fn convert(ring: &Ring, key: &Bound<'_, PyAny>) -> PyResult<Vec<u8>> {
    let integer = if key.is_instance_of::<PyBool>() { None } else { key.extract::<i128>().ok() };
    if let Some(key) = integer.and_then(|integer| ring.integer_key(integer)) {
        return Ok(key.as_ref().to_vec());
    }
    match written(key)? {
        (_, true) if ring.takes_integers() => Err(PyValueError::new_err(format!(
            "the key {key} does not fit in the 64 bits that this scheme takes"
        ))),
        (bytes, _) => Ok(bytes),
    }
}

/// The key's bytes whatever the ring, and whether they are an integer's decimal text.
pub fn written(key: &Bound<'_, PyAny>) -> PyResult<(Vec<u8>, bool)> {
    if let Ok(text) = key.cast::<PyString>() {
        return Ok((text.to_str()?.into(), false));
    }
    if is_bytes_like(key) {
        return Ok((key.py().get_type::<PyBytes>().call1((key,))?.extract()?, false));
    }
    match key.py().import("operator")?.call_method1("index", (key,)) {
        Ok(integer) if !key.is_instance_of::<PyBool>() => {
            Ok((integer.call_method1("__format__", ("d",))?.extract::<String>()?.into(), true))
        }
        _ => Err(PyTypeError::new_err(format!(
            "a key must be str, bytes or int, not {}",
            key.get_type().name()?
        ))),
    }
}

fn is_bytes_like(value: &Bound<'_, PyAny>) -> bool {
    value.is_instance_of::<PyBytes>()
        || value.is_instance_of::<PyByteArray>()
        || value.is_instance_of::<PyMemoryView>()
}

/// Any iterable of keys as a list: the caller's own, if it is one.
pub fn listed<'py>(keys: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    if let Ok(list) = keys.cast_exact::<PyList>() {
        return Ok(list.clone());
    }
    if keys.is_instance_of::<PyString>() || is_bytes_like(keys) {
        return Err(PyTypeError::new_err(format!(
            "keys must be a list, not one {}: put a single key in a list",
            keys.get_type().name()?
        )));
    }
    Ok(keys.py().get_type::<PyList>().call1((keys,))?.cast_into()?)
}

/// Copies the keys, so that they can be read while other threads run.
pub fn packed(ring: &Ring, keys: &Bound<'_, PyList>) -> PyResult<Keys> {
    let mut packed = Keys::with_capacity(keys.len());
    keys.iter().try_for_each(|key| with_key(ring, &key, |bytes| packed.push(bytes)))?;
    Ok(packed)
}

/// The keys in a list of our own, which still matches their indices after other threads have run.
pub fn snapshot<'py>(keys: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    listed(keys).map(|list| list.get_slice(0, usize::MAX))
}
