//! PHP's sessions. `anyring.clients.sessions` carries out the steps that a call asks for.

use std::sync::{Mutex, PoisonError};

use anyring::safe::sessions;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::convert::Raise;
use crate::values::Codec;

#[pyclass(frozen, module = "anyring._anyring")]
pub struct Sessions(sessions::Sessions);

#[pymethods]
impl Sessions {
    #[new]
    fn new(
        handler: &str,
        path: &str,
        ini: Vec<(String, String)>,
        timeout: Option<f64>,
    ) -> PyResult<Self> {
        sessions::Sessions::new(handler, path, &ini, timeout).raise().map(Self)
    }

    fn codec(&self, text: bool) -> PyResult<Codec> {
        Ok(Codec { inner: self.0.codec().raise()?, text })
    }

    fn endpoints(&self) -> PyResult<Vec<sessions::Endpoint>> {
        self.0.endpoints().raise()
    }

    fn health(&self, server: u32) -> PyResult<(bool, u64, usize)> {
        self.0.health(server).raise().map(|health| (health.up, health.failures, health.hints))
    }

    fn forked(&self) {
        self.0.forked();
    }

    fn call(&self, request: &str, id: &[u8], server: u32, unix_time: f64) -> PyResult<SessionCall> {
        self.0
            .call(request, id, server, unix_time)
            .raise()
            .map(|call| SessionCall(Some(call).into()))
    }
}

#[pyclass(frozen, module = "anyring._anyring")]
pub struct SessionCall(Mutex<Option<sessions::Call>>);

#[pymethods]
impl SessionCall {
    fn resume<'py>(
        &self,
        py: Python<'py>,
        event: &str,
        data: &[u8],
        flags: u32,
        now: f64,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let mut call = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let call = call.as_mut().ok_or_else(|| PyValueError::new_err("the call is closed"))?;
        call.resume(event, data, flags, now).raise()?.into_pyobject(py)
    }

    /// Gives up its turn at a server now. A traceback may keep the object for long.
    fn close(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}
