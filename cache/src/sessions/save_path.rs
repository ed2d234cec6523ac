//! `session.save_path`, which each handler spells in its own way.

use anyring_core::{Error, Result, hide_password};

use crate::Address;

const MEMCACHED_PORT: u16 = 11211;
const REDIS_PORT: u16 = 6379;

/// One server of the list.
#[derive(Debug, Default)]
pub struct Entry {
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

/// `host:port:weight,...`, as libmemcached reads it.
pub fn memcached(path: &str) -> Result<Vec<Entry>> {
    let entry = |word: &str| {
        if word.contains("://") || word.contains(['=', '?']) {
            return Err(refusal(word, "the handler memcached takes host:port or host:port:weight"));
        }
        // An IPv6 address has colons of its own.
        let host_end = word.rfind(']').unwrap_or(0);
        let weight_at =
            word[host_end..].match_indices([':', ' ']).nth(1).map(|(at, _)| host_end + at);
        let (address, weight) =
            weight_at.map_or((word, "1"), |at| (&word[..at], word[at + 1..].trim()));
        let weight = weight.parse::<u32>().map_err(|_| refusal(word, "its weight is no number"))?;
        Ok(Entry {
            name: name(address, MEMCACHED_PORT)?,
            weight: weight.max(1),
            ..Entry::default()
        })
    };
    non_empty(path.split(',').map(str::trim).filter(|word| !word.is_empty()).map(entry))
}

/// URLs, as the extension `memcache` reads them.
pub fn memcache(path: &str) -> Result<Vec<Entry>> {
    non_empty(words(path).map(|word| {
        let entry = url(word, 0, &["tcp"])?;
        if entry.name.ends_with(":0") {
            return Err(refusal(word, "it has no port, and PHP could not reach it"));
        }
        Ok(Entry { name: entry.name, weight: entry.weight, ..Entry::default() })
    }))
}

/// URLs, as phpredis reads them.
pub fn redis(path: &str) -> Result<Vec<Entry>> {
    non_empty(
        words(path).map(|word| url(word, REDIS_PORT, &["tcp", "tls", "ssl", "redis", "rediss"])),
    )
}

fn words(path: &str) -> impl Iterator<Item = &str> {
    path.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty())
}

fn url(word: &str, default_port: u16, protocols: &[&str]) -> Result<Entry> {
    let (address, query) = word.split_once('?').unwrap_or((word, ""));
    let (protocol, address) = address.split_once("://").unwrap_or(("tcp", address));
    let protocol = protocol.to_ascii_lowercase();
    if protocol != "unix" && !protocols.contains(&protocol.as_str()) {
        return Err(refusal(
            word,
            &format!("its protocol must be unix or {}", protocols.join(" or ")),
        ));
    }
    if address.contains('@') {
        return Err(refusal(word, "PHP ignores a password there, and takes one as ?auth="));
    }
    let name = name(address.trim_end_matches('/'), default_port)?;
    let has_tls = ["tls", "ssl", "rediss"].contains(&protocol.as_str());
    let mut entry = Entry { name, weight: 1, has_tls, ..Entry::default() };
    for (parameter, value) in form_urlencoded::parse(query.as_bytes()) {
        let number = || {
            value.parse().map_err(|_| refusal(word, &format!("its {parameter} is no whole number")))
        };
        match &*parameter {
            "weight" => entry.weight = number()?,
            "database" => entry.database = (value != "-1").then(number).transpose()?,
            "prefix" => entry.prefix = Some(value.into()),
            "auth[user]" | "auth[0]" => entry.auth.insert(0, value.into()),
            "auth" | "auth[]" | "auth[pass]" | "auth[1]" => entry.auth.push(value.into()),
            // The rest tune PHP's own connections.
            _ => {}
        }
    }
    if entry.weight == 0 {
        return Err(refusal(word, "its weight must be at least 1"));
    }
    Ok(entry)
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
        _ => Err(refusal(address, "it is neither host:port nor a socket's absolute path")),
    }
}

fn non_empty(entries: impl Iterator<Item = Result<Entry>>) -> Result<Vec<Entry>> {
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
