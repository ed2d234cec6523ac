//! The parts of a call: the commands, or each key's share of one, that go to a single server.

use std::collections::BTreeMap;
use std::ops::Range;

use super::failure::{Failure, Reason};
use super::names::{ServerId, StoredKey, absent_key};
use super::state::State;

/// What a command does to its keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Nothing, as `get`.
    Read,
    /// It stores a value whatever was there, and may run twice, as `set`.
    Overwrite,
    /// The same, but it must run once, as Redis's `SET`.
    OverwriteOnce,
    /// It changes or removes a value that is there, and may run twice, as `delete` and `touch`.
    Amend,
    /// It depends on what is there and must run once, as `add` and `incr`.
    Update,
    /// It changes no value but must run once, as `PUBLISH`.
    Signal,
}

impl Effect {
    pub(crate) fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::Signal)
    }

    pub(super) fn overwrites(self) -> bool {
        matches!(self, Self::Overwrite | Self::OverwriteOnce)
    }

    pub(crate) fn runs_once(self) -> bool {
        matches!(self, Self::OverwriteOnce | Self::Update | Self::Signal)
    }
}

struct Part {
    effect: Effect,
    keys: Range<usize>,
    /// For a command with no key.
    server: Option<ServerId>,
    failure: Option<Failure>,
    sending: Sending,
    trace: Trace,
    /// Whether any server has answered it with a miss.
    has_ever_missed: bool,
}

/// How a handover wants a part sent. By default it goes to its place under the ring in use.
#[derive(Clone, Copy, Default)]
pub(super) struct Sending {
    /// Another server, or the reason not to send it.
    pub detour: Option<Destination>,
    /// Whether it may be sent again, elsewhere, if it finds no value.
    pub is_tentative: bool,
    /// Whether it must miss, and so asks for a key that does not exist.
    pub is_hidden: bool,
}

/// What has come of a part since its sending was last set.
#[derive(Clone, Copy, Default)]
pub(super) struct Trace {
    /// Whether it may have reached a server.
    pub has_left: bool,
    /// Whether it may yet do so.
    pub is_unanswered: bool,
    pub has_missed: bool,
    /// Whether it has come back to be placed again.
    pub is_unrouted: bool,
}

pub(super) type Destination = Result<ServerId, Failure>;

#[derive(Default)]
pub(super) struct Parts {
    list: Vec<Part>,
    keys: Vec<StoredKey>,
    /// Whether they must all go to one server.
    pub is_atomic: bool,
    /// Those that have no server yet.
    pub unrouted: Vec<u32>,
    /// The hints that this call's writes have made, and not yet given to their queues.
    pub owed: Vec<(ServerId, StoredKey)>,
    /// For a locked key, the server that needs no hint: it has no copy, or that will be deleted
    /// under the lock. A hint might come later, and delete what another client has written.
    /// None unless a handover is having parts sent.
    pub spared: Option<BTreeMap<StoredKey, ServerId>>,
}

