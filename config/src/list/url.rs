//! A server written as a URL. Some programs hash the URL, and others its host and port.

use std::fmt;

use anyring_cache::Protocol;
use anyring_core::{Result, Scheme, UrlParts, Urls, excerpt, hide_password, limits, split_port};
use percent_encoding::percent_decode_str;

use crate::access::Access;
use crate::error::{ensure, invalid};

/// The protocols whose URLs only say where a server is. Any other can name a node as it stands.
const ADDRESS_PROTOCOLS: [&str; 3] = ["tcp", "memcache", "memcached"];

#[derive(Clone)]
pub struct Url {
    written: String,
    /// The same without `weight` in its query, so that a new weight does not rename a node.
    unweighted: String,
    /// In lower case. Empty in `user:password@host:port`.
    protocol: String,
    /// With any port, but no credentials, path or query.
    host: String,
}

impl Url {
    /// The URL and the `weight` in its query, or `None` for any other word.
    pub fn read(word: &str) -> Result<Option<(Self, Option<f64>)>> {
        // No name is this long, and the limit on names will say so.
        if word.len() > 4 * limits::MAX_NAME_BYTES {
            return Ok(None);
        }
        let parts = split(word);
        if parts.protocol.is_none() && !(word.contains('@') && hide_password(word) != word) {
            return Ok(None);
        }
        let protocol = parts.protocol.unwrap_or_default().to_ascii_lowercase();
        let (mut weight, mut others) = (None, Vec::new());
        for parameter in parts.parameters().filter(|text| !text.is_empty()) {
            match parameter.strip_prefix("weight=") {
                Some(text) => {
                    let bad = |_| invalid!("the weight {:?} is not a number", excerpt(text));
                    weight = Some(text.parse().map_err(bad)?);
                }
                None => others.push(parameter),
            }
        }
        let is_known = matches!(&*protocol, "tcp" | "tls" | "unix")
            || default_port(Urls::CACHE_PORTS, &protocol).is_some();
        ensure!(
            parts.query.is_none() || is_known,
            "{:?} holds a question mark: if that is its name, give the nodes as a JSON list",
            excerpt(word)
        );
        ensure!(
            !others.iter().any(|parameter| parameter.starts_with("host[")),
            "{:?} lists more servers in its query: give each a URL of its own",
            excerpt(word)
        );
        let mut unweighted = parts.without_query.to_owned();
        if !others.is_empty() {
            unweighted = format!("{unweighted}?{}", others.join("&"));
        }
        let (host, _) = host_and_path(&parts);
        ensure!(!host.is_empty(), "{:?} has no host", excerpt(word));
        Ok(Some((Self { written: word.into(), unweighted, protocol, host: host.into() }, weight)))
    }

    pub fn access(&self) -> Result<Access> {
        let mut access = match &*self.protocol {
            "redis" | "rediss" | "valkey" | "valkeys" => Access::speaking(Protocol::Redis),
            "memcache" | "memcached" => Access::speaking(Protocol::Memcached),
            _ => Access::default(),
        };
        access.has_tls = matches!(&*self.protocol, "rediss" | "valkeys" | "tls" | "ssl");
        let parts = split(&self.unweighted);
        let (user, password) = parts.user_and_password();
        for (name, value) in [("user", user), ("password", password)] {
            let value = percent_decode_str(value).decode_utf8();
            access.set(name, &value.map_err(|_| invalid!("its {name} is not UTF-8"))?)?;
        }
        access.set("database", host_and_path(&parts).1.trim_end_matches('/'))?;
        for (name, value) in form_urlencoded::parse(parts.query.unwrap_or_default().as_bytes()) {
            access.set(&name, &value)?;
        }
        Ok(access)
    }

    pub fn written(&self) -> &str {
        &self.written
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    /// The node's name under no scheme in particular.
    pub fn name(&self) -> String {
        match &*self.protocol {
            "unix" => UrlParts::split(&self.written).without_query.into(),
            protocol if ADDRESS_PROTOCOLS.contains(&protocol) => self.address(Urls::CACHE_PORTS),
            _ => self.unweighted.clone(),
        }
    }

    pub fn name_under(&self, scheme: &Scheme) -> Result<String> {
        let conventions = scheme.conventions();
        ensure!(
            conventions.urls == Urls::AsWritten
                || self.protocol != "tcp"
                || split_port(&self.host).1.is_some(),
            "{:?} has no port, and PHP could not reach it",
            excerpt(&self.written)
        );
        Ok(match conventions.urls {
            Urls::Address { .. } if self.host.starts_with('/') => {
                format!("{}{}", conventions.socket_mark, self.host)
            }
            Urls::Address { ports } => self.address(ports),
            Urls::AsWritten => self.written.clone(),
            Urls::Name => self.name(),
        })
    }

    fn address(&self, ports: &[(&str, u16)]) -> String {
        match (split_port(&self.host), default_port(ports, &self.protocol)) {
            ((host, None), Some(port)) if !host.starts_with('/') => format!("{host}:{port}"),
            _ => self.host.clone(),
        }
    }
}

/// As people type it: a password may hold `/`, `?` or `@` unescaped, in the credentials or in the
/// query. So a `?` begins the query only if no `@` comes before the next `=`.
fn split(word: &str) -> UrlParts<'_> {
    UrlParts::split_with(word, |rest| {
        let is_query = |&at: &usize| rest[at..].chars().find(|c| "=@".contains(*c)) != Some('@');
        rest.match_indices('?').map(|(at, _)| at).find(is_query)
    })
}

/// A socket's path stands where a host would. Any other path is given without its first slash.
fn host_and_path<'a>(parts: &UrlParts<'a>) -> (&'a str, &'a str) {
    match parts.server() {
        "" => (parts.path(), ""),
        server => (server, parts.path().get(1..).unwrap_or_default()),
    }
}

fn default_port(ports: &[(&str, u16)], protocol: &str) -> Option<u16> {
    ports.iter().find(|(name, _)| *name == protocol).map(|&(_, port)| port)
}

/// Refuses a line in which a separator has cut a password, whose halves would become nodes.
pub fn check_credentials(line: &str) -> Result<()> {
    for after_protocol in line.split("://").skip(1) {
        let Some((credentials, _)) = after_protocol.rsplit_once('@') else { continue };
        let start = credentials.split('?').next().unwrap_or_default();
        ensure!(
            !(start.contains(':')
                && start.contains(|c: char| c.is_whitespace() || ",;".contains(c))),
            "a URL's password seems to hold a comma, a semicolon or a space: write it as %2C, %3B or %20"
        );
    }
    Ok(())
}

impl fmt::Debug for Url {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        hide_password(&self.written).fmt(formatter)
    }
}
