//! What the user tells a client, and the defaults for the rest.

use std::time::Duration;

use anyring_core::{Error, Node, Result, Ring};

use crate::address::respelled;

/// What the servers speak.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protocol {
    /// memcached's text protocol, in which a key cannot hold white space.
    #[default]
    Memcached,
    /// memcached's binary protocol.
    MemcachedBinary,
    /// Redis. Without `failover` its data is not taken for a cache, and is never invalidated.
    Redis,
}

impl Protocol {
    /// The port of a name that has none.
    pub fn default_port(self) -> u16 {
        if self == Self::Redis { 6379 } else { 11211 }
    }
}

/// A client's settings. The default of each is safe.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// What the servers speak.
    pub protocol: Protocol,
    /// Whether a dead server's keys go to others. By default, as the scheme's program does on
    /// memcached, and never on Redis.
    pub failover: Option<bool>,
    /// What is put before every key. On Redis, the caller puts it there.
    pub prefix: Vec<u8>,
    /// The two brackets of a hash tag, or none to hash whole keys.
    pub hash_tag: Option<String>,
    /// How long to wait for a connection or a reply.
    pub timeout: Option<Duration>,
    /// The least time that a dead server stays out of use.
    pub dead_time: Duration,
    /// How many times in a row a server may be found dead before it is marked down.
    pub retry_attempts: u32,
    /// How long its calls fail unsent after each of those times.
    pub retry_time: Duration,
    /// The most keys to remember for one server. 100,000 by default.
    pub max_hints: Option<usize>,
}

impl Settings {
    /// How long to wait for a connection or a reply.
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(1))
    }

    /// The same for a probe. It follows a call's timeout, so by default it is shorter.
    pub fn probe_timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_millis(300))
    }

    pub(crate) fn max_hints(&self) -> usize {
        self.max_hints.unwrap_or(100_000)
    }

    pub(crate) fn fails_over(&self, ring: &Ring) -> bool {
        let as_its_program = ring.scheme().conventions().fails_over;
        self.failover.unwrap_or(as_its_program && self.protocol != Protocol::Redis)
    }

    /// Whether a value may be deleted because it might be out of date.
    pub(crate) fn is_cache(&self) -> bool {
        self.protocol != Protocol::Redis || self.failover == Some(true)
    }

    /// The ring for a server list that was given to a client: with each name as the scheme's
    /// program spells it, and with the prefix and hash tag as options where the scheme has them.
    pub fn adapt(&self, ring: &Ring) -> Result<Ring> {
        let scheme = ring.scheme();
        let mut options: Vec<_> =
            ring.options().iter().map(|(name, value)| (name, value.to_string())).collect();
        let mut is_changed = false;
        for (name, value) in options.iter_mut().filter(|(_, value)| value.is_empty()) {
            *value = self.option(name)?.unwrap_or_default().into();
            is_changed |= !value.is_empty();
        }
        let respell = |node: &Node| Node { name: respelled(&node.name, scheme), ..node.clone() };
        let nodes: Vec<_> = ring.nodes().iter().map(|node| respell(node)).collect();
        is_changed |= nodes.iter().zip(ring.nodes()).any(|(new, old)| new.name != old.name);
        if !is_changed {
            return Ok(ring.clone());
        }
        let down = ring.down().map(|name| respelled(name, scheme));
        Ring::with_options(nodes, scheme.name(), &options)?.with_down(down)
    }

    /// Refuses a ring whose options say otherwise, or that a client cannot serve.
    pub(crate) fn check(&self, ring: &Ring) -> Result<()> {
        for (name, value) in ring.options().iter() {
            let value = value.to_string();
            if let Some(given) = self.option(name)?.filter(|&given| given != value) {
                return Err(Error::invalid(format!(
                    "the client's `{name}` is {given:?}, but the ring's is {value:?}: give only one"
                )));
            }
            if name == "session" && value == "true" {
                return Err(Error::invalid(
                    "the option `session` cannot be honoured: PHP keeps copies of a session, and \
                     a client would update just one. Use PhpSessions",
                ));
            }
        }
        Ok(())
    }

    /// The setting that a scheme's option of this name repeats, if it was given.
    fn option(&self, name: &str) -> Result<Option<&str>> {
        match name {
            "hash_tag" => Ok(self.hash_tag.as_deref()),
            "prefix" if !self.prefix.is_empty() => str::from_utf8(&self.prefix)
                .map(Some)
                .map_err(|_| Error::invalid("under this scheme the `prefix` must be UTF-8")),
            _ => Ok(None),
        }
    }
}
