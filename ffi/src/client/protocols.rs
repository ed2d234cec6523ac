//! Addresses, and what memcached's and Redis's commands and replies mean.

use std::ffi::{c_char, c_void};

use anyring_cache::memcached::{self, Line};
use anyring_cache::{Address, Effect, redis};

use super::call::{ANYRING_EFFECT_UPDATE, EFFECTS};
use crate::boundary::{Outcome, bytes, give_text, slice, text, texts, value_or, write};
use crate::{anyring_error, anyring_key, anyring_status};

/// The reply ends with this line.
pub const ANYRING_LINE_LAST: i32 = -1;
/// More lines follow.
pub const ANYRING_LINE_MORE: i32 = -2;
/// The server refused the command, and the reply ends here.
pub const ANYRING_LINE_REFUSAL: i32 = -3;
/// No memcached answers the command so. Close the connection.
pub const ANYRING_LINE_GARBAGE: i32 = -4;

fn number(effect: Effect) -> u32 {
    EFFECTS.iter().position(|&each| each == effect).map_or(ANYRING_EFFECT_UPDATE, |at| at as u32)
}

/// The address behind a node's name: a host and a port, or a socket's path and the port -1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_address(
    name: *const c_char,
    default_port: u16,
    host: *mut *mut c_char,
    port: *mut i32,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give_text(host, error, || match Address::parse(text(name)?, default_port)? {
            Address::Tcp(host, number) => write(port, number.into()).map(|()| host.into()),
            Address::Socket(path) => write(port, -1).map(|()| path.into()),
        })
    }
}

/// The ANYRING_EFFECT_ of a memcached command, by its name in the text protocol.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_memcached_effect(command: *const c_void, len: usize) -> u32 {
    value_or(ANYRING_EFFECT_UPDATE, || {
        Ok(number(memcached::effect(unsafe { bytes(command, len) }?)))
    })
}

/// Judges a line, without its CRLF, of the reply to the named command in the text protocol. It
/// returns an ANYRING_LINE_ value, or from 0 up, the length of the value that follows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_memcached_reply_line(
    command: anyring_key,
    line: anyring_key,
) -> i32 {
    value_or(ANYRING_LINE_GARBAGE, || {
        let (command, line) =
            unsafe { (bytes(command.data, command.len)?, bytes(line.data, line.len)?) };
        Ok(match memcached::reply_line(command, line) {
            Line::Value(length) => length.try_into().unwrap_or(ANYRING_LINE_GARBAGE),
            Line::Last => ANYRING_LINE_LAST,
            Line::More => ANYRING_LINE_MORE,
            Line::Refusal => ANYRING_LINE_REFUSAL,
            Line::Garbage => ANYRING_LINE_GARBAGE,
        })
    })
}

/// The ANYRING_EFFECT_ of a Redis command, from the flags that Redis's COMMAND gives it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_redis_effect(flags: *const *const c_char, count: usize) -> u32 {
    value_or(ANYRING_EFFECT_UPDATE, || Ok(number(redis::effect(unsafe { texts(flags, count) }?))))
}

/// How many seconds a Redis command, given as its words, may block by design. It may be infinity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_redis_block_time(words: *const anyring_key, count: usize) -> f64 {
    value_or(0.0, || {
        let words = unsafe { slice(words, count)?.iter().map(|word| bytes(word.data, word.len)) };
        let time = redis::block_time(&words.collect::<Outcome<Vec<_>>>()?);
        Ok(time.map_or(f64::INFINITY, |time| time.as_secs_f64()))
    })
}
