//! The short cut for keys whose servers need nothing done but the command itself.

use std::sync::Arc;

use super::health::Server;
use super::{Effect, Router, ServerId};
use crate::keys::KeyRule;

/// In place of a server: the key needs a [`Call`](super::Call).
pub(crate) const NO_SERVER: ServerId = ServerId::MAX;

impl Router {
    #[inline]
    pub(crate) fn key_rule(&self) -> Arc<KeyRule> {
        self.state().homes.keys.clone()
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
            let is_direct = is_calm && state.servers.get(server).is_some_and(is_clear)
                || state.ready_server(key).is_some()
                    && (!effect.writes() || state.home(key) == Some(*server));
            if !is_direct {
                *server = NO_SERVER;
            }
        }
        state.version
    }
}
