//! The keys of Redis's own commands. A live test compares them with a real server's.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::Effect::{self, OverwriteOnce, Read, Signal, Update};

/// Which of a command's words are keys. Its name is word 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keys {
    /// The first, the last and the step. A last below 0 counts from the end, and a first of 0
    /// means that there is none.
    Range(usize, isize, usize),
    /// The word at this position counts the keys that follow it.
    Counted(usize),
    /// Word 1, and those that word 2 counts.
    TargetAndCounted,
    /// The first half of the words after `STREAMS`, which is at this position or later.
    Streams(usize),
    /// Word 1, and the word after a `STORE` or `STOREDIST` at this position or later.
    Storing(usize),
    /// Word 3 or, if that is empty, the words after `KEYS`.
    Migrate,
}

#[derive(Clone, Copy)]
pub(super) struct Shape(pub Effect, pub Keys);

const ALL: Keys = Keys::Range(1, -1, 1);
const TWO: Keys = Keys::Range(1, 2, 1);
const SECOND: Keys = Keys::Range(2, 2, 1);
const PAIRS: Keys = Keys::Range(1, -1, 2);

#[rustfmt::skip]
const COMMANDS: &[(Effect, Keys, &str)] = &[
    (Read, Keys::FIRST, "BITCOUNT BITFIELD_RO BITPOS DUMP EXPIRETIME GEODIST GEOHASH GEOPOS \
        GEORADIUS_RO GEORADIUSBYMEMBER_RO GEOSEARCH GET GETBIT GETRANGE HEXISTS HGET HGETALL HKEYS \
        HLEN HMGET HRANDFIELD HSCAN HSTRLEN HVALS LINDEX LLEN LPOS LRANGE PEXPIRETIME PTTL SCARD \
        SISMEMBER SMEMBERS SMISMEMBER SORT_RO SRANDMEMBER SSCAN STRLEN SUBSTR TTL TYPE XLEN \
        XPENDING XRANGE XREVRANGE ZCARD ZCOUNT ZLEXCOUNT ZMSCORE ZRANDMEMBER ZRANGE ZRANGEBYLEX \
        ZRANGEBYSCORE ZRANK ZREVRANGE ZREVRANGEBYLEX ZREVRANGEBYSCORE ZREVRANK ZSCAN ZSCORE"),
    (Read, ALL, "EXISTS MGET PFCOUNT SDIFF SINTER SUNION TOUCH WATCH"),
    (Read, TWO, "LCS"),
    (Read, SECOND, "MEMORY|USAGE OBJECT|ENCODING OBJECT|FREQ OBJECT|IDLETIME OBJECT|REFCOUNT \
        XINFO|CONSUMERS XINFO|GROUPS XINFO|STREAM"),
    (Read, Keys::Counted(1), "SINTERCARD ZDIFF ZINTER ZINTERCARD ZUNION"),
    (Read, Keys::Counted(2), "EVAL_RO EVALSHA_RO FCALL_RO"),
    (Read, Keys::Streams(1), "XREAD"),
    (OverwriteOnce, Keys::FIRST, "PSETEX SETEX"),
    (OverwriteOnce, PAIRS, "MSET"),
    (Update, Keys::FIRST, "APPEND BITFIELD DECR DECRBY EXPIRE EXPIREAT GEOADD GETDEL GETEX GETSET \
        HDEL HINCRBY HINCRBYFLOAT HMSET HSET HSETNX INCR INCRBY INCRBYFLOAT LINSERT LPOP LPUSH \
        LPUSHX LREM LSET LTRIM MOVE PERSIST PEXPIRE PEXPIREAT PFADD RESTORE RPOP RPUSH RPUSHX SADD \
        SET SETBIT SETNX SETRANGE SPOP SREM XACK XADD XAUTOCLAIM XCLAIM XDEL XSETID XTRIM ZADD \
        ZINCRBY ZPOPMAX ZPOPMIN ZREM ZREMRANGEBYLEX ZREMRANGEBYRANK ZREMRANGEBYSCORE"),
    (Update, ALL, "DEL PFMERGE SDIFFSTORE SINTERSTORE SUNIONSTORE UNLINK"),
    (Update, TWO, "BLMOVE BRPOPLPUSH COPY GEOSEARCHSTORE LMOVE RENAME RENAMENX RPOPLPUSH SMOVE \
        ZRANGESTORE"),
    (Update, SECOND, "XGROUP|CREATE XGROUP|CREATECONSUMER XGROUP|DELCONSUMER XGROUP|DESTROY \
        XGROUP|SETID"),
    (Update, PAIRS, "MSETNX"),
    (Update, Keys::Range(2, -1, 1), "BITOP"),
    (Update, Keys::Range(1, -2, 1), "BLPOP BRPOP BZPOPMAX BZPOPMIN"),
    (Update, Keys::Counted(1), "LMPOP ZMPOP"),
    (Update, Keys::Counted(2), "BLMPOP BZMPOP EVAL EVALSHA FCALL"),
    (Update, Keys::TargetAndCounted, "ZDIFFSTORE ZINTERSTORE ZUNIONSTORE"),
    (Update, Keys::Streams(4), "XREADGROUP"),
    (Update, Keys::Storing(2), "SORT"),
    (Update, Keys::Storing(5), "GEORADIUS GEORADIUSBYMEMBER"),
    (Update, Keys::Migrate, "MIGRATE"),
    // A channel is placed as a key is.
    (Signal, Keys::FIRST, "PUBLISH SPUBLISH"),
    (Signal, Keys::Range(2, -1, 1), "PUBSUB|NUMSUB PUBSUB|SHARDNUMSUB"),
    // These would change a connection that other calls share.
    (Signal, Keys::Range(0, 0, 1), "SSUBSCRIBE SUNSUBSCRIBE"),
];

