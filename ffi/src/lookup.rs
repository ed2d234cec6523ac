//! Asking a ring about keys. Nothing here allocates.

use std::ffi::c_void;

use anyring_core::{Integer, IntegerKey, NO_NODE, Ring};

use crate::boundary::{
    Outcome, RANGE, bytes, fill_indices, index_or_none, output, slice, status, value_or, write,
};
use crate::ring::core;
use crate::{anyring_ring, anyring_status};

/// The room that an integer's key needs.
pub const ANYRING_INTEGER_KEY_SIZE: usize = 20;

/// A key in a batch.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyring_key {
    /// Its bytes.
    pub data: *const c_void,
    /// How many there are.
    pub len: usize,
}

pub(crate) unsafe fn key_list<'a>(
    keys: *const anyring_key,
    count: usize,
) -> Outcome<Vec<&'a [u8]>> {
    unsafe { slice(keys, count)?.iter().map(|key| bytes(key.data, key.len)).collect() }
}

/// Places keys until one is bad.
#[inline]
fn get_all<'k>(
    ring: &Ring,
    keys: impl Iterator<Item = Outcome<&'k [u8]>>,
    out: &mut [u32],
) -> Outcome {
    let mut outcome = Ok(());
    ring.get_many(keys.map_while(|key| key.map_err(|failure| outcome = Err(failure)).ok()), out);
    outcome
}

/// The index of the key's node, or ANYRING_NO_NODE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_get(
    ring: Option<&anyring_ring>,
    key: *const c_void,
    len: usize,
) -> u32 {
    value_or(NO_NODE, || Ok(index_or_none(core(ring)?.get(unsafe { bytes(key, len) }?))))
}

/// As anyring_ring_get, for an integer key: see anyring_ring_takes_integers.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_ring_get_i64(ring: Option<&anyring_ring>, key: i64) -> u32 {
    value_or(NO_NODE, || Ok(index_or_none(core(ring)?.get_integer(key))))
}

/// Writes the index of each key's node to `out`. Many times faster than single calls for MD5 schemes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_get_many(
    ring: Option<&anyring_ring>,
    keys: *const anyring_key,
    count: usize,
    out: *mut u32,
) -> anyring_status {
    status(|| unsafe {
        fill_indices(out, count, |out| {
            get_all(
                core(ring)?,
                slice(keys, count)?.iter().map(|key| bytes(key.data, key.len)),
                out,
            )
        })
    })
}

unsafe fn get_packed<Offset: Copy + TryInto<usize>>(
    ring: Option<&anyring_ring>,
    data: *const c_void,
    len: usize,
    offsets: *const Offset,
    count: usize,
    out: *mut u32,
) -> anyring_status {
    status(|| unsafe {
        fill_indices(out, count, |out| {
            let (ring, data) = (core(ring)?, bytes(data, len)?);
            let offsets = slice(offsets, if count == 0 { 0 } else { count + 1 })?;
            // Each pair is checked as it is read, so offsets that change meanwhile do no harm.
            let key =
                |pair: &[Offset]| data.get(pair[0].try_into().ok()?..pair[1].try_into().ok()?);
            get_all(ring, offsets.windows(2).map(|pair| key(pair).ok_or(RANGE)), out)
        })
    })
}

/// As anyring_ring_get_many, for keys in one buffer: key i runs from `offsets[i]` to
/// `offsets[i + 1]`. Offsets that descend or pass `len` give ANYRING_ERROR_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_get_packed32(
    ring: Option<&anyring_ring>,
    data: *const c_void,
    len: usize,
    offsets: *const u32,
    count: usize,
    out: *mut u32,
) -> anyring_status {
    unsafe { get_packed(ring, data, len, offsets, count, out) }
}

/// As anyring_ring_get_packed32, with 64-bit offsets.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_get_packed64(
    ring: Option<&anyring_ring>,
    data: *const c_void,
    len: usize,
    offsets: *const u64,
    count: usize,
    out: *mut u32,
) -> anyring_status {
    unsafe { get_packed(ring, data, len, offsets, count, out) }
}

unsafe fn get_integers<T: Integer>(
    ring: Option<&anyring_ring>,
    keys: *const T,
    count: usize,
    out: *mut u32,
) -> anyring_status {
    status(|| unsafe {
        fill_indices(out, count, |out| {
            let ring = core(ring)?;
            ring.get_many_integers(slice(keys, count)?.iter().copied(), out);
            Ok(())
        })
    })
}

/// As anyring_ring_get_many, for integer keys: see anyring_ring_takes_integers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_get_many_u64(
    ring: Option<&anyring_ring>,
    keys: *const u64,
    count: usize,
    out: *mut u32,
) -> anyring_status {
    unsafe { get_integers(ring, keys, count, out) }
}

/// As anyring_ring_get_many_u64, for signed integers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_get_many_i64(
    ring: Option<&anyring_ring>,
    keys: *const i64,
    count: usize,
    out: *mut u32,
) -> anyring_status {
    unsafe { get_integers(ring, keys, count, out) }
}

/// Whether the scheme takes an integer key as a 64-bit number, as "jump" and "guava" do.
/// To the others it is its decimal text.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_ring_takes_integers(ring: Option<&anyring_ring>) -> bool {
    value_or(false, || Ok(core(ring)?.takes_integers()))
}

unsafe fn write_key(key: IntegerKey, out: *mut u8, len: *mut usize) -> Outcome {
    let key = key.as_ref();
    unsafe { output(out, key.len(), 0) }?.copy_from_slice(key);
    unsafe { write(len, key.len()) }
}

/// Writes the bytes that an integer stands for under this ring, to pass as a key to any call.
/// `out` has room for ANYRING_INTEGER_KEY_SIZE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_key_from_u64(
    ring: Option<&anyring_ring>,
    integer: u64,
    out: *mut u8,
    len: *mut usize,
) -> anyring_status {
    status(|| unsafe { write_key(core(ring)?.unsigned_key(integer), out, len) })
}

/// As anyring_ring_key_from_u64, for a signed integer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_key_from_i64(
    ring: Option<&anyring_ring>,
    integer: i64,
    out: *mut u8,
    len: *mut usize,
) -> anyring_status {
    status(|| unsafe { write_key(core(ring)?.signed_key(integer), out, len) })
}

/// Writes up to `wanted` distinct nodes for the key, best first, and how many there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_replicas(
    ring: Option<&anyring_ring>,
    key: *const c_void,
    len: usize,
    wanted: usize,
    out: *mut u32,
    count: *mut usize,
) -> anyring_status {
    status(|| unsafe {
        fill_indices(out, wanted, |out| {
            write(count, 0)?;
            write(count, core(ring)?.replicas(bytes(key, len)?, out).len())
        })
    })
}

/// The key's preference list, for hinted handoff. `homes` gets up to `wanted` replicas as they
/// are when every node is up. `serving` gets the same node where that is up, else the live node
/// that stands in for it, or ANYRING_NO_NODE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_preference_list(
    ring: Option<&anyring_ring>,
    key: *const c_void,
    len: usize,
    wanted: usize,
    homes: *mut u32,
    serving: *mut u32,
    count: *mut usize,
) -> anyring_status {
    status(|| unsafe {
        // Both buffers are blanked even if the other is NULL.
        let _ = output(serving, wanted, NO_NODE);
        fill_indices(homes, wanted, |homes| {
            fill_indices(serving, wanted, |serving| {
                write(count, 0)?;
                write(count, core(ring)?.preference_list(bytes(key, len)?, homes, serving))
            })
        })
    })
}
