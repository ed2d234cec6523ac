//! Notices the sessions of a framework that does not keep them through PHP's handlers.
//!
//! Symfony and Laravel store a session in memcached as any cached value, so its server follows from
//! its whole key. PHP's handler hashes the bare id. With their prefix as `memcached.sess_prefix`,
//! some sessions would be found by chance, and the others' users would seem logged out.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyring_core::{Error, Node, Result, Ring};

use super::save_path::PathEntry;
use crate::engine::Fault;
use crate::values::{Framework, Stored};
use crate::{Reason, ServerId};

const SYMFONY_PREFIX: &str = "sf2s";
/// What the class `Memcached` can be set to.
const SCHEMES: [&str; 3] = ["libmemcached", "libmemcached-modula", "libmemcached-consistent"];

/// The servers on which a framework may have put a session that is not where PHP would.
pub struct Elsewhere {
    rings: Vec<Ring>,
    /// A session was found where no framework would put it, so there is no need to look.
    is_ruled_out: AtomicBool,
}

impl Elsewhere {
    pub fn new(entries: &[PathEntry], prefix: &str) -> Result<Self> {
        if prefix == SYMFONY_PREFIX {
            return Err(Error::invalid(format!(
                "memcached.sess_prefix is {prefix}: {}",
                Framework::Symfony
            )));
        }
        let ring = |scheme| {
            Ring::new(
                entries.iter().map(|each| Node::new(&each.name, each.weight_in(scheme))),
                scheme,
            )
        };
        let rings = SCHEMES.into_iter().map(ring).collect::<Result<_>>()?;
        Ok(Self { rings, is_ruled_out: false.into() })
    }

    pub fn servers(&self, key: &[u8]) -> Vec<ServerId> {
        if self.is_ruled_out.load(Relaxed) {
            return Vec::new();
        }
        // The entries of the path in use are the first servers.
        let entries = self.rings.iter().filter_map(|ring| ring.get(key));
        let mut servers = Vec::from_iter(entries.map(|entry| entry as ServerId));
        servers.sort_unstable();
        servers.dedup();
        servers
    }

    /// Takes note of a session that is where PHP's handler puts it.
    pub fn found(&self, key: &[u8], server: ServerId) {
        if !self.servers(key).contains(&server) {
            self.is_ruled_out.store(true, Relaxed);
        }
    }
}

/// The fault for a session that lies elsewhere, if it is a framework's.
pub fn misplaced(stored: &Stored) -> Option<Fault> {
    let framework = Framework::of(&stored.data, stored.flags)?;
    let why = format!("the session is on another server than PHP's handler picks: {framework}");
    Some(Fault::new(Reason::Refused, why))
}

/// Adds the likely cause to Redis's refusal to read a key as a string.
pub fn explained(mut fault: Fault) -> Fault {
    if fault.message.contains("WRONGTYPE") {
        fault.message += &format!(". {}", Framework::Magento);
    }
    fault
}
