//! The memcached client under memjs and npm memcached.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use anyring::safe::Ring;
use anyring::safe::client::{Router, Settings};
use anyring::safe::engine::{Client, Engine, Item, Options, Request, VERBS};
use anyring::*;
use napi::bindgen_prelude::*;
use napi_derive::napi;

use crate::engine::Driven;
use crate::errors::Throw;
use crate::handles::{Held, NewHandle};

/// In place of the id of a call that was not made.
const NO_CALL: u32 = u32::MAX;

pub struct Memcached {
    pub client: Rc<Client>,
    router: Router,
}

impl Memcached {
    pub fn handle(env: &Env, client: Client) -> Result<NewHandle> {
        let router = client.router().throw(env)?;
        Ok(NewHandle::new(Self { client: Rc::new(client), router }))
    }
}

/// An array to write to. Spelled out, the macro would take it for an instance of a class.
type Ids<'a> = &'a mut [u32];

#[napi(catch_unwind)]
fn memcached_constants() -> HashMap<&'static str, u32> {
    let own = [
        ("TEXT_PROTOCOL", ANYRING_PROTOCOL_MEMCACHED),
        ("BINARY_PROTOCOL", ANYRING_PROTOCOL_MEMCACHED_BINARY),
        ("READER_NPM_MEMCACHED", ANYRING_READER_NPM_MEMCACHED),
        ("NO_CALL", NO_CALL),
    ];
    own.into_iter().chain(VERBS).collect()
}

#[napi(object)]
pub struct MemcachedSettings {
    pub protocol: u32,
    pub failover: Option<bool>,
    pub prefix: Option<String>,
    pub timeout: Option<f64>,
    pub connect_timeout: Option<f64>,
    pub idle_timeout: Option<f64>,
    pub max_connections: Option<u32>,
    pub dead_time: Option<f64>,
    pub retry_attempts: Option<u32>,
    pub retry_time: Option<f64>,
    pub username: Option<String>,
    pub password: Option<String>,
}

#[napi(catch_unwind)]
fn memcached_new(env: &Env, ring: Held<Ring>, given: MemcachedSettings) -> Result<NewHandle> {
    let MemcachedSettings { protocol, failover, timeout, dead_time, .. } = given;
    let [prefix, username, password] = [&given.prefix, &given.username, &given.password]
        .map(|text| text.as_deref().unwrap_or_default().as_bytes());
    let options = Options {
        settings: Settings {
            protocol,
            failover,
            prefix,
            timeout,
            dead_time,
            retry_attempts: given.retry_attempts.unwrap_or_default(),
            retry_time: given.retry_time.unwrap_or_default(),
            ..Settings::default()
        },
        adapt: true,
        username,
        password,
        connect_timeout: given.connect_timeout.unwrap_or_default(),
        idle_timeout: given.idle_timeout.unwrap_or_default(),
        max_idle: given.max_connections.unwrap_or_default() as usize,
        ..Options::default()
    };
    Memcached::handle(env, Client::new(&ring, &options).throw(env)?)
}

/// The client's one engine, which also runs its repairs.
#[napi(catch_unwind)]
fn memcached_engine(env: &Env, held: Held<Memcached>, reader: Option<u32>) -> Result<NewHandle> {
    let client = held.client.clone();
    let engine = RefCell::new(Engine::new(&client, true).throw(env)?);
    let next_change = Box::new(move || client.has_changes().then(|| client.next_change())?);
    Ok(NewHandle::new(Driven { engine, next_change, reader }))
}

#[napi(catch_unwind)]
fn memcached_set_servers(
    env: &Env,
    held: Held<Memcached>,
    ring: Held<Ring>,
    adapt: bool,
    previous: Option<Held<Ring>>,
    adapt_previous: bool,
) -> Result<()> {
    let previous = previous.as_deref().map(|previous| (previous, adapt_previous));
    held.client.set_servers((&ring, adapt), previous).throw(env)
}

#[napi(catch_unwind)]
fn memcached_set_login(
    env: &Env,
    held: Held<Memcached>,
    name: String,
    username: String,
    password: String,
) -> Result<()> {
    held.client.set_login(&name, username.as_bytes(), password.as_bytes()).throw(env)
}

