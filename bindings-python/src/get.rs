//! `Ring.get`, the hot call, as a bare one-argument method. PyO3's wrapper would cost as much
//! again as the lookup.
#![allow(unsafe_code)]

use pyo3::prelude::*;
use pyo3::types::PyInt;
use pyo3::{IntoPyObjectExt, ffi};

use crate::keys;
use crate::ring::Ring;

pub fn add_to_ring(py: Python<'_>) -> PyResult<()> {
    let definition = Box::leak(Box::new(ffi::PyMethodDef {
        ml_name: c"get".as_ptr(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunction: get },
        ml_flags: ffi::METH_O,
        ml_doc: c"get($self, key, /)\n--\n\nThe name of the key's node, or None if it has none."
            .as_ptr(),
    }));
    let class = py.get_type::<Ring>();
    // SAFETY: the definition is never freed, and the call gives a new reference or an error.
    let method = unsafe {
        Bound::from_owned_ptr_or_err(py, ffi::PyDescr_NewMethod(class.as_type_ptr(), definition))
    };
    class.setattr("get", method?)
}

unsafe extern "C" fn get(ring: *mut ffi::PyObject, key: *mut ffi::PyObject) -> *mut ffi::PyObject {
    // SAFETY: Python calls a method while attached, with live arguments of which the first is of
    // the method's class.
    let (ring, key) = unsafe {
        let py = Python::assume_attached();
        (Borrowed::from_ptr(py, ring).cast_unchecked::<Ring>(), Borrowed::from_ptr(py, key))
    };
    let ring = ring.get();
    let index = match keys::borrowed(key) {
        Some(bytes) => Some(ring.inner.get(bytes)),
        None => small_integer(key).map(|integer| ring.inner.get_integer(integer)),
    };
    match index.and_then(|index| ring.name(key.py(), index)) {
        Some(name) => name.clone().into_ptr(),
        None => get_any(ring, &key),
    }
}

#[inline]
fn small_integer(key: Borrowed<'_, '_, PyAny>) -> Option<i64> {
    key.is_exact_instance_of::<PyInt>().then(|| key.extract().ok())?
}

/// Other types of key, keys with no node, and errors.
#[inline(never)]
fn get_any(ring: &Ring, key: &Bound<'_, PyAny>) -> *mut ffi::PyObject {
    Python::attach(|py| {
        keys::with_key(&ring.inner, key, |bytes| ring.name(py, ring.inner.get(bytes)))
            .and_then(|name| name.into_py_any(py))
            .map_err(|error| error.restore(py))
            .map_or(std::ptr::null_mut(), Py::into_ptr)
    })
}
