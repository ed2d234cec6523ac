//! Following a pool's list of servers. The host resolves and waits.

use std::ffi::{c_char, c_void};
use std::ptr::null_mut;

use anyring_cache::discovery::{Discovery, Listing};
use anyring_config::ElastiCache;
use anyring_net::now;

use crate::anyring_status::ANYRING_ERROR_INVALID;
use crate::boundary::{
    Failure, Outcome, bytes, c_string, free, give, needed, report, text, utf8, value_or, write,
};
use crate::client::seconds;
use crate::{anyring_client, anyring_error, anyring_status};

/// What one client knows of its pool's list of servers. It does no I/O. In each round:
///
/// 1. Wait for anyring_discovery_delay.
/// 2. Resolve the name, or make the request ANYRING_VERB_LIST_NODES, off the path of other calls.
/// 3. Give any answer to anyring_discovery_read, and any servers from that to the client.
/// 4. Call anyring_discovery_end.
pub struct anyring_discovery {
    rules: Discovery,
    source: Source,
}

enum Source {
    ElastiCache(ElastiCache),
    Dns { port: u16 },
}

unsafe fn read_interval(interval: *const f64) -> Outcome<Option<std::time::Duration>> {
    unsafe { interval.as_ref() }.map(|&time| seconds("the interval", time)).transpose()
}

unsafe fn text_or_none<'a>(given: *const c_char) -> Outcome<Option<&'a str>> {
    (!given.is_null()).then(|| unsafe { text(given) }).transpose()
}

/// Hands the caller new text, or NULL.
unsafe fn give_text_or_none(
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
    body: impl FnOnce() -> Outcome<Option<String>>,
) -> anyring_status {
    unsafe {
        report(error, || {
            write(out, null_mut())?;
            body()?.map_or(Ok(()), |text| write(out, c_string(&text).into_raw()))
        })
    }
}

/// For an ElastiCache configuration endpoint. `pool` says which of a node's two names is hashed:
/// "host" or "address". It may be NULL if nodes have no address. `interval` is the seconds between
/// rounds, or NULL for 60.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_discovery_new_elasticache(
    endpoint: *const c_char,
    pool: *const c_char,
    interval: *const f64,
    out: *mut *mut anyring_discovery,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            let rules = Discovery::elasticache(text(endpoint)?, read_interval(interval)?)?;
            let source = Source::ElastiCache(ElastiCache::new(text_or_none(pool)?)?);
            Ok(anyring_discovery { rules, source })
        })
    }
}

/// For a name that has an address for each server. `interval` is the seconds between rounds, or
/// NULL for 10.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_discovery_new_dns(
    name: *const c_char,
    port: i64,
    interval: *const f64,
    out: *mut *mut anyring_discovery,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            let port = u16::try_from(port).ok().filter(|&port| port > 0).ok_or_else(|| {
                let message = format!("the port cannot be {port}: it takes 1 to 65535");
                Failure(ANYRING_ERROR_INVALID, message.into())
            })?;
            let rules = Discovery::dns(text(name)?, port, read_interval(interval)?)?;
            Ok(anyring_discovery { rules, source: Source::Dns { port } })
        })
    }
}

/// How many seconds to wait before the next round.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_discovery_delay(discovery: Option<&anyring_discovery>) -> f64 {
    value_or(0.0, || Ok(needed(discovery)?.rules.delay(now()).as_secs_f64()))
}

/// Reads the data of ElastiCache's reply, or a name's addresses with spaces between them. Gives the
/// servers as a JSON list of names, or NULL if the client has them already. It fails if the answer
/// is empty, older than the last, or garbage.
///
/// `client` is NULL, or one that uses no TLS. That one then connects to the addresses in the answer,
/// and need not look up its nodes' names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_discovery_read(
    discovery: Option<&mut anyring_discovery>,
    answer: *const c_void,
    len: usize,
    client: Option<&anyring_client>,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    let read = || {
        let (discovery, answer) = (needed(discovery)?, utf8(unsafe { bytes(answer, len) }?)?);
        let listing = match &discovery.source {
            Source::ElastiCache(reader) => reader.listing(answer)?,
            Source::Dns { port } => Listing::of_addresses(answer, *port)?,
        };
        let servers = discovery.rules.offer(listing.clone())?;
        if let Some(client) = client {
            client.0.cluster().set_addresses(&listing);
        }
        Ok(servers.map(|names| serde_json::json!(names).to_string()))
    };
    unsafe { give_text_or_none(out, error, read) }
}

/// Ends a round. `failure` is NULL, or says why there was no answer, or why it or its servers were
/// refused. Gives a line for the log, or NULL if there is no news.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_discovery_end(
    discovery: Option<&mut anyring_discovery>,
    failure: *const c_char,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give_text_or_none(out, error, || {
            Ok(needed(discovery)?.rules.end(text_or_none(failure)?, now()))
        })
    }
}

/// Gives why the last round failed, or NULL if it did not: the error of a client that has no
/// servers yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_discovery_failure(
    discovery: Option<&anyring_discovery>,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    let failure = || Ok(needed(discovery)?.rules.failure().map(String::from));
    unsafe { give_text_or_none(out, error, failure) }
}

/// Frees a discovery.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_discovery_free(discovery: Option<Box<anyring_discovery>>) {
    free(discovery);
}
