//! `track`: a server has the state of another, which may be in any backend.

use std::collections::{HashMap, HashSet};

use anyring_core::{Result, excerpt};

use super::Section;
use super::backend::Backend;
use super::server::Server;
use crate::error::{Place, at, bail, ensure, invalid};

/// The servers of the backends that have been needed so far.
pub struct Tracker<'a> {
    sections: &'a [Section],
    indices: HashMap<&'a str, usize>,
    servers: HashMap<usize, HashMap<String, Server>>,
    /// Whether each tracked server starts down, by its backend's index and its name.
    settled: HashMap<(usize, String), bool>,
}

impl<'a> Tracker<'a> {
    pub fn new(sections: &'a [Section]) -> Self {
        let backends = sections.iter().zip(0..).filter(|(section, _)| section.is_backend());
        let indices = backends.map(|(section, index)| (section.name(), index)).collect();
        Self { sections, indices, servers: HashMap::new(), settled: HashMap::new() }
    }

    /// Whether a server of the backend at this index starts down, or any that it follows does.
    pub fn is_down(&mut self, mut backend: usize, server: &Server) -> Result<bool> {
        let (mut server, mut followed) = (server.clone(), HashSet::new());
        let is_down = loop {
            let Some(target) = server.parameters.tracks.as_ref().filter(|_| !server.starts_down())
            else {
                break server.starts_down();
            };
            let place = at(server.line, || self.place(backend, target))?;
            if let Some(&is_down) = self.settled.get(&place) {
                break is_down;
            }
            let (index, name) = place.clone();
            let fault = |cause| {
                Place::from(server.line).blame(invalid!("`track {}` {cause}", excerpt(target)))
            };
            if !followed.insert(place) {
                return Err(fault("leads round in a circle"));
            }
            let tracked = self.servers_of(index)?.get(&name);
            (server, backend) = (tracked.ok_or_else(|| fault("names no server"))?.clone(), index);
        };
        self.settled.extend(followed.into_iter().map(|place| (place, is_down)));
        Ok(is_down)
    }

    fn place(&self, own: usize, target: &str) -> Result<(usize, String)> {
        let Some((backend, name)) = target.rsplit_once('/') else {
            return Ok((own, target.into()));
        };
        let Some(&index) = self.indices.get(backend) else {
            bail!("`track {}` names no backend of this file", excerpt(target));
        };
        ensure!(!name.is_empty(), "`track {}` names no server", excerpt(target));
        Ok((index, name.into()))
    }

    fn servers_of(&mut self, index: usize) -> Result<&HashMap<String, Server>> {
        if !self.servers.contains_key(&index) {
            // How that backend balances is of no concern.
            let backend = Backend::read(self.sections, index, Backend::bears_on_states)?;
            let named = backend.into_servers()?.into_iter().map(|each| (each.name.clone(), each));
            self.servers.insert(index, named.collect());
        }
        Ok(&self.servers[&index])
    }
}
