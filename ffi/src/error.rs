//! Statuses, and errors that say which input was wrong.

use std::ffi::{CString, c_char};

use crate::boundary::{free, needed, value_or};

/// Whether a call succeeded, and if not, the broad cause.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum anyring_status {
    /// Success.
    ANYRING_OK = 0,
    /// A pointer that is needed is NULL.
    ANYRING_ERROR_NULL = 1,
    /// Text is not valid UTF-8.
    ANYRING_ERROR_UTF8 = 2,
    /// A value is not allowed.
    ANYRING_ERROR_INVALID = 3,
    /// The input is past one of the library's limits.
    ANYRING_ERROR_LIMIT = 4,
    /// An index, a length or a batch's offsets do not fit what they refer to.
    ANYRING_ERROR_RANGE = 5,
    /// A bug in anyring was caught before it could cross into the caller.
    ANYRING_ERROR_PANIC = 6,
    /// A server could not be reached, so the command was not done.
    ANYRING_ERROR_UNAVAILABLE = 7,
    /// A command that must run once may have run, and its reply was lost.
    ANYRING_ERROR_OUTCOME_UNKNOWN = 8,
    /// A server answered with an error.
    ANYRING_ERROR_REFUSED = 9,
    /// The client's `wait` function gave up the call.
    ANYRING_ERROR_INTERRUPTED = 10,
    /// Another request kept a session's lock for too long, or an edit outlasted its own.
    ANYRING_ERROR_LOCKED = 11,
    /// A value of a binding's language has the wrong type.
    ANYRING_ERROR_TYPE = 12,
}

/// A failure, with a message that names the value and what is allowed.
pub struct anyring_error {
    pub(crate) message: CString,
}

/// The message, in UTF-8. It lives as long as the error.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_error_message(error: Option<&anyring_error>) -> *const c_char {
    value_or(std::ptr::null(), || Ok(needed(error)?.message.as_ptr()))
}

/// Frees an error.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_error_free(error: Option<Box<anyring_error>>) {
    free(error);
}
