//! Makes a write safe while its key has two places: under the ring in use, and the previous one.
//!
//! Clients that have the rings the other way round, and `anyring migrate`, run at the same time.
//! So all of them take a lock for the key, on the same one of its two servers. A *round* is:
//!
//! 1. Lock each key, and look for it in both places.
//! 2. If the values must be together, move those that lie only in the old place.
//! 3. Where both places have a value, the new one counts: delete the old.
//! 4. Send each command to where its value lies, or to the new place if it overwrites.
//! 5. Delete what that has overwritten in the old place, and unlock.
//!
//! A lock expires, since its holder may die. A round that takes too long starts again.

use std::time::Duration;

use super::chore::Chore;
use super::moving::{Lock, Moving};
use super::parts::Parts;
use super::state::State;
use super::visit::Errand;
use super::{Effect, Failure, Reason, ServerId};
use crate::Protocol;

// In units of the timeout, counted from a round's first lock. memcached's clock ticks in whole
// seconds, so a lock may go a unit early. A placeholder is gone by then, and so is a late command.
const LAST_RESERVATION: f64 = 1.0;
const RESERVATION_LASTS: u64 = 2;
const LAST_COMMAND: f64 = 2.0;
const LAST_UNLOCK: f64 = 2.5;
const LOCK_LASTS: u64 = 4;
/// A call outwaits the lock of one that died.
const PATIENCE: u64 = 2 * LOCK_LASTS;
/// A round with many keys gets a second more in its unit for each so many.
const KEYS_PER_SECOND: usize = 5000;
const POLL: Duration = Duration::from_micros(500);
const LONGEST_POLL: Duration = Duration::from_millis(10);

/// What has been asked of the servers last.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    #[default]
    Idle,
    Locking,
    Looking,
    Reserving,
    Dumping,
    Restoring,
    Clearing,
    Sending,
    Invalidating,
    Unlocking,
}

pub(super) enum Next {
    Errands(Vec<(ServerId, Errand)>),
    /// These parts can now be given to their servers.
    Route(Vec<u32>),
}

#[derive(Default)]
pub(super) struct Handover {
    /// The call may wait for a long time by design, so it is sent after the unlocking.
    pub blocks: bool,
    /// The call only moves its keys.
    pub is_migration: bool,
    /// How many keys it has moved.
    pub moved: usize,
    phase: Phase,
    /// The parts of this round that have not been routed.
    numbers: Vec<u32>,
    gathers: bool,
    unit: u64,
    version: u64,
    locked_at: Duration,
    /// Since when no part has been routed.
    stuck_since: Option<Duration>,
    polls: u32,
}

impl Handover {
    pub fn is_active(&self) -> bool {
        self.phase != Phase::Idle
    }

    /// Whether the locks are too old for what is still queued.
    pub fn is_overdue(&self, now: Duration) -> bool {
        let limit = match self.phase {
            Phase::Idle => return false,
            Phase::Sending | Phase::Invalidating if self.blocks => return false,
            Phase::Locking | Phase::Looking | Phase::Reserving => LAST_RESERVATION,
            Phase::Unlocking => LAST_UNLOCK,
            _ => LAST_COMMAND,
        };
        now.saturating_sub(self.locked_at).as_secs_f64() > limit * self.unit as f64
    }

