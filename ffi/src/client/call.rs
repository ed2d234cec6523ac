//! One request of a client, as steps to carry out.

use std::ffi::c_char;
use std::ptr::null;

use anyring_cache::{Action, Call, Effect, Outcome as StepOutcome, Protocol, Reason, Step, wire};

use super::{ANYRING_NO_SERVER, anyring_router, choice, seconds, word, words};
use crate::boundary::{
    RANGE, free, give, give_text, needed, report, slice, status, value_or, write,
};
use crate::{anyring_error, anyring_key, anyring_status};

/// A command that changes nothing, as `get`.
pub const ANYRING_EFFECT_READ: u32 = 0;
/// One that stores a value whatever was there, and may run twice, as `set`.
pub const ANYRING_EFFECT_OVERWRITE: u32 = 1;
/// One that depends on what is there and must run once, as `add`, `incr` and `HSET`.
pub const ANYRING_EFFECT_UPDATE: u32 = 2;
/// One that changes no value but must run once, as `PUBLISH`.
pub const ANYRING_EFFECT_SIGNAL: u32 = 3;
/// One that changes or removes a value that is there, and may run twice, as `delete` and `touch`.
pub const ANYRING_EFFECT_AMEND: u32 = 4;
/// One that stores a value whatever was there, and must run once, as Redis's `SET`.
pub const ANYRING_EFFECT_OVERWRITE_ONCE: u32 = 5;

/// The server answered.
pub const ANYRING_OUTCOME_DONE: u32 = 0;
/// The step failed for a reason that says nothing of the server's health: an error reply, a bad
/// argument, or a lack of file descriptors.
pub const ANYRING_OUTCOME_REFUSED: u32 = 1;
/// There was no connection, so nothing was sent.
pub const ANYRING_OUTCOME_UNSENT: u32 = 2;
/// It was sent, wholly or in part, and the connection broke, timed out or gave garbage.
pub const ANYRING_OUTCOME_LOST: u32 = 3;

/// cbindgen:ignore
const EFFECTS: [Effect; 6] = {
    use Effect::*;
    [Read, Overwrite, Update, Signal, Amend, OverwriteOnce]
};

pub(super) fn effect_number(effect: Effect) -> u32 {
    EFFECTS.iter().position(|&each| each == effect).map_or(ANYRING_EFFECT_UPDATE, |at| at as u32)
}

/// One request. Add its parts, then take steps and report on each. Steps on different servers may
/// run at once. It is over when there is no next step and none is running. It belongs to one
/// thread at a time.
pub struct anyring_call {
    call: Call,
    protocol: Protocol,
    /// What the last `anyring_step` points into.
    step: Option<Step>,
    commands: Vec<Vec<u8>>,
    keys: Vec<anyring_key>,
}

/// What a step asks of the client.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum anyring_action {
    /// There is no step that can begin now.
    ANYRING_ACTION_NONE = 0,
    /// Send the parts, once, and wait for the reply.
    ANYRING_ACTION_SEND = 1,
    /// Delete the keys, and wait for the reply.
    ANYRING_ACTION_INVALIDATE = 2,
    /// Find out whether the server gives any answer on a new connection.
    ANYRING_ACTION_PROBE = 3,
    /// Wait for `delay`, send the commands, and give their replies to anyring_call_answer. Only a
    /// router with a previous ring asks this.
    ANYRING_ACTION_EXCHANGE = 4,
}

/// One thing to do on one server. Its lists last until the call's next step is taken.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyring_step {
    /// The server's id.
    pub server: u32,
    /// The numbers of the parts to send, in order. In an exchange, each command's count of words.
    pub parts: *const u32,
    /// How many there are.
    pub part_count: usize,
    /// The stored keys of those parts, the keys to delete, or the words of an exchange's commands.
    /// For memcached each command is one word, to be sent as it is.
    pub keys: *const anyring_key,
    /// How many there are.
    pub key_count: usize,
    /// Whether a part that finds no value may be sent on to another server. If so, use
    /// anyring_call_missed, and let a part's later reply take the place of its earlier one.
    pub is_tentative: bool,
    /// The seconds to wait before an exchange.
    pub delay: f64,
}

