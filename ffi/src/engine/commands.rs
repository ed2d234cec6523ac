//! The usual blocking commands, each as one function.

use std::ffi::c_void;

use anyring_cache::engine::{Batch, Command, Item, Status, Verb};
use anyring_net::Error;

use crate::boundary::{Outcome, bytes, needed, report, write};
use crate::client::words;
use crate::{anyring_client, anyring_error, anyring_key, anyring_replies, anyring_status};

/// Fails if any item does.
fn run<'i>(
    client: Option<&anyring_client>,
    command: Command,
    items: impl IntoIterator<Item = Item<'i>>,
    replies: &mut Batch,
) -> Outcome {
    let client = needed(client)?.cache()?;
    client.run(command, items, replies).inspect_err(|_| *replies = Batch::default())?;
    Ok(Error::check(replies)?)
}

/// Runs a command for one key, tells `done` if it is not NULL, and gives the reply's number.
unsafe fn run_one(
    client: Option<&anyring_client>,
    (verb, expiry): (Verb, i64),
    item: Item,
    done: *mut bool,
) -> Outcome<u64> {
    let tell = |is_done| if done.is_null() { Ok(()) } else { unsafe { write(done, is_done) } };
    let mut replies = Batch::default();
    tell(false)?;
    run(client, Command { expiry, ..verb.into() }, [item], &mut replies)?;
    tell(replies.reply(0).status == Status::Done).map(|()| replies.reply(0).number)
}

unsafe fn keyed<'a>(key: *const c_void, len: usize) -> Outcome<Item<'a>> {
    unsafe { bytes(key, len) }.map(Item::key)
}

/// Reads one key. A miss is no error: the one reply has ANYRING_RESULT_MISSING.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_client_get(
    client: Option<&anyring_client>,
    key: *const c_void,
    len: usize,
    replies: Option<&mut anyring_replies>,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        report(error, || run(client, Verb::Get.into(), [keyed(key, len)?], &mut needed(replies)?.0))
    }
}

/// Reads many keys, from all their servers at once. If some fail, it gives the first one's error,
/// and the others' replies are good all the same.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_client_get_many(
    client: Option<&anyring_client>,
    keys: *const anyring_key,
    count: usize,
    replies: Option<&mut anyring_replies>,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        report(error, || {
            let items = words(keys, count)?.into_iter().map(Item::key);
            run(client, Verb::Get.into(), items, &mut needed(replies)?.0)
        })
    }
}

/// Stores a value. The expiry is as in anyring_request.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_client_set(
    client: Option<&anyring_client>,
    key: *const c_void,
    len: usize,
    value: *const c_void,
    value_len: usize,
    flags: u32,
    expiry: i64,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        report(error, || {
            let item = Item { value: bytes(value, value_len)?, flags, ..keyed(key, len)? };
            let mut is_stored = false;
            run_one(client, (Verb::Set, expiry), item, &mut is_stored)?;
            Ok(Error::require_stored(is_stored)?)
        })
    }
}

/// Stores a value if the key has none. `stored` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_client_add(
    client: Option<&anyring_client>,
    key: *const c_void,
    len: usize,
    value: *const c_void,
    value_len: usize,
    flags: u32,
    expiry: i64,
    stored: *mut bool,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        report(error, || {
            let item = Item { value: bytes(value, value_len)?, flags, ..keyed(key, len)? };
            run_one(client, (Verb::Add, expiry), item, stored).map(drop)
        })
    }
}

/// Deletes a key. `found` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_client_delete(
    client: Option<&anyring_client>,
    key: *const c_void,
    len: usize,
    found: *mut bool,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        report(error, || run_one(client, (Verb::Delete, 0), keyed(key, len)?, found).map(drop))
    }
}

/// Gives a key another expiry. `found` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_client_touch(
    client: Option<&anyring_client>,
    key: *const c_void,
    len: usize,
    expiry: i64,
    found: *mut bool,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        report(error, || run_one(client, (Verb::Touch, expiry), keyed(key, len)?, found).map(drop))
    }
}

/// Adds to a counter, or takes from it if the amount is below 0, and writes its new value, or 0 if
/// it has none. `found` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_client_incr(
    client: Option<&anyring_client>,
    key: *const c_void,
    len: usize,
    amount: i64,
    out: *mut u64,
    found: *mut bool,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        report(error, || {
            write(out, 0)?;
            let verb = if amount < 0 { Verb::Decr } else { Verb::Incr };
            let item = Item { number: amount.unsigned_abs(), ..keyed(key, len)? };
            write(out, run_one(client, (verb, 0), item, found)?)
        })
    }
}
