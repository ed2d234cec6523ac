//! The schemes, and their registry. Each file names one rule's key rule, table, failover and
//! replicas.

mod balanced;
mod caddy;
mod carp;
mod cassandra;
mod common;
mod conventions;
mod dalli;
mod django_redis;
mod dynamo;
mod envoy;
mod enyim;
mod go_redis;
mod go_rings;
mod gomemcache;
mod grpc;
mod haproxy;
mod hash_ring;
mod jedis;
mod jump;
mod kafka;
mod karger;
mod ketama;
mod libmemcached;
mod mcrouter;
mod memcached_proxy;
mod memjs;
mod nginx;
mod node_hashring;
mod php_memcache;
mod phpredis;
mod phpredis_session;
mod predis;
mod prelude;
mod pymemcache;
mod python_memcached;
mod redis_cluster;
mod redis_rb;
mod rush;
mod serialx;
mod spec;
mod spymemcached;
mod twemproxy;
mod uhashring;
mod varnish;
mod xmemcached;

pub(crate) use carp::scores_by_place as carp_scores_by_place;
pub(crate) use common::backups::serving;
pub use conventions::{Braces, Conventions, Urls};
pub(crate) use haproxy::SCHEME as HAPROXY;
pub(crate) use mcrouter::first_tries as mcrouter_first_tries;
pub(crate) use spec::Order;
pub use spec::Scheme;

use crate::error::{Result, invalid};
use crate::secret::excerpt;

/// `identify` lists candidates that fit equally well in this order.
static SCHEMES: &[&Scheme] = &[
    &php_memcache::CONSISTENT,
    &php_memcache::STANDARD,
    &libmemcached::WEIGHTED,
    &libmemcached::CONSISTENT,
    &libmemcached::MODULA,
    &ketama::SCHEME,
    &twemproxy::KETAMA,
    &twemproxy::MODULA,
    &nginx::CONSISTENT,
    &nginx::MODULA,
    &nginx::IP_HASH,
    &haproxy::SCHEME,
    &varnish::SCHEME,
    &carp::SCHEME,
    &python_memcached::SCHEME,
    &pymemcache::SCHEME,
    &uhashring::DEFAULT,
    &uhashring::KETAMA,
    &hash_ring::SCHEME,
    &node_hashring::SCHEME,
    &spymemcached::SCHEME,
    &dalli::SCHEME,
    &enyim::SCHEME,
    &xmemcached::ARRAY,
    &xmemcached::KETAMA,
    &memjs::SCHEME,
    &mcrouter::SCHEME,
    &caddy::SCHEME,
    &redis_cluster::SCHEME,
    &phpredis::SLICES,
    &phpredis::CONSISTENT,
    &phpredis_session::SCHEME,
    &predis::HASH_RING,
    &predis::KETAMA,
    &redis_rb::CURRENT,
    &redis_rb::FOURTH,
    &django_redis::SCHEME,
    &jedis::SCHEME,
    &go_redis::SCHEME,
    &gomemcache::SCHEME,
    &go_rings::GROUPCACHE,
    &go_rings::STATHAT,
    &go_rings::VEDHAVYAS,
    &serialx::SCHEME,
    &kafka::JAVA,
    &kafka::LIBRDKAFKA,
    &kafka::SARAMA,
    &grpc::SCHEME,
    &cassandra::SCHEME,
    &jump::PAPER,
    &jump::GUAVA,
    &jump::BACK,
    &memcached_proxy::JUMP,
    &memcached_proxy::RING,
    &balanced::BALANCED,
    &balanced::RENDEZVOUS,
    &karger::SCHEME,
    &dynamo::SCHEME,
    &envoy::MAGLEV,
    &envoy::RING,
    &rush::SCHEME,
];

/// Every scheme.
pub fn schemes() -> &'static [&'static Scheme] {
    SCHEMES
}

/// Every scheme's name, whom it matches and its options, as a JSON list.
#[cfg(feature = "serde")]
pub fn schemes_json() -> String {
    crate::json::text(&SCHEMES)
}

const PHP_MEMCACHED: &str = "PHP's Memcached class (with a d) places keys in one of three ways. Use \
    \"libmemcached\" if OPT_LIBKETAMA_COMPATIBLE is on, \"libmemcached-consistent\" if only OPT_DISTRIBUTION is \
    DISTRIBUTION_CONSISTENT, and \"libmemcached-modula\" if neither is set. \"php-memcache\" is the other extension, \
    class Memcache, and matches none of them";

/// The scheme of this name.
pub fn find(name: &str) -> Result<&'static Scheme> {
    SCHEMES.iter().copied().find(|scheme| scheme.name == name).ok_or_else(|| {
        let folded = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
        let wanted = folded(&excerpt(name));
        if wanted == "phpmemcached" {
            return invalid!("{:?} is not a scheme: {PHP_MEMCACHED}", excerpt(name));
        }
        let near = SCHEMES.iter().find(|scheme| folded(scheme.name) == wanted);
        let problem = match near {
            _ if name.is_empty() => "name a scheme: there is no default, since a wrong one misplaces keys in silence.".into(),
            Some(near) => format!("unknown scheme {:?}: did you mean {:?}?", excerpt(name), near.name),
            None => format!("unknown scheme {:?}.", excerpt(name)),
        };
        let names: Vec<_> = SCHEMES.iter().map(|scheme| scheme.name).collect();
        invalid!(
            "{problem} Choose that of the program whose keys you share (`schemes()` says whom each matches), \
             or \"balanced\" for a new system. The schemes are {}",
            names.join(", ")
        )
    })
}
