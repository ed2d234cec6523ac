//! A *route* is some parts of a call under the router's direction, for when a direct trip will not
//! do: a server is out or has hints, a key is moving, or a trip has failed.

use std::time::Duration;

use super::Map;

use super::network::Network;
use super::trip::{Arrival, BatchId, Owner, StepKind, TripId};
use super::{Batch, CallId, Cause, CauseKind, Fault, Item, Status, Verb};
use crate::{Action, Call, Failure, Outcome, Protocol, Reason, Router, ServerId, Step, wire};

pub(super) struct Route {
    call: Call,
    /// The batch's part behind each of the router's.
    parts: Vec<u32>,
    /// How many steps have begun and not ended.
    pub running: usize,
    /// Why the last step on each server failed.
    causes: Map<ServerId, Cause>,
    /// The server, if this is a repair from the cluster's schedule.
    pub repaired_server: Option<ServerId>,
    /// For a probe that a call waits for, a limit in place of the usual one.
    brief: Option<Duration>,
    pub is_over: bool,
}

impl Route {
    pub fn new(router: &Router, batch: &mut Batch, mut parts: Vec<u32>) -> Self {
        let (mut call, effect) = (Call::new(router, false), batch.command.verb.effect());
        parts.retain(|&part| {
            let added = match batch.server(part as usize) {
                Some(server) => {
                    call.add_for_server(effect, server);
                    Ok(())
                }
                None => call.add(effect, [batch.given_key(part as usize)]),
            };
            // Only a change of scheme since the call was made can make its key a bad one.
            let fault = |message| Fault { reason: Reason::Refused, message, cause: None };
            added.map_err(|error| batch.fail(part, fault(error.to_string()))).is_ok()
        });
        Self::of(call, parts)
    }

    pub fn repair(router: &Router, server: ServerId, brief: Option<Duration>) -> Self {
        Self { repaired_server: Some(server), brief, ..Self::extra_repair(router, server) }
    }

    /// One that was not taken from the cluster's schedule.
    pub fn extra_repair(router: &Router, server: ServerId) -> Self {
        Self::of(Call::repair(router, server), Vec::new())
    }

    fn of(call: Call, parts: Vec<u32>) -> Self {
        let (running, causes, repaired_server, brief, is_over) = Default::default();
        Self { call, parts, running, causes, repaired_server, brief, is_over }
    }

    /// Gives the route up. Gives its server, if it was a repair that had not ended.
    pub fn into_repair(self) -> Option<ServerId> {
        self.repaired_server.filter(|_| !self.is_over)
    }

    /// Says that its parts went to this server directly, in a trip that has yet to be reported.
    pub fn resume(&mut self, server: ServerId) {
        self.call.resume(server);
        self.running += 1;
    }

    /// The next step that can begin, which then counts as running.
    pub fn next_step(&mut self, now: Duration) -> Option<Step> {
        let step = self.call.next(now)?;
        self.running += 1;
        Some(step)
    }

    /// The trip that carries out a step, unless it has a connection of its own and has begun.
    pub fn trip(
        &self,
        step: Step,
        (call, route): (CallId, usize),
        batch: BatchId,
        network: &mut Network,
    ) -> Option<TripId> {
        let (owner, server) = (|kind| Owner::Step { call, route, kind }, step.server);
        let traffic = &mut network.traffic;
        match step.action {
            Action::Send => {
                let kind = StepKind::Send { is_tentative: step.is_tentative };
                let trip = traffic.new_trip(owner(kind), server, batch);
                traffic.trips[trip]
                    .parts
                    .extend(step.parts.iter().map(|&n| self.parts[n as usize]));
                // The router may put a key that has no value in place of one that must miss.
                for (&part, key) in traffic.trips[trip].parts.iter().zip(&step.keys) {
                    traffic.batches[batch].set_stored_key(part, key);
                }
                Some(trip)
            }
            Action::Invalidate => {
                let keys = step.keys.iter().map(|key| Item::key(key));
                Some(traffic.own_trip(owner(StepKind::Invalidate), server, Verb::Delete, keys))
            }
            Action::Exchange => {
                let trip = traffic.own_trip(owner(StepKind::Exchange), server, Verb::Raw, []);
                // A proxy hangs up on `Version`, which must not cut off other calls.
                let is_apart = step
                    .primitives
                    .iter()
                    .all(|primitive| primitive.opcode == crate::Opcode::Version);
                traffic.trips[trip].primitives = step.primitives;
                if is_apart {
                    network.send_apart(trip);
                    return None;
                }
                Some(trip)
            }
            Action::Probe => {
                let trip = traffic.own_trip(owner(StepKind::Probe), server, Verb::Raw, []);
                network.probe(server, Some(trip), self.brief);
                None
            }
        }
    }

