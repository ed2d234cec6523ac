//! What `anyring migrate` does with a batch of keys. Unlike a client, it knows which ring is old.

use std::collections::BTreeSet;

use super::acquaintance::Acquaintance;
use super::channel::{Channel, Summary};
use super::moving::Side::{New, Old};
use super::moving::{MovingKey, Side};
use super::round::Round;
use crate::router::failure::Objection;
use crate::router::names::{ServerId, StoredKey};
use crate::router::primitive::{Answer, Opcode};

/// What a migration is for. It fails a key that it leaves in conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Only to find the conflicts.
    Inspect,
    /// To clear the new places, unless the change has begun.
    Prepare,
    /// To move the values to their new places.
    Move {
        /// The side whose value counts in a conflict.
        keep: Option<Side>,
    },
}

pub async fn migrate(channel: Channel, purpose: Purpose, keys: Vec<StoredKey>) -> Summary {
    let mut round = Round::begin(&channel, keys.clone()).await;
    if purpose == Purpose::Inspect {
        // Only keys that seem contested are worth holding up their writers for.
        round.look().await;
        round.keys.retain(|key| key.is_contested() || !key.is_sound());
    }
    round.check_servers(matches!(purpose, Purpose::Move { .. })).await;
    round.lock(None).await;
    round.look().await;
    round.keys.iter_mut().filter(|key| key[New].has_placeholder).for_each(MovingKey::try_again);
    let moved = match purpose {
        Purpose::Inspect => inspect(&mut round).await,
        Purpose::Prepare => prepare(&mut round).await,
        Purpose::Move { keep } => move_keys(&mut round, keep).await,
    };
    round.unlock().await;
    round.keys.retain(|key| !key.is_sound());
    let failures = keys.iter().map(|key| round.find(key).and_then(|key| key.failure));
    Summary { verdicts: (0..).zip(failures).collect(), moved, ..Summary::default() }
}

/// Checks all the servers, each against every other.
pub async fn introduce(channel: Channel, servers: Vec<ServerId>) -> Summary {
    let mut known = Acquaintance::make(&channel, servers.iter().copied().collect()).await;
    let mut pairs = BTreeSet::new();
    for &first in &servers {
        pairs.extend(servers.iter().filter(|&&other| first < other).map(|&other| [first, other]));
    }
    known.learn_facts().await;
    known.tell_apart(pairs).await;
    let failures = servers.iter().map(|id| known.failures.get(id).copied());
    Summary { verdicts: (0..).zip(failures).collect(), ..Summary::default() }
}

async fn inspect(round: &mut Round<'_>) -> usize {
    round.compare().await;
    fail_conflicts(round);
    0
}

/// Until the change begins nothing puts a value in its new place, so what is there is a leftover.
/// Whoever begins it leaves a mark before taking a lock, and the mark is read under ours.
async fn prepare(round: &mut Round<'_>) -> usize {
    let Some([mark, _]) = round.channel.router.marks() else { return 0 };
    let looks = |_, key: &MovingKey, _: &Round| {
        let is_asked = key.is_sound() && key[New].is_occupied();
        Side::BOTH.map(|side| is_asked.then(|| (key[side].server, Opcode::Look, mark.clone())))
    };
    for (index, answers) in round.ask(looks).await {
        if answers.into_iter().flatten().any(|answer| answer != Answer::No) {
            round.keys[index].object(New, Objection::Begun);
        }
    }
    let contested = round.settle(|_, _| Some(Old)).await;
    let lone = round.delete(|_, _| Some(New)).await;
    round.tidy().await;
    contested + lone
}

async fn move_keys(round: &mut Round<'_>, keep: Option<Side>) -> usize {
    round.compare().await;
    if keep.is_none() {
        fail_conflicts(round);
    }
    // Of two equal values the old one is moved again, since the other may expire at another time.
    round.settle(|_, key| if key.is_in_conflict { keep } else { Some(Old) }).await;
    round.tidy().await;
    round.move_values().await
}

fn fail_conflicts(round: &mut Round) {
    for key in round.keys.iter_mut().filter(|key| key.is_in_conflict) {
        key.object(Old, Objection::Conflict);
    }
}
