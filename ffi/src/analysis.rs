//! Shares, diffs and identification. Reports of varying shape are JSON text.

use std::ffi::c_char;

use anyring_core::{Identification, NO_NODE, Observation};

use crate::boundary::{
    Outcome, RANGE, bytes, free, give, give_text, needed, output, report, slice, text, value_or,
    write,
};
use crate::builder::draft;
use crate::lookup::key_list;
use crate::ring::core;
use crate::{anyring_builder, anyring_error, anyring_key, anyring_ring, anyring_status};

/// A key that two rings place differently.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyring_move {
    /// Its place in the batch.
    pub key: usize,
    /// Its index in the old ring, or ANYRING_NO_NODE.
    pub from: u32,
    /// Its index in the new ring, or ANYRING_NO_NODE.
    pub to: u32,
}

/// A key that was seen on a server.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyring_observation {
    /// The key, as the server stores it.
    pub key: anyring_key,
    /// The server's name.
    pub node: *const c_char,
    /// Whether the key is an integer, given as its decimal text.
    pub is_integer: bool,
}

/// Another name by which clients may know a node.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyring_other_name {
    /// The node's name.
    pub node: *const c_char,
    /// The other name.
    pub name: *const c_char,
}

/// Writes each node's fraction of all keys. `count` is the number of nodes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_shares(
    ring: Option<&anyring_ring>,
    out: *mut f64,
    count: usize,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        report(error, || {
            let ring = core(ring)?;
            if count != ring.nodes().len() {
                return Err(RANGE);
            }
            output(out, count, 0.0)?.copy_from_slice(&ring.shares());
            Ok(())
        })
    }
}

/// What moves from `ring` to `other`, as fractions of all keys:
/// {"moved", "least", "needless", "exact", "error", "flows": [{"from", "to", "share"}]}.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_diff_json(
    ring: Option<&anyring_ring>,
    other: Option<&anyring_ring>,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give_text(out, error, || Ok(core(ring)?.diff(core(other)?).to_json())) }
}

/// The hash ranges or slots that move: {"modulus", "ranges": [[first, last, from, to]]}, or null
/// if the diff is not exact. Positions are decimal strings, and remainders if there is a modulus.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_moved_ranges_json(
    ring: Option<&anyring_ring>,
    other: Option<&anyring_ring>,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give_text(out, error, || {
            Ok(core(ring)?
                .moved_ranges(core(other)?)
                .map_or("null".into(), |ranges| ranges.to_json()))
        })
    }
}

/// Writes the keys that move from `ring` to `other`, and how many do. `out` has room for `count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_moves(
    ring: Option<&anyring_ring>,
    other: Option<&anyring_ring>,
    keys: *const anyring_key,
    count: usize,
    out: *mut anyring_move,
    moved: *mut usize,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        report(error, || {
            write(moved, 0)?;
            let blank = anyring_move { key: 0, from: NO_NODE, to: NO_NODE };
            let (out, mut len) = (output(out, count, blank)?, 0);
            core(ring)?.moves(core(other)?, key_list(keys, count)?, |key, from, to| {
                out[len] = anyring_move { key, from, to };
                len += 1;
            });
            write(moved, len)
        })
    }
}

/// What anyring_identify found.
pub struct anyring_identification(Identification);

unsafe fn identify(
    observed: *const anyring_observation,
    count: usize,
    nodes: Option<&anyring_builder>,
    other_names: *const anyring_other_name,
    other_count: usize,
) -> Outcome<Identification> {
    let nodes = if nodes.is_some() { &draft(nodes)?.nodes[..] } else { &[] };
    let (mut observations, mut pairs) = (Vec::new(), Vec::new());
    unsafe {
        for &anyring_observation { key, node, is_integer } in slice(observed, count)? {
            let key = bytes(key.data, key.len)?;
            observations.push(Observation { key, is_integer, node: text(node)? });
        }
        for other in slice(other_names, other_count)? {
            pairs.push((text(other.node)?, text(other.name)?));
        }
    }
    Ok(anyring_core::identify(&observations, nodes, &pairs)?)
}

/// Finds the rings that put keys where they were observed, best first. `nodes` holds the nodes as
/// far as they are known, and may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_identify(
    observed: *const anyring_observation,
    count: usize,
    nodes: Option<&anyring_builder>,
    other_names: *const anyring_other_name,
    other_count: usize,
    out: *mut *mut anyring_identification,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            identify(observed, count, nodes, other_names, other_count).map(anyring_identification)
        })
    }
}

/// The report: {"verdict", "message", "candidates": [{"ring", "agreement", "observed_names",
/// "unhashed_prefix"}]},
/// each "ring" a document.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_identification_to_json(
    found: Option<&anyring_identification>,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give_text(out, error, || Ok(needed(found)?.0.to_json())) }
}

/// How many candidates there are.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_identification_count(found: Option<&anyring_identification>) -> usize {
    value_or(0, || Ok(needed(found)?.0.candidates.len()))
}

/// The ring of a candidate. The best is at index 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_identification_ring(
    found: Option<&anyring_identification>,
    index: usize,
    out: *mut *mut anyring_ring,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            Ok(needed(found)?.0.candidates.get(index).ok_or(RANGE)?.ring.clone().into())
        })
    }
}

/// Frees an identification. Rings taken from it live on.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_identification_free(found: Option<Box<anyring_identification>>) {
    free(found);
}

/// As anyring_identify, giving only the report.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_identify_json(
    observed: *const anyring_observation,
    count: usize,
    nodes: Option<&anyring_builder>,
    other_names: *const anyring_other_name,
    other_count: usize,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give_text(out, error, || {
            Ok(identify(observed, count, nodes, other_names, other_count)?.to_json())
        })
    }
}
