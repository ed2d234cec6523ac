//! Rings, and rings made from them.

use std::ffi::{CString, c_char};

use super::{Builder, ErrorOut, Result, borrowed, c_text, check, take, take_text};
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

    /// The name of its scheme.
    pub fn scheme(&self) -> Result<String> {
        take_text(|out, error| unsafe { anyring_ring_scheme(self.handle(), out, error) })
    }

    /// How many nodes it lists, down ones included.
    #[inline]
    pub fn node_count(&self) -> usize {
        anyring_ring_node_count(self.handle())
    }

    /// The name of the node at an index.
    pub fn name(&self, index: u32) -> Option<&str> {
        unsafe { borrowed(anyring_ring_node_name(self.handle(), index)) }
    }

    /// The nodes' names, by index.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.node_count() as u32).map(|index| self.name(index).unwrap_or_default())
    }

    /// Writes, for each node, the index of one with its name in `other`.
    pub fn indices_in(&self, other: &Self, out: &mut [u32]) -> Result<()> {
        let (count, out) = (out.len(), out.as_mut_ptr());
        check(unsafe { anyring_ring_indices_in(self.handle(), other.handle(), out, count) })
    }

    /// The indices of the nodes that are down, in order of name.
    pub fn down(&self) -> Result<Vec<u32>> {
        let (mut out, mut count) = (vec![0; self.node_count()], 0);
        check(unsafe {
            anyring_ring_down(self.handle(), out.len(), out.as_mut_ptr(), &raw mut count)
        })?;
        out.truncate(count);
        Ok(out)
    }

    /// Whether a node has this name.
    pub fn contains(&self, name: &str) -> bool {
        let index =
            |name: CString| unsafe { anyring_ring_node_index(self.handle(), name.as_ptr()) };
        c_text(name).is_ok_and(|name| index(name) != ANYRING_NO_NODE)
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
