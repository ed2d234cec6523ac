//! A client that threads share. Each call borrows a driver, and drivers share idle connections.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyring_cache::engine::{self, Batch, Change, Cluster, Command, Engine, Item, Task};
use anyring_cache::metrics::{self, HotKey, Metrics};
use anyring_cache::{Health, Router, Settings};
use anyring_core::Ring;

use crate::driver::{Driver, Sockets};
use crate::tls::Choice;
use crate::worker::Worker;
use crate::{Result, Tls, Wait, now};

/// Each has a buffer, so those of a burst of threads are not all kept.
const MOST_IDLE_DRIVERS: usize = 64;

/// A client's settings. The default of each is safe.
#[derive(Default)]
pub struct Options {
    /// The prefix, the timeout, failover and the like.
    pub settings: Settings,
    /// The login, and how long connections are kept.
    pub connections: engine::Options,
    /// Every connection has TLS if this is set.
    pub tls: Option<Tls>,
    /// Use `tls` only for the servers whose names or settings ask for it.
    pub tls_only_where_asked: bool,
    /// Start no thread to watch a server that is down. Calls then look for its return.
    pub no_thread: bool,
    /// For an interpreter that has a lock or signals of its own.
    pub wait: Option<Box<Wait>>,
}

/// A blocking memcached client. Threads may share it, and a forked process opens its own
/// connections.
pub struct Client {
    cluster: Cluster,
    tls: Choice,
    has_thread: bool,
    wait: Option<Box<Wait>>,
    process: Mutex<Process>,
}

/// What a forked child cannot use.
struct Process {
    id: u32,
    /// The drivers' engines are its siblings.
    first: Engine,
    sockets: Arc<Sockets>,
    #[allow(clippy::vec_box, reason = "a driver is large, and moves with every call")]
    idle: Vec<Box<Driver>>,
    worker: Option<Worker>,
}

impl Process {
    fn new(cluster: &Cluster, tls: &Choice) -> Self {
        let (first, sockets) = (Engine::new(cluster), Sockets::new(tls.clone()));
        Self { id: std::process::id(), first, sockets, idle: Vec::new(), worker: None }
    }
}

impl Client {
    /// A client of the ring's nodes. It connects to each when it first needs it.
    pub fn new(ring: &Ring, options: Options) -> Result<Self> {
        Self::with_router(Router::new(ring, options.settings.clone())?, options)
    }

    /// The same for a router of one's own, whose settings count in place of those in `options`.
    pub fn with_router(router: Router, options: Options) -> Result<Self> {
        Self::with_cluster(Cluster::new(router, options.connections.clone())?, options)
    }

    /// The same for a cluster, whose options count in place of `options.connections` too.
    pub fn with_cluster(cluster: Cluster, options: Options) -> Result<Self> {
        let config = options.tls.as_ref().map(Tls::load).transpose()?;
        let tls = Choice { is_for_all: config.is_some() && !options.tls_only_where_asked, config };
        let process = Mutex::new(Process::new(&cluster, &tls));
        Ok(Self { cluster, tls, has_thread: !options.no_thread, wait: options.wait, process })
    }

