//! Seeded histories of a fleet that rolls from one ring to another, in the manual's four steps,
//! with a migrator that stalls and is killed at random. In all of them:
//!
//! - a command that changes a value finds the latest one, also between steps;
//! - a read gives no value that was overwritten or deleted before it began;
//! - a read misses a value only if steps 1 and 2 overlap, and it moved twice meanwhile;
//! - at the end each value is in its new place, and nowhere else.
//!
//! On Redis, which is not taken for a cache, all that holds while servers fail too.

mod servers;
mod truth;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use anyring_cache::{
    Action, Call, Chore, Effect, Outcome, Protocol, Reason, Router, Settings, Step, StoredKey,
};
use anyring_core::Ring;
use fastrand::Rng;
use servers::Server;
use truth::Truth;

const HISTORIES: u64 = 10_000;
const NAMES: [&str; 4] = ["a", "b", "c", "d"];

/// A part of a call: its key's index, and what it last found.
type Part = (usize, Option<u32>);

struct Flight {
    call: Call,
    router: Router,
    /// None for a migration or a repair.
    effect: Option<Effect>,
    /// The number of its write, which is also the value that it stores. A delete stores none.
    write: (u32, Option<u32>),
    parts: Vec<Part>,
    start: usize,
    /// The step of the roll-over in which it began.
    stage: usize,
    running: Vec<(Step, Option<Outcome>)>,
}

#[derive(Default)]
struct Tally {
    moved: usize,
    kills: usize,
    waits: usize,
    mixed_writes: usize,
}

struct History<'a> {
    rng: Rng,
    settings: Settings,
    has_faults: bool,
    old: &'a Ring,
    new: &'a Ring,
    clients: [(Router, usize); 2],
    servers: [Server; NAMES.len()],
    keys: Vec<(StoredKey, Truth)>,
    flights: Vec<Flight>,
    /// What killed migrators had sent, which may arrive at any time.
    strays: Vec<(usize, Vec<Chore>)>,
    /// The last event at which something was still in step 1.
    mixed_until: usize,
    events: usize,
    now: Duration,
    tally: &'a mut Tally,
}

impl<'a> History<'a> {
    fn new(seed: u64, rings: &'a [Ring], tally: &'a mut Tally) -> Self {
        let mut rng = Rng::with_seed(seed);
        let protocol = if rng.bool() { Protocol::Redis } else { Protocol::Memcached };
        let settings = Settings { protocol, ..Settings::default() };
        let [old, new] = [(); 2].map(|()| &rings[rng.usize(..rings.len())]);
        let mut servers: [Server; NAMES.len()] = Default::default();
        let keys = (0..rng.usize(1..5)).map(|index| {
            let key: StoredKey = format!("k{index}-{}", rng.u16(..)).as_bytes().into();
            let value = (rng.usize(..4) > 0).then_some(0);
            servers[index_of(old.get_name(&key).unwrap())].set(&key, value);
            (key, Truth::new(value))
        });
        Self {
            keys: keys.collect(),
            clients: [(); 2].map(|()| (Router::new(old, settings.clone()).unwrap(), 0)),
            has_faults: protocol == Protocol::Redis && rng.bool(),
            rng,
            settings,
            old,
            new,
            servers,
            flights: Vec::new(),
            strays: Vec::new(),
            mixed_until: 0,
            events: 0,
            now: Duration::ZERO,
            tally,
        }
    }

    fn run(&mut self) {
        while self.earliest_stage() < 3 || !self.flights.is_empty() {
            self.events += 1;
            assert!(self.events < 200_000, "the roll-over does not finish");
            self.now += Duration::from_micros(self.rng.u64(..500));
            self.servers.iter_mut().for_each(|server| server.expire(self.now));
            let stage = self.earliest_stage();
            if stage < 2 {
                self.mixed_until = self.events;
            }
            match self.rng.usize(..400) {
                0..4 => self.roll(),
                4..14 if stage == 2 && self.flights.len() < 5 => self.start_migration(),
                14..18 => self.kill_migrator(),
                18..24 => self.stall(),
                24..27 => self.deliver_stray(),
                27..33 if self.has_faults => self.fault(),
                _ if stage < 3 && self.flights.len() <= self.rng.usize(..3) => self.start_call(),
                _ if !self.flights.is_empty() => self.advance(),
                _ => {}
            }
        }
        for (key, truth) in &self.keys {
            let home = index_of(self.new.get_name(key).unwrap());
            for (index, server) in self.servers.iter().enumerate() {
                assert_eq!(server.get(key), truth.value().filter(|_| index == home), "at the end");
            }
        }
    }

