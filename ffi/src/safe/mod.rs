//! The C interface behind safe Rust types, so that the bindings' unsafe calls are written once.
//!
//! Everything here goes through the `extern "C"` functions: a binding can do nothing that C cannot.

mod analysis;
pub mod arguments;
mod builder;
#[cfg(feature = "cache")]
pub mod client;
#[cfg(feature = "cli")]
mod command;
#[cfg(all(feature = "cache", feature = "config"))]
pub mod discovery;
#[cfg(feature = "cache")]
pub mod engine;
mod keys;
mod lookup;
#[cfg(feature = "cache")]
mod metrics;
#[cfg(feature = "cache")]
pub mod redis;
mod ring;
mod routing;
#[cfg(feature = "cache")]
pub mod sessions;
#[cfg(feature = "cache")]
pub mod values;

use std::ffi::{CStr, CString, c_char};
use std::ptr::null_mut;

pub use analysis::{Observation, identify};
pub use builder::Builder;
#[cfg(feature = "cli")]
pub use command::command;
pub use keys::{Batch, IntegerKey, Key};
pub use ring::Ring;
pub use routing::{Balancer, Chord, FlowTable, Lease};

use crate::anyring_status::{ANYRING_ERROR_INVALID, ANYRING_OK};
use crate::{
    anyring_error, anyring_error_free, anyring_error_message, anyring_hide_password,
    anyring_schemes_json, anyring_status, anyring_string_free,
};

/// A failed call.
#[derive(Clone, Debug)]
pub struct Error {
    /// Its broad cause.
    pub status: anyring_status,
    /// What was wrong, for the user.
    pub message: String,
}

/// The result of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Every scheme, as a JSON list.
pub fn schemes_json() -> Result<String> {
    take_text(|out, error| unsafe { anyring_schemes_json(out, error) })
}

/// The name with its password hidden, if it is a URL that has one.
pub fn hide_password(name: &str) -> String {
    let name = crate::boundary::c_string(name);
    take_text(|out, error| unsafe { anyring_hide_password(name.as_ptr(), out, error) })
        .unwrap_or_else(|error| error.message)
}

type ErrorOut = *mut *mut anyring_error;

#[inline]
fn check(status: anyring_status) -> Result<()> {
    if status == ANYRING_OK {
        Ok(())
    } else {
        Err(Error { status, message: format!("the call failed with {status:?}") })
    }
}

fn call(function: impl FnOnce(ErrorOut) -> anyring_status) -> Result<()> {
    let mut error = null_mut();
    let status = function(&raw mut error);
    if status == ANYRING_OK {
        return Ok(());
    }
    let error = unsafe { Box::from_raw(error) };
    let message =
        unsafe { borrowed(anyring_error_message(Some(&error))) }.unwrap_or_default().into();
    anyring_error_free(Some(error));
    Err(Error { status, message })
}

/// Takes over a new handle. Dropping the box is all that its `free` function does.
fn take<T>(function: impl FnOnce(*mut *mut T, ErrorOut) -> anyring_status) -> Result<Box<T>> {
    let mut out = null_mut();
    call(|error| function(&raw mut out, error))?;
    Ok(unsafe { Box::from_raw(out) })
}

fn take_text(
    function: impl FnOnce(*mut *mut c_char, ErrorOut) -> anyring_status,
) -> Result<String> {
    take_optional_text(function).map(Option::unwrap_or_default)
}

fn take_optional_text(
    function: impl FnOnce(*mut *mut c_char, ErrorOut) -> anyring_status,
) -> Result<Option<String>> {
    let mut out = null_mut();
    call(|error| function(&raw mut out, error))?;
    let text = unsafe { borrowed(out) }.map(String::from);
    unsafe { anyring_string_free(out) };
    Ok(text)
}

/// Text that the library gave, or NULL.
unsafe fn borrowed<'a>(text: *const c_char) -> Option<&'a str> {
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }).and_then(|text| text.to_str().ok())
}

/// C would cut the text short at a NUL, and take it for another name.
fn c_text(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error {
        status: ANYRING_ERROR_INVALID,
        message: format!("{:.80?} holds a NUL character", hide_password(text)),
    })
}