impl Parts {
    pub fn push(&mut self, effect: Effect, keys: Vec<StoredKey>, server: Option<ServerId>) {
        let keys = self.keys.len()..{
            self.keys.extend(keys);
            self.keys.len()
        };
        self.unrouted.push(self.list.len() as u32);
        let failure = Some(Failure::UNFINISHED);
        let (sending, trace, has_ever_missed) = Default::default();
        self.list.push(Part { effect, keys, server, failure, sending, trace, has_ever_missed });
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn effect(&self, number: u32) -> Effect {
        self.list[number as usize].effect
    }

    pub fn keys(&self, number: u32) -> &[StoredKey] {
        &self.keys[self.list[number as usize].keys.clone()]
    }

    pub fn server(&self, number: u32) -> Option<ServerId> {
        self.list[number as usize].server
    }

    pub fn failure(&self, number: usize) -> Option<Failure> {
        self.list.get(number)?.failure
    }

    pub fn is_moving(&self, number: u32, state: &State) -> bool {
        // A signal's key is a channel, which holds no value.
        self.effect(number) != Effect::Signal
            && self.keys(number).iter().any(|key| state.previous_place(key).is_some())
    }

    pub fn set_sending(&mut self, number: u32, sending: Sending) {
        let part = &mut self.list[number as usize];
        (part.sending, part.trace) = (sending, Trace::default());
    }

    pub fn is_tentative(&self, number: u32) -> bool {
        self.list[number as usize].sending.is_tentative
    }

    /// Resets the part's sending, and gives what came of that.
    pub fn end_sending(&mut self, number: u32) -> Trace {
        let trace = self.list[number as usize].trace;
        self.set_sending(number, Sending::default());
        trace
    }

    /// The keys to send for a part.
    pub fn sent_keys(&self, number: u32) -> impl Iterator<Item = StoredKey> {
        let is_hidden = self.list[number as usize].sending.is_hidden;
        self.keys(number)
            .iter()
            .map(move |key| if is_hidden { absent_key(key) } else { key.clone() })
    }

    /// The server that a part goes to now.
    pub fn place(
        &self,
        number: u32,
        state: &State,
        usable: impl Fn(ServerId) -> Destination,
    ) -> Destination {
        let part = &self.list[number as usize];
        if let Some(detour) = part.sending.detour {
            return usable(detour?);
        }
        let places = self
            .keys(number)
            .iter()
            .map(|key| usable(state.place(key).ok_or_else(|| state.unavailable(state.home(key)))?));
        let places = places.chain(part.server.map(&usable));
        one_server(places).unwrap_or_else(|| Err(state.unavailable(None)))
    }

    /// `positions` count the keys of the parts that were sent.
    pub fn note_misses(&mut self, sent: &[u32], positions: &[u32]) {
        let owners: Vec<_> =
            sent.iter().flat_map(|&n| self.keys(n).iter().map(move |_| n)).collect();
        for &number in positions.iter().filter_map(|&at| owners.get(at as usize)) {
            self.list[number as usize].trace.has_missed = true;
        }
    }

    pub fn finish(&mut self, number: u32) {
        let part = &mut self.list[number as usize];
        part.failure = None;
        part.has_ever_missed |= part.trace.has_missed;
    }

    pub fn fail(&mut self, number: u32, failure: Failure, state: &mut State) {
        let part = &mut self.list[number as usize];
        let was_refused = failure.reason == Reason::Refused;
        // A cache that has missed once may leave it at that.
        let is_miss = part.has_ever_missed && state.settings.is_cache() && !was_refused;
        part.failure = (!is_miss).then_some(failure);
        // A failed `set` or `delete` still says that the old value is out of date. But while
        // another call has the key's lock, it is not ours to delete.
        let outdates = matches!(part.effect, Effect::Overwrite | Effect::Amend);
        if outdates && !was_refused && failure.reason != Reason::Busy {
            for key in &self.keys[part.keys.clone()] {
                self.owed.extend(state.outdated(key).into_iter().map(|id| (id, key.clone())));
            }
        }
    }

    /// The part may have reached the server.
    pub fn sent(&mut self, number: u32, server: ServerId, is_answered: bool, state: &mut State) {
        let part = &mut self.list[number as usize];
        part.trace.has_left = true;
        part.trace.is_unanswered |= !is_answered;
        for key in self.keys[part.keys.clone()].iter().filter(|_| part.effect.writes()) {
            let spared = match &self.spared {
                Some(spared) => spared.get(key).copied(),
                // It was on its way when the second ring came, and nothing is known of the other place.
                None => state
                    .previous_place(key)
                    .and_then(|old| if old == server { state.place(key) } else { Some(old) }),
            };
            let outdated = state.written(key, server, spared);
            self.owed.extend(outdated.into_iter().map(|id| (id, key.clone())));
        }
    }
}

/// The server that all of these share, or the first thing in the way.
pub(super) fn one_server(places: impl Iterator<Item = Destination>) -> Option<Destination> {
    places.reduce(|first, next| match (first?, next?) {
        (first, next) if first == next => Ok(first),
        (first, next) => Err(Failure { other: Some(next), ..Failure::at(first, Reason::Spans) }),
    })
}
