//! A client's request, some of whose keys are moving.
//!
//! A read looks in both places, and is sent to the one that has the value. Anything else, and a
//! read that finds two values, locks its keys, leaves each value in one place, and is sent there.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::channel::{Ask, Channel, Summary};
use super::moving::MovingKey;
use super::moving::Side::{New, Old};
use super::round::Round;
use crate::router::failure::{Failure, Objection, Reason};
use crate::router::names::{ServerId, StoredKey};
use crate::router::parts::{Effect, Sending, Trace};
use crate::router::primitive::{Answer, Opcode};

/// A value that is not where it has just been seen has moved. It may move back.
const MOST_MISSES: usize = 3;
/// The pause before another round.
const PAUSE: Duration = Duration::from_millis(2);

pub struct RequestPart {
    pub number: u32,
    pub effect: Effect,
    pub keys: Vec<StoredKey>,
}

pub struct MovingRequest {
    /// Those that are still to be sent.
    pub parts: Vec<RequestPart>,
    pub is_atomic: bool,
    /// It may wait for a long time by design, so it is sent after the unlocking.
    pub blocks: bool,
}

/// What a whole request does to one key.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Reads,
    Overwrites,
    Updates,
}

impl MovingRequest {
    pub async fn serve(mut self, channel: Channel) -> Summary {
        let (since, mut summary) = (channel.now(), Summary::default());
        self.parts.sort_by_key(|part| part.number);
        if self.is_plain_read() {
            self.read(&channel).await;
        }
        while !self.parts.is_empty() {
            self.run_locked(&channel, since, &mut summary).await;
            channel.pause(PAUSE);
        }
        summary
    }

    /// Takes no lock, and leaves the parts whose keys are contested.
    async fn read(&mut self, channel: &Channel) {
        let mut contested = Vec::new();
        let mut misses: BTreeMap<u32, Vec<ServerId>> = BTreeMap::new();
        while !self.parts.is_empty() {
            let mut round = Round::begin(channel, self.keys()).await;
            round.look().await;
            let (mut sent, mut sendings) = (Vec::new(), Vec::new());
            for part in self.parts.drain(..) {
                let Some(key) = part.valued_keys().iter().find_map(|key| round.find(key)) else {
                    sendings.push((part.number, Sending::default()));
                    sent.push((part, None));
                    continue;
                };
                if key.is_contested() {
                    contested.push(part);
                    continue;
                }
                let server = key[if key[Old].value.is_some() { Old } else { New }].server;
                let missed = misses.get(&part.number).map_or(&[][..], Vec::as_slice);
                let is_miss = missed.last() == Some(&server) || missed.len() == MOST_MISSES;
                let detour = match key.failure {
                    // A value in its own place is read even if the other is out of reach.
                    Some(failure) if is_miss || key.is_stopped() || !key[New].is_known => {
                        Err(failure)
                    }
                    _ if is_miss => continue,
                    _ => Ok(server),
                };
                let sending =
                    Sending { detour: Some(detour), is_tentative: true, is_hidden: false };
                sendings.push((part.number, sending));
                sent.push((part, Some(server)));
            }
            let ask = Ask::Send { sendings, spared: BTreeMap::new(), version: round.version };
            for ((part, server), trace) in sent.into_iter().zip(channel.ask(ask).await.traces) {
                let missed_at = server.filter(|_| trace.has_missed && !trace.is_unrouted);
                misses.entry(part.number).or_default().extend(missed_at);
                if missed_at.is_some() || trace.is_unrouted {
                    self.parts.push(part);
                }
            }
        }
        self.parts = contested;
    }

