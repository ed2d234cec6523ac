//! The command as a program of its own.
// Rust's own start-up would put /dev/null in place of a closed standard output, and the answers
// would be lost with a status of 0.
#![cfg_attr(unix, no_main)]

#[cfg(unix)]
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
unsafe extern "C" fn main(count: libc::c_int, values: *const *const libc::c_char) -> libc::c_int {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;

    // SAFETY: ignoring a signal installs no handler. A closed pipe is then an error of `write`.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    // SAFETY: the system gives `main` that many C strings.
    let arguments = (1..count as usize).map(|at| unsafe { CStr::from_ptr(*values.add(at)) });
    anyring_cli::run(arguments.map(|each| OsStr::from_bytes(each.to_bytes()).into())).into()
}

#[cfg(not(unix))]
fn main() -> std::process::ExitCode {
    anyring_cli::run(std::env::args_os().skip(1)).into()
}
