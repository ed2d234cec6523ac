//! What one call has to do on one server, one step at a time.
//!
//! In order: probe the server if it has just failed or may have returned; do primitives; deliver
//! hints; send.

use std::mem::take;
use std::time::Duration;

use super::copies::Hint;
use super::failure::{Failure, Reason};
use super::names::{ServerId, StoredKey};
use super::parts::Parts;
use super::primitive::{Answer, Dialect, Primitive};
use super::state::State;
use super::step::{Action, Outcome, Step};

/// The first failure may be that of an old connection. The second is not.
const MOST_TRIES: u8 = 2;
/// Few enough that their replies fit in a socket's buffer while the client is still sending.
const COMMANDS_AT_ONCE: usize = 1000;

/// A step that has begun.
pub(super) enum Running {
    Send(Vec<u32>),
    Invalidate(Vec<Hint>),
    Probe { start: Duration },
    Exchange { numbers: Vec<usize>, primitives: Vec<Primitive> },
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum QueuePhase {
    #[default]
    Serving,
    /// A step has failed, and a probe must tell whether the server is dead.
    Suspecting,
    /// The server is down or has hints, and a probe must tell whether it answers.
    Repairing,
    /// It does, and gets all its hints up to this number.
    Draining(u64),
}

#[derive(Default)]
pub(super) struct StepQueue {
    pub running: Option<Running>,
    phase: QueuePhase,
    /// The parts to send.
    queue: Vec<u32>,
    /// The primitives to do, each with a number of the handover's, and how long they must wait.
    pub primitives: Vec<(usize, Primitive)>,
    pub delay: Duration,
    /// What came of them.
    pub results: Vec<(usize, Result<Answer, Failure>)>,
    /// Those that were sent and not answered, and so may yet arrive.
    pub unanswered: Vec<usize>,
    /// To the primitives that are running.
    pub answers: Vec<Answer>,
    /// The keys that this call has outdated here.
    owed: Vec<StoredKey>,
    /// Whether the hints for the queue and for `owed` have been delivered.
    is_cleared: bool,
    failures: u8,
    is_probed: bool,
}

impl StepQueue {
    pub fn queue(&mut self, part: u32) {
        self.queue.push(part);
        self.is_cleared = false;
    }

    pub fn owe(&mut self, key: StoredKey) {
        self.owed.push(key);
        self.is_cleared = false;
    }

    /// Takes back the parts that were routed under another ring.
    pub fn unroute(&mut self, parts: &mut Parts) {
        parts.unrouted.append(&mut self.queue);
    }

    /// Drops all that was queued under locks.
    pub fn call_off(&mut self, id: ServerId, parts: &mut Parts) {
        self.unroute(parts);
        self.fail_primitives(Failure::at(id, Reason::Busy));
    }

    pub fn running_primitives(&self) -> &[Primitive] {
        if let Some(Running::Exchange { primitives, .. }) = &self.running {
            primitives
        } else {
            &[]
        }
    }

    /// Has no effect if this call has probed the server already.
    pub fn repair(&mut self) {
        if !self.is_probed && self.is_quiet() {
            self.phase = QueuePhase::Repairing;
        }
    }