#[napi(catch_unwind)]
fn memcached_router(env: &Env, held: Held<Memcached>) -> Result<NewHandle> {
    held.client.router().throw(env).map(NewHandle::new)
}

#[napi(catch_unwind)]
fn memcached_ring(env: &Env, held: Held<Memcached>) -> Result<NewHandle> {
    held.router.ring().throw(env).map(NewHandle::new)
}

#[napi(catch_unwind)]
fn memcached_version(held: Held<Memcached>) -> f64 {
    held.router.version() as f64
}

#[napi(catch_unwind)]
fn memcached_members(env: &Env, held: Held<Memcached>) -> Result<Vec<(u32, String)>> {
    let member = |id| Ok((id, held.router.name(id, false).throw(env)?));
    held.router.members().into_iter().map(member).collect()
}

#[napi(catch_unwind)]
fn memcached_health(env: &Env, held: Held<Memcached>, server: u32) -> Result<(bool, f64, f64)> {
    let health = held.router.health(server).throw(env)?;
    Ok((health.up, health.failures as f64, health.hints as f64))
}

#[napi(catch_unwind)]
fn memcached_stored_key(env: &Env, held: Held<Memcached>, key: String) -> Result<String> {
    Ok(String::from_utf8_lossy(&held.router.stored_key(key.as_bytes()).throw(env)?).into())
}

/// The host and port, or the socket's path, of the server that a key goes to now.
#[napi(catch_unwind)]
fn memcached_address_of(
    env: &Env,
    held: Held<Memcached>,
    key: &[u8],
    default_port: u16,
) -> Result<Option<(String, Option<u16>)>> {
    let Some(server) = held.router.server_of(key) else { return Ok(None) };
    let name = held.router.name(server, false).throw(env)?;
    anyring::safe::client::address(&name, default_port).throw(env).map(Some)
}

/// Makes a call of each request that `lib/clients/engine/requests.js` has written, and puts its id
/// in `ids`. Gives the reason for each that was refused, if any was. The last item's value may be
/// given apart.
#[napi(catch_unwind)]
fn memcached_submit(
    driven: Held<Driven>,
    requests: &[u8],
    length: u32,
    ids: Ids,
    last_value: Option<&[u8]>,
) -> Option<Vec<String>> {
    let (mut engine, mut unread) =
        (driven.engine.borrow_mut(), Unread(&requests[..length as usize]));
    let (mut items, mut refusals) = (Vec::new(), Vec::new());
    for id in ids {
        if unread.0.is_empty() {
            break;
        }
        let (verb, count, has_initial) = (unread.word(), unread.word(), unread.word() != 0);
        let expiry = f64::from_le_bytes(unread.array()) as i64;
        let initial = has_initial.then(|| unread.number());
        items.clear();
        items.extend((0..count).map(|_| unread.item(last_value)));
        let request = Request { verb, items: &items, expiry, initial, no_reply: false };
        *id = engine.submit(request).unwrap_or_else(|error| {
            refusals.push(error.message);
            NO_CALL
        });
    }
    (!refusals.is_empty()).then_some(refusals)
}

/// What is left of the requests. Their numbers have the low byte first.
struct Unread<'a>(&'a [u8]);

impl<'a> Unread<'a> {
    fn item(&mut self, last_value: Option<&'a [u8]>) -> Item<'a> {
        let (flags, number, key, value) = (self.word(), self.number(), self.bytes(), self.bytes());
        Item::new(key, last_value.filter(|_| self.0.is_empty()).unwrap_or(value), flags, number)
    }

    fn array<const N: usize>(&mut self) -> [u8; N] {
        let (array, rest) = self.0.split_first_chunk().expect("requests are whole");
        self.0 = rest;
        *array
    }

    fn word(&mut self) -> u32 {
        u32::from_le_bytes(self.array())
    }

    fn number(&mut self) -> u64 {
        u64::from_le_bytes(self.array())
    }

    fn bytes(&mut self) -> &'a [u8] {
        let length = self.word() as usize;
        self.0.split_off(..length).expect("requests are whole")
    }
}
