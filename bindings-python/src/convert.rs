//! Errors, nodes, names and numbers, between Python and the C layer.

use anyring::anyring_status::ANYRING_ERROR_PANIC;
use anyring::safe::{self, Builder};
use pyo3::call::PyCallArgs;
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict};

pub trait Raise<T> {
    fn raise(self) -> PyResult<T>;
}

impl<T> Raise<T> for safe::Result<T> {
    fn raise(self) -> PyResult<T> {
        self.map_err(|error| match error.status {
            ANYRING_ERROR_PANIC => PyRuntimeError::new_err(error.message),
            _ => PyValueError::new_err(error.message),
        })
    }
}

/// Calls a function or class of one of the package's Python modules.
pub fn call<'py>(
    py: Python<'py>,
    module: &str,
    name: &str,
    arguments: impl PyCallArgs<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    py.import(format!("anyring.{module}"))?.call_method1(name, arguments)
}

pub fn builder(
    py: Python<'_>,
    scheme: Option<&str>,
    options: Option<&Bound<'_, PyDict>>,
) -> PyResult<Builder> {
    let mut builder = Builder::new(scheme.unwrap_or_default()).raise()?;
    if let Some(options) = options {
        for (name, value) in call(py, "_arguments", "option_texts", (options,))?
            .extract::<Vec<(String, String)>>()?
        {
            builder.set_option(&name, &value).raise()?;
        }
    }
    Ok(builder)
}

pub fn add_nodes(builder: &mut Builder, nodes: &Bound<'_, PyAny>) -> PyResult<()> {
    let entries = call(nodes.py(), "_arguments", "node_entries", (nodes,))?.try_iter()?;
    // One past the limit is enough for the refusal, however long the iterable is.
    for entry in entries.take(anyring::ANYRING_MAX_NODES + 1) {
        let (name, weight, fields): (String, f64, Vec<(String, String)>) = entry?.extract()?;
        builder.add_node(&name, weight).raise()?;
        fields
            .iter()
            .try_for_each(|(field, value)| builder.set_node_field(field, value))
            .raise()?;
    }
    Ok(())
}

/// A builder that only carries nodes.
pub fn nodes(nodes: &Bound<'_, PyAny>) -> PyResult<Builder> {
    let mut builder = builder(nodes.py(), None, None)?;
    add_nodes(&mut builder, nodes)?;
    Ok(builder)
}

pub fn names(names: &Bound<'_, PyAny>) -> PyResult<Vec<String>> {
    call(names.py(), "_arguments", "name_list", (names,))?.extract()
}

/// A real number. PyO3 alone would take a boolean for one.
pub fn real(what: &str, value: &Bound<'_, PyAny>) -> PyResult<f64> {
    call(value.py(), "_arguments", "real", (what, value))?.extract()
}

/// A whole number from 0 up. PyO3 alone would take a boolean, and raise OverflowError for -1.
pub fn whole<T: TryFrom<u64>>(what: &str, value: &Bound<'_, PyAny>) -> PyResult<T> {
    if value.is_instance_of::<PyBool>() || !value.hasattr(pyo3::intern!(value.py(), "__index__"))? {
        return Err(PyTypeError::new_err(format!("{what} must be an int, not {value:?}")));
    }
    let number = value.extract::<u64>().ok().and_then(|number| number.try_into().ok());
    number.ok_or_else(|| {
        PyValueError::new_err(format!(
            "{what} cannot be {value}: it takes 0 up to 2^{} - 1",
            8 * size_of::<T>()
        ))
    })
}
