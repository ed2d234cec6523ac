//! Getting to know the servers before a key on them is touched.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use super::channel::Channel;
use crate::Protocol;
use crate::router::failure::{Failure, Objection, Reason};
use crate::router::names::{ServerId, StoredKey, absent_key, lock_key};
use crate::router::primitive::{Answer, Dialect, Evicts, Opcode, Primitive};
use crate::router::server::Profile;

/// How long a server's facts are trusted, and how often its mark is renewed.
const FRESH: Duration = Duration::from_secs(1);
/// One unanswered `version` may be an idle connection that had closed. A second is a proxy.
const MOST_SILENCES: u8 = 2;
const WITNESS_SECONDS: u64 = 60;

/// The servers of a round, and what is in the way of using each.
pub struct Acquaintance<'d> {
    channel: &'d Channel,
    version: u64,
    profiles: BTreeMap<ServerId, Profile>,
    pub failures: BTreeMap<ServerId, Failure>,
}

impl<'d> Acquaintance<'d> {
    /// Finds out which commands each server knows.
    pub async fn make(channel: &'d Channel, servers: BTreeSet<ServerId>) -> Self {
        let version = channel.router.version();
        let profile = |id| channel.router.state().servers.get(&id).map(|server| server.profile);
        let profiles = servers.into_iter().map(|id| (id, profile(id).unwrap_or_default()));
        let mut known =
            Self { channel, version, profiles: profiles.collect(), failures: BTreeMap::new() };
        if channel.is_migration || channel.router.settings().protocol != Protocol::Memcached {
            return known;
        }
        let is_unknown = |each: &Profile| each.dialect.is_none() && each.silences < MOST_SILENCES;
        for (id, result) in known.ask(is_unknown, Opcode::Version, &absent_key(b"")).await {
            known.note(id, |profile| match result {
                Ok(Answer::Yes) => profile.dialect = Some(Dialect::Full),
                Ok(_) => profile.dialect = Some(Dialect::Basic),
                Err(_) => profile.silences = profile.silences.saturating_add(1),
            });
        }
        known
    }

    /// Reads the servers' clocks, for fences, and refuses replicas. A server knows its own role,
    /// however far it lags. Clients on memcached need neither.
    pub async fn learn_facts(&mut self) {
        if !self.channel.is_redis() && !self.channel.is_migration {
            return;
        }
        let now = self.channel.now();
        let slowest = self.channel.router.settings().timeout().max(FRESH) / 2;
        let is_stale = |each: &Profile| each.facts.is_none_or(|(_, at)| now > at + FRESH);
        for (id, result) in self.ask(is_stale, Opcode::Describe, &self.unique_key(0)).await {
            let told_at = self.channel.now();
            match result {
                // The clock was read at some time in between, so its fences would close too soon.
                Ok(_) if told_at > now + slowest => self.fail(id, Failure::at(id, Reason::Busy)),
                Ok(Answer::Facts(facts)) => {
                    self.note(id, |each| each.facts = Some((facts, told_at)))
                }
                other => self.fail(id, other.err().unwrap_or(Failure::at(id, Reason::Refused))),
            }
        }
        for (&id, profile) in &self.profiles {
            if profile.facts.is_some_and(|(facts, _)| facts.is_replica) {
                self.failures.insert(id, Failure::objecting(id, Objection::Replica));
            }
        }
    }

    /// Finds out whether these pairs of names reach one server each, and tells the router.
    ///
    /// A *witness* is a key of our own on one server. If another server lacks it, and it is still
    /// on the first after that, they are two. A witness that is evicted proves nothing.
    pub async fn tell_apart(&mut self, mut pairs: BTreeSet<[ServerId; 2]>) {
        pairs.retain(|pair| self.is_undecided(*pair));
        let servers: BTreeSet<_> = pairs.iter().flatten().copied().collect();
        let locks =
            servers.iter().map(|&id| (id, self.lock(id, WITNESS_SECONDS), self.unique_key(id)));
        let (locks, mut witnesses): (Vec<_>, _) = (locks.collect(), BTreeMap::new());
        let mut full = BTreeSet::new();
        for ((id, _, key), result) in locks.iter().zip(self.exchange(&locks).await) {
            match result {
                Ok(Answer::Token(token)) => _ = witnesses.insert(*id, (key.clone(), Some(token))),
                Ok(Answer::Yes) => _ = witnesses.insert(*id, (key.clone(), None)),
                Ok(Answer::Full) => _ = full.insert(*id),
                Ok(_) => {}
                Err(failure) => self.fail(*id, failure),
            }
        }

        let both_ways =
            pairs.iter().flat_map(|&[first, second]| [[first, second], [second, first]]);
        let tests: Vec<_> = both_ways.filter(|[host, _]| witnesses.contains_key(host)).collect();
        let looks =
            tests.iter().map(|[host, other]| (*other, Opcode::Look, witnesses[host].0.clone()));
        let looks: Vec<_> = looks.collect();
        let sightings = self.exchange(&looks).await;

        let unlock =
            |(&id, (key, token)): (_, &(StoredKey, _))| (id, Opcode::Unlock(*token), key.clone());
        let unlocks: Vec<_> = witnesses.iter().map(unlock).collect();
        let has_stayed = self.exchange(&unlocks).await.into_iter().map(|it| it == Ok(Answer::Yes));
        let has_stayed: BTreeMap<_, _> = witnesses.keys().copied().zip(has_stayed).collect();

        for ([host, other], sighting) in tests.into_iter().zip(sightings) {
            let pair = [host.min(other), host.max(other)];
            match sighting {
                Ok(Answer::No) if !has_stayed[&host] => {}
                Ok(answer) => {
                    *self.channel.router.state().aliases.entry(pair).or_default() |=
                        answer != Answer::No;
                }
                Err(failure) => self.fail(other, failure),
            }
        }
        pairs.retain(|pair| self.is_undecided(*pair));
        for pair @ [id, _] in pairs {
            match pair.iter().all(|id| full.contains(id)) {
                true => self.fail(id, Failure::objecting(id, Objection::Full)),
                false => self.fail(id, Failure::at(id, Reason::Busy)),
            }
        }
    }

