//! A client's servers and their health.

use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::ptr::null;

use super::{Key, Result, Ring, c_text, call, check, take, take_text};
use crate::anyring_action::ANYRING_ACTION_NONE;
use crate::anyring_event::ANYRING_EVENT_NONE;
use crate::*;

/// As [`anyring_settings`], with None for what the user did not say.
#[derive(Default)]
#[allow(missing_docs, reason = "the fields are those of `anyring_settings`")]
pub struct Settings<'a> {
    pub protocol: u32,
    pub failover: Option<bool>,
    pub prefix: &'a [u8],
    pub hash_tag: Option<&'a str>,
    pub timeout: Option<f64>,
    pub dead_time: Option<f64>,
    pub retry_attempts: u32,
    pub retry_time: f64,
}

/// A client's servers, their health, and the keys that they must forget.
pub struct Router(pub(super) Box<anyring_router>);

fn stored<'k>(given: &'k [u8], stored: &anyring_stored_key) -> Cow<'k, [u8]> {
    if stored.len == 0 { given.into() } else { stored.data[..stored.len].to_vec().into() }
}

impl Settings<'_> {
    /// Lends them to `work` as C has them.
    pub(super) fn lend<T>(&self, work: impl FnOnce(anyring_settings) -> Result<T>) -> Result<T> {
        let hash_tag = self.hash_tag.map(c_text).transpose()?;
        work(anyring_settings {
            protocol: self.protocol,
            failover: match self.failover {
                None => ANYRING_FAILOVER_DEFAULT,
                Some(true) => ANYRING_FAILOVER_ON,
                Some(false) => ANYRING_FAILOVER_OFF,
            },
            prefix: Key::new(self.prefix).raw,
            hash_tag: hash_tag.as_ref().map_or(null(), |text| text.as_ptr()),
            timeout: self.timeout.unwrap_or_default(),
            dead_time: self.dead_time.unwrap_or_default(),
            retry_attempts: self.retry_attempts,
            retry_time: self.retry_time,
            max_hints: 0,
        })
    }
}

impl Router {
    /// With `adapt`, the ring is only a server list. Without it, it is used as it is.
    pub fn new(ring: &Ring, adapt: bool, settings: &Settings) -> Result<Self> {
        settings.lend(|settings| {
            take(|out, error| unsafe {
                anyring_router_new(ring.handle(), adapt, Some(&settings), out, error)
            })
            .map(Self)
        })
    }

    #[inline]
    pub(super) fn handle(&self) -> Option<&anyring_router> {
        Some(&self.0)
    }

    /// Changes the members. Each ring comes with its `adapt`.
    pub fn set_servers(
        &self,
        (ring, adapt): (&Ring, bool),
        previous: Option<(&Ring, bool)>,
        now: f64,
    ) -> Result<()> {
        let (old, adapt_old) = previous.map_or((None, false), |(old, adapt)| (old.handle(), adapt));
        call(|error| unsafe {
            anyring_router_set_servers(
                self.handle(),
                ring.handle(),
                adapt,
                old,
                adapt_old,
                now,
                error,
            )
        })
    }

    /// The ring in use.
    pub fn ring(&self) -> Result<Ring> {
        Ring::take(|out, error| unsafe { anyring_router_ring(self.handle(), out, error) })
    }

    /// A number that changes whenever the ring or a server's health does.
    pub fn version(&self) -> u64 {
        anyring_router_version(self.handle())
    }

    /// The seconds to wait for a connection or a reply.
    pub fn timeout(&self, of_probe: bool) -> f64 {
        anyring_router_timeout(self.handle(), of_probe)
    }

    /// The members' ids.
    pub fn members(&self) -> Vec<u32> {
        let mut ids = Vec::new();
        loop {
            let count =
                unsafe { anyring_router_members(self.handle(), ids.as_mut_ptr(), ids.len()) };
            let fits = count <= ids.len();
            ids.resize(count, ANYRING_NO_SERVER);
            if fits {
                return ids;
            }
        }
    }

