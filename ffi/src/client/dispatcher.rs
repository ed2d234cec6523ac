//! A sharded Redis client's jobs: all that it decides, with the networking left to the caller.

use std::ffi::c_char;

use anyring_cache::Outcome as StepOutcome;
use anyring_cache::redis::{self, Dispatcher, JobRequest, Manner, ReplySize};

use super::progress::{Arena, anyring_redis_progress};
use super::{ANYRING_NO_SERVER, anyring_router, choice, seconds, words};
use crate::boundary::{
    RANGE, bytes, free, give, give_text, needed, output, report, slice, status, text, value_or,
    write,
};
use crate::{anyring_error, anyring_key, anyring_status};

/// One command, or a pipeline.
pub const ANYRING_MANNER_PLAIN: u32 = 0;
/// Each server's share is a transaction.
pub const ANYRING_MANNER_TRANSACTIONS: u32 = 1;
/// The whole is one transaction, on one server.
pub const ANYRING_MANNER_TRANSACTION: u32 = 2;
/// A WATCH, or a command that must run on the connection of one.
pub const ANYRING_MANNER_WATCHING: u32 = 3;

/// The jobs that a Redis client has under way. Submit a job, and advance it. Carry out each step
/// once, report on it, and advance again, until the job is over. It belongs to one thread at a
/// time. Take the router's events after each advance.
pub struct anyring_dispatcher {
    dispatcher: Dispatcher,
    /// What the last progress points into.
    arena: Arena,
}

/// A command, a pipeline or a transaction.
#[repr(C)]
pub struct anyring_redis_request {
    /// The words of all commands, one after another. Keys lack the client's prefix.
    pub words: *const anyring_key,
    /// How many words each command has.
    pub lengths: *const usize,
    /// How many commands there are.
    pub count: usize,
    /// An ANYRING_MANNER_ value.
    pub manner: u32,
    /// NULL, or one of the keys that the caller is watching. The job must run on its server. Later
    /// jobs do not wait for a WATCH that has none.
    pub watched: *const anyring_key,
}

/// How much one command's reply holds. Anything but a list is one item.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct anyring_redis_size {
    /// How many items it has.
    pub items: u32,
    /// How many of them are nil.
    pub nils: u32,
    /// The length of all the strings in it.
    pub bytes: u64,
    /// Whether it is an error.
    pub is_error: bool,
}

/// A dispatcher over a router for Redis. If it is `ordered`, the jobs on one key run and end in
/// order. Then keep one shared connection to each server, and report on its steps in order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_dispatcher_new(
    router: Option<&anyring_router>,
    ordered: bool,
    out: *mut *mut anyring_dispatcher,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            let dispatcher = Dispatcher::new(&needed(router)?.0, ordered);
            Ok(anyring_dispatcher { dispatcher, arena: Arena::default() })
        })
    }
}

/// Takes a job, under a higher `ticket` than any before. If `server` gets ANYRING_NO_SERVER,
/// advance the job. Otherwise that is a short cut for a lone command: send it there, with any
/// prefix before word 1. Its reply has slot 0. Then finish the job, or report a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_dispatcher_submit(
    dispatcher: Option<&mut anyring_dispatcher>,
    ticket: u64,
    request: Option<&anyring_redis_request>,
    now: f64,
    server: *mut u32,
    error: *mut *mut anyring_error,
) -> anyring_status {
    use Manner::*;
    unsafe {
        report(error, || {
            write(server, ANYRING_NO_SERVER)?;
            let given = needed(request)?;
            let lengths = slice(given.lengths, given.count)?;
            let total = lengths.iter().try_fold(0, |sum: usize, &length| sum.checked_add(length));
            let words = words(given.words, total.ok_or(RANGE)?)?;
            let mut rest = &words[..];
            let commands: Vec<_> = lengths.iter().map_while(|&n| rest.split_off(..n)).collect();
            let request = JobRequest {
                commands: &commands,
                manner: choice(&[Plain, Transactions, Transaction, Watching], given.manner)?,
                watched: given.watched.as_ref().map(|key| bytes(key.data, key.len)).transpose()?,
            };
            let cut =
                needed(dispatcher)?.dispatcher.submit(ticket, request, seconds("now", now)?)?;
            write(server, cut.unwrap_or(ANYRING_NO_SERVER))
        })
    }
}