    /// The next thing to do, once all that was asked before is over.
    pub fn advance(&mut self, parts: &mut Parts, state: &mut State, now: Duration) -> Next {
        let is_preparing = (Phase::Locking..Phase::Sending).contains(&self.phase);
        if is_preparing && (self.is_overdue(now) || self.version != state.version) {
            return self.start_again(parts, state);
        }
        let (keys, unit) = (&mut parts.moving, self.unit);
        let (phase, errands) = match self.phase {
            Phase::Idle => return self.start(parts, state, now),
            Phase::Locking => match self.lock(keys, now) {
                errands if errands.is_empty() => (Phase::Looking, ask(keys, look)),
                errands => (Phase::Locking, errands),
            },
            Phase::Looking => {
                let is_memcached = state.settings.protocol != Protocol::Redis;
                let reserve = |each: &mut Moving| {
                    (self.gathers && each.is_only_at_old()).then(|| {
                        each.has_placeholder = is_memcached;
                        (each.new, Chore::Reserve(each.key.clone(), RESERVATION_LASTS * unit))
                    })
                };
                (Phase::Reserving, ask(keys, reserve))
            }
            Phase::Reserving => (Phase::Dumping, ask(keys, dump)),
            Phase::Dumping => (Phase::Restoring, ask(keys, restore)),
            Phase::Restoring => (Phase::Clearing, ask(keys, clear)),
            Phase::Clearing if self.is_migration => {
                self.close_migration(parts, state);
                return self.unlock(parts);
            }
            Phase::Clearing if self.is_patient(now) && keys.iter().any(is_busy) => {
                return self.start_again(parts, state);
            }
            Phase::Clearing if self.blocks => return self.unlock(parts),
            Phase::Clearing => return self.send(),
            Phase::Sending => (Phase::Invalidating, ask(keys, invalidate)),
            Phase::Invalidating => {
                parts.hint_outdated(state);
                return self.unlock(parts);
            }
            Phase::Unlocking if !self.numbers.is_empty() => return self.send(),
            Phase::Unlocking => (Phase::Idle, Vec::new()),
        };
        self.phase = phase;
        Next::Errands(errands)
    }

    fn start(&mut self, parts: &mut Parts, state: &mut State, now: Duration) -> Next {
        let numbers = std::mem::take(&mut parts.unrouted);
        // A signal's key is a channel, which holds no value.
        let valued = numbers.iter().filter(|&&number| parts.effect(number) != Effect::Signal);
        let mut keys: Vec<_> = valued.flat_map(|&number| parts.keys(number)).collect();
        keys.sort_unstable();
        keys.dedup();
        parts.moving = keys.into_iter().filter_map(|key| Moving::new(key, state)).collect();

        // Only Redis has commands and transactions that span keys.
        let is_redis = state.settings.protocol == Protocol::Redis;
        self.gathers = self.is_migration || is_redis && (self.blocks || !parts.is_one_update());
        let timeout = state.settings.timeout().as_secs_f64().ceil().min(u32::MAX.into()) as u64;
        self.unit = timeout + (parts.moving.len() / KEYS_PER_SECOND) as u64;
        (self.numbers, self.version, self.locked_at) = (numbers, state.version, now);
        self.stuck_since.get_or_insert(now);
        if !self.is_patient(now) {
            parts.moving.iter_mut().for_each(give_up);
        }
        if parts.moving.is_empty() && !self.is_migration {
            return Next::Route(std::mem::take(&mut self.numbers));
        }
        self.phase = Phase::Locking;
        Next::Errands(Vec::new())
    }

    /// Asks for all the locks at once. While it waits for one, it holds only those of lesser keys,
    /// so that two calls never wait for each other.
    fn lock(&mut self, keys: &mut [Moving], now: Duration) -> Vec<(ServerId, Errand)> {
        if self.is_migration || !self.is_patient(now) {
            keys.iter_mut().filter(|each| each.lock == Lock::Taken).for_each(give_up);
        }
        let awaited = keys.iter().position(|each| each.lock == Lock::Taken);
        let kept = &keys[..awaited.unwrap_or(keys.len())];
        if !kept.iter().any(|each| each.lock == Lock::Held) {
            let is_first_try = keys.iter().any(|each| each.lock == Lock::Wanted);
            if awaited.is_some() || is_first_try {
                self.locked_at = now;
            }
        }
        self.polls = if awaited.is_some() { self.polls + 1 } else { 0 };
        let (delay, lasts) = (LONGEST_POLL.min(POLL * self.polls), LOCK_LASTS * self.unit);
        let mut errands = Vec::new();
        for (index, each) in keys.iter_mut().enumerate().skip(awaited.unwrap_or(0)) {
            let keeper = each.pair[0];
            let mut push = |chore, delay| errands.push((keeper, Errand { index, chore, delay }));
            if awaited.map_or(each.lock == Lock::Wanted, |awaited| awaited == index) {
                push(Chore::Lock(each.lock_key.clone(), lasts), delay);
                push(Chore::Look(each.key.clone()), delay);
            } else if awaited.is_some() && each.lock != Lock::None {
                if each.lock == Lock::Held {
                    push(Chore::Unlock(each.lock_key.clone()), Duration::ZERO);
                }
                each.lock = Lock::Wanted;
            }
        }
        errands
    }

