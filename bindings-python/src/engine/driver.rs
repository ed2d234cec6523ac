//! An engine, for the drivers that have Python's sockets.

use anyring::anyring_order_kind::*;
use anyring::safe::engine::{self, Order};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};
use pyo3::{IntoPyObjectExt, intern};

use super::client::Client;
use super::request::Request;
use super::results::{results, unsent};
use crate::convert::Raise;

/// A call under way.
struct Pending {
    request: Py<PyTuple>,
    format: Py<PyTuple>,
    waiter: Py<PyAny>,
}

#[pyclass]
pub struct Engine {
    inner: engine::Engine,
    /// By the call's id.
    pending: Vec<Option<Pending>>,
}

#[pymethods]
impl Engine {
    #[new]
    fn new(client: &Client, is_worker: bool) -> PyResult<Self> {
        Ok(Self {
            inner: engine::Engine::new(&client.inner, is_worker).raise()?,
            pending: Vec::new(),
        })
    }

    fn sibling(&self) -> PyResult<Self> {
        Ok(Self { inner: self.inner.sibling().raise()?, pending: Vec::new() })
    }

    fn submit(
        this: &Bound<'_, Self>,
        request: Bound<'_, PyTuple>,
        format: Bound<'_, PyTuple>,
        waiter: Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let (read, mut this) = (Request::read(&request, &format)?, this.try_borrow_mut()?);
        let call = match read.lend(|request| this.inner.submit(request))? {
            Ok(call) => call as usize,
            Err(unsendable) => return settle(&waiter, unsent(&read, unsendable)),
        };
        if this.pending.len() <= call {
            this.pending.resize_with(call + 1, || None);
        }
        let (request, format, waiter) = (request.unbind(), format.unbind(), waiter.unbind());
        this.pending[call] = Some(Pending { request, format, waiter });
        Ok(())
    }

    /// The next order for the sockets. A call that ends gives its waiter its results.
    fn next<'py>(&mut self, py: Python<'py>) -> PyResult<Option<(u32, u32, Bound<'py, PyAny>)>> {
        let none = || py.None().into_bound(py);
        while let Some(order) = self.inner.next_order() {
            let (kind, connection, detail) = match order {
                Order::Open { connection, host, port, tls } => {
                    (ANYRING_ORDER_OPEN, connection, (host, port, tls).into_bound_py_any(py)?)
                }
                Order::Check { connection } => (ANYRING_ORDER_CHECK, connection, none()),
                Order::Write { connection, bytes } => {
                    (ANYRING_ORDER_WRITE, connection, PyBytes::new(py, bytes).into_any())
                }
                Order::Close { connection } => (ANYRING_ORDER_CLOSE, connection, none()),
                Order::Wake { delay } => (ANYRING_ORDER_WAKE, 0, delay.into_bound_py_any(py)?),
                Order::Done { call, replies } => {
                    if let Some(Pending { request, format, waiter }) =
                        self.pending[call as usize].take()
                    {
                        let (request, format) = (request.into_bound(py), format.into_bound(py));
                        let results = results(&Request::read(&request, &format)?, replies);
                        settle(&waiter.into_bound(py), results)?;
                    }
                    continue;
                }
            };
            return Ok(Some((kind as u32, connection, detail)));
        }
        Ok(None)
    }

    fn opened(&mut self, connection: u32) -> PyResult<()> {
        self.inner.opened(connection).raise()
    }

    fn received(&mut self, connection: u32, data: &[u8]) -> PyResult<()> {
        self.inner.received(connection, data).raise()
    }

    fn stalled(&mut self, connection: u32, is_stalled: bool) -> PyResult<()> {
        self.inner.stalled(connection, is_stalled).raise()
    }

    fn failed(&mut self, connection: u32, code: i32, why: &str) -> PyResult<()> {
        self.inner.failed(connection, code, why).raise()
    }

    fn tick(&mut self) -> PyResult<()> {
        self.inner.tick().raise()
    }

    fn repair(&mut self) -> PyResult<()> {
        self.inner.repair().raise()
    }

    fn is_busy(&self) -> bool {
        self.inner.is_busy()
    }

    fn park(&mut self) -> PyResult<()> {
        self.inner.park().raise()
    }

    fn close(&mut self) -> PyResult<()> {
        self.inner.close().raise()
    }
}

/// A future that has been cancelled takes no result, and says so by an error.
#[inline]
fn settle(waiter: &Bound<'_, PyAny>, results: PyResult<Bound<'_, PyAny>>) -> PyResult<()> {
    let py = waiter.py();
    let settled = match results {
        Ok(results) => waiter.call_method1(intern!(py, "set_result"), (results,)),
        Err(error) => waiter.call_method1(intern!(py, "set_exception"), (error.into_value(py),)),
    };
    match settled {
        Err(error) if !waiter.call_method0("cancelled")?.is_truthy()? => Err(error),
        _ => Ok(()),
    }
}
