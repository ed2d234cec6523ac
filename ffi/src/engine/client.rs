//! A client's settings, its servers, and its blocking calls.

use std::ffi::{c_char, c_void};
use std::path::PathBuf;
use std::ptr::null_mut;

use anyring_cache::engine::{self, Login};
use anyring_cache::sessions::Sessions;
use anyring_cache::{Protocol, Reason, Router};
use anyring_net::{Client, Error, Options, Tls, now};

use super::request::{read_request, task_if_any};
use crate::anyring_status::*;
use crate::boundary::{
    Failure, Outcome, bytes, c_string, free, give, needed, report, status, text, value_or, write,
};
use crate::client::{adapted, read_settings, seconds};
use crate::ring::core;
use crate::{
    anyring_cause, anyring_error, anyring_key, anyring_replies, anyring_request, anyring_ring,
    anyring_router, anyring_settings, anyring_status,
};

/// Surrounds each wait of a blocking call. It must call `block(argument)` once, and may let go of
/// an interpreter's lock meanwhile. A signal ends the wait. It returns false to give the call up.
pub type anyring_wait = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        block: unsafe extern "C" fn(argument: *mut c_void),
        argument: *mut c_void,
    ) -> bool,
>;

/// A memcached client's settings. All zeros is the default. Times are in seconds.
#[repr(C)]
pub struct anyring_client_options {
    /// The protocol, the prefix, the timeout, failover and the like.
    pub settings: anyring_settings,
    /// Whether the ring is only a server list, as in anyring_router_new.
    pub adapt: bool,
    /// The login is SASL or memcached's text login, whichever a server has. Empty is none.
    pub username: anyring_key,
    /// The user's password.
    pub password: anyring_key,
    /// Whether blocking calls use TLS. Any of the three files below turns it on too.
    pub tls: bool,
    /// A PEM file of the authorities to trust, or NULL for the system's.
    pub cacert: *const c_char,
    /// A PEM file of the client's own certificate, or NULL.
    pub cert: *const c_char,
    /// A PEM file of its private key, or NULL if `cert` has that too.
    pub key: *const c_char,
    /// How long to wait for a connection. 0 is as long as for a reply.
    pub connect_timeout: f64,
    /// How long a connection may lie unused. 0 is for ever.
    pub idle_timeout: f64,
    /// The most unused connections to keep to one server. 0 is any number.
    pub max_idle: usize,
    /// Whether a server that was dead is emptied when it returns.
    pub flush_on_return: bool,
    /// Start no thread to watch a server that is down. Calls then look for its return, unless an
    /// engine does.
    pub no_thread: bool,
    /// NULL, or a function that any calling thread may run.
    pub wait: anyring_wait,
    /// Its first argument.
    pub wait_context: *mut c_void,
}

/// A memcached client. Threads may share it, and a forked process opens its own connections.
pub struct anyring_client(pub(crate) Client, pub(crate) Option<Sessions>);

impl anyring_client {
    pub(crate) fn sessions(&self) -> Outcome<&Sessions> {
        let other_kind =
            || Failure(ANYRING_ERROR_INVALID, "this client is not for sessions".into());
        self.1.as_ref().ok_or_else(other_kind)
    }

    /// A site's sessions are placed by its own settings.
    #[inline]
    pub(super) fn cache(&self) -> Outcome<&Client> {
        let other_kind = || Failure(ANYRING_ERROR_INVALID, "this client is for sessions".into());
        self.1.is_none().then_some(&self.0).ok_or_else(other_kind)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match &error {
            Error::Invalid(error) => return error.clone().into(),
            Error::Failed(fault) if fault.reason == Reason::Unknown => {
                ANYRING_ERROR_OUTCOME_UNKNOWN
            }
            Error::Failed(fault) if fault.reason != Reason::Refused => ANYRING_ERROR_UNAVAILABLE,
            Error::Failed(_) | Error::Refused(_) => ANYRING_ERROR_REFUSED,
            Error::Interrupted => ANYRING_ERROR_INTERRUPTED,
        };
        Self(status, error.to_string().into())
    }
}

unsafe fn read_login(username: anyring_key, password: anyring_key) -> Outcome<Login> {
    let read = |text: anyring_key| unsafe { bytes(text.data, text.len) }.map(Vec::from);
    Ok(Login { username: read(username)?, password: read(password)? })
}

pub(crate) unsafe fn read_options(given: &anyring_client_options) -> Outcome<Options> {
    let time = |what, time| seconds(what, time).map(|time| (!time.is_zero()).then_some(time));
    let path = |path: *const c_char| {
        (!path.is_null()).then(|| unsafe { text(path) }.map(PathBuf::from)).transpose()
    };
    let tls = Tls { cacert: path(given.cacert)?, cert: path(given.cert)?, key: path(given.key)? };
    let has_tls = given.tls || tls.cacert.is_some() || tls.cert.is_some() || tls.key.is_some();
    let login = unsafe { read_login(given.username, given.password) }?;
    // As a number, since the caller has promised that any thread may use it.
    let context = given.wait_context.expose_provenance();
    Ok(Options {
        settings: unsafe { read_settings(&given.settings) }?,
        connections: engine::Options {
            login: Some(login).filter(|login| *login != Login::default()),
            connect_timeout: time("the timeout of a connection", given.connect_timeout)?,
            idle_timeout: time("the time that a connection is idle", given.idle_timeout)?,
            max_idle: Some(given.max_idle).filter(|&most| most > 0),
            flushes_on_return: given.flush_on_return,
            ..engine::Options::default()
        },
        tls_only_where_asked: false,
        tls: has_tls.then_some(tls),
        no_thread: given.no_thread,
        wait: given.wait.map(|wait| -> Box<anyring_net::Wait> {
            Box::new(move |mut block| unsafe {
                let context = std::ptr::with_exposed_provenance_mut(context);
                wait(context, run_block, (&raw mut block).cast())
            })
        }),
    })
}

