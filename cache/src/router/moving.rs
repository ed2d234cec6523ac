//! What a call finds out about a *moving* key: one that the previous ring puts on another server.

use xxhash_rust::xxh3::xxh3_128;

use super::chore::{Answer, Chore, Item};
use super::state::State;
use super::{Effect, Failure, Reason, ServerId, StoredKey};

/// The start of every lock's key.
pub(super) const LOCK_PREFIX: &str = "anyring-lock:";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lock {
    Wanted,
    Held,
    /// Another call has it.
    Taken,
    /// It could not be had, or has been let go.
    None,
}

pub(super) struct Moving {
    pub key: StoredKey,
    pub lock_key: StoredKey,
    /// Its server under the ring in use, and under the previous one.
    pub new: ServerId,
    pub old: ServerId,
    /// Those two in an order that is the same for a client that has the rings the other way
    /// round. The first keeps the lock.
    pub pair: [ServerId; 2],
    pub lock: Lock,
    pub is_at_new: Option<bool>,
    pub is_at_old: Option<bool>,
    /// Both have the lock, so they are one server with two names.
    pub is_one_server: bool,
    pub token: Option<u64>,
    pub item: Option<Item>,
    /// Whether memcached may hold a placeholder for it, which only the lock keeps writers from.
    pub has_placeholder: bool,
    pub is_moved: bool,
    /// Whether the old place still has a value that this call has overwritten.
    pub is_outdated: bool,
    pub failure: Option<Failure>,
    /// The server's words, if it refused a chore.
    pub refusal: Option<String>,
}

impl Moving {
    pub fn new(key: &StoredKey, state: &State) -> Option<Self> {
        let (new, old) = (state.place(key)?, state.previous_place(key)?);
        let mut pair = [new, old];
        pair.sort_by_key(|id| state.servers.get(id).map(|server| &server.address));
        Some(Self {
            key: key.clone(),
            // A hash, since the key itself may have all of memcached's 250 bytes.
            lock_key: format!("{LOCK_PREFIX}{:032x}", xxh3_128(key)).as_bytes().into(),
            new,
            old,
            pair,
            lock: Lock::Wanted,
            is_at_new: None,
            is_at_old: None,
            is_one_server: false,
            token: None,
            item: None,
            has_placeholder: false,
            is_moved: false,
            is_outdated: false,
            failure: None,
            refusal: None,
        })
    }

    pub fn is_at(&self, server: ServerId) -> bool {
        Some(true) == if server == self.new { self.is_at_new } else { self.is_at_old }
    }

    /// After a failure nothing is certain, since the lock may not be ours.
    pub fn is_only_at_old(&self) -> bool {
        self.failure.is_none() && (self.is_at_old, self.is_at_new) == (Some(true), Some(false))
    }

    pub fn learn(&mut self, chore: &Chore, id: ServerId, answer: Answer, state: &State) {
        let is_yes = answer == Answer::Yes;
        match (chore, answer) {
            (Chore::Unlock(_), _) => {}
            (_, Answer::Refusal(words)) => {
                self.refusal = Some(words);
                self.fail(chore, Failure::at(id, Reason::Refused));
            }
            (Chore::Lock(..), _) => self.lock = if is_yes { Lock::Held } else { Lock::Taken },
            (Chore::Look(key), _) if *key == self.lock_key => self.is_one_server = is_yes,
            (Chore::Look(key), _) => {
                let is_hinted = state.servers.get(&id).is_some_and(|s| s.hints.contains_key(key));
                let is_there = Some(is_yes && !is_hinted);
                *if id == self.new { &mut self.is_at_new } else { &mut self.is_at_old } = is_there;
            }
            (Chore::Reserve(..), Answer::Token(token)) => self.token = Some(token),
            (Chore::Dump(_), Answer::Item(item)) => self.item = Some(item),
            (Chore::Dump(_) | Chore::Delete(_), _) => {
                (self.is_at_old, self.is_outdated) = (Some(false), false)
            }
            (Chore::Restore(..), Answer::Yes) => {
                (self.is_at_new, self.is_moved, self.has_placeholder) = (Some(true), true, false);
            }
            (Chore::Reserve(..) | Chore::Restore(..), _) => {
                self.fail(chore, Failure::at(id, Reason::Busy));
            }
        }
    }

    pub fn fail(&mut self, chore: &Chore, failure: Failure) {
        match chore {
            Chore::Unlock(_) => return,
            // What it saw while it waited for the lock is out of date.
            Chore::Lock(..) => {
                (self.lock, self.is_at_new, self.is_at_old) = (Lock::None, None, None)
            }
            _ => {}
        }
        self.failure.get_or_insert(failure);
    }

    /// Where a command for the key must go, if not to its new place, or why it cannot be sent.
    pub fn detour(&self, effect: Effect, state: &State) -> Result<Option<ServerId>, Failure> {
        let Some(failure) = self.failure else {
            return Ok((self.is_only_at_old() && !effect.overwrites()).then_some(self.old));
        };
        // A cache may lose the value that is out of reach, and a hint will see that it does.
        let may_start_afresh = state.fails_over() && failure.reason == Reason::Down;
        let is_safe = effect != Effect::Update || self.is_at(self.new) || may_start_afresh;
        let goes_on = state.settings.is_cache() && failure.reason != Reason::Busy && is_safe;
        if goes_on { Ok(None) } else { Err(failure) }
    }

    /// A write has left for `target`. Gives the other place, if that needs no hint: it has no copy,
    /// or the copy will be deleted under the lock. Any call may deliver a hint, and one that came
    /// after the unlocking could delete what a client in another step has just written.
    pub fn written(&mut self, target: ServerId) -> Option<ServerId> {
        if target == self.old {
            return Some(self.new);
        }
        self.is_outdated |= self.is_only_at_old();
        let is_clear = self.is_at_old == Some(false) || self.is_one_server;
        (is_clear || self.is_outdated).then_some(self.old)
    }
}
