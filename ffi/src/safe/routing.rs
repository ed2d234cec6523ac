//! Balancers, flow tables and Chord networks.

use super::{ErrorOut, Key, Result, Ring, borrowed, call, check, take, take_text};
use crate::*;

fn path<T: Clone>(
    blank: T,
    function: impl FnOnce(*mut T, *mut usize, ErrorOut) -> anyring_status,
) -> Result<Vec<T>> {
    let (mut out, mut count) = (vec![blank; ANYRING_MAX_PATH], 0);
    call(|error| function(out.as_mut_ptr(), &raw mut count, error))?;
    out.truncate(count);
    Ok(out)
}

/// Consistent hashing with bounded loads.
pub struct Balancer(Box<anyring_balancer>);

impl Balancer {
    /// No node holds more than `factor` times its part of the leases, rounded up.
    pub fn new(ring: &Ring, factor: f64) -> Result<Self> {
        take(|out, error| unsafe { anyring_balancer_new(ring.handle(), factor, out, error) })
            .map(Self)
    }

    /// A lease on the key's node, or on the next with room.
    pub fn acquire(&self, key: &[u8]) -> Result<Lease> {
        take(|out, error| unsafe {
            anyring_balancer_acquire(Some(&self.0), key.as_ptr().cast(), key.len(), out, error)
        })
        .map(Lease)
    }

    /// Routes by another ring from now on.
    pub fn set_ring(&self, ring: &Ring) -> Result<()> {
        check(anyring_balancer_set_ring(Some(&self.0), ring.handle()))
    }

    /// The leases out on each node, as a JSON list of pairs.
    pub fn loads_json(&self) -> Result<String> {
        take_text(|out, error| unsafe { anyring_balancer_loads_json(Some(&self.0), out, error) })
    }
}

/// One request's hold on a node. Dropping it releases it.
pub struct Lease(Box<anyring_lease>);

impl Lease {
    /// The node's name, unless no node was up.
    pub fn node(&self) -> Option<&str> {
        unsafe { borrowed(anyring_lease_node(Some(&self.0))) }
    }

    /// Ends the request. Doing so again has no effect.
    pub fn release(&self) -> Result<()> {
        check(anyring_lease_release(Some(&self.0)))
    }
}

/// Maglev's connection tracking.
pub struct FlowTable(Box<anyring_flow_table>);

impl FlowTable {
    /// A table of at most `capacity` flows.
    pub fn new(ring: &Ring, capacity: usize) -> Result<Self> {
        take(|out, error| unsafe { anyring_flow_table_new(ring.handle(), capacity, out, error) })
            .map(Self)
    }

    /// The index of the flow's node in the current ring.
    pub fn get(&self, key: &[u8]) -> u32 {
        unsafe { anyring_flow_table_get(Some(&self.0), key.as_ptr().cast(), key.len()) }
    }

    /// Forgets a flow that has ended.
    pub fn forget(&self, key: &[u8]) -> Result<()> {
        check(unsafe { anyring_flow_table_forget(Some(&self.0), key.as_ptr().cast(), key.len()) })
    }

    /// Places new flows by another ring.
    pub fn set_ring(&self, ring: &Ring) -> Result<()> {
        check(anyring_flow_table_set_ring(Some(&self.0), ring.handle()))
    }

    /// How many flows are tracked.
    pub fn count(&self) -> usize {
        anyring_flow_table_count(Some(&self.0))
    }
}

/// A Chord network whose finger tables are complete.
pub struct Chord(Box<anyring_chord>);

impl Chord {
    /// A network of these ids, on a circle of 2^bits positions.
    pub fn new(ids: &[u64], bits: u32) -> Result<Self> {
        take(|out, error| unsafe { anyring_chord_new(ids.as_ptr(), ids.len(), bits, out, error) })
            .map(Self)
    }

    /// The node that holds `key`.
    pub fn successor(&self, key: u64) -> Result<u64> {
        let mut out = 0;
        call(|error| unsafe { anyring_chord_successor(Some(&self.0), key, &raw mut out, error) })?;
        Ok(out)
    }

    /// A node's finger table.
    pub fn fingers(&self, node: u64) -> Result<Vec<u64>> {
        path(0, |out, count, error| unsafe {
            anyring_chord_fingers(Some(&self.0), node, out, count, error)
        })
    }

    /// The nodes that a query passes, from `start` to the holder of `key`.
    pub fn route(&self, start: u64, key: u64) -> Result<Vec<u64>> {
        path(0, |out, count, error| unsafe {
            anyring_chord_route(Some(&self.0), start, key, out, count, error)
        })
    }
}

impl Ring {
    /// The hops from a leaf of the key's tree towards its origin.
    pub fn tree_path(&self, key: &[u8], arity: usize, leaf: u64) -> Result<Vec<anyring_hop>> {
        let anyring_key { data, len } = Key::new(key).raw;
        path(anyring_hop { position: 0, node: 0 }, |out, count, error| unsafe {
            anyring_ring_tree_path(self.handle(), data, len, arity, leaf, out, count, error)
        })
    }

    /// Each key's index, with no node above its cap.
    pub fn assign(&self, keys: &[Key], factor: f64) -> Result<Vec<u32>> {
        let mut out = vec![0; keys.len()];
        call(|error| unsafe {
            anyring_ring_assign(
                self.handle(),
                keys.as_ptr().cast(),
                keys.len(),
                factor,
                out.as_mut_ptr(),
                error,
            )
        })?;
        Ok(out)
    }
}
