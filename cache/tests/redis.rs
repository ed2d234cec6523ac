//! A dispatcher over servers that are only maps, behind connections that answer in any order and
//! break at random. Each key's commands must run once at most, and run and end in order.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use anyring_cache::redis::{
    Dispatcher, JobFaultKind, JobRequest, JobStep, Manner, ReplyRule, Share, Ticket, Word,
};
use anyring_cache::{Outcome, Protocol, Router, ServerId, Settings};
use anyring_core::Ring;

const NOW: Duration = Duration::ZERO;

/// The tickets of the writes that a key has had, in the order in which they ran.
type Value = Vec<Ticket>;

struct Job {
    /// `INCR` of one key, `MGET` or `DEL` of several. Both writes only add their ticket.
    words: Vec<String>,
    slots: BTreeMap<u32, Vec<Value>>,
}

struct Trip {
    ticket: Ticket,
    /// None for a short cut.
    step: Option<JobStep>,
    has_run: bool,
}

struct World {
    dispatcher: Dispatcher,
    ring: Ring,
    random: fastrand::Rng,
    jobs: BTreeMap<Ticket, Job>,
    /// Each server's shared connection. Probes go on it too, which changes no order.
    lines: BTreeMap<ServerId, VecDeque<Trip>>,
    values: BTreeMap<String, Value>,
    /// For each key, the jobs that have not ended, and the writes that were acknowledged.
    open: BTreeMap<String, VecDeque<Ticket>>,
    acknowledged: BTreeMap<String, Value>,
    overlaps: usize,
}

impl World {
    fn submit(&mut self, ticket: Ticket) {
        let (name, count) =
            [("INCR", 1), ("MGET", 1), ("MGET", 3), ("DEL", 2)][self.random.usize(..4)];
        let keys = self.random.choose_multiple((0..6).map(|key| format!("key{key}")), count);
        keys.iter().for_each(|key| self.open.entry(key.clone()).or_default().push_back(ticket));
        let words = [vec![name.into()], keys].concat();
        let bytes: Vec<_> = words.iter().map(String::as_bytes).collect();
        let request = JobRequest { commands: &[&bytes], ..JobRequest::default() };
        let server = self.dispatcher.submit(ticket, request, NOW).unwrap();
        self.jobs.insert(ticket, Job { words, slots: BTreeMap::new() });
        match server {
            Some(server) => self.send(server, ticket, None),
            None => self.advance(vec![ticket]),
        }
    }

    fn send(&mut self, server: ServerId, ticket: Ticket, step: Option<JobStep>) {
        let key = &self.jobs[&ticket].words[1];
        self.overlaps += usize::from(self.open[key][0] != ticket);
        self.lines.entry(server).or_default().push_back(Trip { ticket, step, has_run: false });
    }

    fn advance(&mut self, tickets: Vec<Ticket>) {
        let mut tickets = VecDeque::from(tickets);
        while let Some(ticket) = tickets.pop_front() {
            let progress = self.dispatcher.advance(ticket, NOW);
            tickets.extend(progress.woken);
            progress.steps.into_iter().for_each(|step| self.send(step.server, ticket, Some(step)));
            if let Some(ending) = progress.ending {
                self.end(
                    ticket,
                    &ending.map_or_else(ReplyRule::Fault, |replies| replies[0].clone()),
                );
            }
        }
    }

    fn run(&mut self, server: ServerId, trip: &mut Trip) {
        let job = self.jobs.get_mut(&trip.ticket).unwrap();
        let (slot, words) = match &trip.step {
            _ if std::mem::replace(&mut trip.has_run, true) => return,
            Some(step) if step.is_probe => return,
            Some(step) => (step.first_slot, &step.shares[0].words[..]),
            None => (0, &[][..]),
        };
        let given = |word: &Word| match word {
            Word::Given(at) => job.words[*at as usize].clone(),
            Word::New(_) => panic!("there is no prefix"),
        };
        let words =
            if words.is_empty() { job.words.clone() } else { words.iter().map(given).collect() };
        let reply = words[1..].iter().map(|key| {
            assert_eq!(self.ring.get(key.as_bytes()), Some(server as usize));
            let value = self.values.entry(key.clone()).or_default();
            assert!(
                value.last() < Some(&trip.ticket),
                "{words:?} of job {} comes after {value:?}",
                trip.ticket
            );
            value.extend((words[0] != "MGET").then_some(trip.ticket));
            value.clone()
        });
        job.slots.insert(slot, reply.collect());
    }

    fn answer(&mut self, server: ServerId) {
        let Some(mut trip) = self.lines.entry(server).or_default().pop_front() else { return };
        self.run(server, &mut trip);
        if trip.step.is_some() {
            assert!(self.dispatcher.report(trip.ticket, server, Outcome::Done, &[], NOW));
        } else if self.dispatcher.finish(trip.ticket, server, NOW) {
            return self.end(trip.ticket, &ReplyRule::Whole(0));
        }
        self.advance(vec![trip.ticket]);
    }

