//! Asking memcached and Redis servers about themselves and their keys, through the engine.

mod fields;
mod logins;
mod memcached;
mod network;
mod redis;
mod sample;

use std::sync::Mutex;
use std::thread;

use anyring_cache::{Protocol, ServerId};
pub use fields::Fields;
pub use logins::{Access, EndpointAccess, Logins};
pub use network::{Asked, Network};
pub use sample::sample;

use crate::error::Result;

/// How many servers to ask at a time.
pub const AT_ONCE: usize = 32;

impl Network {
    /// All that a server says of itself.
    pub fn fields(&self, id: ServerId) -> Asked<Fields> {
        if self.is_redis() { redis::fields(self, id) } else { memcached::fields(self, id) }
    }

    pub fn count_keys(&self, id: ServerId) -> Asked<u64> {
        if self.is_redis() { redis::count_keys(self, id) } else { memcached::count_keys(self, id) }
    }

    /// Gives all of a server's keys, some at a time. On Redis a key may come twice.
    pub fn list_keys(&self, id: ServerId, mut take: impl FnMut(&[Vec<u8>])) -> Result {
        let take_all = |keys: Vec<_>| {
            take(&keys);
            true
        };
        let listed = match self.is_redis() {
            true => redis::list_keys(self, id, redis::SCAN_COUNT, take_all),
            false => memcached::list_keys(self, id, take_all).map(drop),
        };
        listed.map_err(|cause| self.blame(id, &cause))
    }
}

/// The argument that names the protocol.
pub fn argument(protocol: Protocol) -> &'static str {
    if protocol == Protocol::Redis { "--redis" } else { "--memcached" }
}

/// Does the work for each item, several at a time. Gives the results in order, or the first failure.
pub fn for_all<I: Sync, T: Send>(
    items: &[I],
    at_once: usize,
    work: impl Fn(&I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let mut results: Vec<_> = items.iter().map(|_| None).collect();
    let queue = Mutex::new(items.iter().zip(&mut results));
    let next = || queue.lock().ok()?.next();
    thread::scope(|scope| {
        for _ in 0..items.len().min(at_once) {
            scope.spawn(|| {
                std::iter::from_fn(next).for_each(|(item, slot)| *slot = Some(work(item)))
            });
        }
    });
    results.into_iter().flatten().collect()
}
