//! What a cache client decides: which key to store, where to send it, and what to do on failure.

mod call;
mod dispatcher;
mod progress;
mod protocols;
mod redis;
mod router;

use std::time::Duration;

pub use call::*;
pub use dispatcher::*;
pub use progress::*;
pub use protocols::*;
pub use redis::*;
pub use router::*;

use crate::anyring_key;
use crate::anyring_status::ANYRING_ERROR_INVALID;
use crate::boundary::{Failure, Outcome, bytes, slice};

/// In place of a server's id: there is none.
pub const ANYRING_NO_SERVER: u32 = u32::MAX;

/// A time in seconds. One too long to count stands for ever.
pub(crate) fn seconds(what: &str, time: f64) -> Outcome<Duration> {
    if time >= 0.0 {
        return Ok(Duration::try_from_secs_f64(time).unwrap_or(Duration::MAX / 4));
    }
    let message = format!("{what} cannot be {time}: it takes a number of seconds from 0 up");
    Err(Failure(ANYRING_ERROR_INVALID, message.into()))
}

/// A list of byte strings from C.
pub(crate) unsafe fn words<'a>(list: *const anyring_key, count: usize) -> Outcome<Vec<&'a [u8]>> {
    unsafe { slice(list, count)?.iter().map(|word| bytes(word.data, word.len)).collect() }
}

/// A byte string for C.
pub(crate) fn word(bytes: &[u8]) -> anyring_key {
    anyring_key { data: bytes.as_ptr().cast(), len: bytes.len() }
}

/// The choice that a number from C stands for.
pub(crate) fn choice<T: Copy>(choices: &[T], number: u32) -> Outcome<T> {
    choices.get(number as usize).copied().ok_or(crate::boundary::RANGE)
}
