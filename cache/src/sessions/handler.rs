//! What each of PHP's handlers makes of its settings: keys, servers, copies, locks and lifetimes.

use std::time::Duration;

use anyring_core::{Error, Node, Result, Ring};

use super::frameworks::Elsewhere;
use super::id;
use super::ini::{Ini, unquoted};
use super::lifetime::Lifetime;
use super::lock::{Locking, Method};
use super::placement::{Placement, Places};
use super::save_path::{self, Entry};
use crate::Protocol;
use crate::values::Codec;

const MAX_MEMCACHED_KEY: usize = 250;
const MEMCACHED_PREFIX: &str = "memc.sess.key.";
const REDIS_SCHEME: &str = "phpredis-session";
const REDIS_PREFIX: &str = "PHPREDIS_SESSION:";
/// How long to wait for a lock if the settings do not say. PHP's own defaults, from 20 ms to 2 s,
/// are shorter than many of its requests.
const PATIENCE: Duration = Duration::from_secs(5);

/// The settings that bear on a handler's ring or failover, beside its name and its path.
pub const RING_SETTINGS: [&str; 10] = [
    "memcache.allow_failover",
    "memcache.hash_function",
    "memcache.hash_strategy",
    "memcache.max_failover_attempts",
    "memcache.session_prefix_host_key",
    "memcache.session_prefix_static_key",
    "memcache.session_save_path",
    "memcached.sess_consistent_hash",
    "memcached.sess_consistent_hash_type",
    "memcached.sess_remove_failed_servers",
];

pub struct Handler {
    pub protocol: Protocol,
    pub codec: Codec,
    pub lifetime: Lifetime,
    pub new_ids: id::Shape,
    /// Only where the prefix could be a framework's.
    pub elsewhere: Option<Elsewhere>,
    pub locking: Option<Locking>,
    placement: Placement,
}

impl Handler {
    pub fn new(name: &str, save_path: &str, ini: &Ini) -> Result<(Self, Vec<Entry>)> {
        let save_path = unquoted(save_path);
        let encoding = ini.text("session.serialize_handler")?.unwrap_or("php");
        let (protocol, entries, (placement, locking), compression) = match unquoted(name)
            .to_ascii_lowercase()
            .as_str()
        {
            "memcached" => {
                let entries = save_path::memcached(save_path)?;
                let rules = memcached(&entries, ini)?;
                (Protocol::Memcached, entries, rules, ("compress_threshold", "0".into()))
            }
            "memcache" => {
                let own_path =
                    ini.text("memcache.session_save_path")?.filter(|path| !path.is_empty());
                let entries = save_path::memcache(own_path.unwrap_or(save_path))?;
                let rules = memcache(&entries, ini)?;
                let threshold = ini.count("memcache.compress_threshold", 20_000)?.to_string();
                (Protocol::Memcached, entries, rules, ("compress_threshold", threshold))
            }
            "redis" => {
                let entries = save_path::redis(save_path)?;
                let rules = redis(&entries, ini)?;
                let method = ini.text("redis.session.compression")?.filter(|name| !name.is_empty());
                (Protocol::Redis, entries, rules, ("compression", method.unwrap_or("none").into()))
            }
            _ => {
                return Err(Error::invalid(format!(
                    "session.save_handler cannot be {name:.80?}: it takes memcached, memcache, redis"
                )));
            }
        };
        let mut options = vec![("serializer", encoding), (compression.0, &compression.1)];
        options.extend(ini.text("anyring.max_entries")?.map(|limit| ("max_entries", limit)));
        let codec = Codec::new("session", &options);
        let codec = codec.map_err(|error| {
            let message = error.to_string().replace("`serializer`", "session.serialize_handler");
            Error::invalid(message.replace("`compression`", "redis.session.compression"))
        })?;
        let lifetime = match placement {
            Placement::Memcached { .. } => Lifetime::of_memcached(ini)?,
            Placement::Memcache { .. } => Lifetime::of_memcache(ini)?,
            Placement::Redis { .. } => Lifetime::of_redis(ini)?,
        };
        let elsewhere = match &placement {
            Placement::Memcached { prefix, .. }
                if prefix != MEMCACHED_PREFIX && entries.len() > 1 =>
            {
                Some(Elsewhere::new(&entries, prefix)?)
            }
            _ => None,
        };
        let new_ids = id::Shape::new(ini)?;
        Ok((Self { protocol, codec, lifetime, new_ids, elsewhere, locking, placement }, entries))
    }

