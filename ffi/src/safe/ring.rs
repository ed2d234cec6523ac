//! Builders and rings.

use std::ffi::c_char;

use super::keys::c_key;
use super::{ErrorOut, IntegerKey, Keys, Result, borrowed, c_text, call, check, take, take_text};
use crate::*;

/// Collects a scheme, nodes and options.
pub struct Builder(Box<anyring_builder>);

impl Builder {
    /// The scheme may be empty where only the nodes are used.
    pub fn new(scheme: &str) -> Result<Self> {
        Ok(Self(unsafe { anyring_builder_new(c_text(scheme)?.as_ptr()) }))
    }

    /// Adds a node at the end of the list.
    pub fn add_node(&mut self, name: &str, weight: f64) -> Result<()> {
        c_text(name).map(|name| unsafe {
            anyring_builder_add_node(Some(&mut self.0), name.as_ptr(), weight)
        })
    }

    /// Sets a field of the node added last.
    pub fn set_node_field(&mut self, field: &str, value: &str) -> Result<()> {
        unsafe {
            anyring_builder_set_node_field(
                Some(&mut self.0),
                c_text(field)?.as_ptr(),
                c_text(value)?.as_ptr(),
            )
        };
        Ok(())
    }

    /// Sets an option.
    pub fn set_option(&mut self, name: &str, value: &str) -> Result<()> {
        unsafe {
            anyring_builder_set_option(
                Some(&mut self.0),
                c_text(name)?.as_ptr(),
                c_text(value)?.as_ptr(),
            )
        };
        Ok(())
    }

    /// The ring of the nodes added.
    pub fn build(&self) -> Result<Ring> {
        Ring::take(|out, error| unsafe { anyring_builder_build(Some(&self.0), out, error) })
    }

