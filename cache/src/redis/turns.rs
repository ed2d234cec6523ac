//! Makes the jobs on one key run, and end, in the order in which they came.
//!
//! A job *follows* the last one on each of its keys, and never ends before that. It begins once
//! that has ended, or sooner in two cases:
//!
//! - The earlier job is *flowing*: all of it is on shared connections, and none has failed. If the
//!   later one goes the same way, the connections keep the order, and break under both or neither.
//! - Both read, and no write comes before them.

use std::hash::BuildHasher;

use foldhash::HashMap;

use super::{Few, Ticket};

/// Which earlier jobs one follows, and whether later ones follow it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    /// Those on its keys, both ways.
    Keys,
    /// It blocks by design, perhaps until a later job has run. So none follows it.
    Blocking,
    /// It follows all, as `DBSIZE`.
    Survey,
    /// All, both ways, as `FLUSHDB`.
    Barrier,
}

/// How a job would go if it began now.
#[derive(Clone, Copy)]
pub(super) struct Way {
    pub only_reads: bool,
    /// The router's version, if the job would flow.
    pub flows_at: Option<u64>,
}

#[derive(Default)]
struct Turn {
    /// Hashes. Two keys with one hash only wait for each other needlessly.
    keys: Few<u64>,
    earlier: Few<Ticket>,
    /// The jobs to wake when this one begins or ends.
    waiting: Vec<Ticket>,
    is_followed: bool,
    has_begun: bool,
    only_reads: bool,
    flows_at: Option<u64>,
}

#[derive(Default)]
pub(super) struct JobTurns {
    turns: HashMap<Ticket, Turn>,
    last: HashMap<u64, Ticket>,
    barrier: Option<Ticket>,
    newest: Option<Ticket>,
    /// The jobs that were waiting, and should be looked at again.
    pub woken: Vec<Ticket>,
}

impl JobTurns {
    pub fn join<'k>(&mut self, ticket: Ticket, reach: Reach, keys: impl Iterator<Item = &'k [u8]>) {
        let mut turn = Turn { is_followed: reach != Reach::Blocking, ..Turn::default() };
        turn.earlier.extend(self.barrier);
        // A barrier stands for all that came before it.
        let has_others = self.newest.replace(ticket) != self.barrier;
        if has_others && matches!(reach, Reach::Survey | Reach::Barrier) {
            let followed = self.turns.iter().filter(|(_, turn)| turn.is_followed);
            turn.earlier.extend(followed.map(|(&at, _)| at).filter(|&at| Some(at) > self.barrier));
            turn.earlier.sort_unstable();
        }
        for key in keys {
            let hash = self.last.hasher().hash_one(key);
            let last = match turn.is_followed {
                true => self.last.insert(hash, ticket),
                false => self.last.get(&hash).copied(),
            };
            turn.keys.push(hash);
            turn.earlier.extend(last.filter(|&last| last != ticket));
        }
        turn.earlier.dedup();
        if reach == Reach::Barrier {
            self.barrier = Some(ticket);
        }
        self.turns.insert(ticket, turn);
    }

    /// Whether the job may take steps. If not, it will be woken.
    pub fn may_run(&mut self, ticket: Ticket, way: impl FnOnce() -> Way) -> bool {
        let Some(turn) = self.turns.get(&ticket).filter(|turn| !turn.has_begun) else {
            return true;
        };
        let mut way = way();
        for &number in &turn.earlier {
            let Some(earlier) = self.turns.get(&number) else { continue };
            way.only_reads &= earlier.only_reads;
            way.flows_at.take_if(|version| earlier.flows_at != Some(*version));
            if !way.only_reads && way.flows_at.is_none() {
                self.wait_for(number, ticket);
                return false;
            }
        }
        if let Some(turn) = self.turns.get_mut(&ticket) {
            (turn.has_begun, turn.only_reads, turn.flows_at) = (true, way.only_reads, way.flows_at);
            self.woken.append(&mut turn.waiting);
        }
        true
    }

    /// The job's first steps turned out not to be plain.
    pub fn stop_flowing(&mut self, ticket: Ticket) {
        self.turns.entry(ticket).and_modify(|turn| turn.flows_at = None);
    }

    /// A step has failed. The job must wait its turn again before it takes another.
    pub fn hold(&mut self, ticket: Ticket) {
        self.turns.entry(ticket).and_modify(|turn| (turn.has_begun, turn.flows_at) = (false, None));
    }

    /// The jobs that this one follows, and that wait to take a step.
    pub fn held_before(&self, ticket: Ticket) -> impl Iterator<Item = Ticket> {
        let earlier = self.turns.get(&ticket).into_iter().flat_map(|turn| &turn.earlier);
        earlier.copied().filter(|at| self.turns.get(at).is_some_and(|turn| !turn.has_begun))
    }

    /// Whether the job may end. If not, it will be woken.
    pub fn may_end(&mut self, ticket: Ticket) -> bool {
        let earlier = self.turns.get(&ticket).map_or(&[][..], |turn| &turn.earlier);
        let open = earlier.iter().copied().rfind(|earlier| self.turns.contains_key(earlier));
        open.inspect(|&open| self.wait_for(open, ticket)).is_none()
    }

    pub fn is_awaited(&self, ticket: Ticket) -> bool {
        self.turns.get(&ticket).is_some_and(|turn| !turn.waiting.is_empty())
    }

    pub fn leave(&mut self, ticket: Ticket) {
        let Some(mut turn) = self.turns.remove(&ticket) else { return };
        for hash in turn.keys {
            if self.last.get(&hash) == Some(&ticket) {
                self.last.remove(&hash);
            }
        }
        self.barrier.take_if(|barrier| *barrier == ticket);
        self.woken.append(&mut turn.waiting);
    }

    fn wait_for(&mut self, earlier: Ticket, ticket: Ticket) {
        self.turns.entry(earlier).and_modify(|turn| turn.waiting.push(ticket));
    }
}
