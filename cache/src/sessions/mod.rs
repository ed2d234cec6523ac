//! PHP's sessions, as its handlers `memcached`, `memcache` and `redis` keep them.
//!
//! [`Sessions`] is made from PHP's own settings. Each request is a [`Call`], which asks its
//! driver for one [`Step`] at a time: to connect, to move some bytes, or to sleep. Keys, placement,
//! copies, locks, expiry and the commands themselves are all decided here.
//!
//! ```
//! use std::time::Duration;
//!
//! use anyring_cache::sessions::{Call, Event, Request, Sessions, Step};
//!
//! let sessions = Sessions::new("memcached", "127.0.0.1:11211", &[], None)?;
//! let mut call = Call::new(&sessions, Request::Get(b"4ca7d3"), Duration::ZERO);
//! let mut resume = |event| call.resume(event, Duration::ZERO);
//! assert!(matches!(resume(Event::Ready), Step::Connect { server: 0, .. }));
//! assert_eq!(resume(Event::Opened), Step::Exchange(b"get memc.sess.key.4ca7d3\r\n".into()));
//! assert_eq!(resume(Event::Received(b"END\r\n".into())), Step::Release);
//! assert_eq!(resume(Event::Ready), Step::Done(None));
//! # Ok::<(), anyring_core::Error>(())
//! ```

mod call;
mod frameworks;
mod handler;
mod id;
mod ini;
mod lifetime;
mod link;
mod lock;
mod placement;
mod requests;
mod restore;
mod save_path;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use anyring_core::{Error, Result, Ring};
pub use call::{Call, Event, Failure, Request, Step};
use handler::Handler;
pub use handler::RING_SETTINGS;
use link::Server;
use placement::Places;

use crate::values::Codec;
use crate::{Address, Health};

/// One PHP site's sessions, and the health of their servers. Clones share them.
#[derive(Clone)]
pub struct Sessions(Arc<Shared>);

struct Shared {
    handler: Handler,
    servers: Vec<Server>,
}

impl Shared {
    /// `None` for an id that names no session.
    fn places(&self, id: &[u8]) -> Option<Places> {
        self.handler.places(id, |server| !self.servers[server].health().up)
    }
}

/// Where a server listens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Endpoint<'a> {
    /// `host:port`, or a socket's path.
    pub name: &'a str,
    /// The same, in its parts.
    pub address: Address<'a>,
    /// Whether it speaks TLS.
    pub has_tls: bool,
}

impl Sessions {
    /// Takes `session.save_handler`, `session.save_path` and any other ini settings by their full
    /// names. `timeout` is how long to wait for a connection or a reply.
    pub fn new(
        save_handler: &str,
        save_path: &str,
        ini: &[(&str, &str)],
        timeout: Option<Duration>,
    ) -> Result<Self> {
        if timeout.is_some_and(|timeout| timeout.is_zero()) {
            return Err(Error::invalid("`timeout` must be above 0"));
        }
        let (handler, entries) = Handler::new(save_handler, save_path, &ini::Ini::new(ini))?;
        let servers =
            entries.into_iter().map(|entry| Server::new(entry, handler.protocol, timeout));
        let servers = servers.collect::<Result<_>>()?;
        Ok(Self(Arc::new(Shared { handler, servers })))
    }

    /// Reads the bytes that a call gives, and writes those that it takes.
    pub fn codec(&self) -> &Codec {
        &self.0.handler.codec
    }

    /// The server that steps name by this number.
    pub fn endpoint(&self, server: usize) -> Option<Endpoint<'_>> {
        self.0.servers.get(server).map(Server::endpoint)
    }

    /// How that server stands.
    pub fn health(&self, server: usize) -> Option<Health> {
        self.0.servers.get(server).map(Server::health)
    }

    /// How many servers `session.save_path` lists. They are numbered from 0, in its order.
    pub fn server_count(&self) -> usize {
        self.0.servers.len()
    }

    /// The ring that places ids.
    pub fn ring(&self) -> &Ring {
        self.0.handler.ring()
    }

    /// Whether the ring would move a down server's ids, but the handler is set never to eject one.
    pub fn never_ejects(&self) -> bool {
        self.0.handler.never_ejects()
    }

    /// Call it in a new child process, where the threads that ran repairs are gone.
    pub fn forked(&self) {
        self.0.servers.iter().for_each(Server::forked);
    }
}
