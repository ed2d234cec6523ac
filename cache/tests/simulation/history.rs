//! One seeded history of overlapping calls, faults, recoveries and changes of members.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyring_cache::engine::{
    Batch, CallId, Cluster, Command, Engine, Item, Login, Options, Status, Verb,
};
use anyring_cache::{Protocol, Router, Settings};
use anyring_core::Ring;
use fastrand::Rng;

use crate::ledger::{Entry, Ledger, value_of, writer_of};
use crate::servers::{self, Gate, Mode, PASSWORD, USER};
use crate::world::{News, World};

pub const SERVERS: usize = 4;
const THREADS: usize = 3;
const FEW_HINTS: usize = 2;
/// A value of this size makes later calls take another connection.
const LARGE: usize = 270_000;
const SECOND: Duration = Duration::from_secs(1);

/// What may happen in a history. The promises about former members and about other programs'
/// copies last two minutes, and that about failed writes lasts while hints have room.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Everything,
    /// Only calls, so each has the reply that it would have if they ran one by one.
    Calm,
    NoFaults,
    LongPauses,
    FewHints,
}

struct Flight {
    /// Each part's entry in the ledger, and its reply in a calm history.
    parts: Vec<(usize, (Status, Vec<u8>))>,
}

pub struct History<'a> {
    pub ledger: Ledger,
    kind: Kind,
    world: World,
    cluster: Cluster,
    /// One engine takes all the calls and runs the repairs. If not, threads have one each.
    has_worker: bool,
    has_large_values: bool,
    has_no_reply: bool,
    /// One ring for each set of members.
    rings: &'a [Ring],
    keys: Vec<String>,
    flights: BTreeMap<(usize, CallId), Flight>,
    /// What one server would hold if the calls ran one by one.
    in_order: BTreeMap<Vec<u8>, Vec<u8>>,
    told_down: BTreeSet<String>,
    events: usize,
}

impl<'a> History<'a> {
    pub fn new(seed: u64, rings: &'a [Vec<Ring>]) -> Self {
        use Kind::*;
        let mut rng = Rng::with_seed(seed);
        let kinds = [Everything, Everything, Everything, Calm, NoFaults, LongPauses, FewHints];
        let (kind, rings) = (kinds[rng.usize(..7)], &rings[rng.usize(..rings.len())]);
        let settings = Settings {
            protocol: if rng.usize(..3) == 0 {
                Protocol::MemcachedBinary
            } else {
                Protocol::Memcached
            },
            failover: [None, Some(true), Some(true), Some(false)][rng.usize(..4)],
            dead_time: SECOND * [0, 0, 2][rng.usize(..3)],
            retry_attempts: [0, 0, 0, 1][rng.usize(..4)],
            max_hints: (kind == FewHints).then_some(FEW_HINTS),
            ..Settings::default()
        };
        let login = Login { username: USER.into(), password: PASSWORD.into() };
        let options = Options {
            login: (rng.usize(..5) == 0).then_some(login),
            idle_timeout: (rng.usize(..5) == 0).then_some(SECOND / 2),
            max_idle: (rng.usize(..5) == 0).then(|| rng.usize(1..3)),
            ..Options::default()
        };
        let mut world = World::new(rng.fork(), SERVERS);
        world.piece = [1, 10, 100, 100_000, 100_000][rng.usize(..5)];
        for server in world.servers.iter_mut().filter(|_| options.login.is_some()) {
            server.gate = [Gate::Open, Gate::TextLogin, Gate::Sasl][rng.usize(..3)];
        }
        let router = Router::new(&rings[rng.usize(..rings.len())], settings).unwrap();
        let (cluster, has_worker) = (Cluster::new(router, options).unwrap(), rng.usize(..3) > 0);
        if has_worker {
            world.add_driver(Engine::worker(&cluster), false);
        } else {
            let first = Engine::new(&cluster);
            (0..THREADS).for_each(|_| world.add_driver(first.sibling(), true));
        }
        Self {
            ledger: Ledger { entries: Vec::new(), has_room: kind != FewHints },
            kind,
            world,
            cluster,
            has_worker,
            has_large_values: rng.usize(..6) == 0,
            has_no_reply: rng.usize(..3) == 0,
            rings,
            keys: (0..rng.usize(1..6)).map(|at| format!("k{at}-{}", rng.u16(..))).collect(),
            flights: BTreeMap::new(),
            in_order: BTreeMap::new(),
            told_down: BTreeSet::new(),
            events: 0,
        }
    }

