//! The `Ring` class.

use std::sync::Arc;

use anyring::safe;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyFrozenSet, PyIterator, PyList, PyString, PyTuple, PyType};

use crate::batch::{self, Listed};
use crate::convert::{self, Raise, Record, call};
use crate::keys::with_key;

type Object<'py> = Bound<'py, PyAny>;

static HOP: Record = Record::named("Hop");
static MOVE: Record = Record::named("Move");
static PREFERENCE: Record = Record::named("Preference");

/// An immutable placement of keys on nodes, under a named scheme.
///
/// `nodes` is a list of names or `Node`s, or a mapping from name to weight. `scheme` names the
/// placement rule and has no default: see `schemes()`. Keyword arguments are its options.
#[pyclass(frozen, weakref, module = "anyring")]
pub struct Ring {
    pub inner: safe::Ring,
    /// Made once, so that a lookup only picks one. Rings made from this one share them.
    names: Arc<[Py<PyString>]>,
    description: PyOnceLock<Py<PyAny>>,
}

impl Ring {
    /// Lets other threads run while `build` does.
    fn built(
        py: Python<'_>,
        build: impl FnOnce() -> safe::Result<safe::Ring> + Send,
    ) -> PyResult<Self> {
        Ok(Self::wrap(py, py.detach(build).raise()?))
    }

    pub fn wrap(py: Python<'_>, inner: safe::Ring) -> Self {
        let names = inner.names().map(|name| PyString::new(py, name).unbind()).collect();
        Self { inner, names, description: PyOnceLock::new() }
    }

    /// The ring that `change` makes of this one, with this one's objects for the names it keeps.
    fn changed(
        &self,
        py: Python<'_>,
        change: impl FnOnce(&safe::Ring) -> safe::Result<safe::Ring> + Send,
    ) -> PyResult<Self> {
        let inner = py.detach(|| change(&self.inner)).raise()?;
        let mut kept = vec![0; inner.node_count()];
        inner.indices_in(&self.inner, &mut kept).raise()?;
        let name = |(&kept, index): (&u32, u32)| match self.names.get(kept as usize) {
            Some(name) => name.clone_ref(py),
            None => PyString::new(py, inner.name(index).unwrap_or_default()).unbind(),
        };
        let names = kept.iter().zip(0..u32::MAX).map(name).collect();
        Ok(Self { inner, names, description: PyOnceLock::new() })
    }

    /// As [`Self::changed`], where the list of names stays as it is.
    fn with_same_names(
        &self,
        py: Python<'_>,
        change: impl FnOnce(&safe::Ring) -> safe::Result<safe::Ring> + Send,
    ) -> PyResult<Self> {
        let inner = py.detach(|| change(&self.inner)).raise()?;
        Ok(Self { inner, names: self.names.clone(), description: PyOnceLock::new() })
    }

    #[inline]
    pub fn name<'py>(&self, py: Python<'py>, index: u32) -> Option<&Bound<'py, PyString>> {
        self.names.get(index as usize).map(|name| name.bind(py))
    }

    fn named<'py>(&self, py: Python<'py>, indices: &[u32]) -> PyResult<Bound<'py, PyList>> {
        // Under the stable ABI, appending is one call for each name, and filling a list is two.
        let list = PyList::empty(py);
        indices.iter().try_for_each(|&index| match self.name(py, index) {
            Some(name) => list.append(name),
            None => list.append(py.None()),
        })?;
        Ok(list)
    }

    fn described<'py>(&self, py: Python<'py>, field: &str) -> PyResult<Object<'py>> {
        let describe =
            || call(py, "_description", "describe", (self.to_json()?,)).map(Bound::unbind);
        self.description.get_or_try_init(py, describe)?.bind(py).getattr(field)
    }
}

#[pymethods]
impl Ring {
    #[new]
    #[pyo3(signature = (nodes, scheme=None, **options))]
    fn new(
        nodes: &Object<'_>,
        scheme: Option<&str>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let py = nodes.py();
        let mut builder = convert::builder(py, scheme, options)?;
        if scheme.is_none() {
            builder.build().map_err(|error| PyTypeError::new_err(error.message))?;
        }
        convert::add_nodes(&mut builder, nodes)?;
        Self::built(py, || builder.build())
    }

    /// A ring from a server list, another program's configuration, or a ring's JSON document.
    #[classmethod]
    #[pyo3(signature = (text, scheme=None, pool=None, **options))]
    fn parse(
        class: &Bound<'_, PyType>,
        text: &str,
        scheme: Option<&str>,
        pool: Option<&str>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let mut builder = convert::builder(class.py(), scheme, options)?;
        Self::built(class.py(), || {
            pool.map_or(Ok(()), |pool| builder.set_option("pool", pool))?;
            builder.parse(text)
        })
    }

