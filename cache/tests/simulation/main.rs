//! Seeded histories of overlapping calls, faults, recoveries and changes of members, in which:
//!
//! - a write that was not delivered never looks like a success;
//! - a command that must run once is never sent twice, and an unknown outcome is told;
//! - what the client has overwritten or deleted does not come back, and hints are bounded;
//! - members change atomically, and calls in flight finish.

mod ledger;
mod servers;

use std::collections::{BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use anyring_cache::{
    Action, Call, Effect, Event, Outcome, Reason, Router, ServerId, Settings, Step,
};
use anyring_core::Ring;
use fastrand::Rng;
use ledger::Ledger;
use servers::{Command, Mode, Server};

const HISTORIES: u64 = 100_000;
const NAMES: [&str; 4] = ["a", "b", "c", "d"];
const SCHEMES: [&str; 4] = ["php-memcache", "libmemcached", "libmemcached-modula", "rendezvous"];
const FEW_HINTS: usize = 2;

/// What may happen in a history. The promises about former members and about other programs'
/// copies last two minutes, and that about failed writes lasts while hints have room.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Everything,
    NoFaults,
    LongPauses,
    FewHints,
}

struct Flight {
    call: Call,
    /// Each part's entry in the ledger.
    entries: Vec<usize>,
    /// The steps that have begun, each with its outcome once it has reached the server.
    running: Vec<(Step, Option<Outcome>)>,
    steps: usize,
}

struct History<'a> {
    rng: Rng,
    kind: Kind,
    /// One ring for each set of members.
    rings: &'a [Ring],
    router: Router,
    keys: Vec<Vec<u8>>,
    servers: [Server; NAMES.len()],
    flights: Vec<Flight>,
    in_repair: BTreeSet<ServerId>,
    told_down: BTreeSet<ServerId>,
    ledger: Ledger,
    events: usize,
    now: Duration,
}

impl<'a> History<'a> {
    fn new(seed: u64, rings: &'a [Vec<Ring>]) -> Self {
        let mut rng = Rng::with_seed(seed);
        let kinds = [Kind::Everything, Kind::Everything, Kind::LongPauses, Kind::FewHints];
        let kind = if seed.is_multiple_of(10) { Kind::NoFaults } else { kinds[rng.usize(..4)] };
        let rings = &rings[rng.usize(..rings.len())];
        let settings = Settings {
            failover: [None, Some(true), Some(true), Some(false)][rng.usize(..4)],
            dead_time: Duration::from_secs([0, 0, 2][rng.usize(..3)]),
            retry_attempts: [0, 0, 0, 1][rng.usize(..4)],
            max_hints: (kind == Kind::FewHints).then_some(FEW_HINTS),
            ..Settings::default()
        };
        Self {
            router: Router::new(&rings[rng.usize(..rings.len())], settings).unwrap(),
            keys: (0..rng.usize(1..6)).map(|_| format!("k{}", rng.u16(..)).into()).collect(),
            rng,
            kind,
            rings,
            servers: Default::default(),
            flights: Vec::new(),
            in_repair: BTreeSet::new(),
            told_down: BTreeSet::new(),
            ledger: Ledger::default(),
            events: 0,
            now: Duration::ZERO,
        }
    }

    fn run(&mut self) {
        for _ in 0..self.rng.usize(50..250) {
            self.events += 1;
            self.now += Duration::from_millis([0, 1, 1, 300][self.rng.usize(..4)]);
            let is_open = matches!(self.kind, Kind::Everything | Kind::NoFaults);
            match self.rng.usize(..100) {
                0..6 if self.kind != Kind::NoFaults => self.fault(),
                6..8 if is_open => self.change_members(),
                6..8 if self.kind == Kind::LongPauses => self.now += Duration::from_secs(600),
                8..11 if is_open => self.write_as_another_program(),
                11..16 => self.start_repair(),
                16..17 => self.cancel(),
                _ if self.flights.len() <= self.rng.usize(..8) / 3 => self.start_call(),
                _ => self.advance(),
            }
            self.take_events();
        }
        self.recover();
    }

