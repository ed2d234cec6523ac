//! Rings, and rings made from them.

use std::ffi::c_char;

use super::{Builder, ErrorOut, Result, borrowed, c_text, take, take_text};
use crate::*;

/// An immutable placement of keys on nodes. An index of [`ANYRING_NO_NODE`] is no node.
pub struct Ring(Box<anyring_ring>);

type WithNames = unsafe extern "C" fn(
    Option<&anyring_ring>,
    *const *const c_char,
    usize,
    *mut *mut anyring_ring,
    ErrorOut,
) -> anyring_status;

impl Ring {
    pub(super) fn take(
        function: impl FnOnce(*mut *mut anyring_ring, ErrorOut) -> anyring_status,
    ) -> Result<Self> {
        take(function).map(Self)
    }

    #[inline]
    pub(super) fn handle(&self) -> Option<&anyring_ring> {
        Some(&self.0)
    }

    /// The ring that a document describes.
    pub fn from_json(json: &str) -> Result<Self> {
        Self::take(|out, error| unsafe {
            anyring_ring_from_json(json.as_ptr().cast(), json.len(), out, error)
        })
    }

    /// The ring's document.
    pub fn to_json(&self) -> Result<String> {
        take_text(|out, error| unsafe { anyring_ring_to_json(self.handle(), out, error) })
    }

    /// A short text that is equal for equal rings.
    pub fn fingerprint(&self) -> Result<String> {
        take_text(|out, error| unsafe { anyring_ring_fingerprint(self.handle(), out, error) })
    }

    /// The nodes' names, by index.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        let indices = 0..anyring_ring_node_count(self.handle()) as u32;
        indices.map(|index| {
            unsafe { borrowed(anyring_ring_node_name(self.handle(), index)) }.unwrap_or_default()
        })
    }

    /// Whether a node has this name.
    pub fn contains(&self, name: &str) -> bool {
        c_text(name).is_ok_and(|name| unsafe { anyring_ring_node_index(self.handle(), name.as_ptr()) } != ANYRING_NO_NODE)
    }

    /// About how many bytes the ring keeps.
    pub fn heap_bytes(&self) -> usize {
        anyring_ring_heap_bytes(self.handle())
    }

    fn with_names(&self, names: &[String], function: WithNames) -> Result<Self> {
        let names = names.iter().map(|name| c_text(name)).collect::<Result<Vec<_>>>()?;
        let pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        Self::take(|out, error| unsafe {
            function(self.handle(), pointers.as_ptr(), pointers.len(), out, error)
        })
    }

    /// A ring in which exactly these are down.
    pub fn with_down(&self, names: &[String]) -> Result<Self> {
        self.with_names(names, anyring_ring_with_down)
    }

    /// A ring without these nodes.
    pub fn with_removed(&self, names: &[String]) -> Result<Self> {
        self.with_names(names, anyring_ring_with_removed)
    }

    /// A ring with the builder's nodes too.
    pub fn with_added(&self, nodes: &Builder) -> Result<Self> {
        Self::take(|out, error| unsafe {
            anyring_ring_with_added(self.handle(), Some(&nodes.0), out, error)
        })
    }

    /// A ring in which one node has another weight.
    pub fn with_weight(&self, name: &str, weight: f64) -> Result<Self> {
        let name = c_text(name)?;
        Self::take(|out, error| unsafe {
            anyring_ring_with_weight(self.handle(), name.as_ptr(), weight, out, error)
        })
    }
}

impl PartialEq for Ring {
    fn eq(&self, other: &Self) -> bool {
        anyring_ring_equal(self.handle(), other.handle())
    }
}
