//! Carries out an engine's orders on sockets, and waits for all of them at once.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use anyring_cache::engine::{Batch, ConnectionId, Endpoint, Engine, Order};
use foldhash::HashMap;
use rustix::event::{Timespec, poll};
use rustix::io::Errno;
use rustls::ClientConfig;

use crate::error::cause;
use crate::stream::{SOON, Stream, resolve};
use crate::{Error, Result, Tls, now, tls};

const BUFFER_BYTES: usize = 1 << 17;

/// Surrounds each wait of a call, which it is given to run. An interpreter lets go of its lock
/// here, and sees to its signals afterwards. It gives false to give the call up.
pub type Wait = dyn Fn(&mut (dyn FnMut() + Send)) -> bool + Send + Sync;

/// The same for one thread.
pub(crate) type Waiter<'a> = &'a mut dyn FnMut(&mut (dyn FnMut() + Send)) -> bool;

type Streams = HashMap<ConnectionId, Box<Stream>>;

/// What the drivers of sibling engines share.
pub(crate) struct Sockets {
    /// Whether every connection has TLS. If not, those whose names ask for it do.
    has_tls: bool,
    tls: OnceLock<anyring_core::Result<Arc<ClientConfig>>>,
    parked: Mutex<Streams>,
}

impl Sockets {
    pub fn new(choice: tls::Choice) -> Arc<Self> {
        let (has_tls, tls, parked) = (choice.is_for_all, choice.config, Mutex::default());
        Arc::new(Self { has_tls, tls: tls.map(Ok).map_or_else(OnceLock::new, Into::into), parked })
    }

    fn connect(&self, endpoint: &Endpoint, wait: Waiter) -> Result<io::Result<Stream>> {
        let mut addresses = Ok(Vec::new());
        wait(&mut || addresses = resolve(endpoint)).then_some(()).ok_or(Error::Interrupted)?;
        let session = (self.has_tls || endpoint.has_tls).then(|| {
            let config = self.tls.get_or_init(|| Tls::default().load()).clone();
            tls::session(config.map_err(io::Error::other)?, &endpoint.host)
        });
        Ok(session.transpose().and_then(|session| Stream::connect(addresses?, session)))
    }

    fn parked(&self) -> MutexGuard<'_, Streams> {
        self.parked.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One thread's engine, and the sockets that it is using. Dropping it closes those.
pub(crate) struct Driver {
    pub engine: Engine,
    sockets: Arc<Sockets>,
    streams: Streams,
    next_tick: Option<Duration>,
    buffer: Box<[u8]>,
    ready: Vec<ConnectionId>,
    /// The connections that were written to since the last wait, in order.
    asked: Vec<ConnectionId>,
    /// What one wait has read from each, one after another in the buffer.
    heard: Vec<(ConnectionId, io::Result<usize>)>,
}

impl Driver {
    pub fn new(engine: Engine, sockets: Arc<Sockets>) -> Self {
        let (streams, next_tick, ready, asked, heard) = Default::default();
        let buffer = vec![0; BUFFER_BYTES].into();
        Self { engine, sockets, streams, next_tick, buffer, ready, asked, heard }
    }

    /// Runs until the engine is not busy, and leaves its connections to its siblings.
    #[inline]
    pub fn finish(&mut self, replies: &mut Batch, wait: Waiter) -> Result<()> {
        self.obey(replies, wait)?;
        while self.engine.is_busy() {
            self.poll(wait)?;
            self.obey(replies, wait)?;
        }
        // First the sockets, since a sibling may take a connection as soon as it is parked.
        self.sockets.parked().extend(self.streams.drain());
        self.engine.park();
        self.next_tick = None;
        self.asked.clear();
        self.obey(replies, wait)
    }

    /// Carries out all the orders that there are.
    #[inline]
    pub fn obey(&mut self, replies: &mut Batch, wait: Waiter) -> Result<()> {
        let now = now();
        while let Some(order) = self.engine.next(now) {
            match order {
                Order::Open { connection, endpoint } => {
                    match self.sockets.connect(endpoint, wait)? {
                        Ok(stream) => drop(self.streams.insert(connection, Box::new(stream))),
                        Err(error) => self.engine.failed(connection, cause(&error)),
                    }
                }
                Order::Check { connection } => self.attend(connection),
                Order::Write { connection, bytes } => {
                    let Some(stream) = own(&mut self.streams, &self.sockets, connection) else {
                        continue;
                    };
                    match stream.write(bytes) {
                        Ok(()) if stream.is_stalled() => self.engine.stalled(connection, true),
                        Ok(()) => self.asked.push(connection),
                        Err(error) => self.engine.failed(connection, cause(&error)),
                    }
                }
                Order::Close { connection } => {
                    let own = self.streams.remove(&connection);
                    drop(own.or_else(|| self.sockets.parked().remove(&connection)));
                }
                Order::Wake { delay } => self.next_tick = Some(now.saturating_add(delay)),
                Order::Done { replies: ended, .. } => std::mem::swap(replies, ended),
            }
        }
        Ok(())
    }

