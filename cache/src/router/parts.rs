//! The parts of a call: the commands, or each key's share of one, that go to a single server.

use std::ops::Range;

use super::moving::Moving;
use super::state::State;
use super::{Failure, Reason, ServerId, StoredKey};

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
    search: Search,
}

/// A read of a moving key tries its place, its other place, and the first again, since the value
/// may have moved in between.
#[derive(Default)]
struct Search {
    misses: u8,
    /// Where it last missed. The rings may change places while it runs.
    missed_at: Option<ServerId>,
    /// Whether a miss in the running step sends it on, and whether it has missed.
    is_tentative: bool,
    has_missed: bool,
}

pub(super) type Place = Result<ServerId, Failure>;

#[derive(Default)]
pub(super) struct Parts {
    list: Vec<Part>,
    keys: Vec<StoredKey>,
    /// Whether they must all go to one server.
    pub is_atomic: bool,
    /// Whether moving keys are locked first. If not, all parts are reads of one key.
    pub needs_locks: bool,
    /// Those that have no server yet.
    pub unrouted: Vec<u32>,
    /// The hints that this call's writes have made, and not yet given to their visits.
    pub owed: Vec<(ServerId, StoredKey)>,
    /// The keys that were last locked, in order.
    pub moving: Vec<Moving>,
}

impl Parts {
    pub fn push(&mut self, effect: Effect, keys: Vec<StoredKey>, server: Option<ServerId>) {
        self.needs_locks |= effect.writes() || keys.len() > 1;
        let keys = self.keys.len()..{
            self.keys.extend(keys);
            self.keys.len()
        };
        self.unrouted.push(self.list.len() as u32);
        let failure = Some(Failure::UNFINISHED);
        self.list.push(Part { effect, keys, server, failure, search: Search::default() });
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

    /// Whether there is only one command, on one key, which can run wherever its value lies.
    pub fn is_one_update(&self) -> bool {
        !self.is_atomic && self.keys.len() == 1 && !self.list.iter().any(|p| p.effect.overwrites())
    }

    pub fn moving_key(&self, key: &[u8]) -> Option<&Moving> {
        self.moving.binary_search_by(|each| (*each.key).cmp(key)).ok().map(|at| &self.moving[at])
    }

    /// The server that a part goes to now.
    pub fn place(&self, number: u32, state: &State, usable: impl Fn(ServerId) -> Place) -> Place {
        let part = &self.list[number as usize];
        let places = self.keys(number).iter().map(|key| {
            let detour = match self.moving_key(key).filter(|_| part.effect != Effect::Signal) {
                Some(moving) => moving.detour(part.effect, state)?,
                None if part.search.missed_at.is_some() => {
                    state.previous_place(key).filter(|&old| Some(old) != part.search.missed_at)
                }
                None => None,
            };
            let place = detour.or_else(|| state.place(key));
            usable(place.ok_or_else(|| state.unavailable(state.home(key)))?)
        });
        let places = places.chain(part.server.map(&usable));
        one_server(places).unwrap_or_else(|| Err(state.unavailable(None)))
    }

    /// The part's step begins. Gives whether it is a read that goes on elsewhere if it misses.
    pub fn begin(&mut self, number: u32, state: &State) -> bool {
        let is_moving = self.keys(number).iter().any(|key| state.previous_place(key).is_some());
        let Part { effect, search, .. } = &mut self.list[number as usize];
        let has_further = search.misses == 1 || search.misses == 0 && is_moving;
        search.is_tentative = has_further && !self.needs_locks && *effect == Effect::Read;
        search.has_missed = false;
        search.is_tentative
    }

    /// `positions` count the keys of the parts that were sent.
    pub fn note_misses(&mut self, sent: &[u32], positions: &[u32]) {
        let owners: Vec<_> =
            sent.iter().flat_map(|&n| self.keys(n).iter().map(move |_| n)).collect();
        for &number in positions.iter().filter_map(|&at| owners.get(at as usize)) {
            self.list[number as usize].search.has_missed = true;
        }
    }

    /// The server has answered. Gives whether the part is a read that must look further.
    pub fn take_miss(&mut self, number: u32, server: ServerId) -> bool {
        let search = &mut self.list[number as usize].search;
        let goes_on = search.is_tentative && search.has_missed;
        if goes_on {
            *search =
                Search { misses: search.misses + 1, missed_at: Some(server), ..Search::default() };
        }
        goes_on
    }

    pub fn finish(&mut self, number: u32) {
        self.list[number as usize].failure = None;
    }

    pub fn fail(&mut self, number: u32, failure: Failure, state: &mut State) {
        let part = &mut self.list[number as usize];
        let was_refused = failure.reason == Reason::Refused;
        // A cache that has missed once may leave it at that.
        let is_miss = part.search.misses > 0 && state.settings.is_cache() && !was_refused;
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

    /// Leaves to hints the overwritten copies that could not be deleted under their locks.
    pub fn hint_outdated(&mut self, state: &mut State) {
        for each in &mut self.moving {
            if std::mem::take(&mut each.is_outdated) {
                let places = state.written(&each.key, each.new, None);
                self.owed.extend(places.into_iter().map(|id| (id, each.key.clone())));
            }
        }
    }

    /// The part may have reached the server.
    pub fn sent(&mut self, number: u32, server: ServerId, state: &mut State) {
        let part = &self.list[number as usize];
        for key in self.keys[part.keys.clone()].iter().filter(|_| part.effect.writes()) {
            let moving = self.moving.binary_search_by(|each| each.key.cmp(key));
            let spared = moving.ok().and_then(|at| self.moving[at].written(server));
            let outdated = state.written(key, server, spared);
            self.owed.extend(outdated.into_iter().map(|id| (id, key.clone())));
        }
    }
}

/// The server that all of these share, or the first thing in the way.
pub(super) fn one_server(places: impl Iterator<Item = Place>) -> Option<Place> {
    places.reduce(|first, next| match (first?, next?) {
        (first, next) if first == next => Ok(first),
        (first, next) => Err(Failure { other: Some(next), ..Failure::at(first, Reason::Spans) }),
    })
}