    /// The first trips have run, the next are lost on their way, and the rest were never sent.
    fn cut(&mut self, server: ServerId) {
        let mut trips = self.lines.remove(&server).unwrap_or_default();
        let sent = self.random.usize(..=trips.len());
        let ran = self.random.usize(..=sent);
        for (at, trip) in trips.iter_mut().enumerate() {
            if at < ran {
                self.run(server, trip);
            }
            let outcome = match &trip.step {
                Some(step) if step.is_probe => Outcome::Done,
                _ if at < sent => Outcome::Lost,
                _ => Outcome::Unsent,
            };
            self.dispatcher.report(trip.ticket, server, outcome, &[], NOW);
        }
        self.advance(trips.iter().map(|trip| trip.ticket).collect());
    }

    fn end(&mut self, ticket: Ticket, reply: &ReplyRule) {
        let Job { words, slots } = self.jobs.remove(&ticket).unwrap();
        let joined =
            |own: &[u32]| own.iter().flat_map(|slot| slots[slot].clone()).collect::<Vec<_>>();
        let values = match reply {
            ReplyRule::Whole(slot) => joined(&[*slot]),
            ReplyRule::Picked(own, at) => {
                at.iter().map(|&at| joined(own)[at as usize].clone()).collect()
            }
            ReplyRule::Fault(fault) if fault.kind == JobFaultKind::OutcomeUnknown => {
                assert_ne!(words[0], "MGET");
                Vec::new()
            }
            _ => Vec::new(),
        };
        for (at, key) in words[1..].iter().enumerate() {
            assert_eq!(self.open.get_mut(key).unwrap().pop_front(), Some(ticket), "{key}");
            let acknowledged = self.acknowledged.entry(key.clone()).or_default();
            if words[0] != "MGET" && !matches!(reply, ReplyRule::Fault(_)) {
                acknowledged.push(ticket);
            }
            if let Some(value) = values.get(at) {
                assert!(acknowledged.iter().all(|write| value.contains(write)), "{key}");
            }
        }
    }
}

#[test]
fn each_keys_commands_run_once_and_in_order() {
    let ring = Ring::new(["127.0.0.1:1", "127.0.0.1:2", "127.0.0.1:3"], "ketama").unwrap();
    let mut overlaps = 0;
    for seed in 0..600 {
        println!("seed {seed}");
        let settings = Settings { protocol: Protocol::Redis, ..Settings::default() };
        let dispatcher = Dispatcher::new(&Router::new(&ring, settings).unwrap(), true);
        let (jobs, lines, values, open, acknowledged) = Default::default();
        let (ring, random) = (ring.clone(), fastrand::Rng::with_seed(seed));
        let mut world =
            World { dispatcher, ring, random, jobs, lines, values, open, acknowledged, overlaps };
        for ticket in 0..300 {
            let server = world.random.u32(..3);
            match world.random.u32(..30) {
                0 => world.cut(server),
                1..8 => world.submit(ticket),
                _ => world.answer(server),
            }
        }
        while world.lines.values().any(|line| !line.is_empty()) {
            (0..3).for_each(|server| world.answer(server));
        }
        assert!(world.jobs.is_empty(), "a job waits for ever");
        overlaps = world.overlaps;
    }
    assert!(overlaps > 5000, "jobs on one key must not each wait a round trip: {overlaps}");
}

#[test]
fn any_words_and_any_replies_bring_a_job_to_its_end() {
    let vocabulary = "GET MGET MSET MSETEX SCAN BLMOVE BZMOVE BLPOP XREAD STREAMS BLOCK EVAL WATCH SORT \
        STORE MIGRATE KEYS OBJECT MODULAR blocking movablekeys 0 1 2 -1 1e300 nan 18446744073709551615 a {b} ";
    let vocabulary: Vec<_> = vocabulary.split(' ').map(str::as_bytes).collect();
    let ring = Ring::new(["127.0.0.1:1", "127.0.0.1:2"], "ketama").unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..10_000_usize {
        let prefix = b"p:"[..round % 3].into();
        let settings = Settings { protocol: Protocol::Redis, prefix, ..Settings::default() };
        let mut dispatcher = Dispatcher::new(&Router::new(&ring, settings).unwrap(), true);
        let mut words = || -> Vec<_> {
            (0..random.usize(..8)).map(|_| vocabulary[random.usize(..vocabulary.len())]).collect()
        };
        let given: Vec<_> = (0..=round % 2).map(|_| words()).collect();
        let commands: Vec<_> = given.iter().map(Vec::as_slice).collect();
        let manner = [
            Manner::Plain,
            Manner::Plain,
            Manner::Transactions,
            Manner::Transaction,
            Manner::Watching,
        ];
        let request = JobRequest { commands: &commands, manner: manner[round % 5], watched: None };
        let cut = dispatcher.submit(0, request, NOW).unwrap();
        if cut.is_some_and(|server| dispatcher.finish(0, server, NOW)) {
            continue;
        }
        let has_ended = (0..10).any(|_| {
            let progress = dispatcher.advance(0, NOW);
            for step in progress.steps {
                for Share { command, words } in step.shares {
                    let count = given[command as usize].len() as u32;
                    assert!(
                        words.iter().all(|word| !matches!(word, Word::Given(at) if *at >= count))
                    );
                }
                dispatcher.report(0, step.server, Outcome::Done, &words(), NOW);
            }
            progress.ending.is_some()
        });
        assert!(has_ended, "{given:?}");
    }
}
