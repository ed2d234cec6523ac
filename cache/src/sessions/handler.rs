//! What each of PHP's handlers makes of its settings: keys, servers, copies, locks and lifetimes.

use std::time::Duration;

use anyring_core::{Error, Node, Result, Ring};

use super::frameworks::Elsewhere;
use super::id;
use super::ini::{Ini, unquoted};
use super::lifetime::Lifetime;
use super::placement::Placement;
use super::save_path::{self, PathEntry};
use crate::Protocol;
use crate::engine::Login;
use crate::values::Codec;

pub const MAX_MEMCACHED_KEY: usize = 250;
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

/// The others that bear on a session's key, or on how many copies it has.
pub const COPY_SETTINGS: [&str; 4] = [
    "memcache.session_redundancy",
    "memcached.sess_binary_protocol",
    "memcached.sess_number_of_replicas",
    "memcached.sess_prefix",
];

/// Those that bear on how a session is reached, locked and read.
pub const USE_SETTINGS: [&str; 17] = [
    "max_execution_time",
    "memcache.compress_threshold",
    "memcache.lock_timeout",
    "memcached.sess_lock_expire",
    "memcached.sess_lock_retries",
    "memcached.sess_lock_wait_max",
    "memcached.sess_lock_wait_min",
    "memcached.sess_locking",
    "memcached.sess_sasl_password",
    "memcached.sess_sasl_username",
    "redis.session.compression",
    "redis.session.lock_expire",
    "redis.session.lock_retries",
    "redis.session.lock_wait_time",
    "redis.session.locking_enabled",
    "session.gc_maxlifetime",
    "session.serialize_handler",
];

/// One of PHP's handlers.
#[derive(Clone, Copy, PartialEq)]
pub enum HandlerKind {
    Memcached,
    Memcache,
    Redis,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// `memcached`: whoever adds the key has the lock, and deletes it.
    Add,
    /// `memcache`: whoever adds the counter or brings it to 1 has the lock. PHP then sets it to 0.
    Counter,
    /// `redis`: as `Add`, with a value that shows whose it is.
    Token,
}

#[derive(Clone, Copy)]
pub struct Locking {
    pub method: Method,
    /// In seconds.
    pub lifetime: u32,
    /// How long to wait for another holder.
    pub patience: Duration,
}

/// All that does not depend on the path.
pub struct Handler {
    pub protocol: Protocol,
    pub sasl: Option<Login>,
    pub codec: Codec,
    pub lifetime: Lifetime,
    pub new_ids: id::IdShape,
    /// Only where the prefix could be a framework's.
    pub elsewhere: Option<Elsewhere>,
    pub locking: Locking,
    /// Whether PHP's own handler takes the lock.
    pub php_locks: bool,
    /// Whether it only renews a session that has not changed.
    pub writes_lazily: bool,
}

impl HandlerKind {
    pub fn named(name: &str) -> Result<Self> {
        match unquoted(name).to_ascii_lowercase().as_str() {
            "memcached" => Ok(Self::Memcached),
            "memcache" => Ok(Self::Memcache),
            "redis" => Ok(Self::Redis),
            _ => Err(Error::invalid(format!(
                "session.save_handler cannot be {name:.80?}: it takes memcached, memcache, redis"
            ))),
        }
    }

    pub fn path_in_use<'a>(self, save_path: &'a str, ini: &Ini<'a>) -> Result<&'a str> {
        let own =
            if self == Self::Memcache { ini.text("memcache.session_save_path")? } else { None };
        Ok(own.filter(|path| !path.is_empty()).unwrap_or(save_path))
    }

    pub fn entries(self, path: &str) -> Result<Vec<PathEntry>> {
        match self {
            Self::Memcached => save_path::memcached(path),
            Self::Memcache => save_path::memcache(path),
            Self::Redis => save_path::redis(path),
        }
    }

    pub fn placement(self, entries: &[PathEntry], ini: &Ini) -> Result<Placement> {
        match self {
            Self::Memcached => memcached(entries, ini),
            Self::Memcache => memcache(entries, ini),
            Self::Redis => redis(entries),
        }
    }
}

