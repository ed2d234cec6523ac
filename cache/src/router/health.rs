//! When a server is down, and when it is back.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::state::State;
use super::{ServerId, StoredKey};
use crate::Address;

const REPAIR_INTERVAL: Duration = Duration::from_millis(100);
/// A probe that fails within this time, as a refused connection does, is cheap enough for a call.
const QUICK_PROBE: Duration = Duration::from_millis(50);

/// Something that the client must pass on, or act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// A server went out of use.
    Down(ServerId),
    /// It is in use again.
    Up(ServerId),
    /// It is down or has hints. Repair it in the background: see [`super::Router::repair_delay`].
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
    /// The keys that we wrote to it in their homes' stead.
    pub guests: BTreeSet<StoredKey>,
    /// Whether some call is delivering all its hints. A second one would delete newer values.
    pub is_draining: bool,
    is_down: bool,
    /// How often in a row it was found dead and not yet marked down.
    strikes: u32,
    /// It is not used before this time.
    wait_until: Duration,
    fails_quickly: bool,
    is_in_repair: bool,
}

impl Server {
    pub fn new(name: Arc<str>, default_port: u16) -> Self {
        Self {
            address: match Address::parse(&name, default_port) {
                Ok(Address::Tcp(host, port)) => format!("{host}:{port}"),
                Ok(Address::Socket(path)) => path.into(),
                Err(_) => name.to_string(),
            },
            name,
            is_member: false,
            failures: 0,
            hints: BTreeMap::new(),
            guests: BTreeSet::new(),
            is_draining: false,
            is_down: false,
            strikes: 0,
            wait_until: Duration::ZERO,
            fails_quickly: false,
            is_in_repair: false,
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

    fn needs_repair(&self) -> bool {
        self.is_member && (self.is_down || !self.hints.is_empty())
    }
}

impl State {
    /// A probe that began at `start` got no answer.
    pub fn found_dead(&mut self, id: ServerId, start: Duration, now: Duration) {
        let settings = &self.settings;
        let Some(server) = self.servers.get_mut(&id) else { return };
        server.fails_quickly = now.saturating_sub(start) < QUICK_PROBE.min(settings.timeout() / 2);
        if server.is_up() && server.strikes < settings.retry_attempts {
            server.strikes += 1;
            server.wait_until = now.saturating_add(settings.retry_time);
        } else if server.is_up() {
            self.mark_down(id, settings.dead_time, now);
        }
    }

    pub fn mark_down(&mut self, id: ServerId, time: Duration, now: Duration) {
        let Some(server) = self.servers.get_mut(&id) else { return };
        server.wait_until = now.saturating_add(time);
        if !std::mem::replace(&mut server.is_down, true) {
            self.events.push_back(Event::Down(id));
            self.reroute(now);
            self.ask_for_repair(id);
        }
    }

    /// The server has answered, and has deleted what it had to.
    pub fn mark_up(&mut self, id: ServerId, now: Duration) {
        let Some(server) = self.servers.get_mut(&id) else { return };
        if server.is_down && server.has_waited(now) {
            (server.is_down, server.strikes) = (false, 0);
            self.events.push_back(Event::Up(id));
            self.reroute(now);
        }
    }

    pub fn ask_for_repair(&mut self, id: ServerId) {
        if let Some(server) = self.servers.get_mut(&id)
            && server.needs_repair()
            && !std::mem::replace(&mut server.is_in_repair, true)
        {
            self.events.push_back(Event::NeedsRepair(id));
        }
    }

    pub fn repair_delay(&mut self, id: ServerId) -> Option<Duration> {
        let server = self.servers.get_mut(&id)?;
        server.is_in_repair = server.needs_repair();
        server.is_in_repair.then_some(REPAIR_INTERVAL)
    }

    pub fn forked(&mut self) {
        // The parent tells of these.
        self.events.clear();
        for server in self.servers.values_mut() {
            (server.is_in_repair, server.is_draining) = (false, false);
        }
        for id in self.members() {
            self.ask_for_repair(id);
        }
    }
}
