//! A call's life in an engine: it is checked, waits for its turn, is sent, and ends.
//!
//! Each key goes in a *direct* trip if its server needs nothing else done first. The rest, and any
//! whose trip fails, take a [`Route`].

mod counting;
mod intake;
mod repairs;

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use super::Map;
use anyring_core::Result;

use super::network::Network;
use super::route::Route;
use super::slots::Slots;
use super::tasks::{TaskId, Tasks};
use super::trip::{Arrival, BatchId, Owner, StepKind, TripId};
use super::turns::{Claim, Turns};
use super::{Batch, CallId, Command, Item, Task, Verb};
use crate::router::NO_SERVER;
use crate::{Action, Outcome, Router, ServerId};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum CallPhase {
    #[default]
    Over,
    Waiting,
    Running,
    /// Its task has begun. That holds no keys, and waits for no turn.
    Polled,
}

#[derive(Default)]
struct CallEntry {
    phase: CallPhase,
    batch: BatchId,
    /// Its number among all the calls that were made.
    sequence: u64,
    /// Set while it holds its keys.
    claim: Option<Claim>,
    direct_trips: usize,
    routes: Vec<Route>,
    /// The engine made it, and nobody waits for its end.
    is_repair: bool,
    task: Option<TaskId>,
    /// Whether its slot is in the list of those that may hold nothing.
    is_listed: bool,
}

pub(super) struct Calls {
    pub network: Network,
    /// The user's calls that have ended, and have not been told of.
    pub ended: VecDeque<CallId>,
    /// How many of the user's calls have not ended.
    pub open: usize,
    router: Router,
    tasks: Tasks,
    entries: Slots<CallEntry>,
    turns: Turns,
    /// The slots whose calls may be under way without holding their keys.
    unheld: Vec<CallId>,
    /// Those that may be able to go on.
    ready: VecDeque<CallId>,
    delayed: BTreeSet<(Duration, TripId)>,
    last_sequence: u64,
    version: u64,
    // Room for placing a call's keys.
    servers: Vec<ServerId>,
    trips: Map<ServerId, TripId>,
}

impl Calls {
    pub fn new(network: Network) -> Self {
        let router = network.cluster.router().clone();
        Self {
            version: router.version(),
            network,
            ended: VecDeque::new(),
            open: 0,
            router,
            tasks: Tasks::default(),
            entries: Slots::default(),
            turns: Turns::default(),
            unheld: Vec::new(),
            ready: VecDeque::new(),
            delayed: BTreeSet::new(),
            last_sequence: 0,
            servers: Vec::new(),
            trips: Map::default(),
        }
    }