    pub fn ring(&self) -> &Ring {
        let (Placement::Memcached { ring, .. }
        | Placement::Memcache { ring, .. }
        | Placement::Redis { ring, .. }) = &self.placement;
        ring
    }

    pub fn never_ejects(&self) -> bool {
        matches!(self.placement, Placement::Memcached { ejects: false, .. })
    }

    /// The id in a session's key, under the handlers that keep copies.
    pub fn id<'k>(&self, key: &'k [u8]) -> Option<&'k [u8]> {
        match &self.placement {
            Placement::Memcached { prefix, .. } | Placement::Memcache { prefix, .. } => {
                key.strip_prefix(prefix.as_bytes())
            }
            Placement::Redis { .. } => None,
        }
    }

    /// `None` for an id that can name no session. It comes from a cookie, so it is never trusted.
    pub fn places(&self, id: &[u8], is_down: impl Fn(usize) -> bool) -> Option<Places> {
        let places = self.placement.places(id, is_down).filter(|_| id::is_allowed(id))?;
        let longest = if self.locking.is_some() { &places.lock_key } else { &places.key };
        (self.protocol == Protocol::Redis || longest.len() <= MAX_MEMCACHED_KEY).then_some(places)
    }
}

fn memcached(entries: &[Entry], ini: &Ini) -> Result<(Placement, Option<Locking>)> {
    if ini.text("memcached.sess_sasl_username")?.is_some_and(|user| !user.is_empty()) {
        return Err(Error::invalid(
            "memcached.sess_sasl_username is set, but SASL is not supported",
        ));
    }
    // Despite its name, `ketama` is not libketama's ring, and takes no weights.
    let types = [("ketama", "libmemcached-consistent"), ("ketama_weighted", "libmemcached")];
    let scheme = match ini.flag("memcached.sess_consistent_hash", true)? {
        true => ini.choice("memcached.sess_consistent_hash_type", &types)?,
        false => "libmemcached-modula",
    };
    let nodes = entries.iter().map(|entry| Node::new(&entry.name, entry.weight_in(scheme)));
    let ring = Ring::new(nodes, scheme)?;
    // libmemcached makes replicas only in the binary protocol.
    let replicas = ini.count("memcached.sess_number_of_replicas", 0)? as usize;
    let copies = 1 + if ini.flag("memcached.sess_binary_protocol", true)? { replicas } else { 0 };
    let prefix = key_prefix(ini, "memcached.sess_prefix", MEMCACHED_PREFIX)?;
    let ejects = ini.flag("memcached.sess_remove_failed_servers", false)?;

    // PHP's waits double from the least to the most.
    let least = u64::from(ini.count("memcached.sess_lock_wait_min", 150)?);
    let most = u64::from(ini.count("memcached.sess_lock_wait_max", 150)?);
    let patience = ini.integer("memcached.sess_lock_retries")?.map_or(PATIENCE, |retries| {
        let retries = u64::try_from(retries).unwrap_or(0);
        let rising = (0..retries.min(32)).map(|retry| (least << retry).min(most.max(least)));
        Duration::from_millis(rising.sum::<u64>() + retries.saturating_sub(32) * most)
    });
    let lifetime = lock_lifetime(ini, "memcached.sess_lock_expire")?;
    let locking = Locking { method: Method::Add, lifetime, patience };
    let locking = ini.flag("memcached.sess_locking", true)?.then_some(locking);
    Ok((Placement::Memcached { ring, prefix, copies, ejects }, locking))
}

