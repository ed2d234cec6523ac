//! What a call asks for.

use anyring_cache::discovery;
use anyring_cache::engine::{Command, Item, Task, Verb};
use anyring_cache::sessions::{Request, Sessions};

use crate::boundary::{Outcome, RANGE, bytes, needed, slice, utf8};
use crate::client::choice;
use crate::{ANYRING_SESSION_GET, anyring_key};

/// Reads values. This and the verbs below are memcached's commands of those names.
pub const ANYRING_VERB_GET: u32 = 0;
/// Reads values and their tokens.
pub const ANYRING_VERB_GETS: u32 = 1;
/// Reads values, and gives them another expiry.
pub const ANYRING_VERB_GAT: u32 = 2;
/// The same, with their tokens.
pub const ANYRING_VERB_GATS: u32 = 3;
/// Stores values.
pub const ANYRING_VERB_SET: u32 = 4;
/// Stores each if its key has none.
pub const ANYRING_VERB_ADD: u32 = 5;
/// Stores each if its key has one.
pub const ANYRING_VERB_REPLACE: u32 = 6;
/// Puts each after the one that its key has.
pub const ANYRING_VERB_APPEND: u32 = 7;
/// Puts each before it.
pub const ANYRING_VERB_PREPEND: u32 = 8;
/// Stores each if its key still has the item's token.
pub const ANYRING_VERB_CAS: u32 = 9;
/// Deletes keys.
pub const ANYRING_VERB_DELETE: u32 = 10;
/// Gives keys another expiry.
pub const ANYRING_VERB_TOUCH: u32 = 11;
/// Adds to counters.
pub const ANYRING_VERB_INCR: u32 = 12;
/// Takes from counters, down to 0.
pub const ANYRING_VERB_DECR: u32 = 13;
/// Empties every server. This and the next two need no item, and have a reply for each server.
pub const ANYRING_VERB_FLUSH_ALL: u32 = 14;
/// Reads statistics, as lines of a name, a space and a value. An item's value is the argument.
pub const ANYRING_VERB_STATS: u32 = 15;
/// Reads each server's version.
pub const ANYRING_VERB_VERSION: u32 = 16;
/// Asks the ElastiCache endpoint that the one item's key names for its nodes, with the client's
/// TLS and login. The reply's data is for anyring_discovery_read.
pub const ANYRING_VERB_LIST_NODES: u32 = 200;

/// One key, and what goes with it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyring_operand {
    /// The key, without the client's prefix.
    pub key: anyring_key,
    /// The value to store.
    pub value: anyring_key,
    /// Its flags.
    pub flags: u32,
    /// The token for ANYRING_VERB_CAS, or the amount to count by.
    pub number: u64,
}

/// One command for any number of keys.
#[repr(C)]
pub struct anyring_request {
    /// An ANYRING_VERB_ value.
    pub verb: u32,
    /// The keys.
    pub items: *const anyring_operand,
    /// How many there are.
    pub count: usize,
    /// 0 is never, up to 30 days is seconds from now, more is a Unix time, and below 0 is at once.
    pub expiry: i64,
    /// Whether a counter that is missing is made.
    pub has_initial: bool,
    /// Its value then.
    pub initial: u64,
    /// A write need not wait for its reply, and then counts as done once it has left.
    pub no_reply: bool,
}

#[inline]
pub(super) unsafe fn read_request<'a>(
    request: Option<&anyring_request>,
) -> Outcome<(Command, impl Iterator<Item = Item<'a>> + use<'a>)> {
    let anyring_request { verb, items, count, expiry, has_initial, initial, no_reply } =
        *needed(request)?;
    let (verb, initial) = (choice(&Verb::ALL, verb)?, has_initial.then_some(initial));
    Ok((Command { verb, expiry, initial, no_reply }, unsafe { read_items(items, count) }?))
}

pub(crate) unsafe fn read_task(
    sessions: &Sessions,
    request: Option<&anyring_request>,
) -> Outcome<Task> {
    let anyring_request { verb, items, count, .. } = *needed(request)?;
    let request = choice(&Request::ALL, verb.wrapping_sub(ANYRING_SESSION_GET))?;
    Ok(sessions.task(request, unsafe { read_items(items, count) }?))
}

/// The task of a request that is one, as all those for sessions are.
#[inline]
pub(super) unsafe fn task_if_any(
    sessions: Option<&Sessions>,
    request: Option<&anyring_request>,
) -> Outcome<Option<Task>> {
    let anyring_request { verb, items, count, .. } = *needed(request)?;
    match sessions {
        Some(sessions) => unsafe { read_task(sessions, request) }.map(Some),
        None if verb == ANYRING_VERB_LIST_NODES => {
            let endpoint = unsafe { read_items(items, count) }?.next().filter(|_| count == 1);
            Ok(Some(discovery::ask(utf8(endpoint.ok_or(RANGE)?.key)?)))
        }
        None => Ok(None),
    }
}

#[inline]
unsafe fn read_items<'a>(
    items: *const anyring_operand,
    count: usize,
) -> Outcome<impl Iterator<Item = Item<'a>> + use<'a>> {
    let read = |&anyring_operand { key, value, flags, number }| -> Outcome<Item<'a>> {
        let (key, value) = unsafe { (bytes(key.data, key.len)?, bytes(value.data, value.len)?) };
        Ok(Item { key, value, flags, number })
    };
    let items: &'a [anyring_operand] = unsafe { slice(items, count) }?;
    // All are checked first, so none fails below.
    items.iter().try_for_each(|item| read(item).map(drop))?;
    Ok(items.iter().map(move |item| read(item).unwrap_or_default()))
}
