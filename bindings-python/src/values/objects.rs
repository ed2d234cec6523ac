//! Makes Python's objects and grows vectors, with a `MemoryError` where PyO3 would panic and Rust
//! would abort.
#![allow(unsafe_code)]

use std::collections::TryReserveError;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

type Object<'py> = Bound<'py, PyAny>;

#[inline(always)]
pub fn int(py: Python<'_>, value: i64) -> PyResult<Object<'_>> {
    // SAFETY: the thread is attached, and the call gives a new reference or sets an error.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyLong_FromLongLong(value)) }
}

#[inline(always)]
pub fn float(py: Python<'_>, value: f64) -> PyResult<Object<'_>> {
    // SAFETY: as in `int`.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyFloat_FromDouble(value)) }
}

#[inline(always)]
pub fn bytes<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Object<'py>> {
    let (start, len) = (bytes.as_ptr().cast(), bytes.len() as ffi::Py_ssize_t);
    // SAFETY: as in `int`, and the call reads only the slice.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyBytes_FromStringAndSize(start, len)) }
}

/// ASCII is Latin-1 too, which Python takes with less work than UTF-8.
#[inline(always)]
pub fn ascii<'py>(py: Python<'py>, text: &[u8]) -> PyResult<Object<'py>> {
    let (start, len) = (text.as_ptr().cast(), text.len() as ffi::Py_ssize_t);
    // SAFETY: as in `bytes`. No name of an error handler is needed.
    unsafe {
        Bound::from_owned_ptr_or_err(py, ffi::PyUnicode_DecodeLatin1(start, len, std::ptr::null()))
    }
}

#[inline(always)]
pub fn list(py: Python<'_>) -> PyResult<Bound<'_, PyList>> {
    // SAFETY: as in `int`, and what it gives is a list.
    unsafe { Ok(Bound::from_owned_ptr_or_err(py, ffi::PyList_New(0))?.cast_into_unchecked()) }
}

#[inline(always)]
pub fn dict(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    // SAFETY: as in `int`, and what it gives is a dict.
    unsafe { Ok(Bound::from_owned_ptr_or_err(py, ffi::PyDict_New())?.cast_into_unchecked()) }
}

/// A tuple of one.
pub fn cell<'py>(value: &Object<'py>) -> PyResult<Object<'py>> {
    // SAFETY: as in `int`, and the call takes its own reference to the one object.
    unsafe { Bound::from_owned_ptr_or_err(value.py(), ffi::PyTuple_Pack(1, value.as_ptr())) }
}

#[inline(always)]
pub fn push<T>(items: &mut Vec<T>, item: T) -> PyResult<()> {
    if items.len() == items.capacity() {
        grow(items, 1).map_err(no_memory)?;
    }
    items.push(item);
    Ok(())
}

#[cold]
#[inline(never)]
pub fn grow<T>(items: &mut Vec<T>, more: usize) -> Result<(), TryReserveError> {
    items.try_reserve(more)
}

/// Python keeps some of these errors ready, so this allocates nothing.
#[cold]
pub fn no_memory(_: TryReserveError) -> PyErr {
    Python::attach(|py| {
        // SAFETY: the thread is attached.
        unsafe { ffi::PyErr_NoMemory() };
        PyErr::fetch(py)
    })
}
