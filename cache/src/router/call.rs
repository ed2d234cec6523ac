//! One request of a client, from its keys to the steps that carry it out.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use anyring_core::Result;

use super::state::State;
use super::visit::{Task, Visit};
use super::{Failure, Reason, Router, ServerId, StoredKey};

/// What a command does to its keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Nothing, as `get`.
    Read,
    /// It drops the old value and may run twice, as `set` and `delete`.
    Overwrite,
    /// It changes the value and must run once, as `add` and `incr`.
    Update,
    /// It changes no value but must run once, as `PUBLISH`.
    Signal,
}

impl Effect {
    pub(super) fn writes(self) -> bool {
        matches!(self, Self::Overwrite | Self::Update)
    }

    pub(super) fn runs_once(self) -> bool {
        matches!(self, Self::Update | Self::Signal)
    }
}

/// What a step asks of the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Send the step's parts, once, and wait for the reply.
    Send,
    /// Delete the step's keys, and wait for the reply.
    Invalidate,
    /// Find out whether the server gives any answer on a new connection.
    Probe,
}

/// What came of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The server answered.
    Done,
    /// It failed for a reason that says nothing of the server's health: an error reply, a bad
    /// argument, or a lack of file descriptors.
    Refused,
    /// There was no connection, so nothing was sent.
    Unsent,
    /// It was sent, wholly or in part, and the connection broke, timed out or gave garbage.
    Lost,
}

/// One thing to do on one server.
#[derive(Clone, Debug)]
pub struct Step {
    /// What to do.
    pub action: Action,
    /// Where.
    pub server: ServerId,
    /// The parts to send, by number and in order.
    pub parts: Vec<u32>,
    /// The stored keys of those parts, or the keys to delete.
    pub keys: Vec<StoredKey>,
}

/// A command, or one key's share of it, that goes to a single server.
struct Part {
    effect: Effect,
    keys: Range<usize>,
    /// For a command with no key.
    server: Option<ServerId>,
    failure: Option<Failure>,
}

/// The parts of a call, and which of them have no server yet.
#[derive(Default)]
pub(super) struct Parts {
    list: Vec<Part>,
    keys: Vec<StoredKey>,
    pub unrouted: Vec<u32>,
    /// The hints that this call's writes have made, and not yet given to their visits.
    pub owed: Vec<(ServerId, StoredKey)>,
}

impl Parts {
    pub fn effect(&self, number: u32) -> Effect {
        self.list[number as usize].effect
    }

    pub fn keys(&self, number: u32) -> &[StoredKey] {
        &self.keys[self.list[number as usize].keys.clone()]
    }

    pub fn finish(&mut self, number: u32) {
        self.list[number as usize].failure = None;
    }

    /// A failed overwrite still says that the old value is out of date.
    pub fn fail(&mut self, number: u32, failure: Failure, state: &mut State) {
        let part = &mut self.list[number as usize];
        part.failure = Some(failure);
        if part.effect == Effect::Overwrite && failure.reason != Reason::Refused {
            for key in &self.keys[part.keys.clone()] {
                self.owed.extend(state.outdated(key).into_iter().map(|id| (id, key.clone())));
            }
        }
    }

    /// The part may have reached the server.
    pub fn sent(&mut self, number: u32, server: ServerId, state: &mut State) {
        let part = &self.list[number as usize];
        for key in self.keys[part.keys.clone()].iter().filter(|_| part.effect.writes()) {
            self.owed.extend(state.written(key, server).into_iter().map(|id| (id, key.clone())));
        }
    }
}

/// One request. Add its parts, then take [steps](Self::next) and [report](Self::report) on each.
///
/// Steps on different servers may run at once. The call is over when there is no next step and
/// none is running. A part that has no [failure](Self::failure) was done.
pub struct Call {
    router: Router,
    parts: Parts,
    visits: BTreeMap<ServerId, Visit>,
    is_atomic: bool,
    /// The router's version when the parts were last routed.
    version: u64,
}

impl Call {
    /// A call with no parts. If it is atomic, they must all go to one server.
    pub fn new(router: &Router, is_atomic: bool) -> Self {
        let (parts, visits) = Default::default();
        Self { router: router.clone(), parts, visits, is_atomic, version: 0 }
    }

    /// A call that delivers a server's hints, and takes it back into use if it answers.
    pub fn repair(router: &Router, server: ServerId) -> Self {
        let mut call = Self::new(router, false);
        call.visits.entry(server).or_default().repair();
        call
    }

