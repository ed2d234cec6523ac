//! PHP's sessions. `lib/clients/sessions.js` carries out the steps that a call asks for.

use std::cell::RefCell;

use anyring::safe::sessions::{Call, Endpoint, Sessions};
use napi::bindgen_prelude::*;
use napi_derive::napi;

use crate::errors::Throw;
use crate::handles::{Held, NewHandle};

type Step<'e> = (&'static str, u32, f64, Option<BufferSlice<'e>>, u32);

#[napi(catch_unwind)]
fn sessions_new(
    env: &Env,
    handler: String,
    path: String,
    ini: Vec<(String, String)>,
    timeout: Option<f64>,
) -> Result<NewHandle> {
    Sessions::new(&handler, &path, &ini, timeout).throw(env).map(NewHandle::new)
}

#[napi(catch_unwind)]
fn sessions_codec(env: &Env, sessions: Held<Sessions>) -> Result<NewHandle> {
    sessions.codec().throw(env).map(NewHandle::new)
}

#[napi(catch_unwind)]
fn sessions_endpoints(env: &Env, sessions: Held<Sessions>) -> Result<Vec<Endpoint>> {
    sessions.endpoints().throw(env)
}

#[napi(catch_unwind)]
fn sessions_health(env: &Env, sessions: Held<Sessions>, server: u32) -> Result<(bool, f64, f64)> {
    let health = sessions.health(server).throw(env)?;
    Ok((health.up, health.failures as f64, health.hints as f64))
}

#[napi(catch_unwind)]
fn session_call_new(
    env: &Env,
    sessions: Held<Sessions>,
    request: String,
    id: &[u8],
    server: u32,
    unix_time: f64,
) -> Result<NewHandle> {
    sessions.call(&request, id, server, unix_time).throw(env).map(RefCell::new).map(NewHandle::new)
}

#[napi(catch_unwind)]
fn session_call_resume<'e>(
    env: &'e Env,
    call: Held<RefCell<Call>>,
    event: String,
    data: &[u8],
    flags: u32,
    now: f64,
) -> Result<Step<'e>> {
    let mut call = call.borrow_mut();
    let (step, server, seconds, data, flags) = call.resume(&event, data, flags, now).throw(env)?;
    let data = (!data.is_empty()).then(|| BufferSlice::copy_from(env, data)).transpose()?;
    Ok((step, server, seconds, data, flags))
}
