//! The jobs that a client has under way. Every command of a client passes through here.

use std::mem::take;
use std::time::Duration;

use anyring_core::{Error, Result};
use foldhash::{HashMap, HashSet};

use super::inquiry::{Inquiry, Learnt, Next};
use super::job::Job;
use super::planned::{Obstacle, PlannedJob};
use super::table::is_any;
use super::turns::{JobTurns, Reach, Way};
use super::{Ending, JobFault, JobFaultKind, JobRequest, JobStep, Manner, ReplySize, Spread};
use crate::{Effect, Outcome, Router, ServerId};

/// A job's number. The driver gives each job a higher one than the last.
pub type Ticket = u64;

/// What has become possible for a job.
#[derive(Debug, Default)]
pub struct Progress {
    /// Begin these now. Put those for shared connections there before any later job's.
    pub steps: Vec<JobStep>,
    /// Set if the job is over. Its ticket then means nothing any more.
    pub ending: Option<Ending>,
    /// Other jobs, which were waiting their turn. Advance each.
    pub woken: Vec<Ticket>,
}

#[derive(Default)]
struct JobEntry {
    job: Job,
    inquiry: Option<Box<Inquiry>>,
    /// Set if it could not be planned, or must take no more steps.
    fault: Option<JobFault>,
    /// Steps that were made when it was submitted, and have not been given out.
    held: Vec<JobStep>,
}

/// [Submit](Self::submit) a job, and [advance](Self::advance) it. Carry out each step once, and
/// [report](Self::report) on it. Advance again after each report, until the job has an ending.
pub struct Dispatcher {
    router: Router,
    learnt: Learnt,
    entries: HashMap<Ticket, Box<JobEntry>>,
    is_ordered: bool,
    turns: JobTurns,
}

impl Dispatcher {
    /// With `is_ordered`, the jobs on one key run and end in order. The driver must then keep one
    /// shared connection to each server, and report on its steps in order. Callers that each wait
    /// for their job need none of that.
    pub fn new(router: &Router, is_ordered: bool) -> Self {
        let (learnt, entries, turns) = Default::default();
        Self { router: router.clone(), learnt, entries, is_ordered, turns }
    }

    /// Takes a job. A server is a short cut for a lone command, in place of the first advance:
    /// send the command there, with any prefix before word 1. Its reply has slot 0. Then
    /// [finish](Self::finish) the job, or report a failure.
    pub fn submit(
        &mut self,
        ticket: Ticket,
        request: JobRequest,
        now: Duration,
    ) -> Result<Option<ServerId>> {
        self.check_unused(ticket)?;
        let mut entry = Box::<JobEntry>::default();
        match PlannedJob::new(request, &self.router, &self.learnt) {
            Ok(planned) => entry.job = Job::new(planned),
            Err(Obstacle::Unknown(_)) => entry.inquiry = Some(Box::new(Inquiry::new(request))),
            Err(Obstacle::Fault(fault)) => entry.fault = Some(fault),
        }
        if self.is_ordered {
            // Until a server has been asked, any key may be the job's.
            let reach =
                if entry.inquiry.is_some() { Reach::Barrier } else { reach(&entry.job.planned) };
            self.turns.join(ticket, reach, entry.job.planned.all_keys());
        }
        let server = self.take_short_cut(ticket, &mut entry, now);
        self.entries.insert(ticket, entry);
        Ok(server)
    }

    /// Takes a job that delivers a server's hints, and takes it back into use if it answers.
    pub fn submit_repair(&mut self, ticket: Ticket, server: ServerId) -> Result<()> {
        self.check_unused(ticket)?;
        let job = Job::repairing(&self.router, server);
        self.entries.insert(ticket, Box::new(JobEntry { job, ..JobEntry::default() }));
        Ok(())
    }

    fn check_unused(&self, ticket: Ticket) -> Result<()> {
        match self.entries.contains_key(&ticket) {
            true => Err(Error::invalid(format!("the ticket {ticket} is in use"))),
            false => Ok(()),
        }
    }

    fn take_short_cut(
        &mut self,
        ticket: Ticket,
        entry: &mut JobEntry,
        now: Duration,
    ) -> Option<ServerId> {
        let Self { router, turns, .. } = self;
        let job = &mut entry.job;
        (job.planned.is_lone() && !job.planned.blocks()).then_some(())?;
        let direct = job.direct_places(router);
        (direct.is_some() || job.is_ready(router)).then_some(())?;
        let version = direct.as_ref().map_or_else(|| router.version(), |(_, version)| *version);
        let way = || Way { only_reads: job.planned.only_reads(), flows_at: Some(version) };
        turns.may_run(ticket, way).then_some(())?;
        if let Some((places, _)) = direct {
            job.begin_alone(places[0], version, now);
            return Some(places[0]);
        }
        match &job.steps(router, now)[..] {
            [step] if step.is_plain() => return Some(step.server),
            steps => entry.held = steps.into(),
        }
        turns.stop_flowing(ticket);
        None
    }

    /// For the metrics, says how much the reply to each share of a step holds, or that to a short
    /// cut. Report or finish next.
    pub fn measure(
        &mut self,
        ticket: Ticket,
        server: ServerId,
        sizes: impl Iterator<Item = ReplySize>,
    ) {
        if let Some(entry) = self.entries.get_mut(&ticket) {
            entry.job.measure(server, sizes);
        }
    }

