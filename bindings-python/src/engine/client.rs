//! A memcached client: its servers, and blocking calls on the library's own sockets.

use std::cell::Cell;

use anyring::safe::client::Settings;
use anyring::safe::engine::{self, Options, Room};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::request::Request;
use super::results::{results, unsent};
use crate::client::router::Router;
use crate::convert::Raise;
use crate::ring::Ring;

/// A thread keeps room for replies of about so many bytes.
const KEPT_BYTES: usize = 1 << 18;

thread_local!(static ROOM: Cell<Option<Room>> = const { Cell::new(None) });

/// Other threads run meanwhile. If a signal's handler raises, its exception is left set.
pub fn wait(block: &mut (dyn FnMut() + Send)) -> bool {
    Python::attach(|py| {
        py.detach(block);
        py.check_signals().map_err(|error| error.restore(py)).is_ok()
    })
}

#[pyclass(frozen)]
pub struct Client {
    pub inner: engine::Client,
}

#[pymethods]
impl Client {
    #[new]
    #[pyo3(signature = (
        ring, adapt, *, failover=None, prefix=b"".as_slice(), timeout=None, dead_time=None,
        retry_attempts=0, retry_time=0.0, username=b"".as_slice(), password=b"".as_slice(),
        connect_timeout=None, idle_timeout=None, max_idle=None, flush_on_return=false,
    ))]
    #[allow(clippy::too_many_arguments, reason = "they are keywords")]
    fn new(
        ring: &Ring,
        adapt: bool,
        failover: Option<bool>,
        prefix: &[u8],
        timeout: Option<f64>,
        dead_time: Option<f64>,
        retry_attempts: u32,
        retry_time: f64,
        username: &[u8],
        password: &[u8],
        connect_timeout: Option<f64>,
        idle_timeout: Option<f64>,
        max_idle: Option<usize>,
        flush_on_return: bool,
    ) -> PyResult<Self> {
        let settings = Settings {
            failover,
            prefix,
            timeout,
            dead_time,
            retry_attempts,
            retry_time,
            ..Settings::default()
        };
        let options = Options {
            settings,
            adapt,
            username,
            password,
            connect_timeout: connect_timeout.unwrap_or_default(),
            idle_timeout: idle_timeout.unwrap_or_default(),
            max_idle: max_idle.unwrap_or_default(),
            flush_on_return,
            wait: Some(wait),
        };
        Ok(Self { inner: engine::Client::new(&ring.inner, &options).raise()? })
    }

    fn run<'py>(
        &self,
        request: &Bound<'py, PyTuple>,
        format: &Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let request = Request::read(request, format)?;
        // It is taken out, since a serde or a signal's handler may make a call too.
        let mut room = ROOM.take().map_or_else(|| Room::new().raise(), Ok)?;
        let replies = match request.lend(|request| self.inner.run(request, &mut room))? {
            Ok(replies) => replies,
            Err(unsendable) => return unsent(&request, unsendable),
        };
        let results = results(&request, replies);
        if replies.iter().map(|reply| reply.data.len() + 100).sum::<usize>() < KEPT_BYTES {
            ROOM.set(Some(room));
        }
        results
    }

    fn router(&self) -> PyResult<Router> {
        self.inner.router().raise().map(Router)
    }

    fn has_news(&self) -> bool {
        self.inner.has_changes() || self.inner.needs_repair()
    }

    fn has_changes(&self) -> bool {
        self.inner.has_changes()
    }

    fn needs_repair(&self) -> bool {
        self.inner.needs_repair()
    }

    fn next_change(&self) -> Option<String> {
        self.inner.next_change()
    }

    fn set_servers(
        &self,
        members: (PyRef<'_, Ring>, bool),
        previous: Option<(PyRef<'_, Ring>, bool)>,
    ) -> PyResult<()> {
        let previous = previous.as_ref().map(|(ring, adapt)| (&ring.inner, *adapt));
        self.inner.set_servers((&members.0.inner, members.1), previous).raise()
    }

    fn mark_down(&self, server: u32, time: f64) -> PyResult<()> {
        self.inner.mark_down(server, time).raise()
    }

    fn notice_fork(&self) -> PyResult<()> {
        self.inner.notice_fork().raise()
    }

    fn close(&self) -> PyResult<()> {
        self.inner.close().raise()
    }
}