    /// One round. It leaves the parts that need another.
    async fn run_locked(&mut self, channel: &Channel, since: Duration, summary: &mut Summary) {
        let mut round = Round::begin(channel, self.keys()).await;
        round.check_servers(!self.is_plain_read()).await;
        round.lock(Some(since)).await;
        round.look().await;
        // A migration's lock was lost, or we could not take ours. The placeholder will expire.
        let is_reserved =
            |key: &&mut MovingKey| key[New].has_placeholder || key[Old].has_placeholder;
        round.keys.iter_mut().filter(is_reserved).for_each(MovingKey::try_again);
        round.compare().await;
        let uses = self.uses(&round);
        self.bring_to_one_place(&mut round, &uses).await;

        let is_patient = round.is_patient(since);
        if is_patient && round.keys.iter().any(MovingKey::is_busy) {
            return round.unlock().await;
        }
        if self.blocks {
            round.unlock().await;
        }
        let written = self.send(&mut round).await;
        round.allow_cleanup();
        clear_overwritten(&mut round, &written, summary).await;
        round.unlock().await;
        // Whatever keeps making rounds overdue must not hold the call for ever.
        let keeper = round.keys.first().map(|key| key[key.keeper].server);
        if let Some(keeper) = keeper.filter(|_| !is_patient) {
            let busy = Some(Failure::at(keeper, Reason::Busy));
            summary.verdicts.extend(self.parts.drain(..).map(|part| (part.number, busy)));
        }
    }

    async fn bring_to_one_place(&self, round: &mut Round<'_>, uses: &[Use]) {
        if !round.channel.is_cache() {
            // A store cannot go on from a value that it does not know.
            let keys = round.keys.iter_mut().zip(uses);
            for (key, _) in keys.filter(|(key, it)| key.is_in_conflict && **it != Use::Overwrites) {
                key.object(Old, Objection::Conflict);
            }
        } else if round.channel.is_redis() || !self.is_plain_read() {
            // Now the new place misses. A read on memcached has a cheaper way to miss.
            round.set_aside().await;
            // A cache that tells of a miss must act as on one, so a write drops both values.
            let is_dropped =
                |index: usize, key: &MovingKey| key.is_in_conflict && uses[index] != Use::Reads;
            round.delete(|index, key| is_dropped(index, key).then_some(Old)).await;
            round.delete_asides(|index, key, _| is_dropped(index, key)).await;
        }
        if self.is_plain_read() {
            return;
        }
        round.settle(|_, key| (!key.is_in_conflict).then_some(New)).await;
        round.tidy().await;
        if self.gathers(round.channel) {
            round.move_values().await;
        }
    }

    /// Sends the parts, and leaves those that come back. Gives the parts that may have written.
    async fn send(&mut self, round: &mut Round<'_>) -> Vec<RequestPart> {
        let sendings = self.parts.iter().map(|part| (part.number, sending(part, round))).collect();
        let mut spared = BTreeMap::new();
        for part in self.parts.iter().filter(|part| part.effect.writes()) {
            for key in part.keys.iter().filter_map(|key| round.find(key)) {
                let other = if goes_to_old(part, key) { New } else { Old };
                let is_dealt_with =
                    key.is_sound() || key[other].is_known && !key[other].is_occupied();
                spared.extend(is_dealt_with.then(|| (key.key.clone(), key[other].server)));
            }
        }
        let reply = round.channel.ask(Ask::Send { sendings, spared, version: round.version }).await;

        let (mut written, mut unsettled) = (Vec::new(), BTreeSet::new());
        for (part, trace) in std::mem::take(&mut self.parts).into_iter().zip(reply.traces) {
            let Trace { has_left, is_unanswered, is_unrouted, .. } = trace;
            if part.effect.writes() && is_unanswered {
                unsettled.extend(part.keys.iter().cloned());
            }
            if part.effect.overwrites() && has_left {
                written.push(RequestPart { keys: part.keys.clone(), ..part });
            }
            self.parts.extend(is_unrouted.then_some(part));
        }
        round.keys.iter_mut().for_each(|key| key.is_unsettled |= unsettled.contains(&key.key));
        written
    }

    fn keys(&self) -> Vec<StoredKey> {
        self.parts.iter().flat_map(RequestPart::valued_keys).cloned().collect()
    }

    /// One for each key of the round.
    fn uses(&self, round: &Round) -> Vec<Use> {
        let mut uses = BTreeMap::new();
        for part in &self.parts {
            let own = match part.effect {
                Effect::Read => Use::Reads,
                effect if effect.overwrites() => Use::Overwrites,
                _ => Use::Updates,
            };
            for key in part.valued_keys() {
                let whole = uses.entry(key).or_insert(own);
                *whole = if *whole == own { own } else { Use::Updates };
            }
        }
        round.keys.iter().map(|key| uses[&key.key]).collect()
    }

    fn is_plain_read(&self) -> bool {
        let is_plain = |part: &RequestPart| !part.effect.writes() && part.keys.len() <= 1;
        !self.is_atomic && !self.blocks && self.parts.iter().all(is_plain)
    }

