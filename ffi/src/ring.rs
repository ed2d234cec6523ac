//! The ring handle: what it holds, its document, and rings made from it.

use std::ffi::c_char;
use std::ptr::null;
use std::sync::Arc;

use anyring_core::{NO_NODE, Ring};

use crate::boundary::{
    Outcome, RANGE, fill_indices, free, give, give_text, index_or_none, needed, slice, status,
    text, texts, utf8, value_or, write,
};
use crate::builder::draft;
use crate::names::Names;
use crate::{anyring_builder, anyring_error, anyring_status};

/// An immutable placement of keys on nodes.
pub struct anyring_ring {
    ring: Ring,
    pub(crate) names: Arc<Names>,
}

impl From<Ring> for anyring_ring {
    fn from(ring: Ring) -> Self {
        Self { names: Arc::new(Names::of(&ring)), ring }
    }
}

impl anyring_ring {
    /// The handle of a changed ring that lists the same names.
    fn with_same_names(&self, ring: Ring) -> Self {
        Self { ring, names: self.names.clone() }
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
    value_or(null(), || Ok(needed(ring)?.names.pointer(index as usize)))
}

/// The index of the first node with this name, or ANYRING_NO_NODE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_node_index(
    ring: Option<&anyring_ring>,
    name: *const c_char,
) -> u32 {
    value_or(NO_NODE, || Ok(index_or_none(core(ring)?.index_of(unsafe { text(name) }?))))
}

/// Writes, for each node of `ring`, the index of a node with its name in `other`, or
/// ANYRING_NO_NODE. This carries what you keep by index, such as connections, over to a changed
/// ring. `count` is the number of nodes in `ring`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_indices_in(
    ring: Option<&anyring_ring>,
    other: Option<&anyring_ring>,
    out: *mut u32,
    count: usize,
) -> anyring_status {
    status(|| unsafe {
        fill_indices(out, count, |out| {
            let (ring, other) = (needed(ring)?, needed(other)?);
            if count != ring.ring.nodes().len() {
                return Err(RANGE);
            }
            // A change keeps the order, so the next node is nearly always the one.
            let mut next = 0;
            for (index, out) in out.iter_mut().enumerate() {
                let found = if other.names.get(next) == ring.names.get(index) {
                    Some(next)
                } else {
                    other.ring.index_of(&ring.ring.nodes()[index].name)
                };
                next = found.map_or(next, |found| found + 1);
                *out = index_or_none(found);
            }
            Ok(())
        })
    })
}

/// Writes the indices of up to `room` nodes that are down, in order of name, and how many it wrote.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_down(
    ring: Option<&anyring_ring>,
    room: usize,
    out: *mut u32,
    count: *mut usize,
) -> anyring_status {
    status(|| unsafe {
        fill_indices(out, room, |out| {
            write(count, 0)?;
            let ring = core(ring)?;
            let down = ring.down().map(|name| index_or_none(ring.index_of(name)));
            write(count, out.iter_mut().zip(down).map(|(out, index)| *out = index).count())
        })
    })
}

/// The name of the ring's scheme.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_scheme(
    ring: Option<&anyring_ring>,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give_text(out, error, || Ok(core(ring)?.scheme().name().into())) }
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
    unsafe {
        give(out, error, || {
            Ok(needed(ring)?.with_same_names(core(ring)?.with_down(texts(names, count)?)?))
        })
    }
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
    unsafe {
        give(out, error, || {
            Ok(needed(ring)?.with_same_names(core(ring)?.with_weight(text(name)?, weight)?))
        })
    }
}