    /// If not, [`Self::poll`] may wait for ever.
    pub fn awaits_tick(&self) -> bool {
        self.next_tick.is_some()
    }

    /// Waits for a socket or the next tick, and tells the engine what happened.
    #[inline]
    pub fn poll(&mut self, wait: Waiter) -> Result<()> {
        let timeout = self.next_tick.map(|time| time.saturating_sub(now()));
        let has_asked_all = self.asked.len() == self.streams.len() && !self.asked.is_empty();
        let can_wait = |id| self.streams.get(id).is_some_and(|stream| stream.can_wait());
        if has_asked_all && timeout > Some(4 * SOON) && self.asked.iter().all(can_wait) {
            self.read_replies(wait)?;
        } else {
            self.poll_sockets(timeout, wait)?;
        }
        self.asked.clear();
        let now = now();
        if self.next_tick.take_if(|time| *time <= now).is_some() {
            self.engine.tick(now);
        }
        Ok(())
    }

    /// Reads once from each connection that was asked. The last to be asked comes first: by the
    /// time it answers the others mostly have, so the thread sleeps once. It stops at a slow one.
    #[inline]
    fn read_replies(&mut self, wait: Waiter) -> Result<()> {
        let Self { streams, asked, heard, buffer, .. } = self;
        let mut read = || {
            let mut room = &mut buffer[..];
            while let Some(id) = asked.pop().filter(|_| !room.is_empty()) {
                let Some(read) = streams[&id].read_soon(room).transpose() else { break };
                room = &mut room[*read.as_ref().unwrap_or(&0)..];
                heard.push((id, read));
            }
        };
        wait(&mut read).then_some(()).ok_or(Error::Interrupted)?;
        let mut bytes = &self.buffer[..];
        for (id, read) in self.heard.drain(..) {
            match read {
                Ok(count) => self.engine.received(id, bytes.split_off(..count).unwrap_or_default()),
                Err(error) => self.engine.failed(id, cause(&error)),
            }
        }
        Ok(())
    }

    fn poll_sockets(&mut self, timeout: Option<Duration>, wait: Waiter) -> Result<()> {
        let timeout = timeout.and_then(|time| Timespec::try_from(time).ok());
        let mut interests: Vec<_> = self.streams.values().map(|it| it.interest()).collect();
        let mut polled = Ok(0);
        if !wait(&mut || polled = poll(&mut interests, timeout.as_ref())) {
            return Err(Error::Interrupted);
        }
        let events = self.streams.keys().zip(&interests);
        self.ready.extend(events.filter(|(_, it)| !it.revents().is_empty()).map(|(&id, _)| id));
        while let Some(connection) = self.ready.pop() {
            self.attend(connection);
        }
        if let Some(errno) = polled.err().filter(|&errno| errno != Errno::INTR) {
            self.streams.keys().for_each(|&id| self.engine.failed(id, cause(&errno.into())));
        }
        Ok(())
    }

    /// Does what can be done on a socket without waiting.
    #[inline]
    fn attend(&mut self, connection: ConnectionId) {
        let Some(stream) = own(&mut self.streams, &self.sockets, connection) else { return };
        let (was_open, was_stalled) = (stream.is_open(), stream.is_stalled());
        match stream.advance().and_then(|()| stream.read(&mut self.buffer)) {
            Err(error) => self.engine.failed(connection, cause(&error)),
            Ok(count) => {
                if !was_open && stream.is_open() {
                    self.engine.opened(connection);
                } else if was_open && was_stalled && !stream.is_stalled() {
                    self.engine.stalled(connection, false);
                }
                if let Some(count) = count {
                    self.engine.received(connection, &self.buffer[..count]);
                }
            }
        }
    }
}

impl Drop for Driver {
    /// A call that was cut short may have taken connections whose sockets are still parked.
    fn drop(&mut self) {
        for connection in self.engine.connections() {
            self.sockets.parked().remove(&connection);
        }
    }
}

/// The connection's socket, which may have been parked until now.
#[inline]
fn own<'s>(streams: &'s mut Streams, shared: &Sockets, id: ConnectionId) -> Option<&'s mut Stream> {
    use std::collections::hash_map::Entry;
    Some(match streams.entry(id) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => entry.insert(shared.parked().remove(&id)?),
    })
}
