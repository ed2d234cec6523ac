//! The keys of Redis's and Valkey's own commands. A live test compares them with real servers'.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::Effect::{self, OverwriteOnce, Read, Signal, Update};

/// Which of a command's words are keys. Its name is word 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum KeyWords {
    /// The first, the last and the step. A last below 0 counts from the end, and a first of 0
    /// means that there is none.
    Range(usize, isize, usize),
    /// The word at this position counts the keys that follow it.
    Counted(usize),
    /// Word 1 counts the pairs that follow it, each of a key and a value.
    CountedPairs,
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
pub(super) struct CommandShape(pub Effect, pub KeyWords);

const ALL: KeyWords = KeyWords::Range(1, -1, 1);
const TWO: KeyWords = KeyWords::Range(1, 2, 1);
const SECOND: KeyWords = KeyWords::Range(2, 2, 1);
const PAIRS: KeyWords = KeyWords::Range(1, -1, 2);

#[rustfmt::skip]
const COMMANDS: &[(Effect, KeyWords, &str)] = &[
    (Read, KeyWords::FIRST, "BITCOUNT BITFIELD_RO BITPOS DUMP EXPIRETIME GEODIST GEOHASH GEOPOS \
        GEORADIUS_RO GEORADIUSBYMEMBER_RO GEOSEARCH GET GETBIT GETRANGE HEXISTS HGET HGETALL HKEYS \
        HLEN HMGET HRANDFIELD HSCAN HSTRLEN HVALS LINDEX LLEN LPOS LRANGE PEXPIRETIME PTTL SCARD \
        SISMEMBER SMEMBERS SMISMEMBER SORT_RO SRANDMEMBER SSCAN STRLEN SUBSTR TTL TYPE XLEN \
        XPENDING XRANGE XREVRANGE ZCARD ZCOUNT ZLEXCOUNT ZMSCORE ZRANDMEMBER ZRANGE ZRANGEBYLEX \
        ZRANGEBYSCORE ZRANK ZREVRANGE ZREVRANGEBYLEX ZREVRANGEBYSCORE ZREVRANK ZSCAN ZSCORE"),
    (Read, KeyWords::FIRST, "ARCOUNT ARGET ARGETRANGE ARGREP ARINFO ARLASTITEMS ARLEN ARMGET ARNEXT \
        AROP ARSCAN DIGEST HEXPIRETIME HPEXPIRETIME HPTTL HTTL VCARD VDIM VEMB VGETATTR VINFO \
        VISMEMBER VLINKS VRANDMEMBER VRANGE VSIM"),
    (Read, ALL, "EXISTS MGET PFCOUNT SDIFF SINTER SUNION TOUCH WATCH"),
    (Read, TWO, "LCS"),
    (Read, SECOND, "MEMORY|USAGE OBJECT|ENCODING OBJECT|FREQ OBJECT|IDLETIME OBJECT|REFCOUNT \
        XINFO|CONSUMERS XINFO|GROUPS XINFO|STREAM"),
    (Read, KeyWords::Counted(1), "SDIFFCARD SINTERCARD SUNIONCARD ZDIFF ZINTER ZINTERCARD ZUNION"),
    (Read, KeyWords::Counted(2), "EVAL_RO EVALSHA_RO FCALL_RO"),
    (Read, KeyWords::Streams(1), "XREAD"),
    (OverwriteOnce, KeyWords::FIRST, "PSETEX SETEX"),
    (OverwriteOnce, PAIRS, "MSET"),
    (Update, KeyWords::FIRST, "APPEND BITFIELD DECR DECRBY EXPIRE EXPIREAT GEOADD GETDEL GETEX GETSET \
        HDEL HINCRBY HINCRBYFLOAT HMSET HSET HSETNX INCR INCRBY INCRBYFLOAT LINSERT LPOP LPUSH \
        LPUSHX LREM LSET LTRIM MOVE PERSIST PEXPIRE PEXPIREAT PFADD RESTORE RPOP RPUSH RPUSHX SADD \
        SET SETBIT SETNX SETRANGE SPOP SREM XACK XADD XAUTOCLAIM XCLAIM XDEL XSETID XTRIM ZADD \
        ZINCRBY ZPOPMAX ZPOPMIN ZREM ZREMRANGEBYLEX ZREMRANGEBYRANK ZREMRANGEBYSCORE"),
    (Update, KeyWords::FIRST, "ARDEL ARDELRANGE ARINSERT ARMSET ARRING ARSEEK ARSET DELEX DELIFEQ \
        HEXPIRE HEXPIREAT HGETDEL HGETEX HPERSIST HPEXPIRE HPEXPIREAT HSETEX INCREX RESTORE-ASKING \
        VADD VREM VSETATTR XACKDEL XCFGSET XDELEX XIDMPRECORD XNACK"),
    (Update, ALL, "DEL PFMERGE SDIFFSTORE SINTERSTORE SUNIONSTORE UNLINK"),
    (Update, TWO, "BLMOVE BLMOVEM BRPOPLPUSH BZMOVE COPY GEOSEARCHSTORE LMOVE LMOVEM RENAME \
        RENAMENX RPOPLPUSH SMOVE ZMOVE ZMOVEMEMBER ZRANGESTORE"),
    (Update, SECOND, "PFDEBUG XGROUP|CREATE XGROUP|CREATECONSUMER XGROUP|DELCONSUMER \
        XGROUP|DESTROY XGROUP|SETID"),
    (Update, PAIRS, "MSETNX"),
    (Update, KeyWords::CountedPairs, "MSETEX"),
    (Update, KeyWords::Range(2, -1, 1), "BITOP"),
    (Update, KeyWords::Range(1, -2, 1), "BLPOP BRPOP BZPOPMAX BZPOPMIN"),
    (Update, KeyWords::Counted(1), "LMPOP ZMPOP"),
    (Update, KeyWords::Counted(2), "BLMPOP BZMPOP EVAL EVALSHA FCALL"),
    (Update, KeyWords::TargetAndCounted, "ZDIFFSTORE ZINTERSTORE ZUNIONSTORE"),
    (Update, KeyWords::Streams(4), "XREADGROUP"),
    (Update, KeyWords::Storing(2), "SORT"),
    (Update, KeyWords::Storing(5), "GEORADIUS GEORADIUSBYMEMBER"),
    (Update, KeyWords::Migrate, "MIGRATE"),
    // A channel is placed as a key is.
    (Signal, KeyWords::FIRST, "PUBLISH SPUBLISH"),
    (Signal, KeyWords::Range(2, -1, 1), "PUBSUB|NUMSUB PUBSUB|SHARDNUMSUB"),
    // These have no key, or would change a connection that other calls share.
    (Signal, KeyWords::Range(0, 0, 1), "ACL ASKING AUTH BGREWRITEAOF BGSAVE CLIENT CLUSTER CLUSTERSCAN \
        COMMAND COMMANDLOG CONFIG DEBUG DISCARD ECHO EXEC FAILOVER FUNCTION HELLO HOTKEYS INFO \
        LASTSAVE LATENCY LOLWUT MODULE MONITOR MULTI PFSELFTEST PSUBSCRIBE PSYNC PUNSUBSCRIBE QUIT \
        RANDOMKEY READONLY READWRITE REPLCONF REPLICAOF RESET ROLE SAVE SCAN SELECT SHUTDOWN \
        SLAVEOF SLOWLOG SSUBSCRIBE SUBSCRIBE SUNSUBSCRIBE SWAPDB SYNC TIME TRIMSLOTS UNSUBSCRIBE \
        UNWATCH WAIT WAITAOF"),
];