/// Why a part of a call was not done.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum anyring_reason {
    /// There is no such part.
    ANYRING_REASON_NO_PART = 0,
    /// It was done.
    ANYRING_REASON_NONE = 1,
    /// Its server is down, and no other stands in. A read may count as a miss.
    ANYRING_REASON_DOWN = 2,
    /// No server is up at all.
    ANYRING_REASON_ALL_DOWN = 3,
    /// Its server is not down, but could not be reached.
    ANYRING_REASON_UNREACHABLE = 4,
    /// Its step had ANYRING_OUTCOME_REFUSED.
    ANYRING_REASON_REFUSED = 5,
    /// It must run once, and may have.
    ANYRING_REASON_UNKNOWN = 6,
    /// It would have left a stale copy that there is no room to remember.
    ANYRING_REASON_HINTS_FULL = 7,
    /// Its keys must share a server, and do not. The message follows the command's name.
    ANYRING_REASON_SPANS = 8,
    /// The call is not over.
    ANYRING_REASON_UNFINISHED = 9,
    /// Its key is between two rings, and could not be locked in time.
    ANYRING_REASON_BUSY = 10,
}

impl anyring_reason {
    pub(crate) fn of(reason: Reason) -> Self {
        match reason {
            Reason::Down => Self::ANYRING_REASON_DOWN,
            Reason::AllDown => Self::ANYRING_REASON_ALL_DOWN,
            Reason::Unreachable => Self::ANYRING_REASON_UNREACHABLE,
            Reason::Refused => Self::ANYRING_REASON_REFUSED,
            Reason::Unknown => Self::ANYRING_REASON_UNKNOWN,
            Reason::HintsFull => Self::ANYRING_REASON_HINTS_FULL,
            Reason::Spans => Self::ANYRING_REASON_SPANS,
            Reason::Busy => Self::ANYRING_REASON_BUSY,
            Reason::Unfinished => Self::ANYRING_REASON_UNFINISHED,
        }
    }
}

impl anyring_call {
    fn new(router: &anyring_router, call: Call) -> Self {
        let protocol = router.0.settings().protocol;
        Self { call, protocol, step: None, commands: Vec::new(), keys: Vec::new() }
    }
}

/// A call with no parts. If it is atomic, they must all go to one server.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_call_new(
    router: Option<&anyring_router>,
    atomic: bool,
    out: *mut *mut anyring_call,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || needed(router).map(|r| anyring_call::new(r, Call::new(&r.0, atomic))))
    }
}

/// A call that delivers a server's hints, and takes it back into use if it answers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_call_new_repair(
    router: Option<&anyring_router>,
    server: u32,
    out: *mut *mut anyring_call,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            needed(router).map(|r| anyring_call::new(r, Call::repair(&r.0, server)))
        })
    }
}

/// Adds a part whose keys must share a server, with an ANYRING_EFFECT_ value. Parts are numbered
/// from 0. Where a command's keys are independent, as in a multi-get, make each a part.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_call_add(
    call: Option<&mut anyring_call>,
    effect: u32,
    keys: *const anyring_key,
    count: usize,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        report(error, || {
            Ok(needed(call)?.call.add(choice(&EFFECTS, effect)?, words(keys, count)?)?)
        })
    }
}

/// Adds a part that has no key, such as a flush, for one server.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_call_add_for_server(
    call: Option<&mut anyring_call>,
    effect: u32,
    server: u32,
) -> anyring_status {
    status(|| {
        needed(call)?.call.add_for_server(choice(&EFFECTS, effect)?, server);
        Ok(())
    })
}

/// Says that a part may wait for long by design, as BLPOP. Say so before the first step.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_call_set_blocking(call: Option<&mut anyring_call>) -> anyring_status {
    status(|| needed(call).map(|call| call.call.set_blocking()))
}

/// Says that the parts were sent already, to the server that anyring_router_route gave. Report on
/// that next.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_call_resume(
    call: Option<&mut anyring_call>,
    server: u32,
) -> anyring_status {
    status(|| needed(call).map(|call| call.call.resume(server)))
}

