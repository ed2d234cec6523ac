//! The engine under every memcached client: calls become bytes for each connection, and bytes
//! become replies. It has no socket and no clock.
//!
//! A *driver* has those. It [submits](Engine::submit) calls, carries out each [`Order`], and says
//! what its sockets do. Pipelining, timeouts, logins, probes, hints and moving keys all happen
//! behind that.
//!
//! ```
//! use std::time::Duration;
//!
//! use anyring_cache::engine::{Cluster, Engine, Item, Options, Order, Verb};
//! use anyring_cache::{Router, Settings};
//! use anyring_core::Ring;
//!
//! let router = Router::new(&Ring::new(["127.0.0.1:11211"], "ketama")?, Settings::default())?;
//! let (mut engine, now) = (Engine::new(&Cluster::new(router, Options::default())?), Duration::ZERO);
//! engine.submit(Verb::Get.into(), [Item::key(b"a")], now)?;
//! engine.submit(Verb::Get.into(), [Item::key(b"b")], now)?;
//!
//! let mut values = Vec::new();
//! while let Some(order) = engine.next(now) {
//!     match order {
//!         Order::Open { connection, .. } => engine.opened(connection),
//!         Order::Write { connection, bytes } => {
//!             assert_eq!(bytes, b"get a b\r\n");
//!             engine.received(connection, b"VALUE b 0 1\r\n2\r\nEND\r\n");
//!         }
//!         Order::Done { replies, .. } => values.push(replies.reply(0).data.to_vec()),
//!         _ => {}
//!     }
//! }
//! assert_eq!(values, [&b""[..], b"2"]);
//! # Ok::<(), anyring_core::Error>(())
//! ```
//!
//! Every `now` is the time since 1970, by a clock that never runs back. memcached's expiries count
//! from then.

mod batch;
mod calls;
mod cause;
mod cluster;
mod connection;
mod network;
mod pipeline;
mod pool;
mod port;
mod primitives;
pub(crate) mod protocol;
mod route;
mod slots;
mod tasks;
mod trip;
mod turns;

use std::sync::Arc;
use std::time::Duration;

use anyring_core::Result;
pub use batch::{Batch, Command, Fault, Item, Reply, Status, Verb};
use calls::Calls;
pub use cause::{Cause, CauseKind};
pub use cluster::{Change, Cluster, Endpoint, Options};
use network::{Io, Network};
pub use port::{Port, Restore, Task, Work, join};
pub use protocol::login::Login;
pub use protocol::resp;

/// A worker looks for new repairs at least this often.
const REPAIR_WATCH: Duration = Duration::from_millis(100);

/// Its keys are our own numbers. A fixed order lets a simulation be run again from its seed.
type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;

/// Stands for one call of an engine until it is done. Small numbers are used again.
pub type CallId = u32;

/// Stands for one connection, among those of an engine and its siblings.
pub type ConnectionId = u32;