    /// Says on each server that the change has begun, so that `migrate --prepare` takes no value in
    /// a new place for a leftover. One of a key's two servers is enough.
    pub async fn mark(&mut self) {
        let now = self.channel.now();
        let is_stale = |each: &Profile| each.marked_at.is_none_or(|at| now > at + FRESH);
        if !self.profiles.values().any(is_stale) {
            return;
        }
        let Some([mark, _]) = self.channel.router.marks() else { return };
        for (id, result) in self.ask(is_stale, Opcode::Mark, &mark).await {
            match result {
                Ok(_) => self.note(id, |profile| profile.marked_at = Some(now)),
                Err(failure) if failure.reason == Reason::Refused => {}
                Err(failure) => self.fail(id, failure),
            }
        }
    }

    pub fn primitive(&self, id: ServerId, opcode: Opcode, key: StoredKey) -> (ServerId, Primitive) {
        let dialect = match self.channel.is_migration {
            true => Dialect::Full,
            false => self.profiles[&id].dialect.unwrap_or(Dialect::Basic),
        };
        (id, Primitive { opcode, key, dialect })
    }

    /// A lock that this server will not evict, if it evicts only some keys.
    pub fn lock(&self, id: ServerId, seconds: u64) -> Opcode {
        Opcode::Lock { seconds, expires: self.evicts(id) != Evicts::ExpiringKeys }
    }

    pub fn evicts(&self, id: ServerId) -> Evicts {
        self.profiles[&id].facts.unwrap_or_default().0.evicts
    }

    /// The server's clock at this time of ours, in milliseconds. It errs on the early side.
    pub fn clock(&self, id: ServerId, time: Duration) -> Option<u64> {
        let (facts, told_at) = self.profiles[&id].facts?;
        Some(facts.clock?.saturating_add(time.saturating_sub(told_at).as_millis() as u64))
    }

    fn is_undecided(&self, pair: [ServerId; 2]) -> bool {
        !pair.iter().any(|id| self.failures.contains_key(id))
            && !self.channel.router.state().aliases.contains_key(&pair)
    }

    /// The process's id keeps apart those that were forked with the same hash keys.
    fn unique_key(&self, id: ServerId) -> StoredKey {
        let random = RandomState::new().hash_one((id, self.channel.now(), std::process::id()));
        lock_key(&random.to_be_bytes())
    }

    async fn ask(
        &self,
        is_asked: impl Fn(&Profile) -> bool,
        opcode: Opcode,
        key: &StoredKey,
    ) -> Vec<(ServerId, Result<Answer, Failure>)> {
        let usable = self.profiles.iter().filter(|(id, _)| !self.failures.contains_key(id));
        let servers: Vec<_> = usable.filter(|(_, it)| is_asked(it)).map(|(&id, _)| id).collect();
        let primitives: Vec<_> =
            servers.iter().map(|&id| (id, opcode.clone(), key.clone())).collect();
        servers.into_iter().zip(self.exchange(&primitives).await).collect()
    }

    async fn exchange(
        &self,
        primitives: &[(ServerId, Opcode, StoredKey)],
    ) -> Vec<Result<Answer, Failure>> {
        let primitives = primitives
            .iter()
            .cloned()
            .map(|(id, opcode, key)| self.primitive(id, opcode, key))
            .collect();
        let reply = self.channel.exchange(primitives).await;
        reply.results.into_iter().map(|(_, result)| result).collect()
    }

    /// Other calls get to know it too, unless the rings have changed since it was asked.
    fn note(&mut self, id: ServerId, learn: impl Fn(&mut Profile)) {
        self.profiles.entry(id).and_modify(&learn);
        let mut state = self.channel.router.state();
        if state.version == self.version {
            state.servers.entry(id).and_modify(|server| learn(&mut server.profile));
        }
    }

    fn fail(&mut self, id: ServerId, failure: Failure) {
        self.failures.entry(id).or_insert(failure);
    }
}