    fn fault(&mut self) {
        use Mode::*;
        let server = &mut self.servers[self.rng.usize(..NAMES.len())];
        let modes =
            [Up, Up, Up, Up, Dead, Dead, Frozen, Frozen, LosesRequest, LosesReply, Refusing];
        match modes.get(self.rng.usize(..=modes.len())) {
            Some(&mode) => server.set_mode(mode),
            None => server.restart(),
        }
    }

    fn change_members(&mut self) {
        let ring = &self.rings[self.rng.usize(..self.rings.len())];
        self.router.set_servers(ring, None, self.now).unwrap();
        assert_eq!(self.router.ring().nodes(), ring.nodes());
    }

    /// It sees the same outages as we do, and invalidates nothing.
    fn write_as_another_program(&mut self) {
        let key = self.keys[self.rng.usize(..self.keys.len())].clone();
        let Some(index) = self.router.ring().get_name(&key).map(index_of) else { return };
        let id = self.ledger.open(key.clone(), Effect::Overwrite, false, self.events);
        self.ledger.0[id].end = Some(self.events);
        self.servers[index].data.insert(key, id);
    }

    fn start_call(&mut self) {
        use Effect::*;
        let effect = [Read, Read, Read, Overwrite, Overwrite, Update, Signal][self.rng.usize(..7)];
        let is_delete = effect == Overwrite && self.rng.bool();
        let count = if self.rng.usize(..4) == 0 { self.keys.len() } else { 1 };
        self.rng.shuffle(&mut self.keys);
        let mut flight = Flight::of(Call::new(&self.router, false));
        for key in &self.keys[..count] {
            flight.call.add(effect, [&key[..]]).unwrap();
            flight.entries.push(self.ledger.open(key.clone(), effect, is_delete, self.events));
        }
        let key = &self.keys[0][..];
        if let Some(server) = self.router.route(key).filter(|_| effect == Read && count == 1) {
            flight.call.resume(server);
            let step =
                Step { parts: vec![0], keys: vec![key.into()], ..Step::new(Action::Send, server) };
            flight.running.push((step, None));
        }
        self.flights.push(flight);
    }

    fn start_repair(&mut self) {
        let Some(&server) = self.rng.choice(&self.in_repair) else { return };
        match self.router.repair_delay(server) {
            Some(_) => self.flights.push(Flight::of(Call::repair(&self.router, server))),
            None => drop(self.in_repair.remove(&server)),
        }
    }

    /// What a cancelled call has sent has arrived, or never will.
    fn cancel(&mut self) {
        if let Some(flight) = self.flights.pop() {
            flight.entries.iter().for_each(|&id| self.ledger.0[id].end = Some(self.events));
        }
    }

    /// Takes one call a little further: a step begins, reaches its server, or is reported.
    fn advance(&mut self) {
        let mut flight = self.flights.swap_remove(self.rng.usize(..self.flights.len()));
        let at = self.rng.usize(..=flight.running.len() * 3) / 3;
        match flight.running.get(at) {
            Some((step, None)) => flight.running[at].1 = Some(self.perform(step, &flight.entries)),
            Some(&(Step { server, .. }, Some(outcome))) => {
                flight.running.swap_remove(at);
                flight.call.report(server, outcome, self.now);
            }
            None => match flight.call.next(self.now) {
                Some(step) => {
                    flight.steps += 1;
                    assert!(flight.steps < 100, "a call does not finish");
                    self.check_follows_ring(&step);
                    flight.running.push((step, None));
                }
                None if flight.running.is_empty() => return self.finish(&flight),
                None => {}
            },
        }
        self.flights.push(flight);
    }

    fn check_follows_ring(&self, step: &Step) {
        let (ring, name) = (self.router.ring(), self.router.health(step.server).unwrap().name);
        for key in step.keys.iter().filter(|_| step.action == Action::Send) {
            assert_eq!(ring.get_name(key), Some(&*name), "a step follows an outdated ring");
        }
    }

