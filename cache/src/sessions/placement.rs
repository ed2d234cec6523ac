//! Where each handler keeps a session, its copies and its lock.

use std::borrow::Cow;

use anyring_core::Ring;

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
#[derive(Debug, PartialEq)]
pub struct Places {
    pub key: Vec<u8>,
    /// The servers of its copies, in the order that PHP reads them.
    pub copies: Vec<usize>,
    /// Servers that hold a copy when none is ejected, and do not now.
    pub homes: Vec<usize>,
    pub lock_key: Vec<u8>,
    /// `None` if the lock is on whichever server the session is read from.
    pub lock_server: Option<usize>,
}

impl Placement {
    /// `None` for an id that makes the key of another session's lock, or one that memcached's text
    /// protocol cannot carry.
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
                let lock_server = in_use.get(&lock).or(ring.get(&lock));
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
                Some(Places { key, copies: vec![server], homes, lock_key, lock_server })
            }
        }
    }
}

fn holders(ring: &Ring, id: &[u8], copies: usize) -> Vec<usize> {
    let mut room = vec![0; copies.min(ring.nodes().len())];
    ring.replicas(id, &mut room).iter().map(|&index| index as usize).collect()
}