/// Takes a step that can begin now, and writes its action to `action`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_call_next(
    call: Option<&mut anyring_call>,
    now: f64,
    action: *mut anyring_action,
    out: *mut anyring_step,
) -> anyring_status {
    use anyring_action::*;
    status(|| unsafe {
        let mut shown = anyring_step {
            server: ANYRING_NO_SERVER,
            parts: null(),
            part_count: 0,
            keys: null(),
            key_count: 0,
            is_tentative: false,
            delay: 0.0,
        };
        write(action, ANYRING_ACTION_NONE)?;
        write(out, shown)?;
        let anyring_call { call, protocol, step, commands, keys } = needed(call)?;
        *step = call.next(seconds("now", now)?);
        let Some(step) = step else { return Ok(()) };
        commands.clear();
        for command in wire::commands(*protocol, &step.primitives) {
            step.parts.push(command.len() as u32);
            commands.extend(command.into_iter().map(Vec::from));
        }
        keys.clear();
        keys.extend(step.keys.iter().map(|key| word(key)).chain(commands.iter().map(|w| word(w))));
        (shown.server, shown.is_tentative) = (step.server, step.is_tentative);
        (shown.parts, shown.part_count) = (step.parts.as_ptr(), step.parts.len());
        (shown.keys, shown.key_count) = (keys.as_ptr(), keys.len());
        shown.delay = step.delay.as_secs_f64();
        write(out, shown)?;
        write(
            action,
            match step.action {
                Action::Send => ANYRING_ACTION_SEND,
                Action::Invalidate => ANYRING_ACTION_INVALIDATE,
                Action::Probe => ANYRING_ACTION_PROBE,
                Action::Exchange => ANYRING_ACTION_EXCHANGE,
            },
        )
    })
}

/// Says which keys of the tentative step that is running on this server had no value, by their
/// positions among the step's keys. Report next.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_call_missed(
    call: Option<&mut anyring_call>,
    server: u32,
    positions: *const u32,
    count: usize,
) -> anyring_status {
    status(|| {
        needed(call)?.call.missed(server, unsafe { slice(positions, count) }?);
        Ok(())
    })
}

/// Gives a reply to each command of the exchange that is running on this server. Report next. It
/// returns false if they are garbage: then close the connection, and report the step as lost.
///
/// In memcached's text protocol a reply is a line without its CRLF, and in the binary one the two
/// bytes of its status. From Redis it is a string, a number in decimal, or nothing for nil. If
/// Redis gives an error, report the step as refused instead.
///
/// To tell whether two copies of a key are equal, the router needs more of memcached: after a line
/// that starts with VA or VALUE, all the rest of its reply but the last CRLF, and after a binary
/// status, the eight bytes of the CAS token and the body. Without that, such a key is not read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_call_answer(
    call: Option<&mut anyring_call>,
    server: u32,
    replies: *const anyring_key,
    count: usize,
) -> bool {
    value_or(false, || {
        let (anyring_call { call, protocol, .. }, replies) =
            (needed(call)?, unsafe { words(replies, count) }?);
        let answers = wire::answers(*protocol, call.primitives(server), &replies, 0);
        Ok(answers.map(|answers| call.answer(server, answers)).is_some())
    })
}

/// Says what came of the step that is running on this server, with an ANYRING_OUTCOME_ value.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_call_report(
    call: Option<&mut anyring_call>,
    server: u32,
    outcome: u32,
    now: f64,
) -> anyring_status {
    use StepOutcome::*;
    status(|| {
        let outcome = choice(&[Done, Refused, Unsent, Lost], outcome)?;
        needed(call)?.call.report(server, outcome, seconds("now", now)?);
        Ok(())
    })
}

/// Why a part was not done, once the call is over. `server` may be NULL. Otherwise it gets the
/// server that the failure concerns, whose last failed step has the cause, or ANYRING_NO_SERVER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_call_failure(
    call: Option<&anyring_call>,
    part: usize,
    server: *mut u32,
) -> anyring_reason {
    use anyring_reason::*;
    value_or(ANYRING_REASON_NO_PART, || {
        let failure = call.and_then(|call| call.call.failure(part));
        let id = failure.and_then(|failure| failure.server).unwrap_or(ANYRING_NO_SERVER);
        if !server.is_null() {
            unsafe { write(server, id) }?;
        }
        Ok(match failure.map(|failure| failure.reason) {
            None if part < needed(call)?.call.part_count() => ANYRING_REASON_NONE,
            None => ANYRING_REASON_NO_PART,
            Some(reason) => anyring_reason::of(reason),
        })
    })
}

/// A part's failure in words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_call_failure_message(
    call: Option<&anyring_call>,
    part: usize,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give_text(out, error, || {
            let call = &needed(call)?.call;
            Ok(call.describe(call.failure(part).ok_or(RANGE)?))
        })
    }
}

/// Frees a call. A write that is still running counts as one that may have arrived.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_call_free(call: Option<Box<anyring_call>>) {
    free(call);
}
