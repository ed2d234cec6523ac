//! How each session handler reaches its servers.

use anyring_cache::Protocol;
use anyring_core::Result;

use super::scopes::Setting;
use crate::access::Access;
use crate::list;

/// The settings that bear on no ring, and what [`Access::set`] calls them.
pub const MEMCACHED_SETTINGS: [(&str, &str); 3] = [
    ("memcached.sess_prefix", "prefix"),
    ("memcached.sess_sasl_username", "user"),
    ("memcached.sess_sasl_password", "password"),
];
const MEMCACHE_SETTINGS: [(&str, &str); 1] = [("memcache.session_prefix_static_key", "prefix")];

/// One for each of the `count` servers in `path`.
pub fn of_servers(
    handler: &str,
    path: &str,
    count: usize,
    settings: &[&Setting],
) -> Vec<Result<Access>> {
    match &*handler.trim().to_ascii_lowercase() {
        "redis" => {
            let words = path.split(|c: char| c == ',' || c.is_whitespace());
            words.filter(|word| !word.is_empty()).map(redis).collect()
        }
        "memcached" => vec![memcached("memc.sess.key.", &MEMCACHED_SETTINGS, settings); count],
        _ => vec![memcached("", &MEMCACHE_SETTINGS, settings); count],
    }
}

fn redis(word: &str) -> Result<Access> {
    let url = if word.contains("://") { word.into() } else { format!("tcp://{word}") };
    let said = list::access_in(&url)?;
    Ok(Access {
        protocol: Some(Protocol::Redis),
        database: said.database.or(Some(0)),
        prefix: said.prefix.or(Some("PHPREDIS_SESSION:".into())),
        holds_sessions: true,
        ..said
    })
}

fn memcached(prefix: &str, names: &[(&str, &str)], settings: &[&Setting]) -> Result<Access> {
    let mut access = Access {
        prefix: Some(prefix.into()),
        holds_sessions: true,
        ..Access::speaking(Protocol::Memcached)
    };
    for (name, meaning) in names {
        if let Some(setting) = settings.iter().find(|setting| setting.name == *name) {
            access.set(meaning, setting.value()?)?;
        }
    }
    Ok(access)
}
