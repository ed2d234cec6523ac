//! A client's servers and their health.

use std::borrow::Cow;
use std::ffi::{c_char, c_void};

use anyring_cache::{Event, Protocol, Router, Settings};
use anyring_core::{Ring, hide_password};

use super::{ANYRING_NO_SERVER, choice, seconds};
use crate::boundary::{
    Outcome, RANGE, bytes, free, give, give_text, needed, output, report, status, text, value_or,
    write,
};
use crate::ring::core;
use crate::{anyring_error, anyring_key, anyring_ring, anyring_status};

/// memcached's text protocol.
pub const ANYRING_PROTOCOL_MEMCACHED: u32 = 0;
/// memcached's binary protocol, in which a key may hold white space.
pub const ANYRING_PROTOCOL_MEMCACHED_BINARY: u32 = 1;
/// Redis. Unless failover is on, its data is not taken for a cache, and is never invalidated.
pub const ANYRING_PROTOCOL_REDIS: u32 = 2;

/// Fail over where the scheme's program does on memcached, and never on Redis.
pub const ANYRING_FAILOVER_DEFAULT: u32 = 0;
/// A dead server's keys go where the scheme sends them.
pub const ANYRING_FAILOVER_ON: u32 = 1;
/// A dead server's keys fail.
pub const ANYRING_FAILOVER_OFF: u32 = 2;

/// The longest key that memcached takes.
pub const ANYRING_MAX_STORED_KEY: usize = 250;

/// A client's settings. All zeros is the default, for memcached. Times are in seconds.
#[repr(C)]
pub struct anyring_settings {
    /// An ANYRING_PROTOCOL_ value.
    pub protocol: u32,
    /// An ANYRING_FAILOVER_ value.
    pub failover: u32,
    /// What is put before every key. On Redis, the caller puts it there.
    pub prefix: anyring_key,
    /// The two brackets of a hash tag, "" to hash whole keys, or NULL if the user did not say.
    pub hash_tag: *const c_char,
    /// How long to wait for a connection or a reply.
    pub timeout: f64,
    /// The least time that a dead server stays out of use.
    pub dead_time: f64,
    /// How many times in a row a server may be found dead before it is marked down.
    pub retry_attempts: u32,
    /// How long its calls fail unsent after each of those times.
    pub retry_time: f64,
    /// The most keys to remember for one server. 0 is 100,000.
    pub max_hints: usize,
}

/// A client's servers, their health, and the keys that they must forget. It does no I/O, and
/// locks itself, so threads may share it. Each `now` is in seconds, by a clock that never runs back.
pub struct anyring_router(pub(crate) Router);

/// A key as the server has it.
#[repr(C)]
pub struct anyring_stored_key {
    /// 0 if the key is stored as it was given.
    pub len: usize,
    /// Otherwise its bytes.
    pub data: [u8; ANYRING_MAX_STORED_KEY],
}

/// How a server stands.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct anyring_health {
    /// Whether it is in use.
    pub up: bool,
    /// How many calls have failed on the way to it or back.
    pub failures: u64,
    /// How many keys it has yet to be told to delete.
    pub hints: usize,
}

/// What has happened to a server.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum anyring_event {
    /// Nothing that has not been told.
    ANYRING_EVENT_NONE = 0,
    /// It went out of use.
    ANYRING_EVENT_DOWN = 1,
    /// It is in use again.
    ANYRING_EVENT_UP = 2,
    /// It is down or has hints. Until anyring_router_repair_delay is below 0, wait that long and
    /// run a call from anyring_call_new_repair, off the path of other calls.
    ANYRING_EVENT_NEEDS_REPAIR = 3,
}