    /// Tells the router what came of a step, and frees its trip.
    pub fn report(&mut self, kind: StepKind, arrival: Arrival, network: &mut Network) {
        let Arrival { trip: id, mut outcome, mut cause } = arrival;
        let trip = &network.traffic.trips[id];
        let (server, batch) = (trip.server, &network.traffic.batches[trip.batch]);
        let replies = || trip.parts.iter().map(|&part| batch.reply(part as usize));
        let mut refusals = replies().filter(|reply| reply.status == Status::Refused).peekable();
        let refusal = refusals.peek().map(|reply| Cause::quoting(CauseKind::Refusal, reply.data));

        let is_refused = match kind {
            _ if outcome != Outcome::Done => false,
            // The others were done, and must be treated so. A part keeps its own refusal.
            StepKind::Send { .. } => refusals.count() == trip.parts.len(),
            // memcached's errors are answers to a primitive.
            StepKind::Exchange => trip.protocol == Protocol::Redis && refusal.is_some(),
            StepKind::Invalidate | StepKind::Probe => refusal.is_some(),
        };
        match kind {
            _ if is_refused => (outcome, cause) = (Outcome::Refused, refusal),
            _ if outcome != Outcome::Done => {}
            StepKind::Send { is_tentative: true } => {
                let missed = (0..).zip(replies()).filter(|(_, it)| it.status == Status::Missing);
                self.call.missed(server, &missed.map(|(at, _)| at).collect::<Vec<_>>());
            }
            StepKind::Exchange => {
                let replies: Vec<_> = replies().map(|reply| reply.data).collect();
                let (primitives, unix_time) = (self.call.primitives(server), network.now.as_secs());
                match wire::answers(trip.protocol, primitives, &replies, unix_time) {
                    Some(answers) => self.call.answer(server, answers),
                    None => {
                        (outcome, cause) = (Outcome::Lost, Some(Cause::garbage()));
                        network.distrust(server);
                    }
                }
            }
            _ => {}
        }
        if let Some(cause) = cause.filter(|_| kind != StepKind::Probe) {
            self.causes.insert(server, cause);
        }
        self.call.report(server, outcome, network.now);
        self.running -= 1;
        match kind {
            StepKind::Send { .. } => network.traffic.trips.free(id),
            _ => network.traffic.free_own_trip(id),
        }
    }

    /// Gives each part that was not done its fault.
    pub fn finish(&mut self, batch: BatchId, network: &mut Network) {
        self.is_over = true;
        self.call.count_unsent(network.now);
        let batch = &mut network.traffic.batches[batch];
        let mut known: Vec<(Failure, usize)> = Vec::new();
        for (number, &part) in self.parts.iter().enumerate() {
            let Some(failure) = self.call.failure(number) else { continue };
            let status = batch.reply(part as usize).status;
            if (failure.reason, status) == (Reason::Refused, Status::Refused) {
                continue;
            }
            if let Some(&(_, fault)) = known.iter().find(|(each, _)| *each == failure) {
                batch.fail_alike(part, fault);
                continue;
            }
            let cause = failure.server.and_then(|server| {
                let noted = || network.cluster.notes(server, |notes| notes.cause.clone());
                self.causes.get(&server).cloned().or_else(noted)
            });
            let mut message = self.call.describe(failure);
            message.extend(cause.iter().map(|cause| format!(" ({})", cause.text)));
            known.push((failure, batch.fault_count()));
            batch.fail(part, Fault { reason: failure.reason, message, cause });
        }
    }
}
