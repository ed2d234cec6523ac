//! The parts of a Redis server's URL, for clients that hash an address which they rebuild from them.

use crate::node::{split_port, without_brackets, without_leading_zeros};

pub(crate) struct Url<'a> {
    /// Empty for a bare address or path.
    pub protocol: &'a str,
    /// Without brackets.
    pub host: &'a str,
    pub port: &'a str,
    /// From its slash, if there is one.
    pub path: &'a str,
    query: &'a str,
}

impl<'a> Url<'a> {
    /// Reads a URL, `unix:PATH`, or a bare `host`, `host:port` or path. Credentials are dropped.
    pub fn parse(name: &'a str) -> Self {
        let (address, query) = name.split_once('?').unwrap_or((name, ""));
        let (protocol, rest) = match (address.split_once("://"), address.split_once(":/")) {
            (Some(both), _) => both,
            (None, Some((protocol, _))) if protocol.eq_ignore_ascii_case("unix") => {
                (protocol, &address[protocol.len() + 1..])
            }
            _ => ("", address),
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let server = authority.rsplit_once('@').map_or(authority, |(_, server)| server);
        let (host, port) = split_port(server);
        let port = port.map_or("6379", without_leading_zeros);
        Self { protocol, host: without_brackets(host), port, path, query }
    }

    pub fn is_socket(&self) -> bool {
        self.protocol.eq_ignore_ascii_case("unix")
            || self.protocol.is_empty() && self.host.is_empty()
    }

    /// The values that the query gives this parameter.
    pub fn parameter(&self, name: &str) -> impl Iterator<Item = &'a str> {
        self.query.split('&').filter_map(move |pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}
