//! Addresses, and what memcached's commands and replies mean.

use std::ffi::{c_char, c_void};

use anyring_cache::memcached::{self, Line};
use anyring_cache::{Address, RedisEndpoint};

use super::call::{ANYRING_EFFECT_UPDATE, effect_number};
use crate::boundary::{bytes, give_text, text, value_or, write};
use crate::{anyring_error, anyring_key, anyring_status};

/// The reply ends with this line.
pub const ANYRING_LINE_LAST: i32 = -1;
/// More lines follow.
pub const ANYRING_LINE_MORE: i32 = -2;
/// The server refused the command, and the reply ends here.
pub const ANYRING_LINE_REFUSAL: i32 = -3;
/// No memcached answers the command so. Close the connection.
pub const ANYRING_LINE_GARBAGE: i32 = -4;
/// An empty line follows, and more. The key counts as missing: `anyring migrate` is moving it.
pub const ANYRING_LINE_PLACEHOLDER: i32 = -5;
/// The flags of such an item. A client of the binary protocol must look for them itself.
pub const ANYRING_PLACEHOLDER_FLAGS: u32 = 0x616e_7972;
const _: () = assert!(ANYRING_PLACEHOLDER_FLAGS == memcached::PLACEHOLDER_FLAGS);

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

/// How to reach the Redis server behind a node's name, which may be a URL: a JSON object with
/// "path", or "host" and "port", and any of "tls", "username", "password" and "db" that it gives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_redis_endpoint_json(
    name: *const c_char,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give_text(out, error, || Ok(RedisEndpoint::parse(text(name)?)?.to_json())) }
}

/// The ANYRING_EFFECT_ of a memcached command, by its name in the text protocol.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_memcached_effect(command: *const c_void, len: usize) -> u32 {
    value_or(ANYRING_EFFECT_UPDATE, || {
        Ok(effect_number(memcached::effect(unsafe { bytes(command, len) }?)))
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
            Line::Placeholder => ANYRING_LINE_PLACEHOLDER,
            Line::Last => ANYRING_LINE_LAST,
            Line::More => ANYRING_LINE_MORE,
            Line::Refusal => ANYRING_LINE_REFUSAL,
            Line::Garbage => ANYRING_LINE_GARBAGE,
        })
    })
}
