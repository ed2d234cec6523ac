//! PHP's sessions. They have the handle, the engine and the driver of a memcached client.

use std::collections::HashMap;

use anyring::safe::client::Settings;
use anyring::safe::engine::{Client, Item, Options, Request};
use anyring::safe::sessions::{Site, VERBS};
use napi::bindgen_prelude::*;
use napi_derive::napi;

use crate::engine::Driven;
use crate::errors::Throw;
use crate::handles::{Held, NewHandle};
use crate::memcached::Memcached;

#[napi(object)]
pub struct SessionOptions {
    pub previous: Option<String>,
    pub timeout: Option<f64>,
    pub username: Option<String>,
    pub password: Option<String>,
}

#[napi(catch_unwind)]
fn sessions_verbs() -> HashMap<&'static str, u32> {
    VERBS.into()
}

/// The client, and the codec of its sessions.
#[napi(catch_unwind)]
fn sessions_new(
    env: &Env,
    handler: String,
    path: String,
    ini: Vec<(String, String)>,
    given: SessionOptions,
) -> Result<(NewHandle, NewHandle)> {
    let previous = given.previous.as_deref();
    let site = Site { save_handler: &handler, save_path: &path, previous, ini: &ini };
    let [username, password] = [&given.username, &given.password]
        .map(|text| text.as_deref().unwrap_or_default().as_bytes());
    let settings = Settings { timeout: given.timeout, ..Settings::default() };
    let options = Options { settings, username, password, ..Options::default() };
    let client = Client::of_sessions(&site, &options).throw(env)?;
    let codec = NewHandle::new(client.session_codec().throw(env)?);
    Ok((Memcached::handle(env, client)?, codec))
}

/// Makes a call, and gives its id.
#[napi(catch_unwind)]
fn sessions_submit(
    env: &Env,
    driven: Held<Driven>,
    verb: u32,
    id: &[u8],
    data: &[u8],
    flags: u32,
    ticket: i64,
) -> Result<u32> {
    let items = &[Item::new(id, data, flags, ticket as u64)];
    driven.engine.borrow_mut().submit(Request { verb, items, ..Request::default() }).throw(env)
}
