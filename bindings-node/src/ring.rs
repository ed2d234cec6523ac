//! Building rings and asking them.

use anyring::safe::{self, Builder, Ring};
use napi::bindgen_prelude::*;
use napi_derive::napi;

use crate::errors::Throw;

pub type Handle = External<Ring>;
/// A name, a weight, and further fields as text.
type NodeEntry = (String, f64, Vec<(String, String)>);

fn handle(env: &Env, ring: safe::Result<Ring>) -> Result<Handle> {
    let ring = ring.throw(env)?;
    let bytes = ring.heap_bytes();
    Ok(External::new_with_size_hint(ring, bytes))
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
) -> Result<Handle> {
    handle(env, builder(&scheme, &nodes, &options).and_then(|builder| builder.build()))
}

#[napi(catch_unwind)]
fn parse(
    env: &Env,
    scheme: String,
    list: String,
    options: Vec<(String, String)>,
) -> Result<Handle> {
    handle(env, builder(&scheme, &[], &options).and_then(|builder| builder.parse(&list)))
}

#[napi(catch_unwind)]
fn from_json(env: &Env, json: String) -> Result<Handle> {
    handle(env, Ring::from_json(&json))
}

#[napi(catch_unwind)]
fn with_down(env: &Env, ring: &Handle, names: Vec<String>) -> Result<Handle> {
    handle(env, ring.with_down(&names))
}

#[napi(catch_unwind)]
fn with_removed(env: &Env, ring: &Handle, names: Vec<String>) -> Result<Handle> {
    handle(env, ring.with_removed(&names))
}

#[napi(catch_unwind)]
fn with_added(env: &Env, ring: &Handle, nodes: Vec<NodeEntry>) -> Result<Handle> {
    handle(env, builder("", &nodes, &[]).and_then(|nodes| ring.with_added(&nodes)))
}

#[napi(catch_unwind)]
fn with_weight(env: &Env, ring: &Handle, name: String, weight: f64) -> Result<Handle> {
    handle(env, ring.with_weight(&name, weight))
}

#[napi(catch_unwind)]
fn to_json(env: &Env, ring: &Handle) -> Result<String> {
    ring.to_json().throw(env)
}

#[napi(catch_unwind)]
fn fingerprint(env: &Env, ring: &Handle) -> Result<String> {
    ring.fingerprint().throw(env)
}

#[napi(catch_unwind)]
fn names(ring: &Handle) -> Vec<&str> {
    ring.names().collect()
}

#[napi(catch_unwind)]
fn equal(ring: &Handle, other: &Handle) -> bool {
    **ring == **other
}

#[napi(catch_unwind)]
fn takes_integers(ring: &Handle) -> bool {
    ring.takes_integers()
}

#[napi(catch_unwind)]
fn integer_key(ring: &Handle, integer: BigInt) -> Option<Buffer> {
    let (integer, lossless) = integer.get_i128();
    ring.integer_key(integer).filter(|_| lossless).map(|key| key.as_ref().into())
}

#[napi(catch_unwind)]
fn get_text(ring: &Handle, key: String) -> u32 {
    ring.get(key.as_bytes())
}

#[napi(catch_unwind)]
fn get_bytes(ring: &Handle, key: &[u8]) -> u32 {
    ring.get(key)
}

#[napi(catch_unwind)]
fn get_packed(env: &Env, ring: &Handle, data: &[u8], offsets: &[u32]) -> Result<Uint32Array> {
    let mut indices = vec![0; offsets.len().saturating_sub(1)];
    ring.get_packed(data, offsets, &mut indices).throw(env)?;
    Ok(indices.into())
}

#[napi(catch_unwind)]
fn replicas(env: &Env, ring: &Handle, key: &[u8], wanted: u32) -> Result<Vec<u32>> {
    ring.replicas(key, wanted as usize).throw(env)
}

#[napi(catch_unwind)]
fn shares(env: &Env, ring: &Handle) -> Result<Vec<f64>> {
    ring.shares().throw(env)
}

#[napi(catch_unwind)]
fn diff_json(env: &Env, old: &Handle, new: &Handle) -> Result<String> {
    old.diff_json(new).throw(env)
}

#[napi(catch_unwind)]
fn moved_ranges_json(env: &Env, old: &Handle, new: &Handle) -> Result<String> {
    old.moved_ranges_json(new).throw(env)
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
