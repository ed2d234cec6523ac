//! The short cut for keys whose servers need nothing done but the command itself.

use std::sync::Arc;

use super::names::{ServerId, StoredKey};
use super::parts::Effect;
use super::server::Server;
use super::shared::Router;
use crate::keys::KeyRule;

/// In place of a server: the key needs a [`Call`](super::Call).
pub(crate) const NO_SERVER: ServerId = ServerId::MAX;

impl Router {
    /// For a key of any bytes, without the prefix: where it goes now, its home, and its place
    /// under the previous ring.
    pub fn locate(&self, key: &[u8]) -> [Option<ServerId>; 3] {
        let state = self.state();
        let whole = || [state.homes.keys.prefix(), key].concat().into();
        let stored = state.homes.keys.stored(key).unwrap_or_else(|_| whole());
        let previous = state.previous.as_ref().and_then(|view| view.place(&stored));
        [state.place(&stored), state.home(&stored), previous]
    }

    #[inline]
    pub(crate) fn key_rule(&self) -> Arc<KeyRule> {
        self.state().homes.keys.clone()
    }

    /// For a caller that places its own keys: the server has missed a change to this one.
    pub(crate) fn leave_hint(&self, server: ServerId, key: StoredKey) {
        let mut state = self.state();
        if state.has_room(server, &key) {
            state.hint(server, &key);
            state.ask_for_repair(server);
        }
    }

    pub(crate) fn hint_number(&self, server: ServerId, key: &[u8]) -> Option<u64> {
        self.state().servers.get(&server)?.hints.get(key).copied()
    }

    /// The hint of this number has been delivered.
    pub(crate) fn drop_hint(&self, server: ServerId, key: StoredKey, number: u64) {
        self.state().delivered(server, &[(key, number)]);
    }

    /// [`Router::route`] for many stored keys, and for writes too. Gives the router's version. If
    /// that has changed by the end of a write, [resume](super::Call::resume) it as after a failure.
    #[inline]
    pub(crate) fn place_directly<'k>(
        &self,
        keys: impl Iterator<Item = &'k [u8]> + Clone,
        effect: Effect,
        servers: &mut [ServerId],
    ) -> u64 {
        let state = self.state();
        // A write would outdate the copies that such a ring has placed.
        if effect.writes() && !state.former.is_empty() {
            return state.version;
        }
        state.in_use.place_all(keys.clone(), servers, NO_SERVER);
        let is_calm = state.are_all_up && state.previous.is_none();
        let is_clear = |server: &Server| server.is_sound() && server.hints.is_empty();
        if is_calm && state.servers.len() <= servers.len() && state.servers.values().all(is_clear) {
            return state.version;
        }
        for (key, server) in keys.zip(servers) {
            if is_calm && state.servers.get(server).is_some_and(is_clear) {
                continue;
            }
            let leaves_no_hint = || !effect.writes() || state.home(key) == Some(*server);
            if !(state.ready_server(key).is_some() && leaves_no_hint()) {
                *server = NO_SERVER;
            }
        }
        state.version
    }

    /// Says that a key's value is out of date, though no write may have arrived. In a cache, each
    /// server that may have a copy gets a hint.
    pub(crate) fn outdate(&self, stored: &[u8]) {
        let state = &mut *self.state();
        state.outdated(&stored.into()).into_iter().for_each(|id| state.ask_for_repair(id));
    }
}