/// No name in the table is longer.
pub(super) const LONGEST_NAME: usize = 32;

/// A command's name in upper case, with any subcommand after a bar. A longer one is cut short.
pub(super) fn full_name<'b>(words: &[&[u8]], buffer: &'b mut [u8; LONGEST_NAME]) -> &'b [u8] {
    let name = words.first().copied().unwrap_or_default();
    let subcommand = words.get(1).filter(|_| has_subcommands(name));
    let rest = subcommand.into_iter().flat_map(|word| b"|".iter().chain(*word));
    let letters = buffer.iter_mut().zip(name.iter().chain(rest));
    let length = letters.map(|(place, letter)| *place = letter.to_ascii_uppercase()).count();
    &buffer[..length]
}

fn has_subcommands(name: &[u8]) -> bool {
    is_any(name, &["MEMORY", "OBJECT", "PUBSUB", "SCRIPT", "XGROUP", "XINFO"])
}

/// Takes a [`full_name`].
pub(super) fn shape(name: &[u8]) -> Option<CommandShape> {
    // A hash map points into the middle of its memory, which users' valgrind reports as a leak.
    static SHAPES: LazyLock<BTreeMap<&[u8], CommandShape>> = LazyLock::new(|| {
        let named = COMMANDS.iter().flat_map(|&(effect, keys, names)| {
            names.split(' ').map(move |name| (name.as_bytes(), CommandShape(effect, keys)))
        });
        named.collect()
    });
    SHAPES.get(name).copied()
}

impl CommandShape {
    pub fn from_info(info: &[&[u8]]) -> Option<Self> {
        let ([first, last, step], flags) = info.split_first_chunk()?;
        let keys = KeyWords::Range(parse(first)?, parse(last)?, parse::<usize>(step)?.max(1));
        Some(Self(if flags.contains(&&b"readonly"[..]) { Read } else { Update }, keys))
    }
}

impl KeyWords {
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
            Self::CountedPairs => (None, 2..counted(1)?.len().checked_mul(2)?.checked_add(2)?, 2),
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

pub(super) fn parse<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits).ok()?.parse().ok()
}