    pub fn is_repairing(&self) -> bool {
        matches!(self.phase, QueuePhase::Repairing | QueuePhase::Draining(_))
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    pub fn is_idle(&self) -> bool {
        self.is_quiet() && self.queue.is_empty() && self.primitives.is_empty()
    }

    fn is_quiet(&self) -> bool {
        !self.is_running() && self.phase == QueuePhase::Serving && self.owed.is_empty()
    }

    pub fn next(
        &mut self,
        id: ServerId,
        parts: &mut Parts,
        state: &mut State,
        now: Duration,
    ) -> Option<Step> {
        if self.running.is_some() {
            return None;
        }
        let running = self.check(id, state, now).or_else(|| self.serve(id, parts, state, now))?;
        let mut step = Step::new(Action::Probe, id);
        match &running {
            Running::Send(numbers) => {
                (step.action, step.parts) = (Action::Send, numbers.clone());
                step.keys = numbers.iter().flat_map(|&at| parts.sent_keys(at)).collect();
                step.is_tentative = numbers.iter().any(|&at| parts.is_tentative(at));
            }
            Running::Invalidate(hints) => {
                step.action = Action::Invalidate;
                step.keys = hints.iter().map(|(key, _)| key.clone()).collect();
            }
            Running::Exchange { primitives, .. } => {
                (step.action, step.primitives) = (Action::Exchange, primitives.clone());
                step.delay = take(&mut self.delay);
            }
            Running::Probe { .. } => {}
        }
        self.running = Some(running);
        Some(step)
    }

    /// The next step of finding out about the server, or of bringing it back.
    fn check(&mut self, id: ServerId, state: &mut State, now: Duration) -> Option<Running> {
        let running = state.servers.get(&id).and_then(|server| match self.phase {
            QueuePhase::Serving => None,
            QueuePhase::Suspecting => server.is_up().then_some(Running::Probe { start: now }),
            QueuePhase::Repairing => {
                let may_return = !server.is_up() && server.has_waited(now);
                // Hints do not wait with the server: other programs may be using it already.
                let is_needed = may_return || !server.hints.is_empty();
                (is_needed && server.is_member && !server.is_draining)
                    .then_some(Running::Probe { start: now })
            }
            QueuePhase::Draining(last) => {
                let due = server.hints.iter().filter(|&(_, &number)| number <= last);
                let hints = due.take(COMMANDS_AT_ONCE).map(|(key, &number)| (key.clone(), number));
                Some(hints.collect::<Vec<_>>())
                    .filter(|hints| !hints.is_empty())
                    .map(Running::Invalidate)
            }
        });
        if running.is_none() {
            self.is_probed |= self.phase != QueuePhase::Serving;
            if let QueuePhase::Draining(_) = self.phase {
                state.mark_up(id, now);
            }
            self.resume_serving(id, state);
        }
        running
    }

    fn serve(
        &mut self,
        id: ServerId,
        parts: &mut Parts,
        state: &mut State,
        now: Duration,
    ) -> Option<Running> {
        if self.queue.is_empty() && self.owed.is_empty() && self.primitives.is_empty() {
            return None;
        }
        let usable =
            state.servers.get(&id).filter(|s| s.is_usable(now) && self.failures < MOST_TRIES);
        let Some(server) = usable else {
            self.give_up(id, Reason::Unreachable, parts, state);
            return None;
        };
        if !self.primitives.is_empty() {
            let count = self.primitives.len().min(COMMANDS_AT_ONCE);
            let (numbers, primitives) = self.primitives.drain(..count).unzip();
            return Some(Running::Exchange { numbers, primitives });
        }
        if !self.is_cleared && !server.hints.is_empty() {
            let owed = self.owed.iter().filter(|_| server.is_member);
            let keys = self.queue.iter().flat_map(|&number| parts.keys(number)).chain(owed);
            let hints = keys.filter_map(|key| Some((key.clone(), *server.hints.get(key)?)));
            let hints: Vec<_> = hints.take(COMMANDS_AT_ONCE).collect();
            if !hints.is_empty() {
                // Hints that other calls make from here on are theirs to deliver.
                self.is_cleared = hints.len() < COMMANDS_AT_ONCE;
                return Some(Running::Invalidate(hints));
            }
        }
        self.leave_to_repair(id, state);

        let mut numbers = take(&mut self.queue);
        numbers.sort_unstable();
        numbers.retain(|&number| {
            let writes = parts.effect(number).writes();
            let mut keys = parts.keys(number).iter().filter(|_| writes);
            let full = keys.find_map(|key| state.reserve(key, id).err());
            full.map(|full| parts.fail(number, Failure::at(full, Reason::HintsFull), state))
                .is_none()
        });
        (!numbers.is_empty()).then_some(Running::Send(numbers))
    }

    pub fn report(
        &mut self,
        id: ServerId,
        outcome: Outcome,
        parts: &mut Parts,
        state: &mut State,
        now: Duration,
    ) {
        let Some(running) = self.running.take() else { return };
        match running {
            Running::Probe { start } => return self.probed(id, outcome, start, parts, state, now),
            Running::Send(numbers) => self.sent(id, outcome, numbers, parts, state),
            Running::Exchange { numbers, primitives } => {
                self.exchanged(id, outcome, numbers.into_iter().zip(primitives));
            }
            Running::Invalidate(hints) if outcome == Outcome::Done => state.delivered(id, &hints),
            Running::Invalidate(_) if self.is_repairing() => return self.resume_serving(id, state),
            Running::Invalidate(_) if outcome == Outcome::Refused => {
                self.give_up(id, Reason::Refused, parts, state);
            }
            Running::Invalidate(_) => {}
        }
        let Some(server) = state.servers.get_mut(&id) else { return };
        match outcome {
            Outcome::Done => server.answered(),
            Outcome::Refused => {}
            Outcome::Unsent | Outcome::Lost => {
                server.failures += 1;
                self.failures += 1;
                (self.phase, self.is_cleared) = (QueuePhase::Suspecting, false);
            }
        }
    }

    fn sent(
        &mut self,
        id: ServerId,
        outcome: Outcome,
        numbers: Vec<u32>,
        parts: &mut Parts,
        state: &mut State,
    ) {
        let runs_once = numbers.iter().any(|&number| parts.effect(number).runs_once());
        for number in numbers {
            if outcome != Outcome::Unsent {
                parts.sent(number, id, outcome != Outcome::Lost, state);
            }
            match outcome {
                Outcome::Done => parts.finish(number),
                Outcome::Refused => parts.fail(number, Failure::at(id, Reason::Refused), state),
                Outcome::Lost if runs_once => {
                    parts.fail(number, Failure::at(id, Reason::Unknown), state);
                }
                Outcome::Lost | Outcome::Unsent => self.queue(number),
            }
        }
    }

    fn exchanged(
        &mut self,
        id: ServerId,
        outcome: Outcome,
        primitives: impl Iterator<Item = (usize, Primitive)>,
    ) {
        let mut answers = take(&mut self.answers).into_iter().filter(|_| outcome == Outcome::Done);
        let reason = if outcome == Outcome::Lost { Reason::Unreachable } else { Reason::Refused };
        let mut again = Vec::new();
        for (number, primitive) in primitives {
            if outcome == Outcome::Lost && primitive.opcode.changes_data() {
                self.unanswered.push(number);
            }
            let answer = answers.next();
            match outcome {
                _ if answer == Some(Answer::Mixed) => {
                    again.push((number, Primitive { dialect: Dialect::Basic, ..primitive }));
                }
                Outcome::Unsent => again.push((number, primitive)),
                Outcome::Lost if primitive.opcode.may_repeat() => again.push((number, primitive)),
                _ => self.results.push((number, answer.ok_or(Failure::at(id, reason)))),
            }
        }
        self.primitives.splice(..0, again);
    }

    fn fail_primitives(&mut self, failure: Failure) {
        self.results.extend(self.primitives.drain(..).map(|(number, _)| (number, Err(failure))));
    }

    fn probed(
        &mut self,
        id: ServerId,
        outcome: Outcome,
        start: Duration,
        parts: &mut Parts,
        state: &mut State,
        now: Duration,
    ) {
        let was_repairing = take(&mut self.phase) == QueuePhase::Repairing;
        self.is_probed = true;
        match (outcome, state.servers.get_mut(&id)) {
            (Outcome::Done, Some(server)) if was_repairing && !server.is_draining => {
                server.is_draining = true;
                self.phase = QueuePhase::Draining(state.hint_count);
            }
            (Outcome::Done, _) => {}
            (Outcome::Refused, _) => self.failures = MOST_TRIES,
            (Outcome::Unsent | Outcome::Lost, _) => {
                self.failures = MOST_TRIES;
                state.found_dead(id, start, now);
            }
        }
        // The server may have gone down, or left, since they were queued.
        self.unroute(parts);
    }

    pub fn abandon(&mut self, id: ServerId, parts: &mut Parts, state: &mut State) {
        if let Some(Running::Send(numbers)) = self.running.take() {
            numbers.into_iter().for_each(|number| parts.sent(number, id, false, state));
        }
        self.resume_serving(id, state);
        self.leave_to_repair(id, state);
    }

    fn resume_serving(&mut self, id: ServerId, state: &mut State) {
        if let QueuePhase::Draining(_) = take(&mut self.phase) {
            state.servers.entry(id).and_modify(|server| server.is_draining = false);
        }
    }

    fn give_up(&mut self, id: ServerId, reason: Reason, parts: &mut Parts, state: &mut State) {
        for number in take(&mut self.queue) {
            parts.fail(number, Failure::at(id, reason), state);
        }
        self.fail_primitives(state.unavailable(Some(id)));
        self.leave_to_repair(id, state);
    }

    /// The hints that this call could not deliver are not forgotten.
    fn leave_to_repair(&mut self, id: ServerId, state: &mut State) {
        if !take(&mut self.owed).is_empty() {
            state.ask_for_repair(id);
        }
    }
}
