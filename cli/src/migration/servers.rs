//! The servers of both rings, and the way to reach them.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use anyring_cache::{Protocol, Router, ServerId};
use anyring_core::hide_password;

use super::vitals::Vitals;
use crate::error::{Failure, Result, failure};
use crate::net::{self, Connection, Logins};

pub struct Servers {
    pub router: Router,
    pub logins: Logins,
    /// The router's times count from this.
    pub epoch: Instant,
    /// For a server that has several names, the one that stands for each of the others.
    pub first_names: BTreeMap<ServerId, ServerId>,
}

impl Servers {
    pub fn new(router: Router, logins: Logins) -> Self {
        Self { router, logins, epoch: Instant::now(), first_names: BTreeMap::new() }
    }

    pub fn protocol(&self) -> Protocol {
        self.router.settings().protocol
    }

    /// Each server once, however many names it has.
    pub fn distinct(&self) -> Vec<ServerId> {
        let mut members = self.router.members();
        members.retain(|id| !self.first_names.contains_key(id));
        members
    }

    pub fn first_name(&self, id: ServerId) -> ServerId {
        self.first_names.get(&id).copied().unwrap_or(id)
    }

    /// A key's old place and its new one.
    pub fn places(&self, key: &[u8]) -> Option<[ServerId; 2]> {
        self.router.places(key).map(|(old, new)| [old, new].map(|id| self.first_name(id)))
    }

    pub fn name(&self, id: ServerId) -> Arc<str> {
        self.router.health(id).map(|health| health.name).unwrap_or_default()
    }

    /// The name without its password.
    pub fn shown(&self, id: ServerId) -> String {
        hide_password(&self.name(id)).into()
    }

    pub fn connect(&self, id: ServerId) -> io::Result<Connection> {
        self.logins.connect(&self.name(id))
    }

    pub fn vitals(&self, id: ServerId, connection: &mut Connection) -> Result<Vitals> {
        let fields = net::fields(self.protocol(), connection.renewed());
        Ok(Vitals::new(self.protocol(), &fields.map_err(|error| self.blame(id, &error))?))
    }

    pub fn blame(&self, id: ServerId, error: &io::Error) -> Failure {
        failure!("cannot use {}: {}", self.shown(id), self.logins.explain(error))
    }
}
