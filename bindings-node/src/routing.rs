//! Routing on top of a ring.

use anyring::safe::{Balancer, Chord, FlowTable, Lease};
use napi::bindgen_prelude::*;
use napi_derive::napi;

use crate::errors::Throw;
use crate::ring::Handle;

fn unsigned(integer: &BigInt) -> u64 {
    integer.get_u64().1
}

#[napi(catch_unwind)]
fn preference_list(env: &Env, ring: &Handle, key: &[u8], wanted: u32) -> Result<Vec<(u32, u32)>> {
    ring.preference_list(key, wanted as usize).throw(env)
}

#[napi(catch_unwind)]
fn tree_path(
    env: &Env,
    ring: &Handle,
    key: &[u8],
    arity: u32,
    leaf: BigInt,
) -> Result<Vec<(u32, u32)>> {
    let hops = ring.tree_path(key, arity as usize, unsigned(&leaf)).throw(env)?;
    Ok(hops.iter().map(|hop| (hop.position, hop.node)).collect())
}

#[napi(catch_unwind)]
fn assign(
    env: &Env,
    ring: &Handle,
    data: &[u8],
    offsets: &[u32],
    factor: f64,
) -> Result<Uint32Array> {
    let keys = offsets.windows(2).map(|pair| &data[pair[0] as usize..pair[1] as usize]);
    ring.assign(keys, factor).throw(env).map(Into::into)
}

#[napi(catch_unwind)]
fn balancer_new(env: &Env, ring: &Handle, factor: f64) -> Result<External<Balancer>> {
    Balancer::new(ring, factor).throw(env).map(External::new)
}

#[napi(catch_unwind)]
fn balancer_acquire(
    env: &Env,
    balancer: &External<Balancer>,
    key: &[u8],
) -> Result<(External<Lease>, Option<String>)> {
    let lease = balancer.acquire(key).throw(env)?;
    let node = lease.node().map(String::from);
    Ok((External::new(lease), node))
}

#[napi(catch_unwind)]
fn balancer_set_ring(env: &Env, balancer: &External<Balancer>, ring: &Handle) -> Result<()> {
    balancer.set_ring(ring).throw(env)
}

#[napi(catch_unwind)]
fn balancer_loads_json(env: &Env, balancer: &External<Balancer>) -> Result<String> {
    balancer.loads_json().throw(env)
}

#[napi(catch_unwind)]
fn lease_release(env: &Env, lease: &External<Lease>) -> Result<()> {
    lease.release().throw(env)
}

#[napi(catch_unwind)]
fn flow_table_new(env: &Env, ring: &Handle, capacity: u32) -> Result<External<FlowTable>> {
    FlowTable::new(ring, capacity as usize).throw(env).map(External::new)
}

#[napi(catch_unwind)]
fn flow_table_get(table: &External<FlowTable>, key: &[u8]) -> u32 {
    table.get(key)
}

#[napi(catch_unwind)]
fn flow_table_forget(env: &Env, table: &External<FlowTable>, key: &[u8]) -> Result<()> {
    table.forget(key).throw(env)
}

#[napi(catch_unwind)]
fn flow_table_set_ring(env: &Env, table: &External<FlowTable>, ring: &Handle) -> Result<()> {
    table.set_ring(ring).throw(env)
}

#[napi(catch_unwind)]
fn flow_table_count(table: &External<FlowTable>) -> u32 {
    table.count() as u32
}

#[napi(catch_unwind)]
fn chord_new(env: &Env, ids: Vec<BigInt>, bits: u32) -> Result<External<Chord>> {
    Chord::new(&ids.iter().map(unsigned).collect::<Vec<_>>(), bits).throw(env).map(External::new)
}

#[napi(catch_unwind)]
fn chord_successor(env: &Env, chord: &External<Chord>, key: BigInt) -> Result<u64> {
    chord.successor(unsigned(&key)).throw(env)
}

#[napi(catch_unwind)]
fn chord_fingers(env: &Env, chord: &External<Chord>, node: BigInt) -> Result<Vec<u64>> {
    chord.fingers(unsigned(&node)).throw(env)
}

#[napi(catch_unwind)]
fn chord_route(env: &Env, chord: &External<Chord>, start: BigInt, key: BigInt) -> Result<Vec<u64>> {
    chord.route(unsigned(&start), unsigned(&key)).throw(env)
}
