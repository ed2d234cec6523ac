//! Takes each flow's keys in batches: at a limited rate, no more than their target has room for,
//! and again where they were busy.

use std::collections::BTreeMap;
use std::iter::from_fn;
use std::sync::{Mutex, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyring_cache::{Call, Objection, Purpose, Reason, ServerId};

use super::checks::AllVitals;
use super::courier::Courier;
use super::flow::{Entry, Flow, KeyList};
use super::servers::Servers;
use super::vitals::Room;
use crate::error::{Failure, Result};
use crate::net::for_all;
use crate::output::progress::Progress;
use crate::output::text::counted;

/// More would gain little, and make the servers' other clients wait.
const FLOWS_AT_ONCE: usize = 8;
const FIRST_BATCH: usize = 50;
const LARGEST_BATCH: usize = 1000;
/// The part of the router's timeout that a batch should take. One that takes it all is called off.
const BATCH_TIME: f64 = 0.3;
/// In such timeouts, how long to go on while no key moves. The locks of a killed run last for 4.
const PATIENCE: u32 = 12;
const PAUSE: Duration = Duration::from_millis(100);
/// The most keys in conflict to name for each flow.
const MOST_NAMED: usize = 1000;

/// What came of one flow.
#[derive(Default)]
pub struct Outcome {
    /// Values that were moved, or leftovers that were cleared.
    pub moved: u64,
    /// Keys that were not dealt with.
    pub left: u64,
    /// How many of those are in conflict, and the first of them.
    pub conflicts: u64,
    pub conflicting: Vec<Vec<u8>>,
    /// What went wrong, unless keys were only busy or in conflict.
    pub cause: Option<String>,
    /// Whether its target evicted keys meanwhile, or could not be asked.
    pub may_have_lost: bool,
}

pub struct Job<'a> {
    pub servers: &'a Servers,
    pub purpose: Purpose,
    /// The most keys a second in all.
    pub rate: Option<usize>,
    /// How the servers stood at the start, if none may evict what it is given.
    pub vitals: Option<&'a AllVitals>,
}

impl Job<'_> {
    /// Gives an outcome for each flow.
    pub fn run(&self, flows: &[Flow], progress: &Progress) -> Result<Vec<Outcome>> {
        let pace = Pace { rate: self.rate, next: Mutex::new(Instant::now()) };
        let limited = self.vitals.into_iter().flatten().filter(|(_, it)| it.room.is_some());
        let targets: BTreeMap<ServerId, _> = limited
            .map(|(&id, vitals)| {
                let gains_room = flows.iter().any(|flow| flow.from == id);
                (id, Target { id, evictions: vitals.evictions, gains_room, turn: Mutex::new(()) })
            })
            .collect();
        for_all(flows, FLOWS_AT_ONCE, |flow| {
            let mover = Mover {
                job: self,
                courier: Courier::new(self.servers),
                pace: &pace,
                target: targets.get(&flow.to),
                progress,
                batch_size: FIRST_BATCH,
                lacks_room: false,
                outcome: Outcome { left: flow.keys.len() as u64, ..Outcome::default() },
            };
            Ok(mover.run(&flow.keys))
        })
    }
}

/// A server whose memory is limited.
struct Target {
    id: ServerId,
    /// How many keys it had evicted at the start.
    evictions: u64,
    /// Whether keys leave it too.
    gains_room: bool,
    /// Held from measuring its room to filling that.
    turn: Mutex<()>,
}

struct Pace {
    rate: Option<usize>,
    /// When the next batch may start.
    next: Mutex<Instant>,
}

impl Pace {
    /// A tenth of a second's keys, so that the load is even.
    fn largest_batch(&self) -> usize {
        self.rate.map_or(LARGEST_BATCH, |rate| (rate / 10).clamp(1, LARGEST_BATCH))
    }

    fn wait_for_turn(&self, keys: usize) {
        let Some(rate) = self.rate else { return };
        let mut next = self.next.lock().unwrap_or_else(PoisonError::into_inner);
        let turn = Instant::now().max(*next);
        *next = turn + Duration::from_secs_f64(keys as f64 / rate as f64);
        drop(next);
        sleep(turn.saturating_duration_since(Instant::now()));
    }
}

struct Mover<'a> {
    job: &'a Job<'a>,
    courier: Courier<'a>,
    pace: &'a Pace,
    target: Option<&'a Target>,
    progress: &'a Progress,
    batch_size: usize,
    /// Whether the last pass found no room for some key.
    lacks_room: bool,
    outcome: Outcome,
}

