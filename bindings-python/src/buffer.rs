//! The memory of a Python buffer, such as a NumPy array's.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};

use pyo3::ffi::{Py_ssize_t, PyObject};
use pyo3::prelude::*;
use pyo3::types::PyMemoryView;

use crate::columns::Shared;

unsafe extern "C" {
    // The stable ABI has `PyObject_GetBuffer` only from Python 3.11, and this in every version.
    fn PyObject_AsReadBuffer(
        object: *mut PyObject,
        data: *mut *const c_void,
        len: *mut Py_ssize_t,
    ) -> c_int;
}

/// Calls `read` with the bytes of a contiguous buffer.
pub fn with_bytes<T>(buffer: &Bound<'_, PyAny>, read: impl FnOnce(Shared) -> T) -> PyResult<T> {
    // No other code has this view, so none can release it while `read` runs.
    let view = PyMemoryView::from(buffer)?;
    let (mut data, mut len) = (std::ptr::null(), 0);
    // SAFETY: the view is live, and keeps its owner from freeing or moving the memory.
    let bytes = unsafe {
        if PyObject_AsReadBuffer(view.as_ptr(), &raw mut data, &raw mut len) != 0 {
            return Err(PyErr::fetch(buffer.py()));
        }
        Shared::new(data.cast(), len as usize)
    };
    Ok(read(bytes))
}