    /// Adds a part whose keys must share a server. Parts are numbered from 0.
    pub fn add<'k>(
        &mut self,
        effect: Effect,
        keys: impl IntoIterator<Item = &'k [u8]>,
    ) -> Result<()> {
        let start = self.parts.keys.len();
        for key in keys {
            self.parts.keys.push(self.router.stored_key(key)?.as_ref().into());
        }
        self.push(effect, start, None);
        Ok(())
    }

    /// Adds a part that has no key, for one server.
    pub fn add_for_server(&mut self, effect: Effect, server: ServerId) {
        self.push(effect, self.parts.keys.len(), Some(server));
    }

    /// Says that the parts were sent already, to the server that [`Router::route`] gave. Report
    /// on that next.
    pub fn resume(&mut self, server: ServerId) {
        let parts = std::mem::take(&mut self.parts.unrouted);
        self.visits.entry(server).or_default().running = Some(Task::Send(parts));
    }

    /// A step that can begin now.
    pub fn next(&mut self, now: Duration) -> Option<Step> {
        let router = self.router.clone();
        let state = &mut *router.state();
        state.expire(now);
        loop {
            if std::mem::replace(&mut self.version, state.version) != state.version {
                self.visits.values_mut().for_each(|visit| visit.unroute(&mut self.parts));
            }
            self.route(state, now);
            for (server, key) in self.parts.owed.drain(..) {
                self.visits.entry(server).or_default().owe(key);
            }
            let mut visits = self.visits.iter_mut();
            let step = visits.find_map(|(&id, visit)| visit.next(id, &mut self.parts, state, now));
            let is_routed = self.parts.unrouted.is_empty() || self.is_repairing();
            if step.is_some()
                || self.version == state.version && self.parts.owed.is_empty() && is_routed
            {
                return step;
            }
        }
    }

    /// Says what came of the step that is running on this server.
    pub fn report(&mut self, server: ServerId, outcome: Outcome, now: Duration) {
        if let Some(visit) = self.visits.get_mut(&server) {
            visit.report(server, outcome, &mut self.parts, &mut self.router.state(), now);
        }
    }

    /// How many parts it has.
    pub fn part_count(&self) -> usize {
        self.parts.list.len()
    }

    /// Why a part was not done.
    pub fn failure(&self, part: usize) -> Option<Failure> {
        self.parts.list.get(part)?.failure
    }

    /// A failure in words. Under [`Reason::Spans`] they follow the command's name.
    pub fn describe(&self, failure: Failure) -> String {
        self.router.state().describe(failure)
    }

    fn push(&mut self, effect: Effect, start: usize, server: Option<ServerId>) {
        let keys = start..self.parts.keys.len();
        self.parts.unrouted.push(self.parts.list.len() as u32);
        self.parts.list.push(Part { effect, keys, server, failure: Some(Failure::UNFINISHED) });
    }

    fn is_repairing(&self) -> bool {
        self.visits.values().any(Visit::is_repairing)
    }

    /// Gives each unrouted part to the visit of its server, or fails it.
    fn route(&mut self, state: &mut State, now: Duration) {
        if self.parts.unrouted.is_empty() {
            return;
        }
        self.look_for_returns(state, now);
        if self.is_repairing() {
            return;
        }
        let mut numbers = std::mem::take(&mut self.parts.unrouted);
        numbers.sort_unstable();
        let places: Vec<_> = numbers.iter().map(|&number| self.place(number, state, now)).collect();
        let mut failures = places.iter().filter_map(|place| place.err());
        let fatal = match self.is_atomic {
            true => one_server(places.iter().copied()).and_then(|place| place.err()),
            false => failures.find(|failure| failure.reason == Reason::Spans),
        };
        for (number, place) in numbers.into_iter().zip(places) {
            match fatal.map_or(place, Err) {
                Ok(server) => self.visits.entry(server).or_default().queue(number),
                Err(failure) => self.parts.fail(number, failure, state),
            }
        }
    }

    /// Probes the down homes where that is cheap, so that no write goes astray and no call fails
    /// while its server is back. A read that has a stand-in does not wait for this.
    fn look_for_returns(&mut self, state: &State, now: Duration) {
        if state.are_all_up {
            return;
        }
        let is_up = |id| state.servers.get(&id).is_some_and(|server| server.is_up());
        for &number in &self.parts.unrouted {
            let part = &self.parts.list[number as usize];
            let keys = self.parts.keys(number).iter();
            let urgent =
                keys.filter(|key| part.effect.writes() || !state.place(key).is_some_and(is_up));
            for home in urgent.filter_map(|key| state.home(key)).chain(part.server) {
                if state.servers.get(&home).is_some_and(|server| server.is_worth_probing(now)) {
                    self.visits.entry(home).or_default().repair();
                }
            }
        }
    }

    fn place(&self, number: u32, state: &State, now: Duration) -> Place {
        let usable = |id| match state.servers.get(&id) {
            Some(server) if server.is_usable(now) => Ok(id),
            _ => Err(state.unavailable(Some(id))),
        };
        let places = self.parts.keys(number).iter().map(|key| match state.place(key) {
            Some(id) => usable(id),
            None => Err(state.unavailable(state.home(key))),
        });
        let pinned = self.parts.list[number as usize].server.map(usable);
        one_server(places.chain(pinned)).unwrap_or_else(|| Err(state.unavailable(None)))
    }
}

impl Drop for Call {
    /// A call that is cut short may still have written.
    fn drop(&mut self) {
        if self.visits.values().all(Visit::is_idle) && self.parts.owed.is_empty() {
            return;
        }
        let state = &mut *self.router.state();
        for (&id, visit) in &mut self.visits {
            visit.abandon(id, &mut self.parts, state);
        }
        self.parts.owed.iter().for_each(|(id, _)| state.ask_for_repair(*id));
    }
}

type Place = std::result::Result<ServerId, Failure>;

/// The server that all of these share, or the first thing in the way.
fn one_server(places: impl Iterator<Item = Place>) -> Option<Place> {
    places.reduce(|first, next| match (first?, next?) {
        (first, next) if first == next => Ok(first),
        (first, next) => Err(Failure { other: Some(next), ..Failure::at(first, Reason::Spans) }),
    })
}
