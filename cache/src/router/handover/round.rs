//! One attempt on some moving keys, and how it finds out what their places hold.

use std::collections::BTreeSet;
use std::time::Duration;

use super::acquaintance::Acquaintance;
use super::channel::Channel;
use super::moving::Side::{New, Old};
use super::moving::{Addressed, Held, MovingKey, Side};
use crate::router::names::StoredKey;
use crate::router::primitive::{Answer, Digest, Opcode};

/// A round with many keys gets a second more in its unit for each so many.
const KEYS_PER_SECOND: usize = 5000;
/// By how many milliseconds the expiries of a value and its copy may differ.
const EXPIRY_DRIFT: u64 = 10_000;

pub struct Round<'d> {
    pub channel: &'d Channel,
    pub servers: Acquaintance<'d>,
    /// In order.
    pub keys: Vec<MovingKey>,
    /// The router's version, under which they have these places.
    pub version: u64,
    /// The seconds in which the times of locks are counted.
    pub unit: u64,
    /// No lock that it holds was asked for before this.
    pub locked_at: Duration,
}

impl<'d> Round<'d> {
    /// Takes those of the keys that are moving.
    pub async fn begin(channel: &'d Channel, mut keys: Vec<StoredKey>) -> Self {
        keys.sort_unstable();
        keys.dedup();
        let (keys, version): (Vec<_>, _) = {
            let state = channel.router.state();
            (keys.iter().filter_map(|key| MovingKey::new(key, &state)).collect(), state.version)
        };
        let timeout = channel.router.settings().timeout().as_secs_f64().ceil();
        let unit = timeout.min(u32::MAX.into()) as u64 + (keys.len() / KEYS_PER_SECOND) as u64;
        let mut servers = BTreeSet::new();
        keys.iter().for_each(|key| servers.extend(key.pair()));
        let servers = Acquaintance::make(channel, servers).await;
        Self { channel, servers, keys, version, unit, locked_at: channel.now() }
    }

    /// Fails the keys whose servers are not fit for a change, and lets go of those whose two
    /// places prove to be one. `marks` says that a value may be put in its new place.
    pub async fn check_servers(&mut self, marks: bool) {
        let mut pairs = BTreeSet::new();
        pairs.extend(self.keys.iter().map(MovingKey::pair));
        self.servers.learn_facts().await;
        self.servers.tell_apart(pairs.clone()).await;
        pairs.retain(|&[first, second]| !self.channel.router.is_one_server(first, second));
        self.keys.retain(|key| pairs.contains(&key.pair()));
        if marks && !self.keys.is_empty() {
            self.servers.mark().await;
        }
        for key in &mut self.keys {
            let failures = key.pair().map(|id| self.servers.failures.get(&id));
            failures.into_iter().flatten().for_each(|&failure| key.fail(failure));
        }
    }

    pub fn find(&self, key: &[u8]) -> Option<&MovingKey> {
        self.keys.binary_search_by(|each| (*each.key).cmp(key)).ok().map(|at| &self.keys[at])
    }

    /// Has up to `N` primitives done for each key, all at once, and gives the keys that had any with
    /// their answers. A primitive that fails has no answer, and fails its key.
    pub async fn ask<const N: usize>(
        &mut self,
        mut primitives_for: impl FnMut(usize, &MovingKey, &Self) -> [Option<Addressed>; N],
    ) -> Vec<(usize, [Option<Answer>; N])> {
        // Like primitives stay together, since Redis can do a run of them in one command.
        let mut columns = [const { Vec::new() }; N];
        let mut asked = Vec::new();
        for (index, key) in self.keys.iter().enumerate() {
            let wanted = primitives_for(index, key, self);
            let row = asked.len();
            if wanted.iter().any(Option::is_some) {
                asked.push((index, [const { None }; N]));
            }
            for (column, addressed) in wanted.into_iter().enumerate() {
                let primitive =
                    addressed.map(|(id, opcode, key)| self.servers.primitive(id, opcode, key));
                columns[column].extend(primitive.map(|primitive| ((row, column), primitive)));
            }
        }
        let (cells, primitives): (Vec<_>, Vec<_>) = columns.into_iter().flatten().unzip();
        let reply = self.channel.exchange(primitives).await;
        for (number, result) in reply.results {
            let (row, column) = cells[number];
            match result {
                Ok(answer) => asked[row].1[column] = Some(answer),
                Err(failure) => self.keys[asked[row].0].fail(failure),
            }
        }
        // Even if a second try was answered, the first may yet arrive, and undo a later change.
        for number in reply.unanswered {
            let key = &mut self.keys[asked[cells[number].0].0];
            key.is_unsettled = true;
            if key.is_sound() {
                key.try_again();
            }
        }
        asked
    }

