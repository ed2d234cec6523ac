//! One request of a client, from its keys to the steps that carry it out.

use std::collections::BTreeMap;
use std::mem::{replace, take};
use std::time::Duration;

use anyring_core::Result;

use super::failure::{Failure, Reason};
use super::handover::{
    Ask, AskResult, Handover, MovingRequest, Polled, Purpose, RequestPart, Summary,
};
use super::names::{ServerId, StoredKey};
use super::parts::{Effect, Parts, one_server};
use super::primitive::{Answer, Primitive};
use super::queue::{Running, StepQueue};
use super::shared::Router;
use super::state::State;
use super::step::{Outcome, Step};

/// One request. Add its parts, then take [steps](Self::next) and [report](Self::report) on each.
///
/// Steps on different servers may run at once. The call is over when there is no next step and
/// none is running. A part that has no [failure](Self::failure) was done.
pub struct Call {
    router: Router,
    parts: Parts,
    queues: BTreeMap<ServerId, StepQueue>,
    /// Whether a part may wait for long by design.
    blocks: bool,
    /// What has charge of the parts while their keys are between two rings.
    handover: Option<Handover>,
    /// The parts that it has had sent, until it is told what came of them.
    sent: Vec<u32>,
    /// The last words with which each server refused a primitive.
    refusals: BTreeMap<ServerId, String>,
    moved: usize,
    /// The servers on which sending some parts has failed.
    failed_sends: Vec<ServerId>,
    /// The router's version when the parts were last routed.
    version: u64,
}

impl Call {
    /// A call with no parts. If it is atomic, they must all go to one server.
    pub fn new(router: &Router, is_atomic: bool) -> Self {
        let (queues, blocks, handover, sent, refusals, moved, version) = Default::default();
        let (router, mut parts) = (router.clone(), Parts::default());
        parts.is_atomic = is_atomic;
        let failed_sends = Vec::new();
        Self {
            router,
            parts,
            queues,
            blocks,
            handover,
            sent,
            refusals,
            moved,
            failed_sends,
            version,
        }
    }

    /// A call that deals with each of these stored keys, whose old place is under the previous
    /// ring. It has a part for each, and sends none. Try those that fail as [`Reason::Busy`] again.
    pub fn migration(
        router: &Router,
        purpose: Purpose,
        keys: impl IntoIterator<Item = StoredKey>,
    ) -> Self {
        let (mut call, keys) = (Self::new(router, false), Vec::from_iter(keys));
        keys.iter().for_each(|key| call.parts.push(Effect::Read, vec![key.clone()], None));
        call.parts.unrouted.clear();
        call.handover = Some(Handover::migration(router, purpose, keys));
        call
    }

    /// A call that finds out which members are replicas, and which are [one
    /// server](Router::is_one_server). It has a part for each member, and sends none.
    pub fn introduction(router: &Router) -> Self {
        let (mut call, members) = (Self::new(router, false), router.members());
        members.iter().for_each(|&server| call.add_for_server(Effect::Read, server));
        call.parts.unrouted.clear();
        call.handover = Some(Handover::introduction(router, members));
        call
    }

    /// How many values a migration has moved, or how many leftovers it has cleared.
    pub fn moved(&self) -> usize {
        self.moved
    }

    /// Says that a part may wait for long by design, as `BLPOP`, and so must hold no lock.
    pub fn set_blocking(&mut self) {
        self.blocks = true;
    }

    /// A call that delivers a server's hints, and takes it back into use if it answers.
    pub fn repair(router: &Router, server: ServerId) -> Self {
        let mut call = Self::new(router, false);
        call.queues.entry(server).or_default().repair();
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
        let parts = take(&mut self.parts.unrouted);
        self.queues.entry(server).or_default().running = Some(Running::Send(parts));
    }

    /// A step that can begin now.
    pub fn next(&mut self, now: Duration) -> Option<Step> {
        loop {
            if let Some(step) = self.next_of_queues(now) {
                return Some(step);
            }
            if self.handover.is_none() || !self.is_idle() {
                return None;
            }
            self.resume_handover(now);
        }
    }

    /// Says which keys of the [tentative](Step::is_tentative) step that is running on this server
    /// had no value, by their positions among the step's keys. Report next.
    pub fn missed(&mut self, server: ServerId, positions: &[u32]) {
        if let Some(StepQueue { running: Some(Running::Send(numbers)), .. }) =
            self.queues.get(&server)
        {
            self.parts.note_misses(numbers, positions);
            self.router.state().count_previous_hits(server, &self.parts, numbers, positions);
        }
    }

    /// The primitives of the exchange that is running on this server.
    pub fn primitives(&self, server: ServerId) -> &[Primitive] {
        self.queues.get(&server).map_or(&[], StepQueue::running_primitives)
    }

    /// Gives an answer to each of them. Report next.
    pub fn answer(&mut self, server: ServerId, answers: Vec<Answer>) {
        if let Some(queue) = self.queues.get_mut(&server) {
            queue.answers = answers;
        }
    }

    /// Says what came of the step that is running on this server.
    pub fn report(&mut self, server: ServerId, outcome: Outcome, now: Duration) {
        if let Some(queue) = self.queues.get_mut(&server) {
            if outcome != Outcome::Done && matches!(queue.running, Some(Running::Send(_))) {
                self.failed_sends.push(server);
            }
            queue.report(server, outcome, &mut self.parts, &mut self.router.state(), now);
        }
    }