pub(crate) unsafe fn read_settings(given: &anyring_settings) -> Outcome<Settings> {
    let protocols = [Protocol::Memcached, Protocol::MemcachedBinary, Protocol::Redis];
    let hash_tag = (!given.hash_tag.is_null()).then(|| unsafe { text(given.hash_tag) });
    Ok(Settings {
        protocol: choice(&protocols, given.protocol)?,
        failover: choice(&[None, Some(true), Some(false)], given.failover)?,
        prefix: unsafe { bytes(given.prefix.data, given.prefix.len) }?.into(),
        hash_tag: hash_tag.transpose()?.map(String::from),
        timeout: Some(seconds("the timeout", given.timeout)?).filter(|time| !time.is_zero()),
        dead_time: seconds("the time that a dead server is left alone", given.dead_time)?,
        retry_attempts: given.retry_attempts,
        retry_time: seconds("the time between attempts", given.retry_time)?,
        max_hints: Some(given.max_hints).filter(|&count| count > 0),
    })
}

pub(crate) fn adapted(router: &Router, ring: &anyring_ring, adapt: bool) -> Outcome<Ring> {
    let ring = core(Some(ring))?;
    Ok(if adapt { router.settings().adapt(ring)? } else { ring.clone() })
}

unsafe fn write_stored(out: *mut anyring_stored_key, stored: Cow<[u8]>) -> Outcome {
    let mut key = anyring_stored_key { len: 0, data: [0; _] };
    if let Cow::Owned(stored) = stored {
        key.data.get_mut(..stored.len()).ok_or(RANGE)?.copy_from_slice(&stored);
        key.len = stored.len();
    }
    unsafe { write(out, key) }
}

/// A router over the ring's nodes, all taken to be up. With `adapt`, the ring is only a server
/// list: sockets are respelled as the scheme's program has them, and the prefix and hash tag
/// become the scheme's options where it has them. Without it, the ring is used as it is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_router_new(
    ring: Option<&anyring_ring>,
    adapt: bool,
    settings: Option<&anyring_settings>,
    out: *mut *mut anyring_router,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            let settings = read_settings(needed(settings)?)?;
            let make = if adapt { Router::from_list } else { Router::new };
            Ok(anyring_router(make(core(ring)?, settings)?))
        })
    }
}

/// Changes the members, at once for every thread. Calls in flight finish. `previous` is NULL, or a
/// ring under which values may still lie. Each ring has its own `adapt`, as in anyring_router_new.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_router_set_servers(
    router: Option<&anyring_router>,
    ring: Option<&anyring_ring>,
    adapt: bool,
    previous: Option<&anyring_ring>,
    adapt_previous: bool,
    now: f64,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        report(error, || {
            let router = &needed(router)?.0;
            let ring = adapted(router, needed(ring)?, adapt)?;
            let previous =
                previous.map(|ring| adapted(router, ring, adapt_previous)).transpose()?;
            Ok(router.set_servers(&ring, previous.as_ref(), seconds("now", now)?)?)
        })
    }
}

/// The ring in use, in which the servers that have been failed over are down.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_router_ring(
    router: Option<&anyring_router>,
    out: *mut *mut anyring_ring,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give(out, error, || Ok(needed(router)?.0.ring().into())) }
}

/// A number that changes whenever the ring or a server's health does.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_router_version(router: Option<&anyring_router>) -> u64 {
    value_or(0, || Ok(needed(router)?.0.version()))
}

/// How many seconds to wait for a connection or a reply, in a probe or in any other step.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_router_timeout(router: Option<&anyring_router>, of_probe: bool) -> f64 {
    value_or(0.0, || {
        let settings = needed(router)?.0.settings();
        Ok(if of_probe { settings.probe_timeout() } else { settings.timeout() }.as_secs_f64())
    })
}

/// Writes the ids of the first `capacity` members, those of a previous ring included, and returns
/// how many there are. An id stands for one server, and is never used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_router_members(
    router: Option<&anyring_router>,
    out: *mut u32,
    capacity: usize,
) -> usize {
    value_or(0, || {
        let out = unsafe { output(out, capacity, ANYRING_NO_SERVER) }?;
        let members = needed(router)?.0.members();
        out.iter_mut().zip(&members).for_each(|(out, &id)| *out = id);
        Ok(members.len())
    })
}

/// A server's name. For a log, ask for it `masked`, which hides any password in it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_router_server_name(
    router: Option<&anyring_router>,
    server: u32,
    masked: bool,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give_text(out, error, || {
            let name = needed(router)?.0.health(server).ok_or(RANGE)?.name;
            Ok(if masked { hide_password(&name).into() } else { name.to_string() })
        })
    }
}