    fn earliest_stage(&self) -> usize {
        let stages = self.clients.iter().map(|(_, stage)| *stage);
        stages.chain(self.flights.iter().map(|flight| flight.stage)).min().unwrap()
    }

    /// A client takes the next step once the whole fleet has reached its own.
    fn roll(&mut self) {
        let earliest = self.earliest_stage();
        let is_left_behind = |(key, _): &(StoredKey, Truth)| {
            let (old, new) = (self.old.get_name(key).unwrap(), self.new.get_name(key).unwrap());
            old != new && self.servers[index_of(old)].get(key).is_some()
        };
        let is_migrated = !self.keys.iter().any(is_left_behind);
        let (router, stage) = &mut self.clients[self.rng.usize(..2)];
        let (ring, previous) = match *stage {
            _ if *stage > earliest => return,
            0 => (self.old, Some(self.new)),
            1 => (self.new, Some(self.old)),
            2 if is_migrated => (self.new, None),
            _ => return,
        };
        router.set_servers(ring, previous, self.now).unwrap();
        *stage += 1;
    }

    fn start_call(&mut self) {
        use Effect::*;
        let (router, stage) = self.clients[self.rng.usize(..2)].clone();
        let effects = match self.settings.protocol {
            Protocol::Redis => [Read, Read, OverwriteOnce, Update, Update],
            _ => [Read, Read, Overwrite, Amend, Update],
        };
        let (effect, number) = (effects[self.rng.usize(..effects.len())], self.events as u32);
        let is_delete = effect == Amend || effect == Update && self.rng.usize(..4) == 0;
        let mut parts: Vec<Part> = (0..self.keys.len()).map(|index| (index, None)).collect();
        self.rng.shuffle(&mut parts);
        parts.truncate(if self.rng.usize(..3) == 0 { usize::MAX } else { 1 });
        let mut call = Call::new(&router, false);
        parts.iter().for_each(|&(index, _)| call.add(effect, [&*self.keys[index].0]).unwrap());
        let (write, start) = ((number, (!is_delete).then_some(number)), self.events);
        let (effect, running) = (Some(effect), Vec::new());
        self.flights.push(Flight { call, router, effect, write, parts, start, stage, running });
    }

    fn start_migration(&mut self) {
        let router = Router::between(self.old, self.new, self.settings.clone()).unwrap();
        let call = Call::migration(&router, self.keys.iter().map(|(key, _)| key.clone()));
        self.start_own(call, router, 2);
    }

    fn start_own(&mut self, call: Call, router: Router, stage: usize) {
        let (effect, write, parts, start, running) = Default::default();
        self.flights.push(Flight { call, router, effect, write, parts, start, stage, running });
    }

    fn kill_migrator(&mut self) {
        let Some(at) = self.flights.iter().position(|flight| flight.effect.is_none()) else {
            return;
        };
        let flight = self.flights.swap_remove(at);
        self.tally.kills += 1;
        for (step, _) in
            flight.running.iter().filter(|(step, done)| done.is_none() && may_be_late(step))
        {
            self.strays.push((flight.server(step), step.chores.clone()));
        }
    }

    fn deliver_stray(&mut self) {
        let Some((server, chores)) = self.strays.pop() else { return };
        for chore in &chores {
            self.servers[server].run(chore, self.settings.protocol, self.now);
        }
    }

    /// Every process stands still. The manual's promise ends if that catches a write on its way.
    fn stall(&mut self) {
        let is_harmless = |flight: &Flight| {
            let mut on_their_way = flight.running.iter().filter(|(_, done)| done.is_none());
            on_their_way.all(|(step, _)| {
                let waits =
                    step.chores.iter().all(|c| matches!(c, Chore::Lock(..) | Chore::Look(_)));
                step.action == Action::Exchange && waits
                    || flight.effect.is_none() && may_be_late(step)
            })
        };
        // An overwrite that has landed must still delete the other copy.
        let is_halfway = self.keys.iter().any(|(_, truth)| truth.is_changing());
        if self.flights.iter().all(is_harmless) && !is_halfway {
            self.now += Duration::from_millis([400, 1100, 2100, 5000][self.rng.usize(..4)]);
        }
    }

    fn fault(&mut self) {
        self.servers[self.rng.usize(..NAMES.len())].is_dead = self.rng.usize(..5) == 0;
        let (router, stage) = self.clients[self.rng.usize(..2)].clone();
        for server in router.members() {
            if router.repair_delay(server).is_some() && self.earliest_stage() < 3 {
                self.start_own(Call::repair(&router, server), router.clone(), stage);
            }
        }
    }

