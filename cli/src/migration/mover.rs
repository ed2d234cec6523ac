//! Moves each flow's keys in batches: at a limited rate, and again where they were busy.

use std::sync::{Mutex, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyring_cache::{Call, Reason};

use super::courier::Courier;
use super::survey::KeyList;
use super::{Flow, Servers};
use crate::error::Result;
use crate::net::for_all;
use crate::output::progress::Progress;

/// More would gain little, and make the servers' other clients wait.
const FLOWS_AT_ONCE: usize = 8;
const FIRST_BATCH: usize = 50;
const LARGEST_BATCH: usize = 1000;
/// The part of the router's timeout that a batch should take. One that takes it all is called off.
const BATCH_TIME: f64 = 0.3;
/// In such timeouts, how long to go on while no key moves. The locks of a killed run last for 4.
const PATIENCE: u32 = 12;
const PAUSE: Duration = Duration::from_millis(100);

/// What came of one flow.
#[derive(Default)]
pub struct Outcome {
    /// Values that were copied to their new place and deleted from the old.
    pub moved: u64,
    /// Keys that are still in their old place.
    pub left: u64,
    /// Why some of those are, unless they were only busy.
    pub cause: Option<String>,
}

/// An outcome for each flow. `rate` is the most keys a second in all.
pub fn move_all(
    servers: &Servers,
    flows: &[Flow],
    rate: Option<usize>,
    progress: &Progress,
) -> Result<Vec<Outcome>> {
    let epoch = Instant::now();
    let pace = Pace { rate, next: Mutex::new(epoch) };
    for_all(flows, FLOWS_AT_ONCE, |flow| {
        let mover = Mover {
            servers,
            courier: Courier::new(servers, epoch),
            pace: &pace,
            progress,
            batch_size: FIRST_BATCH,
            outcome: Outcome { left: flow.keys.len() as u64, ..Outcome::default() },
        };
        Ok(mover.run(&flow.keys))
    })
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
    servers: &'a Servers,
    courier: Courier<'a>,
    pace: &'a Pace,
    progress: &'a Progress,
    batch_size: usize,
    outcome: Outcome,
}

impl Mover<'_> {
    fn run(mut self, keys: &KeyList) -> Outcome {
        let patience = self.servers.router.settings().timeout() * PATIENCE;
        let (mut waiting, mut last_success) = (None, Instant::now());
        loop {
            let left = self.outcome.left;
            let Some(again) = self.pass(waiting.as_ref().unwrap_or(keys)) else { break };
            if self.outcome.left < left {
                last_success = Instant::now();
            }
            if again.len() == 0 || last_success.elapsed() > patience {
                break;
            }
            waiting = Some(again);
            sleep(PAUSE);
        }
        self.outcome
    }

    /// Tries each key once. Gives those to try again, or None if it is no use going on.
    fn pass(&mut self, keys: &KeyList) -> Option<KeyList> {
        let (mut keys, mut again) = (keys.iter().peekable(), KeyList::default());
        while keys.peek().is_some() {
            let size = self.batch_size.min(self.pace.largest_batch());
            self.batch(&keys.by_ref().take(size).collect::<Vec<_>>(), &mut again)?;
        }
        Some(again)
    }

    fn batch(&mut self, keys: &[&[u8]], again: &mut KeyList) -> Option<()> {
        self.pace.wait_for_turn(keys.len());
        let (router, start) = (&self.servers.router, Instant::now());
        let mut call = Call::migration(router, keys.iter().map(|&key| key.into()));
        self.courier.run(&mut call);
        // Large values and far servers make for small batches.
        let room = router.settings().timeout().div_duration_f64(start.elapsed()) * BATCH_TIME;
        self.batch_size = ((keys.len() as f64 * room) as usize).clamp(1, 2 * keys.len());

        let (mut done, mut refused, mut worst) = (0, 0, None);
        for (part, key) in keys.iter().enumerate() {
            let Some(failure) = call.failure(part) else {
                done += 1;
                continue;
            };
            match failure.reason {
                Reason::Refused => refused += 1,
                _ => again.push(key),
            }
            worst = worst.filter(|_| failure.reason == Reason::Busy).or(Some(failure));
        }
        self.outcome.moved += call.moved() as u64;
        self.outcome.left -= done as u64;
        self.progress.advance(done + refused);

        let Some(worst) = worst else { return Some(()) };
        if worst.reason != Reason::Busy {
            let cause =
                self.courier.cause.as_ref().map_or(String::new(), |cause| format!(": {cause}"));
            self.outcome.cause = Some(call.describe(worst) + &cause);
        }
        // A server that refuses this many is full or forbids a command.
        let is_hopeless = matches!(worst.reason, Reason::Down | Reason::AllDown)
            || refused == keys.len() && refused >= FIRST_BATCH;
        (!is_hopeless).then_some(())
    }
}
