//! The servers of both rings, and the way to reach them.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyring_cache::{Protocol, Router, ServerId};

use crate::net::Network;

pub struct Servers {
    pub router: Router,
    pub network: Network,
    /// For a server that has several names, the one that stands for each of the others.
    pub first_names: BTreeMap<ServerId, ServerId>,
}

impl Servers {
    pub fn new(network: Network) -> Self {
        Self { router: network.router().clone(), network, first_names: BTreeMap::new() }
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
        self.network.shown(id)
    }
}
