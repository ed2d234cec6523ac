//! A *trip* takes some parts of a batch to one server, once, and brings back their replies.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::convert::Infallible;
use std::time::Duration;

use super::primitives::spell;
use super::slots::Slots;
use super::{Batch, CallId, Cause, Command, Fault, Item, Status, Verb};
use crate::{Outcome, Primitive, Protocol, Reason, ServerId};

const OVERTAKEN: &str =
    "the connection broke before the reply, and a later write to the key may have run since";

pub(super) type TripId = u32;
pub(super) type BatchId = u32;

/// Who waits for a trip.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Owner {
    /// The network itself, for a probe that others share.
    #[default]
    Network,
    /// A call that needed nothing of the router but the server, at this version of it.
    Direct { call: CallId, version: u64 },
    /// A step that the router asked for, in this one of the call's routes.
    Step { call: CallId, route: usize, kind: StepKind },
    /// A wish of a task.
    Task { task: u32, wish: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StepKind {
    Send { is_tentative: bool },
    Invalidate,
    Exchange,
    Probe,
}

#[derive(Default)]
pub(super) struct Trip {
    pub owner: Owner,
    pub server: ServerId,
    pub batch: BatchId,
    pub parts: Vec<u32>,
    /// These become its batch once the connection's protocol is known.
    pub primitives: Vec<Primitive>,
    pub protocol: Protocol,
    /// How many of the parts have been written, and how many answered.
    pub written: usize,
    pub answered: usize,
    /// Whether some of it has left, on any connection.
    pub has_left: bool,
    /// When it was queued.
    pub start: Duration,
    pub no_reply: bool,
    /// Its keys share a multi-get with no other trip's.
    pub is_alone: bool,
    /// It would hold up others on its connection.
    pub is_large: bool,
}

/// The end of a trip.
pub(super) struct Arrival {
    pub trip: TripId,
    pub outcome: Outcome,
    pub cause: Option<Cause>,
}

/// All of an engine's trips, and the batches that they carry.
#[derive(Default)]
pub(super) struct Traffic {
    pub trips: Slots<Trip>,
    pub batches: Slots<Batch>,
    pub arrivals: VecDeque<Arrival>,
}

impl Traffic {
    #[inline]
    pub fn new_batch(&mut self, command: Command) -> BatchId {
        let batch = self.batches.take();
        self.batches[batch].reset(command);
        batch
    }

    /// A trip with no parts yet.
    #[inline]
    pub fn new_trip(&mut self, owner: Owner, server: ServerId, batch: BatchId) -> TripId {
        let id = self.trips.take();
        let mut parts = std::mem::take(&mut self.trips[id].parts);
        parts.clear();
        self.trips[id] = Trip { owner, server, batch, parts, ..Trip::default() };
        id
    }

    /// A trip with a batch of its own, for the engine's own commands.
    pub fn own_trip<'i>(
        &mut self,
        owner: Owner,
        server: ServerId,
        verb: Verb,
        items: impl IntoIterator<Item = Item<'i>>,
    ) -> TripId {
        let batch = self.new_batch(verb.into());
        let id = self.new_trip(owner, server, batch);
        items.into_iter().for_each(|item| self.push(id, item));
        id
    }

    pub fn free_own_trip(&mut self, id: TripId) {
        self.batches.free(self.trips[id].batch);
        self.trips.free(id);
    }

    /// Writes a trip's primitives as commands, if it has any.
    pub fn spell(&mut self, id: TripId, protocol: Protocol) {
        self.trips[id].protocol = protocol;
        if self.trips[id].primitives.is_empty() {
            return;
        }
        let primitives = std::mem::take(&mut self.trips[id].primitives);
        let Ok(()) = spell::<Infallible>(protocol, &primitives, |value| {
            self.push(id, Item { value, ..Item::default() });
            Ok(())
        });
    }

    pub fn command(&self, id: TripId) -> Command {
        self.batches[self.trips[id].batch].command
    }

    /// Notes each read, among the trips of a broken connection, whose key a later one may have
    /// written. Sent to the same server again, it would see that write, unless a `set` or `delete`
    /// of the key is sent again ahead of it.
    pub fn note_overtaken(&mut self, lost: &[TripId]) {
        let (mut exposed, mut restored) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        let mut overtaken = Vec::new();
        for trip in lost.iter().map(|&id| &self.trips[id]).filter(|trip| trip.has_left) {
            let batch = &self.batches[trip.batch];
            let verb = batch.command.verb;
            for &part in &trip.parts {
                let key = batch.stored_key(part as usize);
                if verb.fetches() && !restored.contains(key) {
                    exposed.entry(key).or_default().push((trip.batch, trip.server, part));
                } else if !verb.fetches() && verb.effect().writes() {
                    overtaken.extend(exposed.remove(key).unwrap_or_default());
                }
                if matches!(verb, Verb::Set | Verb::Delete) && !trip.no_reply {
                    restored.insert(key);
                }
            }
        }
        for (batch, server, part) in overtaken {
            self.batches[batch].overtaken.insert((server, part));
        }
    }

    /// A miss stands, since the value could as well have been evicted.
    #[cold]
    fn withhold_overtaken(&mut self, id: TripId) {
        let trip = &self.trips[id];
        let batch = &mut self.batches[trip.batch];
        for &part in &trip.parts {
            let is_hit = batch.reply(part as usize).status == Status::Done;
            if is_hit && batch.overtaken.contains(&(trip.server, part)) {
                batch.fail(part, Fault::new(Reason::Unreachable, OVERTAKEN));
            }
        }
    }

    #[inline]
    pub fn arrive(&mut self, trip: TripId, outcome: Outcome, cause: Option<Cause>) {
        if !self.batches[self.trips[trip].batch].overtaken.is_empty() {
            self.withhold_overtaken(trip);
        }
        self.arrivals.push_back(Arrival { trip, outcome, cause });
    }

    /// With no memory for a command, its trip lacks a reply, and its owner takes that for a failure.
    fn push(&mut self, id: TripId, item: Item) {
        let trip = &mut self.trips[id];
        if self.batches[trip.batch].push(item, None).is_ok() {
            trip.parts.push(trip.parts.len() as u32);
        }
    }
}
