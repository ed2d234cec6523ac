//! Single keys. `get(ring, key)`, the hot call, is a bare callback: napi's wrapper costs as much
//! as a lookup.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ptr::null_mut;

use anyring::safe::Ring;
use napi::bindgen_prelude::*;
use napi::{check_status, sys};
use napi_derive::napi;

use crate::arguments::lone_surrogate;
use crate::handles::Held;

/// The longest string, in code units, that `lib/keys.js` passes as it is.
const SHORT_TEXT: usize = 256;

/// Calls `read` with the bytes of a short string or a `Uint8Array`.
#[inline(always)]
pub fn with_key<T>(env: &Env, key: Unknown, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
    // V8 copies UTF-16 much faster than it encodes UTF-8, and leaves a lone surrogate visible.
    let (mut units, mut len) = ([MaybeUninit::<u16>::uninit(); SHORT_TEXT + 1], 0);
    // SAFETY: Node writes no more than the room that it is given, and says how much that was.
    let units: &[u16] = unsafe {
        let (out, room) = (units.as_mut_ptr().cast(), units.len());
        if sys::napi_get_value_string_utf16(env.raw(), key.raw(), out, room, &raw mut len)
            != sys::Status::napi_ok
        {
            return <&[u8]>::from_unknown(key).map(read);
        }
        std::slice::from_raw_parts(out, len)
    };
    let (mut ascii, mut all_bits) = ([0; SHORT_TEXT], 0);
    for (byte, &unit) in ascii.iter_mut().zip(units) {
        *byte = unit as u8;
        all_bits |= unit;
    }
    if all_bits < 0x80 {
        return Ok(read(&ascii[..len]));
    }
    let text = String::from_utf16(units).map_err(|_| lone_surrogate(env, "a key"))?;
    Ok(read(text.as_bytes()))
}

#[napi(module_exports)]
fn export(mut exports: Object, env: Env) -> Result<()> {
    exports.set("get", env.create_function::<(), u32>("get", callback)?)
}

unsafe extern "C" fn callback(
    env: sys::napi_env,
    call: sys::napi_callback_info,
) -> sys::napi_value {
    // SAFETY: Node passes a live environment and call.
    unsafe {
        get(env, call).unwrap_or_else(|error| {
            JsError::from(error).throw_into(env);
            null_mut()
        })
    }
}

#[inline]
unsafe fn get(env: sys::napi_env, call: sys::napi_callback_info) -> Result<sys::napi_value> {
    let (mut arguments, mut count) = ([null_mut(); 2], 2);
    // SAFETY: Node writes exactly `count` values, which live until the call returns.
    unsafe {
        let (out, none) = (arguments.as_mut_ptr(), null_mut());
        check_status!(sys::napi_get_cb_info(env, call, &raw mut count, out, none, null_mut()))?;
        let ring = Held::<Ring>::from_napi_value(env, arguments[0])?;
        let key = Unknown::from_raw_unchecked(env, arguments[1]);
        u32::to_napi_value(env, with_key(&Env::from_raw(env), key, |key| ring.get(key))?)
    }
}
