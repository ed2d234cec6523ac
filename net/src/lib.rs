//! A blocking memcached client: the sockets, the clock and TLS for [`anyring_cache::engine`].
//!
//! ```no_run
//! use anyring_core::Ring;
//! use anyring_net::{Client, Options};
//!
//! let ring = Ring::new(["127.0.0.1:11211", "127.0.0.1:11212"], "php-memcache")?;
//! let client = Client::new(&ring, Options::default())?;
//! client.set(b"greeting", b"hello", 0, 60)?;
//! assert_eq!(client.get(b"greeting")?.map(|value| value.data), Some(b"hello".into()));
//! # Ok::<(), anyring_net::Error>(())
//! ```

mod client;
mod commands;
mod driver;
mod error;
mod stream;
mod tls;
mod trust;
mod worker;

use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

pub use anyring_cache::engine::{Batch, Change, Command, Item, Login, Reply, Status, Verb};
pub use anyring_cache::metrics::{Counts, HotKey, Latency, Metrics};
pub use anyring_cache::{Health, Settings};
pub use client::{Client, Options};
pub use commands::Value;
pub use driver::Wait;
pub use error::{Error, Result, system_cause};
pub use tls::Tls;

/// The time since 1970, by a clock that never runs back. Every driver in a process uses this one.
#[inline]
pub fn now() -> Duration {
    static START: LazyLock<(Duration, Instant)> =
        LazyLock::new(|| (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), Instant::now()));
    START.0 + START.1.elapsed()
}
