//! Asking a ring about keys.
//!
//! Answers go into arrays that JavaScript made. One that Rust made would need a finalizer, and
//! those wait for the event loop.

use std::mem::MaybeUninit;

use anyring::safe::{Batch, Ring};
use napi::bindgen_prelude::*;
use napi::{check_status, sys};
use napi_derive::napi;

use crate::errors::Throw;
use crate::handles::Held;

/// Room for the UTF-8 of the 256 code units that `lib/keys.js` allows, and a NUL.
const SHORT_TEXT_BYTES: usize = 3 * 256 + 1;

/// A `Uint32Array` to write to. Spelled out, the macro would take it for an instance of a class.
type Indices<'a> = &'a mut [u32];

/// The hot call. It copies the key to the stack in one pass, where `String` takes two and allocates.
#[napi(catch_unwind)]
#[allow(unsafe_code)]
fn get_short_text(env: &Env, ring: Held<Ring>, key: Unknown) -> Result<u32> {
    let (mut text, mut len) = ([MaybeUninit::<u8>::uninit(); SHORT_TEXT_BYTES], 0);
    // SAFETY: Node writes no more than the size that it is given, and says how much that was.
    unsafe {
        let text = text.as_mut_ptr();
        check_status!(sys::napi_get_value_string_utf8(
            env.raw(),
            key.raw(),
            text.cast(),
            SHORT_TEXT_BYTES,
            &raw mut len
        ))?;
        Ok(ring.get(std::slice::from_raw_parts(text.cast(), len)))
    }
}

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
