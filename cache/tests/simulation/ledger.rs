//! What was asked and answered, and the contracts that follow from that alone.

use anyring_cache::{Effect, Reason};

/// One key's part of a call. Times count the events of a history.
#[derive(Debug)]
pub struct Entry {
    pub key: Vec<u8>,
    pub effect: Effect,
    pub is_delete: bool,
    pub start: usize,
    pub end: Option<usize>,
    pub failure: Option<Reason>,
    /// Whether older values must be gone once it has ended. Not so after another program's write.
    pub outdates: bool,
    /// How often it left for a server, and whether one answered.
    pub departures: usize,
    pub is_answered: bool,
}

#[derive(Default)]
pub struct Ledger(pub Vec<Entry>);

impl Ledger {
    pub fn open(&mut self, key: Vec<u8>, effect: Effect, is_delete: bool, start: usize) -> usize {
        let (end, failure, outdates, departures, is_answered) = Default::default();
        self.0.push(Entry {
            key,
            effect,
            is_delete,
            start,
            end,
            failure,
            outdates,
            departures,
            is_answered,
        });
        self.0.len() - 1
    }

    pub fn close(&mut self, id: usize, end: usize, failure: Option<Reason>, has_room: bool) {
        let entry = &mut self.0[id];
        (entry.end, entry.failure) = (Some(end), failure);
        entry.outdates = match (entry.effect, failure) {
            (Effect::Overwrite | Effect::Update, None) => true,
            (Effect::Overwrite, Some(reason)) => has_room && reason != Reason::Refused,
            _ => false,
        };
        assert!(failure.is_some() || entry.is_answered, "undelivered, yet a success: {entry:?}");
        if matches!(entry.effect, Effect::Update | Effect::Signal) {
            assert!(entry.departures <= 1, "sent twice: {entry:?}");
            let is_told = matches!(failure, None | Some(Reason::Unknown | Reason::Refused));
            assert!(entry.departures == 0 || is_told, "an unknown outcome is hidden: {entry:?}");
        }
    }

    /// A value that `write` made is seen by something that began at `time`.
    pub fn check_fresh(&self, write: usize, time: usize) {
        let old = &self.0[write];
        let newer = self.0.iter().find(|new| {
            new.key == old.key
                && new.outdates
                && old.end.is_some_and(|end| end < new.start)
                && new.end.is_some_and(|end| end < time)
        });
        assert!(newer.is_none(), "a stale value came back: {old:?}, after {newer:?}");
    }
}
