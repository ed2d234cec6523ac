//! What the client adapters ask of the C layer.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;

use anyring::anyring_action::*;
use anyring::anyring_event::*;
use anyring::anyring_merge::*;
use anyring::anyring_reason::*;
use anyring::anyring_spread::*;
use anyring::safe::client::{self, Router, Settings};
use anyring::safe::{Key, Ring};
use anyring::*;
use napi::bindgen_prelude::*;
use napi_derive::napi;

use crate::errors::Throw;
use crate::handles::{Held, NewHandle};

type Call = RefCell<client::Call>;
type GivenKey<'a> = Either<String, &'a [u8]>;
/// Text where it is UTF-8, which costs far less to make than a Buffer.
type StoredKey = Either<String, Buffer>;

fn bytes<'a>(key: &'a GivenKey) -> &'a [u8] {
    match key {
        Either::A(text) => text.as_bytes(),
        Either::B(bytes) => bytes,
    }
}

fn key_list<'a>(keys: &'a [GivenKey]) -> Vec<Key<'a>> {
    keys.iter().map(|key| Key::new(bytes(key))).collect()
}

fn stored(key: &[u8]) -> StoredKey {
    String::from_utf8(key.into())
        .map_or_else(|error| Either::B(error.into_bytes().into()), Either::A)
}

#[napi(catch_unwind)]
fn router_constants() -> HashMap<&'static str, i32> {
    HashMap::from([
        ("MEMCACHED", ANYRING_PROTOCOL_MEMCACHED as i32),
        ("MEMCACHED_BINARY", ANYRING_PROTOCOL_MEMCACHED_BINARY as i32),
        ("READ", ANYRING_EFFECT_READ as i32),
        ("REDIS", ANYRING_PROTOCOL_REDIS as i32),
        ("SIGNAL", ANYRING_EFFECT_SIGNAL as i32),
        ("EXCHANGE", ANYRING_ACTION_EXCHANGE as i32),
        ("SEND", ANYRING_ACTION_SEND as i32),
        ("PROBE", ANYRING_ACTION_PROBE as i32),
        ("DONE", ANYRING_OUTCOME_DONE as i32),
        ("REFUSED", ANYRING_OUTCOME_REFUSED as i32),
        ("UNSENT", ANYRING_OUTCOME_UNSENT as i32),
        ("LOST", ANYRING_OUTCOME_LOST as i32),
        ("EVENT_UP", ANYRING_EVENT_UP as i32),
        ("EVENT_NEEDS_REPAIR", ANYRING_EVENT_NEEDS_REPAIR as i32),
        ("REASON_REFUSED", ANYRING_REASON_REFUSED as i32),
        ("REASON_UNKNOWN", ANYRING_REASON_UNKNOWN as i32),
        ("REASON_DOWN", ANYRING_REASON_DOWN as i32),
        ("REASON_SPANS", ANYRING_REASON_SPANS as i32),
        ("TOGETHER", ANYRING_SPREAD_TOGETHER as i32),
        ("EVERYWHERE", ANYRING_SPREAD_EVERYWHERE as i32),
        ("UNKNOWN", ANYRING_SPREAD_UNKNOWN as i32),
        ("MERGE_LAST", ANYRING_MERGE_LAST as i32),
        ("MERGE_SUM", ANYRING_MERGE_SUM as i32),
        ("MERGE_JOIN", ANYRING_MERGE_JOIN as i32),
        ("MERGE_ITEMS", ANYRING_MERGE_ITEMS as i32),
        ("LINE_PLACEHOLDER", ANYRING_LINE_PLACEHOLDER),
        ("PLACEHOLDER_FLAGS", ANYRING_PLACEHOLDER_FLAGS as i32),
        ("LINE_MORE", ANYRING_LINE_MORE),
        ("LINE_REFUSAL", ANYRING_LINE_REFUSAL),
        ("LINE_GARBAGE", ANYRING_LINE_GARBAGE),
    ])
}