    /// Says that a short cut's command was answered. True if the job is over with that reply. If
    /// not, advance it.
    pub fn finish(&mut self, ticket: Ticket, server: ServerId, now: Duration) -> bool {
        let Some(entry) = self.entries.get_mut(&ticket) else { return false };
        let is_next = !self.turns.is_awaited(ticket) && self.turns.may_end(ticket);
        if is_next && entry.job.is_direct(&self.router) {
            entry.job.end_directly(&self.router, now);
        } else {
            entry.job.report(server, Outcome::Done, &[], &self.router, now);
            entry.held = entry.job.steps(&self.router, now);
            if !(is_next && entry.job.has_succeeded()) {
                return false;
            }
        }
        self.cancel(ticket);
        true
    }

    /// Says what came of the job's step on this server, with what the step asks to be told. False
    /// if that is garbage: close the connection, and the step counts as lost.
    pub fn report(
        &mut self,
        ticket: Ticket,
        server: ServerId,
        outcome: Outcome,
        told: &[&[u8]],
        now: Duration,
    ) -> bool {
        let Some(entry) = self.entries.get_mut(&ticket) else { return true };
        let counted = entry.job.report(server, outcome, told, &self.router, now);
        if counted == Outcome::Lost && !entry.job.planned.only_reads() {
            self.fail_reads_before(ticket, server);
        }
        if counted != Outcome::Done {
            self.turns.hold(ticket);
        }
        counted == outcome
    }

    /// This write may have run. A read that was lost ahead of it would see it, if sent again.
    fn fail_reads_before(&mut self, write: Ticket, server: ServerId) {
        let mut held: Vec<_> = self.turns.held_before(write).collect();
        let mut seen = HashSet::default();
        while let Some(ticket) = held.pop() {
            let Some(entry) = self.entries.get_mut(&ticket) else { continue };
            if entry.job.planned.only_reads() && seen.insert(ticket) {
                let message = "the connection broke before the reply. The read was not sent again, \
                               since a later write to its key may have run";
                let (kind, server) = (JobFaultKind::Unavailable, Some(server));
                entry.fault = Some(JobFault { kind, server, message: message.into() });
                held.extend(self.turns.held_before(ticket));
            }
        }
    }

    /// What can be done for the job now. It gives nothing for a job that is over.
    pub fn advance(&mut self, ticket: Ticket, now: Duration) -> Progress {
        let steps = self.steps(ticket, now);
        let mut ending = None;
        if let (Some(_), Some(entry)) = (&steps, self.entries.get_mut(&ticket))
            && !entry.job.is_running()
            && self.turns.may_end(ticket)
        {
            ending = Some(entry.fault.take().map_or_else(|| entry.job.ending(), Err));
            self.cancel(ticket);
        }
        Progress { steps: steps.unwrap_or_default(), ending, woken: take(&mut self.turns.woken) }
    }

    /// Forgets a job. A write that is still running counts as one that may have arrived.
    pub fn cancel(&mut self, ticket: Ticket) {
        self.entries.remove(&ticket);
        self.turns.leave(ticket);
    }

    /// None while the job waits its turn.
    fn steps(&mut self, ticket: Ticket, now: Duration) -> Option<Vec<JobStep>> {
        let Self { router, turns, learnt, .. } = self;
        let JobEntry { job, inquiry, fault, held } = &mut **self.entries.get_mut(&ticket)?;
        if !held.is_empty() {
            return Some(take(held));
        }
        let way = || {
            let is_shared = !job.planned.is_watched && !job.planned.blocks();
            let flows = inquiry.is_none() && !job.has_begun() && is_shared && job.is_ready(router);
            let only_reads = inquiry.is_none() && is_shared && job.planned.only_reads();
            Way { only_reads, flows_at: flows.then(|| router.version()) }
        };
        turns.may_run(ticket, way).then_some(())?;
        loop {
            if fault.is_some() {
                return Some(Vec::new());
            }
            let is_first = !job.has_begun();
            let steps = job.steps(router, now);
            if is_first && !steps.iter().all(JobStep::is_plain) {
                turns.stop_flowing(ticket);
            }
            let Some(mut open) = inquiry.take_if(|_| !job.is_running()) else { return Some(steps) };
            match open.next(job, router, learnt) {
                Ok(Next::Ask(asking)) => (*job, *inquiry) = (asking, Some(open)),
                Ok(Next::Run(planned)) => *job = planned,
                Err(failed) => *fault = Some(failed),
            }
            if job.planned.blocks() {
                turns.leave(ticket);
            }
        }
    }
}

fn reach(planned: &PlannedJob) -> Reach {
    let mut plans = planned.commands.iter().map(|command| &command.plan);
    let is = |name| is_any(planned.name(), &[name]);
    // It may have to wait for a connection that later jobs must give up.
    let begins_watch = planned.manner == Manner::Watching && planned.parts.len() == 1;
    if planned.blocks() || begins_watch {
        Reach::Blocking
    } else if plans.clone().all(|plan| plan.spread != Spread::Everywhere)
        || planned.parts.is_empty()
    {
        Reach::Keys
    } else if is("SCRIPT") || plans.any(|plan| plan.effect != Effect::Read) {
        Reach::Barrier
    } else {
        Reach::Survey
    }
}