    /// The ring of a server list.
    pub fn parse(&self, list: &str) -> Result<Ring> {
        Ring::take(|out, error| unsafe {
            anyring_builder_parse(Some(&self.0), list.as_ptr().cast(), list.len(), out, error)
        })
    }
}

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
    fn take(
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

    /// The index of the key's node.
    #[inline]
    pub fn get(&self, key: &[u8]) -> u32 {
        unsafe { anyring_ring_get(self.handle(), key.as_ptr().cast(), key.len()) }
    }

    /// The index of each key's node.
    pub fn get_many(&self, Keys { data, offsets }: &Keys) -> Result<Vec<u32>> {
        let mut out = vec![0; offsets.len() - 1];
        check(unsafe {
            anyring_ring_get_packed64(
                self.handle(),
                data.as_ptr().cast(),
                data.len(),
                offsets.as_ptr(),
                out.len(),
                out.as_mut_ptr(),
            )
        })?;
        Ok(out)
    }

    /// Writes the index of each key that `offsets` cut from `data`, as far as `out` has room.
    pub fn get_packed(&self, data: &[u8], offsets: &[u32], out: &mut [u32]) -> Result<()> {
        let count = out.len().min(offsets.len().saturating_sub(1));
        check(unsafe {
            anyring_ring_get_packed32(
                self.handle(),
                data.as_ptr().cast(),
                data.len(),
                offsets.as_ptr(),
                count,
                out.as_mut_ptr(),
            )
        })
    }

    /// Whether an integer key is a 64-bit number, and not its decimal text.
    pub fn takes_integers(&self) -> bool {
        anyring_ring_takes_integers(self.handle())
    }

    /// The key that an integer stands for, if it fits 64 bits, signed or unsigned.
    #[inline]
    pub fn integer_key(&self, integer: i128) -> Option<IntegerKey> {
        let mut key = IntegerKey::default();
        let (out, len) = (key.bytes.as_mut_ptr(), &raw mut key.len);
        let status = match u64::try_from(integer) {
            Ok(unsigned) => unsafe { anyring_ring_key_from_u64(self.handle(), unsigned, out, len) },
            Err(_) => unsafe {
                anyring_ring_key_from_i64(self.handle(), integer.try_into().ok()?, out, len)
            },
        };
        check(status).ok().map(|()| key)
    }

    fn room_for(&self, wanted: usize) -> Vec<u32> {
        vec![0; wanted.min(self.names().len())]
    }

    /// Up to `wanted` distinct nodes for the key, best first.
    pub fn replicas(&self, key: &[u8], wanted: usize) -> Result<Vec<u32>> {
        let (mut out, mut count) = (self.room_for(wanted), 0);
        check(unsafe {
            anyring_ring_replicas(
                self.handle(),
                key.as_ptr().cast(),
                key.len(),
                out.len(),
                out.as_mut_ptr(),
                &raw mut count,
            )
        })?;
        out.truncate(count);
        Ok(out)
    }

    /// Pairs of a home replica and the node that serves for it.
    pub fn preference_list(&self, key: &[u8], wanted: usize) -> Result<Vec<(u32, u32)>> {
        let (mut homes, mut serving, mut count) = (self.room_for(wanted), self.room_for(wanted), 0);
        let anyring_key { data, len } = c_key(key);
        check(unsafe {
            anyring_ring_preference_list(
                self.handle(),
                data,
                len,
                homes.len(),
                homes.as_mut_ptr(),
                serving.as_mut_ptr(),
                &raw mut count,
            )
        })?;
        Ok(homes.into_iter().zip(serving).take(count).collect())
    }

    /// The hops from a leaf of the key's tree towards its origin.
    pub fn tree_path(&self, key: &[u8], arity: usize, leaf: u64) -> Result<Vec<anyring_hop>> {
        let anyring_key { data, len } = c_key(key);
        super::routing::path(anyring_hop { position: 0, node: 0 }, |out, count, error| unsafe {
            anyring_ring_tree_path(self.handle(), data, len, arity, leaf, out, count, error)
        })
    }

    /// Each key's index, with no node above its cap.
    pub fn assign<'k>(
        &self,
        keys: impl Iterator<Item = &'k [u8]>,
        factor: f64,
    ) -> Result<Vec<u32>> {
        let keys: Vec<_> = keys.map(c_key).collect();
        let mut out = vec![0; keys.len()];
        call(|error| unsafe {
            anyring_ring_assign(
                self.handle(),
                keys.as_ptr(),
                keys.len(),
                factor,
                out.as_mut_ptr(),
                error,
            )
        })?;
        Ok(out)
    }

    /// Each node's fraction of all keys, by index.
    pub fn shares(&self) -> Result<Vec<f64>> {
        let mut out = vec![0.0; self.names().len()];
        call(|error| unsafe {
            anyring_ring_shares(self.handle(), out.as_mut_ptr(), out.len(), error)
        })?;
        Ok(out)
    }

    /// What moves from this ring to `new`.
    pub fn diff_json(&self, new: &Self) -> Result<String> {
        take_text(|out, error| unsafe {
            anyring_ring_diff_json(self.handle(), new.handle(), out, error)
        })
    }

    /// The ranges that move from this ring to `new`.
    pub fn moved_ranges_json(&self, new: &Self) -> Result<String> {
        take_text(|out, error| unsafe {
            anyring_ring_moved_ranges_json(self.handle(), new.handle(), out, error)
        })
    }
}

impl PartialEq for Ring {
    fn eq(&self, other: &Self) -> bool {
        anyring_ring_equal(self.handle(), other.handle())
    }
}

/// A key, whether it is an integer's decimal text, and the server that it was seen on.
pub type Observation = (Vec<u8>, bool, String);

/// The rings that put keys where they were observed. `other_names` pairs a node with another name.
pub fn identify_json(
    observed: &[Observation],
    nodes: &Builder,
    other_names: &[(String, String)],
) -> Result<String> {
    let mut texts = Vec::new();
    // A `CString`'s bytes stay where they are when the vector grows.
    let mut keep = |text: &str| {
        texts.push(c_text(text)?);
        Ok(texts[texts.len() - 1].as_ptr())
    };
    let observed = observed.iter().map(|(key, is_integer, node)| {
        Ok(anyring_observation { key: c_key(key), node: keep(node)?, is_integer: *is_integer })
    });
    let observed = observed.collect::<Result<Vec<_>>>()?;
    let others = other_names
        .iter()
        .map(|(node, name)| Ok(anyring_other_name { node: keep(node)?, name: keep(name)? }));
    let others = others.collect::<Result<Vec<_>>>()?;
    take_text(|out, error| unsafe {
        anyring_identify_json(
            observed.as_ptr(),
            observed.len(),
            Some(&nodes.0),
            others.as_ptr(),
            others.len(),
            out,
            error,
        )
    })
}
