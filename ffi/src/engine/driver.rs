//! A client's engine, for a host that has the sockets: an event loop, or an interpreter's own.

use std::ffi::{c_char, c_void};
use std::ptr::null;

use anyring_cache::engine::{Engine, Order};
use anyring_cache::sessions::Sessions;
use anyring_net::{now, system_cause};

use super::request::{read_request, task_if_any};
use crate::boundary::{Outcome, bytes, free, give, needed, report, status, text, value_or, write};
use crate::client::word;
use crate::{
    anyring_client, anyring_error, anyring_key, anyring_replies, anyring_request, anyring_status,
};

/// The calls and connections of one thread or event loop. It owns no socket: it gives orders, and
/// is told what the sockets do. After telling it anything, take its orders until there is none.
pub struct anyring_engine {
    engine: Engine,
    sessions: Option<Sessions>,
    replies: anyring_replies,
}

/// What a host must do. An order for a connection that it no longer has needs nothing done.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum anyring_order_kind {
    /// Nothing, for now.
    ANYRING_ORDER_NONE = 0,
    /// Begin to connect to the host in `bytes`, or to that socket's path if `port` is -1. Then say
    /// that it has opened or failed, and from then on pass on all that it receives.
    ANYRING_ORDER_OPEN = 1,
    /// The connection has lain unused, and a command that must run once comes next. If its socket
    /// has anything to read, or has ended, say so before taking the next order.
    ANYRING_ORDER_CHECK = 2,
    /// Write the bytes. If some must wait, keep them and say that the connection has stalled.
    ANYRING_ORDER_WRITE = 3,
    /// Close the connection, and say no more of it.
    ANYRING_ORDER_CLOSE = 4,
    /// Call anyring_engine_tick after `delay`, in place of any tick that was asked for before.
    ANYRING_ORDER_WAKE = 5,
    /// The call `id` has ended, with these `replies`.
    ANYRING_ORDER_DONE = 6,
}

/// One order. What it points to lasts until the engine is next used.
#[repr(C)]
pub struct anyring_order {
    /// The connection, or the call.
    pub id: u32,
    /// What to write, or where to connect.
    pub bytes: anyring_key,
    /// The port to connect to.
    pub port: i32,
    /// Whether the server's name asks for TLS. The host's own settings may ask for it too.
    pub tls: bool,
    /// In seconds.
    pub delay: f64,
    /// The call's replies.
    pub replies: *const anyring_replies,
}

fn wrap(engine: Engine, sessions: &Option<Sessions>) -> Outcome<anyring_engine> {
    Ok(anyring_engine { engine, sessions: sessions.clone(), replies: anyring_replies::default() })
}

#[inline]
fn tell(engine: Option<&mut anyring_engine>, news: impl FnOnce(&mut Engine)) -> Outcome {
    needed(engine).map(|handle| news(&mut handle.engine))
}

/// An engine with no connections. One that is a `worker` also runs the client's repairs: give the
/// client `no_thread`, and tick the engine once to begin.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_engine_new(
    client: Option<&anyring_client>,
    worker: bool,
    out: *mut *mut anyring_engine,
    error: *mut *mut anyring_error,
) -> anyring_status {
    let make = if worker { Engine::worker } else { Engine::new };
    unsafe { give(out, error, || needed(client).and_then(|it| wrap(make(it.0.cluster()), &it.1))) }
}

/// An engine for another thread, which takes up the connections that its siblings have parked.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_engine_new_sibling(
    engine: Option<&anyring_engine>,
    out: *mut *mut anyring_engine,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || needed(engine).and_then(|it| wrap(it.engine.sibling(), &it.sessions)))
    }
}

/// Makes a call, and writes its id: a small number, which is used again once the call is done.
/// Calls that are made before the next order is taken leave together.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_engine_submit(
    engine: Option<&mut anyring_engine>,
    request: Option<&anyring_request>,
    call: *mut u32,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        report(error, || {
            write(call, u32::MAX)?;
            let anyring_engine { engine, sessions, .. } = needed(engine)?;
            if let Some(task) = task_if_any(sessions.as_ref(), request)? {
                return write(call, engine.spawn(task, now()));
            }
            let (command, items) = read_request(request)?;
            write(call, engine.submit(command, items, now())?)
        })
    }
}

