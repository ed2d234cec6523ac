//! Errors and arguments, between Python and the C layer.

use std::ffi::CStr;

use anyring::anyring_status::{self, ANYRING_ERROR_PANIC, ANYRING_ERROR_TYPE};
use anyring::safe::arguments::{self, Argument, Collection, Scalar};
use anyring::safe::{self, Builder};
use pyo3::call::PyCallArgs;
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{
    PyBool, PyBytes, PyDict, PyFloat, PyFrozenSet, PyInt, PyList, PyMapping, PySet, PyString,
    PyTuple, PyType,
};

type Object<'py> = Bound<'py, PyAny>;

pub fn exception(error: safe::Error) -> PyErr {
    match error.status {
        ANYRING_ERROR_PANIC => PyRuntimeError::new_err(error.message),
        ANYRING_ERROR_TYPE => PyTypeError::new_err(error.message),
        _ => PyValueError::new_err(error.message),
    }
}

pub trait Raise<T> {
    fn raise(self) -> PyResult<T>;
}

impl<T> Raise<T> for safe::Result<T> {
    fn raise(self) -> PyResult<T> {
        self.map_err(exception)
    }
}

/// Calls a function or class of one of the package's Python modules.
pub fn call<'py>(
    py: Python<'py>,
    module: &str,
    name: &str,
    arguments: impl PyCallArgs<'py>,
) -> PyResult<Object<'py>> {
    py.import(format!("anyring.{module}"))?.call_method1(name, arguments)
}

/// A named tuple of `_records.py`, found once because lookups make many.
pub struct Record(&'static str, PyOnceLock<Py<PyType>>);

impl Record {
    pub const fn named(name: &'static str) -> Self {
        Self(name, PyOnceLock::new())
    }

    pub fn make<'py>(
        &self,
        py: Python<'py>,
        fields: impl IntoPyObject<'py>,
    ) -> PyResult<Object<'py>> {
        static NEW: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let new = || py.get_type::<PyTuple>().getattr("__new__").map(Bound::unbind);
        // The class's own `__new__` is Python code that only calls this.
        let class = self.1.import(py, "anyring._records", self.0)?;
        NEW.get_or_try_init(py, new)?.bind(py).call1((class, fields))
    }
}

/// An argument as the caller gave it.
#[derive(Clone)]
pub struct Given<'py>(pub Object<'py>);

impl Given<'_> {
    fn is_node(&self) -> PyResult<bool> {
        static NODE: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        self.0.is_instance(NODE.import(self.0.py(), "anyring._records", "Node")?)
    }

    fn mapping(&self) -> Option<&Bound<'_, PyMapping>> {
        // A list is the common case, and asking the abstract class is slow.
        (!self.0.is_exact_instance_of::<PyList>()).then(|| self.0.cast().ok())?
    }
}

impl Argument for Given<'_> {
    type Error = PyErr;

    #[inline]
    fn scalar(&self) -> PyResult<Scalar> {
        static REAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let (value, py) = (&self.0, self.0.py());
        Ok(
            if value.is_exact_instance_of::<PyInt>()
                && let Ok(small) = value.extract::<i64>()
            {
                Scalar::Integer(small.into())
            } else if let Ok(text) = value.cast::<PyString>() {
                Scalar::Text(text.to_str()?.into())
            } else if value.is_none() {
                Scalar::Absent
            } else if let Ok(flag) = value.cast::<PyBool>() {
                Scalar::Flag(flag.is_true())
            } else if let Ok(float) = value.cast::<PyFloat>() {
                Scalar::Float(float.value())
            } else if value.hasattr(intern!(py, "__index__"))?
                && let Ok(integer) = value.call_method0(intern!(py, "__index__"))
            {
                let rounded = || Scalar::Inexact(integer.extract().unwrap_or(f64::INFINITY));
                integer.extract().map_or_else(|_| rounded(), Scalar::Integer)
            } else if value.is_instance(REAL.import(py, "numbers", "Real")?)? {
                Scalar::Float(value.extract().unwrap_or(f64::INFINITY))
            } else {
                Scalar::Other
            },
        )
    }

    fn shown(&self) -> String {
        self.0.repr().map_or_else(|_| "a value that cannot be printed".into(), |it| it.to_string())
    }

    fn error(&self, status: anyring_status, message: String) -> PyErr {
        exception(safe::Error { status, message })
    }
}

