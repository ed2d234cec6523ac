//! The `anyring` command.

use std::ffi::OsString;

use napi_derive::napi;

/// `arguments` are the last of the process's. Node has put U+FFFD for any bytes that are not UTF-8,
/// which would make another key, so the originals are used where the system still has them.
#[napi(catch_unwind)]
pub fn command(arguments: Vec<String>) -> i32 {
    let mut originals: Vec<OsString> = std::env::args_os().collect();
    let mut exact = |text: String| {
        originals.pop().filter(|bytes| bytes.to_string_lossy() == text).unwrap_or(text.into())
    };
    let mut arguments: Vec<_> = arguments.into_iter().rev().map(&mut exact).collect();
    arguments.reverse();
    anyring::safe::command(arguments)
}