pub(super) fn has_subcommands(name: &[u8]) -> bool {
    matches!(name, b"MEMORY" | b"OBJECT" | b"PUBSUB" | b"SCRIPT" | b"XGROUP" | b"XINFO")
}

/// Both are in upper case. The subcommand is empty for a command that has none.
pub(super) fn shape(name: &[u8], subcommand: &[u8]) -> Option<Shape> {
    type Name<'a> = (&'a [u8], &'a [u8]);
    static SHAPES: LazyLock<BTreeMap<Name, Shape>> = LazyLock::new(|| {
        let named = COMMANDS.iter().flat_map(|&(effect, keys, names)| {
            let names = names.split(' ').map(|name| name.split_once('|').unwrap_or((name, "")));
            names.map(move |(name, sub)| ((name.as_bytes(), sub.as_bytes()), Shape(effect, keys)))
        });
        named.collect()
    });
    let shapes: &BTreeMap<Name, Shape> = &SHAPES;
    shapes.get(&(name, subcommand)).copied()
}

impl Shape {
    pub fn from_info(info: &[&[u8]]) -> Option<Self> {
        let ([first, last, step], flags) = info.split_first_chunk()?;
        let keys = Keys::Range(parse(first)?, parse(last)?, parse::<usize>(step)?.max(1));
        Some(Self(if flags.contains(&&b"readonly"[..]) { Read } else { Update }, keys))
    }
}

impl Keys {
    pub const FIRST: Self = Self::Range(1, 1, 1);

    /// None if the command has too few words.
    pub fn positions(self, words: &[&[u8]]) -> Option<Vec<u32>> {
        let count = words.len();
        let find = |from: usize, names| (from..count).find(|&at| is_any(words[at], names));
        let counted =
            |at: usize| Some(at + 1..parse::<usize>(words.get(at)?)?.checked_add(at + 1)?);
        let (lone, range, step) = match self {
            Self::Range(0, ..) => (None, 0..0, 1),
            Self::Range(first, last @ 0.., step) => (None, first..last as usize + 1, step),
            Self::Range(first, last, step) => {
                (None, first..count.checked_add_signed(last + 1)?, step)
            }
            Self::Counted(at) => (None, counted(at)?, 1),
            Self::TargetAndCounted => (Some(1), counted(2)?, 1),
            Self::Streams(from) => {
                let first = find(from, &["STREAMS"])? + 1;
                (None, first..first + (count - first) / 2, 1)
            }
            Self::Storing(from) => {
                let last =
                    (from..count).rfind(|&at| is_any(words[at - 1], &["STORE", "STOREDIST"]));
                (Some(1), last.filter(|&at| at > from).map_or(1..1, |at| at..at + 1), 1)
            }
            Self::Migrate => match find(6, &["KEYS"]).filter(|_| words[3].is_empty()) {
                Some(at) => (None, at + 1..count, 1),
                None => (Some(3), 0..0, 1),
            },
        };
        let fits = range.end <= count && lone.is_none_or(|at| at < count);
        fits.then(|| lone.into_iter().chain(range.step_by(step)).map(|at| at as u32).collect())
    }
}

pub(super) fn is_any(word: &[u8], names: &[&str]) -> bool {
    names.iter().any(|name| word.eq_ignore_ascii_case(name.as_bytes()))
}

fn parse<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits).ok()?.parse().ok()
}
