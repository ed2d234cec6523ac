//! What all the engines of one client share: the router, how to reach each server, which servers
//! wait for a repair, and what there is to tell the user.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use anyring_core::{Error, Result, Ring, hide_password};

use super::{Cause, Login, Restore};
use crate::{Address, Event, Protocol, RedisEndpoint, Router, ServerId};

/// With many servers down, each is probed less often, so that all together cost little.
const PAUSE_FOR_EACH_REPAIR: Duration = Duration::from_micros(1200);
const LONGEST_PAUSE: Duration = Duration::from_millis(700);
/// A user who takes no changes must not run out of memory.
const MOST_CHANGES: usize = 4096;

/// How to reach the servers, and what to do with the connections.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// For every server that has none of its own.
    pub login: Option<Login>,
    /// The Redis database, for every server whose name gives none.
    pub database: Option<u32>,
    /// How long to wait for a connection. By default, as long as for a reply.
    pub connect_timeout: Option<Duration>,
    /// How long to wait for a reply, if not for the router's timeout, which also times its locks.
    pub reply_timeout: Option<Duration>,
    /// Whether a cause shows the first line of a reply that no server gives. That is for a person
    /// at a terminal, and not for a log.
    pub quotes_garbage: bool,
    /// How long a connection may lie unused.
    pub idle_timeout: Option<Duration>,
    /// The most unused connections to keep to one server.
    pub max_idle: Option<usize>,
    /// Whether a server that was dead is emptied when it returns.
    pub flushes_on_return: bool,
}

/// Where a server listens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// A host's name or address, or the path of a Unix socket.
    pub host: String,
    /// None for a Unix socket.
    pub port: Option<u16>,
    /// Whether its name asks for TLS. The driver's own settings may ask for it too.
    pub has_tls: bool,
    pub(super) login: Option<Login>,
    pub(super) database: Option<u32>,
}

/// A server went out of use, or is in use again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// Its node's name.
    pub name: Arc<str>,
    /// Whether it is back.
    pub is_up: bool,
    /// The same for a log, with the cause and with no password.
    pub line: String,
    /// Why it went, unless the user marked it down.
    pub cause: Option<Cause>,
}

/// What connections have found out about a server.
#[derive(Clone, Default)]
pub(super) struct Notes {
    pub cause: Option<Cause>,
    /// The protocol in which it last took our login.
    pub protocol: Option<Protocol>,
    /// How long a new connection last took to give its first reply.
    pub latency: Duration,
    /// Whether its last probe failed.
    pub is_dead: bool,
}

/// A client's servers. Clones share them.
#[derive(Clone)]
pub struct Cluster(Arc<ClusterInner>);

struct ClusterInner {
    router: Router,
    options: Options,
    state: Mutex<ClusterState>,
    restore: OnceLock<Restore>,
    // These two spare a call the lock.
    has_repairs: AtomicBool,
    has_changes: AtomicBool,
}

#[derive(Default)]
struct ClusterState {
    notes: BTreeMap<ServerId, Notes>,
    logins: BTreeMap<String, Login>,
    /// Those that their names do not give.
    endpoints: BTreeMap<ServerId, Endpoint>,
    /// When each server's next repair is due. None while an engine runs it.
    repairs: BTreeMap<ServerId, Option<Duration>>,
    changes: VecDeque<Change>,
}

impl Cluster {
    /// The router's servers. It must serve no other client, since engines take its events.
    pub fn new(router: Router, options: Options) -> Result<Self> {
        options.login.iter().try_for_each(|login| check(login, &router))?;
        let (state, restore, has_repairs, has_changes) = Default::default();
        let shared = ClusterInner { router, options, state, restore, has_repairs, has_changes };
        let cluster = Self(Arc::new(shared));
        cluster.router().members().into_iter().try_for_each(|id| cluster.endpoint(id).map(drop))?;
        Ok(cluster)
    }

    /// The ring, the members and their health.
    pub fn router(&self) -> &Router {
        &self.0.router
    }

    /// What it was made with.
    pub fn options(&self) -> &Options {
        &self.0.options
    }

    /// Changes the members, as [`Router::set_servers`] does, unless a name is no server's address.
    pub fn set_servers(&self, ring: &Ring, previous: Option<&Ring>, now: Duration) -> Result<()> {
        let mut nodes = [Some(ring), previous].into_iter().flatten().flat_map(Ring::nodes);
        nodes.try_for_each(|node| self.endpoint_of(&node.name).map(drop))?;
        self.router().set_servers(ring, previous, now)
    }

    /// Gives the server of this name a login of its own, for new connections.
    pub fn set_login(&self, name: &str, login: Login) -> Result<()> {
        check(&login, self.router())?;
        self.state().logins.insert(name.into(), login);
        Ok(())
    }

    /// Says of a server what its name does not. With no `login` it keeps the usual one.
    pub fn set_access(
        &self,
        id: ServerId,
        has_tls: bool,
        login: Option<Login>,
        database: Option<u32>,
    ) -> Result<()> {
        login.iter().try_for_each(|login| check(login, self.router()))?;
        let usual = self.endpoint(id)?;
        let endpoint = Endpoint { has_tls, login: login.or(usual.login), database, ..usual };
        self.state().endpoints.insert(id, endpoint);
        Ok(())
    }

    /// From now on hints are delivered by this, and their keys are not deleted.
    pub(crate) fn restore_with(&self, restore: Restore) {
        self.0.restore.get_or_init(|| restore);
    }

    pub(super) fn restore(&self) -> Option<&Restore> {
        self.0.restore.get()
    }