/// Takes a job that does what a call from anyring_call_new_repair does.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_dispatcher_submit_repair(
    dispatcher: Option<&mut anyring_dispatcher>,
    ticket: u64,
    server: u32,
) -> anyring_status {
    status(|| Ok(needed(dispatcher)?.dispatcher.submit_repair(ticket, server)?))
}

/// For the metrics, says how much the reply to each share of a step holds, or that to a short cut.
/// Report or finish next. Without it the call counts, but with no hits, misses or error replies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_dispatcher_measure(
    dispatcher: Option<&mut anyring_dispatcher>,
    ticket: u64,
    server: u32,
    sizes: *const anyring_redis_size,
    count: usize,
) -> anyring_status {
    status(|| {
        let size = |&anyring_redis_size { items, nils, bytes, is_error }| ReplySize {
            items,
            nils,
            bytes,
            is_error,
        };
        let sizes = unsafe { slice(sizes, count) }?.iter().map(size);
        needed(dispatcher).map(|handle| handle.dispatcher.measure(ticket, server, sizes))
    })
}

/// Says that a short cut's command was answered. It returns true if the job is over with that
/// reply. If not, advance it.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_dispatcher_finish(
    dispatcher: Option<&mut anyring_dispatcher>,
    ticket: u64,
    server: u32,
    now: f64,
) -> bool {
    value_or(false, || {
        Ok(needed(dispatcher)?.dispatcher.finish(ticket, server, seconds("now", now)?))
    })
}

/// Says what can be done for a job now. `out` and its lists last until the next advance.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_dispatcher_advance(
    dispatcher: Option<&mut anyring_dispatcher>,
    ticket: u64,
    now: f64,
    out: *mut anyring_redis_progress,
) -> anyring_status {
    status(|| unsafe {
        write(out, Arena::default().progress(Default::default()))?;
        let anyring_dispatcher { dispatcher, arena } = needed(dispatcher)?;
        write(out, arena.progress(dispatcher.advance(ticket, seconds("now", now)?)))
    })
}

/// Says what came of a job's step on this server, with an ANYRING_OUTCOME_ value and what the step
/// asks to be told. It returns false if that is garbage: close the connection, and the step counts
/// as lost. An error reply to one of the caller's commands is a reply like any other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_dispatcher_report(
    dispatcher: Option<&mut anyring_dispatcher>,
    ticket: u64,
    server: u32,
    outcome: u32,
    told: *const anyring_key,
    count: usize,
    now: f64,
) -> bool {
    use StepOutcome::*;
    value_or(false, || {
        let (outcome, told) =
            (choice(&[Done, Refused, Unsent, Lost], outcome)?, unsafe { words(told, count) }?);
        Ok(needed(dispatcher)?.dispatcher.report(
            ticket,
            server,
            outcome,
            &told,
            seconds("now", now)?,
        ))
    })
}

/// Forgets a job. A write that is still running counts as one that may have arrived.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_dispatcher_cancel(
    dispatcher: Option<&mut anyring_dispatcher>,
    ticket: u64,
) -> anyring_status {
    status(|| needed(dispatcher).map(|handle| handle.dispatcher.cancel(ticket)))
}

/// Frees a dispatcher, and cancels its jobs.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_dispatcher_free(dispatcher: Option<Box<anyring_dispatcher>>) {
    free(dispatcher);
}

/// Writes a command in Redis's protocol to `out`, if `capacity` is enough, and returns its length.
/// The words' lengths, with 32 more for each and for the whole, are always enough. 0 is a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_redis_pack(
    command: *const anyring_key,
    count: usize,
    out: *mut u8,
    capacity: usize,
) -> usize {
    value_or(0, || unsafe {
        let mut packed = Vec::with_capacity(capacity.min(1 << 12));
        redis::pack(&mut packed, &words(command, count)?);
        if packed.len() <= capacity {
            output(out, packed.len(), 0)?.copy_from_slice(&packed);
        }
        Ok(packed.len())
    })
}

/// The parameters of a node's URL that a client must honour or refuse, as a JSON object of texts.
/// Those that anyring_redis_endpoint_json reads are left out, and timeouts have redis-py's names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_redis_url_settings_json(
    name: *const c_char,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give_text(out, error, || Ok(redis::url_settings_json(text(name)?))) }
}
