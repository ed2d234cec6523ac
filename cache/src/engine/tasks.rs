//! Polls an engine's tasks, and carries out their wishes.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::batch::{Batch, Verb};
use super::network::Network;
use super::port::{Grant, Port, Task, Wish, Work};
use super::slots::Slots;
use super::trip::{Arrival, BatchId, Owner, TripId};
use super::{CallId, Map};
use crate::{Outcome, ServerId};

pub(super) type TaskId = u32;

/// What a task's end is the end of.
#[derive(Clone, Copy)]
enum End {
    /// A call, whose replies go in this batch.
    Call(CallId, BatchId),
    /// A repair's step that delivers hints.
    Trip(TripId),
}

/// The trips of one wish.
struct Group {
    trips: Vec<TripId>,
    awaited: usize,
    grant: Option<Grant>,
}

struct RunningTask {
    end: End,
    port: Port,
    /// The lock only lets an engine be `Sync`.
    work: Mutex<Work<Batch>>,
    groups: Map<u32, Group>,
    is_ready: bool,
}

#[derive(Default)]
pub(super) struct Tasks {
    running: Slots<Option<RunningTask>>,
    ready: VecDeque<TaskId>,
    sleeps: BTreeSet<(Duration, TaskId, u32)>,
}

impl Tasks {
    /// Makes a call's task, which waits until it is [woken](Self::wake).
    pub fn add(&mut self, task: Task, call: CallId, batch: BatchId, network: &Network) -> TaskId {
        self.begin(task, End::Call(call, batch), network)
    }

    /// Restores the keys that a trip was to delete, and then ends that trip.
    pub fn restore_in_place_of(&mut self, id: TripId, network: &Network) {
        let trip = &network.traffic.trips[id];
        let (server, batch) = (trip.server, &network.traffic.batches[trip.batch]);
        let keys = (0..batch.len()).map(|part| batch.stored_key(part).into()).collect();
        let task: Task = Box::new(move |port| {
            Box::pin(async move {
                let mut faults = Batch::default();
                if let Err(fault) = port.restore(server, keys).await {
                    faults.push_reply(Err(fault));
                }
                faults
            })
        });
        let task = self.begin(task, End::Trip(id), network);
        self.wake(task);
    }

    fn begin(&mut self, task: Task, end: End, network: &Network) -> TaskId {
        let (id, port) = (self.running.take(), Port::new(network.cluster.clone()));
        let work = Mutex::new(task(port.clone()));
        self.running[id] =
            Some(RunningTask { end, port, work, groups: Map::default(), is_ready: false });
        id
    }

    pub fn wake(&mut self, id: TaskId) {
        if self.running[id].as_mut().is_some_and(|it| !std::mem::replace(&mut it.is_ready, true)) {
            self.ready.push_back(id);
        }
    }

    #[inline]
    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    /// Takes one task as far as it can go. Gives its call, if that has ended.
    pub fn poll(&mut self, network: &mut Network) -> Option<CallId> {
        let id = self.ready.pop_front()?;
        let task = self.running[id].as_mut()?;
        task.is_ready = false;
        task.port.mailbox().now = network.now;
        let work = task.work.get_mut().unwrap_or_else(PoisonError::into_inner);
        let Poll::Ready(replies) = work.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        else {
            let wishes = std::mem::take(&mut task.port.mailbox().wishes);
            wishes.into_iter().for_each(|(number, wish)| self.carry_out(id, number, wish, network));
            return None;
        };
        debug_assert!(task.groups.is_empty(), "a task awaits all that it asks for");
        let end = task.end;
        self.running[id] = None;
        self.running.free(id);
        match end {
            End::Call(call, batch) => {
                network.traffic.batches[batch] = replies;
                Some(call)
            }
            End::Trip(trip) => {
                let outcome = if replies.is_empty() { Outcome::Done } else { Outcome::Refused };
                network.traffic.arrive(trip, outcome, None);
                None
            }
        }
    }

    fn carry_out(&mut self, task: TaskId, number: u32, wish: Wish, network: &mut Network) {
        let owner = Owner::Task { task, wish: number };
        let trips = match wish {
            Wish::Sleep(time) => {
                let end = network.now.saturating_add(time);
                self.sleeps.insert((end, task, number));
                return network.tick_by(end);
            }
            Wish::Probe(server) => {
                let trip = network.traffic.own_trip(owner, server, Verb::Raw, []);
                network.probe(server, Some(trip), None);
                vec![trip]
            }
            Wish::Send { batches, .. } if batches.is_empty() => {
                return self.grant(task, number, done());
            }
            Wish::Send { server, batches, is_apart } => {
                network.make_way(server);
                let send = |batch| {
                    let trip = load(owner, server, batch, network);
                    if is_apart {
                        network.send_apart(trip)
                    } else {
                        network.send(trip, false)
                    }
                    trip
                };
                batches.into_iter().map(send).collect()
            }
        };
        if let Some(running) = &mut self.running[task] {
            running.groups.insert(number, Group { awaited: trips.len(), trips, grant: None });
        }
    }

    pub fn arrived(&mut self, task: TaskId, wish: u32, arrival: Arrival, network: &mut Network) {
        let Some(groups) = self.running[task].as_mut().map(|it| &mut it.groups) else { return };
        let Some(group) = groups.get_mut(&wish) else { return };
        let Arrival { outcome, cause, .. } = arrival;
        let grant = group.grant.get_or_insert(Grant { outcome, ..done() });
        // Trips that end differently were cut off part of the way through.
        if grant.outcome != outcome {
            grant.outcome = Outcome::Lost;
        }
        grant.cause = grant.cause.take().or(cause);
        group.awaited -= 1;
        if group.awaited == 0
            && let Some(Group { trips, grant: Some(mut grant), .. }) = groups.remove(&wish)
        {
            let traffic = &mut network.traffic;
            for trip in trips {
                grant.batches.push(std::mem::take(&mut traffic.batches[traffic.trips[trip].batch]));
                traffic.free_own_trip(trip);
            }
            self.grant(task, wish, grant);
        }
    }

    /// Wakes the tasks that have slept for long enough.
    pub fn tick(&mut self, network: &mut Network) {
        while let Some(&(end, task, wish)) = self.sleeps.first() {
            if end > network.now {
                return network.tick_by(end);
            }
            self.sleeps.pop_first();
            self.grant(task, wish, done());
        }
    }

    fn grant(&mut self, task: TaskId, wish: u32, grant: Grant) {
        if let Some(running) = &self.running[task] {
            running.port.mailbox().grants.insert(wish, grant);
        }
        self.wake(task);
    }
}

fn done() -> Grant {
    Grant { outcome: Outcome::Done, cause: None, batches: Vec::new() }
}

/// A trip for the whole of a batch.
fn load(owner: Owner, server: ServerId, batch: Batch, network: &mut Network) -> TripId {
    let traffic = &mut network.traffic;
    let slot = traffic.batches.take();
    let id = traffic.new_trip(owner, server, slot);
    traffic.trips[id].parts.extend(0..batch.len() as u32);
    traffic.trips[id].no_reply = batch.command.no_reply;
    traffic.batches[slot] = batch;
    id
}
