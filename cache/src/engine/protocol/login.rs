//! What a new connection says before its first command.
//!
//! memcached has two logins: SASL, in the binary protocol, and a `set` in the text protocol. A
//! server that has one of them speaks only that protocol, so the other ends at once, and the
//! client tries again on a new connection.

use std::fmt;

use super::binary::{self, Packet, SASL_AUTH, UNKNOWN_COMMAND};
use super::text::{self, Fetched, PROBE_KEY};
use super::{Parsed, Unread, resp};
use crate::Protocol;
use crate::engine::{Item, Status, Verb};

/// A server that speaks text answers once it has a line, which this ends.
const ENDS_A_LINE: u32 = u32::from_be_bytes(*b"  \r\n");

/// A user's name and password.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Login {
    /// On Redis it may be empty, for the default user.
    pub username: Vec<u8>,
    /// The password.
    pub password: Vec<u8>,
}

impl fmt::Debug for Login {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:***", String::from_utf8_lossy(&self.username))
    }
}

/// One command of a greeting, whose reply is awaited before the next is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Greeting {
    /// A read. A server that has no text login would store the password as a value.
    Enquiry,
    TextLogin,
    Sasl,
    Auth,
    Select(u32),
}

pub enum Greeted {
    /// The reply goes on.
    More,
    /// Go on with this, or with the user's commands.
    Next(Option<Greeting>),
    /// Why not, in words that never hold the password.
    Refused(String),
}

impl Greeting {
    pub fn first(protocol: Protocol, has_login: bool, database: Option<u32>) -> Option<Self> {
        match protocol {
            _ if !has_login => database.map(Self::Select),
            Protocol::Memcached => Some(Self::Enquiry),
            Protocol::MemcachedBinary => Some(Self::Sasl),
            Protocol::Redis => Some(Self::Auth),
        }
    }

    /// The protocol to try if the server hangs up on this, or answers with garbage.
    pub fn other_protocol(self) -> Option<Protocol> {
        match self {
            Self::Enquiry => Some(Protocol::MemcachedBinary),
            Self::Sasl => Some(Protocol::Memcached),
            _ => None,
        }
    }

    pub fn write(self, out: &mut Vec<u8>, Login { username, password }: &Login) {
        match self {
            // With the key twice it is as long as a binary header, for which such a server waits.
            Self::Enquiry => out.extend([b"get ", PROBE_KEY, b" ", PROBE_KEY, b"\r\n"].concat()),
            Self::TextLogin => {
                let value = &[&username[..], password].join(&b' ');
                text::write(out, &Verb::Set.into(), Item { value, ..Item::key(b"auth") }, false);
            }
            Self::Sasl => {
                let (key, value) = (b"PLAIN", &[&[][..], username, password].join(&0));
                let (opcode, opaque) = (SASL_AUTH, ENDS_A_LINE);
                Packet { opcode, opaque, key, value, ..Packet::default() }.write(out);
            }
            Self::Auth if username.is_empty() => resp::write(out, &[&b"AUTH"[..], password]),
            Self::Auth => resp::write(out, &[&b"AUTH"[..], username, password]),
            Self::Select(database) => resp::write(out, &["SELECT", &database.to_string()]),
        }
    }

    pub fn read(self, bytes: &[u8], database: Option<u32>) -> Parsed<Greeted> {
        let judged = |is_accepted, next| match is_accepted {
            true => Greeted::Next(next),
            false => Greeted::Refused("it did not accept the user and password".into()),
        };
        Ok(match self {
            Self::Enquiry => match text::fetched(bytes)? {
                (Fetched::Value(..), end) => (Greeted::More, end),
                (Fetched::End, end) => (Greeted::Next(None), end),
                (Fetched::Refusal(b"CLIENT_ERROR unauthenticated"), end) => {
                    (Greeted::Next(Some(Self::TextLogin)), end)
                }
                // A proxy whose own server is down.
                (Fetched::Refusal(line), end) if !text::is_misunderstanding(line) => {
                    (Greeted::Next(None), end)
                }
                (Fetched::Refusal(_), _) => return Err(Unread::Garbage),
            },
            Self::TextLogin => {
                let (reply, end) = text::reply(Verb::Set, bytes)?;
                (judged(reply.status == Status::Done, None), end)
            }
            Self::Sasl => {
                let (packet, end) = binary::packet(bytes)?;
                // A server that has no login lets everyone in.
                (judged([0, UNKNOWN_COMMAND].contains(&packet.status), None), end)
            }
            Self::Auth => {
                let (reply, end) = resp::reply(bytes)?;
                (judged(reply.status == Status::Done, database.map(Self::Select)), end)
            }
            Self::Select(_) => match resp::reply(bytes)? {
                (reply, end) if reply.status == Status::Done => (Greeted::Next(None), end),
                (reply, end) => (Greeted::Refused(String::from_utf8_lossy(reply.data).into()), end),
            },
        })
    }
}
