//! Seeded histories of a fleet that rolls from one ring to another by the runbook, on memcached and
//! on Redis. The pool has leftovers and one [`Quirk`]. Processes stall and are killed, their
//! commands arrive late, and the preparation is skipped, or run again at any time. In all of them:
//!
//! - the current value is on some server at every moment, unless a cache was asked to change a key
//!   in conflict;
//! - a command that changes a value finds the latest one, also between steps;
//! - a read gives no leftover, and no value that was overwritten or deleted before it began;
//! - a read misses a value only in a conflict, or if steps 1 and 2 overlap and it moved twice;
//! - at the end each value is in its new place, and nowhere else.

mod flight;
mod servers;
mod truth;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use anyring_cache::{
    Action, Call, Effect, Objection, Outcome, Primitive, Protocol, Purpose, Router, Side,
};
use anyring_core::Ring;
use fastrand::Rng;
use flight::Flight;
use world::{Key, LEFTOVER, NAMES, Quirk, World};

const HISTORIES: u64 = 5000;
/// A change to a replica never ends.
const EVENTS_WITH_A_REPLICA: usize = 3000;

#[derive(Debug, Default)]
struct Tally {
    moved: usize,
    kills: usize,
    waits: usize,
    late_arrivals: usize,
    conflicts: usize,
    replicas: usize,
    late_preparations: usize,
}

struct History<'a> {
    rng: Rng,
    world: World<'a>,
    /// Each with its step of the runbook.
    clients: [(Router, usize); 2],
    flights: Vec<Flight>,
    /// Primitives whose senders have given up or died, and which may arrive at any time.
    held_up: Vec<(usize, Vec<Primitive>)>,
    mixed_until: usize,
    events: usize,
    now: Duration,
    tally: &'a mut Tally,
}

impl<'a> History<'a> {
    fn new(seed: u64, rings: &'a [Ring], tally: &'a mut Tally) -> Self {
        let mut rng = Rng::with_seed(seed);
        let world = World::new(&mut rng, rings);
        let clients =
            [(); 2].map(|()| (Router::new(world.old, world.settings.clone()).unwrap(), 0));
        let (flights, held_up, mixed_until, events, now) = Default::default();
        Self { rng, world, clients, flights, held_up, mixed_until, events, now, tally }
    }

    fn run(&mut self) {
        while self.earliest_stage() < 3 || !self.flights.is_empty() {
            self.events += 1;
            if self.world.quirk == Quirk::Replica && self.events > EVENTS_WITH_A_REPLICA {
                return;
            }
            assert!(self.events < 500_000, "the roll-over does not finish");
            self.now += Duration::from_micros(self.rng.u64(..500));
            self.world.servers.iter_mut().for_each(|server| server.expire(self.now));
            self.act();
            self.check_nothing_is_lost();
        }
        for Key { name, truth, places: [_, new], may_be_dropped, .. } in &self.world.keys {
            for (index, server) in
                self.world.servers.iter().enumerate().filter(|(_, it)| !it.is_replica)
            {
                let (found, expected) = (server.get(name), truth.value().filter(|_| index == *new));
                assert!(
                    found == expected || found.is_none() && *may_be_dropped,
                    "{found:?} at the end"
                );
            }
        }
    }

    fn act(&mut self) {
        let stage = self.earliest_stage();
        if stage < 2 {
            self.mixed_until = self.events;
        }
        let has_room = self.flights.len() < 5;
        // From step 3 on no client leaves a mark. The command then goes by its list of the keys.
        let may_prepare =
            self.world.is_prepared && self.clients.iter().all(|(_, stage)| *stage < 3);
        let keep = self.rng.bool().then_some(Side::Old);
        match self.rng.usize(..800) {
            0..6 => self.roll(),
            6..16 if stage == 2 && has_room => self.start_migration(Purpose::Move { keep }),
            16..19 if may_prepare && has_room => self.start_migration(Purpose::Prepare),
            19 if stage < 3 && has_room => self.start_migration(Purpose::Inspect),
            20..24 => self.kill(),
            24..32 => self.stall(),
            32..35 => self.deliver_late(),
            35..45 => self.misbehave(),
            _ if stage < 3 && self.flights.len() <= self.rng.usize(..3) => self.start_call(),
            _ if !self.flights.is_empty() => self.advance(),
            _ => {}
        }
    }

    fn check_nothing_is_lost(&self) {
        for key in self.world.keys.iter().filter(|key| !key.may_be_dropped) {
            let Some(value) = key.truth.value() else { continue };
            let mut places = key.places.iter().map(|&at| &self.world.servers[at]);
            let is_kept = places.any(|server| !server.is_replica && server.keeps(&key.name, value));
            assert!(is_kept, "the only current copy was deleted");
        }
    }

