//! Which words of a Redis command, and which items of its reply, phpredis takes for values.
//!
//! A reply's items are counted in order through any nesting, with a map's keys among them. So one
//! rule fits both of Redis's protocols, and replies that a client has made into pairs or maps.

/// The positions `first`, `first + step` and so on, that are below `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stride {
    /// Counted from 0.
    pub first: u32,
    /// From 1 up.
    pub step: u32,
    /// `u32::MAX` for no end.
    pub end: u32,
}

impl Stride {
    /// No position at all.
    pub const NONE: Self = Self::between(0, 0);

    const fn between(first: u32, end: u32) -> Self {
        Self { first, step: 1, end }
    }

    const fn from(first: u32, step: u32) -> Self {
        Self { first, step, end: u32::MAX }
    }
}

/// The values among a command's words, its name being word 0. Only options and the name are read,
/// so a word that has no text yet may be given as empty.
pub fn in_command(words: &[&[u8]]) -> Stride {
    match name(words).as_str() {
        "SET" | "SETNX" | "GETSET" | "LPOS" | "SISMEMBER" | "ZSCORE" | "ZRANK" | "ZREVRANK" => {
            Stride::between(2, 3)
        }
        "SETEX" | "PSETEX" | "HSETNX" | "LSET" | "LREM" | "SMOVE" | "ZINCRBY" => {
            Stride::between(3, 4)
        }
        "LINSERT" => Stride::between(3, 5),
        "MSET" | "MSETNX" => Stride::from(2, 2),
        "HSET" | "HMSET" => Stride::from(3, 2),
        "LPUSH" | "RPUSH" | "LPUSHX" | "RPUSHX" | "SADD" | "SREM" | "SMISMEMBER" | "ZREM"
        | "ZMSCORE" | "PFADD" => Stride::from(2, 1),
        "ZADD" => {
            let is_option = |word: &&&[u8]| is_any(word, &["NX", "XX", "GT", "LT", "CH", "INCR"]);
            Stride::from(3 + words.iter().skip(2).take_while(is_option).count() as u32, 2)
        }
        _ => Stride::NONE,
    }
}

/// The values among the items of a command's reply. Only an item that is a string is one.
pub fn in_reply(words: &[&[u8]]) -> Stride {
    let has = |option, from| words.iter().skip(from).any(|word| is_any(word, &[option]));
    match name(words).as_str() {
        "GET" | "MGET" | "GETSET" | "GETDEL" | "GETEX" | "HGET" | "HMGET" | "HVALS" | "LPOP"
        | "RPOP" | "LINDEX" | "LRANGE" | "LMOVE" | "BLMOVE" | "RPOPLPUSH" | "BRPOPLPUSH"
        | "SMEMBERS" | "SPOP" | "SRANDMEMBER" | "SINTER" | "SUNION" | "SDIFF" => Stride::from(0, 1),
        "SET" if has("GET", 3) => Stride::from(0, 1),
        // A key or a cursor comes first.
        "BLPOP" | "BRPOP" | "LMPOP" | "BLMPOP" | "SSCAN" => Stride::from(1, 1),
        "BZPOPMIN" | "BZPOPMAX" | "ZMPOP" | "BZMPOP" | "ZSCAN" | "HGETALL" => Stride::from(1, 2),
        "HSCAN" if !has("NOVALUES", 3) => Stride::from(2, 2),
        "HRANDFIELD" if has("WITHVALUES", 3) => Stride::from(1, 2),
        "ZPOPMIN" | "ZPOPMAX" => Stride::from(0, 2),
        "ZRANGE" | "ZREVRANGE" | "ZRANGEBYSCORE" | "ZREVRANGEBYSCORE" | "ZRANGEBYLEX"
        | "ZREVRANGEBYLEX" | "ZRANDMEMBER" | "ZUNION" | "ZINTER" | "ZDIFF" => {
            Stride::from(0, if has("WITHSCORES", 2) { 2 } else { 1 })
        }
        _ => Stride::NONE,
    }
}

fn name(words: &[&[u8]]) -> String {
    String::from_utf8_lossy(words.first().copied().unwrap_or_default()).to_ascii_uppercase()
}

fn is_any(word: &[u8], options: &[&str]) -> bool {
    options.iter().any(|option| word.eq_ignore_ascii_case(option.as_bytes()))
}
