//! How a job ended: for each command, which replies make its own, or why it has none.

use super::Merge;
use super::planned::{Manner, PlannedCommand, PlannedJob, shown};
use crate::{Reason, ServerId};

/// What kind of error a driver is to raise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobFaultKind {
    /// It could not be done on its server.
    Unavailable,
    /// It must run once, and may have.
    OutcomeUnknown,
    /// The server's last step was refused. If the driver has that error, it is the one to raise.
    Refused,
    /// It needs several servers, or has no key to choose one by.
    CrossNode,
    /// Its arguments make no sense.
    Malformed,
    /// The client takes no such key.
    BadKey,
    /// No such command exists.
    UnknownCommand,
}

/// Why a command has no reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobFault {
    /// What to raise.
    pub kind: JobFaultKind,
    /// The server whose last failed step has the cause.
    pub server: Option<ServerId>,
    /// For the user.
    pub message: String,
}

impl JobFault {
    pub(super) fn new(kind: JobFaultKind, message: String) -> Self {
        Self { kind, server: None, message }
    }
}

/// How to make one command's reply. If any of its slots holds an error, that is the reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReplyRule {
    /// It is in this slot.
    Whole(u32),
    /// Merge what these slots hold.
    Merged(Merge, Vec<u32>),
    /// Join the lists in these slots, and pick the items at these positions.
    Picked(Vec<u32>, Vec<u32>),
    /// It is a page of a scan: this cursor, and the keys of the page in the slot, or no keys.
    Page(String, Option<u32>),
    /// There is none.
    Fault(JobFault),
}

/// A reply for each command, or a fault of the whole job.
pub type Ending = Result<Vec<ReplyRule>, JobFault>;

/// Where a part's reply is.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub slot: u32,
    /// The part's position in its share, and how many parts that has.
    pub item: u32,
    pub item_count: u32,
}

/// What came of a part.
#[derive(Clone, Default)]
pub(super) struct Fate {
    pub source: Option<Source>,
    pub failure: Option<Box<(Reason, JobFault)>>,
}

impl Fate {
    pub fn fail(&mut self, reason: Reason, server: Option<ServerId>, message: String) {
        let kind = match reason {
            Reason::Unknown => JobFaultKind::OutcomeUnknown,
            Reason::Refused => JobFaultKind::Refused,
            Reason::Spans => JobFaultKind::CrossNode,
            _ => JobFaultKind::Unavailable,
        };
        self.failure = Some(Box::new((reason, JobFault { kind, server, message })));
    }
}

/// `scanned` is the cursor that a scan's server gave.
pub(super) fn ending(planned: &PlannedJob, fates: &[Fate], scanned: Option<u64>) -> Ending {
    let mut faults = fates.iter().filter_map(|fate| Some(&fate.failure.as_ref()?.1));
    if let Some(fault) = faults.clone().find(|fault| fault.kind == JobFaultKind::CrossNode) {
        let what = match (planned.manner, planned.commands.len()) {
            (Manner::Transaction, _) => "the transaction".into(),
            (_, 1) => shown(planned.name()),
            _ => "the pipeline".into(),
        };
        return Err(JobFault::new(fault.kind, format!("{what} {}", fault.message)));
    }
    if let Some(fault) =
        faults.next().filter(|_| planned.is_atomic() || planned.commands.is_empty())
    {
        return Err(fault.clone());
    }
    let replies = planned.commands.iter().map(|command| {
        let fates = &fates[command.parts.clone()];
        if let Some(fault) = fault(command, fates, planned.cursor.is_some()) {
            return ReplyRule::Fault(fault.clone());
        }
        let first = fates.first().and_then(|fate| Some(fate.source?.slot));
        match (planned.cursor, first) {
            (Some(cursor), slot) => ReplyRule::Page(cursor.after(scanned.unwrap_or(0)), slot),
            (None, Some(slot)) if fates.len() == 1 => ReplyRule::Whole(slot),
            (None, _) => merged(command.plan.merge, fates),
        }
    });
    Ok(replies.collect())
}

fn fault<'f>(command: &PlannedCommand, fates: &'f [Fate], is_scan: bool) -> Option<&'f JobFault> {
    let has_rest = is_scan || fates.iter().any(|fate| fate.source.is_some());
    let is_skipped = |reason| reason == Reason::Down && command.plan.may_skip && has_rest;
    let failures = fates.iter().filter_map(|fate| fate.failure.as_deref());
    let faults = failures.filter(|(reason, _)| !is_skipped(*reason)).map(|(_, fault)| fault);
    // That a write may have run matters more than that another did not.
    faults.min_by_key(|fault| fault.kind != JobFaultKind::OutcomeUnknown)
}

fn merged(merge: Merge, fates: &[Fate]) -> ReplyRule {
    let sources = fates.iter().filter_map(|fate| fate.source);
    // For each slot, where its items start once the lists are joined.
    let mut starts = std::collections::BTreeMap::new();
    let (mut slots, mut positions, mut length) = (Vec::new(), Vec::with_capacity(fates.len()), 0);
    for Source { slot, item, item_count } in sources {
        let start = *starts.entry(slot).or_insert_with(|| {
            slots.push(slot);
            length += item_count;
            length - item_count
        });
        positions.push(start + item);
    }
    if merge == Merge::Items {
        ReplyRule::Picked(slots, positions)
    } else {
        ReplyRule::Merged(merge, slots)
    }
}
