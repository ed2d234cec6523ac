//! PHP's sessions. A call asks for one step at a time, and the caller has the sockets and the clock.

use std::ffi::{c_char, c_void};
use std::ptr::null;
use std::time::Duration;

use anyring_cache::sessions::{self, Call, Event, Request, Sessions, Step};
use anyring_cache::values::Stored;
use anyring_cache::{Address, Health};

use crate::anyring_status::ANYRING_ERROR_INVALID;
use crate::boundary::{
    Failure, Outcome, RANGE, bytes, free, give, needed, status, text, value_or, write,
};
use crate::values::settings;
use crate::{
    anyring_codec, anyring_error, anyring_health, anyring_item, anyring_key, anyring_setting,
    anyring_status,
};

/// A request: read a session, with no lock.
pub const ANYRING_SESSION_GET: u32 = 0;
/// Lock a session and, if there is one, ask for an EDIT and renew it.
pub const ANYRING_SESSION_EDIT: u32 = 1;
/// Delete every copy.
pub const ANYRING_SESSION_DESTROY: u32 = 2;
/// Watch a server until it is back, and restore the copies that it missed changes to.
pub const ANYRING_SESSION_REPAIR: u32 = 3;
/// As GET, and renew the session as a request to PHP does.
pub const ANYRING_SESSION_RENEW: u32 = 4;
/// Ask for an EDIT of an empty session, and store that under a new id. It takes no `id`.
pub const ANYRING_SESSION_CREATE: u32 = 5;

/// A step: take an idle connection to `server`, or open one and answer OPENED. That, and each
/// wait on the connection until it is let go, may take `seconds`.
pub const ANYRING_SESSION_STEP_CONNECT: u32 = 0;
/// The same, after closing that server's idle connections.
pub const ANYRING_SESSION_STEP_RECONNECT: u32 = 1;
/// Send `item`, which may be empty, and answer with the next bytes that are RECEIVED.
pub const ANYRING_SESSION_STEP_EXCHANGE: u32 = 2;
/// Keep the connection, as an idle one.
pub const ANYRING_SESSION_STEP_RELEASE: u32 = 3;
/// Close the connection.
pub const ANYRING_SESSION_STEP_CLOSE: u32 = 4;
/// Wait for `seconds`. Answer CANCEL if the call is no longer wanted.
pub const ANYRING_SESSION_STEP_SLEEP: u32 = 5;
/// Tell the user that `server` has gone. `item` is a line for a log.
pub const ANYRING_SESSION_STEP_DOWN: u32 = 6;
/// The same, when it is back.
pub const ANYRING_SESSION_STEP_UP: u32 = 7;
/// Start a REPAIR of `server` in the background.
pub const ANYRING_SESSION_STEP_REPAIR: u32 = 8;
/// `item` is the session, now locked. Answer with what to SAVE, or READY to leave it as it is.
pub const ANYRING_SESSION_STEP_EDIT: u32 = 9;
/// The call is over, and `item` is the session that it read or destroyed, or the id that it created.
pub const ANYRING_SESSION_STEP_FOUND: u32 = 10;
/// The call is over.
pub const ANYRING_SESSION_STEP_DONE: u32 = 11;
/// The call is over, and `item` says why it failed.
pub const ANYRING_SESSION_STEP_FAILED: u32 = 12;
/// The same, because another has the lock or may have taken it from us.
pub const ANYRING_SESSION_STEP_LOCKED: u32 = 13;

/// An event: the step was done. This starts a call too.
pub const ANYRING_SESSION_EVENT_READY: u32 = 0;
/// A new connection is open.
pub const ANYRING_SESSION_EVENT_OPENED: u32 = 1;
/// The item's bytes came. None at all means that the server closed the connection.
pub const ANYRING_SESSION_EVENT_RECEIVED: u32 = 2;
/// Connecting, sending or receiving failed or timed out, and the item says why.
pub const ANYRING_SESSION_EVENT_FAILED: u32 = 3;
/// The item is the session's new content.
pub const ANYRING_SESSION_EVENT_SAVE: u32 = 4;
/// Wait for no lock any longer, let go of those that are held, and fail.
pub const ANYRING_SESSION_EVENT_CANCEL: u32 = 5;

