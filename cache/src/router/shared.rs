//! The handle that all of a client's threads share.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyring_core::{Result, Ring};

use super::names::{ServerId, StoredKey};
use super::passwords;
use super::server::{Event, Health, Server};
use super::state::State;
use crate::Settings;
use crate::keys::KeyRule;

/// A client's servers, their health, and the keys that they must forget. Clones share them.
#[derive(Clone)]
pub struct Router(Arc<RouterInner>);

struct RouterInner {
    settings: Settings,
    state: Mutex<State>,
}

impl Router {
    /// A router over the ring's nodes, all taken to be up.
    pub fn new(ring: &Ring, settings: Settings) -> Result<Self> {
        Self::with_keys(ring, KeyRule::new(ring, &settings, false)?, settings)
    }

    /// The same for a ring that is only a server list, which it [adapts](Settings::adapt).
    pub fn from_list(ring: &Ring, settings: Settings) -> Result<Self> {
        let ring = settings.adapt(ring)?;
        Self::with_keys(&ring, KeyRule::new(&ring, &settings, true)?, settings)
    }

    /// A router for [migrations](crate::Call::migration) from one ring to another.
    pub fn between(old: &Ring, new: &Ring, mut settings: Settings) -> Result<Self> {
        settings.failover = Some(false);
        let own_prefix = [old, new].into_iter().find_map(crate::keys::own_prefix);
        if settings.prefix.is_empty() {
            settings.prefix = own_prefix.unwrap_or_default();
        }
        // It refuses a new ring whose passwords would be hashed. The old one may be such.
        let router = Self::new(new, settings)?;
        router.set_servers(new, Some(old), Duration::ZERO)?;
        Ok(router)
    }

    fn with_keys(ring: &Ring, keys: KeyRule, mut settings: Settings) -> Result<Self> {
        passwords::check(ring)?;
        // A ring of another scheme may come later, and must store the same keys.
        settings.prefix = keys.prefix().into();
        let state = Mutex::new(State::new(ring, Arc::new(keys), settings.clone()));
        Ok(Self(Arc::new(RouterInner { settings, state })))
    }

    /// What it was made with.
    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// The key as the server has it. A key that the servers cannot take is refused.
    pub fn stored_key<'k>(&self, key: &'k [u8]) -> Result<Cow<'k, [u8]>> {
        self.state().homes.keys.stored(key)
    }

    /// The server to read a stored key from, if a read needs nothing else done first. If it does,
    /// or if that read fails, make a [`Call`](crate::Call).
    #[inline]
    pub fn route(&self, stored: &[u8]) -> Option<ServerId> {
        self.state().ready_server(stored)
    }

    /// The server that a stored key goes to now. Without failover that server may be down.
    pub fn server_of(&self, stored: &[u8]) -> Option<ServerId> {
        self.state().place(stored)
    }

    /// The ring in use, in which the servers that have been failed over are down.
    pub fn ring(&self) -> Ring {
        self.state().ring().clone()
    }

    /// A number that changes whenever the ring or a server's health does.
    pub fn version(&self) -> u64 {
        self.state().version
    }

    /// Changes the members, at once for every thread. Calls in flight finish. Values may still lie
    /// where the `previous` ring puts them.
    pub fn set_servers(&self, ring: &Ring, previous: Option<&Ring>, now: Duration) -> Result<()> {
        // Data that passwords have placed can be moved away, and back until that is done.
        passwords::check(ring)
            .or_else(|refusal| previous.map_or(Err(refusal), passwords::check))?;
        self.state().set_members(ring, previous, now)
    }

    /// For a key that was found on a server: its place under the previous ring and under the ring
    /// in use. None if it lacks the prefix.
    pub fn places(&self, stored: &[u8]) -> Option<(ServerId, ServerId)> {
        let state = self.state();
        let prefix = &self.0.settings.prefix;
        (prefix.is_empty() || stored.starts_with(prefix)).then_some(())?;
        Some((state.previous.as_ref()?.place(stored)?, state.place(stored)?))
    }

    /// Whether two names are known to reach one server.
    pub fn is_one_server(&self, first: ServerId, second: ServerId) -> bool {
        self.state().is_one_server(first, second)
    }

    /// The key that clients and migrations leave on the servers once the change from the previous
    /// ring has begun, and the same for the change back. None if there is no previous ring.
    pub fn marks(&self) -> Option<[StoredKey; 2]> {
        self.state().marks()
    }

    /// The servers, in the ring's order, and then those that only the previous ring has.
    pub fn members(&self) -> Vec<ServerId> {
        self.state().members()
    }

    /// How a server stands. None if it left long ago.
    pub fn health(&self, server: ServerId) -> Option<Health> {
        self.state().servers.get(&server).map(Server::health)
    }

    /// The oldest event that nobody has taken. Take them all after each step of a call.
    pub fn next_event(&self) -> Option<Event> {
        self.state().events.pop_front()
    }

    /// After [`Event::NeedsRepair`], how long to wait before each [repair](crate::Call::repair). None ends that.
    pub fn repair_delay(&self, server: ServerId) -> Option<Duration> {
        self.state().repair_delay(server)
    }

    /// Takes a server out of use for at least `time`, on the user's word.
    pub fn mark_down(&self, server: ServerId, time: Duration, now: Duration) {
        self.state().mark_down(server, time, now);
    }

    /// Lets every down server return as soon as it answers.
    pub fn end_waits(&self) {
        self.state().servers.values_mut().for_each(Server::end_wait);
    }

    /// Call it when whatever ran the calls and repairs so far is gone, as an event loop may be.
    pub fn abandon_work(&self) {
        self.state().abandon_work();
    }

    /// The same for a new child process. Its metrics start from zero, so that processes' add up.
    pub fn forked(&self) {
        self.abandon_work();
        self.state().reset_metrics();
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
