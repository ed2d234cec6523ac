//! What came of a call.

use anyring_cache::engine::{Batch, Cause, CauseKind, Status};

use crate::boundary::{Outcome, RANGE, free, give, needed, status, value_or, write};
use crate::client::word;
use crate::{ANYRING_NO_SERVER, anyring_error, anyring_key, anyring_reason, anyring_status};

/// A reply for each item of the last call that was given it, in order. Use it again and again.
#[derive(Default)]
pub struct anyring_replies(pub(crate) Batch);

/// What came of one item.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum anyring_result {
    /// It was found, stored, deleted, touched or counted.
    ANYRING_RESULT_DONE = 0,
    /// The key has no value.
    ANYRING_RESULT_MISSING = 1,
    /// The condition of an add, a replace, an append or a prepend did not hold.
    ANYRING_RESULT_NOT_STORED = 2,
    /// The value has changed since its token was given.
    ANYRING_RESULT_CHANGED = 3,
    /// The server answered with an error, which is the reply's data.
    ANYRING_RESULT_REFUSED = 4,
    /// There is no answer. anyring_replies_fault says why.
    ANYRING_RESULT_FAILED = 5,
}

/// The reply for one item. Its data lasts until the replies are used again.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyring_reply {
    /// What came of it.
    pub result: anyring_result,
    /// The value, the statistics or the version.
    pub data: anyring_key,
    /// The value's flags.
    pub flags: u32,
    /// The value's token, or the counter.
    pub number: u64,
    /// For a command that goes to every server, the one that this is from.
    pub server: u32,
}

/// What last went wrong with a server.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum anyring_cause {
    /// Nothing is known.
    ANYRING_CAUSE_NONE = 0,
    /// Connecting, reading or writing failed.
    ANYRING_CAUSE_SYSTEM = 1,
    /// This machine ran out of something, such as file descriptors.
    ANYRING_CAUSE_SHORTAGE = 2,
    /// The server was silent for too long.
    ANYRING_CAUSE_TIMEOUT = 3,
    /// It closed the connection.
    ANYRING_CAUSE_CLOSED = 4,
    /// It gave a reply that no such server gives.
    ANYRING_CAUSE_GARBAGE = 5,
    /// It is still loading its data.
    ANYRING_CAUSE_LOADING = 6,
    /// It answered with an error, as to a wrong password.
    ANYRING_CAUSE_REFUSAL = 7,
}

impl anyring_cause {
    pub(super) fn of(cause: Option<&Cause>) -> Self {
        cause.map_or(Self::ANYRING_CAUSE_NONE, |cause| match cause.kind {
            CauseKind::System => Self::ANYRING_CAUSE_SYSTEM,
            CauseKind::Shortage => Self::ANYRING_CAUSE_SHORTAGE,
            CauseKind::Timeout => Self::ANYRING_CAUSE_TIMEOUT,
            CauseKind::Closed => Self::ANYRING_CAUSE_CLOSED,
            CauseKind::Garbage => Self::ANYRING_CAUSE_GARBAGE,
            CauseKind::Loading => Self::ANYRING_CAUSE_LOADING,
            CauseKind::Refusal => Self::ANYRING_CAUSE_REFUSAL,
        })
    }
}

/// Why an item has no answer. Its texts are UTF-8, and last as a reply's data does.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyring_fault {
    /// The kind of failure.
    pub reason: anyring_reason,
    /// The same in words, with the server's name and the cause.
    pub message: anyring_key,
    /// The kind of cause.
    pub cause: anyring_cause,
    /// Its `errno`, or the number that was given to anyring_engine_failed, or 0.
    pub code: i32,
    /// The cause alone, in words.
    pub cause_text: anyring_key,
}

/// Room for the replies to calls. One thread may use it at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_replies_new(
    out: *mut *mut anyring_replies,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give(out, error, || Ok(anyring_replies::default())) }
}

/// How many replies there are.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_replies_count(replies: Option<&anyring_replies>) -> usize {
    value_or(0, || Ok(needed(replies)?.0.len()))
}

/// The reply for the item at this position.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_replies_get(
    replies: Option<&anyring_replies>,
    index: usize,
    out: *mut anyring_reply,
) -> anyring_status {
    status(|| unsafe { write(out, needed(replies)?.get(index)?) })
}

impl anyring_replies {
    #[inline]
    pub(crate) fn get(&self, index: usize) -> Outcome<anyring_reply> {
        use anyring_result::*;
        let batch = Some(&self.0).filter(|batch| index < batch.len()).ok_or(RANGE)?;
        let (reply, server) =
            (batch.reply(index), batch.server(index).unwrap_or(ANYRING_NO_SERVER));
        let result = match reply.status {
            Status::Done => ANYRING_RESULT_DONE,
            Status::Missing => ANYRING_RESULT_MISSING,
            Status::NotStored => ANYRING_RESULT_NOT_STORED,
            Status::Changed => ANYRING_RESULT_CHANGED,
            Status::Refused => ANYRING_RESULT_REFUSED,
            Status::Failed => ANYRING_RESULT_FAILED,
        };
        let (data, flags, number) = (word(reply.data), reply.flags, reply.number);
        Ok(anyring_reply { result, data, flags, number, server })
    }
}

/// Why the item at this position has ANYRING_RESULT_FAILED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_replies_fault(
    replies: Option<&anyring_replies>,
    index: usize,
    out: *mut anyring_fault,
) -> anyring_status {
    status(|| {
        let fault = needed(replies)?.0.fault(index).ok_or(RANGE)?;
        let cause = fault.cause.as_ref();
        let fault = anyring_fault {
            reason: anyring_reason::of(fault.reason),
            message: word(fault.message.as_bytes()),
            cause: anyring_cause::of(cause),
            code: cause.map_or(0, |cause| cause.code),
            cause_text: word(cause.map_or(b"", |cause| cause.text.as_bytes())),
        };
        unsafe { write(out, fault) }
    })
}

/// Frees replies.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_replies_free(replies: Option<Box<anyring_replies>>) {
    free(replies);
}