    fn earliest_stage(&self) -> usize {
        let stages = self.clients.iter().map(|(_, stage)| *stage);
        stages.chain(self.flights.iter().map(|flight| flight.stage)).min().unwrap()
    }

    /// A client takes the next step once the whole fleet has reached its own.
    fn roll(&mut self) {
        let (earliest, World { servers, keys, .. }) = (self.earliest_stage(), &self.world);
        let mut moving = keys.iter().filter(|key| key.places[0] != key.places[1]);
        let is_clear =
            moving.clone().all(|key| servers[key.places[1]].get(&key.name) != Some(LEFTOVER));
        let is_migrated = moving.all(|key| !servers[key.places[0]].lists(&key.name));
        let is_migrated = is_migrated && !self.flights.iter().any(|flight| flight.prepares);
        let (router, stage) = &mut self.clients[self.rng.usize(..2)];
        let (ring, previous) = match *stage {
            _ if *stage > earliest => return,
            0 if is_clear || !self.world.is_prepared => (self.world.old, Some(self.world.new)),
            1 => (self.world.new, Some(self.world.old)),
            2 if is_migrated && self.world.quirk != Quirk::Replica => (self.world.new, None),
            _ => return,
        };
        router.set_servers(ring, previous, self.now).unwrap();
        *stage += 1;
    }

    fn start_call(&mut self) {
        use Effect::*;
        let (router, stage) = self.clients[self.rng.usize(..2)].clone();
        let is_redis = self.world.settings.protocol == Protocol::Redis;
        let overwrite = if is_redis { OverwriteOnce } else { Overwrite };
        let delete = match is_redis {
            true => anyring_cache::redis::plan(&[b"DEL", b"key"], false, &[]).unwrap().effect,
            false => anyring_cache::memcached::effect(b"delete"),
        };
        let kind = self.rng.usize(..5);
        let effect = [Read, Read, overwrite, Update, delete][kind];
        // A copy under a lock that is lost can undo a delete: the manual says so.
        let is_delete = kind == 4 && self.world.quirk != Quirk::EvictsLocks;

        let mut flight = Flight::new(Call::new(&router, false), router, stage);
        flight.parts = (0..self.world.keys.len()).map(|index| (index, None)).collect();
        self.rng.shuffle(&mut flight.parts);
        flight.parts.truncate(if self.rng.usize(..3) == 0 { usize::MAX } else { 1 });
        let is_cache = self.world.is_cache();
        if stage == 0
            && is_delete
            && flight.parts.iter().any(|&(at, _)| self.world.keys[at].may_conflict)
        {
            // Its leftover would then be the only copy, which only a preparation can tell.
            return;
        }
        for &(index, _) in &flight.parts {
            let key = &mut self.world.keys[index];
            key.may_be_dropped |= key.may_conflict && is_cache && effect != Read;
            flight.call.add(effect, [&*key.name]).unwrap();
        }
        let number = self.events as u32;
        (flight.effect, flight.start) = (Some(effect), self.events);
        flight.write = (number, (!is_delete).then_some(number));
        self.flights.push(flight);
    }

    fn start_migration(&mut self, purpose: Purpose) {
        let World { old, new, settings, keys, .. } = &self.world;
        let router = Router::between(old, new, settings.clone()).unwrap();
        let call = Call::migration(&router, purpose, keys.iter().map(|key| key.name.clone()));
        let prepares = purpose == Purpose::Prepare;
        self.flights.push(Flight { prepares, ..Flight::new(call, router, 2) });
    }

    /// A write that has landed is not cut short, since either value would then be right.
    fn kill(&mut self) {
        let is_mortal = |it: &Flight| {
            !it.has_written && it.on_their_way().all(|step| step.action != Action::Send)
        };
        let Some(at) = self.flights.iter().position(is_mortal) else { return };
        let flight = self.flights.swap_remove(at);
        self.tally.kills += 1;
        let steps = flight
            .on_their_way()
            .map(|step| (flight.server(step, &self.world), step.primitives.clone()));
        self.held_up.extend(steps);
    }

    fn deliver_late(&mut self) {
        if self.held_up.is_empty() {
            return;
        }
        let (server, primitives) = self.held_up.swap_remove(self.rng.usize(..self.held_up.len()));
        self.tally.late_arrivals += 1;
        for primitive in &primitives {
            flight::run(primitive, server, &mut self.world, self.now, self.events);
        }
    }

