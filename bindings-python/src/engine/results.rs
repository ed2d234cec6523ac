//! A call's replies as Python's objects, in one pass. `_native_engine.pyi` describes them.

use anyring::anyring_cause::ANYRING_CAUSE_REFUSAL;
use anyring::anyring_reason::ANYRING_REASON_REFUSED;
use anyring::anyring_result::*;
use anyring::safe::engine::{Replies, Reply};
use anyring::*;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyList, PyTuple};

use super::request::{Request, Unsendable};
use crate::convert::call;

type Object<'py> = Bound<'py, PyAny>;

/// Stands for a key that has no value, since None is a value.
pub fn missing(py: Python<'_>) -> PyResult<&Object<'_>> {
    static MISSING: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let make = || py.get_type::<PyAny>().call0().map(Bound::unbind);
    MISSING.get_or_try_init(py, make).map(|missing| missing.bind(py))
}

#[inline]
pub fn results<'py>(request: &Request<'_, 'py>, replies: Replies) -> PyResult<Object<'py>> {
    let py = request.keys.py();
    if request.goes_everywhere() {
        let pair = |(at, reply): (usize, Reply)| {
            let failure = failure(py, replies, at, reply).transpose()?;
            Ok((reply.server, failure.unwrap_or_else(|| PyBytes::new(py, reply.data).into_any())))
        };
        return replies
            .iter()
            .enumerate()
            .map(pair)
            .collect::<PyResult<Vec<_>>>()?
            .into_bound_py_any(py);
    }
    let Some(keys) = request.several() else {
        let reply = replies.get(0).expect("each key has its reply");
        return match failure(py, replies, 0, reply) {
            Some(failure) => failure,
            None => answer(request, &request.keys, reply).or_else(|error| own_failure(py, error)),
        };
    };
    let (found, others, fetches) =
        (PyDict::new(py), PyList::empty(py), request.verb < ANYRING_VERB_SET);
    for ((at, reply), key) in replies.iter().enumerate().zip(keys.iter_borrowed()) {
        match reply.result {
            ANYRING_RESULT_DONE if fetches => match answer(request, &key, reply) {
                Ok(value) => found.set_item(key, value)?,
                Err(error) => others.append((key, own_failure(py, error)?))?,
            },
            ANYRING_RESULT_DONE | ANYRING_RESULT_MISSING => {}
            _ => {
                let failure = failure(py, replies, at, reply);
                others.append((key, failure.unwrap_or_else(|| answer(request, &key, reply))?))?;
            }
        }
    }
    (found, others).into_bound_py_any(py)
}

/// The results of a call that was not sent.
#[cold]
pub fn unsent<'py>(
    request: &Request<'_, 'py>,
    Unsendable(error): Unsendable,
) -> PyResult<Object<'py>> {
    let py = request.keys.py();
    let failure = own_failure(py, error)?;
    let Some(keys) = request.several() else { return Ok(failure) };
    let others: Vec<_> = keys.iter().map(|key| (key, failure.clone())).collect();
    (PyDict::new(py), others).into_bound_py_any(py)
}

#[inline]
fn answer<'py>(
    request: &Request<'_, 'py>,
    key: &Object<'py>,
    reply: Reply,
) -> PyResult<Object<'py>> {
    let py = key.py();
    let value = || request.format.decode(key, reply.data, reply.flags);
    match (reply.result, request.verb) {
        (ANYRING_RESULT_DONE, ANYRING_VERB_GET | ANYRING_VERB_GAT | ANYRING_SESSION_GET..) => {
            value()
        }
        (ANYRING_RESULT_DONE, ANYRING_VERB_GETS | ANYRING_VERB_GATS) => {
            let token = PyBytes::new(py, reply.number.to_string().as_bytes());
            PyTuple::new(py, [value()?, token.into_any()]).map(Bound::into_any)
        }
        (ANYRING_RESULT_DONE, ANYRING_VERB_INCR | ANYRING_VERB_DECR) => {
            reply.number.into_bound_py_any(py)
        }
        (ANYRING_RESULT_MISSING, _) => missing(py).cloned(),
        (result, _) => (result == ANYRING_RESULT_DONE).into_bound_py_any(py),
    }
}

#[inline]
fn failure<'py>(
    py: Python<'py>,
    replies: Replies,
    at: usize,
    reply: Reply,
) -> Option<PyResult<Object<'py>>> {
    let make = |reason: anyring_reason, message: &str, cause: anyring_cause, code: i32| {
        call(py, "clients._failures", "Failure", (reason as u32, message, cause as u32, code))
    };
    match reply.result {
        ANYRING_RESULT_REFUSED => {
            let words = String::from_utf8_lossy(reply.data);
            Some(make(ANYRING_REASON_REFUSED, &words, ANYRING_CAUSE_REFUSAL, 0))
        }
        ANYRING_RESULT_FAILED => replies
            .fault(at)
            .map(|fault| make(fault.reason, fault.message, fault.cause, fault.code)),
        _ => None,
    }
}

/// For an error of the user's serde. What is no `Exception`, as Ctrl-C, is raised.
#[cold]
fn own_failure(py: Python<'_>, error: PyErr) -> PyResult<Object<'_>> {
    if !error.is_instance_of::<PyException>(py) {
        return Err(error);
    }
    let fields = (ANYRING_REASON_REFUSED as u32, "", 0, 0, error.into_value(py));
    call(py, "clients._failures", "Failure", fields)
}
