//! Python's values as keys: text is its UTF-8, and an integer is what the ring makes of it.

use anyring::safe::{Key, Ring};
use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyByteArray, PyBytes, PyMemoryView, PyString, PyTuple};

use crate::convert::Raise;

/// The bytes of a key that cannot change.
#[inline(always)]
#[allow(unsafe_code, reason = "`extract` is not inlined, and checks the type again by a call")]
pub fn borrowed<'a>(key: Borrowed<'a, '_, PyAny>) -> Option<&'a [u8]> {
    if !key.is_exact_instance_of::<PyString>() {
        return key.is_exact_instance_of::<PyBytes>().then(|| key.extract().ok())?;
    }
    // SAFETY: a string keeps its UTF-8 as long as it lives. If it has none, `literal` says why.
    unsafe {
        let mut len = 0;
        let text = ffi::PyUnicode_AsUTF8AndSize(key.as_ptr(), &raw mut len);
        if text.is_null() {
            ffi::PyErr_Clear();
            return None;
        }
        Some(std::slice::from_raw_parts(text.cast(), len as usize))
    }
}

/// Calls `read` with the key's bytes.
#[inline]
pub fn with_key<T>(
    ring: &Ring,
    key: &Bound<'_, PyAny>,
    read: impl FnOnce(&[u8]) -> T,
) -> PyResult<T> {
    if let Some(bytes) = borrowed(key.as_borrowed()) {
        return Ok(read(bytes));
    }
    if let Some(key) = integer(key).and_then(|integer| ring.integer_key(integer)) {
        return Ok(read(key.as_ref()));
    }
    let (bytes, is_integer) = literal(key)?;
    if is_integer {
        ring.check_huge_key(&String::from_utf8_lossy(&bytes)).raise()?;
    }
    Ok(read(&bytes))
}

fn integer(key: &Bound<'_, PyAny>) -> Option<i128> {
    if key.is_instance_of::<PyBool>() || key.is_instance_of::<PyString>() || is_bytes_like(key) {
        return None;
    }
    // The stable ABI reads more than 64 bits slowly.
    key.extract::<i64>().map(i128::from).or_else(|_| key.extract()).ok()
}

/// The key's bytes whatever the ring, and whether they are an integer's decimal text.
pub fn literal(key: &Bound<'_, PyAny>) -> PyResult<(Vec<u8>, bool)> {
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

/// Refuses one key in place of many, which iterating would take for its characters or bytes.
pub fn ensure_several(keys: &Bound<'_, PyAny>) -> PyResult<()> {
    if keys.is_instance_of::<PyString>() || is_bytes_like(keys) {
        return Err(PyTypeError::new_err(format!(
            "keys must be a list, not one {}: put a single key in a list",
            keys.get_type().name()?
        )));
    }
    Ok(())
}

/// Any iterable of keys as a tuple, which holds them whatever other threads do meanwhile.
pub fn snapshot<'py>(keys: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyTuple>> {
    ensure_several(keys)?;
    Ok(keys.py().get_type::<PyTuple>().call1((keys,))?.cast_into()?)
}

/// Calls `read` with the bytes of all the keys, which it may use while other threads run.
pub fn with_keys<T>(
    ring: &Ring,
    keys: &Bound<'_, PyTuple>,
    read: impl FnOnce(&[Key]) -> T,
) -> PyResult<T> {
    let (mut copies, mut copied) = (Vec::new(), Vec::new());
    let mut all = Vec::with_capacity(keys.len());
    for key in keys.iter_borrowed() {
        let bytes = borrowed(key);
        if bytes.is_none() {
            let start = copies.len();
            with_key(ring, &key, |bytes| copies.extend_from_slice(bytes))?;
            copied.push((all.len(), start..copies.len()));
        }
        all.push(Key::new(bytes.unwrap_or_default()));
    }
    for (place, range) in copied {
        all[place] = Key::new(&copies[range]);
    }
    Ok(read(&all))
}
