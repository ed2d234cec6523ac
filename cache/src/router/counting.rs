//! Where a client's calls are counted, and where its [metrics](crate::metrics) are read.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use anyring_core::hide_password;

use super::names::{ServerId, StoredKey};
use super::parts::Parts;
use super::shared::Router;
use super::state::State;
use crate::metrics::{Counts, HotKey, Metrics};

impl Router {
    /// The metrics of each member, in their order. Names that differ only in a password are one.
    pub fn metrics(&self) -> Vec<Metrics> {
        let state = self.state();
        let previous = state.previous.iter().flat_map(|view| &*view.servers);
        let previous: HashSet<_> = previous.chain(&state.shown_as_previous).collect();
        let (mut all, mut positions) = (Vec::new(), HashMap::new());
        for id in state.members() {
            let server = &state.servers[&id];
            let position =
                *positions.entry(hide_password(&server.name)).or_insert_with_key(|name| {
                    all.push(Metrics { name: name.to_string(), up: true, ..Metrics::default() });
                    all.len() - 1
                });
            let metrics = &mut all[position];
            metrics.calls += server.latency.count();
            metrics.counts += server.counts;
            metrics.latency += &server.latency;
            metrics.up &= server.is_up();
            metrics.hints += server.hints.len();
            metrics.in_previous_ring |= previous.contains(&id);
        }
        all
    }

    /// Up to so many of the keys that recent calls have had most often, the hottest first.
    pub fn hot_keys(&self, count: usize) -> Vec<HotKey> {
        let state = self.state();
        let hot_keys = state.sketch.hottest().take(count).map(|(counter, share)| {
            let id = counter.whole_key().and_then(|key| state.place(key)).unwrap_or(counter.server);
            let name = state.servers.get(&id).map(|server| hide_password(&server.name).into());
            HotKey { key: counter.shown_key(), server: name.unwrap_or_default(), share }
        });
        hot_keys.collect()
    }

    /// For a caller that places its own keys: these servers are in its previous ring.
    pub(crate) fn show_as_previous(&self, servers: &[ServerId]) {
        self.state().shown_as_previous = servers.into();
    }

    /// Counts a call that began at `start`, and ends now. It has so many stored keys, and gives
    /// those at some rising positions.
    #[inline]
    pub(crate) fn count_call<'k>(
        &self,
        server: ServerId,
        counts: Counts,
        (key_count, key_at): (usize, impl FnMut(usize) -> &'k [u8]),
        [start, now]: [Duration; 2],
    ) {
        self.state().count_call(server, counts, (key_count, key_at), [start, now]);
    }

    /// Adds to the counts of a call that has been counted.
    pub(crate) fn count_more(&self, server: ServerId, counts: Counts) {
        self.state().servers.entry(server).and_modify(|server| server.counts += counts);
    }
}

impl State {
    #[inline]
    fn count_call<'k>(
        &mut self,
        id: ServerId,
        counts: Counts,
        (key_count, key_at): (usize, impl FnMut(usize) -> &'k [u8]),
        [start, now]: [Duration; 2],
    ) {
        if let Some(server) = self.servers.get_mut(&id) {
            server.counts += counts;
            server.latency.observe(now.saturating_sub(start));
        }
        self.sketch.offer(key_count, key_at, id, now);
    }

    /// Counts a failed call on each server whose parts have failed, unless it `has_failed_call`.
    pub fn count_unsent(&mut self, parts: &Parts, has_failed_call: &[ServerId], now: Duration) {
        let mut unsent = BTreeMap::<_, Vec<&StoredKey>>::new();
        for number in 0..parts.len() {
            let server = parts.failure(number).and_then(|failure| failure.server);
            if let Some(server) = server.filter(|id| !has_failed_call.contains(id)) {
                unsent.entry(server).or_default().extend(parts.keys(number as u32));
            }
        }
        for (server, keys) in unsent {
            let counts = Counts { errors: 1, ..Counts::default() };
            self.count_call(server, counts, (keys.len(), |at: usize| &**keys[at]), [now, now]);
        }
    }

    /// Counts the keys that a read has found on this server as their previous place.
    pub fn count_previous_hits(
        &mut self,
        id: ServerId,
        parts: &Parts,
        sent: &[u32],
        misses: &[u32],
    ) {
        let misses: HashSet<_> = misses.iter().collect();
        let keys = (0..).zip(sent.iter().flat_map(|&number| parts.keys(number)));
        let hits =
            keys.filter(|(at, key)| !misses.contains(at) && self.previous_place(key) == Some(id));
        let count = hits.count() as u64;
        self.servers.entry(id).and_modify(|server| server.counts.previous_hits += count);
    }

    pub fn reset_metrics(&mut self) {
        self.sketch = Default::default();
        for server in self.servers.values_mut() {
            (server.counts, server.latency) = Default::default();
        }
    }
}
