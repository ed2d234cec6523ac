//! The drivers of some engines, and the connections between them and the servers.

use std::collections::BTreeMap;
use std::mem::take;
use std::time::Duration;

use anyring_cache::engine::{Batch, CallId, Cause, CauseKind, ConnectionId, Engine, Order};
use fastrand::Rng;

use crate::limits::counted;
use crate::servers::{self, Fate, Mode, Request, Server};

/// A socket takes no more once it holds so many bytes.
const BUFFERED: usize = 1 << 16;

pub struct Driver {
    pub engine: Engine,
    /// Whether it parks its connections after each call, as a thread does.
    pub is_blocking: bool,
    wake: Option<Duration>,
}

#[derive(Default)]
struct Link {
    server: usize,
    /// None while it is parked, when nobody watches it.
    driver: Option<usize>,
    is_open: bool,
    is_stalled: bool,
    is_logged_in: bool,
    /// The server has hung up, or has been cut off.
    is_broken: bool,
    requests: Vec<u8>,
    replies: Vec<u8>,
}

/// What the history must judge.
pub enum News {
    Ended { driver: usize, call: CallId, replies: Batch },
    Left { request: Request, has_run: bool },
}

pub struct World {
    pub rng: Rng,
    pub now: Duration,
    /// Each is named `s` and its index.
    pub servers: Vec<Server>,
    pub drivers: Vec<Driver>,
    pub news: Vec<News>,
    /// The most bytes to give an engine at once, but for large values.
    pub piece: usize,
    links: BTreeMap<ConnectionId, Link>,
    /// Those that the client closed while their server was frozen.
    backlog: Vec<Link>,
}

impl World {
    pub fn new(rng: Rng, servers: usize) -> Self {
        let servers = (0..servers).map(|_| Server::default()).collect();
        let (drivers, news, links, backlog) = Default::default();
        let now = Duration::from_secs(1 << 30);
        Self { rng, now, servers, drivers, news, piece: usize::MAX, links, backlog }
    }

    pub fn add_driver(&mut self, engine: Engine, is_blocking: bool) {
        self.drivers.push(Driver { engine, is_blocking, wake: None });
    }

    pub fn open_connections(&self) -> usize {
        self.links.len()
    }

    /// Carries out all of an engine's orders.
    pub fn obey(&mut self, driver: usize) {
        self.take_orders(driver);
        let Driver { engine, is_blocking, wake } = &mut self.drivers[driver];
        assert!(wake.is_some() || !engine.is_busy(), "a busy engine asks for no tick");
        if *is_blocking && !engine.is_busy() {
            let own = self.links.values_mut().filter(|link| link.driver == Some(driver));
            own.for_each(|link| link.driver = None);
            *wake = None;
            engine.park();
            self.take_orders(driver);
        }
    }

    fn take_orders(&mut self, driver: usize) {
        loop {
            let (engine, now) = (&mut self.drivers[driver].engine, self.now);
            let Some(order) = counted(move || Engine::next(engine, now)) else { return };
            match order {
                Order::Open { connection, endpoint } => {
                    let (server, driver) = (endpoint.host[1..].parse().unwrap(), Some(driver));
                    let link = Link { server, driver, ..Link::default() };
                    assert!(self.links.insert(connection, link).is_none(), "opened twice");
                }
                Order::Check { connection } => {
                    self.links.get_mut(&connection).unwrap().driver = Some(driver);
                    self.deliver(connection, usize::MAX);
                }
                Order::Write { connection, bytes } => {
                    let link = self.links.get_mut(&connection).unwrap();
                    assert!(link.is_open && !link.is_stalled, "its socket can take nothing");
                    assert!(link.driver.replace(driver).is_none_or(|last| last == driver));
                    if link.is_broken && self.rng.bool() {
                        self.drivers[driver].engine.failed(connection, system("broken pipe"));
                        continue;
                    }
                    link.requests.extend_from_slice(bytes);
                    if link.requests.len() > BUFFERED || self.rng.usize(..10) == 0 {
                        link.is_stalled = true;
                        self.drivers[driver].engine.stalled(connection, true);
                    }
                }
                Order::Close { connection } => self.close(connection),
                Order::Wake { delay } => self.drivers[driver].wake = Some(self.now + delay),
                Order::Done { call, replies } => {
                    self.news.push(News::Ended { driver, call, replies: take(replies) });
                }
            }
        }
    }

    /// Drops a driver's engine in the middle of a call, as an interrupt does.
    pub fn interrupt(&mut self, driver: usize) {
        let fresh = self.drivers[driver].engine.sibling();
        let engine = std::mem::replace(&mut self.drivers[driver].engine, fresh);
        self.drivers[driver].wake = None;
        let mut connections: Vec<_> = engine.connections().collect();
        connections.sort_unstable();
        connections.into_iter().for_each(|connection| self.close(connection));
    }

    /// What was on its way is lost, or arrives as soon as the server reads anything.
    fn close(&mut self, connection: ConnectionId) {
        let Some(mut link) = self.links.remove(&connection) else { return };
        link.is_broken |= self.rng.usize(..3) == 0;
        match self.servers[link.server].mode {
            Mode::Frozen if !link.is_broken => self.backlog.push(link),
            _ => read_requests(&mut link, &mut self.servers, &mut self.news),
        }
    }

