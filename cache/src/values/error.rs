//! Why a value cannot be read or written.

use std::collections::TryReserveError;
use std::fmt;

use anyring_core::ErrorKind;

/// The result of reading or writing.
pub type Result<T> = std::result::Result<T, Error>;

/// The cause, as a clause that can follow "cannot read the key k: ".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<(ErrorKind, String)>);

impl Error {
    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }

    /// Whether the bytes are at fault, and not a limit of ours.
    pub(crate) fn is_corrupt(&self) -> bool {
        self.kind() == ErrorKind::Invalid
    }

    #[cold]
    pub(crate) fn invalid(message: impl fmt::Display) -> Self {
        Self(Box::new((ErrorKind::Invalid, message.to_string())))
    }

    #[cold]
    pub(crate) fn limit(message: impl fmt::Display) -> Self {
        Self(Box::new((ErrorKind::Limit, message.to_string())))
    }
}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        Self::limit("there is not enough memory for it")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.1)
    }
}

impl std::error::Error for Error {}

/// The start of some bytes, quoted for a message.
pub(crate) fn quoted(bytes: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&bytes[..bytes.len().min(80)]))
}
