//! Carries one job from its first step to its ending.
//!
//! If the router says that every part needs nothing but to be sent, it is sent *directly*. Only
//! the parts that then fail become a [`Call`]. Any other job is a call from the start.

use std::collections::BTreeMap;
use std::mem::take;
use std::time::Duration;

use smallvec::smallvec;

use super::ending::{Ending, Fate, Source, ending};
use super::planned::{PlannedJob, PlannedPart, is_cache};
use super::table::parse;
use super::{Few, JobStep, Manner, ReplySize};
use crate::metrics::Counts;
use crate::router::NO_SERVER;
use crate::{Action, Call, Effect, Outcome, Protocol, Reason, Router, ServerId, wire};

/// A moving list may be made on its key's other server. So a pop waits this long, and looks again.
const SLICE: Duration = Duration::from_secs(1);

/// A step that has not been reported on.
struct SentStep {
    server: ServerId,
    action: Action,
    parts: Few<usize>,
    first_slot: u32,
    is_tentative: bool,
    start: Duration,
    /// What its replies held.
    counts: Counts,
}

impl SentStep {
    fn new(server: ServerId, action: Action, parts: Few<usize>, start: Duration) -> Self {
        let (first_slot, is_tentative, counts) = Default::default();
        Self { server, action, parts, first_slot, is_tentative, start, counts }
    }
}

#[derive(Default)]
pub(super) struct Job {
    pub planned: PlannedJob,
    /// A command of our own, to send in place of any of the caller's.
    question: Option<Vec<Vec<u8>>>,
    /// What was told of the last reply, beyond the checks for misses.
    pub told: Vec<Vec<u8>>,
    has_begun: bool,
    /// With the planned part behind each of its own.
    call: Option<(Box<Call>, Vec<usize>)>,
    running: Few<SentStep>,
    /// The router's version when it was sent directly.
    version: u64,
    /// The direct steps that failed, or were overtaken.
    failed: Vec<(SentStep, Outcome)>,
    fates: Few<Fate>,
    slot_count: u32,
}

impl Job {
    pub fn new(planned: PlannedJob) -> Self {
        Self { fates: smallvec![Fate::default(); planned.parts.len()], planned, ..Self::default() }
    }

    /// A job that asks one server, and keeps the reply in `told`.
    pub fn asking(server: ServerId, question: Vec<Vec<u8>>) -> Self {
        Self { question: Some(question), ..Self::new(PlannedJob::for_server(server)) }
    }

    pub fn repairing(router: &Router, server: ServerId) -> Self {
        let call = Some((Box::new(Call::repair(router, server)), Vec::new()));
        Self { call, has_begun: true, ..Self::default() }
    }

    pub fn has_begun(&self) -> bool {
        self.has_begun
    }

    pub fn is_running(&self) -> bool {
        !self.running.is_empty()
    }

    /// Each part's server, if all need nothing but to be sent, and the router's version.
    fn places(&self, router: &Router, effect: Effect) -> Option<(Few<ServerId>, u64)> {
        let planned = &self.planned;
        let mut servers: Few<_> = smallvec![NO_SERVER; planned.all_keys().len()];
        let version = router.place_directly(planned.all_keys(), effect, &mut servers);
        let place = |part: &PlannedPart| match part.server {
            Some(server) => router.health(server)?.up.then_some(server),
            None => {
                let (&first, rest) = servers[part.keys.clone()].split_first()?;
                (first != NO_SERVER && rest.iter().all(|&next| next == first)).then_some(first)
            }
        };
        Some((planned.parts.iter().map(place).collect::<Option<_>>()?, version))
    }

    /// Whether its first steps would only send it. A write may have copies to delete after that.
    pub fn is_ready(&self, router: &Router) -> bool {
        self.places(router, Effect::Read).is_some()
    }

    /// Its places, if it needs no call.
    pub fn direct_places(&self, router: &Router) -> Option<(Few<ServerId>, u64)> {
        (!self.planned.is_atomic() && self.planned.wait.is_none()).then_some(())?;
        self.places(router, if self.leaves_copies(router) { Effect::Update } else { Effect::Read })
    }

    fn leaves_copies(&self, router: &Router) -> bool {
        is_cache(router) && !self.planned.only_reads()
    }

    /// Whether keys may have moved while it wrote them directly, which only a call can see to.
    fn is_overtaken(&self, router: &Router) -> bool {
        self.leaves_copies(router) && self.version != router.version()
    }

