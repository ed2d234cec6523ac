//! Where each call of a client goes, while servers die, return, join and leave.
//!
//! A [`Router`] is shared by all of a client's threads. Each request is a [`Call`], which says
//! what to send where, and is told what came of it. The rules:
//!
//! - A server is *down* once a call to it has failed and so has a *probe* on a new connection.
//! - A write outdates its key in every other place where a copy may lie. Each such place gets a
//!   *hint*: a note to delete the key there, at once if that server is up, and else before it is
//!   asked for the key again.
//! - A command that must run once is sent again only if it never left.
//! - With a *previous* ring, a read that misses looks there too, and a write takes a lock, finds
//!   the value, and leaves it in one place.
//!
//! Every `now` is the time since any fixed moment, by a clock that never runs back.

mod call;
mod chore;
mod copies;
mod direct;
mod failure;
mod handover;
mod health;
mod moving;
mod parts;
mod state;
mod visit;

use std::borrow::Cow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyring_core::{Result, Ring};
pub use call::{Action, Call, Outcome, Step};
pub use chore::{Answer, Chore, Item};
pub(crate) use direct::NO_SERVER;
pub use failure::{Failure, Reason};
pub use health::{Event, Health};
pub use parts::Effect;
use state::State;

use crate::Settings;
use crate::keys::KeyRule;

/// Stands for one server while it is a member, and for a while after. It is never used again.
pub type ServerId = u32;

/// A key as the server has it.
pub type StoredKey = Arc<[u8]>;

/// A client's servers, their health, and the keys that they must forget. Clones share them.
#[derive(Clone)]
pub struct Router(Arc<Shared>);

struct Shared {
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

    /// A router for [migrations](Call::migration) from one ring to another.
    pub fn between(old: &Ring, new: &Ring, mut settings: Settings) -> Result<Self> {
        settings.failover = Some(false);
        let own_prefix = [old, new].into_iter().find_map(crate::keys::own_prefix);
        if settings.prefix.is_empty() {
            settings.prefix = own_prefix.unwrap_or_default();
        }
        let router = Self::new(new, settings)?;
        router.set_servers(new, Some(old), Duration::ZERO)?;
        Ok(router)
    }

    fn with_keys(ring: &Ring, keys: KeyRule, mut settings: Settings) -> Result<Self> {
        // A ring of another scheme may come later, and must store the same keys.
        settings.prefix = keys.prefix().into();
        let state = Mutex::new(State::new(ring, Arc::new(keys), settings.clone()));
        Ok(Self(Arc::new(Shared { settings, state })))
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
    /// or if that read fails, make a [`Call`].
    #[inline]
    pub fn route(&self, stored: &[u8]) -> Option<ServerId> {
        self.state().ready_server(stored)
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
        self.state().set_members(ring, previous, now)
    }

    /// For a key that was found on a server: its place under the previous ring and under the ring
    /// in use. None if it lacks the prefix, or is one of our locks.
    pub fn places(&self, stored: &[u8]) -> Option<(ServerId, ServerId)> {
        let state = self.state();
        let is_lock = stored.starts_with(moving::LOCK_PREFIX.as_bytes());
        (stored.starts_with(&self.0.settings.prefix) && !is_lock).then_some(())?;
        Some((state.previous.as_ref()?.place(stored)?, state.place(stored)?))
    }

    /// The servers, in the ring's order, and then those that only the previous ring has.
    pub fn members(&self) -> Vec<ServerId> {
        self.state().members()
    }

    /// How a server stands. None if it left long ago.
    pub fn health(&self, server: ServerId) -> Option<Health> {
        self.state().servers.get(&server).map(health::Server::health)
    }

    /// The oldest event that nobody has taken. Take them all after each step of a call.
    pub fn next_event(&self) -> Option<Event> {
        self.state().events.pop_front()
    }

    /// After [`Event::NeedsRepair`], how long to wait before each [`Call::repair`]. None ends that.
    pub fn repair_delay(&self, server: ServerId) -> Option<Duration> {
        self.state().repair_delay(server)
    }

    /// Takes a server out of use for at least `time`, on the user's word.
    pub fn mark_down(&self, server: ServerId, time: Duration, now: Duration) {
        self.state().mark_down(server, time, now);
    }

    /// Lets every down server return as soon as it answers.
    pub fn end_waits(&self) {
        self.state().servers.values_mut().for_each(health::Server::end_wait);
    }

    /// Call it in a new child process, where the threads that ran calls and repairs are gone.
    pub fn forked(&self) {
        self.state().forked();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