    /// At its end, counts the failures that no step has shown, as when a server was known to be down.
    pub(crate) fn count_unsent(&self, now: Duration) {
        self.router.state().count_unsent(&self.parts, &self.failed_sends, now);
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
        let is_servers = failure.reason == Reason::Refused && failure.objection.is_none();
        let words = failure.server.and_then(|id| self.refusals.get(&id)).filter(|_| is_servers);
        self.router.state().describe(failure)
            + &words.map_or_else(String::new, |words| format!(": {words}"))
    }

    fn is_idle(&self) -> bool {
        self.parts.owed.is_empty() && self.queues.values().all(StepQueue::is_idle)
    }

    fn is_repairing(&self) -> bool {
        self.queues.values().any(StepQueue::is_repairing)
    }

    fn next_of_queues(&mut self, now: Duration) -> Option<Step> {
        let router = self.router.clone();
        let state = &mut *router.state();
        state.expire(now);
        loop {
            if replace(&mut self.version, state.version) != state.version {
                self.queues.values_mut().for_each(|queue| queue.unroute(&mut self.parts));
            }
            if self.handover.as_ref().is_some_and(|handover| handover.is_overdue(now)) {
                self.queues.iter_mut().for_each(|(&id, queue)| queue.call_off(id, &mut self.parts));
            }
            if self.handover.is_none() && !self.parts.unrouted.is_empty() {
                self.look_for_returns(state, now);
            }
            if self.can_route(state) {
                self.route(state, now);
            }
            for (server, key) in self.parts.owed.drain(..) {
                self.queues.entry(server).or_default().owe(key);
            }
            let mut queues = self.queues.iter_mut();
            let step = queues.find_map(|(&id, queue)| queue.next(id, &mut self.parts, state, now));
            let is_settled = self.version == state.version && self.parts.owed.is_empty();
            if step.is_some() || is_settled && !self.can_route(state) {
                return step;
            }
        }
    }

    fn needs_handover(&self, state: &State) -> bool {
        state.previous.is_some()
            && self.parts.unrouted.iter().any(|&number| self.parts.is_moving(number, state))
    }

    fn can_route(&self, state: &State) -> bool {
        let is_free = self.handover.is_none() && !self.is_repairing();
        is_free
            && !self.parts.unrouted.is_empty()
            && (!self.needs_handover(state) || self.is_idle())
    }

    /// Gives the unrouted parts to the queues of their servers, or to a handover.
    fn route(&mut self, state: &mut State, now: Duration) {
        let needs_handover = self.needs_handover(state);
        let numbers = take(&mut self.parts.unrouted);
        if !needs_handover {
            return self.queue(numbers, state, now);
        }
        let part = |number| RequestPart {
            number,
            effect: self.parts.effect(number),
            keys: self.parts.keys(number).into(),
        };
        let parts = numbers.into_iter().map(part).collect();
        let request = MovingRequest { parts, is_atomic: self.parts.is_atomic, blocks: self.blocks };
        self.handover = Some(Handover::request(&self.router, request));
    }

    /// Tells the handover what came of what it asked, and sets about what it asks next.
    fn resume_handover(&mut self, now: Duration) {
        let result = self.collect();
        let Some(handover) = &mut self.handover else { return };
        let progress = handover.resume(result, now);
        let router = self.router.clone();
        let state = &mut *router.state();
        match progress {
            Polled::Asks(Ask::Exchange { primitives, delay }) => {
                for (number, (server, primitive)) in primitives.into_iter().enumerate() {
                    let queue = self.queues.entry(server).or_default();
                    queue.primitives.push((number, primitive));
                    queue.delay = delay;
                }
            }
            Polled::Asks(Ask::Send { sendings, spared, version }) => {
                sendings
                    .iter()
                    .for_each(|&(number, sending)| self.parts.set_sending(number, sending));
                self.sent = sendings.into_iter().map(|(number, _)| number).collect();
                self.parts.spared = Some(spared);
                match version == state.version {
                    true => self.queue(self.sent.clone(), state, now),
                    false => self.parts.unrouted.clone_from(&self.sent),
                }
            }
            Polled::Over(Summary { verdicts, outdated, moved }) => {
                (self.handover, self.moved) = (None, moved);
                for (number, failure) in verdicts {
                    match failure {
                        Some(failure) => self.parts.fail(number, failure, state),
                        None => self.parts.finish(number),
                    }
                }
                self.parts.owed.extend(outdated);
            }
        }
    }

    fn collect(&mut self) -> AskResult {
        let mut result = AskResult::default();
        for (&id, queue) in &mut self.queues {
            for (_, result) in &mut queue.results {
                if let Ok(Answer::Refusal(words)) = result {
                    self.refusals.insert(id, take(words));
                    *result = Err(Failure::at(id, Reason::Refused));
                }
            }
            result.results.append(&mut queue.results);
            result.unanswered.append(&mut queue.unanswered);
        }
        let mut unrouted = take(&mut self.parts.unrouted);
        unrouted.sort_unstable();
        for number in take(&mut self.sent) {
            let mut trace = self.parts.end_sending(number);
            trace.is_unrouted = unrouted.binary_search(&number).is_ok();
            result.traces.push(trace);
        }
        self.parts.spared = None;
        result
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
                Ok(server) => self.queues.entry(server).or_default().queue(number),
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
                    self.queues.entry(home).or_default().repair();
                }
            }
        }
    }
}

impl Drop for Call {
    /// A call that is cut short may still have written.
    fn drop(&mut self) {
        if self.is_idle() {
            return;
        }
        let state = &mut *self.router.state();
        for (&id, queue) in &mut self.queues {
            queue.abandon(id, &mut self.parts, state);
        }
        self.parts.owed.iter().for_each(|(id, _)| state.ask_for_repair(*id));
    }
}