    /// The steps that can begin now. The job is over if there are none, and none is running.
    pub fn steps(&mut self, router: &Router, now: Duration) -> Vec<JobStep> {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.slice(router);
            if let Some(steps) = self.begin_directly(router, now) {
                return steps;
            }
            self.add_to_call((0..self.planned.parts.len()).collect(), router);
        }
        if self.running.is_empty() {
            self.resume(router, now);
        }
        let mut steps = Vec::new();
        while let Some(step) = self.call.as_mut().and_then(|(call, _)| call.next(now)) {
            steps.push(self.begin(&step, now));
        }
        if self.running.is_empty() {
            self.end_call(router, now);
            if self.waits_on() {
                return self.steps(router, now);
            }
        }
        steps
    }

    fn begin_directly(&mut self, router: &Router, now: Duration) -> Option<Vec<JobStep>> {
        let places;
        (places, self.version) = self.direct_places(router)?;
        let mut shares = BTreeMap::<_, Few<_>>::new();
        for (part, server) in places.into_iter().enumerate() {
            shares.entry(server).or_default().push(part);
        }
        Some(
            shares
                .into_iter()
                .map(|(server, parts)| self.send(server, parts, false, now))
                .collect(),
        )
    }

    /// Notes that the driver sends a lone command by itself.
    pub fn begin_alone(&mut self, server: ServerId, version: u64, now: Duration) {
        self.running.push(SentStep::new(server, Action::Send, smallvec![0], now));
        (self.has_begun, self.slot_count, self.version) = (true, 1, version);
    }

    fn add_to_call(&mut self, parts: Few<usize>, router: &Router) {
        let Self { planned, call, .. } = self;
        let (call, numbers) = call.get_or_insert_with(|| {
            let mut call = Call::new(router, planned.is_atomic());
            if planned.blocks() {
                call.set_blocking();
            }
            (Box::new(call), Vec::new())
        });
        for part in parts {
            let effect = planned.parts[part].effect;
            let added = match planned.parts[part].server {
                Some(server) => {
                    call.add_for_server(effect, server);
                    Ok(())
                }
                None => call.add(effect, planned.keys(part)),
            };
            match added {
                Ok(()) => numbers.push(part),
                // The ring has changed since its keys were checked.
                Err(error) => self.fates[part].fail(Reason::Unreachable, None, error.to_string()),
            }
        }
    }

    /// Makes a call of the parts that were sent directly, and failed.
    fn resume(&mut self, router: &Router, now: Duration) {
        for (SentStep { server, parts, .. }, outcome) in take(&mut self.failed) {
            self.add_to_call(parts, router);
            if let Some((call, _)) = &mut self.call {
                call.resume(server);
                call.report(server, outcome, now);
            }
        }
    }

    fn begin(&mut self, step: &crate::Step, now: Duration) -> JobStep {
        let crate::Step { server, action, is_tentative, .. } = *step;
        if action != Action::Send {
            self.running.push(SentStep::new(server, action, Few::new(), now));
            return JobStep::of_router(step);
        }
        let numbers = self.call.as_ref().map_or(&[][..], |(_, numbers)| numbers);
        let parts = step.parts.iter().map(|&at| numbers[at as usize]).collect();
        self.send(server, parts, is_tentative, now)
    }

    fn send(
        &mut self,
        server: ServerId,
        parts: Few<usize>,
        is_tentative: bool,
        now: Duration,
    ) -> JobStep {
        let first_slot = self.slot_count;
        let mut step = self.planned.step(server, &parts, first_slot);
        step.own.extend(self.question.clone());
        if is_tentative {
            // No reply tells a missing key from an empty value, so this asks, before and after.
            let keys = parts.iter().flat_map(|&part| self.planned.keys(part));
            step.own.extend(keys.map(|key| vec![b"EXISTS".into(), key.into()]));
        }
        self.slot_count += step.shares.len() as u32;
        let running = SentStep::new(server, Action::Send, parts, now);
        self.running.push(SentStep { first_slot, is_tentative, ..running });
        step
    }

    /// Takes the size of the reply to each share of the step that is running on this server.
    pub fn measure(&mut self, server: ServerId, sizes: impl Iterator<Item = ReplySize>) {
        let Some(step) = self.running.iter_mut().find(|step| step.server == server) else { return };
        if let [command] = &self.planned.commands[..] {
            return sizes.take(1).for_each(|size| size.count(&command.plan, &mut step.counts));
        }
        for ((command, _), size) in self.planned.runs(&step.parts).zip(sizes) {
            size.count(&self.planned.commands[command].plan, &mut step.counts);
        }
    }

    /// Counts a step that has ended as a call, if it sent anything of the caller's.
    fn count(&self, step: &SentStep, outcome: Outcome, router: &Router, now: Duration) {
        if step.action != Action::Send || self.question.is_some() {
            return;
        }
        let mut counts = match outcome {
            Outcome::Done => step.counts,
            _ => Counts { errors: 1, ..Counts::default() },
        };
        let (mut key_count, mut bytes) = (0, 0);
        for part in step.parts.iter().map(|&part| &self.planned.parts[part]) {
            (key_count, bytes) = (key_count + part.keys.len(), bytes + part.bytes);
        }
        if outcome != Outcome::Unsent {
            counts.sent_bytes = bytes;
        }
        let mut keys = step.parts.iter().flat_map(|&part| self.planned.parts[part].keys.clone());
        let mut passed = 0;
        let key_at = |at: usize| {
            let skip = at - std::mem::replace(&mut passed, at + 1);
            keys.nth(skip).map_or(&[][..], |key| self.planned.key(key))
        };
        router.count_call(step.server, counts, (key_count, key_at), [step.start, now]);
    }

    /// Gives the outcome that counts, which is `Lost` if what was told is garbage.
    pub fn report(
        &mut self,
        server: ServerId,
        mut outcome: Outcome,
        told: &[&[u8]],
        router: &Router,
        now: Duration,
    ) -> Outcome {
        let Some(at) = self.running.iter().position(|step| step.server == server) else {
            return outcome;
        };
        let step = self.running.swap_remove(at);
        if outcome == Outcome::Done && self.take_replies(&step, told).is_none() {
            outcome = Outcome::Lost;
        }
        self.count(&step, outcome, router, now);
        if let Some((call, _)) = &mut self.call {
            call.report(server, outcome, now);
        } else if outcome != Outcome::Done || self.is_overtaken(router) {
            self.failed.push((step, outcome));
        }
        outcome
    }

    /// None if they are garbage.
    fn take_replies(&mut self, step: &SentStep, mut told: &[&[u8]]) -> Option<()> {
        let call = self.call.as_mut().map(|(call, _)| call);
        match step.action {
            Action::Exchange => {
                let call = call?;
                let answers =
                    wire::answers(Protocol::Redis, call.primitives(step.server), told, 0)?;
                call.answer(step.server, answers);
                return Some(());
            }
            Action::Send if step.is_tentative => {
                let count = step.parts.iter().flat_map(|&part| self.planned.keys(part)).count();
                let checks = told.split_off(..2 * count)?;
                let is_missing = |&at: &usize| checks[at] != b"1" || checks[count + at] != b"1";
                let misses: Vec<_> = (0..count).filter(is_missing).map(|at| at as u32).collect();
                call?.missed(step.server, &misses);
            }
            Action::Send => {}
            _ => return Some(()),
        }
        self.told = told.iter().map(|text| text.to_vec()).collect();
        for (slot, (_, run)) in (step.first_slot..).zip(self.planned.runs(&step.parts)) {
            for (item, &part) in (0..).zip(run) {
                self.fates[part].source = Some(Source { slot, item, item_count: run.len() as u32 });
            }
        }
        Some(())
    }

    fn end_call(&mut self, router: &Router, now: Duration) {
        let Some((call, parts)) = self.call.take() else { return };
        call.count_unsent(now);
        for (number, part) in parts.into_iter().enumerate() {
            let Some(failure) = call.failure(number) else { continue };
            self.fates[part].fail(failure.reason, failure.server, call.describe(failure));
            // A `SET` or `DEL` that may not have arrived still says that the old value is out of
            // date. The router cannot tell them from other commands that must run once.
            let was_wanted =
                !matches!(failure.reason, Reason::Refused | Reason::Busy | Reason::Spans);
            let command = self.planned.parts[part].command.map(|at| &self.planned.commands[at]);
            if was_wanted && command.is_some_and(|command| command.plan.outdates) {
                self.planned.keys(part).for_each(|key| router.outdate(key));
            }
        }
    }

    /// Decides how long a lone blocking pop waits this time.
    fn slice(&mut self, router: &Router) {
        let [command] = &self.planned.commands[..] else { return };
        if command.plan.wait_position.is_none() || self.planned.manner != Manner::Plain {
            return;
        }
        let left = command.plan.block_time.unwrap_or(JobStep::FOR_EVER);
        if left > SLICE && !self.is_ready(router) {
            self.planned.wait = Some(SLICE);
        } else if self.planned.wait.is_some() {
            self.planned.wait = Some(left);
        }
    }

    /// Whether it is a pop that found nothing, and has time left. If so, it begins afresh.
    fn waits_on(&mut self) -> bool {
        let Some(waited) = self.planned.wait else { return false };
        let left = &mut self.planned.commands[0].plan.block_time;
        *left = left.map(|left| left.saturating_sub(waited));
        let is_empty = self.told.is_empty() && self.fates[0].failure.is_none();
        self.has_begun = !is_empty || *left == Some(Duration::ZERO);
        !self.has_begun
    }

    /// Whether it is a lone command that was sent directly, and so needs nothing after its reply.
    pub fn is_direct(&self, router: &Router) -> bool {
        let is_lone = self.running.len() == 1 && self.fates.len() == 1;
        is_lone && self.call.is_none() && !self.is_overtaken(router)
    }

    /// Ends such a command, which has been answered.
    pub fn end_directly(&self, router: &Router, now: Duration) {
        self.count(&self.running[0], Outcome::Done, router, now);
    }

    pub fn ending(&self) -> Ending {
        ending(&self.planned, &self.fates, self.told.first().and_then(|cursor| parse(cursor)))
    }

    /// Whether it is over, and every part was done.
    pub fn has_succeeded(&self) -> bool {
        let is_over = self.running.is_empty() && self.failed.is_empty() && self.call.is_none();
        is_over && self.fates.iter().all(|fate| fate.failure.is_none())
    }
}