#[napi(object)]
pub struct RouterSettings {
    pub protocol: u32,
    pub failover: Option<bool>,
    pub prefix: Option<String>,
    pub hash_tag: Option<String>,
    pub timeout: Option<f64>,
    pub dead_time: Option<f64>,
}

#[napi(catch_unwind)]
fn router_new(
    env: &Env,
    ring: Held<Ring>,
    adapt: bool,
    given: RouterSettings,
) -> Result<NewHandle> {
    let RouterSettings { protocol, failover, ref prefix, ref hash_tag, timeout, dead_time } = given;
    let hash_tag = hash_tag.as_deref();
    let prefix = prefix.as_deref().unwrap_or_default().as_bytes();
    let settings = Settings {
        protocol,
        failover,
        prefix,
        hash_tag,
        timeout,
        dead_time,
        ..Settings::default()
    };
    Router::new(&ring, adapt, &settings).throw(env).map(NewHandle::new)
}

#[napi(catch_unwind)]
fn router_set_servers(
    env: &Env,
    router: Held<Router>,
    ring: Held<Ring>,
    adapt: bool,
    previous: Option<Held<Ring>>,
    adapt_previous: bool,
    now: f64,
) -> Result<()> {
    let previous = previous.as_deref().map(|previous| (previous, adapt_previous));
    router.set_servers((&ring, adapt), previous, now).throw(env)
}

#[napi(catch_unwind)]
fn router_ring(env: &Env, router: Held<Router>) -> Result<NewHandle> {
    router.ring().throw(env).map(NewHandle::new)
}

#[napi(catch_unwind)]
fn router_version(router: Held<Router>) -> f64 {
    router.version() as f64
}

#[napi(catch_unwind)]
fn router_timeout(router: Held<Router>, of_probe: bool) -> f64 {
    router.timeout(of_probe)
}

#[napi(catch_unwind)]
fn router_members(router: Held<Router>) -> Vec<u32> {
    router.members()
}

#[napi(catch_unwind)]
fn router_name(env: &Env, router: Held<Router>, server: u32, masked: bool) -> Result<String> {
    router.name(server, masked).throw(env)
}

#[napi(catch_unwind)]
fn router_health(env: &Env, router: Held<Router>, server: u32) -> Result<(bool, f64, f64)> {
    let health = router.health(server).throw(env)?;
    Ok((health.up, health.failures as f64, health.hints as f64))
}

/// The server alone if the key is stored as it was given, since that is the quickest to return.
#[napi(catch_unwind)]
fn router_route(router: Held<Router>, key: GivenKey) -> Option<Either<u32, (u32, StoredKey)>> {
    router.route(bytes(&key)).map(|(server, key)| match key {
        Cow::Borrowed(_) => Either::A(server),
        Cow::Owned(key) => Either::B((server, stored(&key))),
    })
}

#[napi(catch_unwind)]
fn router_next_event(router: Held<Router>) -> Option<(u32, u32)> {
    router.next_event().map(|(event, server)| (event as u32, server))
}

#[napi(catch_unwind)]
fn router_repair_delay(router: Held<Router>, server: u32) -> Option<f64> {
    router.repair_delay(server)
}

#[napi(catch_unwind)]
fn call_new(env: &Env, router: Held<Router>, atomic: bool, blocks: bool) -> Result<NewHandle> {
    let mut call = client::Call::new(&router, atomic).throw(env)?;
    if blocks {
        call.set_blocking().throw(env)?;
    }
    Ok(NewHandle::new(Call::new(call)))
}

/// Each server's id is a part. So is each key, unless they are one part `together`.
#[napi(catch_unwind)]
fn call_add(
    env: &Env,
    call: Held<Call>,
    effect: u32,
    keys: Vec<GivenKey>,
    together: bool,
    servers: Vec<u32>,
) -> Result<()> {
    let (mut call, keys) = (call.borrow_mut(), key_list(&keys));
    let mut parts = keys.chunks(if together { usize::MAX } else { 1 });
    parts.try_for_each(|keys| call.add(effect, keys)).throw(env)?;
    servers.into_iter().try_for_each(|server| call.add_for_server(effect, server)).throw(env)
}