    fn perform(&mut self, step: &Step, entries: &[usize]) -> Outcome {
        let server = &mut self.servers[index_of(&self.router.health(step.server).unwrap().name)];
        if step.action == Action::Probe {
            return server.probe();
        }
        let ids: Vec<_> = step.parts.iter().map(|&part| entries[part as usize]).collect();
        let commands = step.keys.iter().enumerate().map(|(at, key)| {
            let id = ids.get(at).copied();
            let write = match id.map(|id| &self.ledger.0[id]) {
                Some(entry) if matches!(entry.effect, Effect::Read | Effect::Signal) => None,
                Some(entry) if !entry.is_delete => Some(id),
                _ => Some(None),
            };
            Command { id, key: key.to_vec(), write }
        });
        let (outcome, seen) = server.request(commands.collect());
        for (at, &id) in ids.iter().enumerate() {
            let entry = &mut self.ledger.0[id];
            entry.departures += usize::from(outcome != Outcome::Unsent);
            entry.is_answered |= outcome == Outcome::Done;
            let (reads, start) =
                (matches!(entry.effect, Effect::Read | Effect::Update), entry.start);
            if let Some(&Some(write)) = seen.get(at).filter(|_| reads) {
                self.ledger.check_fresh(write, start);
            }
        }
        outcome
    }

    fn finish(&mut self, flight: &Flight) {
        for (part, &id) in flight.entries.iter().enumerate() {
            let failure = flight.call.failure(part).map(|failure| failure.reason);
            assert!(failure.is_none() || self.kind != Kind::NoFaults, "{failure:?} with no fault");
            self.ledger.close(id, self.events, failure, self.kind != Kind::FewHints);
        }
    }

    fn take_events(&mut self) {
        while let Some(event) = self.router.next_event() {
            let is_news = match event {
                Event::Down(server) => self.told_down.insert(server),
                Event::Up(server) => self.told_down.remove(&server),
                Event::NeedsRepair(server) => self.in_repair.insert(server),
            };
            assert!(is_news, "{event:?} was told twice");
        }
    }

    /// With no more faults, and no call to help, every server returns and no stale copy is left.
    fn recover(&mut self) {
        self.servers.iter_mut().for_each(|server| server.set_mode(Mode::Up));
        while !(self.flights.is_empty() && self.in_repair.is_empty()) {
            self.events += 1;
            assert!(self.events < 5000, "the repairs do not finish");
            if self.flights.is_empty() {
                self.now += Duration::from_millis(500);
                self.start_repair();
            } else {
                self.advance();
            }
            self.take_events();
        }
        for health in self.router.members().into_iter().filter_map(|id| self.router.health(id)) {
            assert!(health.up && health.hints == 0, "left unrepaired: {health:?}");
            for &write in self.servers[index_of(&health.name)].data.values() {
                self.ledger.check_fresh(write, usize::MAX);
            }
        }
        let mut runs = HashMap::new();
        for &id in self.servers.iter().flat_map(|server| &server.log) {
            let is_first = runs.insert(id, ()).is_none();
            let entry = &self.ledger.0[id];
            let may_repeat = matches!(entry.effect, Effect::Read | Effect::Overwrite);
            assert!(is_first || may_repeat, "ran twice: {entry:?}");
        }
    }
}

impl Flight {
    fn of(call: Call) -> Self {
        Self { call, entries: Vec::new(), running: Vec::new(), steps: 0 }
    }
}

fn index_of(name: &str) -> usize {
    NAMES.iter().position(|&each| each == name).unwrap()
}

/// Uneven weights make libmemcached move keys between healthy servers.
fn rings_of(scheme: &str) -> Vec<Ring> {
    let members = |set: usize| {
        let nodes = NAMES.into_iter().zip([1.0, 2.0, 1.0, 3.0]).enumerate();
        nodes.filter(move |(at, _)| set >> at & 1 == 1).map(|(_, node)| node)
    };
    (1..1 << NAMES.len()).map(|set| Ring::new(members(set), scheme).unwrap()).collect()
}

#[test]
fn the_contracts_hold_in_random_histories() {
    let rings = SCHEMES.map(rings_of);
    let mut reasons = BTreeSet::new();
    for seed in 0..HISTORIES {
        let mut history = History::new(seed, &rings);
        assert!(catch_unwind(AssertUnwindSafe(|| history.run())).is_ok(), "the seed is {seed}");
        reasons.extend(history.ledger.0.iter().filter_map(|e| e.failure.map(|why| why as u8)));
    }
    use Reason::*;
    let expected = [Down, AllDown, Unreachable, Refused, Unknown, HintsFull].map(|why| why as u8);
    assert_eq!(reasons, expected.into(), "the histories are too tame");
}