/// What to do next. Answer READY unless its kind says otherwise.
#[repr(C)]
pub struct anyring_session_step {
    /// An ANYRING_SESSION_STEP_*.
    pub kind: u32,
    /// A server's number.
    pub server: u32,
    /// A time.
    pub seconds: f64,
    /// Bytes, which live until the call is resumed or freed.
    pub item: anyring_item,
}

/// Where a server listens.
#[repr(C)]
pub struct anyring_session_endpoint {
    /// `host:port`, or a socket's path. It lives as long as the sessions.
    pub name: anyring_key,
    /// The host alone, or that path.
    pub host: anyring_key,
    /// 0 for a socket.
    pub port: u16,
    /// Whether it speaks TLS.
    pub has_tls: bool,
}

/// One PHP site's sessions, and the health of their servers.
pub struct anyring_sessions(Sessions);

/// One request. It may outlive its sessions.
pub struct anyring_session_call {
    call: Call,
    /// What the last step's item points to.
    data: Vec<u8>,
}

fn duration(seconds: f64) -> Outcome<Duration> {
    Duration::try_from_secs_f64(seconds).ok().filter(|time| time.as_secs() < 1 << 40).ok_or_else(
        || Failure(ANYRING_ERROR_INVALID, format!("a time cannot be {seconds} seconds").into()),
    )
}

/// Takes PHP's session.save_handler, session.save_path and any other ini settings by their full
/// names. `timeout` is the seconds to wait for a connection or a reply, or NULL for the default.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_sessions_new(
    save_handler: *const c_char,
    save_path: *const c_char,
    ini: *const anyring_setting,
    count: usize,
    timeout: Option<&f64>,
    out: *mut *mut anyring_sessions,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            let (ini, timeout) =
                (settings(ini, count)?, timeout.copied().map(duration).transpose()?);
            Ok(anyring_sessions(Sessions::new(
                text(save_handler)?,
                text(save_path)?,
                &ini,
                timeout,
            )?))
        })
    }
}

/// A new codec for the items that calls give and take.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_sessions_codec(
    sessions: Option<&anyring_sessions>,
    out: *mut *mut anyring_codec,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give(out, error, || Ok(anyring_codec(needed(sessions)?.0.codec().clone()))) }
}

/// The server that steps name by this number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_sessions_endpoint(
    sessions: Option<&anyring_sessions>,
    server: u32,
    out: *mut anyring_session_endpoint,
) -> anyring_status {
    status(|| {
        let endpoint = needed(sessions)?.0.endpoint(server as usize).ok_or(RANGE)?;
        let (host, port) = match endpoint.address {
            Address::Tcp(host, port) => (host, port),
            Address::Socket(path) => (path, 0),
        };
        let [name, host] = [endpoint.name, host]
            .map(|text| anyring_key { data: text.as_ptr().cast(), len: text.len() });
        unsafe {
            write(out, anyring_session_endpoint { name, host, port, has_tls: endpoint.has_tls })
        }
    })
}

/// How that server stands.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_sessions_health(
    sessions: Option<&anyring_sessions>,
    server: u32,
    out: *mut anyring_health,
) -> anyring_status {
    status(|| {
        let Health { up, failures, hints, .. } =
            needed(sessions)?.0.health(server as usize).ok_or(RANGE)?;
        unsafe { write(out, anyring_health { up, failures, hints }) }
    })
}

/// How many servers session.save_path lists. They are numbered from 0, in its order.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_sessions_server_count(sessions: Option<&anyring_sessions>) -> u32 {
    value_or(0, || Ok(needed(sessions)?.0.server_count() as u32))
}

/// Call it in a new child process, where the threads that ran repairs are gone.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_sessions_forked(sessions: Option<&anyring_sessions>) {
    value_or((), || needed(sessions).map(|sessions| sessions.0.forked()));
}

/// Frees sessions.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_sessions_free(sessions: Option<Box<anyring_sessions>>) {
    free(sessions);
}

/// Starts an ANYRING_SESSION_* request. `id` is the cookie's value, and may be any bytes. A REPAIR
/// takes `server` in its place. `unix_time` is the seconds since 1970.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_session_call_new(
    sessions: Option<&anyring_sessions>,
    request: u32,
    id: *const c_void,
    len: usize,
    server: u32,
    unix_time: f64,
    out: *mut *mut anyring_session_call,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            let id = bytes(id, len)?;
            let request = match request {
                ANYRING_SESSION_GET => Request::Get(id),
                ANYRING_SESSION_RENEW => Request::Renew(id),
                ANYRING_SESSION_CREATE => Request::Create,
                ANYRING_SESSION_EDIT => Request::Edit(id),
                ANYRING_SESSION_DESTROY => Request::Destroy(id),
                ANYRING_SESSION_REPAIR => Request::Repair(server as usize),
                _ => return Err(RANGE),
            };
            let call = Call::new(&needed(sessions)?.0, request, duration(unix_time)?);
            Ok(anyring_session_call { call, data: Vec::new() })
        })
    }
}