impl<'py> Collection for Given<'py> {
    const NODE: &'static CStr =
        c"a name such as \"host:11211\", a Node(name, weight) or a dict of its fields";

    fn items(&self, most: usize) -> PyResult<Option<Vec<Self>>> {
        if self.0.is_instance_of::<PyString>() || self.0.is_instance_of::<PyBytes>() {
            return Ok(None);
        }
        match self.0.try_iter() {
            Ok(items) => {
                items.take(most).map(|item| item.map(Self)).collect::<PyResult<_>>().map(Some)
            }
            Err(error) if error.is_instance_of::<PyTypeError>(self.0.py()) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn entries(&self, most: usize) -> PyResult<Option<Vec<(Self, Self)>>> {
        if self.mapping().is_none() {
            return Ok(None);
        }
        let entries = self.0.call_method0(intern!(self.0.py(), "items"))?.try_iter()?.take(most);
        let entry = |entry: PyResult<Object<'py>>| {
            entry?.extract().map(|(key, value)| (Self(key), Self(value)))
        };
        entries.map(entry).collect::<PyResult<_>>().map(Some)
    }

    fn field_names(&self) -> PyResult<Option<Vec<Self>>> {
        if self.is_node()? {
            // Its constructor has refused any unknown field.
            return Ok(Some(Vec::new()));
        }
        let keys = self.0.cast::<PyMapping>().ok().map(|mapping| mapping.keys()).transpose()?;
        Ok(keys.map(|keys| keys.iter().map(Self).collect()))
    }

    fn field(&self, name: &str) -> PyResult<Option<Self>> {
        if self.is_node()? {
            return self.0.getattr(name).map(Self).map(Some);
        }
        self.0.contains(name)?.then(|| self.0.get_item(name).map(Self)).transpose()
    }

    fn is_ring(&self) -> PyResult<bool> {
        static RING: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        self.0.is_instance(RING.import(self.0.py(), "anyring._anyring", "Ring")?)
    }

    fn is_unordered(&self) -> bool {
        self.0.is_instance_of::<PySet>() || self.0.is_instance_of::<PyFrozenSet>()
    }
}

pub fn builder(
    _py: Python<'_>,
    scheme: Option<&str>,
    options: Option<&Bound<'_, PyDict>>,
) -> PyResult<Builder> {
    let mut builder = Builder::new(scheme.unwrap_or_default()).raise()?;
    for (name, value) in options.into_iter().flatten() {
        let name = name.extract()?;
        if let Some(text) = arguments::option(name, &Given(value))? {
            builder.set_option(name, &text).raise()?;
        }
    }
    Ok(builder)
}

pub fn add_nodes(builder: &mut Builder, nodes: &Object<'_>) -> PyResult<()> {
    arguments::add_nodes(builder, &Given(nodes.clone()))
}

/// A builder that only carries nodes.
pub fn nodes(nodes: &Object<'_>) -> PyResult<Builder> {
    arguments::nodes(&Given(nodes.clone()))
}

pub fn names(names: &Object<'_>) -> PyResult<Vec<String>> {
    arguments::names(&Given(names.clone()))
}

pub fn real(what: &str, value: &Object<'_>) -> PyResult<f64> {
    arguments::real(what, &Given(value.clone()))
}

#[inline]
pub fn whole<T: TryFrom<i128>>(what: &str, value: &Object<'_>) -> PyResult<T> {
    arguments::whole(what, &Given(value.clone()))
}

pub fn factor(py: Python<'_>, value: Option<&Object<'_>>) -> PyResult<f64> {
    arguments::factor(&Given(value.cloned().unwrap_or_else(|| py.None().into_bound(py))))
}