    #[inline]
    pub fn submit<'i>(
        &mut self,
        command: Command,
        items: impl IntoIterator<Item = Item<'i>>,
    ) -> Result<CallId> {
        intake::check(&command)?;
        // Calls whose trips have just failed must hold their keys before this one can pass them.
        self.work();
        let batch = self.network.traffic.new_batch(command);
        if let Err(error) = self.fill(batch, items.into_iter()) {
            self.network.traffic.batches.free(batch);
            return Err(error);
        }
        if self.network.cluster.needs_repair() {
            self.adopt_repairs();
        }
        let id = self.new_entry(batch, false);
        self.open += 1;
        self.start(id);
        Ok(id)
    }

    pub fn spawn(&mut self, task: Task) -> CallId {
        if self.network.cluster.needs_repair() {
            self.adopt_repairs();
        }
        let batch = self.network.traffic.new_batch(Command::default());
        let id = self.new_entry(batch, false);
        self.entries[id].task = Some(self.tasks.add(task, id, batch, &self.network));
        self.open += 1;
        if !self.turns.is_empty() {
            self.hold(id);
        }
        self.ready.push_back(id);
        id
    }

    #[inline]
    fn new_entry(&mut self, batch: BatchId, is_repair: bool) -> CallId {
        self.last_sequence += 1;
        let (id, sequence) = (self.entries.take(), self.last_sequence);
        let (phase, is_listed) = (CallPhase::Waiting, self.entries[id].is_listed);
        self.entries[id] =
            CallEntry { phase, batch, sequence, is_repair, is_listed, ..CallEntry::default() };
        id
    }

    /// Sends a call's keys on their way, if it is their turn.
    #[inline]
    fn start(&mut self, id: CallId) {
        if let Some(task) = self.entries[id].task {
            self.entries[id].phase = CallPhase::Polled;
            self.release(id);
            return self.tasks.wake(task);
        }
        let batch_id = self.entries[id].batch;
        let batch = &self.network.traffic.batches[batch_id];
        let command = batch.command;
        self.servers.clear();
        self.servers.resize(batch.len(), NO_SERVER);
        let version = match command.verb.goes_everywhere() {
            true => self.router.version(),
            false => {
                let keys = (0..batch.len()).map(|part| batch.stored_key(part));
                self.router.place_directly(keys, command.verb.effect(), &mut self.servers)
            }
        };
        let mut may_pass = self.follow(version);
        if self.open > 1 {
            self.servers.iter().for_each(|&server| may_pass |= self.network.make_way(server));
        }
        // A route may end, or delete a copy, without queueing behind the calls on a connection.
        if may_pass || self.servers.contains(&NO_SERVER) {
            self.hold_all();
        }
        if !self.turns.is_empty() {
            self.hold(id);
            if self.must_wait(id) {
                return;
            }
        }

        let (traffic, mut routed) = (&mut self.network.traffic, Vec::new());
        let owner = Owner::Direct { call: id, version };
        for (part, &server) in (0..).zip(&self.servers) {
            if server == NO_SERVER {
                routed.push(part);
                continue;
            }
            let trip = self.trips.entry(server);
            let trip = *trip.or_insert_with(|| traffic.new_trip(owner, server, batch_id));
            traffic.trips[trip].parts.push(part);
        }
        let entry = &mut self.entries[id];
        (entry.phase, entry.direct_trips) = (CallPhase::Running, self.trips.len());
        for (_, trip) in self.trips.drain() {
            self.network.traffic.trips[trip].no_reply = command.no_reply;
            self.network.send(trip, false);
        }
        if routed.is_empty() {
            // Later calls now queue behind it on its connections.
            if !std::mem::replace(&mut entry.is_listed, true) {
                self.unheld.push(id);
            }
            self.release(id);
        } else {
            let batch = &mut self.network.traffic.batches[batch_id];
            entry.routes.push(Route::new(&self.router, batch, routed));
            self.hold(id);
        }
        if self.entries[id].direct_trips == 0 || !self.entries[id].routes.is_empty() {
            self.advance(id);
        }
    }

    /// Catches up with the router. Gives whether the ring or a server's health has changed.
    #[inline]
    fn follow(&mut self, version: u64) -> bool {
        if std::mem::replace(&mut self.version, version) == version {
            return false;
        }
        let mut members = self.router.members();
        members.sort_unstable();
        self.network.retire(|server| members.binary_search(&server).is_err());
        self.network.cluster.keep_notes(&members);
        self.network.cluster.refresh(self.network.now);
        true
    }

    /// Follows what the router has been told directly.
    pub fn refresh(&mut self) {
        if self.follow(self.router.version()) {
            self.hold_all();
        }
        self.network.cluster.refresh(self.network.now);
    }

    /// From here on, a later call may take another connection than an earlier one on its key.
    fn hold_all(&mut self) {
        while let Some(id) = self.unheld.pop() {
            self.entries[id].is_listed = false;
            self.hold(id);
        }
    }

    fn hold(&mut self, id: CallId) {
        let entry = &mut self.entries[id];
        let is_free = matches!(entry.phase, CallPhase::Over | CallPhase::Polled);
        if is_free || entry.claim.is_some() || entry.is_repair {
            return;
        }
        let batch = &self.network.traffic.batches[entry.batch];
        let keys = (0..batch.len()).map(|part| batch.stored_key(part));
        let claim = match batch.command.verb {
            Verb::FlushAll => Claim::on_every_key(entry.sequence),
            verb => Claim::on_keys(entry.sequence, keys, verb.effect().writes()),
        };
        self.turns.hold(id, entry.claim.insert(claim));
    }

    #[inline]
    fn release(&mut self, id: CallId) {
        if let Some(claim) = self.entries[id].claim.take() {
            self.ready.extend(self.turns.release(&claim));
        }
    }

    #[inline]
    fn must_wait(&self, id: CallId) -> bool {
        self.entries[id].claim.as_ref().is_some_and(|claim| self.turns.must_wait(claim))
    }

    /// Takes every call as far as it can go.
    #[inline]
    pub fn work(&mut self) {
        loop {
            // All arrivals come first, so that the calls on a broken connection keep their order.
            while let Some(arrival) = self.network.next_arrival() {
                self.arrived(arrival);
            }
            if self.tasks.has_ready() {
                self.tasks.poll(&mut self.network).into_iter().for_each(|id| self.end(id));
                continue;
            }
            let Some(id) = self.ready.pop_front() else { return };
            match self.entries[id].phase {
                CallPhase::Waiting if !self.must_wait(id) => self.start(id),
                CallPhase::Running if !self.must_wait(id) => self.advance(id),
                _ => {}
            }
        }
    }

    #[inline]
    fn arrived(&mut self, arrival: Arrival) {
        self.count(&arrival);
        let traffic = &mut self.network.traffic;
        let (call, route, kind) = match traffic.trips[arrival.trip].owner {
            Owner::Step { call, route, kind } => (call, route, kind),
            Owner::Direct { call, version } => {
                self.entries[call].direct_trips -= 1;
                // A write must leave hints if its key has moved meanwhile.
                let writes = traffic.command(arrival.trip).verb.effect().writes();
                if arrival.outcome == Outcome::Done && !(writes && self.router.version() != version)
                {
                    traffic.trips.free(arrival.trip);
                    return self.ready.push_back(call);
                }
                let route = self.hand_to_router(call, arrival.trip);
                (call, route, StepKind::Send { is_tentative: false })
            }
            Owner::Task { task, wish } => {
                return self.tasks.arrived(task, wish, arrival, &mut self.network);
            }
            Owner::Network => unreachable!("the network takes its own arrivals"),
        };
        self.entries[call].routes[route].report(kind, arrival, &mut self.network);
        self.ready.push_back(call);
    }

    /// Makes a direct trip the running step of a new route, and gives that route.
    fn hand_to_router(&mut self, call: CallId, trip: TripId) -> usize {
        let traffic = &mut self.network.traffic;
        let (trip, routes) = (&traffic.trips[trip], &mut self.entries[call].routes);
        let batch = &mut traffic.batches[trip.batch];
        let mut route = Route::new(&self.router, batch, trip.parts.clone());
        route.resume(trip.server);
        routes.push(route);
        let number = routes.len() - 1;
        // The calls that were behind it on its connection must now wait for its route.
        self.hold_all();
        self.hold(call);
        number
    }

    /// Begins the steps that the router asks for, and ends the call if nothing is left.
    #[inline]
    fn advance(&mut self, id: CallId) {
        let (entry, network) = (&mut self.entries[id], &mut self.network);
        let now = network.now;
        for (number, route) in entry.routes.iter_mut().enumerate().filter(|(_, it)| !it.is_over) {
            while let Some(step) = route.next_step(now) {
                let delay = step.delay;
                let restores =
                    step.action == Action::Invalidate && network.cluster.restore().is_some();
                match route.trip(step, (id, number), entry.batch, network) {
                    Some(trip) if restores => self.tasks.restore_in_place_of(trip, network),
                    Some(trip) if delay.is_zero() => network.send(trip, entry.is_repair),
                    Some(trip) => {
                        self.delayed.insert((now + delay, trip));
                        network.tick_by(now + delay);
                    }
                    None => {}
                }
            }
            if route.running == 0 {
                route.finish(entry.batch, network);
                route
                    .repaired_server
                    .iter()
                    .for_each(|&server| network.cluster.end_repair(server, now));
            }
            network.cluster.refresh(now);
        }
        if entry.direct_trips == 0 && entry.routes.iter().all(|route| route.is_over) {
            self.end(id);
        }
    }

    #[inline]
    fn end(&mut self, id: CallId) {
        let (entry, network) = (&mut self.entries[id], &mut self.network);
        entry.phase = CallPhase::Over;
        entry.routes.clear();
        if entry.is_repair {
            network.traffic.batches.free(entry.batch);
            self.entries.free(id);
        } else {
            self.open -= 1;
            self.ended.push_back(id);
        }
        self.release(id);
    }

    /// Exchanges an ended call's batch for one to use again, and forgets the call.
    #[inline]
    pub fn take(&mut self, id: CallId, replies: &mut Batch) {
        let (batches, batch) = (&mut self.network.traffic.batches, self.entries[id].batch);
        std::mem::swap(&mut batches[batch], replies);
        batches[batch].reset(Command::default());
        batches.free(batch);
        self.entries.free(id);
    }

    /// Sends the trips, and wakes the tasks, whose time has come.
    pub fn send_delayed(&mut self) {
        self.tasks.tick(&mut self.network);
        while let Some(&(time, trip)) = self.delayed.first() {
            if time > self.network.now {
                return self.network.tick_by(time);
            }
            self.delayed.pop_first();
            self.network.send(trip, false);
        }
    }

    /// Whether any call or repair has yet to end.
    pub fn is_working(&self) -> bool {
        self.entries.len() > 0
    }

    /// Whether every trip, batch and turn has been given back.
    pub fn is_empty(&self) -> bool {
        let traffic = &self.network.traffic;
        traffic.trips.len() + traffic.batches.len() == 0 && self.turns.is_empty()
    }
}
