//! Refusals, and where in a text they point.

use std::fmt;
use std::rc::Rc;

use anyring_core::{Error, Result};

/// A line of the main text, or of a file that it includes.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: Option<Rc<str>>,
    pub line: usize,
}

impl From<usize> for Place {
    fn from(line: usize) -> Self {
        Self { file: None, line }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.file.iter().try_for_each(|file| write!(formatter, "{file}: "))?;
        write!(formatter, "line {}", self.line)
    }
}

impl Place {
    pub fn blame(&self, error: Error) -> Error {
        error.at(self)
    }
}

/// Does some work, and starts the message of any refusal with the place.
pub fn at<T>(place: impl Into<Place>, work: impl FnOnce() -> Result<T>) -> Result<T> {
    work().map_err(|error| place.into().blame(error))
}

/// A refusal with a formatted message.
macro_rules! invalid {
    ($($message:tt)*) => {
        anyring_core::Error::new(anyring_core::ErrorKind::Invalid, format!($($message)*))
    };
}

/// Returns a refusal.
macro_rules! bail {
    ($($message:tt)*) => {
        return Err($crate::error::invalid!($($message)*))
    };
}

/// Returns a refusal unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            $crate::error::bail!($($message)*);
        }
    };
}

pub(crate) use {bail, ensure, invalid};