    pub fn run(&mut self) {
        let has_faults = !matches!(self.kind, Kind::Calm | Kind::NoFaults);
        let is_open = matches!(self.kind, Kind::Everything | Kind::NoFaults);
        for _ in 0..self.world.rng.usize(50..250) {
            self.events += 1;
            let time = Duration::from_millis([1, 50, 400, 1500][self.world.rng.usize(..4)]);
            match self.world.rng.usize(..100) {
                0..6 if has_faults => self.fault(),
                6..7 if is_open => self.change_members(),
                6..7 if self.kind == Kind::LongPauses => self.world.pause(600 * SECOND),
                7..9 if is_open => self.write_as_another_program(),
                9..16 => self.world.wait(time),
                16..17 => self.world.pause(2 * time),
                17..19 if !self.has_worker => self.interrupt(),
                19..45 => self.start_calls(),
                _ => (0..3).for_each(|_| self.world.step()),
            }
            self.take_news();
        }
        self.recover();
        self.ledger.check();
    }

    fn fault(&mut self) {
        use Mode::*;
        let server = self.world.rng.usize(..SERVERS);
        match self.world.rng.usize(..12) {
            at @ 0..9 => {
                let modes = [Up, Up, Up, Up, Dead, Dead, Frozen, Frozen, Refusing];
                self.world.set_mode(server, modes[at]);
            }
            9 => {
                self.world.set_mode(server, Dead);
                self.world.servers[server].data.clear();
                self.world.set_mode(server, Up);
            }
            _ => self.world.reset(server),
        }
    }

    fn change_members(&mut self) {
        let ring = &self.rings[self.world.rng.usize(..self.rings.len())];
        self.cluster.router().set_servers(ring, None, self.world.now).unwrap();
        assert_eq!(self.cluster.router().ring().nodes(), ring.nodes());
        self.world.tick(0);
    }

    /// It sees the same outages as we do, and invalidates nothing.
    fn write_as_another_program(&mut self) {
        let key = self.keys[self.world.rng.usize(..self.keys.len())].clone();
        let Some(server) = self.cluster.router().ring().get_name(&key).map(index_of) else {
            return;
        };
        let (value, start) = (value_of(self.ledger.entries.len(), 0), self.events);
        self.world.servers[server].data.insert(key.clone().into(), value);
        let entry = Entry { key, verb: Verb::Set, start, end: Some(start), ..Entry::default() };
        self.ledger.entries.push(entry);
    }

    fn interrupt(&mut self) {
        let driver = self.world.rng.usize(..THREADS);
        self.world.interrupt(driver);
        let own = self.flights.iter().filter(|((each, _), _)| *each == driver);
        for &(id, _) in own.flat_map(|(_, flight)| &flight.parts) {
            self.ledger.entries[id].end = Some(self.events);
        }
        self.flights.retain(|&(each, _), _| each != driver);
    }

    /// A thread makes a call, or an event loop makes those of one turn.
    fn start_calls(&mut self) {
        let driver = self.world.rng.usize(..self.world.drivers.len());
        if !self.has_worker && self.world.drivers[driver].engine.is_busy() {
            return;
        }
        for _ in 0..if self.has_worker { self.world.rng.usize(1..4) } else { 1 } {
            use Verb::*;
            let verb = [Get, Get, Get, Set, Set, Delete, Add, Append][self.world.rng.usize(..8)];
            self.start_call(driver, verb);
        }
        self.world.obey(driver);
    }

    fn start_call(&mut self, driver: usize, verb: Verb) {
        self.events += 1;
        let rng = &mut self.world.rng;
        let no_reply = self.has_no_reply && verb != Verb::Get && rng.bool();
        let count = if rng.usize(..4) == 0 { self.keys.len() } else { 1 };
        let is_large = self.has_large_values && verb == Verb::Set && rng.usize(..5) == 0;
        rng.shuffle(&mut self.keys);

        let (mut parts, mut values) = (Vec::new(), Vec::new());
        for key in &self.keys[..count] {
            let id = self.ledger.entries.len();
            let value = value_of(id, if is_large && parts.is_empty() { LARGE } else { 0 });
            let expected = match (verb, self.in_order.get(key.as_bytes())) {
                _ if self.kind != Kind::Calm => (Status::Done, Vec::new()),
                (Verb::Get, Some(value)) => (Status::Done, value.clone()),
                (Verb::Get, None) => (Status::Missing, Vec::new()),
                _ => {
                    match servers::write(&mut self.in_order, verb.name(), key.as_bytes(), &value) {
                        ("NOT_FOUND", _) => (Status::Missing, Vec::new()),
                        ("NOT_STORED", _) => (Status::NotStored, Vec::new()),
                        _ => (Status::Done, Vec::new()),
                    }
                }
            };
            self.ledger.entries.push(Entry {
                key: key.clone(),
                verb,
                no_reply,
                is_alone: count == 1,
                is_queued: self.has_worker,
                start: self.events,
                ..Entry::default()
            });
            parts.push((id, expected));
            values.push(if verb.stores() { value } else { Vec::new() });
        }
        let items = self.keys.iter().zip(&values);
        let items = items.map(|(key, value)| Item { value, ..Item::key(key.as_bytes()) });
        let (engine, command) = (&mut self.world.drivers[driver].engine, verb.into());
        let call = engine.submit(Command { no_reply, ..command }, items, self.world.now).unwrap();
        assert!(self.flights.insert((driver, call), Flight { parts }).is_none(), "an id is in use");
    }

