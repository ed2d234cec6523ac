//! The ring handle: what it holds, its document, and rings made from it.

use std::ffi::{CString, c_char};
use std::ptr::null;

use anyring_core::{NO_NODE, Ring};

use crate::boundary::{
    Outcome, c_string, free, give, give_text, index_or_none, needed, slice, text, texts, utf8,
    value_or,
};
use crate::builder::draft;
use crate::{anyring_builder, anyring_error, anyring_status};

/// An immutable placement of keys on nodes.
pub struct anyring_ring {
    ring: Ring,
    names: Box<[CString]>,
}

impl From<Ring> for anyring_ring {
    fn from(ring: Ring) -> Self {
        Self { names: ring.nodes().iter().map(|node| c_string(&node.name)).collect(), ring }
    }
}

#[inline]
pub(crate) fn core(ring: Option<&anyring_ring>) -> Outcome<&Ring> {
    Ok(&needed(ring)?.ring)
}

/// Frees a ring. Rings, balancers and tables made from it live on.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_ring_free(ring: Option<Box<anyring_ring>>) {
    free(ring);
}

/// How many nodes the ring lists, down ones included.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_ring_node_count(ring: Option<&anyring_ring>) -> usize {
    value_or(0, || Ok(core(ring)?.nodes().len()))
}

/// The name of the node at an index, which lives as long as the ring. NULL if there is no such
/// node, as for ANYRING_NO_NODE.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_ring_node_name(ring: Option<&anyring_ring>, index: u32) -> *const c_char {
    value_or(null(), || Ok(needed(needed(ring)?.names.get(index as usize))?.as_ptr()))
}

/// The index of the first node with this name, or ANYRING_NO_NODE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_node_index(
    ring: Option<&anyring_ring>,
    name: *const c_char,
) -> u32 {
    value_or(NO_NODE, || Ok(index_or_none(core(ring)?.index_of(unsafe { text(name) }?))))
}

/// About how many bytes the ring keeps, for a garbage collector to weigh.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_ring_heap_bytes(ring: Option<&anyring_ring>) -> usize {
    value_or(0, || Ok(core(ring)?.heap_bytes()))
}

/// Whether the rings have the same scheme, options, nodes and down nodes.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_ring_equal(
    ring: Option<&anyring_ring>,
    other: Option<&anyring_ring>,
) -> bool {
    value_or(false, || Ok(core(ring)? == core(other)?))
}

/// Sixteen hex digits that are equal for equal rings, in every language.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_fingerprint(
    ring: Option<&anyring_ring>,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give_text(out, error, || Ok(core(ring)?.fingerprint())) }
}

/// The ring's scheme, options, nodes and down nodes, as one versioned JSON document.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_to_json(
    ring: Option<&anyring_ring>,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give_text(out, error, || Ok(core(ring)?.to_json())) }
}

/// The ring that such a document describes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_from_json(
    json: *const c_char,
    len: usize,
    out: *mut *mut anyring_ring,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give(out, error, || Ok(Ring::from_json(utf8(slice(json.cast(), len)?)?)?.into())) }
}

/// A ring in which exactly these nodes are down. Indices stay the same.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_with_down(
    ring: Option<&anyring_ring>,
    names: *const *const c_char,
    count: usize,
    out: *mut *mut anyring_ring,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give(out, error, || Ok(core(ring)?.with_down(texts(names, count)?)?.into())) }
}

/// A ring with the builder's nodes added at the end. Its scheme and options are not used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_with_added(
    ring: Option<&anyring_ring>,
    nodes: Option<&anyring_builder>,
    out: *mut *mut anyring_ring,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || Ok(core(ring)?.with_added(draft(nodes)?.nodes.iter().cloned())?.into()))
    }
}

/// A ring without these nodes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_with_removed(
    ring: Option<&anyring_ring>,
    names: *const *const c_char,
    count: usize,
    out: *mut *mut anyring_ring,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give(out, error, || Ok(core(ring)?.with_removed(texts(names, count)?)?.into())) }
}

/// A ring in which one node has another weight.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_with_weight(
    ring: Option<&anyring_ring>,
    name: *const c_char,
    weight: f64,
    out: *mut *mut anyring_ring,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give(out, error, || Ok(core(ring)?.with_weight(text(name)?, weight)?.into())) }
}
