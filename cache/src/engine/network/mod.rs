//! An engine's connections: which one a trip takes, and what becomes of the trips on one that ends.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::Map;

use super::connection::{CHUNK, Connection};
use super::pipeline::Pipeline;
use super::pool::Pool;
use super::trip::{Traffic, TripId};
use super::{Cause, CauseKind, Cluster, ConnectionId};
use crate::{Outcome, Protocol, ServerId};

mod probes;

/// Calls share one connection to a server, and more only to get past large values.
const MOST_CONNECTIONS: usize = 4;

/// What the driver must do with a connection.
pub(super) enum Io {
    Open(ConnectionId),
    Check(ConnectionId),
    Write(ConnectionId, Range<usize>),
    Close(ConnectionId),
}

pub(super) struct Network {
    pub cluster: Cluster,
    pub pool: Arc<Pool>,
    pub traffic: Traffic,
    pub now: Duration,
    /// When the next tick is wanted.
    pub next_tick: Option<Duration>,
    last_tick: Duration,
    connections: Map<ConnectionId, Box<Connection>>,
    /// The connections for calls. New trips take the first of their server's.
    by_server: Map<ServerId, Vec<ConnectionId>>,
    /// Those that may have something to write, or may have fallen idle.
    listed: VecDeque<ConnectionId>,
    pending: VecDeque<Io>,
    probes: Map<ServerId, probes::Probe>,
    /// The pool's count of closings, when the first connection since the last parking was wanted.
    closings: Option<u64>,
}

impl Network {
    pub fn new(cluster: Cluster, pool: Arc<Pool>) -> Self {
        Self {
            cluster,
            pool,
            traffic: Traffic::default(),
            now: Duration::ZERO,
            next_tick: None,
            last_tick: Duration::ZERO,
            connections: Map::default(),
            by_server: Map::default(),
            listed: VecDeque::new(),
            pending: VecDeque::new(),
            probes: Map::default(),
            closings: None,
        }
    }

    pub fn connection(&self, id: ConnectionId) -> Option<&Connection> {
        self.connections.get(&id).map(|connection| &**connection)
    }

    /// Those that it has, and those that the driver has yet to close.
    pub fn connection_ids(&self) -> impl Iterator<Item = ConnectionId> {
        let closing = |io: &Io| if let Io::Close(id) = io { Some(*id) } else { None };
        self.connections.keys().copied().chain(self.pending.iter().filter_map(closing))
    }

    pub fn is_idle(&self) -> bool {
        self.connections.values().all(|connection| connection.is_idle())
    }

    /// Queues a trip. One that `is_temporary` leaves no new connection open.
    #[inline]
    pub fn send(&mut self, id: TripId, is_temporary: bool) {
        let trip = &mut self.traffic.trips[id];
        let batch = &self.traffic.batches[trip.batch];
        let (server, verb) = (trip.server, batch.command.verb);
        let sizes = trip.parts.iter().map(|&part| batch.item(part as usize).value.len());
        trip.start = self.now;
        trip.is_large = verb.stores() && sizes.sum::<usize>() > CHUNK;
        let is_unrepeatable = verb.effect().runs_once() || trip.no_reply;

        let taken = self
            .first_for(server)
            .or_else(|| self.take_idle(server))
            .map_or_else(|| self.open_for_calls(server, is_temporary), Ok);
        match taken.map(|id| self.connections.get_mut(&id).expect("it is listed while it lives")) {
            Ok(connection) => {
                if connection.is_idle() {
                    connection.progress();
                    connection.may_be_stale = connection.is_ready();
                }
                connection.needs_check |= is_unrepeatable && connection.may_be_stale;
                connection.closes_when_idle &= is_temporary;
                connection.pipeline.push(id, &self.traffic);
                list(connection, &mut self.listed);
            }
            Err(cause) => self.traffic.arrive(id, Outcome::Refused, Some(cause)),
        }
    }

    #[inline]
    fn first_for(&self, server: ServerId) -> Option<ConnectionId> {
        self.by_server.get(&server)?.first().copied()
    }

