//! What went wrong on a connection.

use std::time::Duration;

/// The broad kind of a [`Cause`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CauseKind {
    /// The driver could not connect, read or write.
    System,
    /// This machine ran out of something, which says nothing of the server.
    Shortage,
    /// The server was silent for too long.
    Timeout,
    /// The server closed the connection.
    Closed,
    /// It gave a reply that no such server gives.
    Garbage,
    /// It is still loading its data.
    Loading,
    /// It answered with an error, as to a wrong password.
    Refusal,
}

/// Why a connection failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    /// Its broad kind.
    pub kind: CauseKind,
    /// The driver's own number for it, such as an `errno`, or 0.
    pub code: i32,
    /// The same in words.
    pub text: String,
}

impl Cause {
    /// A cause with no code.
    pub fn new(kind: CauseKind, text: impl Into<String>) -> Self {
        Self { kind, code: 0, text: text.into() }
    }

    pub(super) fn closed() -> Self {
        Self::new(CauseKind::Closed, "the server closed the connection")
    }

    pub(super) fn timeout(limit: Duration) -> Self {
        Self::new(CauseKind::Timeout, format!("timed out after {} s", limit.as_secs_f64()))
    }

    /// It shows none of the bytes, which may be a value or a session's id.
    pub(super) fn garbage() -> Self {
        Self::new(CauseKind::Garbage, "its reply is garbage: no such server answers so")
    }

    /// It shows only the start of the first line, since any value would follow that.
    pub(super) fn quoted_garbage(bytes: &[u8]) -> Self {
        const SHOWN: usize = 60;
        let length = bytes.iter().take(SHOWN).take_while(|byte| !b"\r\n".contains(byte)).count();
        Self::new(CauseKind::Garbage, format!("it answered '{}'", bytes[..length].escape_ascii()))
    }

    pub(super) fn quoting(kind: CauseKind, words: &[u8]) -> Self {
        Self::new(kind, String::from_utf8_lossy(words))
    }
}
