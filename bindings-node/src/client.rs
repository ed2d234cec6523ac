//! A client's servers and their health.

use anyring::safe::Ring;
use anyring::safe::client::{self, Router, Settings};
use napi::bindgen_prelude::*;
use napi_derive::napi;

use crate::errors::Throw;
use crate::handles::{Held, NewHandle};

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

#[napi(catch_unwind)]
fn router_metrics_json(env: &Env, router: Held<Router>) -> Result<String> {
    router.metrics_json().throw(env)
}

#[napi(catch_unwind)]
fn router_hot_keys_json(env: &Env, router: Held<Router>, count: u32) -> Result<String> {
    router.hot_keys_json(count as usize).throw(env)
}

#[napi(catch_unwind)]
fn router_prometheus(
    env: &Env,
    router: Held<Router>,
    labels: Vec<(String, String)>,
) -> Result<String> {
    router.prometheus(&labels).throw(env)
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
fn redis_endpoint_json(env: &Env, name: String) -> Result<String> {
    client::redis_endpoint_json(&name).throw(env)
}