/// Takes the next order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_engine_next(
    engine: Option<&mut anyring_engine>,
    out: *mut anyring_order,
) -> anyring_order_kind {
    use anyring_order_kind::*;
    value_or(ANYRING_ORDER_NONE, || {
        let blank = || anyring_order {
            id: 0,
            bytes: word(b""),
            port: -1,
            tls: false,
            delay: 0.0,
            replies: null(),
        };
        unsafe { write(out, blank()) }?;
        let anyring_engine { engine, replies: kept, .. } = needed(engine)?;
        let (kind, order) = match engine.next(now()) {
            None => return Ok(ANYRING_ORDER_NONE),
            Some(Order::Open { connection: id, endpoint }) => {
                let (bytes, tls) = (word(endpoint.host.as_bytes()), endpoint.has_tls);
                let port = endpoint.port.map_or(-1, i32::from);
                (ANYRING_ORDER_OPEN, anyring_order { id, bytes, port, tls, ..blank() })
            }
            Some(Order::Check { connection: id }) => {
                (ANYRING_ORDER_CHECK, anyring_order { id, ..blank() })
            }
            Some(Order::Write { connection: id, bytes }) => {
                (ANYRING_ORDER_WRITE, anyring_order { id, bytes: word(bytes), ..blank() })
            }
            Some(Order::Close { connection: id }) => {
                (ANYRING_ORDER_CLOSE, anyring_order { id, ..blank() })
            }
            Some(Order::Wake { delay }) => {
                (ANYRING_ORDER_WAKE, anyring_order { delay: delay.as_secs_f64(), ..blank() })
            }
            Some(Order::Done { call: id, replies }) => {
                std::mem::swap(&mut kept.0, replies);
                (ANYRING_ORDER_DONE, anyring_order { id, replies: kept, ..blank() })
            }
        };
        unsafe { write(out, order) }.map(|()| kind)
    })
}

/// The connection is open, and its TLS handshake, if any, is over.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_engine_opened(
    engine: Option<&mut anyring_engine>,
    connection: u32,
) -> anyring_status {
    status(|| tell(engine, |engine| engine.opened(connection)))
}

/// These bytes came. None at all means that the server has closed the connection.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_engine_received(
    engine: Option<&mut anyring_engine>,
    connection: u32,
    data: *const c_void,
    len: usize,
) -> anyring_status {
    status(|| {
        let bytes = unsafe { bytes(data, len) }?;
        tell(engine, |engine| engine.received(connection, bytes))
    })
}

/// The socket can take no more for now, or else it has taken all that had to wait.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_engine_stalled(
    engine: Option<&mut anyring_engine>,
    connection: u32,
    stalled: bool,
) -> anyring_status {
    status(|| tell(engine, |engine| engine.stalled(connection, stalled)))
}

/// Connecting, reading or writing failed, as `why` says. `code` is the `errno`, or 0, or a number of
/// the host's own below 0. It comes back in an anyring_fault.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_engine_failed(
    engine: Option<&mut anyring_engine>,
    connection: u32,
    code: i32,
    why: *const c_char,
) -> anyring_status {
    status(|| {
        let cause = system_cause(code, unsafe { text(why) }?.into());
        tell(engine, |engine| engine.failed(connection, cause))
    })
}

/// Lets time pass. Call it as ANYRING_ORDER_WAKE asks, and after changing the client's servers.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_engine_tick(engine: Option<&mut anyring_engine>) -> anyring_status {
    status(|| tell(engine, |engine| engine.tick(now())))
}

/// Looks now for the return of each server that is down, and delivers all hints.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_engine_repair(engine: Option<&mut anyring_engine>) -> anyring_status {
    status(|| tell(engine, |engine| engine.repair(now())))
}

/// Whether any call, repair or write is under way. A blocking host runs until none is.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_engine_is_busy(engine: Option<&anyring_engine>) -> bool {
    value_or(false, || Ok(needed(engine)?.engine.is_busy()))
}

/// Leaves the connections of an engine that is not busy to its siblings. It forgets its next tick.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_engine_park(engine: Option<&mut anyring_engine>) -> anyring_status {
    status(|| tell(engine, Engine::park))
}

/// Closes its connections and its siblings', each once it is idle. A later call opens others.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_engine_close(engine: Option<&mut anyring_engine>) -> anyring_status {
    status(|| tell(engine, Engine::close))
}

/// Frees an engine, and gives up its calls. Close the connections that it was using.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_engine_free(engine: Option<Box<anyring_engine>>) {
    free(engine);
}
