//! Why a call was not done.

use std::{fmt, io};

use anyring_cache::engine::{Batch, Cause, CauseKind, Fault, Status};
use rustix::io::Errno;

/// The result of a call.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call was not done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// An argument or a setting is not allowed. Nothing was sent.
    Invalid(anyring_core::Error),
    /// There is no answer. Its reason says whether the command may have run.
    Failed(Fault),
    /// The server answered with this error.
    Refused(String),
    /// The client's [`Wait`](crate::Wait) gave the call up.
    Interrupted,
}

impl Error {
    /// The error for the first item that failed or was refused, if there is one.
    pub fn check(replies: &Batch) -> Result<()> {
        replies.replies().enumerate().try_for_each(|(part, reply)| match replies.fault(part) {
            Some(fault) => Err(Self::Failed(fault.clone())),
            None if reply.status == Status::Refused => {
                Err(Self::Refused(String::from_utf8_lossy(reply.data).into()))
            }
            None => Ok(()),
        })
    }

    /// For a `set`, which has no condition. A proxy may still answer that it was not stored.
    pub fn require_stored(is_stored: bool) -> Result<()> {
        if is_stored { Ok(()) } else { Err(Self::Refused("NOT_STORED".into())) }
    }
}

impl From<anyring_core::Error> for Error {
    fn from(error: anyring_core::Error) -> Self {
        Self::Invalid(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(error) => error.fmt(formatter),
            Self::Failed(fault) => formatter.write_str(&fault.message),
            Self::Refused(words) => write!(formatter, "the server refused the command: {words}"),
            Self::Interrupted => formatter.write_str("the call was interrupted"),
        }
    }
}

impl std::error::Error for Error {}

/// The cause for a socket's failure. `code` is its `errno`, or 0, or a driver's own number below 0.
pub fn system_cause(code: i32, text: String) -> Cause {
    #[cfg(unix)]
    let shortages = [Errno::MFILE, Errno::NFILE, Errno::NOBUFS, Errno::NOMEM];
    #[cfg(not(unix))]
    let shortages = [Errno::MFILE, Errno::NOBUFS];
    let is_shortage = shortages.iter().any(|errno| errno.raw_os_error() == code);
    Cause { kind: if is_shortage { CauseKind::Shortage } else { CauseKind::System }, code, text }
}

pub(crate) fn cause(error: &io::Error) -> Cause {
    let (code, text) = (error.raw_os_error().unwrap_or(0), error.to_string());
    system_cause(code, text.strip_suffix(&format!(" (os error {code})")).unwrap_or(&text).into())
}
