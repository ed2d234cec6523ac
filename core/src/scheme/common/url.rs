//! The parts of a Redis server's URL, for clients that hash an address which they rebuild from them.

use crate::node::{split_port, without_brackets, without_leading_zeros};
use crate::url::UrlParts;

pub(crate) struct Url<'a> {
    /// Empty for a bare address or path.
    pub protocol: &'a str,
    /// Without brackets.
    pub host: &'a str,
    pub port: &'a str,
    /// From its slash, if there is one.
    pub path: &'a str,
    parts: UrlParts<'a>,
}

impl<'a> Url<'a> {
    /// Reads a URL, `unix:PATH`, or a bare `host`, `host:port` or path. Credentials are dropped.
    pub fn parse(name: &'a str) -> Self {
        let parts = UrlParts::split(name);
        let (protocol, server) = match parts.protocol {
            None if parts.server().eq_ignore_ascii_case("unix:")
                && parts.credentials.is_none()
                && !parts.path().is_empty() =>
            {
                ("unix", "")
            }
            protocol => (protocol.unwrap_or_default(), parts.server()),
        };
        let (host, port) = split_port(server);
        let port = port.map_or("6379", without_leading_zeros);
        Self { protocol, host: without_brackets(host), port, path: parts.path(), parts }
    }

    pub fn is_socket(&self) -> bool {
        self.protocol.eq_ignore_ascii_case("unix")
            || self.protocol.is_empty() && self.host.is_empty()
    }

    /// The values that the query gives this parameter.
    pub fn parameter(&self, name: &str) -> impl Iterator<Item = &'a str> {
        self.parts.parameters().filter_map(move |pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}
