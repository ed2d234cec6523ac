//! PHP's sessions, as its handlers `memcached`, `memcache` and `redis` keep them.
//!
//! A [`Site`] is what PHP's own settings say. [`Sessions`] adds its servers' health, and makes each
//! [`Request`] a task for an [engine](crate::engine). Keys, placement, copies, locks and expiry are
//! all decided here.
//!
//! ```
//! use std::time::Duration;
//!
//! use anyring_cache::engine::{Engine, Item, Options, Order, Status};
//! use anyring_cache::sessions::{Request, Sessions, Site};
//!
//! let site = Site::new("memcached", "127.0.0.1:11211", None, &[])?;
//! let sessions = Sessions::new(site, None, Options::default())?;
//! let (mut engine, now) = (Engine::new(sessions.cluster()), Duration::ZERO);
//! engine.spawn(sessions.task(Request::Get, [Item::key(b"4ca7d3")]), now);
//! while let Some(order) = engine.next(now) {
//!     match order {
//!         Order::Open { connection, .. } => engine.opened(connection),
//!         Order::Write { connection, bytes } => {
//!             assert_eq!(bytes, b"get memc.sess.key.4ca7d3\r\n");
//!             engine.received(connection, b"END\r\n");
//!         }
//!         Order::Done { replies, .. } => assert_eq!(replies.reply(0).status, Status::Missing),
//!         _ => {}
//!     }
//! }
//! # Ok::<(), anyring_core::Error>(())
//! ```

// Each uses only those above it.
mod commands;
mod ini;
mod lifetime;
mod placement;
mod save_path;

mod frameworks;
mod id;

mod handler;
mod site;

mod link;
mod lock;

mod aliases;
mod survey;

mod moving;
mod restore;

mod access;
mod tickets;

mod requests;

mod migration;

use std::sync::Arc;
use std::time::Duration;

use anyring_core::{Error, Result, Ring};
pub use handler::{COPY_SETTINGS, RING_SETTINGS, USE_SETTINGS};
use link::{Link, SiteState};
pub use migration::Pass;
pub use requests::Request;
pub use site::{Belonging, Site};
use tickets::Tickets;

use crate::engine::{Batch, Cluster, Item, Options, Reply, Task, join};
use crate::values::Stored;
use crate::{Protocol, Router, Settings};

/// One PHP site's sessions, and the health of their servers. Clones share them.
#[derive(Clone)]
pub struct Sessions {
    shared: Arc<SiteState>,
    tickets: Arc<Tickets>,
    cluster: Cluster,
}

impl Sessions {
    /// `timeout` is how long to wait for a connection or a reply. A login in the site's settings
    /// counts in place of one in `options`.
    pub fn new(site: Site, timeout: Option<Duration>, mut options: Options) -> Result<Self> {
        if timeout.is_some_and(|timeout| timeout.is_zero()) {
            return Err(Error::invalid("`timeout` must be above 0"));
        }
        let mut protocol = site.handler.protocol;
        if let Some(login) = &site.handler.sasl {
            (protocol, options.login) = (Protocol::MemcachedBinary, Some(login.clone()));
        }
        // The router only keeps the servers' health, so any scheme would do.
        let ring = Ring::new(site.names(), "libmemcached-modula")?;
        let settings = Settings { protocol, timeout, failover: Some(false), ..Settings::default() };
        let cluster = Cluster::new(Router::new(&ring, settings)?, options)?;
        for (id, entry) in (0..).zip(&site.servers) {
            cluster.set_access(id, entry.has_tls, entry.login(), entry.database)?;
        }
        cluster.router().show_as_previous(site.previous_servers());
        let shared = Arc::new(SiteState::new(site));
        let kept = shared.clone();
        cluster.restore_with(Arc::new(move |port, server, keys| {
            let link = Link { shared: kept.clone(), port };
            Box::pin(async move { restore::restore(&link, server, &keys).await })
        }));
        Ok(Self { shared, tickets: Arc::default(), cluster })
    }

    /// What PHP's settings say.
    pub fn site(&self) -> &Site {
        &self.shared.site
    }

    /// The servers of both paths, for the engines that run its tasks. Make no other calls on it.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// Makes the request for each item, side by side, and ends with a reply for each. An item's
    /// key is a session's id, its value and flags are the session, and its number is a *ticket*:
    /// any number that is not in use, under which locks are kept from one request to the next.
    pub fn task<'i>(&self, request: Request, items: impl IntoIterator<Item = Item<'i>>) -> Task {
        let own = |Item { key, value, flags, number }: Item| {
            (key.to_vec(), Stored { data: value.into(), flags }, number)
        };
        let items = Vec::from_iter(items.into_iter().map(own));
        let (shared, tickets) = (self.shared.clone(), self.tickets.clone());
        Box::new(move |port| {
            Box::pin(async move {
                let link = Link { shared, port };
                let run = |(id, stored, ticket)| request.run(&link, id, stored, tickets.at(ticket));
                let mut replies = Batch::default();
                for answer in join(items.into_iter().map(run)).await {
                    replies.push_reply(match &answer {
                        Ok((status, Stored { data, flags })) => {
                            Ok(Reply { status: *status, data, flags: *flags, number: 0 })
                        }
                        Err(fault) => Err(fault.clone()),
                    });
                }
                replies
            })
        })
    }

    /// Takes each id through a pass of a migration, side by side, and ends with a reply for each.
    pub fn migrate(&self, pass: Pass, ids: Vec<Vec<u8>>) -> Task {
        let shared = self.shared.clone();
        Box::new(move |port| {
            Box::pin(async move {
                let (link, mut replies) = (Link { shared, port }, Batch::default());
                let each = Vec::from_iter(ids.iter().map(|id| pass.run(&link, id)));
                for status in join(each).await {
                    replies.push_reply(status.map(|status| Reply::of(status, b"")));
                }
                replies
            })
        })
    }
}
