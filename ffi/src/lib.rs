//! The C interface: opaque handles over `anyring-core`, and no logic of its own.
//!
//! The conventions that all functions follow are at the top of `include/anyring.h`.
#![allow(unsafe_code, non_camel_case_types)]
#![allow(
    clippy::missing_safety_doc,
    reason = "one rule holds everywhere: a pointer is NULL or valid"
)]
#![allow(clippy::undocumented_unsafe_blocks, reason = "each block only passes that rule on")]

mod analysis;
mod arguments;
mod boundary;
mod builder;
#[cfg(feature = "cache")]
mod client;
#[cfg(feature = "cli")]
mod command;
#[cfg(all(feature = "cache", feature = "config"))]
mod discovery;
#[cfg(feature = "cache")]
mod engine;
mod error;
/// cbindgen:ignore
#[cfg(test)]
mod guards;
mod lookup;
#[cfg(feature = "cache")]
mod metrics;
mod names;
#[cfg(feature = "cache")]
mod php;
mod ring;
mod routing;
/// cbindgen:ignore
pub mod safe;
#[cfg(feature = "cache")]
mod sessions;
#[cfg(feature = "cache")]
mod values;

use std::ffi::{CString, c_char};

pub use analysis::*;
pub use arguments::*;
pub use builder::*;
#[cfg(feature = "cache")]
pub use client::*;
#[cfg(feature = "cli")]
pub use command::*;
#[cfg(all(feature = "cache", feature = "config"))]
pub use discovery::*;
#[cfg(feature = "cache")]
pub use engine::*;
pub use error::*;
pub use lookup::*;
#[cfg(feature = "cache")]
pub use metrics::*;
#[cfg(feature = "cache")]
pub use php::*;
pub use ring::*;
pub use routing::*;
#[cfg(feature = "cache")]
pub use sessions::*;
#[cfg(feature = "cache")]
pub use values::*;

/// The library's major version, which is also that of its soname.
pub const ANYRING_VERSION_MAJOR: u32 = 0;
/// The library's minor version.
pub const ANYRING_VERSION_MINOR: u32 = 3;
/// The library's patch version.
pub const ANYRING_VERSION_PATCH: u32 = 0;
/// In place of an index: the key has no node.
pub const ANYRING_NO_NODE: u32 = u32::MAX;
/// The most nodes in a ring.
pub const ANYRING_MAX_NODES: usize = 65535;

const _: () = assert!(
    ANYRING_NO_NODE == anyring_core::NO_NODE
        && ANYRING_MAX_NODES == anyring_core::limits::MAX_NODES
);

/// The version of the library that is loaded, such as "0.3.0".
#[unsafe(no_mangle)]
pub extern "C" fn anyring_version() -> *const c_char {
    let version = concat!(env!("CARGO_PKG_VERSION"), "\0");
    boundary::value_or(std::ptr::null(), || Ok(version.as_ptr().cast()))
}

/// Every scheme's name, whom it matches, and its options and node fields, as a JSON list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_schemes_json(
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { boundary::give_text(out, error, || Ok(anyring_core::schemes_json())) }
}

/// The name with its password hidden, if it is a URL that has one. For logs and messages.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_hide_password(
    name: *const c_char,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        boundary::give_text(out, error, || {
            Ok(anyring_core::hide_password(boundary::text(name)?).into())
        })
    }
}

/// Frees text that a `char **out` received.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_string_free(text: *mut c_char) {
    boundary::free((!text.is_null()).then(|| unsafe { CString::from_raw(text) }));
}