fn memcache(entries: &[Entry], ini: &Ini) -> Result<(Placement, Option<Locking>)> {
    if ini.flag("memcache.session_prefix_host_key", false)? {
        return Err(Error::invalid(
            "memcache.session_prefix_host_key takes a name from each request: leave it out, and \
             add the site's host name to memcache.session_prefix_static_key",
        ));
    }
    let strategies = [("consistent", "php-memcache"), ("standard", "php-memcache-standard")];
    let scheme = ini.choice("memcache.hash_strategy", &strategies)?;
    let hash = ini.choice("memcache.hash_function", &[("crc32", "crc32"), ("fnv", "fnv")])?;
    let prefix = key_prefix(ini, "memcache.session_prefix_static_key", "")?;
    let nodes = entries.iter().map(|entry| {
        let mark = if entry.name.starts_with('/') { "unix://" } else { "" };
        Node::new(format!("{mark}{}", entry.name), entry.weight.into())
    });
    let fails_over = ini.flag("memcache.allow_failover", true)?.to_string();
    let attempts = ini.positive("memcache.max_failover_attempts", 20)?.to_string();
    let options = [
        ("session", "true"),
        ("hash", hash),
        ("prefix", &prefix),
        ("allow_failover", &fails_over),
        ("max_failover_attempts", &attempts),
    ];
    let ring = Ring::with_options(nodes, scheme, &options)?;
    let copies = ini.positive("memcache.session_redundancy", 2)? as usize;

    let lifetime = ini.positive("memcache.lock_timeout", 15)?;
    let patience = Duration::from_secs(2 * u64::from(lifetime));
    let locking = Locking { method: Method::Counter, lifetime, patience };
    Ok((Placement::Memcache { ring, prefix, copies }, Some(locking)))
}

fn redis(entries: &[Entry], ini: &Ini) -> Result<(Placement, Option<Locking>)> {
    let prefix = |entry: &Entry| entry.prefix.as_deref().unwrap_or(REDIS_PREFIX).into();
    let weights = entries.iter().map(|entry| f64::from(entry.weight));
    let placement = Placement::Redis {
        ring: Ring::new(
            entries.iter().map(|entry| &entry.name).zip(weights.clone()),
            REDIS_SCHEME,
        )?,
        by_entry: Ring::new((0_usize..).map(|at| at.to_string()).zip(weights), REDIS_SCHEME)?,
        prefixes: entries.iter().map(prefix).collect(),
    };

    let wait = Duration::from_micros(ini.positive("redis.session.lock_wait_time", 20_000)?.into());
    let php_locks = ini.flag("redis.session.locking_enabled", true)?;
    let patience = match ini.integer("redis.session.lock_retries")?.filter(|_| php_locks) {
        Some(-1) => Duration::MAX,
        Some(retries @ 1..) => wait * retries.unsigned_abs(),
        _ => PATIENCE,
    };
    let lifetime = lock_lifetime(ini, "redis.session.lock_expire")?;
    // Even where PHP takes no lock, which is its default, ours keeps our own edits apart.
    Ok((placement, Some(Locking { method: Method::Token, lifetime, patience })))
}

/// With neither setting PHP's lock never expires. Ours must, in case its holder dies.
fn lock_lifetime(ini: &Ini, name: &str) -> Result<u32> {
    ini.positive(name, ini.positive("max_execution_time", 30)?)
}

fn key_prefix(ini: &Ini, name: &str, default: &str) -> Result<String> {
    let prefix = ini.text(name)?.unwrap_or(default);
    if prefix.bytes().any(|byte| byte <= b' ') || prefix.len() >= MAX_MEMCACHED_KEY {
        return Err(Error::invalid(format!(
            "{name} is too long, or holds white space: {prefix:.80?}"
        )));
    }
    Ok(prefix.into())
}