    /// Turns to another connection if a large value is in the way. Gives whether it did, and so
    /// whether new trips may pass earlier ones.
    #[inline]
    pub fn make_way(&mut self, server: ServerId) -> bool {
        let Some(ids) = self.by_server.get_mut(&server) else { return false };
        let Some(&first) = ids.first() else { return false };
        let has_turned = match ids.iter().position(|id| !self.connections[id].is_clogged()) {
            Some(0) => return false,
            Some(free) => {
                ids.swap(0, free);
                true
            }
            None => {
                let most =
                    self.cluster.options().max_idle.unwrap_or(usize::MAX).min(MOST_CONNECTIONS);
                ids.len() < most && self.open_for_calls(server, true).is_ok()
            }
        };
        self.connections.entry(first).and_modify(|it| it.pipeline.is_bypassed |= has_turned);
        has_turned
    }

    fn take_idle(&mut self, server: ServerId) -> Option<ConnectionId> {
        loop {
            let (connection, closings) = self.pool.take(server);
            self.closings.get_or_insert(closings);
            let connection = connection?;
            let id = connection.id;
            if self.idle_end(&connection).is_some_and(|end| end <= self.now) {
                self.pending.push_back(Io::Close(id));
                continue;
            }
            self.connections.insert(id, connection);
            self.by_server.entry(server).or_default().push(id);
            return Some(id);
        }
    }

    fn idle_end(&self, connection: &Connection) -> Option<Duration> {
        Some(connection.idle_since.saturating_add(self.cluster.options().idle_timeout?))
    }

    fn open_for_calls(
        &mut self,
        server: ServerId,
        is_temporary: bool,
    ) -> Result<ConnectionId, Cause> {
        let timeout = self.cluster.router().settings().timeout();
        let timeout = self.cluster.options().reply_timeout.unwrap_or(timeout);
        let limits = [self.cluster.options().connect_timeout.unwrap_or(timeout), timeout];
        let connection = self.open(server, None, limits)?;
        connection.closes_when_idle = is_temporary;
        let id = connection.id;
        self.by_server.entry(server).or_default().insert(0, id);
        Ok(id)
    }

    fn open(
        &mut self,
        server: ServerId,
        protocol: Option<Protocol>,
        limits: [Duration; 2],
    ) -> Result<&mut Connection, Cause> {
        let endpoint = self.cluster.endpoint(server);
        let endpoint = endpoint.map_err(|why| Cause::new(CauseKind::Refusal, why.to_string()))?;
        let usual = self.cluster.router().settings().protocol;
        let known = || self.cluster.notes(server, |notes| notes.protocol);
        let mut pipeline = Pipeline::default();
        pipeline.protocol = protocol.or_else(known).unwrap_or(usual);
        pipeline.checks_keys =
            pipeline.protocol == Protocol::Memcached && usual != pipeline.protocol;

        let id = self.pool.new_id();
        let mut connection = Box::new(Connection::new(id, server, endpoint, pipeline, limits));
        connection.opened_at = Some(self.now);
        connection.quotes_garbage = self.cluster.options().quotes_garbage;
        self.pending.push_back(Io::Open(id));
        list(&mut connection, &mut self.listed);
        Ok(self.connections.entry(id).or_insert(connection))
    }

    /// The next thing for the driver to do.
    #[inline]
    pub fn next_io(&mut self) -> Option<Io> {
        loop {
            match self.pending.pop_front() {
                Some(Io::Open(id)) if !self.connections.contains_key(&id) => continue,
                Some(io) => return Some(io),
                None => {}
            }
            let id = *self.listed.front()?;
            if let Some(connection) = self.connections.get_mut(&id) {
                if std::mem::take(&mut connection.needs_check) {
                    return Some(Io::Check(id));
                }
                if let Some(chunk) = connection.next_chunk(&mut self.traffic) {
                    return Some(Io::Write(id, chunk));
                }
                connection.is_listed = false;
                self.settle(id);
            }
            self.listed.pop_front();
        }
    }

