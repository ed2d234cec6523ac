//! Running out of memory is an error. An allocation that cannot report one would abort this binary.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyring_core::{ErrorKind, Ring};

/// Larger than anything that the list of nodes alone accounts for.
const LARGE: usize = 1 << 16;
/// How many more large allocations succeed.
static ALLOWED: AtomicUsize = AtomicUsize::new(usize::MAX);

struct Rationed;

// SAFETY: it passes each call on to the system's allocator, or reports a failure.
unsafe impl GlobalAlloc for Rationed {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let take = || ALLOWED.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok();
        if layout.size() < LARGE || take() {
            // SAFETY: the caller's promises are those that `System` asks for.
            unsafe { System.alloc(layout) }
        } else {
            std::ptr::null_mut()
        }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Rationed = Rationed;

#[test]
fn each_large_allocation_can_fail() {
    for (scheme, weight, options) in [
        ("uhashring", 1.0, &[("vnodes", "5000")][..]),
        ("uhashring-ketama", 1.0, &[("vnodes", "2000")]),
        ("nginx", 50.0, &[]),
        ("haproxy", 256.0, &[]),
        ("varnish", 100.0, &[]),
        ("ring", 40.0, &[("partitions", "1000")]),
        ("envoy-ring", 1.0, &[("min_ring_size", "100000")]),
        ("maglev", 1.0, &[]),
        ("dynamo", 1.0, &[("partitions", "40000")]),
        ("balanced", 1.0, &[]),
    ] {
        let nodes = (0..20).map(|number| (format!("node{number}"), weight));
        let attempt = |allowed| {
            ALLOWED.store(allowed, Relaxed);
            let ring = Ring::with_options(nodes.clone(), scheme, options).and_then(|ring| {
                ring.with_down(["node3"])?.with_added([("new", weight)])?.with_removed(["node5"])
            });
            ALLOWED.store(usize::MAX, Relaxed);
            ring.err()
        };
        let errors: Vec<_> = (0..).map_while(attempt).collect();
        assert!(!errors.is_empty(), "{scheme}");
        for error in errors {
            assert!(
                error.kind() == ErrorKind::Limit && error.to_string().contains("out of memory"),
                "{error}"
            );
        }
    }
}
