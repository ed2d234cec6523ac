//! `anyring._anyring.router`: what the client adapters ask of the C layer.
//!
//! Nothing here lets go of the GIL, so no thread can hold a router's lock when another forks.

#[pyo3::pymodule(submodule)]
pub mod router {
    use anyring::anyring_action::*;
    use anyring::anyring_event::*;
    use anyring::anyring_merge::*;
    use anyring::anyring_reason::*;
    use anyring::anyring_spread::*;
    use anyring::safe::{Key, client};
    use anyring::*;
    use pyo3::IntoPyObjectExt;
    use pyo3::exceptions::PyTypeError;
    use pyo3::prelude::*;
    use pyo3::types::{PyBytes, PyFloat, PyInt, PyList, PyString};

    use crate::convert::Raise;
    use crate::ring::Ring;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        let constants = [
            ("MEMCACHED", ANYRING_PROTOCOL_MEMCACHED),
            ("REDIS", ANYRING_PROTOCOL_REDIS),
            ("READ", ANYRING_EFFECT_READ),
            ("SIGNAL", ANYRING_EFFECT_SIGNAL),
            ("SEND", ANYRING_ACTION_SEND as u32),
            ("PROBE", ANYRING_ACTION_PROBE as u32),
            ("EXCHANGE", ANYRING_ACTION_EXCHANGE as u32),
            ("DONE", ANYRING_OUTCOME_DONE),
            ("REFUSED", ANYRING_OUTCOME_REFUSED),
            ("UNSENT", ANYRING_OUTCOME_UNSENT),
            ("LOST", ANYRING_OUTCOME_LOST),
            ("EVENT_UP", ANYRING_EVENT_UP as u32),
            ("EVENT_NEEDS_REPAIR", ANYRING_EVENT_NEEDS_REPAIR as u32),
            ("REASON_DOWN", ANYRING_REASON_DOWN as u32),
            ("REASON_ALL_DOWN", ANYRING_REASON_ALL_DOWN as u32),
            ("REASON_REFUSED", ANYRING_REASON_REFUSED as u32),
            ("REASON_UNKNOWN", ANYRING_REASON_UNKNOWN as u32),
            ("REASON_SPANS", ANYRING_REASON_SPANS as u32),
            ("TOGETHER", ANYRING_SPREAD_TOGETHER as u32),
            ("EVERYWHERE", ANYRING_SPREAD_EVERYWHERE as u32),
            ("UNKNOWN", ANYRING_SPREAD_UNKNOWN as u32),
            ("MERGE_LAST", ANYRING_MERGE_LAST as u32),
            ("MERGE_SUM", ANYRING_MERGE_SUM as u32),
            ("MERGE_JOIN", ANYRING_MERGE_JOIN as u32),
            ("MERGE_ITEMS", ANYRING_MERGE_ITEMS as u32),
        ];
        constants.into_iter().try_for_each(|(name, value)| module.add(name, value))?;
        module.add("LINE_MORE", ANYRING_LINE_MORE)?;
        module.add("LINE_PLACEHOLDER", ANYRING_LINE_PLACEHOLDER)?;
        module.add("LINE_REFUSAL", ANYRING_LINE_REFUSAL)?;
        module.add("LINE_GARBAGE", ANYRING_LINE_GARBAGE)
    }

    fn key_bytes<'a>(key: &'a Bound<'_, PyAny>) -> PyResult<&'a [u8]> {
        if let Ok(text) = key.cast::<PyString>() {
            return text.to_str().map(str::as_bytes);
        }
        let wrong = |_| PyTypeError::new_err(format!("a key must be str or bytes, not {key:?}"));
        key.cast::<PyBytes>().map(|bytes| bytes.as_bytes()).map_err(wrong)
    }

    fn key_list<'a>(keys: &'a [Bound<'_, PyAny>]) -> PyResult<Vec<Key<'a>>> {
        keys.iter().map(|key| key_bytes(key).map(Key::new)).collect()
    }

    #[pyclass(frozen)]
    pub struct Router(pub client::Router);

    #[pymethods]
    impl Router {
        #[new]
        #[pyo3(signature = (
            ring, adapt, *, protocol, failover=None, prefix=None, hash_tag=None, timeout=None,
            dead_time=None, retry_attempts=0, retry_time=0.0,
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
            retry_attempts: u32,
            retry_time: f64,
        ) -> PyResult<Self> {
            let prefix = prefix.as_ref().map(key_bytes).transpose()?.unwrap_or_default();
            let settings = client::Settings {
                protocol,
                failover,
                prefix,
                hash_tag,
                timeout,
                dead_time,
                retry_attempts,
                retry_time,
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

        fn stored_key<'py>(&self, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
            Ok(PyBytes::new(key.py(), &self.0.stored_key(key_bytes(key)?).raise()?))
        }

        fn route<'py>(&self, key: &Bound<'py, PyAny>) -> Option<(u32, Bound<'py, PyBytes>)> {
            let (server, stored) = self.0.route(key_bytes(key).ok()?)?;
            Some((server, PyBytes::new(key.py(), &stored)))
        }

        fn next_event(&self) -> Option<(u32, u32)> {
            self.0.next_event().map(|(event, server)| (event as u32, server))
        }

        fn repair_delay(&self, server: u32) -> Option<f64> {
            self.0.repair_delay(server)
        }

        fn mark_down(&self, server: u32, time: f64, now: f64) -> PyResult<()> {
            self.0.mark_down(server, time, now).raise()
        }

        fn end_waits(&self) -> PyResult<()> {
            self.0.end_waits().raise()
        }

        fn forked(&self) -> PyResult<()> {
            self.0.forked().raise()
        }

        #[pyo3(signature = (atomic=false))]
        fn call(&self, atomic: bool) -> PyResult<Call> {
            client::Call::new(&self.0, atomic).raise().map(Call)
        }

        fn repair(&self, server: u32) -> PyResult<Call> {
            client::Call::repair(&self.0, server).raise().map(Call)
        }
    }

    #[pyclass]
    struct Call(client::Call);

    type Step<'py> = (u32, u32, Bound<'py, PyList>, Bound<'py, PyList>, bool, f64);

    #[pymethods]
    impl Call {
        fn add(&mut self, effect: u32, keys: Vec<Bound<'_, PyAny>>) -> PyResult<()> {
            self.0.add(effect, &key_list(&keys)?).raise()
        }

        fn add_each(&mut self, effect: u32, keys: &Bound<'_, PyAny>) -> PyResult<()> {
            let mut keys = keys.try_iter()?;
            keys.try_for_each(|key| self.0.add(effect, &[Key::new(key_bytes(&key?)?)]).raise())
        }

        fn add_for_server(&mut self, effect: u32, server: u32) -> PyResult<()> {
            self.0.add_for_server(effect, server).raise()
        }

        fn resume(&mut self, server: u32) -> PyResult<()> {
            self.0.resume(server).raise()
        }

        fn next<'py>(&mut self, py: Python<'py>, now: f64) -> PyResult<Option<Step<'py>>> {
            let Some(step) = self.0.next_step(now).raise()? else { return Ok(None) };
            let keys = match step.action {
                ANYRING_ACTION_EXCHANGE => PyList::new(py, step.commands()),
                _ => PyList::new(py, step.keys()),
            }?;
            let parts = PyList::new(py, step.parts)?;
            Ok(Some((step.action as u32, step.server, parts, keys, step.is_tentative, step.delay)))
        }

        fn set_blocking(&mut self) -> PyResult<()> {
            self.0.set_blocking().raise()
        }

        fn missed(&mut self, server: u32, positions: Vec<u32>) -> PyResult<()> {
            self.0.missed(server, &positions).raise()
        }

        fn answer(&mut self, server: u32, replies: Vec<Bound<'_, PyAny>>) -> PyResult<bool> {
            Ok(self.0.answer(server, &key_list(&replies)?))
        }

        fn report(&mut self, server: u32, outcome: u32, now: f64) -> PyResult<()> {
            self.0.report(server, outcome, now).raise()
        }

        fn failures(&self) -> Vec<(u32, u32, Option<u32>)> {
            self.0.failures().map(|(part, reason, server)| (part, reason as u32, server)).collect()
        }

        fn message(&self, part: u32) -> PyResult<String> {
            self.0.message(part).raise()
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

    #[pyfunction]
    fn memcached_effect(command: &str) -> u32 {
        client::memcached_effect(command.as_bytes())
    }

    #[pyfunction]
    fn memcached_reply_line(command: &[u8], line: &[u8]) -> i32 {
        client::memcached_reply_line(command, line)
    }

    #[pyfunction]
    fn memcached_fetched(py: Python<'_>, key: &[u8], reply: &[u8]) -> PyResult<Py<PyAny>> {
        match client::memcached_fetched(key, reply) {
            Ok(item) => item.into_py_any(py),
            Err(missing) => missing.into_py_any(py),
        }
    }

    type Plan = (u32, u32, u32, u32, Vec<u32>, f64, u32, bool, bool, String);

    /// A word that is neither a string nor a number can be no option, and counts as empty.
    #[pyfunction]
    fn redis_plan(
        mut words: Vec<Bound<'_, PyAny>>,
        is_cache: bool,
        info: Vec<Bound<'_, PyAny>>,
    ) -> PyResult<Plan> {
        for word in &mut words {
            if word.is_instance_of::<PyInt>() || word.is_instance_of::<PyFloat>() {
                *word = word.str()?.into_any();
            }
        }
        let is_text = |word: &&Bound<'_, PyAny>| {
            word.is_instance_of::<PyString>() || word.is_instance_of::<PyBytes>()
        };
        let text = |word| Some(word).filter(is_text).and_then(|word| key_bytes(word).ok());
        let words: Vec<_> =
            words.iter().map(|word| Key::new(text(word).unwrap_or_default())).collect();
        let (plan, keys, objection) =
            client::redis_plan(&words, is_cache, &key_list(&info)?).raise()?;
        let anyring_plan {
            effect, spread, merge, width, block_time, may_skip, is_plain_read, ..
        } = plan;
        let (spread, merge) = (spread as u32, merge as u32);
        Ok((
            effect,
            spread,
            merge,
            width,
            keys,
            block_time,
            plan.wait_position,
            may_skip,
            is_plain_read,
            objection.into(),
        ))
    }
}