    pub fn set_mode(&mut self, server: usize, mode: Mode) {
        self.servers[server].mode = mode;
        if mode == Mode::Dead {
            self.reset(server);
        }
        for mut link in
            self.backlog.extract_if(.., |it| it.server == server && mode != Mode::Frozen)
        {
            read_requests(&mut link, &mut self.servers, &mut self.news);
        }
    }

    /// Breaks a server's connections, with some of their replies unsent.
    pub fn reset(&mut self, server: usize) {
        let links = self.links.values_mut().filter(|link| link.is_open).chain(&mut self.backlog);
        for link in links.filter(|link| link.server == server) {
            link.is_broken = true;
            link.replies.truncate(self.rng.usize(..=link.replies.len()));
        }
    }

    /// One thing happens on one connection, if it can.
    pub fn step(&mut self) {
        let Some(&connection) = self.rng.choice(self.links.keys()) else { return };
        match self.rng.bool() {
            true => self.serve(connection),
            false => self.tell(connection),
        };
    }

    /// All happens that can without time passing.
    pub fn settle(&mut self) {
        for _ in 0..1_000_000 {
            let mut connections: Vec<_> = self.links.keys().copied().collect();
            self.rng.shuffle(&mut connections);
            if connections.into_iter().filter(|&id| self.serve(id) | self.tell(id)).count() == 0 {
                return;
            }
        }
        panic!("the connections never fall silent");
    }

    /// Time passes, in which every server that can answer does so at once.
    pub fn wait(&mut self, time: Duration) {
        let end = self.now + time;
        loop {
            self.settle();
            let wakes = self.drivers.iter().enumerate().filter_map(|(at, it)| Some((it.wake?, at)));
            let Some((wake, driver)) = wakes.min().filter(|&(wake, _)| wake <= end) else { break };
            self.now = self.now.max(wake);
            self.tick(driver);
        }
        self.now = end;
    }

    /// The process stands still between two ticks, and looks at no socket before the second.
    pub fn pause(&mut self, time: Duration) {
        (0..self.drivers.len()).for_each(|driver| self.tick(driver));
        self.now += time;
        for connection in self.links.keys().copied().collect::<Vec<_>>() {
            self.serve(connection);
        }
        (0..self.drivers.len()).for_each(|driver| self.tick(driver));
        self.settle();
    }

    pub fn tick(&mut self, driver: usize) {
        self.drivers[driver].wake = None;
        self.drivers[driver].engine.tick(self.now);
        self.obey(driver);
    }

    /// The server reads what has come. Gives whether that was anything.
    fn serve(&mut self, connection: ConnectionId) -> bool {
        let Some(link) = self.links.get_mut(&connection) else { return false };
        let before = link.requests.len();
        if !link.is_broken && self.servers[link.server].mode != Mode::Frozen {
            read_requests(link, &mut self.servers, &mut self.news);
        }
        link.requests.len() < before
    }

    /// The connection's driver hears one piece of news. Gives whether there was any.
    fn tell(&mut self, connection: ConnectionId) -> bool {
        let Some(link) = self.links.get_mut(&connection) else { return false };
        let Some(driver) = link.driver else { return false };
        let (engine, mode) = (&mut self.drivers[driver].engine, self.servers[link.server].mode);
        let can_write = link.is_stalled && mode != Mode::Frozen && !link.is_broken;
        if !link.is_open && mode == Mode::Dead {
            engine.failed(connection, system("connection refused"));
        } else if !link.is_open {
            link.is_open = true;
            engine.opened(connection);
        } else if can_write && (link.replies.is_empty() || self.rng.bool()) {
            link.is_stalled = false;
            engine.stalled(connection, false);
        } else if link.is_broken || !link.replies.is_empty() {
            let most =
                if link.replies.len() > 2000 { self.piece.max(BUFFERED) } else { self.piece };
            let count = self.rng.usize(1..=most);
            self.deliver(connection, count);
        } else {
            return false;
        }
        self.obey(driver);
        true
    }

    /// Passes on up to so many bytes, or else the connection's end.
    fn deliver(&mut self, connection: ConnectionId, most: usize) {
        let link = self.links.get_mut(&connection).unwrap();
        let count = most.min(link.replies.len());
        if count > 0 || link.is_broken {
            let engine = &mut self.drivers[link.driver.unwrap()].engine;
            counted(|| engine.received(connection, link.replies.drain(..count).as_slice()));
        }
    }
}

/// Takes all the whole commands off a link. On one that is broken they have left, but do not run.
fn read_requests(link: &mut Link, servers: &mut [Server], news: &mut Vec<News>) {
    let mut taken = 0;
    while let Some((request, length)) = servers::parse(&link.requests[taken..]) {
        taken += length;
        let fate = match link.is_broken {
            true => Fate::NotRun,
            false => {
                servers[link.server].serve(&request, &mut link.is_logged_in, &mut link.replies)
            }
        };
        link.is_broken |= fate == Fate::HungUp;
        news.push(News::Left { request, has_run: fate == Fate::Run });
    }
    link.requests.drain(..taken);
}

fn system(text: &str) -> Cause {
    Cause::new(CauseKind::System, text)
}
