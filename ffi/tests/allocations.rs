//! No lookup allocates, under any scheme, with nodes down or not.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "it calls the C interface")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;

use anyring::anyring_status::{ANYRING_ERROR_RANGE, ANYRING_OK};
use anyring::*;

#[path = "../../core/tests/common/mod.rs"]
mod common;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn counted<T>(work: impl FnOnce() -> T) -> (T, usize) {
    let before = ALLOCATIONS.get();
    (work(), ALLOCATIONS.get() - before)
}

const KEYS: usize = 300;

fn look_up(ring: Option<&anyring_ring>) {
    let data: [u8; KEYS] = std::array::from_fn(|at| (at * 7) as u8);
    let keys: [_; KEYS] =
        std::array::from_fn(|len| anyring_key { data: data.as_ptr().cast(), len });
    let offsets: [u32; KEYS + 1] = std::array::from_fn(|at| at as u32);
    let integers: [u64; KEYS] = std::array::from_fn(|at| (at as u64).pow(7));
    let (mut out, mut serving, mut count) = ([0; KEYS], [0; KEYS], 0);
    let (data, out, serving) = (data.as_ptr().cast(), out.as_mut_ptr(), serving.as_mut_ptr());
    unsafe {
        assert_eq!(anyring_ring_get_many(ring, keys.as_ptr(), KEYS, out), ANYRING_OK);
        assert_eq!(anyring_ring_get_many_u64(ring, integers.as_ptr(), KEYS, out), ANYRING_OK);
        for (len, status) in [(KEYS, ANYRING_OK), (1, ANYRING_ERROR_RANGE)] {
            assert_eq!(
                anyring_ring_get_packed32(ring, data, len, offsets.as_ptr(), KEYS, out),
                status
            );
        }
        for len in (0..KEYS).step_by(13) {
            anyring_ring_node_name(ring, anyring_ring_get(ring, data, len));
            anyring_ring_get_i64(ring, -(len as i64));
            for wanted in [3, 40] {
                assert_eq!(
                    anyring_ring_replicas(ring, data, len, wanted, out, &mut count),
                    ANYRING_OK
                );
                let status =
                    anyring_ring_preference_list(ring, data, len, wanted, out, serving, &mut count);
                assert_eq!(status, ANYRING_OK);
            }
        }
    }
}

/// The recorded cases bring every scheme with its options.
#[test]
fn no_lookup_allocates() {
    for case in common::vectors::all() {
        let every_other = case.ring.nodes().iter().step_by(2).map(|node| &node.name);
        for document in [case.ring.with_down(every_other).unwrap().to_json(), case.ring.to_json()] {
            let mut ring = null_mut();
            let (status, building) = counted(|| unsafe {
                anyring_ring_from_json(
                    document.as_ptr().cast(),
                    document.len(),
                    &mut ring,
                    null_mut(),
                )
            });
            assert!(status == ANYRING_OK && building > 0, "{}", case.title);
            let ring = unsafe { Box::from_raw(ring) };
            assert_eq!(counted(|| look_up(Some(&ring))).1, 0, "{}", case.title);
        }
    }
}
