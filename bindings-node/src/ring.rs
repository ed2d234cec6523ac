//! Building rings and describing them.

use anyring::safe::arguments::{self, real, text};
use anyring::safe::{self, Builder, Ring};
use napi::bindgen_prelude::*;
use napi_derive::napi;

use crate::arguments::{Given, option_texts};
use crate::errors::Throw;
use crate::handles::{Held, NewHandle};
use crate::lookup::Indices;

/// A `Float64Array` to write to.
type Shares<'a> = &'a mut [f64];

pub fn handle(env: &Env, ring: safe::Result<Ring>) -> Result<NewHandle> {
    ring.throw(env).map(|ring| NewHandle::weighing(ring.heap_bytes(), ring))
}

pub fn builder(env: &Env, scheme: Unknown, options: Unknown) -> Result<Builder> {
    let mut builder = Builder::new(&text("the scheme", &Given(env, scheme))?).throw(env)?;
    for (name, value) in option_texts(env, options)? {
        builder.set_option(&name, &value).throw(env)?;
    }
    Ok(builder)
}

#[napi(catch_unwind)]
fn build(env: &Env, scheme: Unknown, nodes: Unknown, options: Unknown) -> Result<NewHandle> {
    let mut builder = builder(env, scheme, options)?;
    arguments::add_nodes(&mut builder, &Given(env, nodes))?;
    handle(env, builder.build())
}

#[napi(catch_unwind)]
fn parse(env: &Env, scheme: Unknown, list: String, options: Unknown) -> Result<NewHandle> {
    handle(env, builder(env, scheme, options)?.parse(&list))
}

#[napi(catch_unwind)]
fn from_json(env: &Env, json: String) -> Result<NewHandle> {
    handle(env, Ring::from_json(&json))
}

#[napi(catch_unwind)]
fn with_down(env: &Env, ring: Held<Ring>, names: Unknown) -> Result<NewHandle> {
    handle(env, ring.with_down(&arguments::names(&Given(env, names))?))
}

#[napi(catch_unwind)]
fn with_removed(env: &Env, ring: Held<Ring>, names: Unknown) -> Result<NewHandle> {
    handle(env, ring.with_removed(&arguments::names(&Given(env, names))?))
}

#[napi(catch_unwind)]
fn with_added(env: &Env, ring: Held<Ring>, nodes: Unknown) -> Result<NewHandle> {
    handle(env, ring.with_added(&arguments::nodes(&Given(env, nodes))?))
}

#[napi(catch_unwind)]
fn with_weight(env: &Env, ring: Held<Ring>, name: Unknown, weight: Unknown) -> Result<NewHandle> {
    let name = text("a node's name", &Given(env, name))?;
    handle(env, ring.with_weight(&name, real("a weight", &Given(env, weight))?))
}

#[napi(catch_unwind)]
fn scheme(env: &Env, ring: Held<Ring>) -> Result<String> {
    ring.scheme().throw(env)
}

#[napi(catch_unwind)]
fn down(env: &Env, ring: Held<Ring>) -> Result<Vec<u32>> {
    ring.down().throw(env)
}

#[napi(catch_unwind)]
fn node_count(ring: Held<Ring>) -> u32 {
    ring.node_count() as u32
}

#[napi(catch_unwind)]
fn node_name(ring: Held<Ring>, index: u32) -> Option<String> {
    ring.name(index).map(String::from)
}

#[napi(catch_unwind)]
fn contains(ring: Held<Ring>, name: String) -> bool {
    ring.contains(&name)
}

#[napi(catch_unwind)]
fn indices_in(env: &Env, ring: Held<Ring>, other: Held<Ring>, out: Indices) -> Result<()> {
    ring.indices_in(&other, out).throw(env)
}

#[napi(catch_unwind)]
fn to_json(env: &Env, ring: Held<Ring>) -> Result<String> {
    ring.to_json().throw(env)
}

#[napi(catch_unwind)]
fn fingerprint(env: &Env, ring: Held<Ring>) -> Result<String> {
    ring.fingerprint().throw(env)
}

/// Each name followed by a NUL, which none holds. JavaScript splits one string much faster than
/// Node-API makes many.
#[napi(catch_unwind)]
fn joined_names(ring: Held<Ring>) -> String {
    ring.names().flat_map(|name| [name, "\0"]).collect()
}

#[napi(catch_unwind)]
fn equal(ring: Held<Ring>, other: Held<Ring>) -> bool {
    *ring == *other
}

#[napi(catch_unwind)]
fn shares(env: &Env, ring: Held<Ring>, out: Shares) -> Result<()> {
    out.iter_mut().zip(ring.shares().throw(env)?).for_each(|(out, share)| *out = share);
    Ok(())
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
fn identify(
    env: &Env,
    observed: Vec<(Uint8Array, bool, Unknown)>,
    nodes: Unknown,
    other_names: Vec<(Unknown, Unknown)>,
) -> Result<(String, Vec<NewHandle>)> {
    let name = |node| text("a node's name", &Given(env, node));
    let observed = (observed.into_iter())
        .map(|(key, is_integer, node)| Ok((key.to_vec(), is_integer, name(node)?)))
        .collect::<Result<Vec<_>>>()?;
    let (nodes, mut pairs) = (arguments::nodes(&Given(env, nodes))?, Vec::new());
    for (node, others) in other_names {
        let (node, others) = (name(node)?, arguments::names(&Given(env, others))?);
        pairs.extend(others.into_iter().map(|other| (node.clone(), other)));
    }
    let (report, rings) = safe::identify(&observed, &nodes, &pairs).throw(env)?;
    Ok((report, rings.into_iter().map(|ring| handle(env, Ok(ring))).collect::<Result<_>>()?))
}
