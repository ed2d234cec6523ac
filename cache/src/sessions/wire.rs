//! The few commands that sessions need, in memcached's text protocol and in Redis's.

use std::io::Write;

use crate::Protocol;
use crate::memcached::{Line, reply_line};
use crate::values::{MAX_TEXT, Stored};

/// No line of a reply to these commands is longer.
const MAX_LINE: usize = 2048;
/// The least `session.sid_length`.
const SHORTEST_ID: usize = 22;
const DELETE_IF: &str =
    "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0";
/// SET's own arguments follow the value that the key must hold.
const SET_IF: &str = "if redis.call('get', KEYS[1]) == ARGV[1] then \
    return redis.call('set', KEYS[1], unpack(ARGV, 2)) end return 0";

/// When a value is stored.
#[derive(Clone, Copy, PartialEq)]
pub enum When<'a> {
    Always,
    Absent,
    /// memcached's only.
    Present,
    /// Redis's only: if the key holds these bytes.
    Holding(&'a [u8]),
}

/// An `expiry` is in seconds, as the server takes them, and 0 is never.
#[derive(Clone, Copy)]
pub enum Command<'a> {
    Get(&'a [u8]),
    Store {
        key: &'a [u8],
        data: &'a [u8],
        flags: u32,
        expiry: u64,
        when: When<'a>,
    },
    Delete(&'a [u8]),
    /// The number in its reply is an `expiry`.
    TimeLeft(&'a [u8]),
    /// memcached's only.
    Increment(&'a [u8]),
    Touch {
        key: &'a [u8],
        expiry: u64,
    },
    /// Redis's only.
    DeleteIf {
        key: &'a [u8],
        data: &'a [u8],
    },
    /// Redis's only: any command, by its words.
    Other(&'a [&'a [u8]]),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Item(Stored),
    Number(u64),
    /// It was stored, deleted or touched.
    Yes,
    /// It was not, or there is no such key.
    No,
    /// The server's reason.
    Refusal(String),
}

/// No server answers so. Nothing more on the connection can be trusted.
#[derive(Debug, PartialEq)]
pub struct Garbage;

impl Command<'_> {
    pub fn write(self, protocol: Protocol, out: &mut Vec<u8>) {
        if protocol == Protocol::Redis { self.write_redis(out) } else { self.write_memcached(out) }
    }

    /// The reply that `bytes` start with, and its length, once it is all there.
    pub fn read(self, protocol: Protocol, bytes: &[u8]) -> Result<Option<(Reply, usize)>, Garbage> {
        let head = &bytes[..bytes.len().min(MAX_LINE)];
        let Some(end) = head.windows(2).position(|pair| pair == b"\r\n") else {
            return if head.len() < MAX_LINE { Ok(None) } else { Err(Garbage) };
        };
        let (line, start) = (&bytes[..end], end + 2);
        let opening = match (self, line, protocol) {
            (Self::TimeLeft(_), b":-2" | b"EN", _) => Opening::Whole(Reply::No),
            // Before 1.6.10, memcached says OK for HD.
            (
                Self::TimeLeft(_),
                [b':', left @ ..]
                | [b'H', b'D', b' ', b't', left @ ..]
                | [b'O', b'K', b' ', b't', left @ ..],
                _,
            ) => {
                let expiry = if left == b"-1" { 0 } else { number::<u64>(left)?.max(1) };
                Opening::Whole(Reply::Number(expiry))
            }
            (.., Protocol::Redis) => self.redis_line(line)?,
            _ => self.memcached_line(line)?,
        };
        let (len, flags, ending) = match opening {
            Opening::Whole(reply) => return Ok(Some((reply, start))),
            Opening::Item { len, .. } if len > MAX_TEXT => return Err(Garbage),
            Opening::Item { len, flags, ending } => (len, flags, ending),
        };
        match bytes.get(start + len..start + len + ending.len()) {
            None => Ok(None),
            Some(found) if found == ending => {
                let item = Stored { data: bytes[start..start + len].into(), flags };
                Ok(Some((Reply::Item(item), start + len + ending.len())))
            }
            Some(_) => Err(Garbage),
        }
    }

    fn memcached_name(self) -> &'static str {
        match self {
            Self::Get(_) => "get",
            Self::Store { when: When::Always, .. } => "set",
            Self::Store { when: When::Absent, .. } => "add",
            Self::Store { .. } => "replace",
            Self::Delete(_) => "delete",
            Self::TimeLeft(_) => "mg",
            Self::Increment(_) => "incr",
            Self::Touch { .. } => "touch",
            Self::DeleteIf { .. } | Self::Other(_) => unreachable!("only Redis is sent these"),
        }
    }

    fn write_memcached(self, out: &mut Vec<u8>) {
        let (key, arguments) = match self {
            Self::Store { key, data, flags, expiry, .. } => {
                (key, format!(" {flags} {expiry} {}", data.len()))
            }
            Self::TimeLeft(key) => (key, " t".into()),
            Self::Increment(key) => (key, " 1".into()),
            Self::Touch { key, expiry } => (key, format!(" {expiry}")),
            Self::Get(key) | Self::Delete(key) => (key, String::new()),
            Self::DeleteIf { .. } | Self::Other(_) => unreachable!("only Redis is sent these"),
        };
        out.extend(
            [self.memcached_name().as_bytes(), b" ", key, arguments.as_bytes(), b"\r\n"].concat(),
        );
        if let Self::Store { data, .. } = self {
            out.extend([data, b"\r\n"].concat());
        }
    }

    fn write_redis(self, out: &mut Vec<u8>) {
        let mut write = |words: &[&[u8]]| {
            let _ = write!(out, "*{}\r\n", words.len());
            for word in words {
                let _ = write!(out, "${}\r\n", word.len());
                out.extend_from_slice(word);
                out.extend_from_slice(b"\r\n");
            }
        };
        match self {
            Self::Get(key) => write(&[b"GET", key]),
            Self::Store { key, data, expiry, when, .. } => {
                let seconds = expiry.to_string();
                let mut words = match when {
                    When::Holding(old) => vec![b"EVAL", SET_IF.as_bytes(), b"1", key, old, data],
                    _ => vec![b"SET", key, data],
                };
                words.extend([b"EX", seconds.as_bytes()].into_iter().filter(|_| expiry > 0));
                words.extend((when == When::Absent).then_some(&b"NX"[..]));
                write(&words);
            }
            Self::TimeLeft(key) => write(&[b"TTL", key]),
            Self::Delete(key) => write(&[b"DEL", key]),
            Self::DeleteIf { key, data } => {
                write(&[b"EVAL", DELETE_IF.as_bytes(), b"1", key, data])
            }
            Self::Other(words) => write(words),
            Self::Touch { key, expiry: 0 } => write(&[b"PERSIST", key]),
            Self::Touch { key, expiry } => write(&[b"EXPIRE", key, expiry.to_string().as_bytes()]),
            Self::Increment(_) => unreachable!("only memcached is sent this"),
        }
    }

    fn redis_line(self, line: &[u8]) -> Result<Opening, Garbage> {
        Ok(Opening::Whole(match (line, matches!(self, Self::Get(_))) {
            ([b'-', reason @ ..], _) => Reply::Refusal(discreet(&String::from_utf8_lossy(reason))),
            (b"$-1", _) | (b":0", false) => Reply::No,
            (b"+OK" | b":1", false) => Reply::Yes,
            ([b'$', len @ ..], true) => {
                return Ok(Opening::Item { len: number(len)?, flags: 0, ending: b"\r\n" });
            }
            _ => return Err(Garbage),
        }))
    }

    fn memcached_line(self, line: &[u8]) -> Result<Opening, Garbage> {
        let reply = match (reply_line(self.memcached_name().as_bytes(), line), line) {
            (Line::Value(len), _) => {
                let mut words = line.split(|&byte| byte == b' ').skip(1);
                // Another key's value would be another user's session.
                words
                    .next()
                    .filter(|&found| matches!(self, Self::Get(key) if key == found))
                    .ok_or(Garbage)?;
                let flags = number(words.next().unwrap_or_default())?;
                return Ok(Opening::Item { len, flags, ending: b"\r\nEND\r\n" });
            }
            (Line::Refusal, _) => Reply::Refusal(String::from_utf8_lossy(line).into()),
            (Line::Last, b"STORED" | b"DELETED" | b"TOUCHED") => Reply::Yes,
            (Line::Last, b"END" | b"NOT_STORED" | b"NOT_FOUND") => Reply::No,
            (Line::Last, _) => Reply::Number(number(line.trim_ascii_end())?),
            (Line::More | Line::Placeholder | Line::Garbage, _) => return Err(Garbage),
        };
        Ok(Opening::Whole(reply))
    }
}

/// What the first line of a reply says.
enum Opening {
    Whole(Reply),
    Item { len: usize, flags: u32, ending: &'static [u8] },
}

/// Redis may repeat a command's key or arguments, and a session's id and content are secrets.
fn discreet(reason: &str) -> String {
    let words = reason.split(", with args").next().unwrap_or_default().split(' ');
    Vec::from_iter(words.map(|word| if word.len() < SHORTEST_ID { word } else { "***" })).join(" ")
}

fn number<T: std::str::FromStr>(digits: &[u8]) -> Result<T, Garbage> {
    str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok()).ok_or(Garbage)
}
