//! Following a pool's list of servers.

use anyring::safe::discovery;
use pyo3::prelude::*;

use crate::convert::Raise;
use crate::engine::client::Client;

#[pyclass]
pub struct Discovery(discovery::Discovery);

#[pymethods]
impl Discovery {
    #[classattr]
    const LIST_NODES: u32 = anyring::ANYRING_VERB_LIST_NODES;

    #[staticmethod]
    fn elasticache(endpoint: &str, pool: Option<&str>, interval: Option<f64>) -> PyResult<Self> {
        discovery::Discovery::elasticache(endpoint, pool, interval).raise().map(Self)
    }

    #[staticmethod]
    fn dns(name: &str, port: i64, interval: Option<f64>) -> PyResult<Self> {
        discovery::Discovery::dns(name, port, interval).raise().map(Self)
    }

    fn delay(&self) -> f64 {
        self.0.delay()
    }

    fn read(&mut self, answer: &[u8], client: Option<&Client>) -> PyResult<Option<String>> {
        self.0.read(answer, client.map(|client| &client.inner)).raise()
    }

    fn end(&mut self, failure: Option<&str>) -> PyResult<Option<String>> {
        self.0.end(failure).raise()
    }

    fn failure(&self) -> PyResult<Option<String>> {
        self.0.failure().raise()
    }
}
