//! For a stand-in of PHP's classes `Memcached` and `Memcache`.

use std::ffi::c_void;

use anyring_cache::php::{self, fastlz};

use crate::boundary::{RANGE, bytes, give, needed, output, status, value_or, write};
use crate::builder::{Draft, draft};
use crate::{
    ANYRING_NO_SERVER, anyring_builder, anyring_error, anyring_ring, anyring_router, anyring_status,
};

/// A key's servers. Each is ANYRING_NO_SERVER if there is none.
#[repr(C)]
pub struct anyring_location {
    /// Where it goes now.
    pub server: u32,
    /// Where it goes when all are up.
    pub home: u32,
    /// Where the previous ring puts it.
    pub previous: u32,
}

/// Builds the ring of PHP's class "Memcached" or "Memcache", which the builder has as its scheme.
/// The first takes the options "consistent", "weighted" and "hash", a HASH_ constant's value. The
/// second takes "hash_strategy" and "hash_function". Any other option is the scheme's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_builder_build_for_php(
    builder: Option<&anyring_builder>,
    out: *mut *mut anyring_ring,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            let Draft { scheme: class, nodes, options } = draft(builder)?;
            Ok(php::ring(class, nodes, options)?.into())
        })
    }
}

/// Where a key goes. It may be any bytes, as a key that only chooses the server of others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_router_locate(
    router: Option<&anyring_router>,
    key: *const c_void,
    len: usize,
    out: *mut anyring_location,
) -> anyring_status {
    status(|| {
        let servers = needed(router)?.0.locate(unsafe { bytes(key, len) }?);
        let [server, home, previous] = servers.map(|id| id.unwrap_or(ANYRING_NO_SERVER));
        unsafe { write(out, anyring_location { server, home, previous }) }
    })
}

/// Writes the FastLZ block that php-memcached makes of these bytes, and returns its size. That is
/// 0 if it does not fit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_fastlz_compress(
    data: *const c_void,
    len: usize,
    out: *mut u8,
    capacity: usize,
) -> usize {
    value_or(0, || {
        let block = fastlz::compress(unsafe { bytes(data, len) }?);
        let out = unsafe { output(out, capacity, 0) }?;
        out.get_mut(..block.len()).ok_or(RANGE)?.copy_from_slice(&block);
        Ok(block.len())
    })
}

/// Expands a FastLZ block, and returns the size. That is 0 if it is corrupt or does not fit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_fastlz_expand(
    block: *const c_void,
    len: usize,
    out: *mut u8,
    capacity: usize,
) -> usize {
    value_or(0, || unsafe {
        fastlz::expand(bytes(block, len)?, output(out, capacity, 0)?).ok_or(RANGE)
    })
}
