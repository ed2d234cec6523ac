//! Routing on top of a ring.

use anyring::safe::{Balancer, Chord, FlowTable, Key, Lease, Ring};
use napi::bindgen_prelude::*;
use napi_derive::napi;

use crate::errors::Throw;
use crate::handles::{Held, NewHandle};

fn unsigned(integer: &BigInt) -> u64 {
    integer.get_u64().1
}

#[napi(catch_unwind)]
fn preference_list(
    env: &Env,
    ring: Held<Ring>,
    key: &[u8],
    wanted: u32,
) -> Result<Vec<(u32, u32)>> {
    ring.preference_list(key, wanted as usize).throw(env)
}

#[napi(catch_unwind)]
fn tree_path(
    env: &Env,
    ring: Held<Ring>,
    key: &[u8],
    arity: u32,
    leaf: BigInt,
) -> Result<Vec<(u32, u32)>> {
    let hops = ring.tree_path(key, arity as usize, unsigned(&leaf)).throw(env)?;
    Ok(hops.iter().map(|hop| (hop.position, hop.node)).collect())
}

#[napi(catch_unwind)]
fn assign(env: &Env, ring: Held<Ring>, keys: Vec<&[u8]>, factor: f64) -> Result<Vec<u32>> {
    ring.assign(&keys.into_iter().map(Key::new).collect::<Vec<_>>(), factor).throw(env)
}

#[napi(catch_unwind)]
fn balancer_new(env: &Env, ring: Held<Ring>, factor: f64) -> Result<NewHandle> {
    Balancer::new(&ring, factor).throw(env).map(NewHandle::new)
}

#[napi(catch_unwind)]
fn balancer_acquire(
    env: &Env,
    balancer: Held<Balancer>,
    key: &[u8],
) -> Result<(NewHandle, Option<String>)> {
    let lease = balancer.acquire(key).throw(env)?;
    let node = lease.node().map(String::from);
    Ok((NewHandle::new(lease), node))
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
fn flow_table_new(env: &Env, ring: Held<Ring>, capacity: u32) -> Result<NewHandle> {
    FlowTable::new(&ring, capacity as usize).throw(env).map(NewHandle::new)
}

#[napi(catch_unwind)]
fn flow_table_get(table: Held<FlowTable>, key: &[u8]) -> u32 {
    table.get(key)
}

#[napi(catch_unwind)]
fn flow_table_forget(env: &Env, table: Held<FlowTable>, key: &[u8]) -> Result<()> {
    table.forget(key).throw(env)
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
fn chord_new(env: &Env, ids: Vec<BigInt>, bits: u32) -> Result<NewHandle> {
    Chord::new(&ids.iter().map(unsigned).collect::<Vec<_>>(), bits).throw(env).map(NewHandle::new)
}

#[napi(catch_unwind)]
fn chord_successor(env: &Env, chord: Held<Chord>, key: BigInt) -> Result<u64> {
    chord.successor(unsigned(&key)).throw(env)
}

#[napi(catch_unwind)]
fn chord_fingers(env: &Env, chord: Held<Chord>, node: BigInt) -> Result<Vec<u64>> {
    chord.fingers(unsigned(&node)).throw(env)
}

#[napi(catch_unwind)]
fn chord_route(env: &Env, chord: Held<Chord>, start: BigInt, key: BigInt) -> Result<Vec<u64>> {
    chord.route(unsigned(&start), unsigned(&key)).throw(env)
}
