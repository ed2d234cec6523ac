//! The few commands that sessions need, as batches for memcached or for Redis, and their replies.

use anyring_core::Result;

use crate::engine::protocol::{number, resp};
use crate::engine::{self, Batch, Item, Status, Verb};
use crate::values::Stored;

/// The least `session.sid_length`.
const SHORTEST_ID: usize = 22;
/// Runs a command on the second key, if the first holds the first argument.
const GUARDED: &str = "if redis.call('get', KEYS[1]) == ARGV[1] then \
    return redis.call(ARGV[2], KEYS[2], unpack(ARGV, 3)) end return 0";
/// A server that is out of memory lets a script go on once it has begun to write.
const ADD_WHEN_FULL: &str = "if redis.call('exists', KEYS[1]) == 1 then return 0 end \
    redis.call('del', KEYS[1]) return redis.call('set', KEYS[1], unpack(ARGV))";

/// When a key is changed.
#[derive(Clone, Copy, PartialEq)]
pub enum When<'a> {
    Always,
    Absent,
    /// Redis's only: the same, even if the server is out of memory.
    AbsentEvenIfFull,
    /// memcached's only.
    Present,
    /// memcached's only: if it still has this token.
    Token(u64),
    /// Redis's only: if this key holds these bytes.
    Holding(&'a [u8], &'a [u8]),
}

