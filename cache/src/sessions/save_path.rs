//! `session.save_path`, which each handler spells in its own way.

use anyring_core::{Error, Result, UrlParts, hide_password};

use super::ini::leading_integer;
use crate::Address;
use crate::engine::Login;

const MEMCACHED_PORT: u16 = 11211;
const REDIS_PORT: u16 = 6379;
const NO_ADDRESS: &str = "it is neither host:port nor a socket's absolute path";
const TLS_PROTOCOLS: [&str; 5] = ["tls", "ssl", "rediss", "tlsv1.2", "tlsv1.3"];

/// One server of the list.
#[derive(Debug, Default)]
pub struct PathEntry {
    /// `host:port`, or a socket's path.
    pub name: String,
    pub weight: u32,
    pub has_tls: bool,
    /// What Redis's keys start with, if not the usual.
    pub prefix: Option<String>,
    /// A password, or a user and a password.
    pub auth: Vec<String>,
    pub database: Option<u32>,
}

impl PathEntry {
    pub fn login(&self) -> Option<Login> {
        let (password, before) = self.auth.split_last()?;
        let username = before.first().cloned().unwrap_or_default().into();
        Some(Login { username, password: password.clone().into() })
    }

    /// Whether one connection would do for both.
    pub fn is_reached_as(&self, other: &Self) -> bool {
        (&self.name, self.has_tls, &self.auth, self.database)
            == (&other.name, other.has_tls, &other.auth, other.database)
    }

    /// Of libmemcached's schemes, only one takes weights.
    pub fn weight_in(&self, scheme: &str) -> f64 {
        if scheme == "libmemcached" { self.weight.into() } else { 1.0 }
    }
}

/// `host:port:weight,...`, as libmemcached reads it: what follows a number's digits is ignored.
pub fn memcached(path: &str) -> Result<Vec<PathEntry>> {
    let entry = |word: &str| {
        // An IPv6 address has colons of its own.
        let host_end = if word.starts_with('[') { word.find(']').unwrap_or(0) } else { 0 };
        let colon = word[host_end..].find(':').map(|at| host_end + at);
        let (host, rest) = colon.map_or((word, ""), |at| (&word[..at], &word[at + 1..]));
        if rest.starts_with("//") || host.contains(['=', '?']) {
            return Err(refusal(word, "the handler memcached takes host:port or host:port:weight"));
        }
        let port = match leading_integer(rest) {
            0 => MEMCACHED_PORT.into(),
            port => port,
        };
        let weight = rest.split_once(' ').or(rest.split_once(':')).map_or("", |(_, weight)| weight);
        Ok(PathEntry {
            name: name(&format!("{host}:{port}"), MEMCACHED_PORT)?,
            weight: count(weight).max(1),
            ..PathEntry::default()
        })
    };
    non_empty(path.split(',').map(str::trim).filter(|word| !word.is_empty()).map(entry))
}

/// URLs, as the extension `memcache` reads them. It speaks plain TCP whatever their protocol, but
/// we send no id in the clear to a server that is said to have TLS.
pub fn memcache(path: &str) -> Result<Vec<PathEntry>> {
    non_empty(words(path).map(|word| {
        let (protocol, entry) = url(word, 0)?;
        if entry.name.ends_with(":0") {
            return Err(refusal(word, "it has no port, and PHP could not reach it"));
        }
        let has_tls = TLS_PROTOCOLS.contains(&&*protocol);
        Ok(PathEntry { name: entry.name, weight: entry.weight, has_tls, ..PathEntry::default() })
    }))
}

/// URLs, as phpredis reads them.
pub fn redis(path: &str) -> Result<Vec<PathEntry>> {
    non_empty(words(path).map(|word| {
        let (protocol, entry) = url(word, REDIS_PORT)?;
        let has_tls = TLS_PROTOCOLS.contains(&&*protocol);
        if !has_tls && !["tcp", "redis", "unix", "file"].contains(&&*protocol) {
            return Err(refusal(word, "its protocol must be tcp, tls or unix"));
        }
        Ok(PathEntry { has_tls, ..entry })
    }))
}

fn words(path: &str) -> impl Iterator<Item = &str> {
    path.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty())
}

/// The protocol, in lower case, and the server.
fn url(word: &str, default_port: u16) -> Result<(String, PathEntry)> {
    let text = word.split_once('#').map_or(word, |(url, _fragment)| url);
    let url = UrlParts::split(text.strip_prefix("//").unwrap_or(text));
    let (protocol, query) = (url.protocol.unwrap_or("tcp"), url.query.unwrap_or_default());
    let address = match url.protocol {
        None if url.without_query.starts_with("unix:") => url.without_query,
        _ if url.credentials.is_none() && url.server().is_empty() => url.path(),
        // PHP ignores a user and a password before the host, and a path after it: `/2` is no database.
        _ => url.server(),
    };
    // What was cut off may have been the end of a password.
    let name =
        name(address.trim_end_matches('/'), default_port).map_err(|_| refusal(word, NO_ADDRESS))?;
    let mut entry = PathEntry { name, weight: 1, ..PathEntry::default() };
    for (parameter, value) in form_urlencoded::parse(query.as_bytes()) {
        match &*parameter {
            "weight" => entry.weight = count(&value),
            "database" => entry.database = Some(count(&value)).filter(|&number| number != 0),
            "prefix" => entry.prefix = Some(value.into()),
            "auth" => entry.auth = Vec::from_iter((!value.is_empty()).then(|| value.into())),
            "auth[user]" | "auth[0]" => entry.auth.insert(0, value.into()),
            "auth[]" | "auth[pass]" | "auth[1]" => entry.auth.push(value.into()),
            // The rest tune PHP's own connections.
            _ => {}
        }
    }
    if entry.weight == 0 {
        return Err(refusal(word, "its weight must be at least 1"));
    }
    Ok((protocol.to_ascii_lowercase(), entry))
}

fn count(text: &str) -> u32 {
    leading_integer(text).clamp(0, u32::MAX.into()) as u32
}

fn name(address: &str, default_port: u16) -> Result<String> {
    let parsed = Address::parse(address, default_port)?;
    let name = match parsed {
        Address::Tcp(host, port) if host.contains(':') => format!("[{host}]:{port}"),
        Address::Tcp(host, port) => format!("{host}:{port}"),
        Address::Socket(path) => path.into(),
    };
    // The name is parsed again to connect. A relative path would then be taken for a host.
    match Address::parse(&name, 0) {
        Ok(again) if again == parsed => Ok(name),
        _ => Err(refusal(address, NO_ADDRESS)),
    }
}

fn non_empty(entries: impl Iterator<Item = Result<PathEntry>>) -> Result<Vec<PathEntry>> {
    let entries = entries.collect::<Result<Vec<_>>>()?;
    if entries.is_empty() {
        Err(Error::invalid("session.save_path names no server"))
    } else {
        Ok(entries)
    }
}

fn refusal(word: &str, why: &str) -> Error {
    Error::invalid(format!("session.save_path cannot have {:.200?}: {why}", hide_password(word)))
}
