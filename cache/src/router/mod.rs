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
//!
//! Every `now` is the time since any fixed moment, by a clock that never runs back.

mod call;
mod copies;
mod failure;
mod health;
mod state;
mod visit;

use std::borrow::Cow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyring_core::{Result, Ring};
pub use call::{Action, Call, Effect, Outcome, Step};
pub use failure::{Failure, Reason};
pub use health::{Event, Health};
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
    keys: Arc<KeyRule>,
    state: Mutex<State>,
}

impl Router {
    /// A router over the ring's nodes, all taken to be up.
    pub fn new(ring: &Ring, settings: Settings) -> Result<Self> {
        settings.check(ring)?;
        let keys = Arc::new(KeyRule::new(ring, &settings)?);
        let state = Mutex::new(State::new(ring, keys.clone(), settings.clone()));
        Ok(Self(Arc::new(Shared { settings, keys, state })))
    }

    /// What it was made with.
    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// The key as the server has it. A key that the servers cannot take is refused.
    pub fn stored_key<'k>(&self, key: &'k [u8]) -> Result<Cow<'k, [u8]>> {
        self.0.keys.stored(key)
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

    /// Changes the members, at once for every thread. Calls in flight finish.
    pub fn set_servers(&self, ring: &Ring, now: Duration) -> Result<()> {
        self.state().set_members(ring, now)
    }

    /// The servers, in the ring's order.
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
