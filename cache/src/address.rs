//! From a node's name to the address behind it. Names are hashed as written, so they come in the
//! spellings of many programs.

use anyring_core::{Error, Result, Scheme, Urls, hide_password, split_port};

/// Where a server listens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Address<'a> {
    /// A host name or an IP address, without brackets, and a port.
    Tcp(&'a str, u16),
    /// The path of a Unix socket.
    Socket(&'a str),
}

impl<'a> Address<'a> {
    /// Reads `host`, `host:port`, `[IPv6 address]:port` or a socket's path, with or without the
    /// marks `tcp://`, `inet:`, `inet6:`, `unix:` and `unix://`.
    pub fn parse(name: &'a str, default_port: u16) -> Result<Self> {
        // PHP may hash a port after a socket's path.
        let socket = socket_path(name).map(|path| Self::Socket(split_port(path).0));
        socket.or_else(|| tcp(name, default_port)).ok_or_else(|| {
            Error::invalid(format!(
                "the server {:?} is not host, host:port, [IPv6 address]:port or a socket's path",
                hide_password(name)
            ))
        })
    }
}

/// The name as the scheme's program writes it, without the marks that only Python's clients use.
pub(crate) fn respelled(name: &str, scheme: &Scheme) -> String {
    match socket_path(name) {
        _ if scheme.conventions().urls == Urls::AsWritten => name.into(),
        Some(path) => [scheme.conventions().socket_mark, path].concat(),
        None => without_family(name).into(),
    }
}

fn tcp(name: &str, default_port: u16) -> Option<Address<'_>> {
    let name = name.strip_prefix("tcp://").unwrap_or_else(|| without_family(name));
    // PHP may hash a port 0 after an address that has its own.
    let name = name.strip_suffix(":0").unwrap_or(name);
    let (host, port) = split_port(name);
    let port = port.map_or(Some(default_port), |digits| digits.parse().ok())?;
    let ipv6 = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    let is_foreign =
        |c: char| c.is_whitespace() || "/@[]".contains(c) || c == ':' && ipv6.is_none();
    let host = ipv6.unwrap_or(host);
    (!host.is_empty() && !host.contains(is_foreign)).then_some(Address::Tcp(host, port))
}

fn socket_path(name: &str) -> Option<&str> {
    let marked = name.strip_prefix("unix://").or_else(|| name.strip_prefix("unix:"));
    marked.or(name.starts_with('/').then_some(name)).filter(|path| !path.is_empty())
}

/// `inet:11211` is a host called inet, and its port.
fn without_family(name: &str) -> &str {
    let marked = name.strip_prefix("inet:").or_else(|| name.strip_prefix("inet6:"));
    marked.filter(|rest| !is_number(rest)).unwrap_or(name)
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