impl Handler {
    /// `entries` are those of the path in use.
    pub fn new(kind: HandlerKind, entries: &[PathEntry], ini: &Ini) -> Result<Self> {
        let (lifetime, (locking, php_locks)) = match kind {
            HandlerKind::Memcached => (Lifetime::of_memcached(ini)?, memcached_locking(ini)?),
            HandlerKind::Memcache => (Lifetime::of_memcache(ini)?, memcache_locking(ini)?),
            HandlerKind::Redis => (Lifetime::of_redis(ini)?, redis_locking(ini)?),
        };
        let (mut elsewhere, mut sasl) = (None, None);
        if kind == HandlerKind::Memcached {
            let prefix = key_prefix(ini, "memcached.sess_prefix", MEMCACHED_PREFIX)?;
            if prefix != MEMCACHED_PREFIX && entries.len() > 1 {
                elsewhere = Some(Elsewhere::new(entries, &prefix)?);
            }
            let password = ini.text("memcached.sess_sasl_password")?.unwrap_or_default().into();
            let user = ini.text("memcached.sess_sasl_username")?.filter(|user| !user.is_empty());
            sasl = user.map(|user| Login { username: user.into(), password });
        }
        Ok(Self {
            protocol: if kind == HandlerKind::Redis {
                Protocol::Redis
            } else {
                Protocol::Memcached
            },
            sasl,
            codec: codec(kind, ini)?,
            lifetime,
            new_ids: id::IdShape::new(ini)?,
            elsewhere,
            locking,
            php_locks,
            writes_lazily: kind != HandlerKind::Memcache,
        })
    }
}

fn codec(kind: HandlerKind, ini: &Ini) -> Result<Codec> {
    let compression = match kind {
        HandlerKind::Memcached => ("compress_threshold", "0".into()),
        HandlerKind::Memcache => {
            ("compress_threshold", ini.count("memcache.compress_threshold", 20_000)?.to_string())
        }
        HandlerKind::Redis => {
            let method = ini.text("redis.session.compression")?.filter(|name| !name.is_empty());
            ("compression", method.unwrap_or("none").into())
        }
    };
    let encoding = ini.text("session.serialize_handler")?.unwrap_or("php");
    let mut options = vec![("serializer", encoding), (compression.0, &compression.1)];
    options.extend(ini.text("anyring.max_entries")?.map(|limit| ("max_entries", limit)));
    Codec::new("session", &options).map_err(|error| {
        let message = error.to_string().replace("`serializer`", "session.serialize_handler");
        Error::invalid(message.replace("`compression`", "redis.session.compression"))
    })
}

fn memcached(entries: &[PathEntry], ini: &Ini) -> Result<Placement> {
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
    let has_sasl = ini.text("memcached.sess_sasl_username")?.is_some_and(|user| !user.is_empty());
    let is_binary = has_sasl || ini.flag("memcached.sess_binary_protocol", true)?;
    let copies = 1 + if is_binary { replicas } else { 0 };
    let prefix = key_prefix(ini, "memcached.sess_prefix", MEMCACHED_PREFIX)?;
    let ejects = ini.flag("memcached.sess_remove_failed_servers", false)?;
    Ok(Placement::Memcached { ring, prefix, copies, ejects })
}

/// The lock, and whether PHP takes it.
fn memcached_locking(ini: &Ini) -> Result<(Locking, bool)> {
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
    Ok((locking, ini.flag("memcached.sess_locking", true)?))
}

fn memcache(entries: &[PathEntry], ini: &Ini) -> Result<Placement> {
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
    Ok(Placement::Memcache { ring, prefix, copies })
}

fn memcache_locking(ini: &Ini) -> Result<(Locking, bool)> {
    let lifetime = ini.positive("memcache.lock_timeout", 15)?;
    let patience = Duration::from_secs(2 * u64::from(lifetime));
    Ok((Locking { method: Method::Counter, lifetime, patience }, true))
}

fn redis(entries: &[PathEntry]) -> Result<Placement> {
    let prefix = |entry: &PathEntry| entry.prefix.as_deref().unwrap_or(REDIS_PREFIX).into();
    let weights = entries.iter().map(|entry| f64::from(entry.weight));
    Ok(Placement::Redis {
        ring: Ring::new(
            entries.iter().map(|entry| &entry.name).zip(weights.clone()),
            REDIS_SCHEME,
        )?,
        by_entry: Ring::new((0_usize..).map(|at| at.to_string()).zip(weights), REDIS_SCHEME)?,
        prefixes: entries.iter().map(prefix).collect(),
    })
}

fn redis_locking(ini: &Ini) -> Result<(Locking, bool)> {
    let wait = Duration::from_micros(ini.positive("redis.session.lock_wait_time", 20_000)?.into());
    let (name, retries) = ("redis.session.locking_enabled", "redis.session.lock_retries");
    let may_lock = ini.flag(name, true)?;
    let patience = match ini.integer(retries)?.filter(|_| may_lock) {
        Some(-1) => Duration::MAX,
        Some(retries @ 1..) => wait * retries.unsigned_abs(),
        _ => PATIENCE,
    };
    let lifetime = lock_lifetime(ini, "redis.session.lock_expire")?;
    Ok((Locking { method: Method::Token, lifetime, patience }, ini.flag(name, false)?))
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
