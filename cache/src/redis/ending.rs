//! How a job ended: for each command, which replies make its own, or why it has none.

use super::Merge;
use super::batch::{Batch, Command, Manner, shown};
use crate::{Reason, ServerId};

/// What kind of error a driver is to raise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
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
pub struct Fault {
    /// What to raise.
    pub kind: FaultKind,
    /// The server whose last failed step has the cause.
    pub server: Option<ServerId>,
    /// For the user.
    pub message: String,
}

impl Fault {
    pub(super) fn new(kind: FaultKind, message: String) -> Self {
        Self { kind, server: None, message }
    }
}

/// How to make one command's reply. If any of its slots holds an error, that is the reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    /// It is in this slot.
    Whole(u32),
    /// Merge what these slots hold.
    Merged(Merge, Vec<u32>),
    /// Join the lists in these slots, and pick the items at these positions.
    Picked(Vec<u32>, Vec<u32>),
    /// It is a page of a scan: this cursor, and the keys of the page in the slot, or no keys.
    Page(String, Option<u32>),
    /// There is none.
    Fault(Fault),
}

/// A reply for each command, or a fault of the whole job.
pub type Ending = Result<Vec<Reply>, Fault>;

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
    pub failure: Option<Box<(Reason, Fault)>>,
}

impl Fate {
    pub fn fail(&mut self, reason: Reason, server: Option<ServerId>, message: String) {
        let kind = match reason {
            Reason::Unknown => FaultKind::OutcomeUnknown,
            Reason::Refused => FaultKind::Refused,
            Reason::Spans => FaultKind::CrossNode,
            _ => FaultKind::Unavailable,
        };
        self.failure = Some(Box::new((reason, Fault { kind, server, message })));
    }
}

/// `scanned` is the cursor that a scan's server gave.
pub(super) fn ending(batch: &Batch, fates: &[Fate], scanned: Option<u64>) -> Ending {
    let mut faults = fates.iter().filter_map(|fate| Some(&fate.failure.as_ref()?.1));
    if let Some(fault) = faults.clone().find(|fault| fault.kind == FaultKind::CrossNode) {
        let what = match (batch.manner, batch.commands.len()) {
            (Manner::Transaction, _) => "the transaction".into(),
            (_, 1) => shown(batch.name()),
            _ => "the pipeline".into(),
        };
        return Err(Fault::new(fault.kind, format!("{what} {}", fault.message)));
    }
    if let Some(fault) = faults.next().filter(|_| batch.is_atomic() || batch.commands.is_empty()) {
        return Err(fault.clone());
    }
    let replies = batch.commands.iter().map(|command| {
        let fates = &fates[command.parts.clone()];
        if let Some(fault) = fault(command, fates, batch.cursor.is_some()) {
            return Reply::Fault(fault.clone());
        }
        let first = fates.first().and_then(|fate| Some(fate.source?.slot));
        match (batch.cursor, first) {
            (Some(cursor), slot) => Reply::Page(cursor.after(scanned.unwrap_or(0)), slot),
            (None, Some(slot)) if fates.len() == 1 => Reply::Whole(slot),
            (None, _) => merged(command.plan.merge, fates),
        }
    });
    Ok(replies.collect())
}

fn fault<'f>(command: &Command, fates: &'f [Fate], is_scan: bool) -> Option<&'f Fault> {
    let has_rest = is_scan || fates.iter().any(|fate| fate.source.is_some());
    let is_skipped = |reason| reason == Reason::Down && command.plan.may_skip && has_rest;
    let failures = fates.iter().filter_map(|fate| fate.failure.as_deref());
    let faults = failures.filter(|(reason, _)| !is_skipped(*reason)).map(|(_, fault)| fault);
    // That a write may have run matters more than that another did not.
    faults.min_by_key(|fault| fault.kind != FaultKind::OutcomeUnknown)
}

fn merged(merge: Merge, fates: &[Fate]) -> Reply {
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
        Reply::Picked(slots, positions)
    } else {
        Reply::Merged(merge, slots)
    }
}
