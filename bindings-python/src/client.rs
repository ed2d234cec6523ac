//! `anyring._anyring.router`: a client's servers and their health.
//!
//! Nothing here lets go of the GIL, so no thread can hold a router's lock when another forks.

#[pyo3::pymodule(submodule)]
pub mod router {
    use anyring::safe::client;
    use pyo3::exceptions::PyTypeError;
    use pyo3::prelude::*;
    use pyo3::types::{PyBytes, PyString};

    use crate::convert::Raise;
    use crate::ring::Ring;

    fn key_bytes<'a>(key: &'a Bound<'_, PyAny>) -> PyResult<&'a [u8]> {
        if let Ok(text) = key.cast::<PyString>() {
            return text.to_str().map(str::as_bytes);
        }
        let wrong = |_| PyTypeError::new_err(format!("a key must be str or bytes, not {key:?}"));
        key.cast::<PyBytes>().map(|bytes| bytes.as_bytes()).map_err(wrong)
    }

    #[pyclass(frozen)]
    pub struct Router(pub client::Router);

    #[pymethods]
    impl Router {
        #[new]
        #[pyo3(signature = (
            ring, adapt, *, protocol, failover=None, prefix=None, hash_tag=None, timeout=None,
            dead_time=None,
        ))]
        #[allow(clippy::too_many_arguments, reason = "they are keywords")]
        fn new(
            ring: &Ring,
            adapt: bool,
            protocol: u32,
            failover: Option<bool>,
            prefix: Option<Bound<'_, PyAny>>,
            hash_tag: Option<&str>,
            timeout: Option<f64>,
            dead_time: Option<f64>,
        ) -> PyResult<Self> {
            let prefix = prefix.as_ref().map(key_bytes).transpose()?.unwrap_or_default();
            let settings = client::Settings {
                protocol,
                failover,
                prefix,
                hash_tag,
                timeout,
                dead_time,
                ..Default::default()
            };
            client::Router::new(&ring.inner, adapt, &settings).raise().map(Self)
        }

        fn set_servers(
            &self,
            members: (PyRef<'_, Ring>, bool),
            previous: Option<(PyRef<'_, Ring>, bool)>,
            now: f64,
        ) -> PyResult<()> {
            let previous = previous.as_ref().map(|(ring, adapt)| (&ring.inner, *adapt));
            self.0.set_servers((&members.0.inner, members.1), previous, now).raise()
        }

        fn ring(&self, py: Python<'_>) -> PyResult<Ring> {
            Ok(Ring::wrap(py, self.0.ring().raise()?))
        }

        fn version(&self) -> u64 {
            self.0.version()
        }

        fn timeout(&self, of_probe: bool) -> f64 {
            self.0.timeout(of_probe)
        }

        fn members(&self) -> Vec<u32> {
            self.0.members()
        }

        fn name(&self, server: u32, masked: bool) -> PyResult<String> {
            self.0.name(server, masked).raise()
        }

        fn health(&self, server: u32) -> PyResult<(bool, u64, usize)> {
            self.0.health(server).raise().map(|health| (health.up, health.failures, health.hints))
        }

        fn metrics_json(&self) -> PyResult<String> {
            self.0.metrics_json().raise()
        }

        fn hot_keys_json(&self, count: usize) -> PyResult<String> {
            self.0.hot_keys_json(count).raise()
        }

        fn prometheus(&self, labels: Vec<(String, String)>) -> PyResult<String> {
            self.0.prometheus(&labels).raise()
        }

        fn stored_key<'py>(&self, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
            Ok(PyBytes::new(key.py(), &self.0.stored_key(key_bytes(key)?).raise()?))
        }

        fn server_of(&self, key: &Bound<'_, PyAny>) -> PyResult<Option<u32>> {
            Ok(self.0.server_of(key_bytes(key)?))
        }

        fn next_event(&self) -> Option<(u32, u32)> {
            self.0.next_event().map(|(event, server)| (event as u32, server))
        }

        fn repair_delay(&self, server: u32) -> Option<f64> {
            self.0.repair_delay(server)
        }

        fn end_waits(&self) -> PyResult<()> {
            self.0.end_waits().raise()
        }

        fn abandon_work(&self) -> PyResult<()> {
            self.0.abandon_work().raise()
        }

        fn forked(&self) -> PyResult<()> {
            self.0.forked().raise()
        }
    }

    #[pyfunction]
    fn address(name: &str, default_port: u16) -> PyResult<(String, Option<u16>)> {
        client::address(name, default_port).raise()
    }

    #[pyfunction]
    fn redis_endpoint_json(name: &str) -> PyResult<String> {
        client::redis_endpoint_json(name).raise()
    }
}