    /// Takes one call a little further: a step begins, reaches its server, or is reported.
    fn advance(&mut self) {
        let mut flight = self.flights.swap_remove(self.rng.usize(..self.flights.len()));
        let at = self.rng.usize(..=flight.running.len() * 4) / 4;
        match flight.running.get(at).cloned() {
            Some((step, None)) => flight.running[at].1 = Some(self.perform(&step, &mut flight)),
            Some((step, Some(outcome))) => {
                flight.running.swap_remove(at);
                flight.call.report(step.server, outcome, self.now);
            }
            None => match flight.call.next(self.now) {
                Some(step) => flight.running.push((step, None)),
                None if flight.running.is_empty() => return self.finish(&flight),
                None => {}
            },
        }
        self.flights.push(flight);
    }

    fn perform(&mut self, step: &Step, flight: &mut Flight) -> Outcome {
        let server = &mut self.servers[flight.server(step)];
        if server.is_dead {
            return Outcome::Unsent;
        }
        self.tally.waits += usize::from(!step.delay.is_zero());
        let answers =
            step.chores.iter().map(|chore| server.run(chore, self.settings.protocol, self.now));
        flight.call.answer(step.server, answers.collect());
        if step.action == Action::Invalidate {
            step.keys.iter().for_each(|key| server.set(key, None));
        }
        for (key, truth) in &mut self.keys {
            let is_invalidated = step.action == Action::Invalidate && step.keys.contains(key);
            if is_invalidated || step.chores.contains(&Chore::Delete(key.clone())) {
                truth.moves.push(self.events);
            }
        }
        let mut missed = Vec::new();
        for (at, &part) in step.parts.iter().enumerate() {
            let (index, found) = &mut flight.parts[part as usize];
            let (key, truth) = &mut self.keys[*index];
            *found = server.get(key);
            missed.extend(found.is_none().then_some(at as u32));
            if matches!(flight.effect, Some(Effect::Amend | Effect::Update)) {
                assert_eq!(*found, truth.value(), "an update did not find the latest value");
            }
            if flight.effect != Some(Effect::Read) {
                server.set(key, flight.write.1);
                truth.write(flight.write.0, flight.write.1);
                self.tally.mixed_writes += usize::from(self.clients[0].1 + self.clients[1].1 == 3);
            }
        }
        if step.is_tentative {
            flight.call.missed(step.server, &missed);
        }
        if self.has_faults && self.rng.usize(..40) == 0 { Outcome::Lost } else { Outcome::Done }
    }

    fn finish(&mut self, flight: &Flight) {
        self.tally.moved += flight.call.moved();
        for (part, &(index, found)) in flight.parts.iter().enumerate() {
            let truth = &mut self.keys[index].1;
            truth.acknowledge(flight.write.0, self.events);
            match flight.call.failure(part).map(|failure| failure.reason) {
                Some(reason) => assert!(self.has_faults || reason == Reason::Busy, "{reason:?}"),
                None if flight.effect == Some(Effect::Read) => {
                    let was_chased = flight.start <= self.mixed_until
                        && truth.moves.iter().filter(|&&at| at >= flight.start).count() > 1;
                    let is_right =
                        truth.allows(found, flight.start) || found.is_none() && was_chased;
                    assert!(is_right, "a read gave {found:?}, not {:?}", truth.value());
                }
                None => {}
            }
        }
    }
}

impl Flight {
    fn server(&self, step: &Step) -> usize {
        index_of(&self.router.health(step.server).unwrap().name)
    }
}

/// Whether a migrator's step does no harm however late it arrives.
fn may_be_late(step: &Step) -> bool {
    !step.chores.iter().any(|chore| matches!(chore, Chore::Reserve(..) | Chore::Unlock(_)))
}

fn index_of(name: &str) -> usize {
    NAMES.iter().position(|&each| each == name).unwrap()
}

#[test]
fn a_fleet_rolls_over_without_losing_a_write() {
    let pools = [&NAMES[..1], &NAMES[..2], &NAMES[1..], &NAMES[..]];
    let of = |scheme| pools.map(|names| Ring::new(names.iter().copied(), scheme).unwrap());
    let rings = ["php-memcache", "libmemcached-modula", "rendezvous"].map(of).concat();
    let mut tally = Tally::default();
    for seed in 0..HISTORIES {
        let mut history = History::new(seed, &rings, &mut tally);
        assert!(catch_unwind(AssertUnwindSafe(|| history.run())).is_ok(), "the seed is {seed}");
    }
    let Tally { moved, kills, waits, mixed_writes } = tally;
    assert!([moved, kills, waits, mixed_writes].iter().all(|&count| count > 500), "too tame");
}
