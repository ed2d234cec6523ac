//! What is known of a *moving* key: one that the previous ring puts on another server.

use std::ops::{Index, IndexMut};

use crate::Protocol;
use crate::router::failure::{Failure, Objection, Reason};
use crate::router::names::{ServerId, StoredKey, aside_key, lock_key};
use crate::router::primitive::Opcode;
use crate::router::state::State;

/// One of a moving key's two places.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Under the ring in use.
    New,
    /// Under the previous ring.
    Old,
}

impl Side {
    pub(super) const BOTH: [Self; 2] = [Self::New, Self::Old];

    pub(super) fn other(self) -> Self {
        if self == Self::New { Self::Old } else { Self::New }
    }
}

/// Something that a server was seen to hold, with its token if the server gives those.
#[derive(Clone, Copy)]
pub struct Held(pub Option<u64>);

#[derive(Default)]
pub struct Place {
    pub server: ServerId,
    /// Whether the server has said what it holds.
    pub is_known: bool,
    pub value: Option<Held>,
    /// Stands for a value that was taken from here while the other place had a different one.
    pub aside: Option<Held>,
    pub has_placeholder: bool,
    /// Its value's hash, if the two places were compared.
    pub hash: Option<u128>,
}

impl Place {
    pub fn is_occupied(&self) -> bool {
        self.value.is_some() || self.aside.is_some()
    }
}

#[derive(Clone, Copy)]
pub enum LockState {
    Wanted,
    Held(Side, Held),
    /// It cannot be had.
    None,
}

/// A primitive for one key.
pub type Addressed = (ServerId, Opcode, StoredKey);

pub struct MovingKey {
    pub key: StoredKey,
    pub lock_key: StoredKey,
    pub aside_key: StoredKey,
    places: [Place; 2],
    /// Where the lock is. A client that has the rings the other way round picks the same server.
    pub keeper: Side,
    pub lock: LockState,
    /// Whether something that was sent under the lock may still take effect.
    pub is_unsettled: bool,
    /// Whether its two places were compared, and differ.
    pub is_in_conflict: bool,
    /// After this it is changed no more.
    pub failure: Option<Failure>,
}

impl MovingKey {
    pub fn new(key: &StoredKey, state: &State) -> Option<Self> {
        let (new, old) = (state.place(key)?, state.previous_place(key)?);
        let rank = |id| state.servers.get(&id).map(|server| (&server.address, &server.name));
        Some(Self {
            key: key.clone(),
            lock_key: lock_key(key),
            aside_key: aside_key(key, state.settings.protocol != Protocol::Redis),
            places: [new, old].map(|server| Place { server, ..Place::default() }),
            keeper: if rank(new) < rank(old) { Side::New } else { Side::Old },
            lock: LockState::Wanted,
            is_unsettled: false,
            is_in_conflict: false,
            failure: None,
        })
    }

    /// Its servers, the lesser id first.
    pub fn pair(&self) -> [ServerId; 2] {
        let [new, old] = Side::BOTH.map(|side| self[side].server);
        [new.min(old), new.max(old)]
    }

    pub fn on_value(&self, side: Side, opcode: Opcode) -> Addressed {
        (self[side].server, opcode, self.key.clone())
    }

    pub fn on_aside(&self, side: Side, opcode: Opcode) -> Addressed {
        (self[side].server, opcode, self.aside_key.clone())
    }

    pub fn on_lock(&self, side: Side, opcode: Opcode) -> Addressed {
        (self[side].server, opcode, self.lock_key.clone())
    }

    /// Whether both places have a claim, so that one of them may hold a leftover.
    pub fn is_contested(&self) -> bool {
        self.places.iter().all(Place::is_occupied)
    }

    pub fn is_only_at(&self, side: Side) -> bool {
        let other = &self[side.other()];
        self[side].value.is_some() && other.is_known && !other.is_occupied()
    }

    pub fn is_sound(&self) -> bool {
        self.failure.is_none()
    }

    /// Whether it failed for any other reason than a server that is out of reach.
    pub fn is_stopped(&self) -> bool {
        self.failure.is_some_and(|it| matches!(it.reason, Reason::Busy | Reason::Refused))
    }

    pub fn is_busy(&self) -> bool {
        self.failure.is_some_and(|failure| failure.reason == Reason::Busy)
    }

    pub fn fail(&mut self, failure: Failure) {
        let stops = matches!(failure.reason, Reason::Busy | Reason::Refused);
        if self.is_sound() || stops && !self.is_stopped() {
            self.failure = Some(failure);
        }
    }

    /// Something was not as it had been seen, so the key needs another round.
    pub fn try_again(&mut self) {
        self.fail(Failure::at(self[self.keeper].server, Reason::Busy));
    }

    pub fn object(&mut self, side: Side, objection: Objection) {
        let other = Some(self[side.other()].server);
        self.fail(Failure { other, ..Failure::objecting(self[side].server, objection) });
    }
}

impl Index<Side> for MovingKey {
    type Output = Place;

    fn index(&self, side: Side) -> &Place {
        &self.places[side as usize]
    }
}

impl IndexMut<Side> for MovingKey {
    fn index_mut(&mut self, side: Side) -> &mut Place {
        &mut self.places[side as usize]
    }
}
