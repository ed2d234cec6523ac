//! Talking to memcached and Redis servers, on blocking sockets.

mod connection;
mod fields;
mod logins;
pub mod memcached;
pub mod redis;
mod sample;

use std::io;
use std::sync::Mutex;
use std::thread;

use anyring_cache::Protocol;
pub use connection::{Connection, block, line};
pub use fields::Fields;
pub use logins::{Access, Logins};
pub use sample::sample;

use crate::error::Result;

/// How many servers to ask at a time.
pub const AT_ONCE: usize = 32;

/// All that a server says of itself.
pub fn fields(protocol: Protocol, connection: &mut Connection) -> io::Result<Fields> {
    match protocol {
        Protocol::Redis => redis::fields(connection),
        _ => memcached::fields(connection),
    }
}

/// Gives all of a server's keys, some at a time. On Redis a key may come twice.
pub fn list_keys(
    protocol: Protocol,
    connection: &mut Connection,
    mut take: impl FnMut(&[Vec<u8>]),
) -> io::Result<()> {
    if protocol == Protocol::Redis {
        let mut scan = redis::Scan::new();
        while let Some(keys) = scan.next_keys(connection.renewed(), redis::SCAN_COUNT)? {
            take(&keys);
        }
        return Ok(());
    }
    let (mut dump, mut keys) = (memcached::Dump::start(connection.renewed())?, Vec::new());
    while let Some(key) = dump.next_key()? {
        keys.push(key);
        if keys.len() == redis::SCAN_COUNT {
            take(&std::mem::take(&mut keys));
            dump.connection.renewed();
        }
    }
    take(&keys);
    Ok(())
}

pub fn count_keys(protocol: Protocol, connection: &mut Connection) -> io::Result<u64> {
    match protocol {
        Protocol::Redis => redis::count_keys(connection),
        _ => memcached::count_keys(connection),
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