    /// Whether some server is down or has hints, so that a worker should run the repairs.
    #[inline]
    pub fn needs_repair(&self) -> bool {
        self.0.has_repairs.load(Relaxed)
    }

    /// Whether [`Self::next_change`] has something.
    #[inline]
    pub fn has_changes(&self) -> bool {
        self.0.has_changes.load(Relaxed)
    }

    /// The oldest change that nobody has taken.
    pub fn next_change(&self) -> Option<Change> {
        let mut state = self.state();
        self.0.has_changes.store(state.changes.len() > 1, Relaxed);
        state.changes.pop_front()
    }

    /// Follows what the router has been told directly, as by `set_servers` or `mark_down`.
    pub fn refresh(&self, now: Duration) {
        // The lock keeps the events in order.
        let mut state = self.state();
        while let Some(event) = self.router().next_event() {
            match event {
                Event::NeedsRepair(id) => self.schedule(&mut state, id, now),
                Event::Down(id) => self.tell(&mut state, id, false),
                Event::Up(id) => self.tell(&mut state, id, true),
            }
        }
    }

    /// Call it in a new child process, once its parent's engines are dropped or forgotten.
    pub fn forked(&self, now: Duration) {
        let mut state = self.state();
        state.changes.clear();
        state.repairs.clear();
        self.0.has_changes.store(false, Relaxed);
        self.0.has_repairs.store(false, Relaxed);
        drop(state);
        self.router().forked();
        self.refresh(now);
    }

    pub(super) fn endpoint(&self, id: ServerId) -> Result<Endpoint> {
        if let Some(endpoint) = self.state().endpoints.get(&id) {
            return Ok(endpoint.clone());
        }
        let health = self.router().health(id);
        let name = health.ok_or_else(|| Error::invalid("the server has left the pool"))?.name;
        self.endpoint_of(&name)
    }

    fn endpoint_of(&self, name: &str) -> Result<Endpoint> {
        let (options, protocol) = (self.options(), self.router().settings().protocol);
        let mut login = self.state().logins.get(name).or(options.login.as_ref()).cloned();
        let (address, has_tls, database) = if protocol == Protocol::Redis {
            let named = RedisEndpoint::parse(name)?;
            if let Some(password) = named.password {
                login.get_or_insert_default().password = password.into();
            }
            if let Some((login, username)) = login.as_mut().zip(named.username) {
                login.username = username.into();
            }
            (named.address, named.has_tls, named.database.or(options.database))
        } else {
            (Address::parse(name, protocol.default_port())?, false, None)
        };
        let (host, port) = match address {
            Address::Tcp(host, port) => (host.into(), Some(port)),
            Address::Socket(path) => (path.into(), None),
        };
        Ok(Endpoint { host, port, has_tls, login, database: database.filter(|&db| db != 0) })
    }

    pub(super) fn notes<T>(&self, id: ServerId, work: impl FnOnce(&mut Notes) -> T) -> T {
        work(self.state().notes.entry(id).or_default())
    }

    /// Drops the notes on servers that have left, given the members in order.
    pub(super) fn keep_notes(&self, members: &[ServerId]) {
        self.state().notes.retain(|id, _| members.binary_search(id).is_ok());
    }

    /// Takes the repairs that were due by this time. Each must be [ended](Self::end_repair).
    pub(super) fn take_repairs(&self, due_by: Duration) -> Vec<ServerId> {
        let mut state = self.state();
        let repairs = state.repairs.iter_mut();
        repairs.filter_map(|(&id, due)| due.take_if(|due| *due <= due_by).map(|_| id)).collect()
    }

    pub(super) fn next_repair(&self) -> Option<Duration> {
        self.state().repairs.values().flatten().min().copied()
    }

    pub(super) fn end_repair(&self, id: ServerId, now: Duration) {
        self.schedule(&mut self.state(), id, now);
    }

    fn schedule(&self, state: &mut ClusterState, id: ServerId, now: Duration) {
        let pause = LONGEST_PAUSE.min(PAUSE_FOR_EACH_REPAIR * state.repairs.len() as u32);
        match self.router().repair_delay(id) {
            Some(delay) => state.repairs.insert(id, Some(now + delay.max(pause))),
            None => state.repairs.remove(&id),
        };
        self.0.has_repairs.store(!state.repairs.is_empty(), Relaxed);
    }

    fn tell(&self, state: &mut ClusterState, id: ServerId, is_up: bool) {
        let Some(name) = self.router().health(id).map(|health| health.name) else { return };
        let notes = state.notes.entry(id).or_default();
        if is_up {
            notes.cause = None;
        }
        let cause = notes.cause.clone();
        let line = match (hide_password(&name), &cause) {
            (shown, _) if is_up => format!("{shown} is up again"),
            (shown, Some(cause)) => format!("{shown} is down: {}", cause.text),
            (shown, None) => format!("{shown} is down: marked so by the user"),
        };
        if state.changes.len() == MOST_CHANGES {
            state.changes.pop_front();
        }
        state.changes.push_back(Change { name, is_up, line, cause });
        self.0.has_changes.store(true, Relaxed);
    }

    fn state(&self) -> MutexGuard<'_, ClusterState> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// memcached's logins part the name from the password by a space or a NUL.
fn check(Login { username, password }: &Login, router: &Router) -> Result<()> {
    let is_sendable = !username.is_empty()
        && !username.iter().any(|byte| b" \0".contains(byte))
        && !password.contains(&0);
    match is_sendable || router.settings().protocol == Protocol::Redis {
        true => Ok(()),
        false => Err(Error::invalid(
            "memcached's login needs a `username` with no space or NUL, and a `password` with no NUL",
        )),
    }
}