/// An `expiry` is in seconds, as the server takes them, and 0 is never.
#[derive(Clone, Copy)]
pub enum SessionCommand<'a> {
    Get(&'a [u8]),
    /// On memcached its reply has a token.
    Gets(&'a [u8]),
    Store {
        key: &'a [u8],
        data: &'a [u8],
        flags: u32,
        expiry: u64,
        when: When<'a>,
    },
    Delete(&'a [u8], When<'a>),
    /// On memcached it counts as done once it has left.
    Discard(&'a [u8]),
    /// The number in its reply is an `expiry`. memcached's binary protocol lacks it.
    TimeLeft(&'a [u8]),
    /// memcached's only.
    Increment(&'a [u8]),
    Touch {
        key: &'a [u8],
        expiry: u64,
    },
    /// Redis's only.
    IsReplica,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SessionReply {
    /// With its token, or 0.
    Item(Stored, u64),
    /// The empty item that keeps a moving session's new place, with its token.
    Placeholder(u64),
    Number(u64),
    /// It was stored, deleted or touched.
    Yes,
    /// It was not, or there is no such key.
    No,
}

impl SessionCommand<'_> {
    pub fn for_memcached(self) -> Result<Batch> {
        let batch = |verb, expiry: u64, item| {
            Batch::new(engine::Command { expiry: expiry as i64, ..Verb::into(verb) }, [item])
        };
        match self {
            Self::Get(key) => batch(Verb::Get, 0, Item::key(key)),
            Self::Gets(key) => batch(Verb::Gets, 0, Item::key(key)),
            Self::Store { key, data: value, flags, expiry, when } => {
                let (verb, number) = match when {
                    When::Always => (Verb::Set, 0),
                    When::Absent | When::AbsentEvenIfFull => (Verb::Add, 0),
                    When::Present | When::Holding(..) => (Verb::Replace, 0),
                    When::Token(token) => (Verb::Cas, token),
                };
                batch(verb, expiry, Item { key, value, flags, number })
            }
            // Only the meta commands can delete by a token, but an item may expire at once.
            Self::Delete(key, When::Token(number)) => {
                let command = engine::Command { expiry: -1, ..Verb::Cas.into() };
                Batch::new(command, [Item { number, ..Item::key(key) }])
            }
            Self::Delete(key, _) => batch(Verb::Delete, 0, Item::key(key)),
            Self::Discard(key) => {
                let command = engine::Command { no_reply: true, ..Verb::Delete.into() };
                Batch::new(command, [Item::key(key)])
            }
            Self::TimeLeft(key) => raw(&[b"mg ", key, b" t\r\n"].concat()),
            Self::Increment(key) => batch(Verb::Incr, 0, Item { number: 1, ..Item::key(key) }),
            Self::Touch { key, expiry } => batch(Verb::Touch, expiry, Item::key(key)),
            Self::IsReplica => unreachable!("only Redis is sent this"),
        }
    }

    pub fn for_redis(self) -> Result<Batch> {
        let seconds = match self {
            Self::Store { expiry, .. } | Self::Touch { expiry, .. } => expiry.to_string(),
            _ => String::new(),
        };
        let guarded = |guard, held, name, key| -> Vec<&[u8]> {
            vec![b"EVAL", GUARDED.as_bytes(), b"2", guard, key, held, name]
        };
        let words: Vec<&[u8]> = match self {
            Self::Get(key) | Self::Gets(key) => vec![b"GET", key],
            Self::Store { key, data, expiry, when, .. } => {
                let mut words: Vec<&[u8]> = match when {
                    When::Holding(guard, held) => guarded(guard, held, b"set", key),
                    When::AbsentEvenIfFull => vec![b"EVAL", ADD_WHEN_FULL.as_bytes(), b"1", key],
                    _ => vec![b"SET", key],
                };
                words.push(data);
                words.extend([b"EX", seconds.as_bytes()].into_iter().filter(|_| expiry > 0));
                words.extend((when == When::Absent).then_some(&b"NX"[..]));
                words
            }
            Self::Delete(key, When::Holding(guard, held)) => guarded(guard, held, b"del", key),
            Self::Delete(key, _) | Self::Discard(key) => vec![b"DEL", key],
            Self::TimeLeft(key) => vec![b"TTL", key],
            Self::Touch { key, expiry: 0 } => vec![b"PERSIST", key],
            Self::Touch { key, .. } => vec![b"EXPIRE", key, seconds.as_bytes()],
            Self::IsReplica => vec![b"ROLE"],
            Self::Increment(_) => unreachable!("only memcached is sent this"),
        };
        let mut bytes = Vec::new();
        resp::write(&mut bytes, &words);
        raw(&bytes)
    }

    /// What the server said, or else its reason for refusing.
    pub fn read(self, reply: engine::Reply) -> std::result::Result<SessionReply, String> {
        let engine::Reply { status, data, flags, number: token } = reply;
        let judged = |is_so| if is_so { SessionReply::Yes } else { SessionReply::No };
        Ok(match (self, status) {
            (_, Status::Failed) => return Err("there is not enough memory for the reply".into()),
            (_, Status::Refused) => return Err(discreet(data)),
            (Self::Gets(_), Status::Missing) if token != 0 => SessionReply::Placeholder(token),
            (_, Status::Missing | Status::NotStored | Status::Changed) => SessionReply::No,
            (Self::Get(_) | Self::Gets(_), _) => {
                SessionReply::Item(Stored { data: data.into(), flags }, token)
            }
            (Self::TimeLeft(_), _) => time_left(data).ok_or("it did not say how long is left")?,
            (Self::Increment(_), _) => SessionReply::Number(token),
            (Self::IsReplica, _) => judged(resp::reply(data).is_ok_and(|it| it.0.data == b"slave")),
            // Redis counts the keys that it changed.
            _ => judged(data != b"0"),
        })
    }
}

fn raw(value: &[u8]) -> Result<Batch> {
    Batch::new(Verb::Raw.into(), [Item { value, ..Item::default() }])
}

fn time_left(line: &[u8]) -> Option<SessionReply> {
    // Before 1.6.10, memcached says OK for HD.
    match line.strip_prefix(b"HD t").or(line.strip_prefix(b"OK t")).unwrap_or(line) {
        b"-2" | b"EN" => Some(SessionReply::No),
        b"-1" => Some(SessionReply::Number(0)),
        digits => Some(SessionReply::Number(number(digits)?.max(1))),
    }
}

/// Redis may repeat a command's key, and a session's id is a secret.
fn discreet(reason: &[u8]) -> String {
    let reason = String::from_utf8_lossy(reason);
    let words = reason.split(' ').map(|word| if word.len() < SHORTEST_ID { word } else { "***" });
    Vec::from_iter(words).join(" ")
}