    /// Whether the values must first go to their new places. Only Redis has commands and
    /// transactions that span keys. Its overwrites count too: one that was cut short after the
    /// write would leave a conflict, which a store cannot take for a miss.
    fn gathers(&self, channel: &Channel) -> bool {
        let is_one_update =
            matches!(&self.parts[..], [part] if part.keys.len() == 1 && !part.effect.overwrites());
        channel.is_redis() && (self.is_atomic || self.blocks || !is_one_update)
    }
}

impl RequestPart {
    /// A signal's key is a channel, which holds no value.
    fn valued_keys(&self) -> &[StoredKey] {
        if self.effect == Effect::Signal { &[] } else { &self.keys }
    }
}

/// Deletes what the old places still hold of the keys that were overwritten in the new. On a store
/// those are keys in conflict, since any other value was moved first.
async fn clear_overwritten(round: &mut Round<'_>, written: &[RequestPart], summary: &mut Summary) {
    let written_keys: BTreeSet<_> = written.iter().flat_map(|part| &part.keys).collect();
    let is_outdated = |key: &MovingKey| {
        key.is_sound() && key[Old].value.is_some() && written_keys.contains(&key.key)
    };
    let outdated: Vec<_> = round.keys.iter().map(is_outdated).collect();
    let is_cache = round.channel.is_cache();

    // Redis's error is a reply like any other, so only a new value shows that the write was done.
    let digests = |index: usize, key: &MovingKey, _: &Round| {
        [(outdated[index] && !is_cache).then(|| key.on_value(New, Opcode::Digest))]
    };
    for (index, [answer]) in round.ask(digests).await {
        let key = &mut round.keys[index];
        let is_new =
            |answer| matches!(answer, Answer::Digest(it) if Some(it.hash) != key[New].hash);
        if answer.is_some_and(|answer| !is_new(answer)) {
            key.object(Old, Objection::Conflict);
        }
    }
    round.delete(|index, _| outdated[index].then_some(Old)).await;

    let remaining =
        round.keys.iter().zip(outdated).filter(|(key, is)| *is && key[Old].value.is_some());
    for (key, _) in remaining {
        let hinted = round.channel.router.state().written(&key.key, key[New].server, None);
        summary.outdated.extend(hinted.into_iter().map(|server| (server, key.key.clone())));
        // A store has no hints. Its key is still in conflict, and may be settled either way.
        let conflict = key.failure.filter(|it| it.objection.is_some());
        let failure = conflict.unwrap_or(Failure::at(key[Old].server, Reason::Unknown));
        let parts = written.iter().filter(|part| !is_cache && part.keys.contains(&key.key));
        summary.verdicts.extend(parts.map(|part| (part.number, Some(failure))));
    }
}

fn goes_to_old(part: &RequestPart, key: &MovingKey) -> bool {
    key.is_sound() && key.is_only_at(Old) && !part.effect.overwrites()
}

fn sending(part: &RequestPart, round: &Round) -> Sending {
    let mut sending = Sending::default();
    for key in part.valued_keys().iter().filter_map(|key| round.find(key)) {
        match key.failure {
            Some(failure) if !goes_on(part.effect, key, failure, round.channel) => {
                return Sending { detour: Some(Err(failure)), ..Sending::default() };
            }
            _ if goes_to_old(part, key) => sending.detour = Some(Ok(key[Old].server)),
            _ => {}
        }
        sending.is_hidden |=
            key.is_in_conflict && !part.effect.writes() && !round.channel.is_redis();
    }
    sending
}

/// Whether a command may go to the new place although one of the two is out of reach. A cache may
/// lose the value that is there, and a hint will see that it does.
fn goes_on(effect: Effect, key: &MovingKey, failure: Failure, channel: &Channel) -> bool {
    let starts_afresh = channel.router.state().fails_over() && failure.reason == Reason::Down;
    let is_safe = match effect {
        _ if effect.overwrites() => true,
        _ if key[Old].is_occupied() && (key[New].is_occupied() || !key[New].is_known) => false,
        Effect::Update => key[New].value.is_some() || starts_afresh,
        _ => true,
    };
    channel.is_cache() && !key.is_stopped() && is_safe
}
