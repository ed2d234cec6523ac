//! `anyring._anyring`: converts Python's values for the C layer, and its answers back.
//!
//! The package's Python modules hold the plain data types, and what is simpler to say there.

// From the lowest layer to the highest: a module uses only those listed before it, as
// core/tests/suite/layers.rs checks.
mod columns;

mod buffer;
mod convert;
mod keys;

mod batch;
mod ring;
mod values;

mod client;
mod get;
mod redis;
mod routing;

mod engine;
mod sessions;

mod discovery;

#[pyo3::pymodule]
mod _anyring {
    use anyring::safe;
    use pyo3::prelude::*;

    use crate::convert::{self, Raise};
    #[pymodule_export]
    use crate::{
        client::router,
        discovery::Discovery,
        engine::engine,
        redis::dispatch,
        ring::Ring,
        routing::{Balancer, Chord, FlowTable, Lease},
        sessions::sessions,
        values::{Codec, inflate, redis_values, value_obstacle},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const NO_NODE: u32 = anyring::ANYRING_NO_NODE;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::get::add_to_ring(module.py())
    }

    #[pyfunction]
    fn command(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> i32 {
        py.detach(|| safe::command(arguments))
    }

    #[pyfunction]
    fn schemes_json() -> PyResult<String> {
        safe::schemes_json().raise()
    }

    #[pyfunction]
    fn hide_password(name: &str) -> String {
        safe::hide_password(name)
    }

    #[pyfunction]
    fn identify(
        py: Python<'_>,
        observed: Vec<(Bound<'_, PyAny>, String)>,
        nodes: &Bound<'_, PyAny>,
        other_names: Vec<(String, Bound<'_, PyAny>)>,
    ) -> PyResult<(String, Vec<Ring>)> {
        let observed = observed.into_iter().map(|(key, node)| {
            let (bytes, is_integer) = crate::keys::literal(&key)?;
            Ok((bytes, is_integer, node))
        });
        let (observed, nodes) = (observed.collect::<PyResult<Vec<_>>>()?, convert::nodes(nodes)?);
        let mut pairs = Vec::new();
        for (node, names) in other_names {
            pairs.extend(convert::names(&names)?.into_iter().map(|name| (node.clone(), name)));
        }
        let (report, rings) = py.detach(|| safe::identify(&observed, &nodes, &pairs)).raise()?;
        Ok((report, rings.into_iter().map(|ring| Ring::wrap(py, ring)).collect()))
    }
}
