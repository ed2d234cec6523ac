//! Asking a ring about keys.
//!
//! Answers go into arrays that JavaScript made. One that Rust made would need a finalizer, and
//! those wait for the event loop.

use anyring::safe::arguments::{Argument, Scalar, whole};
use anyring::safe::{Batch, Ring};
use napi::bindgen_prelude::*;
use napi_derive::napi;

use crate::arguments::Given;
use crate::errors::Throw;
use crate::get::with_key;
use crate::handles::Held;

/// A `Uint32Array` to write to. Spelled out, the macro would take it for an instance of a class.
pub type Indices<'a> = &'a mut [u32];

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
    count: u32,
    out: Indices,
) -> Result<()> {
    ring.get_many(Batch::Packed32(data, offsets), &mut out[..count as usize]).throw(env)
}

/// The keys are safe integers.
#[napi(catch_unwind)]
fn get_integers(env: &Env, ring: Held<Ring>, keys: &[f64], count: u32, out: Indices) -> Result<()> {
    let keys: Vec<_> = keys[..count as usize].iter().map(|&key| key as i64).collect();
    ring.get_many(Batch::Signed(&keys), out).throw(env)
}

/// `out` has an entry for each node. Gives how many it wrote.
#[napi(catch_unwind)]
fn replicas(env: &Env, ring: Held<Ring>, key: Unknown, n: Unknown, out: Indices) -> Result<u32> {
    let wanted = out.len().min(whole::<_, u32>("n", &Given(env, n))? as usize);
    let found = with_key(env, key, |key| ring.replicas(key, &mut out[..wanted]).map(<[_]>::len))?;
    found.throw(env).map(|count| count as u32)
}

/// `homes` and `serving` take turns in `out`, which has two entries for each node.
#[napi(catch_unwind)]
fn preference_list(
    env: &Env,
    ring: Held<Ring>,
    key: Unknown,
    n: Unknown,
    out: Indices,
) -> Result<u32> {
    let wanted = whole::<_, u32>("n", &Given(env, n))? as usize;
    let pairs = with_key(env, key, |key| ring.preference_list(key, wanted))?.throw(env)?;
    let rows = out.as_chunks_mut::<2>().0.iter_mut().zip(pairs);
    Ok(rows.map(|(row, pair)| *row = pair.into()).count() as u32)
}

#[napi(catch_unwind)]
fn takes_integers(ring: Held<Ring>) -> bool {
    ring.takes_integers()
}

/// The bytes that an integer stands for, under a scheme that takes integers.
#[napi(catch_unwind)]
fn integer_key(env: &Env, ring: Held<Ring>, integer: Unknown) -> Result<Vec<u8>> {
    if let Scalar::Integer(integer) = Given(env, integer).scalar()?
        && let Some(key) = ring.integer_key(integer)
    {
        return Ok(key.as_ref().into());
    }
    let decimal = integer.coerce_to_string()?.into_utf8()?.into_owned()?;
    ring.check_huge_key(&decimal).throw(env).map(|()| decimal.into())
}
