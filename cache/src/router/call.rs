//! One request of a client, from its keys to the steps that carry it out.

use std::collections::BTreeMap;
use std::time::Duration;

use anyring_core::Result;

use super::handover::{Handover, Next};
use super::parts::{Parts, one_server};
use super::state::State;
use super::visit::{Task, Visit};
use super::{Answer, Chore, Effect, Failure, Reason, Router, ServerId, StoredKey};

/// What a step asks of the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Send the step's parts, once, and wait for the reply.
    Send,
    /// Delete the step's keys, and wait for the reply.
    Invalidate,
    /// Find out whether the server gives any answer on a new connection.
    Probe,
    /// Wait for the step's delay, carry out its chores, and give the [answers](Call::answer).
    /// Only a router with a previous ring asks this.
    Exchange,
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
    /// Whether a part that finds no value may be sent on to another server. If so, tell of each
    /// [miss](Call::missed), and let a part's later reply take the place of its earlier one.
    pub is_tentative: bool,
    /// What to exchange.
    pub chores: Vec<Chore>,
    /// How long to wait before that.
    pub delay: Duration,
}

impl Step {
    /// A step with nothing in it.
    pub fn new(action: Action, server: ServerId) -> Self {
        let (parts, keys, is_tentative, chores, delay) = Default::default();
        Self { action, server, parts, keys, is_tentative, chores, delay }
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
    handover: Handover,
    /// The router's version when the parts were last routed.
    version: u64,
}

impl Call {
    /// A call with no parts. If it is atomic, they must all go to one server.
    pub fn new(router: &Router, is_atomic: bool) -> Self {
        let (mut parts, visits, handover): (Parts, _, _) = Default::default();
        (parts.is_atomic, parts.needs_locks) = (is_atomic, is_atomic);
        Self { router: router.clone(), parts, visits, handover, version: 0 }
    }

    /// A call that moves each of these stored keys from its place under the previous ring to its
    /// place under the ring in use. It has a part for each, and sends none. Try those that fail
    /// as [`Reason::Busy`] again later.
    pub fn migration(router: &Router, keys: impl IntoIterator<Item = StoredKey>) -> Self {
        let mut call = Self::new(router, false);
        keys.into_iter().for_each(|key| call.parts.push(Effect::Read, vec![key], None));
        (call.handover.is_migration, call.parts.needs_locks) = (true, true);
        call
    }

    /// How many values a migration has copied. Its other parts that were done had none to copy.
    pub fn moved(&self) -> usize {
        self.handover.moved
    }

    /// Says that a part may wait for long by design, as `BLPOP`, and so must hold no lock.
    pub fn set_blocking(&mut self) {
        (self.handover.blocks, self.parts.needs_locks) = (true, true);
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
        let stored = keys.into_iter().map(|key| Ok(self.router.stored_key(key)?.as_ref().into()));
        self.parts.push(effect, stored.collect::<Result<_>>()?, None);
        Ok(())
    }

    /// Adds a part that has no key, for one server.
    pub fn add_for_server(&mut self, effect: Effect, server: ServerId) {
        self.parts.push(effect, Vec::new(), Some(server));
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
            if self.handover.is_overdue(now) {
                self.visits.values_mut().for_each(|visit| visit.call_off(&mut self.parts));
            }
            for (server, key) in self.parts.owed.drain(..) {
                self.visits.entry(server).or_default().owe(key);
            }
            let mut visits = self.visits.iter_mut();
            let step = visits.find_map(|(&id, visit)| visit.next(id, &mut self.parts, state, now));
            let is_routed = self.parts.unrouted.is_empty() && !self.handover.is_active()
                || self.is_repairing()
                || self.is_handing_over(state) && self.visits.values().any(Visit::is_running);
            if step.is_some()
                || self.version == state.version && self.parts.owed.is_empty() && is_routed
            {
                return step;
            }
        }
    }

