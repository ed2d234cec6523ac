//! Building rings and describing them.

use anyring::safe::{self, Builder, Ring};
use napi::bindgen_prelude::*;
use napi_derive::napi;

use crate::errors::Throw;
use crate::handles::{Held, NewHandle};

/// A name, a weight, and further fields as text.
type NodeEntry = (String, f64, Vec<(String, String)>);

fn handle(env: &Env, ring: safe::Result<Ring>) -> Result<NewHandle> {
    ring.throw(env).map(|ring| NewHandle::weighing(ring.heap_bytes(), ring))
}

fn builder(
    scheme: &str,
    nodes: &[NodeEntry],
    options: &[(String, String)],
) -> safe::Result<Builder> {
    let mut builder = Builder::new(scheme)?;
    options.iter().try_for_each(|(name, value)| builder.set_option(name, value))?;
    for (name, weight, fields) in nodes {
        builder.add_node(name, *weight)?;
        fields.iter().try_for_each(|(field, value)| builder.set_node_field(field, value))?;
    }
    Ok(builder)
}

#[napi(catch_unwind)]
fn build(
    env: &Env,
    scheme: String,
    nodes: Vec<NodeEntry>,
    options: Vec<(String, String)>,
) -> Result<NewHandle> {
    handle(env, builder(&scheme, &nodes, &options).and_then(|builder| builder.build()))
}

#[napi(catch_unwind)]
fn parse(
    env: &Env,
    scheme: String,
    list: String,
    options: Vec<(String, String)>,
) -> Result<NewHandle> {
    handle(env, builder(&scheme, &[], &options).and_then(|builder| builder.parse(&list)))
}

#[napi(catch_unwind)]
fn from_json(env: &Env, json: String) -> Result<NewHandle> {
    handle(env, Ring::from_json(&json))
}

#[napi(catch_unwind)]
fn with_down(env: &Env, ring: Held<Ring>, names: Vec<String>) -> Result<NewHandle> {
    handle(env, ring.with_down(&names))
}

#[napi(catch_unwind)]
fn with_removed(env: &Env, ring: Held<Ring>, names: Vec<String>) -> Result<NewHandle> {
    handle(env, ring.with_removed(&names))
}

#[napi(catch_unwind)]
fn with_added(env: &Env, ring: Held<Ring>, nodes: Vec<NodeEntry>) -> Result<NewHandle> {
    handle(env, builder("", &nodes, &[]).and_then(|nodes| ring.with_added(&nodes)))
}

#[napi(catch_unwind)]
fn with_weight(env: &Env, ring: Held<Ring>, name: String, weight: f64) -> Result<NewHandle> {
    handle(env, ring.with_weight(&name, weight))
}

#[napi(catch_unwind)]
fn to_json(env: &Env, ring: Held<Ring>) -> Result<String> {
    ring.to_json().throw(env)
}

#[napi(catch_unwind)]
fn fingerprint(env: &Env, ring: Held<Ring>) -> Result<String> {
    ring.fingerprint().throw(env)
}

#[napi(catch_unwind)]
fn names(ring: Held<Ring>) -> Vec<String> {
    ring.names().map(String::from).collect()
}

#[napi(catch_unwind)]
fn equal(ring: Held<Ring>, other: Held<Ring>) -> bool {
    *ring == *other
}

#[napi(catch_unwind)]
fn shares(env: &Env, ring: Held<Ring>) -> Result<Vec<f64>> {
    ring.shares().throw(env)
}

#[napi(catch_unwind)]
fn diff_json(env: &Env, old: Held<Ring>, new: Held<Ring>) -> Result<String> {
    old.diff_json(&new).throw(env)
}

#[napi(catch_unwind)]
fn moved_ranges_json(env: &Env, old: Held<Ring>, new: Held<Ring>) -> Result<String> {
    old.moved_ranges_json(&new).throw(env)
}

#[napi(catch_unwind)]
fn schemes_json(env: &Env) -> Result<String> {
    safe::schemes_json().throw(env)
}

#[napi(catch_unwind)]
fn identify_json(
    env: &Env,
    observed: Vec<(Uint8Array, bool, String)>,
    nodes: Vec<NodeEntry>,
    other_names: Vec<(String, String)>,
) -> Result<String> {
    let observed: Vec<_> = observed
        .into_iter()
        .map(|(key, is_integer, node)| (key.to_vec(), is_integer, node))
        .collect();
    builder("", &nodes, &[])
        .and_then(|nodes| safe::identify_json(&observed, &nodes, &other_names))
        .throw(env)
}
