//! Following a pool's list of servers, for `lib/clients/follower.js`.

use std::cell::RefCell;

use anyring::ANYRING_VERB_LIST_NODES;
use anyring::safe::discovery::Discovery;
use anyring::safe::engine::{Item, Request};
use napi::bindgen_prelude::*;
use napi_derive::napi;

use crate::engine::Driven;
use crate::errors::Throw;
use crate::handles::{Held, NewHandle};
use crate::memcached::Memcached;

type Rules = Held<RefCell<Discovery>>;

#[napi(catch_unwind)]
fn discovery_of_endpoint(
    env: &Env,
    endpoint: String,
    pool: Option<String>,
    interval: Option<f64>,
) -> Result<NewHandle> {
    let discovery = Discovery::elasticache(&endpoint, pool.as_deref(), interval).throw(env)?;
    Ok(NewHandle::new(RefCell::new(discovery)))
}

#[napi(catch_unwind)]
fn discovery_of_name(
    env: &Env,
    name: String,
    port: i64,
    interval: Option<f64>,
) -> Result<NewHandle> {
    Ok(NewHandle::new(RefCell::new(Discovery::dns(&name, port, interval).throw(env)?)))
}

#[napi(catch_unwind)]
fn discovery_delay(rules: Rules) -> f64 {
    rules.borrow().delay()
}

/// Makes the call that asks an endpoint, and gives its id.
#[napi(catch_unwind)]
fn discovery_ask(env: &Env, driven: Held<Driven>, endpoint: String) -> Result<u32> {
    let items = &[Item::new(endpoint.as_bytes(), b"", 0, 0)];
    let request = Request { verb: ANYRING_VERB_LIST_NODES, items, ..Request::default() };
    driven.engine.borrow_mut().submit(request).throw(env)
}

#[napi(catch_unwind)]
fn discovery_read(
    env: &Env,
    rules: Rules,
    answer: String,
    client: Option<Held<Memcached>>,
) -> Result<Option<String>> {
    let client = client.as_ref().map(|held| &*held.client);
    rules.borrow_mut().read(answer.as_bytes(), client).throw(env)
}

#[napi(catch_unwind)]
fn discovery_end(env: &Env, rules: Rules, failure: Option<String>) -> Result<Option<String>> {
    rules.borrow_mut().end(failure.as_deref()).throw(env)
}

#[napi(catch_unwind)]
fn discovery_failure(env: &Env, rules: Rules) -> Result<Option<String>> {
    rules.borrow().failure().throw(env)
}
