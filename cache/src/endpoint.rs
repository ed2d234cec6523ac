//! From the name of a Redis node to all that a connection needs. Clients that shard Redis name
//! their servers by URLs, and some hash those as written, so a name has to keep its password.

use std::borrow::Cow;

use anyring_core::{Error, Result, UrlParts, hide_password};
use percent_encoding::percent_decode_str;

use crate::{Address, Protocol};

/// A Redis server, and what its name says of how to use it.
#[derive(Clone, PartialEq, Eq)]
pub struct RedisEndpoint<'a> {
    /// Where it listens.
    pub address: Address<'a>,
    /// Whether it speaks TLS.
    pub has_tls: bool,
    /// The user to log in as.
    pub username: Option<String>,
    /// The password to log in with.
    pub password: Option<String>,
    /// The database to select.
    pub database: Option<u32>,
}

impl<'a> RedisEndpoint<'a> {
    /// Reads what [`Address::parse`] does, and the URLs of redis-py, Ruby and Predis: `redis://`,
    /// `rediss://`, `tcp://`, `tls://` and `unix:`. The credentials and the database may be in the
    /// URL's query. Its other parameters tune another client's connections, and are ignored.
    pub fn parse(name: &'a str) -> Result<Self> {
        let refusal =
            |why: &str| Error::invalid(format!("the server {:?} {why}", hide_password(name)));
        let url = UrlParts::split(name);
        let parameter = |names: &[&str]| {
            let pairs = form_urlencoded::parse(url.query.unwrap_or_default().as_bytes());
            pairs.filter(|(name, _)| names.contains(&&**name)).last().map(|(_, value)| value)
        };
        let protocol = url.protocol.unwrap_or_default().to_ascii_lowercase();
        if !["", "redis", "rediss", "tcp", "tls", "ssl", "unix"].contains(&protocol.as_str()) {
            return Err(refusal("has a protocol other than redis, rediss, tcp, tls and unix"));
        }
        if parameter(&["host", "port", "path"]).is_some() {
            return Err(refusal("has its address in its query: write it before the question mark"));
        }
        let (server, path) = match protocol.as_str() {
            "" => (url.without_query, ""),
            "unix" => (url.path(), ""),
            _ => (url.server(), url.path()),
        };
        // The address's own message would show the start of a password that holds a `/` or a `?`.
        let address = Address::parse(server, Protocol::Redis.default_port()).map_err(|_| {
            refusal("is not a URL, host, host:port, [IPv6 address]:port or a socket's path")
        })?;
        let in_path = path.get(1..).filter(|digits| !digits.is_empty()).map(Cow::from);
        let database = parameter(&["db", "database"]).or(in_path).map(|digits| digits.parse());
        let database =
            database.transpose().map_err(|_| refusal("has a database that is no number"))?;

        // With no protocol, an `@` can only be part of a socket's path.
        let (username, password) =
            if protocol.is_empty() { ("", "") } else { url.user_and_password() };
        let given = |names: &[&str], own: &str| {
            let text =
                parameter(names).unwrap_or_else(|| percent_decode_str(own).decode_utf8_lossy());
            (!text.is_empty()).then(|| text.into_owned())
        };
        Ok(Self {
            address,
            has_tls: ["rediss", "tls", "ssl"].contains(&protocol.as_str()),
            username: given(&["username"], username),
            password: given(&["password", "auth"], password),
            database,
        })
    }

    /// An object with `path`, or with `host` and `port`. It has `tls`, `username`, `password` and
    /// `db` only if the name gives them.
    pub fn to_json(&self) -> String {
        let mut object = match self.address {
            Address::Tcp(host, port) => serde_json::json!({"host": host, "port": port}),
            Address::Socket(path) => serde_json::json!({"path": path}),
        };
        for (field, value) in [
            ("tls", self.has_tls.then_some(true.into())),
            ("username", self.username.as_deref().map(Into::into)),
            ("password", self.password.as_deref().map(Into::into)),
            ("db", self.database.map(Into::into)),
        ] {
            if let Some(value) = value {
                object[field] = value;
            }
        }
        object.to_string()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn each_clients_names_are_read() {
        for (name, expected) in [
            ("h", json!({"host": "h", "port": 6379})),
            ("tcp://[::1]:1?database=2&timeout=1", json!({"host": "::1", "port": 1, "db": 2})),
            ("redis://h/", json!({"host": "h", "port": 6379})),
            ("redis://:a%40b@h:1/3", json!({"host": "h", "port": 1, "password": "a@b", "db": 3})),
            (
                "REDISS://u:p@h:1",
                json!({"host": "h", "port": 1, "tls": true, "username": "u", "password": "p"}),
            ),
            (
                "tls://h:1?password=a+b",
                json!({"host": "h", "port": 1, "tls": true, "password": "a b"}),
            ),
            ("unix://:p@/r.sock?db=4", json!({"path": "/r.sock", "password": "p", "db": 4})),
            ("unix:/r.sock?database=1", json!({"path": "/r.sock", "db": 1})),
            ("unix:a@b.sock", json!({"path": "a@b.sock"})),
            ("/a@b/r.sock", json!({"path": "/a@b/r.sock"})),
        ] {
            let read = RedisEndpoint::parse(name).unwrap().to_json();
            assert_eq!(serde_json::from_str::<Value>(&read).unwrap(), expected, "{name}");
        }
    }

    #[test]
    fn a_refusal_shows_no_password() {
        for name in [
            "http://:sesame@h",
            "redis://:sesame@h/x",
            "redis://:sesame/1@h",
            "redis://:sesame?@h",
            "redis://:sesame@",
        ] {
            let message = RedisEndpoint::parse(name).err().unwrap().to_string();
            assert!(message.contains("***") && !message.contains("sesame"), "{message}");
        }
    }
}
