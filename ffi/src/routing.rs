//! Routing rules on top of a ring: bounded loads, connection tracking, random trees and Chord.

use std::ffi::{CString, c_char, c_void};
use std::sync::{Arc, PoisonError, RwLock};

use anyring_core::{Balancer, Chord, FlowTable, Lease, NO_NODE};

use crate::boundary::{
    Outcome, bytes, c_string, fill_indices, free, give, give_text, index_or_none, needed, output,
    report, slice, status, value_or, write,
};
use crate::lookup::key_list;
use crate::names::Names;
use crate::ring::core;
use crate::{anyring_error, anyring_key, anyring_ring, anyring_status};

/// The room that a tree path, a finger table or a Chord route needs.
pub const ANYRING_MAX_PATH: usize = 66;
/// The room that any node's name needs, with its NUL.
pub const ANYRING_NAME_SIZE: usize = 1025;
const _: () = assert!(ANYRING_NAME_SIZE == anyring_core::limits::MAX_NAME_BYTES + 1);
/// The usual factor of bounded loads.
pub const ANYRING_DEFAULT_FACTOR: f64 = 1.25;

/// Consistent hashing with bounded loads. It locks itself, so threads may share it.
pub struct anyring_balancer(Balancer);

/// One request's hold on a node.
pub struct anyring_lease {
    /// None if no node was up.
    held: Option<(Lease, CString)>,
}

/// Maglev's connection tracking. It locks itself, so threads may share it.
pub struct anyring_flow_table {
    flows: FlowTable,
    /// Of the table's ring. The lock is held to change the ring, and to turn an index into a name.
    names: RwLock<Arc<Names>>,
}

/// A Chord network whose finger tables are complete.
pub struct anyring_chord(Chord);

/// A stop on the way from a leaf of a key's tree to its origin.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyring_hop {
    /// The place in the tree, numbered breadth first from the origin at 0.
    pub position: u32,
    /// The index of the cache that holds it, or ANYRING_NO_NODE.
    pub node: u32,
}

unsafe fn write_path<T: Copy>(
    out: *mut T,
    count: *mut usize,
    blank: T,
    path: impl FnOnce() -> Outcome<Vec<T>>,
) -> Outcome {
    unsafe {
        write(count, 0)?;
        let slots = output(out, ANYRING_MAX_PATH, blank)?.iter_mut();
        write(count, slots.zip(path()?).map(|(slot, stop)| *slot = stop).count())
    }
}

/// A balancer under which no node holds more than `factor` times its part of the leases, rounded up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_balancer_new(
    ring: Option<&anyring_ring>,
    factor: f64,
    out: *mut *mut anyring_balancer,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give(out, error, || Ok(anyring_balancer(Balancer::new(core(ring)?, factor)?))) }
}

/// Takes a lease on the key's node, or on the next with room. If no node is up, it has no node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_balancer_acquire(
    balancer: Option<&anyring_balancer>,
    key: *const c_void,
    len: usize,
    out: *mut *mut anyring_lease,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            let lease = needed(balancer)?.0.acquire(bytes(key, len)?);
            let name = lease.as_ref().map(|lease| c_string(lease.node()));
            Ok(anyring_lease { held: lease.zip(name) })
        })
    }
}

/// Routes by another ring from now on. Leases that are out keep counting, by name.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_balancer_set_ring(
    balancer: Option<&anyring_balancer>,
    ring: Option<&anyring_ring>,
) -> anyring_status {
    status(|| {
        core(ring).and_then(|ring| needed(balancer).map(|balancer| balancer.0.set_ring(ring)))
    })
}

/// The leases out on each node, as a JSON list of [name, count].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_balancer_loads_json(
    balancer: Option<&anyring_balancer>,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give_text(out, error, || Ok(needed(balancer)?.0.loads_json())) }
}

/// Frees a balancer. Its leases stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_balancer_free(balancer: Option<Box<anyring_balancer>>) {
    free(balancer);
}

/// The name of the lease's node, which lives as long as the lease, or NULL if it has none.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_lease_node(lease: Option<&anyring_lease>) -> *const c_char {
    value_or(std::ptr::null(), || Ok(needed(needed(lease)?.held.as_ref())?.1.as_ptr()))
}

/// Ends the request. Doing so again has no effect.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_lease_release(lease: Option<&anyring_lease>) -> anyring_status {
    status(|| needed(lease).map(|lease| lease.held.iter().for_each(|(lease, _)| lease.release())))
}

/// Releases a lease if it is still out, and frees it.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_lease_free(lease: Option<Box<anyring_lease>>) {
    free(lease);
}

/// Places a whole set of keys so that no node has more than `factor` times its part of them,
/// rounded up. Their order plays no part.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_assign(
    ring: Option<&anyring_ring>,
    keys: *const anyring_key,
    count: usize,
    factor: f64,
    out: *mut u32,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        report(error, || {
            fill_indices(out, count, |out| {
                out.copy_from_slice(&core(ring)?.assign(&key_list(keys, count)?, factor)?);
                Ok(())
            })
        })
    }
}

