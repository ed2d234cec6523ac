//! The one error type.

use std::fmt;

use crate::secret::hide_quoted_passwords;

/// The result of anything that can be refused.
pub type Result<T> = std::result::Result<T, Error>;

/// Why input was refused.
///
/// A message puts the user's values in double quotes and the names of options and methods in
/// backticks, so that a binding can respell the latter. It never shows a name's password.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A value is not allowed.
    Invalid,
    /// The input is past one of the [limits](crate::limits), or needs more memory than there is.
    Limit,
}

impl Error {
    /// An error of the kind [`ErrorKind::Invalid`], for crates that build on this one.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message.into())
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// An error with this message, less the passwords of the names that it quotes.
    pub fn new(kind: ErrorKind, message: String) -> Self {
        let mut message = hide_quoted_passwords(&message);
        // A message of serde's repeats its input whole, and ends with the place.
        const KEPT: usize = 800;
        let head = message.char_indices().nth(KEPT).map(|(at, _)| at);
        let tail = message.char_indices().nth_back(KEPT).map(|(at, _)| at);
        if let Some((head, tail)) = head.zip(tail).filter(|(head, tail)| head < tail) {
            message.replace_range(head..tail, "...");
        }
        Self { kind, message }
    }

    /// The same error, with its place, such as a line, before the message.
    pub fn at(self, place: impl fmt::Display) -> Self {
        Self::new(self.kind, format!("{place}: {}", self.message))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// An [`ErrorKind::Invalid`] error with a formatted message.
macro_rules! invalid {
    ($($message:tt)*) => {
        $crate::error::Error::new($crate::error::ErrorKind::Invalid, format!($($message)*))
    };
}

/// Returns such an error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::invalid!($($message)*));
        }
    };
}

pub(crate) use {ensure, invalid};