    /// Runs a command for all the items at once, and puts a reply for each in `replies`.
    ///
    /// An item that fails does not fail the call: its reply says so. See [`crate::Error::check`].
    #[inline]
    pub fn run<'i>(
        &self,
        command: Command,
        items: impl IntoIterator<Item = Item<'i>>,
        replies: &mut Batch,
    ) -> Result<()> {
        self.drive(replies, |engine| engine.submit(command, items, now()).map(drop))
    }

    /// Runs a task, such as a request for a session, and puts what it ends with in `replies`.
    pub fn run_task(&self, task: Task, replies: &mut Batch) -> Result<()> {
        self.drive(replies, |engine| {
            engine.spawn(task, now());
            Ok(())
        })
    }

    /// Changes the servers, at once for every thread. Values may still lie where `previous` puts them.
    pub fn set_servers(&self, ring: &Ring, previous: Option<&Ring>) -> Result<()> {
        self.cluster().set_servers(ring, previous, now())?;
        self.refresh()
    }

    /// Follows what the router has been told directly.
    pub fn refresh(&self) -> Result<()> {
        self.order(|engine| engine.tick(now()))
    }

    /// Looks now for the return of each server that is down, and delivers all hints.
    pub fn repair(&self) -> Result<()> {
        self.order(|engine| engine.repair(now()))
    }

    /// Closes the connections, each once it is idle. A later call opens others.
    pub fn close(&self) -> Result<()> {
        self.order(Engine::close)
    }

    /// The ring in use, in which the servers that have been failed over are down.
    pub fn ring(&self) -> Ring {
        self.cluster.router().ring()
    }

    /// How each server stands.
    pub fn health(&self) -> Vec<Health> {
        let router = self.cluster.router();
        router.members().into_iter().filter_map(|server| router.health(server)).collect()
    }

    /// The counts and the latency of each server's calls in this process.
    pub fn metrics(&self) -> Vec<Metrics> {
        self.notice_fork();
        self.cluster.router().metrics()
    }

    /// Up to so many of the keys that recent calls have had most often, the hottest first.
    pub fn hot_keys(&self, count: usize) -> Vec<HotKey> {
        self.notice_fork();
        self.cluster.router().hot_keys(count)
    }

    /// The metrics in Prometheus's text format, with these labels beside `server`.
    pub fn prometheus(&self, labels: &[(&str, &str)]) -> Result<String> {
        Ok(metrics::prometheus(&self.metrics(), labels)?)
    }

    /// The oldest time that a server went or returned, of those that nobody has taken.
    pub fn next_change(&self) -> Option<Change> {
        self.cluster.next_change()
    }

    /// Its servers, for an engine with another driver.
    #[inline]
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// Lets go of a parent process's connections and repairs, if this is a child. Every call does so.
    pub fn notice_fork(&self) {
        drop(self.process());
    }

    fn order(&self, order: impl FnOnce(&mut Engine)) -> Result<()> {
        self.drive(&mut Batch::default(), |engine| {
            order(engine);
            Ok(())
        })
    }

    #[inline]
    fn drive(
        &self,
        replies: &mut Batch,
        begin: impl FnOnce(&mut Engine) -> anyring_core::Result<()>,
    ) -> Result<()> {
        let mut process = self.process();
        let mut driver = process.idle.pop().unwrap_or_else(|| {
            Box::new(Driver::new(process.first.sibling(), process.sockets.clone()))
        });
        let id = process.id;
        drop(process);

        let begun = begin(&mut driver.engine);
        let finished = driver.finish(replies, &mut |block| match &self.wait {
            Some(wait) => wait(block),
            None => {
                block();
                true
            }
        });
        // One that was cut short goes with its sockets, so that no later call gets its replies.
        let driver = finished.is_ok().then_some(driver);

        let mut process = self.lock();
        if process.id == id && process.idle.len() < MOST_IDLE_DRIVERS {
            process.idle.extend(driver);
        }
        let is_wanted = self.has_thread && self.cluster.needs_repair();
        if is_wanted && !process.worker.as_ref().is_some_and(Worker::is_running) {
            let fresh = Worker::start(self.cluster.clone(), Sockets::new(self.tls.clone()));
            if let Some(last) = std::mem::replace(&mut process.worker, fresh) {
                last.dismiss();
            }
        }
        finished.and(begun.map_err(Into::into))
    }

    #[inline]
    fn process(&self) -> MutexGuard<'_, Process> {
        let mut process = self.lock();
        if process.id != std::process::id() {
            // Its thread is not in this process.
            std::mem::forget(process.worker.take());
            *process = Process::new(&self.cluster, &self.tls);
            self.cluster.forked(now());
        }
        process
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'_, Process> {
        self.process.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if let Some(worker) = self.process().worker.take() {
            worker.dismiss();
        }
    }
}