/// Takes what came of the last step, as an ANYRING_SESSION_EVENT_*, and gives the next step.
/// `now` is the seconds since any fixed moment, by a clock that never runs back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_session_call_resume(
    call: Option<&mut anyring_session_call>,
    event: u32,
    item: anyring_item,
    now: f64,
    out: *mut anyring_session_step,
) -> anyring_status {
    status(|| {
        let (handle, data) = (needed(call)?, unsafe { bytes(item.data, item.len) }?);
        let event = match event {
            ANYRING_SESSION_EVENT_READY => Event::Ready,
            ANYRING_SESSION_EVENT_OPENED => Event::Opened,
            ANYRING_SESSION_EVENT_RECEIVED => Event::Received(data.into()),
            ANYRING_SESSION_EVENT_FAILED => Event::Failed(String::from_utf8_lossy(data).into()),
            ANYRING_SESSION_EVENT_SAVE => {
                Event::Save(Stored { data: data.into(), flags: item.flags })
            }
            ANYRING_SESSION_EVENT_CANCEL => Event::Cancel,
            _ => return Err(RANGE),
        };
        needed((!out.is_null()).then_some(()))?;
        let (mut step, data) = flattened(handle.call.resume(event, duration(now)?));
        handle.data = data;
        (step.item.data, step.item.len) = (handle.data.as_ptr().cast(), handle.data.len());
        unsafe { write(out, step) }
    })
}

/// Frees a call. If it was not over, a lock that it holds is left to expire.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_session_call_free(call: Option<Box<anyring_session_call>>) {
    free(call);
}

/// The step, and apart from it the bytes of its item.
fn flattened(step: Step) -> (anyring_session_step, Vec<u8>) {
    let flat = |kind, server: usize, time: Duration, flags| {
        let item = anyring_item { data: null(), len: 0, flags };
        anyring_session_step { kind, server: server as u32, seconds: time.as_secs_f64(), item }
    };
    let on = |kind, server, time| (flat(kind, server, time, 0), Vec::new());
    let with = |kind, data: Vec<u8>, flags| (flat(kind, 0, Duration::ZERO, flags), data);
    match step {
        Step::Connect { server, timeout, is_fresh: false } => {
            on(ANYRING_SESSION_STEP_CONNECT, server, timeout)
        }
        Step::Connect { server, timeout, .. } => {
            on(ANYRING_SESSION_STEP_RECONNECT, server, timeout)
        }
        Step::Exchange(request) => with(ANYRING_SESSION_STEP_EXCHANGE, request, 0),
        Step::Release => with(ANYRING_SESSION_STEP_RELEASE, Vec::new(), 0),
        Step::Close => with(ANYRING_SESSION_STEP_CLOSE, Vec::new(), 0),
        Step::Sleep(time) => on(ANYRING_SESSION_STEP_SLEEP, 0, time),
        Step::Change { server, is_up, line } => {
            let kind = if is_up { ANYRING_SESSION_STEP_UP } else { ANYRING_SESSION_STEP_DOWN };
            (flat(kind, server, Duration::ZERO, 0), line.into())
        }
        Step::Repair(server) => on(ANYRING_SESSION_STEP_REPAIR, server, Duration::ZERO),
        Step::Edit(Stored { data, flags }) => with(ANYRING_SESSION_STEP_EDIT, data, flags),
        Step::Done(Some(Stored { data, flags })) => with(ANYRING_SESSION_STEP_FOUND, data, flags),
        Step::Done(None) => with(ANYRING_SESSION_STEP_DONE, Vec::new(), 0),
        Step::Failed(sessions::Failure::Other(why)) => {
            with(ANYRING_SESSION_STEP_FAILED, why.into(), 0)
        }
        Step::Failed(sessions::Failure::Locked(why)) => {
            with(ANYRING_SESSION_STEP_LOCKED, why.into(), 0)
        }
    }
}