/// What a driver must do. An order for a connection that it no longer has needs nothing done.
#[derive(Debug)]
#[allow(missing_docs, reason = "each order says what its fields are")]
pub enum Order<'a> {
    /// Begin to connect, and then say that it [opened](Engine::opened) or [failed](Engine::failed).
    /// From then on, pass on all that is [received](Engine::received).
    Open { connection: ConnectionId, endpoint: &'a Endpoint },
    /// The connection has lain unused, and a command that must run once comes next. If the socket
    /// has anything to read, or has ended, say so before taking the next order.
    Check { connection: ConnectionId },
    /// Write these bytes. If some must wait, keep them and say that it has [stalled](Engine::stalled).
    Write { connection: ConnectionId, bytes: &'a [u8] },
    /// Close the connection, and say no more of it.
    Close { connection: ConnectionId },
    /// Call [`Engine::tick`] after this time, in place of any tick that was asked for before.
    Wake { delay: Duration },
    /// A call has ended. Its replies may be taken, or left for the engine to use again.
    Done { call: CallId, replies: &'a mut Batch },
}

/// The calls and connections of one thread or event loop.
///
/// Dropping it gives up its calls. Its driver must then close its [connections](Self::connections).
pub struct Engine {
    calls: Calls,
    is_worker: bool,
    /// The tick that the driver was last told of.
    promised_tick: Option<Duration>,
    replies: Batch,
}

impl Engine {
    /// An engine with no connections.
    pub fn new(cluster: &Cluster) -> Self {
        Self::on(Network::new(cluster.clone(), Arc::default()))
    }

    /// The same, but it also runs the cluster's repairs. Tick it once to begin.
    pub fn worker(cluster: &Cluster) -> Self {
        Self { is_worker: true, ..Self::new(cluster) }
    }

    /// An engine for another thread, which takes up the connections that this one or any other of
    /// its siblings has [parked](Self::park).
    pub fn sibling(&self) -> Self {
        let network = &self.calls.network;
        Self::on(Network::new(network.cluster.clone(), network.pool.clone()))
    }

    fn on(network: Network) -> Self {
        let calls = Calls::new(network);
        Self { calls, is_worker: false, promised_tick: None, replies: Batch::default() }
    }

    /// Makes a call. If anything in it is refused, nothing is sent.
    ///
    /// Calls that are made before the next [order](Self::next) is taken leave together. A command
    /// that goes to every server takes at most one item.
    #[inline]
    pub fn submit<'i>(
        &mut self,
        command: Command,
        items: impl IntoIterator<Item = Item<'i>>,
        now: Duration,
    ) -> Result<CallId> {
        self.calls.network.now = now;
        self.calls.submit(command, items)
    }

    /// Makes a call of many steps.
    pub fn spawn(&mut self, task: Task, now: Duration) -> CallId {
        self.calls.network.now = now;
        self.calls.spawn(task)
    }

    /// The next order. Take them all after anything else that is said to the engine.
    #[inline]
    pub fn next(&mut self, now: Duration) -> Option<Order<'_>> {
        self.calls.network.now = now;
        let io = loop {
            self.calls.work();
            if let Some(call) = self.calls.ended.pop_front() {
                self.calls.take(call, &mut self.replies);
                return Some(Order::Done { call, replies: &mut self.replies });
            }
            match self.calls.network.next_io() {
                Some(io) => break io,
                None if self.calls.network.traffic.arrivals.is_empty() => return self.next_wake(),
                None => {}
            }
        };
        let network = &self.calls.network;
        Some(match io {
            Io::Open(connection) => {
                Order::Open { connection, endpoint: &network.connection(connection)?.endpoint }
            }
            Io::Check(connection) => Order::Check { connection },
            Io::Write(connection, chunk) => {
                Order::Write { connection, bytes: &network.connection(connection)?.output()[chunk] }
            }
            Io::Close(connection) => Order::Close { connection },
        })
    }

    #[inline]
    fn next_wake(&mut self) -> Option<Order<'static>> {
        debug_assert!(self.is_busy() || self.calls.is_empty(), "a slot has leaked");
        let network = &mut self.calls.network;
        if self.is_worker && network.cluster.needs_repair() {
            let watch = network.now + REPAIR_WATCH;
            network.tick_by(network.cluster.next_repair().map_or(watch, |due| due.min(watch)));
        }
        let time = network.next_tick.filter(|&time| Some(time) != self.promised_tick)?;
        self.promised_tick = Some(time);
        Some(Order::Wake { delay: time.saturating_sub(network.now) })
    }

    /// The connection is open, and its TLS handshake, if any, is over.
    pub fn opened(&mut self, connection: ConnectionId) {
        self.calls.network.update(connection, |connection, _| {
            connection.opened();
            Ok(())
        });
    }

    /// These bytes came. None at all means that the server has closed the connection.
    #[inline]
    pub fn received(&mut self, connection: ConnectionId, bytes: &[u8]) {
        self.calls.network.update(connection, |connection, traffic| match bytes {
            [] => Err(Cause::closed()),
            _ => connection.receive(bytes, traffic),
        });
    }

    /// The socket can take no more for now, or else it has taken all that had to wait.
    pub fn stalled(&mut self, connection: ConnectionId, is_stalled: bool) {
        self.calls.network.update(connection, |connection, _| {
            if !is_stalled || connection.is_idle() {
                connection.progress();
            }
            connection.is_stalled = is_stalled;
            Ok(())
        });
    }

    /// Connecting, reading or writing failed.
    pub fn failed(&mut self, connection: ConnectionId, cause: Cause) {
        self.calls.network.fail(connection, cause);
    }

    /// Lets time pass. Call it as [`Order::Wake`] asks, after passing on all that the sockets have,
    /// and after the router has been told something directly.
    pub fn tick(&mut self, now: Duration) {
        (self.calls.network.now, self.promised_tick) = (now, None);
        self.calls.network.tick();
        self.calls.refresh();
        self.calls.send_delayed();
        if self.is_worker {
            self.calls.start_repairs();
        }
    }

    /// Whether any call, repair or write is under way. A blocking driver runs until none is.
    #[inline]
    pub fn is_busy(&self) -> bool {
        self.calls.is_working() || !self.calls.network.is_idle()
    }

    /// The connections to close if it is dropped now. Some it may have taken from its siblings, and
    /// given no order for yet.
    pub fn connections(&self) -> impl Iterator<Item = ConnectionId> {
        self.calls.network.connection_ids()
    }

    /// Leaves its connections to its siblings, unless it is busy. Some may have to be closed.
    #[inline]
    pub fn park(&mut self) {
        if !self.is_busy() {
            self.promised_tick = None;
            self.calls.network.park();
        }
    }

    /// Closes its connections and its siblings', each once it is idle. A later call opens others.
    pub fn close(&mut self) {
        self.calls.network.pool.count_closing();
        self.calls.network.retire(|_| true);
    }

    /// Runs every repair now, due or not.
    pub fn repair(&mut self, now: Duration) {
        self.calls.network.now = now;
        self.calls.refresh();
        self.calls.repair_all();
    }
}
