//! Stops a PHP value before a client that keeps its own format can misread or unpickle it.
//!
//! The flags overlap: 1 marks a pickle, an integer of php-memcached and an array of php-memcache.

use std::ffi::CStr;

use super::flags::{MEMCACHE, MEMCACHED};

// The flags of python-memcached, and of pymemcache's pickle serde.
const BYTES: u32 = 0;
const PICKLE: u32 = 1;
const INTEGER: u32 = 2;
const LONG: u32 = 4;
const COMPRESSED: u32 = 8;
const TEXT: u32 = 16;
/// npm memcached's flag for JSON.
const JSON: u32 = 2;

/// A client that reads values in its own way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// It returns the stored bytes.
    Bytes,
    /// It unpickles, as python-memcached does.
    Pickle,
    /// npm memcached, which reads replies as lines of UTF-8.
    NpmMemcached,
}

impl Reader {
    /// Why this client must not be given the value, or `None` if it may.
    pub fn obstacle(self, data: &[u8], flags: u32) -> Option<&'static CStr> {
        match self {
            Self::Pickle => (!is_pythons(data, flags)).then_some(c"no Python client wrote it"),
            _ if is_compressed(data, flags) => Some(c"it is compressed"),
            Self::Bytes => None,
            Self::NpmMemcached if memchr::memmem::find(data, b"\r\n").is_some() => {
                Some(c"it holds a CRLF")
            }
            Self::NpmMemcached if simdutf8::basic::from_utf8(data).is_err() => {
                Some(c"it is not UTF-8")
            }
            // To php-memcached that flag marks a float, which may be spelled `.5` or `NaN`.
            Self::NpmMemcached if flags == JSON && !is_json(data) => Some(c"it is not JSON"),
            Self::NpmMemcached => None,
        }
    }
}

fn is_pythons(data: &[u8], flags: u32) -> bool {
    match flags {
        // Every pickle ends in this opcode. What PHP stores under the flag ends in a digit, ; or }.
        PICKLE => data.ends_with(b"."),
        INTEGER | LONG => {
            let digits = data.strip_prefix(b"-").unwrap_or(data).trim_ascii_end();
            !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
        }
        _ => matches!(flags & !COMPRESSED, BYTES | PICKLE | INTEGER | LONG | TEXT),
    }
}

fn is_compressed(data: &[u8], flags: u32) -> bool {
    let is_zlib = matches!(data, [0x78, second, ..] if u16::from_be_bytes([0x78, *second]).is_multiple_of(31));
    matches!(MEMCACHED.read(flags), Some((_, Some(_))))
        || (is_zlib && matches!(MEMCACHE.read(flags), Some((_, Some(_)))))
}

fn is_json(data: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(data).is_ok()
}
