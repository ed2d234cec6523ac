//! The `anyring` command, for the packages that install it.

use std::ffi::{CStr, OsString, c_char, c_int};

use crate::boundary::{Outcome, needed, slice, value_or};

/// Runs the `anyring` command on the process's standard streams, and gives its exit status, which
/// is 2 after a misuse. `arguments` are those after the program's name. It changes no signal's
/// handler: let SIGINT end the process, and ignore SIGPIPE to get the status 141 for a closed pipe.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_command(arguments: *const *const c_char, count: usize) -> c_int {
    value_or(2, || {
        let read = |&argument: &*const c_char| {
            native(needed((!argument.is_null()).then(|| unsafe { CStr::from_ptr(argument) }))?)
        };
        let arguments = unsafe { slice(arguments, count) }?.iter().map(read);
        Ok(anyring_cli::run(arguments.collect::<Outcome<Vec<_>>>()?).into())
    })
}

#[cfg(unix)]
fn native(argument: &CStr) -> Outcome<OsString> {
    Ok(std::os::unix::ffi::OsStringExt::from_vec(argument.to_bytes().into()))
}

#[cfg(not(unix))]
fn native(argument: &CStr) -> Outcome<OsString> {
    Ok(crate::boundary::utf8(argument.to_bytes())?.into())
}
