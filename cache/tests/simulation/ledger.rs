//! What was asked and answered, and the contracts that follow from that alone.

use anyring_cache::Reason;
use anyring_cache::engine::{Status, Verb};

/// One key's part of a call. Times count the events of a history.
#[derive(Debug, Default)]
pub struct Entry {
    pub key: String,
    pub verb: Verb,
    pub no_reply: bool,
    /// Whether its call has no other key.
    pub is_alone: bool,
    /// Whether it was made on the engine that takes many calls at once.
    pub is_queued: bool,
    pub start: usize,
    pub end: Option<usize>,
    pub status: Option<Status>,
    pub failure: Option<Reason>,
    /// The write whose value it read.
    pub seen: Option<usize>,
    /// How often it left for a server, and when one last ran it.
    pub departures: usize,
    pub run_at: Option<usize>,
}

/// A value starts with the number of the entry that wrote it.
pub fn value_of(entry: usize, padding: usize) -> Vec<u8> {
    // What looks like the end of a reply must be read as data.
    [format!("{entry} \r\nEND\r\n").as_bytes(), &vec![b'.'; padding]].concat()
}

pub fn writer_of(value: &[u8]) -> Option<usize> {
    str::from_utf8(value.split(|&byte| byte == b' ').next()?).ok()?.parse().ok()
}

impl Entry {
    fn precedes(&self, later: &Self) -> bool {
        self.end.is_some_and(|end| end < later.start)
            || self.is_queued && later.is_queued && self.start < later.start
    }

    /// Whether older values must be gone after it. A failure leaves a hint if there is room.
    fn outdates(&self, has_room: bool) -> bool {
        match (self.verb, self.status) {
            _ if self.no_reply => false,
            (Verb::Set | Verb::Delete, Some(Status::Failed)) => {
                has_room && self.failure != Some(Reason::Refused)
            }
            (Verb::Set | Verb::Add | Verb::Delete, Some(Status::Done)) => true,
            (Verb::Delete, Some(Status::Missing)) => true,
            _ => false,
        }
    }
}

#[derive(Default)]
pub struct Ledger {
    pub entries: Vec<Entry>,
    /// Whether hints never fill up.
    pub has_room: bool,
}

impl Ledger {
    /// A write that asked for no reply is not known to have arrived, and may be late.
    pub fn check_fresh(&self, write: usize, read: Option<&Entry>) {
        let old = &self.entries[write];
        let newer = self.entries.iter().find(|new| {
            let has_run = new.no_reply && new.verb == Verb::Set && new.run_at.is_some();
            let is_before_read = |read: &Entry| match has_run {
                true => new.run_at.max(new.end) < Some(read.start) && new.status.is_some(),
                false => new.precedes(read),
            };
            new.key == old.key
                && (new.outdates(self.has_room) || has_run && new.status == Some(Status::Done))
                && !old.no_reply
                && old.precedes(new)
                && read.is_none_or(is_before_read)
        });
        assert!(newer.is_none(), "a stale value came back: {old:?}, after {newer:?}, to {read:?}");
    }

    pub fn check(&self) {
        for (at, entry) in self.entries.iter().enumerate() {
            if let Some(write) = entry.seen {
                assert_eq!(self.entries[write].key, entry.key, "another key's value was read");
                self.check_fresh(write, Some(entry));
                let later = &self.entries[write];
                assert!(!entry.precedes(later), "{entry:?} saw a later write: {later:?}");
            }
            if entry.verb.stores() && entry.status == Some(Status::Done) {
                let has_arrived = entry.run_at.is_some() || entry.no_reply && entry.departures > 0;
                assert!(has_arrived, "undelivered, yet a success: {entry:?}");
            }
            if matches!(entry.verb, Verb::Add | Verb::Append) {
                assert!(entry.departures <= 1, "sent twice: {entry:?}");
                let is_told = matches!(entry.failure, None | Some(Reason::Unknown));
                assert!(entry.run_at.is_none() || is_told, "its outcome is hidden: {entry:?}");
            }
            // A call on many keys ends with its slowest server, and holds up no other for that.
            let passed = self.entries[..at].iter().find(|early| {
                (early.key == entry.key && early.is_alone && early.is_queued && entry.is_queued)
                    && (early.verb != Verb::Get || entry.verb != Verb::Get)
                    && early.end > entry.end
            });
            assert!(passed.is_none(), "settled out of order: {entry:?}, before {passed:?}");
        }
    }
}