    /// Follows up a connection that has no more to write for now.
    #[inline]
    fn settle(&mut self, id: ConnectionId) {
        let Some(connection) = self.connections.get_mut(&id) else { return };
        let has_served = connection.has_heard && connection.is_ready();
        if let Some(start) = connection.opened_at.take_if(|_| has_served) {
            let learnt = (Some(connection.pipeline.protocol), self.now.saturating_sub(start));
            self.cluster.notes(connection.server, |notes| (notes.protocol, notes.latency) = learnt);
        }
        if !connection.is_idle() {
            let interval = connection.tick_interval();
            return self.tick_by(self.now.saturating_add(interval));
        }
        (connection.idle_since, connection.pipeline.is_bypassed) = (self.now, false);
        if connection.closes_when_idle {
            self.close(id);
        } else if let Some(end) = self.idle_end(&self.connections[&id]) {
            self.tick_by(end);
        }
    }

    #[inline]
    pub fn tick_by(&mut self, time: Duration) {
        self.next_tick = Some(self.next_tick.map_or(time, |planned| planned.min(time)));
    }

    /// Gives the connection that the driver has news of to `learn`, which may find it broken.
    #[inline]
    pub fn update(
        &mut self,
        id: ConnectionId,
        learn: impl FnOnce(&mut Connection, &mut Traffic) -> Result<(), Cause>,
    ) {
        let Some(connection) = self.connections.get_mut(&id) else { return };
        match learn(connection, &mut self.traffic) {
            Ok(()) => list(connection, &mut self.listed),
            Err(cause) => self.fail(id, cause),
        }
    }

    pub fn tick(&mut self) {
        let elapsed = self.now.saturating_sub(std::mem::replace(&mut self.last_tick, self.now));
        self.next_tick = None;
        let mut ids: Vec<_> = self.connections.keys().copied().collect();
        ids.sort_unstable();
        for id in ids {
            let Some(connection) = self.connections.get_mut(&id) else { continue };
            let (server, limit) = (connection.server, connection.limit());
            if connection.is_idle() {
                match self.idle_end(&self.connections[&id]) {
                    Some(end) if end <= self.now => drop(self.close(id)),
                    Some(end) => self.tick_by(end),
                    None => {}
                }
                continue;
            }
            list(connection, &mut self.listed);
            match connection.tick(elapsed) {
                true if connection.may_be_in_transit() => {
                    connection.awaits_probe = true;
                    self.probe(server, None, None);
                }
                true => self.fail(id, Cause::timeout(limit)),
                false => {}
            }
        }
    }

    /// Closes a connection, and sends its trips again or ends them.
    pub fn fail(&mut self, id: ConnectionId, cause: Cause) {
        let is_first = |ended: &Connection| self.first_for(ended.server) == Some(id);
        let was_first = self.connection(id).is_some_and(is_first);
        let Some(mut ended) = self.close(id) else { return };
        let (server, trips) = (ended.server, ended.pipeline.take_trips());
        self.traffic.note_overtaken(&trips);
        // What broke one connection unseen has probably broken the others.
        self.pending.extend(self.pool.remove(|each| each == server).into_iter().map(Io::Close));
        if trips.is_empty() || self.try_again(&ended, was_first, &trips, &cause) {
            return;
        }
        let is_healthy = match cause.kind {
            CauseKind::Shortage => true,
            CauseKind::Refusal => !ended.is_ready(),
            _ => false,
        };
        if !is_healthy {
            self.cluster.notes(server, |notes| notes.cause = Some(cause.clone()));
        }
        for id in trips {
            let outcome = match self.traffic.trips[id].has_left {
                _ if ended.is_probe && ended.has_heard && cause.kind != CauseKind::Loading => {
                    Outcome::Done
                }
                true if !ended.is_probe || !is_healthy => Outcome::Lost,
                _ if is_healthy => Outcome::Refused,
                _ => Outcome::Unsent,
            };
            self.traffic.arrive(id, outcome, Some(cause.clone()));
        }
    }

