//! Idle connections, which the engines of one blocking driver pass to each other.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Map;

use super::ConnectionId;
use super::connection::Connection;
use crate::ServerId;

#[derive(Default)]
pub(super) struct Pool {
    state: Mutex<PoolState>,
    last_id: AtomicU32,
}

#[derive(Default)]
struct PoolState {
    #[allow(clippy::vec_box, reason = "a connection is large, and moves with every call")]
    idle: Map<ServerId, Vec<Box<Connection>>>,
    /// How often the user has closed the connections. One that was in use then is not taken back.
    closings: u64,
}

impl Pool {
    pub fn new_id(&self) -> ConnectionId {
        self.last_id.fetch_add(1, Relaxed).wrapping_add(1)
    }

    /// The connection that was used last, and the number to give to [`Self::put`].
    #[inline]
    pub fn take(&self, server: ServerId) -> (Option<Box<Connection>>, u64) {
        let mut state = self.state();
        (state.idle.get_mut(&server).and_then(Vec::pop), state.closings)
    }

    /// Gives back the id of each connection that it does not keep.
    #[inline]
    pub fn put(
        &self,
        connections: impl Iterator<Item = Box<Connection>>,
        closings: u64,
        max_idle: Option<usize>,
        mut close: impl FnMut(ConnectionId),
    ) {
        let mut state = self.state();
        let is_wanted = state.closings == closings;
        for connection in connections {
            let idle = state.idle.entry(connection.server).or_default();
            match is_wanted && max_idle.is_none_or(|most| idle.len() < most) {
                true => idle.push(connection),
                false => close(connection.id),
            }
        }
    }

    /// Takes out the connections to some servers.
    pub fn remove(&self, is_chosen: impl Fn(ServerId) -> bool) -> Vec<ConnectionId> {
        let mut state = self.state();
        let chosen = state.idle.extract_if(|&server, _| is_chosen(server));
        chosen.flat_map(|(_, idle)| idle).map(|connection| connection.id).collect()
    }

    pub fn count_closing(&self) {
        self.state().closings += 1;
    }

    fn state(&self) -> MutexGuard<'_, PoolState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
