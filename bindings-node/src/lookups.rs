//! Asking a ring about keys.
//!
//! Answers go into arrays that JavaScript made. One that Rust made would need a finalizer, and
//! those wait for the event loop.

use anyring::safe::{Batch, Ring};
use napi::bindgen_prelude::*;
use napi_derive::napi;

use crate::errors::Throw;
use crate::handles::Held;

/// A `Uint32Array` to write to. Spelled out, the macro would take it for an instance of a class.
type Indices<'a> = &'a mut [u32];

#[napi(catch_unwind)]
fn get_bytes(ring: Held<Ring>, key: &[u8]) -> u32 {
    ring.get(key)
}

#[napi(catch_unwind)]
fn get_integer(ring: Held<Ring>, key: i64) -> u32 {
    ring.get_integer(key)
}

#[napi(catch_unwind)]
fn get_packed(
    env: &Env,
    ring: Held<Ring>,
    data: &[u8],
    offsets: &[u32],
    out: Indices,
) -> Result<()> {
    ring.get_many(Batch::Packed32(data, offsets), out).throw(env)
}

#[napi(catch_unwind)]
fn replicas(env: &Env, ring: Held<Ring>, key: &[u8], wanted: u32) -> Result<Vec<u32>> {
    ring.replicas(key, wanted as usize).throw(env)
}

#[napi(catch_unwind)]
fn takes_integers(ring: Held<Ring>) -> bool {
    ring.takes_integers()
}

#[napi(catch_unwind)]
fn integer_key(ring: Held<Ring>, integer: BigInt) -> Option<Vec<u8>> {
    let (integer, lossless) = integer.get_i128();
    ring.integer_key(integer).filter(|_| lossless).map(|key| key.as_ref().into())
}
