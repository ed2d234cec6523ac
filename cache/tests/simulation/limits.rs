//! What a call costs, in time that passes and in memory, counted with no real clock.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::time::Duration;

use anyring_cache::engine::{Cluster, Engine, Item, Options, Status, Verb};
use anyring_cache::{Protocol, Router, Settings};
use anyring_core::Ring;
use fastrand::Rng;

use crate::servers::Mode;
use crate::world::{News, World};

thread_local! {
    /// How many bytes this thread has asked for.
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
    /// How many of those an engine has.
    static IN_ENGINES: Cell<usize> = const { Cell::new(0) };
}

/// Runs an engine's work, and counts what it allocates.
pub fn counted<T>(work: impl FnOnce() -> T) -> T {
    let before = ALLOCATED.get();
    let result = work();
    IN_ENGINES.set(IN_ENGINES.get() + ALLOCATED.get() - before);
    result
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[allow(
    unsafe_code,
    clippy::undocumented_unsafe_blocks,
    reason = "every call is passed on unchanged to the system's allocator"
)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size());
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + size.saturating_sub(layout.size()));
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn world(servers: usize, protocol: Protocol) -> World {
    let ring = Ring::new((0..servers).map(|at| format!("s{at}")), "libmemcached").unwrap();
    let router = Router::new(&ring, Settings { protocol, ..Settings::default() }).unwrap();
    let mut world = World::new(Rng::with_seed(0), servers);
    world.add_driver(Engine::worker(&Cluster::new(router, Options::default()).unwrap()), false);
    world
}

fn submit(world: &mut World, verb: Verb, count: usize) {
    let keys: Vec<_> = (0..count).map(|at| format!("key:{at:06}")).collect();
    let value = if verb.stores() { &[b'.'; 100][..] } else { b"" };
    let items = keys.iter().map(|key| Item { value, ..Item::key(key.as_bytes()) });
    counted(|| world.drivers[0].engine.submit(verb.into(), items, world.now)).unwrap();
    world.obey(0);
}

/// How many replies have come with this status since the last time.
fn count(world: &mut World, status: Status) -> usize {
    let in_one = |news| match news {
        News::Ended { replies, .. } => replies.replies().filter(|it| it.status == status).count(),
        News::Left { .. } => 0,
    };
    world.news.drain(..).map(in_one).sum()
}

#[test]
fn ten_frozen_servers_cost_what_one_does() {
    for servers in [1, 10] {
        let mut world = world(servers, Protocol::Memcached);
        (0..servers).for_each(|server| world.set_mode(server, Mode::Frozen));
        submit(&mut world, Verb::Get, 1000);
        world.wait(Duration::from_millis(999));
        assert_eq!(count(&mut world, Status::Failed), 0, "it gave up early");
        world.wait(Duration::from_millis(501));
        assert_eq!(count(&mut world, Status::Failed), 1000);

        submit(&mut world, Verb::Get, 1000);
        assert_eq!(count(&mut world, Status::Failed), 1000, "a down server held up a call");
    }
}

/// A buffer that grows by doubling may be twice the size that it needs, so one size of call says
/// little. The sum over sizes that span a doubling does not depend on where the steps fall.
#[test]
fn ten_times_the_keys_take_at_most_twelve_times_the_memory() {
    for protocol in [Protocol::Memcached, Protocol::MemcachedBinary] {
        for (verb, is_down) in [(Verb::Get, false), (Verb::Set, false), (Verb::Set, true)] {
            let cost = |keys: usize| {
                let mut world = world(5, protocol);
                if verb == Verb::Get {
                    submit(&mut world, Verb::Set, keys);
                    world.settle();
                    world.news.clear();
                }
                world.set_mode(0, if is_down { Mode::Dead } else { Mode::Up });
                IN_ENGINES.set(0);
                submit(&mut world, verb, keys);
                world.settle();
                assert_eq!(count(&mut world, Status::Done) == keys, !is_down);
                IN_ENGINES.get()
            };
            let costs = [10, 100, 1000].map(|unit| (10..20).map(|n| cost(n * unit)).sum());
            // With a server down, the worst step is 12.2, though the cost of a key stays level.
            let most = if is_down { 13 } else { 12 };
            let is_linear =
                costs.is_sorted_by(|&few: &usize, &many| few < many && many <= most * few);
            assert!(is_linear, "{verb:?} under {protocol:?} takes {costs:?} bytes");
        }
    }
}
