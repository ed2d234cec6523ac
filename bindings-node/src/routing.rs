//! Routing on top of a ring.

use anyring::safe::arguments::{self, whole};
use anyring::safe::{Balancer, Chord, FlowTable, Key, Lease, Ring};
use napi::bindgen_prelude::*;
use napi_derive::napi;

use crate::arguments::Given;
use crate::errors::Throw;
use crate::get::with_key;
use crate::handles::{Held, NewHandle};
use crate::lookup::Indices;

#[napi(catch_unwind)]
fn tree_path(
    env: &Env,
    ring: Held<Ring>,
    key: Unknown,
    arity: Unknown,
    leaf: Unknown,
) -> Result<Vec<(u32, u32)>> {
    let (arity, leaf) = (whole("arity", &Given(env, arity))?, whole("leaf", &Given(env, leaf))?);
    let hops = with_key(env, key, |key| ring.tree_path(key, arity, leaf))?.throw(env)?;
    Ok(hops.iter().map(|hop| (hop.position, hop.node)).collect())
}

#[napi(catch_unwind)]
fn assign(
    env: &Env,
    ring: Held<Ring>,
    keys: Vec<&[u8]>,
    factor: Unknown,
    out: Indices,
) -> Result<()> {
    let keys: Vec<_> = keys.into_iter().map(Key::new).collect();
    let indices = ring.assign(&keys, arguments::factor(&Given(env, factor))?).throw(env)?;
    out.iter_mut().zip(indices).for_each(|(out, index)| *out = index);
    Ok(())
}

#[napi(catch_unwind)]
fn balancer_new(env: &Env, ring: Held<Ring>, factor: Unknown) -> Result<NewHandle> {
    Balancer::new(&ring, arguments::factor(&Given(env, factor))?).throw(env).map(NewHandle::new)
}

#[napi(catch_unwind)]
fn balancer_acquire(env: &Env, balancer: Held<Balancer>, key: Unknown) -> Result<NewHandle> {
    with_key(env, key, |key| balancer.acquire(key))?.throw(env).map(NewHandle::new)
}

#[napi(catch_unwind)]
fn lease_node(lease: Held<Lease>) -> Option<String> {
    lease.node().map(String::from)
}

#[napi(catch_unwind)]
fn balancer_set_ring(env: &Env, balancer: Held<Balancer>, ring: Held<Ring>) -> Result<()> {
    balancer.set_ring(&ring).throw(env)
}

#[napi(catch_unwind)]
fn balancer_loads_json(env: &Env, balancer: Held<Balancer>) -> Result<String> {
    balancer.loads_json().throw(env)
}

#[napi(catch_unwind)]
fn lease_release(env: &Env, lease: Held<Lease>) -> Result<()> {
    lease.release().throw(env)
}

#[napi(catch_unwind)]
fn flow_table_new(env: &Env, ring: Held<Ring>, capacity: Unknown) -> Result<NewHandle> {
    FlowTable::new(&ring, whole("the capacity", &Given(env, capacity))?)
        .throw(env)
        .map(NewHandle::new)
}

#[napi(catch_unwind)]
fn flow_table_get(env: &Env, table: Held<FlowTable>, key: Unknown) -> Result<u32> {
    with_key(env, key, |key| table.get(key))
}

#[napi(catch_unwind)]
fn flow_table_forget(env: &Env, table: Held<FlowTable>, key: Unknown) -> Result<()> {
    with_key(env, key, |key| table.forget(key))?.throw(env)
}

#[napi(catch_unwind)]
fn flow_table_set_ring(env: &Env, table: Held<FlowTable>, ring: Held<Ring>) -> Result<()> {
    table.set_ring(&ring).throw(env)
}

#[napi(catch_unwind)]
fn flow_table_count(table: Held<FlowTable>) -> u32 {
    table.count() as u32
}

#[napi(catch_unwind)]
fn chord_new(env: &Env, ids: Unknown, bits: Unknown) -> Result<NewHandle> {
    let ids = arguments::ids(&Given(env, ids))?;
    Chord::new(&ids, whole("bits", &Given(env, bits))?).throw(env).map(NewHandle::new)
}

#[napi(catch_unwind)]
fn chord_successor(env: &Env, chord: Held<Chord>, key: Unknown) -> Result<u64> {
    chord.successor(whole("a key", &Given(env, key))?).throw(env)
}

#[napi(catch_unwind)]
fn chord_fingers(env: &Env, chord: Held<Chord>, node: Unknown) -> Result<Vec<u64>> {
    chord.fingers(whole("an id", &Given(env, node))?).throw(env)
}

#[napi(catch_unwind)]
fn chord_route(env: &Env, chord: Held<Chord>, start: Unknown, key: Unknown) -> Result<Vec<u64>> {
    chord.route(whole("an id", &Given(env, start))?, whole("a key", &Given(env, key))?).throw(env)
}
