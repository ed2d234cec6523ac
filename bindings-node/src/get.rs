//! `getShortText(ring, key)`, the hot call, as a bare callback. It copies the key to the stack in
//! one pass, where napi's `String` takes two and allocates.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ptr::null_mut;

use anyring::safe::Ring;
use napi::bindgen_prelude::*;
use napi::{check_status, sys};
use napi_derive::napi;

use crate::handles::Held;

/// Room for the UTF-8 of the 256 code units that `lib/keys.js` allows, and a NUL.
const ROOM: usize = 3 * 256 + 1;

#[napi(module_exports)]
fn export(mut exports: Object, env: Env) -> Result<()> {
    exports.set("getShortText", env.create_function::<(), u32>("getShortText", callback)?)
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
    let (mut key, mut len) = ([MaybeUninit::<u8>::uninit(); ROOM], 0);
    // SAFETY: Node writes no more than the sizes that it is given, and says how much text that was.
    unsafe {
        let (out, key) = (arguments.as_mut_ptr(), key.as_mut_ptr());
        check_status!(sys::napi_get_cb_info(
            env,
            call,
            &raw mut count,
            out,
            null_mut(),
            null_mut()
        ))?;
        check_status!(sys::napi_get_value_string_utf8(
            env,
            arguments[1],
            key.cast(),
            ROOM,
            &raw mut len
        ))?;
        let ring = Held::<Ring>::from_napi_value(env, arguments[0])?;
        u32::to_napi_value(env, ring.get(std::slice::from_raw_parts(key.cast(), len)))
    }
}
