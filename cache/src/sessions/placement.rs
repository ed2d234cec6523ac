//! Where each handler keeps a session, its copies and its lock.

use std::borrow::Cow;
use std::slice::from_ref;

use anyring_core::Ring;

use crate::ServerId;
use crate::memcached::is_plain_key;

pub enum Placement {
    /// The prefix is not hashed, and the lock is placed by a key of its own.
    Memcached { ring: Ring, prefix: String, copies: usize, ejects: bool },
    /// Each copy has a lock beside it.
    Memcache { ring: Ring, prefix: String, copies: usize },
    /// `by_entry` tells apart the entries of one server, which may differ in database or prefix.
    Redis { ring: Ring, by_entry: Ring, prefixes: Vec<String> },
}

/// Where one session lives.
#[derive(Clone, Debug, PartialEq)]
pub struct Places {
    pub key: Vec<u8>,
    /// The servers of its copies, in the order that PHP reads them.
    pub copies: Vec<ServerId>,
    /// Servers that hold a copy when none is ejected, and do not now.
    pub homes: Vec<ServerId>,
    pub lock_key: Vec<u8>,
    /// `None` if the lock is on whichever server the session is read from.
    pub lock_server: Option<ServerId>,
}

impl Places {
    /// The servers that must get a change.
    pub fn holders(&self) -> impl Iterator<Item = ServerId> {
        self.copies.iter().chain(&self.homes).copied()
    }

    /// The servers on which PHP may take the lock.
    pub fn lock_servers(&self) -> &[ServerId] {
        if self.lock_server.is_some() { self.lock_server.as_slice() } else { &self.copies }
    }

    /// Those of its copies and its lock, each once.
    pub fn servers(&self) -> Vec<ServerId> {
        let apart = self.lock_server.filter(|server| !self.copies.contains(server));
        self.copies.iter().copied().chain(apart).collect()
    }

    pub fn renumber(&mut self, number: impl Fn(ServerId) -> ServerId) {
        let servers = self.copies.iter_mut().chain(&mut self.homes).chain(&mut self.lock_server);
        servers.for_each(|server| *server = number(*server));
    }
}

impl Placement {
    pub fn ring(&self) -> &Ring {
        let (Self::Memcached { ring, .. } | Self::Memcache { ring, .. } | Self::Redis { ring, .. }) =
            self;
        ring
    }

    pub fn prefixes(&self) -> &[String] {
        match self {
            Self::Memcached { prefix, .. } | Self::Memcache { prefix, .. } => from_ref(prefix),
            Self::Redis { prefixes, .. } => prefixes,
        }
    }

    /// The ids of which this may be the key, or the key of the lock.
    pub fn ids<'k>(&self, key: &'k [u8]) -> impl Iterator<Item = &'k [u8]> {
        let rests = self.prefixes().iter().filter_map(|prefix| key.strip_prefix(prefix.as_bytes()));
        rests.map(|rest: &'k [u8]| {
            let id = match self {
                Self::Memcached { .. } => rest.strip_prefix(b"lock."),
                Self::Memcache { .. } => rest.strip_suffix(b".lock"),
                Self::Redis { .. } => rest.strip_suffix(b"_LOCK"),
            };
            id.unwrap_or(rest)
        })
    }

    /// `None` for an id that makes the key of another session's lock, or one that memcached's text
    /// protocol cannot carry. Servers are numbered as the path's entries are.
    pub fn places(&self, id: &[u8], is_down: impl Fn(usize) -> bool) -> Option<Places> {
        let (homes, lock_server) = (Vec::new(), None);
        match self {
            Self::Memcached { .. } if id.starts_with(b"lock.") || !is_plain_key(id) => None,
            Self::Memcache { .. } if id.ends_with(b".lock") => None,
            Self::Redis { .. } if id.ends_with(b"_LOCK") => None,
            Self::Memcached { ring, prefix, copies, ejects } => {
                let mut in_use = Cow::Borrowed(ring);
                let nodes = ring.nodes().iter().enumerate();
                let down = nodes.filter(|&(index, _)| *ejects && is_down(index));
                let down: Vec<_> = down.map(|(_, node)| &node.name).collect();
                if (1..ring.nodes().len()).contains(&down.len()) {
                    in_use = ring.with_down(down).map_or(in_use, Cow::Owned);
                }
                let (mut homes, copies) =
                    (holders(ring, id, *copies), holders(&in_use, id, *copies));
                homes.retain(|home| !copies.contains(home));
                let lock = [b"lock.", id].concat();
                let lock_server = in_use.get(&lock).or(ring.get(&lock)).map(|at| at as ServerId);
                let [key, lock_key] = [id, &lock].map(|end| [prefix.as_bytes(), end].concat());
                Some(Places { key, copies, homes, lock_key, lock_server })
            }
            Self::Memcache { ring, prefix, copies } => {
                // The extension writes a control character so, in any key.
                let id =
                    Vec::from_iter(id.iter().map(|&byte| if byte > b' ' { byte } else { b'_' }));
                let key = [prefix.as_bytes(), &id].concat();
                let lock_key = [&key[..], b".lock"].concat();
                Some(Places {
                    key,
                    copies: holders(ring, &id, *copies),
                    homes,
                    lock_key,
                    lock_server,
                })
            }
            Self::Redis { by_entry, prefixes, .. } => {
                let server = by_entry.get(id).expect("it has a node, and none is down");
                let key = [prefixes[server].as_bytes(), id].concat();
                let lock_key = [&key[..], b"_LOCK"].concat();
                Some(Places { key, copies: vec![server as ServerId], homes, lock_key, lock_server })
            }
        }
    }
}

fn holders(ring: &Ring, id: &[u8], copies: usize) -> Vec<ServerId> {
    let mut room = vec![0; copies.min(ring.nodes().len())];
    ring.replicas(id, &mut room).to_vec()
}