    /// Ends the connections to a server that gave a whole reply which fits no command.
    pub fn distrust(&mut self, server: ServerId) {
        let ids = self.by_server.get(&server).cloned().unwrap_or_default();
        ids.into_iter().for_each(|id| self.fail(id, Cause::garbage()));
    }

    /// Moves the trips to a new connection if the old one had only gone stale, or spoke the wrong
    /// protocol for the server's login. Neither says anything of the server's health.
    fn try_again(
        &mut self,
        ended: &Connection,
        was_first: bool,
        trips: &[TripId],
        cause: &Cause,
    ) -> bool {
        let is_repeatable = |&id: &TripId| {
            let trip = &self.traffic.trips[id];
            !(trip.has_left
                && (trip.no_reply || self.traffic.command(id).verb.effect().runs_once()))
        };
        let was_stale = ended.may_be_stale
            && matches!(cause.kind, CauseKind::Closed | CauseKind::System)
            && trips.iter().all(is_repeatable);
        let protocol = ended.other_protocol(cause);
        if !was_stale && protocol.is_none() {
            return false;
        }
        let Ok(fresh) = self.open(ended.server, protocol, ended.limits()) else { return false };
        (fresh.is_probe, fresh.closes_when_idle) = (ended.is_probe, ended.closes_when_idle);
        fresh.is_second_try = protocol.is_some();
        let id = fresh.id;
        if !ended.is_probe {
            // New trips must go on queueing behind the last ones.
            let ids = self.by_server.entry(ended.server).or_default();
            ids.insert(if was_first { 0 } else { ids.len() }, id);
        }
        for &trip in trips {
            (self.traffic.trips[trip].written, self.traffic.trips[trip].answered) = (0, 0);
            self.connections.entry(id).and_modify(|each| each.pipeline.push(trip, &self.traffic));
        }
        true
    }

    fn close(&mut self, id: ConnectionId) -> Option<Box<Connection>> {
        let connection = self.connections.remove(&id)?;
        self.by_server.entry(connection.server).and_modify(|ids| ids.retain(|&each| each != id));
        self.pending.push_back(Io::Close(id));
        Some(connection)
    }

    /// Closes the connections to some servers, each once its trips are over.
    pub fn retire(&mut self, is_chosen: impl Fn(ServerId) -> bool) {
        self.pending.extend(self.pool.remove(&is_chosen).into_iter().map(Io::Close));
        self.by_server.retain(|&server, ids| !(ids.is_empty() && is_chosen(server)));
        for connection in self.connections.values_mut().filter(|each| is_chosen(each.server)) {
            connection.closes_when_idle = true;
            list(connection, &mut self.listed);
        }
    }

    /// Takes every trip off its connection, which is then of no more use.
    pub fn unfinished_trips(&mut self) -> Vec<TripId> {
        let arrived = self.traffic.arrivals.drain(..).map(|arrival| arrival.trip);
        arrived
            .chain(self.connections.values_mut().flat_map(|it| it.pipeline.take_trips()))
            .collect()
    }

    /// Puts its connections, which must be idle, in the pool, or closes them.
    #[inline]
    pub fn park(&mut self) {
        let pending = &mut self.pending;
        let mut unfit = Vec::new();
        let fit = self.connections.drain().filter_map(|(id, mut connection)| {
            self.by_server.entry(connection.server).and_modify(Vec::clear);
            connection.is_listed = false;
            if connection.is_ready() && !connection.closes_when_idle {
                return Some(connection);
            }
            unfit.push(Io::Close(id));
            None
        });
        let (closings, most) = (self.closings.take().unwrap_or(0), self.cluster.options().max_idle);
        self.pool.put(fit, closings, most, |id| pending.push_back(Io::Close(id)));
        pending.extend(unfit);
        self.listed.clear();
        self.probes.clear();
        self.next_tick = None;
    }
}

#[inline]
fn list(connection: &mut Connection, listed: &mut VecDeque<ConnectionId>) {
    if !std::mem::replace(&mut connection.is_listed, true) {
        listed.push_back(connection.id);
    }
}