impl Mover<'_> {
    fn run(mut self, keys: &KeyList) -> Outcome {
        let patience = self.job.servers.router.settings().timeout() * PATIENCE;
        let (mut waiting, mut last_success) = (None, Instant::now());
        loop {
            let left = self.outcome.left;
            let Some(again) = self.pass(waiting.as_ref().unwrap_or(keys)) else { break };
            if self.outcome.left < left {
                last_success = Instant::now();
            }
            let stays_full = self.lacks_room && self.target.is_some_and(|it| !it.gains_room);
            if again.len() == 0 || stays_full || last_success.elapsed() > patience {
                break;
            }
            waiting = Some(again);
            sleep(PAUSE);
        }
        if let Some(target) = self.target
            && self.room(target).is_some()
            && self.lacks_room
        {
            self.outcome.cause = Some(format!(
                "{} is out of memory, and would evict or refuse more keys. Give it more, or add \
                 --allow-evictions",
                self.job.servers.shown(target.id)
            ));
        }
        self.outcome
    }

    /// Tries each key once. Gives those to try again, or None if it is no use going on.
    fn pass(&mut self, keys: &KeyList) -> Option<KeyList> {
        let (mut keys, mut again) = (keys.iter().peekable(), KeyList::default());
        self.lacks_room = false;
        while keys.peek().is_some() {
            let size = self.batch_size.min(self.pace.largest_batch());
            self.pace.wait_for_turn(size);
            let _turn =
                self.target.map(|it| it.turn.lock().unwrap_or_else(PoisonError::into_inner));
            let mut room = self.target.map_or(Some(None), |target| self.room(target).map(Some))?;
            let mut fits = |entry: &Entry| room.as_mut().is_none_or(|room| takes(room, entry));
            let batch: Vec<_> = from_fn(|| keys.next_if(&mut fits)).take(size).collect();
            self.lacks_room = batch.is_empty();
            if self.lacks_room {
                keys.for_each(|entry| again.push(entry));
                break;
            }
            self.batch(&batch, &mut again)?;
        }
        Some(again)
    }

    /// None if the target has evicted keys, or does not say.
    fn room(&mut self, target: &Target) -> Option<Room> {
        self.outcome.cause = Some(match self.courier.vitals(target.id) {
            Ok(vitals) if vitals.evictions <= target.evictions => {
                return vitals.room.or(Some(Room::ENDLESS));
            }
            Ok(vitals) => format!(
                "{} has evicted {} meanwhile, so no more were sent there. Give it more memory, or \
                 add --allow-evictions",
                self.job.servers.shown(target.id),
                counted(vitals.evictions - target.evictions, "key")
            ),
            Err(Failure::Message(words)) => words,
            Err(Failure::ClosedPipe) => return None,
        });
        self.outcome.may_have_lost = true;
        None
    }

    fn batch(&mut self, keys: &[Entry], again: &mut KeyList) -> Option<()> {
        let (router, start) = (&self.job.servers.router, Instant::now());
        let mut call =
            Call::migration(router, self.job.purpose, keys.iter().map(|it| it.key.into()));
        self.courier.run(&mut call);
        // Large values and far servers make for small batches.
        let room = router.settings().timeout().div_duration_f64(start.elapsed()) * BATCH_TIME;
        self.batch_size = ((keys.len() as f64 * room) as usize).clamp(1, 2 * keys.len());

        let (mut done, mut refused, mut worst) = (0, 0, None);
        for (part, &entry) in keys.iter().enumerate() {
            match call.failure(part) {
                None => done += 1,
                Some(failure) if failure.objection == Some(Objection::Conflict) => {
                    self.outcome.conflicts += 1;
                    if self.outcome.conflicting.len() < MOST_NAMED {
                        self.outcome.conflicting.push(entry.key.into());
                    }
                }
                Some(failure) => {
                    match failure.reason {
                        Reason::Refused => refused += 1,
                        _ => again.push(entry),
                    }
                    worst = worst.filter(|_| failure.reason == Reason::Busy).or(Some(failure));
                }
            }
        }
        self.outcome.moved += call.moved() as u64;
        self.outcome.left -= done as u64;
        self.progress.advance(done + refused);

        let Some(worst) = worst else { return Some(()) };
        if worst.reason != Reason::Busy {
            self.outcome.cause = Some(self.courier.explain(&call, worst));
        }
        // A server that refuses this many is full or forbids a command.
        let is_hopeless = matches!(worst.reason, Reason::Down | Reason::AllDown)
            || refused == keys.len() && refused >= FIRST_BATCH;
        (!is_hopeless).then_some(())
    }
}

fn takes(room: &mut Room, &Entry { key, size, .. }: &Entry) -> bool {
    room.take_for_passage(key, size.into()) && room.take(size.into())
}
