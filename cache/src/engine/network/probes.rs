//! A *probe* finds out whether a server gives any answer on a new connection. All who want to
//! know at the same time share one.

use std::time::Duration;

use super::Network;
use crate::engine::protocol::resp;
use crate::engine::protocol::text::PROBE_KEY;
use crate::engine::trip::{Arrival, Owner, TripId};
use crate::engine::{Cause, CauseKind, Item, Verb};
use crate::{Outcome, Protocol, ServerId};

pub(super) struct Probe {
    /// Trips with no parts, which end as the probe does.
    waiting: Vec<TripId>,
    /// It has less than the usual time, so a timeout tells nothing.
    is_brief: bool,
}

impl Network {
    /// `brief` is a limit in place of the usual one.
    pub fn probe(&mut self, server: ServerId, waiting: Option<TripId>, brief: Option<Duration>) {
        if let Some(probe) = self.probes.get_mut(&server) {
            return probe.waiting.extend(waiting);
        }
        let settings = self.cluster.router().settings();
        let (protocol, usual) = (settings.protocol, settings.probe_timeout());
        let usual = self.cluster.options().reply_timeout.unwrap_or(usual);
        let brief = brief.filter(|&limit| limit < usual);
        let connect = brief.or(self.cluster.options().connect_timeout).unwrap_or(usual);
        let probe = Probe { waiting: waiting.into_iter().collect(), is_brief: brief.is_some() };
        self.probes.insert(server, probe);

        let flushes = self.cluster.options().flushes_on_return
            && self.cluster.notes(server, |notes| notes.is_dead);
        let mut ping = Vec::new();
        let (verb, item) = match protocol {
            Protocol::Redis => {
                resp::write(&mut ping, &["PING"]);
                (Verb::Raw, Item { value: &ping, ..Item::default() })
            }
            _ if flushes => (Verb::FlushAll, Item::default()),
            _ => (Verb::Get, Item::key(PROBE_KEY)),
        };
        let trip = self.traffic.own_trip(Owner::Network, server, verb, [item]);
        match self.open(server, None, [connect, brief.unwrap_or(usual)]) {
            Ok(connection) => {
                (connection.is_probe, connection.closes_when_idle) = (true, true);
                let id = connection.id;
                self.connections.entry(id).and_modify(|it| it.pipeline.push(trip, &self.traffic));
            }
            Err(cause) => self.traffic.arrive(trip, Outcome::Refused, Some(cause)),
        }
    }

    /// Sends a trip on a connection that carries only such trips, and closes when they are over.
    pub fn send_apart(&mut self, trip: TripId) {
        let server = self.traffic.trips[trip].server;
        let for_calls = self.by_server.get(&server).map_or(&[][..], Vec::as_slice);
        let mut others = self.connections.values().filter(|it| it.server == server && !it.is_probe);
        let known = others.find(|it| !for_calls.contains(&it.id)).map(|it| it.id);
        let limits = [self.cluster.router().settings().timeout(); 2];
        match known.map_or_else(|| self.open(server, None, limits).map(|it| it.id), Ok) {
            Ok(id) => self.update(id, |connection, traffic| {
                connection.closes_when_idle = true;
                connection.pipeline.push(trip, traffic);
                Ok(())
            }),
            Err(cause) => self.traffic.arrive(trip, Outcome::Refused, Some(cause)),
        }
    }

    /// The end of a trip that somebody waits for.
    #[inline]
    pub fn next_arrival(&mut self) -> Option<Arrival> {
        loop {
            let arrival = self.traffic.arrivals.pop_front()?;
            match self.traffic.trips[arrival.trip].owner {
                Owner::Network => self.probed(arrival),
                _ => return Some(arrival),
            }
        }
    }

    fn probed(&mut self, Arrival { trip, mut outcome, cause }: Arrival) {
        let server = self.traffic.trips[trip].server;
        self.traffic.free_own_trip(trip);
        let Some(Probe { waiting, is_brief }) = self.probes.remove(&server) else { return };
        if is_brief && cause.as_ref().is_some_and(|cause| cause.kind == CauseKind::Timeout) {
            outcome = Outcome::Refused;
        }
        if outcome != Outcome::Refused {
            self.cluster.notes(server, |notes| notes.is_dead = outcome != Outcome::Done);
        }
        let silent = self.connections.values_mut().filter(|c| c.server == server && c.awaits_probe);
        let mut dead = Vec::new();
        for connection in silent {
            connection.progress();
            if matches!(outcome, Outcome::Lost | Outcome::Unsent) {
                dead.push((connection.id, Cause::timeout(connection.limit())));
            }
        }
        dead.into_iter().for_each(|(id, cause)| self.fail(id, cause));
        // The first to ask knows how long the probe took, so it has the last word.
        for trip in waiting.into_iter().rev() {
            self.traffic.arrive(trip, outcome, cause.clone());
        }
    }
}