#[napi(catch_unwind)]
fn call_new_repair(env: &Env, router: Held<Router>, server: u32) -> Result<NewHandle> {
    client::Call::repair(&router, server).throw(env).map(Call::new).map(NewHandle::new)
}

#[napi(catch_unwind)]
fn call_resume(env: &Env, call: Held<Call>, server: u32) -> Result<()> {
    call.borrow_mut().resume(server).throw(env)
}

type Step = (u32, u32, Vec<u32>, Either<Vec<StoredKey>, Vec<Vec<StoredKey>>>, bool, f64);

#[napi(catch_unwind)]
fn call_next(env: &Env, call: Held<Call>, now: f64) -> Result<Option<Step>> {
    Ok(call.borrow_mut().next_step(now).throw(env)?.map(|step| {
        let words = |command: Vec<&[u8]>| command.into_iter().map(stored).collect();
        let keys = match step.action {
            ANYRING_ACTION_EXCHANGE => Either::B(step.commands().map(words).collect()),
            _ => Either::A(step.keys().map(stored).collect()),
        };
        (step.action as u32, step.server, step.parts.into(), keys, step.is_tentative, step.delay)
    }))
}

#[napi(catch_unwind)]
fn call_missed(env: &Env, call: Held<Call>, server: u32, positions: Vec<u32>) -> Result<()> {
    call.borrow_mut().missed(server, &positions).throw(env)
}

#[napi(catch_unwind)]
fn call_answer(call: Held<Call>, server: u32, replies: Vec<GivenKey>) -> bool {
    call.borrow_mut().answer(server, &key_list(&replies))
}

#[napi(catch_unwind)]
fn call_report(env: &Env, call: Held<Call>, server: u32, outcome: u32, now: f64) -> Result<()> {
    call.borrow_mut().report(server, outcome, now).throw(env)
}

#[napi(catch_unwind)]
fn call_failures(call: Held<Call>) -> Vec<(u32, u32, Option<u32>)> {
    call.borrow().failures().map(|(part, reason, server)| (part, reason as u32, server)).collect()
}

#[napi(catch_unwind)]
fn call_message(env: &Env, call: Held<Call>, part: u32) -> Result<String> {
    call.borrow().message(part).throw(env)
}

#[napi(catch_unwind)]
fn address(env: &Env, name: String, default_port: u16) -> Result<(String, Option<u16>)> {
    client::address(&name, default_port).throw(env)
}

#[napi(catch_unwind)]
fn redis_endpoint_json(env: &Env, name: String) -> Result<String> {
    client::redis_endpoint_json(&name).throw(env)
}

#[napi(catch_unwind)]
fn memcached_effect(command: String) -> u32 {
    client::memcached_effect(command.as_bytes())
}

#[napi(catch_unwind)]
fn memcached_reply_line(command: String, line: String) -> i32 {
    client::memcached_reply_line(command.as_bytes(), line.as_bytes())
}

type Plan = (u32, u32, u32, u32, Vec<u32>, f64, u32, bool, bool, String);

#[napi(catch_unwind)]
fn redis_plan(
    env: &Env,
    words: Vec<GivenKey>,
    is_cache: bool,
    info: Vec<GivenKey>,
) -> Result<Plan> {
    let planned = client::redis_plan(&key_list(&words), is_cache, &key_list(&info));
    let (plan, keys, objection) = planned.throw(env)?;
    let anyring_plan { effect, spread, merge, width, block_time, may_skip, is_plain_read, .. } =
        plan;
    let (spread, merge) = (spread as u32, merge as u32);
    Ok((
        effect,
        spread,
        merge,
        width,
        keys,
        block_time,
        plan.wait_position,
        may_skip,
        is_plain_read,
        objection.into(),
    ))
}