    /// The ring that `to_json` wrote, in any language.
    #[classmethod]
    fn from_json(class: &Bound<'_, PyType>, text: &str) -> PyResult<Self> {
        Self::built(class.py(), || safe::Ring::from_json(text))
    }

    /// The whole ring as one versioned JSON document.
    fn to_json(&self) -> PyResult<String> {
        self.inner.to_json().raise()
    }

    /// What `get` gives for each key, many times faster.
    fn get_many<'py>(&self, keys: &Object<'py>) -> PyResult<Bound<'py, PyList>> {
        self.named(keys.py(), &batch::indices(&self.inner, keys)?)
    }

    /// Each key's index into `nodes`, or `NO_NODE`, as an array of uint32.
    ///
    /// Arrow, pandas and Polars columns and NumPy integer arrays are read in place. A null has no node.
    fn index_many<'py>(&self, keys: &Object<'py>) -> PyResult<Object<'py>> {
        let indices = batch::indices(&self.inner, keys)?;
        let answer = keys.py().import("array")?.call_method1("array", ("I",))?;
        // In parts, so that a long answer is not held twice more.
        for part in indices.chunks(1 << 14) {
            answer.call_method1(
                "frombytes",
                (PyBytes::new(keys.py(), bytemuck::cast_slice(part)),),
            )?;
        }
        Ok(answer)
    }

    /// Each node's name with its keys in their order, for multi-gets. Keys with no node are left out.
    fn group<'py>(&self, keys: &Object<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (py, listed) = (keys.py(), Listed::new(keys)?);
        let (groups, mut lists) = (PyDict::new(py), vec![None; self.names.len()]);
        for (key, index) in listed.keys.iter_borrowed().zip(listed.indices(&self.inner)?) {
            match lists.get_mut(index as usize) {
                Some(Some(list)) => PyListMethods::append(list, key)?,
                Some(vacant) => groups
                    .set_item(self.name(py, index), &*vacant.insert(PyList::new(py, [key])?))?,
                None => {}
            }
        }
        Ok(groups)
    }

    /// Up to `n` distinct names for the key, best first.
    fn replicas<'py>(&self, key: &Object<'py>, n: &Object<'py>) -> PyResult<Bound<'py, PyList>> {
        let wanted = self.names.len().min(convert::whole("n", n)?);
        let (mut few, mut many) = ([0; 16], Vec::new());
        let out = few.get_mut(..wanted).unwrap_or_else(|| {
            many.resize(wanted, 0);
            &mut many
        });
        let indices = with_key(&self.inner, key, |key| self.inner.replicas(key, out))?.raise()?;
        PyList::new(key.py(), indices.iter().map(|&index| &self.names[index as usize]))
    }

    /// The key's `n` replicas as they are with every node up, each with the node that serves for it.
    fn preference_list<'py>(
        &self,
        key: &Object<'py>,
        n: &Object<'py>,
    ) -> PyResult<Vec<Object<'py>>> {
        let (py, wanted) = (key.py(), convert::whole("n", n)?);
        let pairs =
            with_key(&self.inner, key, |key| self.inner.preference_list(key, wanted))?.raise()?;
        let entry = |(home, serving)| {
            PREFERENCE
                .make(py, (self.name(py, serving), self.name(py, home).filter(|_| home != serving)))
        };
        pairs.into_iter().map(entry).collect()
    }

    /// The caches that a request for a hot key passes, from a leaf of the key's own tree up to
    /// the one that asks the origin. `leaf` is any number, and by default a random one.
    #[pyo3(signature = (key, arity, leaf=None))]
    fn tree_path<'py>(
        &self,
        key: &Object<'py>,
        arity: &Object<'py>,
        leaf: Option<Object<'py>>,
    ) -> PyResult<Vec<Object<'py>>> {
        let py = key.py();
        let leaf =
            leaf.map_or_else(|| py.import("random")?.call_method1("getrandbits", (64,)), Ok)?;
        let (arity, leaf) = (convert::whole("arity", arity)?, convert::whole("leaf", &leaf)?);
        let hops =
            with_key(&self.inner, key, |key| self.inner.tree_path(key, arity, leaf))?.raise()?;
        hops.into_iter().map(|hop| HOP.make(py, (hop.position, self.name(py, hop.node)))).collect()
    }

    /// A name for each of a whole set of keys, with no node above `factor` times its part of them.
    #[pyo3(signature = (keys, factor=None), text_signature = "($self, keys, factor=1.25)")]
    fn assign<'py>(
        &self,
        keys: &Object<'py>,
        factor: Option<&Object<'py>>,
    ) -> PyResult<Bound<'py, PyList>> {
        let (py, factor) = (keys.py(), convert::factor(keys.py(), factor)?);
        let assign = |keys: &[safe::Key]| py.detach(|| self.inner.assign(keys, factor)).raise();
        self.named(py, &Listed::new(keys)?.placed(&self.inner, assign)?)
    }

    /// A ring in which exactly these nodes are down. The scheme fails over as its program does.
    fn with_down(&self, names: &Object<'_>) -> PyResult<Self> {
        let listed = convert::names(names)?;
        self.with_same_names(names.py(), |ring| ring.with_down(&listed))
    }

    /// A ring with more nodes, at the end of the list.
    fn with_added(&self, nodes: &Object<'_>) -> PyResult<Self> {
        let builder = convert::nodes(nodes)?;
        self.changed(nodes.py(), |ring| ring.with_added(&builder))
    }

    /// A ring without these nodes.
    fn with_removed(&self, names: &Object<'_>) -> PyResult<Self> {
        let listed = convert::names(names)?;
        self.changed(names.py(), |ring| ring.with_removed(&listed))
    }

    /// A ring in which one node has another weight, and keeps its place in the list.
    fn with_weight(&self, name: &str, weight: &Object<'_>) -> PyResult<Self> {
        let number = convert::real("a weight", weight)?;
        self.with_same_names(weight.py(), |ring| ring.with_weight(name, number))
    }

    /// Each node's fraction of all keys, by name.
    fn shares<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let shares = PyDict::new(py);
        for (name, share) in self.names.iter().zip(py.detach(|| self.inner.shares()).raise()?) {
            // A repeated name has its share at its first index.
            if share != 0.0 || !shares.contains(name)? {
                shares.set_item(name, share)?;
            }
        }
        Ok(shares)
    }

    /// What moves from this ring to `new`, whatever their schemes.
    fn diff<'py>(this: &Bound<'py, Self>, new: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        let (old_ring, new_ring) = (&this.get().inner, &new.get().inner);
        let json = this.py().detach(|| old_ring.diff_json(new_ring)).raise()?;
        call(this.py(), "_diff", "read_diff", (json, this, new))
    }

    fn _moved_ranges_json(&self, py: Python<'_>, new: &Self) -> PyResult<String> {
        py.detach(|| self.inner.moved_ranges_json(&new.inner)).raise()
    }

    /// (key, old name, new name) for each of these keys that `new` places differently.
    fn moves<'py>(&self, new: &Self, keys: &Object<'py>) -> PyResult<Vec<Object<'py>>> {
        let (py, listed) = (keys.py(), Listed::new(keys)?);
        // Each ring reads the keys itself, since an integer can stand for other bytes in each.
        let placed = listed.indices(&self.inner)?.into_iter().zip(listed.indices(&new.inner)?);
        let moves = listed
            .keys
            .iter_borrowed()
            .zip(placed)
            .filter(|&(_, (from, to))| self.inner.name(from) != new.inner.name(to));
        moves
            .map(|(key, (from, to))| MOVE.make(py, (key, self.name(py, from), new.name(py, to))))
            .collect()
    }

    /// The nodes, in the order given.
    #[getter]
    fn nodes<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.described(py, "nodes")
    }

    /// The nodes' names, in the same order.
    #[getter]
    fn names<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.names.iter())
    }

    /// The scheme's name.
    #[getter]
    fn scheme(&self) -> PyResult<String> {
        self.inner.scheme().raise()
    }

    /// Every option of the scheme, given or default.
    #[getter]
    fn options<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.described(py, "options")?.call_method0("copy")
    }

    /// The names of the nodes that are down.
    #[getter]
    fn down<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyFrozenSet>> {
        PyFrozenSet::new(py, self.inner.down().raise()?.into_iter().map(|at| self.name(py, at)))
    }

    /// Whether an integer key is taken as 64 bits, and not as its decimal text.
    #[getter]
    fn takes_integers(&self) -> bool {
        self.inner.takes_integers()
    }

    /// A short text that is equal for equal rings in every language, to log and compare.
    #[getter]
    fn fingerprint(&self) -> PyResult<String> {
        self.inner.fingerprint().raise()
    }

    fn __len__(&self) -> usize {
        self.names.len()
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.names(py)?.try_iter()
    }

    fn __contains__(&self, name: &Object<'_>) -> PyResult<bool> {
        match name.extract() {
            Ok(name) => Ok(self.inner.contains(name)),
            Err(_) => self.nodes(name.py())?.contains(name),
        }
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.inner == other.inner
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        PyString::new(py, &self.fingerprint()?).hash()
    }

    fn __repr__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        call(this.py(), "_description", "represent", (this,))
    }

    fn __sizeof__(&self) -> usize {
        size_of::<Self>() + self.inner.heap_bytes()
    }

    /// A pickle holds the JSON document and only public names, so later releases can open it.
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Object<'py>, (String,))> {
        Ok((py.get_type::<Self>().getattr("from_json")?, (self.to_json()?,)))
    }
}