/// A table that keeps the `capacity` most recent flows on their nodes across changes of ring.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_flow_table_new(
    ring: Option<&anyring_ring>,
    capacity: usize,
    out: *mut *mut anyring_flow_table,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            let flows = FlowTable::new(core(ring)?, capacity)?;
            Ok(anyring_flow_table { flows, names: needed(ring)?.names.clone().into() })
        })
    }
}

/// Writes the name of the flow's node, or "" if it has none. `out` has room for ANYRING_NAME_SIZE.
/// Other threads may set the table's ring meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_flow_table_get_name(
    table: Option<&anyring_flow_table>,
    key: *const c_void,
    len: usize,
    out: *mut c_char,
) -> anyring_status {
    status(|| unsafe {
        write(out, 0)?;
        let table = needed(table)?;
        let names = table.names.read().unwrap_or_else(PoisonError::into_inner);
        let index = table.flows.get(bytes(key, len)?);
        let name = index.and_then(|index| names.get(index)).unwrap_or_default();
        output(out.cast(), name.len(), 0)?.copy_from_slice(name);
        Ok(())
    })
}

/// The index of the flow's node in the table's current ring, or ANYRING_NO_NODE. An index does not
/// say which ring it is of: where another thread may set the ring, use anyring_flow_table_get_name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_flow_table_get(
    table: Option<&anyring_flow_table>,
    key: *const c_void,
    len: usize,
) -> u32 {
    value_or(NO_NODE, || Ok(index_or_none(needed(table)?.flows.get(unsafe { bytes(key, len) }?))))
}

/// Forgets a flow that has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_flow_table_forget(
    table: Option<&anyring_flow_table>,
    key: *const c_void,
    len: usize,
) -> anyring_status {
    status(|| {
        unsafe { bytes(key, len) }
            .and_then(|key| needed(table).map(|table| table.flows.forget(key)))
    })
}

/// Places new flows by another ring, and forgets those whose node is down or gone in it.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_flow_table_set_ring(
    table: Option<&anyring_flow_table>,
    ring: Option<&anyring_ring>,
) -> anyring_status {
    status(|| {
        let (table, new_names) = (needed(table)?, needed(ring)?.names.clone());
        let mut names = table.names.write().unwrap_or_else(PoisonError::into_inner);
        table.flows.set_ring(core(ring)?);
        *names = new_names;
        Ok(())
    })
}

/// How many flows are tracked.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_flow_table_count(table: Option<&anyring_flow_table>) -> usize {
    value_or(0, || Ok(needed(table)?.flows.tracked()))
}

/// Frees a table.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_flow_table_free(table: Option<Box<anyring_flow_table>>) {
    free(table);
}

/// Writes the caches that a request for a hot key passes, from a leaf of the key's own tree up
/// to the one that asks the origin. `leaf` is any random number. `out` has room for ANYRING_MAX_PATH.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_ring_tree_path(
    ring: Option<&anyring_ring>,
    key: *const c_void,
    len: usize,
    arity: usize,
    leaf: u64,
    out: *mut anyring_hop,
    count: *mut usize,
    error: *mut *mut anyring_error,
) -> anyring_status {
    let hop = |hop: anyring_core::Hop| anyring_hop {
        position: hop.position as u32,
        node: index_or_none(hop.node),
    };
    unsafe {
        report(error, || {
            write_path(out, count, anyring_hop { position: 0, node: NO_NODE }, || {
                Ok(core(ring)?.tree_path(bytes(key, len)?, arity, leaf)?.map(hop).collect())
            })
        })
    }
}

/// A Chord network of these node ids, on a circle of 2^bits positions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_chord_new(
    ids: *const u64,
    count: usize,
    bits: u32,
    out: *mut *mut anyring_chord,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give(out, error, || Ok(anyring_chord(Chord::new(slice(ids, count)?, bits)?))) }
}

/// Writes the node that holds `key`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_chord_successor(
    chord: Option<&anyring_chord>,
    key: u64,
    out: *mut u64,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { report(error, || write(out, needed(chord)?.0.successor(key)?)) }
}

/// Writes a node's finger table. `out` has room for ANYRING_MAX_PATH.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_chord_fingers(
    chord: Option<&anyring_chord>,
    node: u64,
    out: *mut u64,
    count: *mut usize,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { report(error, || write_path(out, count, 0, || Ok(needed(chord)?.0.fingers(node)?))) }
}

/// Writes the nodes that a query passes, from `start` to the holder of `key`. `out` has room for
/// ANYRING_MAX_PATH.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_chord_route(
    chord: Option<&anyring_chord>,
    start: u64,
    key: u64,
    out: *mut u64,
    count: *mut usize,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        report(error, || write_path(out, count, 0, || Ok(needed(chord)?.0.route(start, key)?)))
    }
}

/// Frees a network.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_chord_free(chord: Option<Box<anyring_chord>>) {
    free(chord);
}
