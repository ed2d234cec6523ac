//! A server written as a URL. Some programs hash the URL, and others its host and port.

use std::fmt;

use anyring_cache::Protocol;
use anyring_core::{Result, Scheme, excerpt, hide_password, limits, split_port};
use percent_encoding::percent_decode_str;

use crate::access::Access;
use crate::error::{ensure, invalid};

/// The starts of the names of the schemes whose programs never hash a URL.
const HASH_ADDRESSES: [&str; 16] = [
    "caddy",
    "dalli",
    "enyim",
    "gomemcache",
    "libmemcached",
    "mcrouter",
    "memcached-proxy",
    "memjs",
    "nginx",
    "php-memcache",
    "phpredis-session",
    "pymemcache",
    "python-memcached",
    "spymemcached",
    "twemproxy",
    "xmemcached",
];
/// The same for those that are given URLs, and have their own rules for them.
const TAKE_URLS: [&str; 4] = ["django-redis", "phpredis", "predis", "redis-rb"];
/// The protocols whose URLs only say where a server is. Any other can name a node as it stands.
const ADDRESS_PROTOCOLS: [&str; 3] = ["tcp", "memcache", "memcached"];
const DEFAULT_PORTS: [(&str, &str); 4] =
    [("memcache", "11211"), ("memcached", "11211"), ("redis", "6379"), ("rediss", "6379")];
/// Caddy adds these to the name that it hashes. nginx would not.
const WEB_PORTS: [(&str, &str); 3] = [("http", "80"), ("h2c", "80"), ("https", "443")];

#[derive(Clone)]
pub struct Url {
    written: String,
    /// The same without `weight` in its query, so that a new weight does not rename a node.
    unweighted: String,
    /// In lower case. Empty in `user:password@host:port`.
    protocol: String,
    /// With any port, but no credentials, path or query.
    host: String,
    /// What stands before the `@`.
    credentials: String,
    /// What follows the host and its slash.
    path: String,
    query: String,
}

impl Url {
    /// The URL and the `weight` in its query, or `None` for any other word.
    pub fn read(word: &str) -> Result<Option<(Self, Option<f64>)>> {
        let (protocol, rest) = match word.split_once("://") {
            // No name is this long, and the limit on names will say so.
            _ if word.len() > 4 * limits::MAX_NAME_BYTES => return Ok(None),
            Some(parts) => parts,
            None if word.contains('@') && hide_password(word) != word => ("", word),
            None => return Ok(None),
        };
        let protocol = protocol.to_ascii_lowercase();
        // A password may hold `?` or `@` unescaped, in the credentials or in the query.
        let query_start = rest.match_indices('?').map(|(at, _)| at).find(|&at| {
            rest[at..].split('@').next().is_some_and(|start| start.contains('='))
                || !rest[at..].contains('@')
        });
        let (location, query) = rest.split_at(query_start.unwrap_or(rest.len()));
        let (mut weight, mut others) = (None, Vec::new());
        for parameter in query.trim_start_matches('?').split('&').filter(|text| !text.is_empty()) {
            match parameter.strip_prefix("weight=") {
                Some(text) => {
                    let bad = |_| invalid!("the weight {:?} is not a number", excerpt(text));
                    weight = Some(text.parse().map_err(bad)?);
                }
                None => others.push(parameter),
            }
        }
        let is_known = matches!(&*protocol, "tcp" | "tls" | "unix")
            || default_port(&DEFAULT_PORTS, &protocol).is_some();
        ensure!(
            query.is_empty() || is_known,
            "{:?} holds a question mark: if that is its name, give the nodes as a JSON list",
            excerpt(word)
        );
        ensure!(
            !others.iter().any(|parameter| parameter.starts_with("host[")),
            "{:?} lists more servers in its query: give each a URL of its own",
            excerpt(word)
        );
        let mut unweighted = word[..word.len() - query.len()].to_owned();
        if !others.is_empty() {
            unweighted = format!("{unweighted}?{}", others.join("&"));
        }
        let (credentials, place) = location.rsplit_once('@').unwrap_or(("", location));
        // A socket's path stands where a host would.
        let (host, path) =
            place.split_once('/').filter(|_| !place.starts_with('/')).unwrap_or((place, ""));
        ensure!(!host.is_empty(), "{:?} has no host", excerpt(word));
        let [written, host, credentials, path, query] =
            [word, host, credentials, path, &others.join("&")].map(String::from);
        Ok(Some((Self { written, unweighted, protocol, host, credentials, path, query }, weight)))
    }

    pub fn access(&self) -> Result<Access> {
        let mut access = match &*self.protocol {
            "redis" | "rediss" | "valkey" | "valkeys" => Access::speaking(Protocol::Redis),
            "memcache" | "memcached" => Access::speaking(Protocol::Memcached),
            _ => Access::default(),
        };
        access.has_tls = matches!(&*self.protocol, "rediss" | "valkeys" | "tls" | "ssl");
        // Redis's clients take a lone credential as the password.
        let (user, password) = self.credentials.split_once(':').unwrap_or(("", &self.credentials));
        for (name, value) in [("user", user), ("password", password)] {
            let value = percent_decode_str(value).decode_utf8();
            access.set(name, &value.map_err(|_| invalid!("its {name} is not UTF-8"))?)?;
        }
        access.set("database", self.path.trim_end_matches('/'))?;
        for (name, value) in form_urlencoded::parse(self.query.as_bytes()) {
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
            "unix" => self.written.split('?').next().unwrap_or_default().into(),
            protocol if ADDRESS_PROTOCOLS.contains(&protocol) => self.address(),
            _ => self.unweighted.clone(),
        }
    }

    pub fn name_under(&self, scheme: &Scheme) -> Result<String> {
        let is_among =
            |starts: &[&str]| starts.iter().any(|start| scheme.name().starts_with(start));
        if is_among(&HASH_ADDRESSES) || !is_among(&TAKE_URLS) {
            ensure!(
                self.protocol != "tcp" || split_port(&self.host).1.is_some(),
                "{:?} has no port, and PHP could not reach it",
                excerpt(&self.written)
            );
        }
        Ok(match (is_among(&HASH_ADDRESSES), self.host.starts_with('/')) {
            (true, true) => format!("{}{}", scheme.conventions().socket_mark, self.host),
            (true, false) if scheme.name() == "caddy" => self.address_among(&WEB_PORTS),
            (true, false) => self.address(),
            _ if is_among(&TAKE_URLS) => self.written.clone(),
            _ => self.name(),
        })
    }

    fn address(&self) -> String {
        self.address_among(&DEFAULT_PORTS)
    }

    fn address_among(&self, ports: &[(&str, &'static str)]) -> String {
        match (split_port(&self.host), default_port(ports, &self.protocol)) {
            ((host, None), Some(port)) if !host.starts_with('/') => format!("{host}:{port}"),
            _ => self.host.clone(),
        }
    }
}

fn default_port(ports: &[(&str, &'static str)], protocol: &str) -> Option<&'static str> {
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
