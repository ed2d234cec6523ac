//! Routers and their calls.

use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::ptr::null;

use super::{Key, Result, Ring, c_text, call, check, take, take_text};
use crate::anyring_action::ANYRING_ACTION_NONE;
use crate::anyring_event::ANYRING_EVENT_NONE;
use crate::anyring_reason::{ANYRING_REASON_NO_PART, ANYRING_REASON_NONE};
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

    /// The server to read a key from and the stored key, unless a [`Call`] is needed.
    #[inline]
    pub fn route<'k>(&self, key: &'k [u8]) -> Option<(u32, Cow<'k, [u8]>)> {
        let (anyring_key { data, len }, mut out) = (Key::new(key).raw, MaybeUninit::uninit());
        let server = unsafe { anyring_router_route(self.handle(), data, len, out.as_mut_ptr()) };
        (server != ANYRING_NO_SERVER)
            .then(|| (server, stored(key, unsafe { out.assume_init_ref() })))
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

    /// Takes a server out of use for at least `time`.
    pub fn mark_down(&self, server: u32, time: f64, now: f64) -> Result<()> {
        check(anyring_router_mark_down(self.handle(), server, time, now))
    }

    /// Lets every down server return as soon as it answers.
    pub fn end_waits(&self) -> Result<()> {
        check(anyring_router_end_waits(self.handle()))
    }

    /// For a new child process.
    pub fn forked(&self) -> Result<()> {
        check(anyring_router_forked(self.handle()))
    }
}

/// One request.
pub struct Call(Box<anyring_call>);

// SAFETY: its only pointers lead into data that it owns, and `&self` never writes through them.
unsafe impl Send for Call {}
// SAFETY: as above.
unsafe impl Sync for Call {}

/// One thing to do on one server.
pub struct Step<'a> {
    /// What to do.
    pub action: anyring_action,
    /// Where.
    pub server: u32,
    /// The numbers of the parts to send.
    pub parts: &'a [u32],
    keys: &'a [anyring_key],
    /// Whether its misses must be told.
    pub is_tentative: bool,
    /// The seconds to wait before an exchange.
    pub delay: f64,
}

impl<'a> Step<'a> {
    /// The stored keys of the parts, or the keys to delete.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &'a [u8]> + use<'a> {
        self.keys.iter().map(|key| unsafe { std::slice::from_raw_parts(key.data.cast(), key.len) })
    }

    /// In an exchange, each command's words.
    pub fn commands(&self) -> impl ExactSizeIterator<Item = Vec<&'a [u8]>> + use<'a> {
        let mut words = self.keys();
        self.parts.iter().map(move |&count| words.by_ref().take(count as usize).collect())
    }
}

impl Call {
    /// A call with no parts.
    pub fn new(router: &Router, atomic: bool) -> Result<Self> {
        take(|out, error| unsafe { anyring_call_new(router.handle(), atomic, out, error) })
            .map(Self)
    }

    /// A call that repairs a server.
    pub fn repair(router: &Router, server: u32) -> Result<Self> {
        take(|out, error| unsafe { anyring_call_new_repair(router.handle(), server, out, error) })
            .map(Self)
    }

    /// Adds a part whose keys must share a server.
    pub fn add(&mut self, effect: u32, keys: &[Key]) -> Result<()> {
        call(|error| unsafe {
            anyring_call_add(Some(&mut self.0), effect, keys.as_ptr().cast(), keys.len(), error)
        })
    }

    /// Adds a part that has no key.
    pub fn add_for_server(&mut self, effect: u32, server: u32) -> Result<()> {
        check(anyring_call_add_for_server(Some(&mut self.0), effect, server))
    }

    /// Says that the parts were sent already.
    pub fn resume(&mut self, server: u32) -> Result<()> {
        check(anyring_call_resume(Some(&mut self.0), server))
    }

