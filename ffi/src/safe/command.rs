//! The `anyring` command.

use std::ffi::{CString, OsString};
use std::ptr::null;

use crate::anyring_command;

/// Runs it with the arguments after the program's name, and gives its exit status.
pub fn command(arguments: Vec<OsString>) -> i32 {
    // No system passes an argument that holds a NUL, so one that does is a misuse, as NULL is.
    let texts: Vec<_> =
        arguments.into_iter().map(|each| CString::new(each.into_encoded_bytes())).collect();
    let pointers: Vec<_> =
        texts.iter().map(|text| text.as_ref().map_or(null(), |text| text.as_ptr())).collect();
    unsafe { anyring_command(pointers.as_ptr(), pointers.len()) }
}
