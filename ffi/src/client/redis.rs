//! How a Redis command is spread over servers.

use anyring_cache::redis::{self, Merge, Spread};

use super::call::effect_number;
use super::words;
use crate::boundary::{output, report, write};
use crate::{anyring_error, anyring_key, anyring_status};

/// Where a Redis command goes.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum anyring_spread {
    /// To the one server that has all its keys. It is one part.
    ANYRING_SPREAD_TOGETHER = 0,
    /// Each key is a part, with `width` words counted from the key.
    ANYRING_SPREAD_SPLIT = 1,
    /// To every server.
    ANYRING_SPREAD_EVERYWHERE = 2,
    /// It cannot be sharded, as `objection` says.
    ANYRING_SPREAD_NOWHERE = 3,
    /// It is not known here. Ask any server with COMMAND INFO, and plan again.
    ANYRING_SPREAD_UNKNOWN = 4,
}

/// How the servers' replies to a Redis command become one.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum anyring_merge {
    /// Take the last.
    ANYRING_MERGE_LAST = 0,
    /// Add them up.
    ANYRING_MERGE_SUM = 1,
    /// Join the lists.
    ANYRING_MERGE_JOIN = 2,
    /// Each is a list with an item for each of its parts. Put the items in the parts' order.
    ANYRING_MERGE_ITEMS = 3,
    /// Each is a list of yes and no. An item is yes if it is so in all.
    ANYRING_MERGE_ALL_ITEMS = 4,
}

/// What to do with a Redis command.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyring_plan {
    /// An ANYRING_EFFECT_ value.
    pub effect: u32,
    /// Where it goes.
    pub spread: anyring_spread,
    /// How its replies merge.
    pub merge: anyring_merge,
    /// The words in a part, if it is split.
    pub width: u32,
    /// How many keys it has.
    pub key_count: usize,
    /// How many seconds it may block by design. It may be infinity.
    pub block_time: f64,
    /// If it is a blocking pop, the position of its time, and else 0. While there are two rings,
    /// send it for a second at a time, since its list may be made on the key's other server.
    pub wait_position: u32,
    /// Whether it goes everywhere, and is good enough without the servers that are down.
    pub may_skip: bool,
    /// Whether every command of this name reads its first argument, and never blocks.
    pub is_plain_read: bool,
    /// Why it goes nowhere, as text to follow its name. It lasts for ever.
    pub objection: anyring_key,
}

/// Plans a Redis command, given as its words. `keys` has room for `count` numbers, and gets the
/// positions of the keys. Only the name, options and counts are read, so a long word may be given
/// as empty. `is_cache` says that the client fails over.
///
/// `info` is empty until ANYRING_SPREAD_UNKNOWN asks for it. It is then the first key's position,
/// the last one's and the step between them, in decimal, followed by the command's flags.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_redis_plan(
    command: *const anyring_key,
    count: usize,
    is_cache: bool,
    info: *const anyring_key,
    info_count: usize,
    out: *mut anyring_plan,
    keys: *mut u32,
    error: *mut *mut anyring_error,
) -> anyring_status {
    use anyring_merge::*;
    use anyring_spread::*;
    unsafe {
        report(error, || {
            let plan = redis::plan(&words(command, count)?, is_cache, &words(info, info_count)?)?;
            output(keys, count, 0)?[..plan.keys.len()].copy_from_slice(&plan.keys);
            let (spread, width, objection) = match plan.spread {
                Spread::Together => (ANYRING_SPREAD_TOGETHER, 0, ""),
                Spread::Split(width) => (ANYRING_SPREAD_SPLIT, width, ""),
                Spread::Everywhere => (ANYRING_SPREAD_EVERYWHERE, 0, ""),
                Spread::Nowhere(objection) => (ANYRING_SPREAD_NOWHERE, 0, objection),
                Spread::Unknown => (ANYRING_SPREAD_UNKNOWN, 0, ""),
            };
            let plan = anyring_plan {
                effect: effect_number(plan.effect),
                spread,
                merge: match plan.merge {
                    Merge::Last => ANYRING_MERGE_LAST,
                    Merge::Sum => ANYRING_MERGE_SUM,
                    Merge::Join => ANYRING_MERGE_JOIN,
                    Merge::Items => ANYRING_MERGE_ITEMS,
                    Merge::AllItems => ANYRING_MERGE_ALL_ITEMS,
                },
                width,
                key_count: plan.keys.len(),
                block_time: plan.block_time.map_or(f64::INFINITY, |time| time.as_secs_f64()),
                wait_position: plan.wait_position.unwrap_or_default() as u32,
                may_skip: plan.may_skip,
                is_plain_read: plan.is_plain_read,
                objection: super::word(objection.as_bytes()),
            };
            write(out, plan)
        })
    }
}