    /// A server's name, with any password hidden if it is `masked`.
    pub fn name(&self, server: u32, masked: bool) -> Result<String> {
        take_text(|out, error| unsafe {
            anyring_router_server_name(self.handle(), server, masked, out, error)
        })
    }

    /// How a server stands.
    pub fn health(&self, server: u32) -> Result<anyring_health> {
        let mut health = anyring_health::default();
        check(unsafe { anyring_router_health(self.handle(), server, &raw mut health) })?;
        Ok(health)
    }

    /// The key as the server has it, borrowed if that is as it was given.
    pub fn stored_key<'k>(&self, key: &'k [u8]) -> Result<Cow<'k, [u8]>> {
        let (anyring_key { data, len }, mut out) = (Key::new(key).raw, MaybeUninit::uninit());
        call(|error| unsafe {
            anyring_router_stored_key(self.handle(), data, len, out.as_mut_ptr(), error)
        })?;
        Ok(stored(key, unsafe { out.assume_init_ref() }))
    }

    /// The server that a key goes to now, which may be down.
    pub fn server_of(&self, key: &[u8]) -> Option<u32> {
        let anyring_key { data, len } = Key::new(key).raw;
        let server = unsafe { anyring_router_server_of(self.handle(), data, len) };
        (server != ANYRING_NO_SERVER).then_some(server)
    }

    /// The oldest event, and its server.
    pub fn next_event(&self) -> Option<(anyring_event, u32)> {
        let mut server = 0;
        let event = unsafe { anyring_router_next_event(self.handle(), &raw mut server) };
        (event != ANYRING_EVENT_NONE).then_some((event, server))
    }

    /// The seconds to wait before a server's next repair, if it needs one.
    pub fn repair_delay(&self, server: u32) -> Option<f64> {
        Some(anyring_router_repair_delay(self.handle(), server)).filter(|&delay| delay >= 0.0)
    }

    /// Lets every down server return as soon as it answers.
    pub fn end_waits(&self) -> Result<()> {
        check(anyring_router_end_waits(self.handle()))
    }

    /// For when whatever ran the calls and repairs so far is gone.
    pub fn abandon_work(&self) -> Result<()> {
        check(anyring_router_abandon_work(self.handle()))
    }

    /// For a new child process.
    pub fn forked(&self) -> Result<()> {
        check(anyring_router_forked(self.handle()))
    }
}

/// The server that a new stored key goes to now, or why there is none. Nothing is sent.
pub fn place(router: &Router, key: &[u8], now: f64) -> Result<std::result::Result<u32, String>> {
    let (mut action, mut step) = (ANYRING_ACTION_NONE, MaybeUninit::<anyring_step>::uninit());
    unsafe {
        let mut asked = take(|out, error| anyring_call_new(router.handle(), false, out, error))?;
        let key = Key::new(key).raw;
        call(|error| anyring_call_add(Some(&mut asked), ANYRING_EFFECT_SIGNAL, &key, 1, error))?;
        check(anyring_call_next(Some(&mut asked), now, &raw mut action, step.as_mut_ptr()))?;
        if action != ANYRING_ACTION_NONE {
            return Ok(Ok(step.assume_init().server));
        }
        take_text(|out, error| anyring_call_failure_message(Some(&asked), 0, out, error)).map(Err)
    }
}

/// The host and port behind a name, or a socket's path and no port.
pub fn address(name: &str, default_port: u16) -> Result<(String, Option<u16>)> {
    let (name, mut port) = (c_text(name)?, -1);
    let host = take_text(|out, error| unsafe {
        anyring_address(name.as_ptr(), default_port, out, &raw mut port, error)
    })?;
    Ok((host, port.try_into().ok()))
}

/// How to reach the Redis server behind a name, as JSON.
pub fn redis_endpoint_json(name: &str) -> Result<String> {
    let name = c_text(name)?;
    take_text(|out, error| unsafe { anyring_redis_endpoint_json(name.as_ptr(), out, error) })
}