    fn is_patient(&self, now: Duration) -> bool {
        let waited = self.stuck_since.map(|since| now.saturating_sub(since));
        waited.unwrap_or_default() < Duration::from_secs(PATIENCE * self.unit)
    }

    fn send(&mut self) -> Next {
        (self.phase, self.stuck_since) = (Phase::Sending, None);
        Next::Route(std::mem::take(&mut self.numbers))
    }

    fn unlock(&mut self, parts: &mut Parts) -> Next {
        self.phase = Phase::Unlocking;
        let held = parts.moving.iter_mut().enumerate().filter_map(|(index, each)| {
            let is_held = std::mem::replace(&mut each.lock, Lock::None) == Lock::Held;
            let errand = Errand::new(index, Chore::Unlock(each.lock_key.clone()));
            (is_held && !each.has_placeholder).then_some((each.pair[0], errand))
        });
        Next::Errands(held.collect())
    }

    fn start_again(&mut self, parts: &mut Parts, state: &mut State) -> Next {
        if self.is_migration {
            self.close_migration(parts, state);
        }
        parts.unrouted.append(&mut self.numbers);
        self.unlock(parts)
    }

    fn close_migration(&mut self, parts: &mut Parts, state: &mut State) {
        self.moved += parts.moving.iter().filter(|each| each.is_moved).count();
        for number in std::mem::take(&mut self.numbers) {
            let unfinished = parts.moving_key(&parts.keys(number)[0]).and_then(|each| {
                let is_done = each.is_at_old == Some(false) || each.is_one_server;
                (!is_done).then(|| each.failure.unwrap_or(Failure::at(each.old, Reason::Busy)))
            });
            match unfinished {
                Some(failure) => parts.fail(number, failure, state),
                None => parts.finish(number),
            }
        }
    }
}

fn is_busy(each: &Moving) -> bool {
    each.failure.is_some_and(|failure| failure.reason == Reason::Busy)
}

fn give_up(each: &mut Moving) {
    each.fail(&Chore::Lock(each.lock_key.clone(), 0), Failure::at(each.pair[0], Reason::Busy));
}

/// The errands that `chores` gives for each key.
fn ask<C: IntoIterator<Item = (ServerId, Chore)>>(
    keys: &mut [Moving],
    mut chores: impl FnMut(&mut Moving) -> C,
) -> Vec<(ServerId, Errand)> {
    let mut errands = Vec::new();
    for (index, each) in keys.iter_mut().enumerate().filter(|(_, each)| !is_busy(each)) {
        errands.extend(chores(each).into_iter().map(|(id, chore)| (id, Errand::new(index, chore))));
    }
    errands
}

/// If the key seems to be on both servers, the lock tells whether they are one.
fn look(each: &mut Moving) -> impl Iterator<Item = (ServerId, Chore)> + use<> {
    let [keeper, other] = each.pair;
    let lock = each.is_at(keeper).then(|| each.lock_key.clone());
    [each.key.clone()].into_iter().chain(lock).map(move |key| (other, Chore::Look(key)))
}

fn dump(each: &mut Moving) -> Option<(ServerId, Chore)> {
    each.token.map(|_| (each.old, Chore::Dump(each.key.clone())))
}

fn restore(each: &mut Moving) -> Option<(ServerId, Chore)> {
    Some((each.new, Chore::Restore(each.key.clone(), each.token?, each.item.take()?)))
}

fn invalidate(each: &mut Moving) -> Option<(ServerId, Chore)> {
    each.is_outdated.then(|| (each.old, Chore::Delete(each.key.clone())))
}

fn clear(each: &mut Moving) -> Option<(ServerId, Chore)> {
    let is_twice = each.is_at(each.new) && each.is_at(each.old) && !each.is_one_server;
    (is_twice && each.failure.is_none()).then(|| (each.old, Chore::Delete(each.key.clone())))
}
