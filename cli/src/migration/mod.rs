//! Moving keys between running servers: first find those that change place, then move them.
//!
//! What is safe to send for a key, and in which order, is decided by the cache crate's router,
//! which the clients also follow. This module only lists keys and carries out the router's steps.

mod courier;
mod mover;
mod survey;

use std::io;
use std::sync::Arc;

use anyring_cache::{Router, ServerId};
use anyring_core::hide_password;
pub use mover::{Outcome, move_all};
pub use survey::{Flow, Survey};

use crate::error::{Failure, failure};
use crate::net::{Access, Connection};

/// The servers of both rings, and the way to reach them.
pub struct Servers {
    pub router: Router,
    pub access: Access,
}

impl Servers {
    fn name(&self, id: ServerId) -> Arc<str> {
        self.router.health(id).map(|health| health.name).unwrap_or_default()
    }

    /// The name without its password.
    pub fn shown(&self, id: ServerId) -> String {
        hide_password(&self.name(id)).into()
    }

    fn connect(&self, id: ServerId) -> io::Result<Connection> {
        self.access.connect(self.router.settings().protocol, &self.name(id))
    }

    fn blame(&self, id: ServerId, error: &io::Error) -> Failure {
        failure!("cannot use {}: {}", self.shown(id), self.access.explain(error))
    }
}
