//! The lock that every writer of a moving key takes, and the fences that end with it.
//!
//! A lock expires, since its holder may die. What is sent under it can arrive at any time, so each
//! change has a fence that closes before the lock expires. A holder that has not heard back from a
//! change leaves its lock to expire.

use std::ops::Range;
use std::time::Duration;

use super::moving::{Held, LockState, MovingKey, Side};
use super::round::{Round, held};
use crate::router::failure::Objection;
use crate::router::primitive::{Answer, Fence, Opcode};

// In a round's units, counted from its first lock. memcached's clock ticks in whole seconds, so a
// lock there may go a second early, but then so does its placeholder.
const LAST_LOCK: f64 = 1.0;
const LAST_COMMAND: f64 = 2.0;
const LAST_CLEANUP: f64 = 2.5;
const FENCES_CLOSE: u64 = 3;
const LOCK_LASTS: u64 = 4;
/// A call outwaits the lock of one that died.
const PATIENCE: u64 = 2 * LOCK_LASTS;

const POLL: Duration = Duration::from_micros(500);
const LONGEST_POLL: Duration = Duration::from_millis(10);

impl Round<'_> {
    /// Locks the keys, and fails as busy those that others hold. A call that has been trying
    /// `since` some time waits for them, while it is patient.
    ///
    /// While it waits for a key it holds only lesser ones, so two calls never wait for each other.
    pub async fn lock(&mut self, since: Option<Duration>) {
        let count = self.keys.len();
        self.keys
            .iter_mut()
            .filter(|key| key.is_stopped())
            .for_each(|key| key.lock = LockState::None);
        self.try_locks(0..count).await;
        let mut polls = 0;
        while let Some(at) = self.keys.iter().position(|key| matches!(key.lock, LockState::Wanted))
            && since.is_some_and(|since| self.is_patient(since))
            && !(self.holds_any() && self.age() > LAST_LOCK)
        {
            self.unlock_some(at + 1..count).await;
            polls += 1;
            self.channel.pause(LONGEST_POLL.min(POLL * polls));
            self.try_locks(at..at + 1).await;
            if !matches!(self.keys[at].lock, LockState::Wanted) {
                self.try_locks(at + 1..count).await;
            }
        }
        for key in self.keys.iter_mut().filter(|key| matches!(key.lock, LockState::Wanted)) {
            key.try_again();
        }
        self.begin_nothing_after(LAST_COMMAND);
        self.exclude_spare_locks().await;
    }

    /// A command that was sent at the last moment must still have its old copy deleted.
    pub fn allow_cleanup(&self) {
        self.begin_nothing_after(LAST_CLEANUP);
    }

    /// Gives up the locks under which nothing can still happen.
    pub async fn unlock(&mut self) {
        self.channel.set_deadline(None);
        self.unlock_some(0..self.keys.len()).await;
    }

    pub fn is_patient(&self, since: Duration) -> bool {
        self.channel.now().saturating_sub(since) < Duration::from_secs(PATIENCE * self.unit)
    }

    /// The moment at which the fences close, in milliseconds by the clock of one of the places.
    pub fn closing_time(&self, key: &MovingKey, side: Side) -> Option<u64> {
        let locked_at = self.servers.clock(key[side].server, self.locked_at)?;
        Some(locked_at.saturating_add(1000 * FENCES_CLOSE * self.unit))
    }

    /// The fence for deleting what a place was seen to hold.
    pub fn fence(&self, key: &MovingKey, side: Side, Held(token): Held) -> Option<Fence> {
        if self.channel.is_redis() { self.closing_time(key, side) } else { token }
    }

    async fn try_locks(&mut self, range: Range<usize>) {
        if !self.holds_any() {
            self.locked_at = self.channel.now();
        }
        let full =
            self.try_locks_at(|index, key| range.contains(&index).then_some(key.keeper)).await;
        // A memcached that is full, and may not evict, leaves the lock to the other server.
        let spare =
            |index, key: &MovingKey| full.binary_search(&index).ok().map(|_| key.keeper.other());
        for index in self.try_locks_at(spare).await {
            self.keys[index].lock = LockState::None;
            self.keys[index].object(Side::New, Objection::Full);
        }
    }

    /// Gives the keys for whose locks there was no room.
    async fn try_locks_at(
        &mut self,
        side: impl Fn(usize, &MovingKey) -> Option<Side>,
    ) -> Vec<usize> {
        let locks = |index, key: &MovingKey, round: &Self| {
            let side = side(index, key).filter(|_| matches!(key.lock, LockState::Wanted));
            let lock = |side| round.servers.lock(key[side].server, LOCK_LASTS * round.unit);
            [side.map(|side| key.on_lock(side, lock(side)))]
        };
        let mut full = Vec::new();
        for (index, [answer]) in self.ask(locks).await {
            let key = &mut self.keys[index];
            match (answer.as_ref().map(held), side(index, key)) {
                (Some(Some(held)), Some(side)) => key.lock = LockState::Held(side, held),
                (None, _) => key.lock = LockState::None,
                _ => full.extend((answer == Some(Answer::Full)).then_some(index)),
            }
        }
        full
    }

    /// On memcached two calls may have locked a key on different servers. Each looks for the
    /// other's lock after taking its own, so at most one goes on.
    async fn exclude_spare_locks(&mut self) {
        let looks = |_, key: &MovingKey, round: &Self| match key.lock {
            LockState::Held(side, _) if key.is_sound() && !round.channel.is_redis() => {
                [Some(key.on_lock(side.other(), Opcode::Look))]
            }
            _ => [None],
        };
        for (index, [answer]) in self.ask(looks).await {
            if answer.is_some_and(|answer| answer != Answer::No) {
                self.keys[index].try_again();
            }
        }
    }

    async fn unlock_some(&mut self, range: Range<usize>) {
        let is_early = self.age() < LAST_CLEANUP;
        let mut unlocks = Vec::new();
        for key in self.keys[range].iter_mut().filter(|key| !key.is_unsettled) {
            let LockState::Held(side, Held(token)) = key.lock else { continue };
            key.lock = LockState::Wanted;
            let (server, opcode, key) = key.on_lock(side, Opcode::Unlock(token));
            unlocks.extend(
                (token.is_some() || is_early).then(|| self.servers.primitive(server, opcode, key)),
            );
        }
        self.channel.exchange(unlocks).await;
    }

    fn begin_nothing_after(&self, units: f64) {
        let limit = Duration::from_secs_f64(units * self.unit as f64);
        self.channel.set_deadline(self.holds_any().then(|| self.locked_at + limit));
    }

    fn holds_any(&self) -> bool {
        self.keys.iter().any(|key| matches!(key.lock, LockState::Held(..)))
    }

    fn age(&self) -> f64 {
        self.channel.now().saturating_sub(self.locked_at).as_secs_f64() / self.unit as f64
    }
}
