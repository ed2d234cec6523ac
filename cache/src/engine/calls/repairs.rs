//! Repairs, which the engine makes as calls of its own, and what it leaves for others to repair.

use std::time::Duration;

use super::{CallPhase, Calls};
use crate::engine::route::Route;
use crate::engine::trip::Owner;
use crate::engine::turns::Claim;
use crate::engine::{CallId, Command};

/// A repair that is this late has no worker, so a call does it.
const OVERDUE: Duration = Duration::from_millis(400);
/// How long that call waits for a probe, beside twice what the server took when it was up.
const BRIEF_PROBE: Duration = Duration::from_millis(25);

impl Calls {
    /// Begins the repairs that are due, each by itself and holding up no call.
    pub fn start_repairs(&mut self) {
        for server in self.network.cluster.take_repairs(self.network.now) {
            self.start_repair(vec![Route::repair(&self.router, server, None)]);
        }
    }

    /// Begins a repair of every member, beside any that a worker is running.
    pub fn repair_all(&mut self) {
        let repair = |server| Route::extra_repair(&self.router, server);
        self.start_repair(self.router.members().into_iter().map(repair).collect());
    }

    /// Begins the repairs that no worker has run, and makes the next calls wait for them.
    #[cold]
    pub(super) fn adopt_repairs(&mut self) {
        let cluster = &self.network.cluster;
        let overdue = cluster.take_repairs(self.network.now.saturating_sub(OVERDUE));
        if overdue.is_empty() {
            return;
        }
        let repair = |server| {
            let limit = BRIEF_PROBE + 2 * cluster.notes(server, |notes| notes.latency);
            Route::repair(&self.router, server, Some(limit))
        };
        let id = self.start_repair(overdue.into_iter().map(repair).collect());
        let entry = &mut self.entries[id];
        self.turns.hold(id, entry.claim.insert(Claim::on_every_key(entry.sequence)));
    }

    fn start_repair(&mut self, routes: Vec<Route>) -> CallId {
        let batch = self.network.traffic.new_batch(Command::default());
        let id = self.new_entry(batch, true);
        (self.entries[id].phase, self.entries[id].routes) = (CallPhase::Running, routes);
        self.ready.push_back(id);
        id
    }
}

impl Drop for Calls {
    /// A write that is cut short may still have run, and a repair must be tried again.
    fn drop(&mut self) {
        for trip in self.network.unfinished_trips() {
            let traffic = &self.network.traffic;
            if let Owner::Direct { call, .. } = traffic.trips[trip].owner
                && traffic.command(trip).verb.effect().writes()
            {
                self.hand_to_router(call, trip);
            }
        }
        let (cluster, now) = (&self.network.cluster, self.network.now);
        for id in self.entries.numbers() {
            let routes = std::mem::take(&mut self.entries[id].routes);
            let repairs: Vec<_> = routes.into_iter().filter_map(Route::into_repair).collect();
            // As long overdue, since no engine may live long enough unless a call waits for it.
            repairs.into_iter().for_each(|server| cluster.end_repair(server, Duration::ZERO));
        }
        cluster.refresh(now);
    }
}