    /// A step that can begin now.
    pub fn next_step(&mut self, now: f64) -> Result<Option<Step<'_>>> {
        let (mut action, mut step) = (ANYRING_ACTION_NONE, MaybeUninit::uninit());
        unsafe {
            check(anyring_call_next(Some(&mut self.0), now, &raw mut action, step.as_mut_ptr()))?;
            let step: anyring_step = step.assume_init();
            Ok((action != ANYRING_ACTION_NONE).then(|| Step {
                action,
                server: step.server,
                parts: std::slice::from_raw_parts(step.parts, step.part_count),
                keys: std::slice::from_raw_parts(step.keys, step.key_count),
                is_tentative: step.is_tentative,
                delay: step.delay,
            }))
        }
    }

    /// Says that a part may wait for long by design.
    pub fn set_blocking(&mut self) -> Result<()> {
        check(anyring_call_set_blocking(Some(&mut self.0)))
    }

    /// Says which keys of the step that is running on this server had no value.
    pub fn missed(&mut self, server: u32, positions: &[u32]) -> Result<()> {
        let (data, count) = (positions.as_ptr(), positions.len());
        check(unsafe { anyring_call_missed(Some(&mut self.0), server, data, count) })
    }

    /// Gives the replies to an exchange. False if they are garbage.
    pub fn answer(&mut self, server: u32, replies: &[Key]) -> bool {
        let (data, count) = (replies.as_ptr().cast(), replies.len());
        unsafe { anyring_call_answer(Some(&mut self.0), server, data, count) }
    }

    /// Says what came of the step that is running on this server.
    pub fn report(&mut self, server: u32, outcome: u32, now: f64) -> Result<()> {
        check(anyring_call_report(Some(&mut self.0), server, outcome, now))
    }

    /// Each part that was not done, with the reason and the server that it concerns.
    pub fn failures(&self) -> impl Iterator<Item = (u32, anyring_reason, Option<u32>)> {
        let failure = |part: u32| {
            let mut id = ANYRING_NO_SERVER;
            let reason = unsafe { anyring_call_failure(Some(&self.0), part as usize, &raw mut id) };
            let server = Some(id).filter(|&id| id != ANYRING_NO_SERVER);
            (reason != ANYRING_REASON_NO_PART).then_some((part, reason, server))
        };
        (0..).map_while(failure).filter(|&(_, reason, _)| reason != ANYRING_REASON_NONE)
    }

    /// A part's failure in words.
    pub fn message(&self, part: u32) -> Result<String> {
        take_text(|out, error| unsafe {
            anyring_call_failure_message(Some(&self.0), part as usize, out, error)
        })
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

/// The effect of a memcached command.
pub fn memcached_effect(command: &[u8]) -> u32 {
    unsafe { anyring_memcached_effect(command.as_ptr().cast(), command.len()) }
}

/// What a line of the reply to a memcached command is.
#[inline]
pub fn memcached_reply_line(command: &[u8], line: &[u8]) -> i32 {
    unsafe { anyring_memcached_reply_line(Key::new(command).raw, Key::new(line).raw) }
}

/// The bytes and flags in the reply to a `get` of one key. An error is how many more bytes must
/// come, or -1.
#[inline]
pub fn memcached_fetched<'r>(
    key: &[u8],
    reply: &'r [u8],
) -> std::result::Result<Option<(&'r [u8], u32)>, isize> {
    let mut item = anyring_fetched::default();
    match unsafe {
        anyring_memcached_fetched(Key::new(key).raw, Key::new(reply).raw, &raw mut item)
    } {
        0 => Ok(item.is_found.then(|| (&reply[item.start..][..item.len], item.flags))),
        missing => Err(missing),
    }
}

/// What to do with a Redis command, the positions of its keys, and why it goes nowhere if it does.
pub fn redis_plan(
    words: &[Key],
    is_cache: bool,
    info: &[Key],
) -> Result<(anyring_plan, Vec<u32>, Cow<'static, str>)> {
    let (mut plan, mut keys) = (MaybeUninit::<anyring_plan>::uninit(), vec![0; words.len()]);
    unsafe {
        call(|error| {
            let (words, info) =
                ((words.as_ptr().cast(), words.len()), (info.as_ptr().cast(), info.len()));
            let (plan, keys) = (plan.as_mut_ptr(), keys.as_mut_ptr());
            anyring_redis_plan(words.0, words.1, is_cache, info.0, info.1, plan, keys, error)
        })?;
        let plan = plan.assume_init();
        keys.truncate(plan.key_count);
        let objection = std::slice::from_raw_parts(plan.objection.data.cast(), plan.objection.len);
        Ok((plan, keys, String::from_utf8_lossy(objection)))
    }
}