    /// Finds out what both places hold. Without a lock that can change meanwhile. So a value is
    /// looked for before its aside, which is made before the value goes.
    pub async fn look(&mut self) {
        // Only a cache's clients set values aside.
        let has_asides = self.channel.is_migration || self.channel.is_cache();
        let looks = |_, key: &MovingKey, _: &Self| {
            let value = |side| (!key.is_stopped()).then(|| key.on_value(side, Opcode::Look));
            let aside =
                |side| (has_asides && !key.is_stopped()).then(|| key.on_aside(side, Opcode::Look));
            [value(New), value(Old), aside(New), aside(Old)]
        };
        let answers = self.ask(looks).await;
        let state = self.channel.router.state();
        for (index, [new, old, new_aside, old_aside]) in answers {
            let key = &mut self.keys[index];
            for (side, value, aside) in [(New, new, new_aside), (Old, old, old_aside)] {
                let aside = if has_asides { aside } else { Some(Answer::No) };
                let (Some(value), Some(aside)) = (value, aside) else { continue };
                // We know such a copy to be out of date, and will delete it before it is read.
                let server = state.servers.get(&key[side].server);
                let is_hinted = server.is_some_and(|server| server.hints.contains_key(&key.key));
                let place = &mut key[side];
                place.is_known = true;
                place.value = held(&value).filter(|_| !is_hinted);
                place.aside = held(&aside);
                place.has_placeholder = value == Answer::Placeholder;
            }
        }
    }

    /// Finds out which contested keys are in conflict. The others have a value and its copy, as a
    /// move leaves them when it is cut short.
    pub async fn compare(&mut self) {
        for key in self.keys.iter_mut().filter(|key| key.is_sound() && key.is_contested()) {
            key.is_in_conflict = Side::BOTH.iter().any(|&side| key[side].value.is_none());
        }
        let digests = |_, key: &MovingKey, _: &Self| {
            let is_open = key.is_sound() && key.is_contested() && !key.is_in_conflict;
            Side::BOTH.map(|side| is_open.then(|| key.on_value(side, Opcode::Digest)))
        };
        // A migration copies the old value again, and so its expiry. A client keeps either.
        let ignores_expiry = self.channel.is_migration;
        for (index, answers) in self.ask(digests).await {
            let key = &mut self.keys[index];
            match answers {
                [None, _] | [_, None] => {}
                [Some(Answer::No), _] | [_, Some(Answer::No)] => key.try_again(),
                [Some(Answer::Digest(new)), Some(Answer::Digest(old))] => {
                    (key[New].hash, key[Old].hash) = (Some(new.hash), Some(old.hash));
                    let is_timed_alike = ignores_expiry || expire_alike(new, old);
                    key.is_in_conflict = new.hash != old.hash || !is_timed_alike;
                }
                _ => key.is_in_conflict = true,
            }
        }
    }
}

/// What a look has found, or a lock has made.
pub fn held(answer: &Answer) -> Option<Held> {
    match *answer {
        Answer::Yes => Some(Held(None)),
        Answer::Token(token) => Some(Held(Some(token))),
        _ => None,
    }
}

fn expire_alike(first: Digest, second: Digest) -> bool {
    match (first.expiry, second.expiry) {
        (Some(first), Some(second)) => first.abs_diff(second) <= EXPIRY_DRIFT,
        (first, second) => first == second,
    }
}
