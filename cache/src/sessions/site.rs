//! A site's settings: its handler, the path in use, and the path that it is leaving.

use anyring_core::{Error, Result, Ring};

use super::handler::{Handler, HandlerKind, MAX_MEMCACHED_KEY};
use super::id;
use super::ini::{Ini, unquoted};
use super::placement::{Placement, Places};
use super::save_path::PathEntry;
use crate::values::Codec;
use crate::{OWN_PREFIX, Protocol, ServerId};

/// Where a PHP site keeps its sessions, and how.
pub struct Site {
    pub(super) handler: Handler,
    /// Those of both paths, each once. A server's number is its position here.
    pub(super) servers: Vec<PathEntry>,
    path: Path,
    previous: Option<Path>,
}

struct Path {
    placement: Placement,
    /// The server behind each of its entries.
    servers: Vec<ServerId>,
}

/// Where one session may be.
#[derive(Debug, PartialEq)]
pub(super) struct Whereabouts {
    pub places: Places,
    /// Only if the previous path gives others, and so the session is *moving*.
    pub previous: Option<Places>,
}

/// A stored key that is, by its name and its server, one of a site's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Belonging {
    /// The session's id.
    pub id: Vec<u8>,
    /// Whether the key is that session's lock, which is never moved.
    pub is_lock: bool,
    /// Whether the path in use keeps the key on this server.
    pub is_in_place: bool,
    /// Whether the previous path does. If neither does, it is a leftover that nobody reads.
    pub is_in_previous_place: bool,
    /// The servers of the session's copies under the path in use.
    pub places: Vec<ServerId>,
    /// The same under the previous path.
    pub previous_places: Vec<ServerId>,
}

impl Site {
    /// Takes `session.save_handler`, `session.save_path`, the path that is being left, and any
    /// other ini settings by their full names. An empty `previous` is none.
    pub fn new(
        save_handler: &str,
        save_path: &str,
        previous: Option<&str>,
        ini: &[(&str, &str)],
    ) -> Result<Self> {
        let (kind, ini, mut servers) =
            (HandlerKind::named(save_handler)?, Ini::new(ini), Vec::new());
        let entries = kind.entries(kind.path_in_use(unquoted(save_path), &ini)?)?;
        let handler = Handler::new(kind, &entries, &ini)?;
        let path = Path::new(kind.placement(&entries, &ini)?, entries, &mut servers);
        let read_previous = |text| {
            let entries = kind.entries(text)?;
            Ok(Path::new(kind.placement(&entries, &ini)?, entries, &mut servers))
        };
        let previous = previous.map(unquoted).filter(|text| !text.is_empty()).map(read_previous);
        let previous = previous.transpose().map_err(|error: Error| {
            Error::invalid(error.to_string().replace("session.save_path", "the previous path"))
        })?;
        Ok(Self { handler, servers, path, previous })
    }

    /// Reads the bytes that requests give, and writes those that they take.
    pub fn codec(&self) -> &Codec {
        &self.handler.codec
    }

    /// The ring that places ids under the path in use.
    pub fn ring(&self) -> &Ring {
        self.path.placement.ring()
    }

    /// Whether the ring would move a down server's ids, but the handler is set never to eject one.
    pub fn never_ejects(&self) -> bool {
        matches!(self.path.placement, Placement::Memcached { ejects: false, .. })
    }

    /// The servers' names, by their numbers: `host:port`, or a socket's path. Redis's entries that
    /// differ only in their database or login are told apart by a query.
    pub fn names(&self) -> Vec<String> {
        let name = |(at, entry): (usize, &PathEntry)| match self.servers[..at]
            .iter()
            .any(|earlier| earlier.name == entry.name)
        {
            true => format!("{}?entry={}", entry.name, at + 1),
            false => entry.name.clone(),
        };
        self.servers.iter().enumerate().map(name).collect()
    }

    /// Whether a path asks for TLS with some server.
    pub fn has_tls(&self) -> bool {
        self.servers.iter().any(|entry| entry.has_tls)
    }

    /// Whether its keys have no prefix, so that any key may seem to be a session's.
    pub fn has_bare_keys(&self) -> bool {
        self.paths().any(|path| path.placement.prefixes().iter().any(String::is_empty))
    }

    /// What a key that was found on this server is to the site, with every server taken to be up.
    pub fn belonging(&self, server: ServerId, key: &[u8]) -> Option<Belonging> {
        let mut ids = self.paths().flat_map(|path| path.placement.ids(key));
        ids.find_map(|id| {
            let Whereabouts { places, previous } = self.whereabouts(id, |_| false)?;
            let previous = previous.unwrap_or_else(|| places.clone());
            let is_lock = [&places, &previous].iter().any(|it| it.lock_key == key);
            let is_in = |it: &Places| match is_lock {
                true => it.lock_key == key && it.lock_servers().contains(&server),
                false => it.key == key && it.copies.contains(&server),
            };
            (is_lock || places.key == key || previous.key == key).then(|| Belonging {
                id: id.into(),
                is_lock,
                is_in_place: is_in(&places),
                is_in_previous_place: is_in(&previous),
                places: places.copies.clone(),
                previous_places: previous.copies.clone(),
            })
        })
    }

    /// `None` for an id that can name no session. It comes from a cookie, so it is never trusted.
    /// With no prefix it could name one of the locks or marks of a cache on the same servers.
    pub(super) fn whereabouts(
        &self,
        id: &[u8],
        is_down: impl Fn(ServerId) -> bool,
    ) -> Option<Whereabouts> {
        let is_free = |it: &Places| !it.key.starts_with(OWN_PREFIX.as_bytes());
        let places =
            self.path.places(id, &is_down).filter(|it| id::is_allowed(id) && is_free(it))?;
        let previous = self.previous.as_ref().and_then(|path| path.places(id, &is_down));
        let is_locked = self.handler.php_locks || self.previous.is_some();
        let longest = if is_locked { &places.lock_key } else { &places.key };
        (self.handler.protocol == Protocol::Redis || longest.len() <= MAX_MEMCACHED_KEY)
            .then(|| Whereabouts { previous: previous.filter(|it| *it != places), places })
    }

    /// The servers of the previous path, if there is one.
    pub(super) fn previous_servers(&self) -> &[ServerId] {
        self.previous.as_ref().map_or(&[], |path| &path.servers)
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        [&self.path].into_iter().chain(&self.previous)
    }
}

impl Path {
    /// Adds its entries to `known`, unless they are there.
    fn new(placement: Placement, entries: Vec<PathEntry>, known: &mut Vec<PathEntry>) -> Self {
        let number = |entry: PathEntry| {
            let position = known.iter().position(|each| each.is_reached_as(&entry));
            position.unwrap_or_else(|| {
                known.push(entry);
                known.len() - 1
            }) as ServerId
        };
        Self { placement, servers: entries.into_iter().map(number).collect() }
    }

    fn places(&self, id: &[u8], is_down: &impl Fn(ServerId) -> bool) -> Option<Places> {
        let mut places = self.placement.places(id, |entry| is_down(self.servers[entry]))?;
        places.renumber(|entry| self.servers[entry as usize]);
        Some(places)
    }
}
