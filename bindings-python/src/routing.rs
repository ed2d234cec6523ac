//! The classes that route on top of a ring.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyring::safe::{self, arguments};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::convert::{self, Given, Raise};
use crate::keys::with_key;
use crate::ring::Ring;

type Object<'py> = Bound<'py, PyAny>;

/// The ring that a balancer or table routes by. Its lock keeps the two in step.
struct Current(Mutex<Py<Ring>>);

impl Current {
    fn lock(&self, py: Python<'_>) -> MutexGuard<'_, Py<Ring>> {
        self.0.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&self, py: Python<'_>) -> Py<Ring> {
        self.lock(py).clone_ref(py)
    }

    fn set(
        &self,
        py: Python<'_>,
        ring: Py<Ring>,
        set_ring: impl FnOnce(&safe::Ring) -> safe::Result<()>,
    ) -> PyResult<()> {
        let mut current = self.lock(py);
        set_ring(&ring.get().inner).raise()?;
        // Dropping the old ring can run Python code, which must not find the lock held.
        let _old = std::mem::replace(&mut *current, ring);
        drop(current);
        Ok(())
    }
}

/// Consistent hashing with bounded loads, over any ring. Threads may share it.
///
/// A request goes to its key's node, unless that holds `factor` times its part of all leases.
#[pyclass(frozen, module = "anyring")]
pub struct Balancer {
    inner: safe::Balancer,
    ring: Current,
}

#[pymethods]
impl Balancer {
    #[new]
    #[pyo3(signature = (ring, factor=None), text_signature = "(ring, factor=1.25)")]
    fn new(py: Python<'_>, ring: Py<Ring>, factor: Option<&Object<'_>>) -> PyResult<Self> {
        Ok(Self {
            inner: safe::Balancer::new(&ring.get().inner, convert::factor(py, factor)?).raise()?,
            ring: Current(ring.into()),
        })
    }

    /// A lease on a node with room. Its `node` is None if no node is up.
    fn acquire(&self, key: &Object<'_>) -> PyResult<Lease> {
        with_key(&self.ring.get(key.py()).get().inner, key, |key| self.inner.acquire(key))?
            .raise()
            .map(Lease)
    }

    /// The leases out on each node, and on each former node that still has some.
    fn loads<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        PyDict::from_sequence(
            &py.import("json")?.call_method1("loads", (self.inner.loads_json().raise()?,))?,
        )
    }

    /// The ring in use. Assign another at any time: leases that are out keep counting.
    #[getter]
    fn ring(&self, py: Python<'_>) -> Py<Ring> {
        self.ring.get(py)
    }

    #[setter]
    fn set_ring(&self, py: Python<'_>, ring: Py<Ring>) -> PyResult<()> {
        self.ring.set(py, ring, |ring| self.inner.set_ring(ring))
    }
}

/// One request's hold on a node. Leaving its `with` block, or dropping it, releases it.
#[pyclass(frozen, module = "anyring")]
pub struct Lease(safe::Lease);

#[pymethods]
impl Lease {
    /// The node's name, or None if no node was up.
    #[getter]
    fn node(&self) -> Option<&str> {
        self.0.node()
    }

    /// Ends the request. Doing so again has no effect.
    fn release(&self) -> PyResult<()> {
        self.0.release().raise()
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        self.release()
    }
}

/// Maglev's connection tracking: keeps the `capacity` most recent flows on their nodes across
/// changes of ring, for as long as those nodes are up. Threads may share it.
#[pyclass(frozen, module = "anyring")]
pub struct FlowTable {
    inner: safe::FlowTable,
    ring: Current,
}

impl FlowTable {
    fn key(&self, key: &Object<'_>) -> PyResult<Vec<u8>> {
        with_key(&self.ring.get(key.py()).get().inner, key, <[u8]>::to_vec)
    }
}

#[pymethods]
impl FlowTable {
    #[new]
    fn new(ring: Py<Ring>, capacity: &Object<'_>) -> PyResult<Self> {
        let inner =
            safe::FlowTable::new(&ring.get().inner, convert::whole("the capacity", capacity)?)
                .raise()?;
        Ok(Self { inner, ring: Current(ring.into()) })
    }

    /// The name of the node that the flow has, or else of its key's node.
    fn get<'py>(&self, key: &Object<'py>) -> PyResult<Option<Bound<'py, PyString>>> {
        let bytes = self.key(key)?;
        Ok(self.ring.lock(key.py()).get().name(key.py(), self.inner.get(&bytes)).cloned())
    }

    /// Forgets a flow that has ended.
    fn forget(&self, key: &Object<'_>) -> PyResult<()> {
        self.inner.forget(&self.key(key)?).raise()
    }

    /// The ring that places new flows. Assign another at any time.
    #[getter]
    fn ring(&self, py: Python<'_>) -> Py<Ring> {
        self.ring.get(py)
    }

    #[setter]
    fn set_ring(&self, py: Python<'_>, ring: Py<Ring>) -> PyResult<()> {
        self.ring.set(py, ring, |ring| self.inner.set_ring(ring))
    }

    fn __len__(&self) -> usize {
        self.inner.count()
    }
}

/// A Chord network: node ids on a circle of 2**bits positions.
#[pyclass(frozen, module = "anyring")]
pub struct Chord(safe::Chord);

#[pymethods]
impl Chord {
    #[new]
    fn new(ids: &Object<'_>, bits: &Object<'_>) -> PyResult<Self> {
        safe::Chord::new(&arguments::ids(&Given(ids.clone()))?, convert::whole("bits", bits)?)
            .raise()
            .map(Self)
    }

    /// The node that holds `key`: the first at or after it.
    fn successor(&self, key: &Object<'_>) -> PyResult<u64> {
        self.0.successor(convert::whole("a key", key)?).raise()
    }

    /// A node's finger table: the successors of the positions 1, 2, 4, ... after it.
    fn fingers(&self, node: &Object<'_>) -> PyResult<Vec<u64>> {
        self.0.fingers(convert::whole("an id", node)?).raise()
    }

    /// The nodes that a query for `key` passes, from `start` to the node that holds it.
    fn route(&self, start: &Object<'_>, key: &Object<'_>) -> PyResult<Vec<u64>> {
        self.0.route(convert::whole("an id", start)?, convert::whole("a key", key)?).raise()
    }
}
