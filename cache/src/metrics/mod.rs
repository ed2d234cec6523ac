//! What a client has done: counts and latency for each server, and the keys that it asks for most.
//!
//! A *call* here is one round trip to one server for a user's command. So a read of keys on three
//! servers is three calls, and one that fails over is two. Probes, hints and moves are not counted.
//! Every client counts into its [`Router`](crate::Router), which also gives the results.

mod hot_keys;
mod latency;
mod prometheus;

use std::ops::AddAssign;

pub use hot_keys::HotKey;
pub(crate) use hot_keys::Sketch;
pub use latency::Latency;
pub use prometheus::prometheus;

/// The counters of one server, or what one call adds to them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// The calls that were not sent, got no reply, or got an error for some key.
    pub errors: u64,
    /// The keys that were read, and had a value.
    pub hits: u64,
    /// The keys that were read, and had none.
    pub misses: u64,
    /// The hits on keys that are only there because the previous ring puts them there.
    pub previous_hits: u64,
    /// The size of the keys and values that were sent.
    pub sent_bytes: u64,
    /// The size of the values that were read.
    pub received_bytes: u64,
}

impl AddAssign for Counts {
    #[inline]
    fn add_assign(&mut self, more: Self) {
        self.errors += more.errors;
        self.hits += more.hits;
        self.misses += more.misses;
        self.previous_hits += more.previous_hits;
        self.sent_bytes += more.sent_bytes;
        self.received_bytes += more.received_bytes;
    }
}

/// All that is known of one server's use, since the client was made or its process was forked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metrics {
    /// Its node's name, with any password hidden.
    pub name: String,
    /// How many calls it has had.
    pub calls: u64,
    /// What came of them.
    pub counts: Counts,
    /// How long each took.
    pub latency: Latency,
    /// Whether it is in use.
    pub up: bool,
    /// How many keys it has yet to be told to delete.
    pub hints: usize,
    /// Whether there is a previous ring, which has it.
    pub in_previous_ring: bool,
}