    fn take_news(&mut self) {
        for news in std::mem::take(&mut self.world.news) {
            self.events += 1;
            match news {
                News::Ended { driver, call, replies } => {
                    let flight = self.flights.remove(&(driver, call)).expect("a call ended twice");
                    self.finish(flight, &replies);
                }
                News::Left { request, has_run } => {
                    let Some(id) = writer_of(&request.value) else { continue };
                    let entry = &mut self.ledger.entries[id];
                    entry.departures += 1;
                    entry.run_at = entry.run_at.max(has_run.then_some(self.events));
                }
            }
        }
        while let Some(change) = self.cluster.next_change() {
            let is_news = match change.is_up {
                true => self.told_down.remove(&*change.name),
                false => self.told_down.insert(change.name.to_string()),
            };
            // A server that has left is forgotten, and comes back as a new one.
            assert!(is_news || self.kind == Kind::Everything, "{change:?} was told twice");
        }
    }

    fn finish(&mut self, flight: Flight, replies: &Batch) {
        assert_eq!(replies.len(), flight.parts.len());
        for (part, (id, (status, data))) in flight.parts.into_iter().enumerate() {
            let (entry, reply) = (&mut self.ledger.entries[id], replies.reply(part));
            (entry.end, entry.status) = (Some(self.events), Some(reply.status));
            entry.failure = replies.fault(part).map(|fault| fault.reason);
            if (entry.verb, reply.status) == (Verb::Get, Status::Done) {
                entry.seen = Some(writer_of(reply.data).expect("nobody wrote this value"));
            }
            if matches!(self.kind, Kind::Calm | Kind::NoFaults) {
                assert_eq!(replies.fault(part), None, "a failure with no fault: {entry:?}");
            }
            if self.kind == Kind::Calm && self.has_worker && !entry.no_reply {
                assert!(
                    (reply.status, reply.data) == (status, &data),
                    "run out of order: {entry:?}"
                );
            }
        }
    }

    /// First every call must end, whatever the servers do. Then they all return, and are in use
    /// within a second, or with no worker, at the first call after that.
    fn recover(&mut self) {
        for seconds in 0.. {
            assert!(seconds < 60, "a call does not end");
            if self.flights.is_empty() {
                break;
            }
            self.world.wait(SECOND);
            self.take_news();
        }
        (0..SERVERS).for_each(|server| self.world.set_mode(server, Mode::Up));
        let router = self.cluster.router().clone();
        self.world.wait(SECOND + router.settings().dead_time);
        // A server's return turns the copies on its stand-ins into hints, for the call after.
        for _ in 0..if self.has_worker { 0 } else { 2 } {
            self.start_call(0, Verb::Get);
            self.world.obey(0);
            self.world.wait(SECOND);
            self.take_news();
        }
        self.take_news();

        for health in router.members().into_iter().filter_map(|id| router.health(id)) {
            assert!(health.up && health.hints == 0, "left unrepaired: {health:?}");
            for value in self.world.servers[index_of(&health.name)].data.values() {
                self.ledger.check_fresh(writer_of(value).expect("nobody wrote this value"), None);
            }
        }
        assert!(self.flights.is_empty() && self.world.drivers.iter().all(|d| !d.engine.is_busy()));
        self.world.drivers[0].engine.close();
        self.world.obey(0);
        assert_eq!(self.world.open_connections(), 0, "a connection has leaked");
        self.take_news();
    }
}

fn index_of(name: &str) -> usize {
    name[1..].parse().unwrap()
}