/// How a server stands.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_router_health(
    router: Option<&anyring_router>,
    server: u32,
    out: *mut anyring_health,
) -> anyring_status {
    status(|| {
        let health = needed(router)?.0.health(server).ok_or(RANGE)?;
        let (up, failures, hints) = (health.up, health.failures, health.hints);
        unsafe { write(out, anyring_health { up, failures, hints }) }
    })
}

/// The key as the server has it. A key that the servers cannot take is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_router_stored_key(
    router: Option<&anyring_router>,
    key: *const c_void,
    len: usize,
    out: *mut anyring_stored_key,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { report(error, || write_stored(out, needed(router)?.0.stored_key(bytes(key, len)?)?)) }
}

/// The server that a key goes to now, which may be down, or ANYRING_NO_SERVER. It is for reports,
/// such as a trace: to send a command, make a call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_router_server_of(
    router: Option<&anyring_router>,
    key: *const c_void,
    len: usize,
) -> u32 {
    value_or(ANYRING_NO_SERVER, || {
        let router = &needed(router)?.0;
        let stored = router.stored_key(unsafe { bytes(key, len) }?)?;
        Ok(router.server_of(&stored).unwrap_or(ANYRING_NO_SERVER))
    })
}

/// A short cut for reading one key: the server to ask, and the key to ask it for. If it returns
/// ANYRING_NO_SERVER, make a call. If the read fails, make one and use anyring_call_resume.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_router_route(
    router: Option<&anyring_router>,
    key: *const c_void,
    len: usize,
    out: *mut anyring_stored_key,
) -> u32 {
    value_or(ANYRING_NO_SERVER, || {
        let router = &needed(router)?.0;
        let stored = router.stored_key(unsafe { bytes(key, len) }?)?;
        let server = router.route(&stored).unwrap_or(ANYRING_NO_SERVER);
        unsafe { write_stored(out, stored) }.map(|()| server)
    })
}

/// Takes the oldest event, and writes its server. Take them all after each step of a call, and
/// after changing the servers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_router_next_event(
    router: Option<&anyring_router>,
    server: *mut u32,
) -> anyring_event {
    use anyring_event::*;
    value_or(ANYRING_EVENT_NONE, || {
        unsafe { write(server, ANYRING_NO_SERVER) }?;
        let (event, id) = match needed(router)?.0.next_event() {
            Some(Event::Down(id)) => (ANYRING_EVENT_DOWN, id),
            Some(Event::Up(id)) => (ANYRING_EVENT_UP, id),
            Some(Event::NeedsRepair(id)) => (ANYRING_EVENT_NEEDS_REPAIR, id),
            None => (ANYRING_EVENT_NONE, ANYRING_NO_SERVER),
        };
        unsafe { write(server, id) }.map(|()| event)
    })
}

/// The seconds to wait before a server's next repair, or -1 if it needs no more.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_router_repair_delay(router: Option<&anyring_router>, server: u32) -> f64 {
    value_or(-1.0, || {
        Ok(needed(router)?.0.repair_delay(server).map_or(-1.0, |delay| delay.as_secs_f64()))
    })
}

/// Lets every down server return as soon as it answers.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_router_end_waits(router: Option<&anyring_router>) -> anyring_status {
    status(|| needed(router).map(|router| router.0.end_waits()))
}

/// Call it when whatever ran the calls and repairs so far is gone, as an event loop may be. The
/// repairs that were under way are asked for again.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_router_abandon_work(router: Option<&anyring_router>) -> anyring_status {
    status(|| needed(router).map(|router| router.0.abandon_work()))
}

/// The same for a new child process, which must also drop its parent's connections. Its metrics
/// start from zero. Fork only while no other thread is inside this library.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_router_forked(router: Option<&anyring_router>) -> anyring_status {
    status(|| needed(router).map(|router| router.0.forked()))
}

/// Frees a router. Its calls stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_router_free(router: Option<Box<anyring_router>>) {
    free(router);
}