unsafe extern "C" fn run_block(argument: *mut c_void) {
    value_or((), || {
        needed(unsafe { argument.cast::<&mut (dyn FnMut() + Send)>().as_mut() })
            .map(|block| block())
    });
}

/// A client of the ring's nodes, which connects to each when it first needs it. `options` may be
/// NULL, for the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_client_new(
    ring: Option<&anyring_ring>,
    options: Option<&anyring_client_options>,
    out: *mut *mut anyring_client,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            let adapt = options.is_some_and(|options| options.adapt);
            let options = options.map(|given| read_options(given)).transpose()?.unwrap_or_default();
            if options.settings.protocol == Protocol::Redis {
                return Err(Failure(ANYRING_ERROR_INVALID, "this client is for memcached".into()));
            }
            let make = if adapt { Router::from_list } else { Router::new };
            let router = make(core(ring)?, options.settings.clone())?;
            Ok(anyring_client(Client::with_router(router, options)?, None))
        })
    }
}

/// Runs a request on all its servers at once, and waits for it. If it is refused, nothing is sent.
/// An item that fails does not fail the call: its reply says so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_client_run(
    client: Option<&anyring_client>,
    request: Option<&anyring_request>,
    replies: Option<&mut anyring_replies>,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        report(error, || {
            let (client, replies) = (needed(client)?, &mut needed(replies)?.0);
            if let Some(task) = task_if_any(client.1.as_ref(), request)? {
                return Ok(client.0.run_task(task, replies)?);
            }
            let (command, items) = read_request(request)?;
            Ok(client
                .0
                .run(command, items, replies)
                .inspect_err(|_| *replies = Default::default())?)
        })
    }
}

/// Changes the servers, as anyring_router_set_servers does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_client_set_servers(
    client: Option<&anyring_client>,
    ring: Option<&anyring_ring>,
    adapt: bool,
    previous: Option<&anyring_ring>,
    adapt_previous: bool,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        report(error, || {
            let client = needed(client)?.cache()?;
            let router = client.cluster().router();
            let ring = adapted(router, needed(ring)?, adapt)?;
            let previous =
                previous.map(|ring| adapted(router, ring, adapt_previous)).transpose()?;
            Ok(client.set_servers(&ring, previous.as_ref())?)
        })
    }
}

/// Gives the server of this name a login of its own, for new connections.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_client_set_login(
    client: Option<&anyring_client>,
    name: *const c_char,
    username: anyring_key,
    password: anyring_key,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        report(error, || {
            Ok(needed(client)?
                .0
                .cluster()
                .set_login(text(name)?, read_login(username, password)?)?)
        })
    }
}

/// A new handle on the client's router, to ask for its ring, its members and their health. Leave
/// its events, and changes to it, to the client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_client_router(
    client: Option<&anyring_client>,
    out: *mut *mut anyring_router,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give(out, error, || Ok(anyring_router(needed(client)?.0.cluster().router().clone()))) }
}

/// Takes a server out of use for at least `time` seconds, on the user's word.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_client_mark_down(
    client: Option<&anyring_client>,
    server: u32,
    time: f64,
) -> anyring_status {
    status(|| {
        let client = &needed(client)?.0;
        client.cluster().router().mark_down(server, seconds("time", time)?, now());
        Ok(client.refresh()?)
    })
}

/// Whether some server is down or has hints. If so, and the client has `no_thread`, an engine that
/// is a worker should be running.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_client_needs_repair(client: Option<&anyring_client>) -> bool {
    value_or(false, || Ok(needed(client)?.0.cluster().needs_repair()))
}

/// Whether anyring_client_next_change has something. It takes no lock.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_client_has_changes(client: Option<&anyring_client>) -> bool {
    value_or(false, || Ok(needed(client)?.0.cluster().has_changes()))
}

/// Takes the oldest news of a server that went or returned, or gives NULL. It is a JSON object
/// with `name`, `up`, a `line` for a log, and the `cause`, `code` and `text` of an anyring_fault.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_client_next_change(
    client: Option<&anyring_client>,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    let take = || {
        unsafe { write(out, null_mut()) }?;
        let Some(change) = needed(client)?.0.next_change() else { return Ok(()) };
        let cause = change.cause.as_ref();
        let object = serde_json::json!({
            "name": &*change.name,
            "up": change.is_up,
            "line": change.line,
            "cause": anyring_cause::of(cause) as u32,
            "code": cause.map_or(0, |cause| cause.code),
            "text": cause.map_or("", |cause| &cause.text),
        });
        unsafe { write(out, c_string(&object.to_string()).into_raw()) }
    };
    unsafe { report(error, take) }
}

/// Lets go of a parent process's connections and repairs, if this is a child. Blocking calls do so
/// by themselves. A host must first free or forget the engines that it has inherited.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_client_notice_fork(client: Option<&anyring_client>) -> anyring_status {
    status(|| needed(client).map(|client| client.0.notice_fork()))
}

/// Closes the connections of blocking calls, each once it is idle. A later call opens others.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_client_close(client: Option<&anyring_client>) -> anyring_status {
    status(|| Ok(needed(client)?.0.close()?))
}

/// Frees a client, and waits for its thread if it has one. Its engines stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_client_free(client: Option<Box<anyring_client>>) {
    free(client);
}
