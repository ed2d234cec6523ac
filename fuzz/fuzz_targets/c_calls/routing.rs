//! Calls on balancers, flow tables, trees and Chord networks.

use std::ffi::CStr;

use anyring::*;
use arbitrary::Arbitrary;

use crate::arguments::{Bytes, Pick, Pool, handle, json, reported, succeeded};
use crate::lookups::batch;

#[derive(Default)]
pub struct Handles {
    balancers: Pool<anyring_balancer>,
    leases: Pool<anyring_lease>,
    tables: Pool<anyring_flow_table>,
}

#[derive(Arbitrary, Debug)]
pub enum Call {
    NewBalancer(f64),
    Acquire(Pick, Bytes),
    SetBalancerRing(Pick),
    FreeBalancer(Pick),
    Release(Pick),
    FreeLease(Pick),
    Assign(Vec<Bytes>, f64),
    NewTable(usize),
    Track(Pick, Bytes),
    Forget(Pick, Bytes),
    SetTableRing(Pick),
    FreeTable(Pick),
    TreePath { key: Bytes, arity: usize, leaf: u64 },
    Chord { ids: Vec<u64>, bits: u8, key: u64 },
}

impl Call {
    pub unsafe fn run(self, ring: Option<&anyring_ring>, handles: &mut Handles) {
        let Handles { balancers, leases, tables } = handles;
        unsafe {
            match self {
                Self::NewBalancer(factor) => balancers
                    .keep(handle(|out, error| anyring_balancer_new(ring, factor, out, error))),
                Self::Acquire(balancer, key) => leases.keep(acquire(balancers.get(balancer), &key)),
                Self::SetBalancerRing(balancer) => {
                    let before = total_load(balancers.get(balancer));
                    succeeded(anyring_balancer_set_ring(balancers.get(balancer), ring));
                    assert_eq!(total_load(balancers.get(balancer)), before);
                }
                Self::FreeBalancer(balancer) => anyring_balancer_free(balancers.take(balancer)),
                Self::Release(lease) => {
                    let lease = leases.get(lease);
                    assert_eq!(succeeded(anyring_lease_release(lease)), lease.is_some());
                    let node = anyring_lease_node(lease);
                    assert!(node.is_null() || !CStr::from_ptr(node).is_empty());
                }
                Self::FreeLease(lease) => anyring_lease_free(leases.take(lease)),
                Self::Assign(keys, factor) => assign(ring, &keys, factor),
                Self::NewTable(capacity) => tables
                    .keep(handle(|out, error| anyring_flow_table_new(ring, capacity, out, error))),
                Self::Track(table, key) => {
                    let get = || anyring_flow_table_get(tables.get(table), key.data(), key.len());
                    assert_eq!(get(), get(), "a flow stays on its node");
                    let mut name = [1; ANYRING_NAME_SIZE];
                    let (same, out) = (tables.get(table), name.as_mut_ptr());
                    succeeded(anyring_flow_table_get_name(same, key.data(), key.len(), out));
                    assert_eq!(CStr::from_ptr(out).is_empty(), get() == ANYRING_NO_NODE);
                }
                Self::Forget(table, key) => {
                    let table = tables.get(table);
                    let before = anyring_flow_table_count(table);
                    succeeded(anyring_flow_table_forget(table, key.data(), key.len()));
                    assert!(before - anyring_flow_table_count(table) <= 1);
                }
                Self::SetTableRing(table) => {
                    let table = tables.get(table);
                    let ok = succeeded(anyring_flow_table_set_ring(table, ring));
                    assert_eq!(ok, table.is_some() && ring.is_some());
                }
                Self::FreeTable(table) => anyring_flow_table_free(tables.take(table)),
                Self::TreePath { key, arity, leaf } => tree_path(ring, &key, arity, leaf),
                Self::Chord { ids, bits, key } => chord(&ids, bits.into(), key),
            }
        }
    }
}

unsafe fn total_load(balancer: Option<&anyring_balancer>) -> Option<u64> {
    let loads = unsafe { json(|out, error| anyring_balancer_loads_json(balancer, out, error)) }?;
    Some(loads.as_array().unwrap().iter().map(|pair| pair[1].as_u64().unwrap()).sum())
}

unsafe fn acquire(balancer: Option<&anyring_balancer>, key: &Bytes) -> Option<Box<anyring_lease>> {
    unsafe {
        let before = total_load(balancer);
        let lease = handle(|out, error| {
            anyring_balancer_acquire(balancer, key.data(), key.len(), out, error)
        });
        let taken = u64::from(!anyring_lease_node(lease.as_deref()).is_null());
        assert_eq!(total_load(balancer), before.map(|load| load + taken));
        lease
    }
}

unsafe fn assign(ring: Option<&anyring_ring>, keys: &[Bytes], factor: f64) {
    let assign = |keys: Vec<anyring_key>| {
        let mut placed = batch(keys.len(), |out| unsafe {
            reported(|error| {
                anyring_ring_assign(ring, keys.as_ptr(), keys.len(), factor, out, error)
            })
        })?;
        placed.sort_unstable();
        Some(placed)
    };
    let keys = keys.iter().map(Bytes::key);
    assert_eq!(assign(keys.clone().collect()), assign(keys.rev().collect()), "order plays no part");
}

unsafe fn tree_path(ring: Option<&anyring_ring>, key: &Bytes, arity: usize, leaf: u64) {
    let (mut hops, mut count) = (Vec::with_capacity(ANYRING_MAX_PATH), 0);
    unsafe {
        let (data, len, out) = (key.data(), key.len(), hops.as_mut_ptr());
        if reported(|error| {
            anyring_ring_tree_path(ring, data, len, arity, leaf, out, &mut count, error)
        }) {
            hops.set_len(count);
            assert!(hops.is_sorted_by(|below, above| below.position > above.position));
        }
    }
}

unsafe fn chord(ids: &[u64], bits: u32, key: u64) {
    let (mut path, mut count, mut holder) = (vec![0; ANYRING_MAX_PATH], 0, 0);
    let start = ids.first().copied().unwrap_or_default();
    unsafe {
        let owned =
            handle(|out, error| anyring_chord_new(ids.as_ptr(), ids.len(), bits, out, error));
        let (chord, out) = (owned.as_deref(), path.as_mut_ptr());
        if reported(|error| anyring_chord_fingers(chord, start, out, &mut count, error)) {
            assert_eq!(count, bits as usize);
        }
        let found = reported(|error| anyring_chord_successor(chord, key, &mut holder, error));
        assert_eq!(
            found,
            reported(|error| anyring_chord_route(chord, start, key, out, &mut count, error))
        );
        if found {
            assert_eq!(Some(&holder), ids.iter().min_by_key(|id| id.wrapping_sub(key)));
            assert_eq!([path[0], path[count - 1]], [start, holder]);
        }
        anyring_chord_free(owned);
    }
}
