//! What is known of one server.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyring_core::hide_password;

use super::names::{ServerId, StoredKey};
use super::primitive::{Dialect, Facts};
use crate::Address;
use crate::metrics::{Counts, Latency};

/// Something that the client must pass on, or act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// A server went out of use.
    Down(ServerId),
    /// It is in use again.
    Up(ServerId),
    /// It is down or has hints. Repair it in the background: see [`crate::Router::repair_delay`].
    NeedsRepair(ServerId),
}

/// How a server stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Health {
    /// Its node's name.
    pub name: Arc<str>,
    /// Whether it is in use.
    pub up: bool,
    /// How many calls have failed on the way to it or back.
    pub failures: u64,
    /// How many keys it has yet to be told to delete.
    pub hints: usize,
}

pub(super) struct Server {
    pub name: Arc<str>,
    /// The same for most spellings of the name, and in every client.
    pub address: String,
    /// Whether the ring in use or the previous one has it.
    pub is_member: bool,
    pub failures: u64,
    /// The keys that it must delete, each with the hint's number.
    pub hints: BTreeMap<StoredKey, u64>,
    /// The keys that we wrote to it as a stand-in.
    pub stand_in_keys: BTreeSet<StoredKey>,
    /// Whether some call is delivering all its hints. A second one would delete newer values.
    pub is_draining: bool,
    pub is_down: bool,
    /// How often in a row it was found dead and not yet marked down.
    pub strikes: u32,
    /// It is not used before this time.
    pub wait_until: Duration,
    pub fails_quickly: bool,
    pub is_in_repair: bool,
    pub profile: Profile,
    pub counts: Counts,
    pub latency: Latency,
}

/// What has been learnt of a server since it was last down. Facts and marks go with the rings.
#[derive(Clone, Copy, Default)]
pub(super) struct Profile {
    pub dialect: Option<Dialect>,
    /// How often it did not say which it knows.
    pub silences: u8,
    /// With the time by which it had told them.
    pub facts: Option<(Facts, Duration)>,
    /// When it was last told that the change has begun.
    pub marked_at: Option<Duration>,
}

impl Server {
    pub fn new(name: Arc<str>, default_port: u16) -> Self {
        Self {
            address: match Address::parse(&name, default_port) {
                Ok(Address::Tcp(host, port)) => format!("{host}:{port}"),
                Ok(Address::Socket(path)) => path.into(),
                Err(_) => hide_password(&name).into(),
            },
            name,
            is_member: false,
            failures: 0,
            hints: BTreeMap::new(),
            stand_in_keys: BTreeSet::new(),
            is_draining: false,
            is_down: false,
            strikes: 0,
            wait_until: Duration::ZERO,
            fails_quickly: false,
            is_in_repair: false,
            profile: Profile::default(),
            counts: Counts::default(),
            latency: Latency::default(),
        }
    }

    pub fn health(&self) -> Health {
        let (name, up) = (self.name.clone(), self.is_up());
        Health { name, up, failures: self.failures, hints: self.hints.len() }
    }

    pub fn is_up(&self) -> bool {
        !self.is_down
    }

    /// Up, and with nothing against it that a success would have to clear.
    pub fn is_sound(&self) -> bool {
        self.is_up() && self.strikes == 0
    }

    pub fn is_usable(&self, now: Duration) -> bool {
        self.is_up() && self.has_waited(now)
    }

    pub fn has_waited(&self, now: Duration) -> bool {
        self.wait_until <= now
    }

    /// Whether a call may look for its return, instead of leaving that to the next repair.
    pub fn is_worth_probing(&self, now: Duration) -> bool {
        self.is_down && self.fails_quickly && self.has_waited(now)
    }

    pub fn answered(&mut self) {
        self.strikes = 0;
    }

    pub fn end_wait(&mut self) {
        self.wait_until = Duration::ZERO;
    }

    pub fn needs_repair(&self) -> bool {
        self.is_member && (self.is_down || !self.hints.is_empty())
    }
}