    /// Every process stands still. The manual's promise ends if that catches a user's own write.
    fn stall(&mut self) {
        let is_writing = |flight: &Flight| {
            let is_sending = flight.on_their_way().any(|step| step.action != Action::Exchange);
            flight.has_written || is_sending && flight.effect != Some(Effect::Read)
        };
        if !self.flights.iter().any(is_writing) {
            self.now += Duration::from_millis([400, 1100, 2100, 5000][self.rng.usize(..4)]);
        }
    }

    fn misbehave(&mut self) {
        let servers = &mut self.world.servers;
        let server = &mut servers[self.rng.usize(..NAMES.len())];
        match self.world.quirk {
            Quirk::EvictsCopies => server.evicts_next_copy = self.rng.bool(),
            Quirk::Replica => {
                let changes = servers[0].stream.replace([].into()).unwrap();
                changes.iter().for_each(|(key, value)| servers[3].set(key, *value));
            }
            Quirk::Faults => {
                server.is_dead = self.rng.usize(..8) == 0;
                let (router, stage) = self.clients[self.rng.usize(..2)].clone();
                for server in router.members() {
                    if router.repair_delay(server).is_some() && self.earliest_stage() < 3 {
                        self.flights.push(Flight::new(
                            Call::repair(&router, server),
                            router.clone(),
                            stage,
                        ));
                    }
                }
            }
            _ => {}
        }
    }

    /// Takes one call a little further: a step begins, reaches its server, or is reported.
    fn advance(&mut self) {
        let mut flight = self.flights.swap_remove(self.rng.usize(..self.flights.len()));
        let at = self.rng.usize(..=flight.running.len() * 4) / 4;
        match flight.running.get(at).cloned() {
            Some((step, None)) => {
                let server = flight.server(&step, &self.world);
                let may_be_late = step.action == Action::Exchange && !flight.was_held_up;
                flight.running[at].1 = Some(if self.world.servers[server].is_dead {
                    Outcome::Unsent
                } else if may_be_late && self.rng.usize(..60) == 0 {
                    self.held_up.push((server, step.primitives));
                    flight.was_held_up = true;
                    Outcome::Lost
                } else {
                    self.tally.waits += usize::from(!step.delay.is_zero());
                    flight.perform(&step, &mut self.world, self.now, self.events);
                    let is_lost = self.world.quirk == Quirk::Faults && self.rng.usize(..40) == 0;
                    if is_lost { Outcome::Lost } else { Outcome::Done }
                });
            }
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

    fn finish(&mut self, flight: &Flight) {
        self.tally.moved += flight.call.moved();
        for failure in (0..flight.call.part_count()).filter_map(|part| flight.call.failure(part)) {
            match failure.objection {
                Some(Objection::Conflict) => self.tally.conflicts += 1,
                Some(Objection::Replica) => self.tally.replicas += 1,
                Some(Objection::Begun) => self.tally.late_preparations += 1,
                _ => {}
            }
        }
        flight.finish(&mut self.world, self.mixed_until, self.events);
    }
}

#[test]
fn a_fleet_rolls_over_without_losing_or_reviving_a_value() {
    let pools = [&NAMES[..1], &NAMES[..2], &NAMES[1..], &NAMES[..]];
    let of = |scheme| pools.map(|names| Ring::new(names.iter().copied(), scheme).unwrap());
    let rings = ["php-memcache", "libmemcached-modula", "rendezvous"].map(of).concat();
    let mut tally = Tally::default();
    // To follow one history step by step: SEED=7 cargo test --test resharding
    // To try more of them: HISTORIES=100000 cargo test --test resharding
    let count = std::env::var("HISTORIES").map_or(HISTORIES, |count| count.parse().unwrap());
    let chosen = std::env::var("SEED").ok().map(|seed| seed.parse().unwrap());
    for seed in chosen.map_or(0..count, |seed| seed..seed + 1) {
        let mut history = History::new(seed, &rings, &mut tally);
        history.world.is_traced = chosen.is_some();
        let World { settings, quirk, is_prepared, .. } = &history.world;
        let about =
            format!("{:?}, {:?}, {quirk:?}, {is_prepared}", settings.protocol, settings.failover);
        assert!(
            catch_unwind(AssertUnwindSafe(|| history.run())).is_ok(),
            "the seed is {seed}: {about}"
        );
    }
    let Tally { moved, kills, waits, late_arrivals, conflicts, replicas, late_preparations } =
        tally;
    let counts = [moved, kills, waits, late_arrivals, conflicts, replicas, late_preparations];
    assert!(counts.iter().all(|&count| count > 300), "too tame: {tally:?}");
}
