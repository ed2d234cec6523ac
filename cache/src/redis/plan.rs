//! How a Redis command is spread over servers: which arguments are keys, and how replies merge.

use std::time::Duration;

use anyring_core::{Error, Result};

use super::blocking;
use super::table::{self, CommandShape, KeyWords};
use crate::Effect;

/// Where a command goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// To the one server that has all its keys.
    Together,
    /// Its keys are independent. Each is a part, with this many words counted from the key.
    Split(u32),
    /// To every server.
    Everywhere,
    /// It cannot be sharded. The reason follows the command's name.
    Nowhere(&'static str),
    /// The command is not known here. Ask a server about it with `COMMAND INFO`, and plan again.
    Unknown,
}

/// How the servers' replies become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    /// Take the last.
    Last,
    /// Add them up.
    Sum,
    /// Join the lists.
    Join,
    /// Each is a list with an item for each of its parts. Put the items in the parts' order.
    Items,
    /// Each is a list of yes and no. An item is yes if it is so in all.
    AllItems,
}

/// What to do with one command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// What it does to its keys.
    pub effect: Effect,
    /// Where it goes.
    pub spread: Spread,
    /// How its replies merge.
    pub merge: Merge,
    /// The positions of its keys among its words.
    pub keys: Vec<u32>,
    /// How long it may block by design, to add to the wait for its reply. None is for ever.
    pub block_time: Option<Duration>,
    /// If it is a blocking pop, the position of its time. While there are two rings, send it for
    /// a second at a time, since its list may be made on the key's other server.
    pub wait_position: Option<usize>,
    /// Whether it goes everywhere, and is good enough without the servers that are down.
    pub may_skip: bool,
    /// Whether every command of this name reads its first argument, and never blocks.
    pub is_plain_read: bool,
    /// Whether it is an `MSETEX` with no condition. Its pairs may then be split like `MSET`'s, if
    /// each share gets its own count and the options.
    pub has_counted_pairs: bool,
    /// Whether it declares its keys' values out of date, even if it fails.
    pub outdates: bool,
    /// Whether each item of its reply is a value or nil, and so a hit or a miss.
    pub fetches: bool,
}

const KEYLESS: &str = "has no key to choose a node by: send it to one of `clients`";
const STATEFUL: &str = "belongs to one connection: send it to a node's own client";
const PATTERNED: &str = "has a pattern that may name keys on other nodes";
const UNTOLD: &str = "has keys that cannot be told from its other arguments: send it to its node's \
                      own client";

/// Plans a command, given as its words. Only the name, options and counts are read, so a long word
/// may be given as empty. `is_cache` says that the client fails over.
///
/// `info` is empty until [`Spread::Unknown`] asks for it. It is then the first key's position, the
/// last one's and the step between them, in decimal, followed by the command's flags.
pub fn plan(words: &[&[u8]], is_cache: bool, info: &[&[u8]]) -> Result<Plan> {
    let mut buffer = [0; table::LONGEST_NAME];
    let name = table::full_name(words, &mut buffer);
    let bare = |effect, spread, merge| Plan {
        effect,
        spread,
        merge,
        keys: Vec::new(),
        block_time: Some(Duration::ZERO),
        wait_position: None,
        may_skip: false,
        is_plain_read: false,
        has_counted_pairs: false,
        outdates: false,
        fetches: false,
    };
    let nowhere = |reason| Ok(bare(Effect::Read, Spread::Nowhere(reason), Merge::Last));
    let survey =
        |merge, may_skip| Ok(Plan { may_skip, ..bare(Effect::Read, Spread::Everywhere, merge) });

    let (spread, merge) = match name {
        b"PING" => return survey(Merge::Last, is_cache),
        b"DBSIZE" => return survey(Merge::Sum, is_cache),
        b"KEYS" => return survey(Merge::Join, is_cache),
        b"SCRIPT|EXISTS" => return survey(Merge::AllItems, is_cache),
        // A server that lacks a script is given it when it is next asked to run it.
        b"SCRIPT|LOAD" => return survey(Merge::Last, true),
        b"FLUSHDB" | b"FLUSHALL" | b"SCRIPT|FLUSH" => {
            return Ok(bare(Effect::Update, Spread::Everywhere, Merge::Last));
        }
        b"HIMPORT" => return nowhere(STATEFUL),
        b"SORT" | b"SORT_RO" if has_pattern(words) => return nowhere(PATTERNED),
        b"MGET" => (Spread::Split(1), Merge::Items),
        b"MSET" => (Spread::Split(2), Merge::Last),
        b"DEL" | b"UNLINK" | b"EXISTS" | b"TOUCH" => (Spread::Split(1), Merge::Sum),
        _ => (Spread::Together, Merge::Last),
    };
    let CommandShape(effect, keys) = match table::shape(name) {
        Some(shape) => shape,
        None if words.len() < 2 || name.contains(&b'|') => return nowhere(KEYLESS),
        None if info.is_empty() => return Ok(bare(Effect::Read, Spread::Unknown, merge)),
        None if info.contains(&&b"movablekeys"[..]) => return nowhere(UNTOLD),
        None => CommandShape::from_info(info)
            .ok_or_else(|| Error::invalid("`COMMAND INFO` gave garbage"))?,
    };

    let is_whole = spread != Spread::Split(2) || words.len() % 2 == 1;
    let positions = keys.positions(words).filter(|_| is_whole).ok_or_else(|| {
        let name = String::from_utf8_lossy(words[0]).to_uppercase();
        Error::invalid(format!("{name} has too few arguments"))
    })?;
    // MGET of nothing is an empty list, and needs no server.
    if positions.is_empty() && merge != Merge::Items {
        return nowhere(KEYLESS);
    }
    let is_expiry = |word: &[u8]| table::is_any(word, &["EX", "PX", "EXAT", "PXAT"]);
    let has_only_expiry = |from| words.iter().skip(from).step_by(2).all(|word| is_expiry(word));
    let has_counted_pairs = name == b"MSETEX" && has_only_expiry(2 + 2 * positions.len());
    let overwrites = has_counted_pairs || name == b"SET" && has_only_expiry(3);
    let effect = if overwrites { Effect::OverwriteOnce } else { effect };
    // No reply of a server says where such a command has its time.
    let waits_unseen = info.contains(&&b"blocking"[..]);
    Ok(Plan {
        keys: positions,
        block_time: if waits_unseen { None } else { blocking::block_time(name, words) },
        wait_position: blocking::wait_position(name, words),
        is_plain_read: effect == Effect::Read && keys == KeyWords::FIRST && !waits_unseen,
        has_counted_pairs,
        outdates: effect == Effect::OverwriteOnce || matches!(name, b"DEL" | b"UNLINK" | b"GETDEL"),
        fetches: matches!(name, b"GET" | b"MGET" | b"GETEX" | b"GETDEL" | b"HGET" | b"HMGET"),
        ..bare(effect, spread, merge)
    })
}

fn has_pattern(words: &[&[u8]]) -> bool {
    let mut pairs = words.windows(2).skip(2);
    pairs.any(|pair| table::is_any(pair[0], &["BY", "GET"]) && pair[1].contains(&b'*'))
}
