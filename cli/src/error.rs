//! Why the command stops early.

use std::fmt::Display;
use std::io;

pub type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// Nobody reads the answers any more.
    ClosedPipe,
    Message(String),
}

/// The library's messages name its functions and arguments. These are the command's.
const RESPELLINGS: [(&str, &str); 5] = [
    ("`with_down`", "--new-down"),
    ("`with_weight`", "--weight"),
    ("`with_removed`", "--remove"),
    ("`pool`", "--pool"),
    ("`schemes()`", "`anyring schemes`"),
];

impl From<anyring_core::Error> for Failure {
    fn from(error: anyring_core::Error) -> Self {
        let respell = |message: String, &(from, to): &(&str, &str)| message.replace(from, to);
        Self::Message(RESPELLINGS.iter().fold(error.to_string(), respell))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Message(reason(&error)),
        }
    }
}

/// The system's words for an error, without its number.
pub fn reason(error: &io::Error) -> String {
    error.to_string().split(" (os error ").next().unwrap_or_default().into()
}

pub trait Blame<T> {
    /// Starts the message with the file, line or argument at fault.
    fn blame(self, place: impl Display) -> Result<T>;
}

impl<T, E: Into<Failure>> Blame<T> for std::result::Result<T, E> {
    fn blame(self, place: impl Display) -> Result<T> {
        self.map_err(|error| match error.into() {
            Failure::Message(message) => failure!("{place}: {message}"),
            Failure::ClosedPipe => Failure::ClosedPipe,
        })
    }
}

/// A failure with a formatted message.
macro_rules! failure {
    ($($message:tt)*) => { $crate::error::Failure::Message(format!($($message)*)) };
}

/// Returns such a failure unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::failure!($($message)*));
        }
    };
}

pub(crate) use {ensure, failure};
