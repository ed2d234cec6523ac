//! PHP's sessions. Requests, steps and events go by name, for the languages that drive them.

use std::mem::MaybeUninit;

use super::values::{Codec, Settings, item};
use super::{Result, c_text, check, take};
use crate::*;

const REQUESTS: [(u32, &str); 6] = [
    (ANYRING_SESSION_GET, "get"),
    (ANYRING_SESSION_RENEW, "renew"),
    (ANYRING_SESSION_CREATE, "create"),
    (ANYRING_SESSION_EDIT, "edit"),
    (ANYRING_SESSION_DESTROY, "destroy"),
    (ANYRING_SESSION_REPAIR, "repair"),
];
const EVENTS: [(u32, &str); 6] = [
    (ANYRING_SESSION_EVENT_READY, "ready"),
    (ANYRING_SESSION_EVENT_OPENED, "opened"),
    (ANYRING_SESSION_EVENT_RECEIVED, "received"),
    (ANYRING_SESSION_EVENT_FAILED, "failed"),
    (ANYRING_SESSION_EVENT_SAVE, "save"),
    (ANYRING_SESSION_EVENT_CANCEL, "cancel"),
];
const STEPS: [(u32, &str); 14] = [
    (ANYRING_SESSION_STEP_CONNECT, "connect"),
    (ANYRING_SESSION_STEP_RECONNECT, "reconnect"),
    (ANYRING_SESSION_STEP_EXCHANGE, "exchange"),
    (ANYRING_SESSION_STEP_RELEASE, "release"),
    (ANYRING_SESSION_STEP_CLOSE, "close"),
    (ANYRING_SESSION_STEP_SLEEP, "sleep"),
    (ANYRING_SESSION_STEP_DOWN, "down"),
    (ANYRING_SESSION_STEP_UP, "up"),
    (ANYRING_SESSION_STEP_REPAIR, "repair"),
    (ANYRING_SESSION_STEP_EDIT, "edit"),
    (ANYRING_SESSION_STEP_FOUND, "found"),
    (ANYRING_SESSION_STEP_DONE, "done"),
    (ANYRING_SESSION_STEP_FAILED, "failed"),
    (ANYRING_SESSION_STEP_LOCKED, "locked"),
];

/// An unknown name gives a number that the C layer refuses.
fn number(names: &[(u32, &str)], name: &str) -> u32 {
    names.iter().find(|(_, each)| *each == name).map_or(u32::MAX, |&(number, _)| number)
}

/// A server's name; its host and port, or its socket and 0; and whether it speaks TLS.
pub type Endpoint = (String, String, u16, bool);

/// One PHP site's sessions.
pub struct Sessions(Box<anyring_sessions>);

impl Sessions {
    /// Takes PHP's settings, and the seconds to wait for a server.
    pub fn new(
        handler: &str,
        path: &str,
        ini: &[(String, String)],
        timeout: Option<f64>,
    ) -> Result<Self> {
        // Unlike `c_text`, this never repeats the path, which may hold a password.
        let (handler, path) = (c_text(handler)?, c_text(&path.replace('\0', "%00"))?);
        let settings = Settings::new(ini)?;
        let (ini, count) = (settings.raw.as_ptr(), settings.raw.len());
        take(|out, error| unsafe {
            anyring_sessions_new(
                handler.as_ptr(),
                path.as_ptr(),
                ini,
                count,
                timeout.as_ref(),
                out,
                error,
            )
        })
        .map(Self)
    }

    /// Reads the items that calls give, and writes those that they take.
    pub fn codec(&self) -> Result<Codec> {
        take(|out, error| unsafe { anyring_sessions_codec(Some(&self.0), out, error) }).map(Codec)
    }

    /// The servers, by their numbers.
    pub fn endpoints(&self) -> Result<Vec<Endpoint>> {
        (0..anyring_sessions_server_count(Some(&self.0)))
            .map(|server| self.endpoint(server))
            .collect()
    }

    /// How a server stands.
    pub fn health(&self, server: u32) -> Result<anyring_health> {
        let mut health = anyring_health::default();
        check(unsafe { anyring_sessions_health(Some(&self.0), server, &raw mut health) })?;
        Ok(health)
    }

    fn endpoint(&self, server: u32) -> Result<Endpoint> {
        let mut out = MaybeUninit::uninit();
        check(unsafe { anyring_sessions_endpoint(Some(&self.0), server, out.as_mut_ptr()) })?;
        let out = unsafe { out.assume_init() };
        let [name, host] = [out.name, out.host].map(|text| {
            String::from_utf8_lossy(unsafe {
                std::slice::from_raw_parts(text.data.cast(), text.len)
            })
            .into()
        });
        Ok((name, host, out.port, out.has_tls))
    }

    /// For a new child process.
    pub fn forked(&self) {
        anyring_sessions_forked(Some(&self.0));
    }

    /// Starts a request.
    pub fn call(&self, request: &str, id: &[u8], server: u32, unix_time: f64) -> Result<Call> {
        let (request, len, id) = (number(&REQUESTS, request), id.len(), id.as_ptr().cast());
        take(|out, error| unsafe {
            anyring_session_call_new(Some(&self.0), request, id, len, server, unix_time, out, error)
        })
        .map(Call)
    }
}

/// One request.
pub struct Call(Box<anyring_session_call>);

/// A step's name, server, seconds, bytes and flags.
pub type Step<'a> = (&'static str, u32, f64, &'a [u8], u32);

impl Call {
    /// Takes what came of the last step, and gives the next.
    pub fn resume(&mut self, event: &str, data: &[u8], flags: u32, now: f64) -> Result<Step<'_>> {
        let (event, mut out) = (number(&EVENTS, event), MaybeUninit::uninit());
        check(unsafe {
            anyring_session_call_resume(
                Some(&mut self.0),
                event,
                item(data, flags),
                now,
                out.as_mut_ptr(),
            )
        })?;
        let anyring_session_step { kind, server, seconds, item } = unsafe { out.assume_init() };
        let name = STEPS.iter().find(|(number, _)| *number == kind).map_or("", |(_, name)| name);
        let data = unsafe { std::slice::from_raw_parts(item.data.cast(), item.len) };
        Ok((name, server, seconds, data, item.flags))
    }
}