    /// Says which keys of the [tentative](Step::is_tentative) step that is running on this server
    /// had no value, by their positions among the step's keys. Report next.
    pub fn missed(&mut self, server: ServerId, positions: &[u32]) {
        if let Some(Visit { running: Some(Task::Send(numbers)), .. }) = self.visits.get(&server) {
            self.parts.note_misses(numbers, positions);
        }
    }

    /// The chores of the exchange that is running on this server.
    pub fn chores(&self, server: ServerId) -> &[Chore] {
        self.visits.get(&server).map_or(&[], Visit::chores)
    }

    /// Gives an answer to each of them. Report next.
    pub fn answer(&mut self, server: ServerId, answers: Vec<Answer>) {
        if let Some(visit) = self.visits.get_mut(&server) {
            visit.answers = answers;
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
        self.parts.len()
    }

    /// Why a part was not done.
    pub fn failure(&self, part: usize) -> Option<Failure> {
        self.parts.failure(part)
    }

    /// A failure in words. Under [`Reason::Spans`] they follow the command's name.
    pub fn describe(&self, failure: Failure) -> String {
        let refused = self.parts.moving.iter().filter(|each| each.failure == Some(failure));
        let words = refused.filter_map(|each| each.refusal.as_ref()).next();
        self.router.state().describe(failure)
            + &words.map_or_else(String::new, |w| format!(": {w}"))
    }

    fn is_handing_over(&self, state: &State) -> bool {
        self.handover.is_active() || self.parts.needs_locks && state.previous.is_some()
    }

    fn is_repairing(&self) -> bool {
        self.visits.values().any(Visit::is_repairing)
    }

    /// Gives each unrouted part to the visit of its server, or takes the next step toward that.
    fn route(&mut self, state: &mut State, now: Duration) {
        if !self.handover.is_active() {
            if self.parts.unrouted.is_empty() {
                return;
            }
            self.look_for_returns(state, now);
        }
        if self.is_repairing() {
            return;
        }
        if !self.is_handing_over(state) && !self.handover.is_migration {
            self.parts.moving.clear();
            let numbers = std::mem::take(&mut self.parts.unrouted);
            return self.queue(numbers, state, now);
        }
        if self.parts.owed.is_empty() && self.visits.values().all(Visit::is_idle) {
            match self.handover.advance(&mut self.parts, state, now) {
                Next::Route(numbers) => self.queue(numbers, state, now),
                Next::Errands(errands) => errands.into_iter().for_each(|(server, errand)| {
                    self.visits.entry(server).or_default().errands.push(errand);
                }),
            }
        }
    }

    fn queue(&mut self, mut numbers: Vec<u32>, state: &mut State, now: Duration) {
        let usable = |id| match state.servers.get(&id) {
            Some(server) if server.is_usable(now) => Ok(id),
            _ => Err(state.unavailable(Some(id))),
        };
        numbers.sort_unstable();
        let places: Vec<_> =
            numbers.iter().map(|&at| self.parts.place(at, state, usable)).collect();
        let mut failures = places.iter().filter_map(|place| place.err());
        let fatal = match self.parts.is_atomic {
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
            let (keys, writes) = (self.parts.keys(number), self.parts.effect(number).writes());
            let urgent = keys.iter().filter(|key| writes || !state.place(key).is_some_and(is_up));
            for home in urgent.filter_map(|key| state.home(key)).chain(self.parts.server(number)) {
                if state.servers.get(&home).is_some_and(|server| server.is_worth_probing(now)) {
                    self.visits.entry(home).or_default().repair();
                }
            }
        }
    }
}

impl Drop for Call {
    /// A call that is cut short may still have written.
    fn drop(&mut self) {
        let is_idle = self.visits.values().all(Visit::is_idle) && !self.handover.is_active();
        if is_idle && self.parts.owed.is_empty() {
            return;
        }
        let state = &mut *self.router.state();
        for (&id, visit) in &mut self.visits {
            visit.abandon(id, &mut self.parts, state);
        }
        self.parts.hint_outdated(state);
        self.parts.owed.iter().for_each(|(id, _)| state.ask_for_repair(*id));
    }
}
