//! PHP's sessions. They are a client whose requests have verbs of their own.

use std::ffi::c_char;

use anyring_cache::sessions::{Sessions, Site};
use anyring_net::{Client, Error};

use crate::anyring_status::ANYRING_ERROR_LOCKED;
use crate::boundary::{Failure, give, needed, report, text, write};
use crate::engine::{read_options, read_task};
use crate::values::settings;
use crate::{
    anyring_client, anyring_client_options, anyring_codec, anyring_error, anyring_operand,
    anyring_replies, anyring_reply, anyring_request, anyring_setting, anyring_status,
};

/// Reads a session, with no lock. For this and the verbs below, an item's key is the cookie's
/// value, which may be any bytes. Its value and flags are the session as it is stored. Its number is
/// a ticket: any number that is not in use, under which the lock is kept between two requests.
pub const ANYRING_SESSION_GET: u32 = 100;
/// The same, and renews it as a request to PHP does.
pub const ANYRING_SESSION_RENEW: u32 = 101;
/// Stores a new session. The reply's data is its id.
pub const ANYRING_SESSION_CREATE: u32 = 102;
/// Locks a session and reads it. Unless it is missing, SAVE or RELEASE the ticket.
pub const ANYRING_SESSION_EDIT: u32 = 103;
/// Stores the ticket's session, and unlocks it.
pub const ANYRING_SESSION_SAVE: u32 = 104;
/// Renews the ticket's session, and unlocks it. An EDIT that is still waiting for the lock stops.
pub const ANYRING_SESSION_RELEASE: u32 = 105;
/// Deletes every copy. It is missing if there was none.
pub const ANYRING_SESSION_DESTROY: u32 = 106;
/// Brings a session from the previous path to the one in use, with its copies and the time that it
/// has left. It is missing if there was nothing to move.
pub const ANYRING_SESSION_MOVE: u32 = 107;

/// For a handler inside PHP: locks a session if the settings say so, even one that is missing, and
/// reads it. For this and the verbs below, the key is the id, and the value is what PHP serializes.
pub const ANYRING_HANDLER_READ: u32 = 108;
/// Stores every copy, and unlocks the ticket.
pub const ANYRING_HANDLER_WRITE: u32 = 109;
/// Renews a session that has not changed, and unlocks the ticket. `memcache` stores the value.
pub const ANYRING_HANDLER_TOUCH: u32 = 110;
/// Deletes every copy, and unlocks the ticket.
pub const ANYRING_HANDLER_DESTROY: u32 = 111;
/// Unlocks the ticket, if it holds a lock.
pub const ANYRING_HANDLER_CLOSE: u32 = 112;
/// Says whether there is such a session.
pub const ANYRING_HANDLER_VALIDATE: u32 = 113;

/// A client of a PHP site's sessions. It takes session.save_handler, session.save_path, the path
/// that is being left or NULL, and any other ini settings by their full names. `options` may be
/// NULL, and of its `settings` only the timeout counts.
///
/// Its requests have the verbs ANYRING_SESSION_ and ANYRING_HANDLER_, and no others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_sessions_new(
    save_handler: *const c_char,
    save_path: *const c_char,
    previous: *const c_char,
    ini: *const anyring_setting,
    count: usize,
    options: Option<&anyring_client_options>,
    out: *mut *mut anyring_client,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            let previous = (!previous.is_null()).then(|| text(previous)).transpose()?;
            let site =
                Site::new(text(save_handler)?, text(save_path)?, previous, &settings(ini, count)?)?;
            let options = options.map(|given| read_options(given)).transpose()?.unwrap_or_default();
            let sessions =
                Sessions::new(site, options.settings.timeout, options.connections.clone())?;
            let client = Client::with_cluster(sessions.cluster().clone(), options)?;
            Ok(anyring_client(client, Some(sessions)))
        })
    }
}

/// A new codec for the sessions that the verbs ANYRING_SESSION_ give and take.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_sessions_codec(
    sessions: Option<&anyring_client>,
    out: *mut *mut anyring_codec,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || Ok(anyring_codec(needed(sessions)?.sessions()?.site().codec().clone())))
    }
}

/// Runs one request for one session, and waits for it. The reply is done or missing, and its data
/// lasts until `room` is used again. No error holds the session's id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_sessions_run(
    sessions: Option<&anyring_client>,
    verb: u32,
    item: *const anyring_operand,
    room: Option<&mut anyring_replies>,
    out: *mut anyring_reply,
    error: *mut *mut anyring_error,
) -> anyring_status {
    let (expiry, has_initial, initial, no_reply) = Default::default();
    let request =
        anyring_request { verb, items: item, count: 1, expiry, has_initial, initial, no_reply };
    unsafe {
        report(error, || {
            let (client, room) = (needed(sessions)?, needed(room)?);
            needed((!out.is_null()).then_some(()))?;
            client.0.run_task(read_task(client.sessions()?, Some(&request))?, &mut room.0)?;
            Error::check(&room.0).map_err(|error| match error {
                Error::Failed(fault) if fault.reason == anyring_cache::Reason::Busy => {
                    Failure(ANYRING_ERROR_LOCKED, fault.message.into())
                }
                other => other.into(),
            })?;
            write(out, room.get(0)?)
        })
    }
}
