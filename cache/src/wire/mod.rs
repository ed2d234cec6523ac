//! [`Primitive`]s as each protocol's commands, and the replies to those as [`Answer`]s.
//!
//! | Protocol | A command is | Its reply is |
//! |---|---|---|
//! | memcached's text | one word: the bytes to send | a line without its CRLF, or see [`data_length`] |
//! | memcached's binary | the same | the two bytes of the status, the eight of the CAS token, and the body |
//! | Redis | its words | a string, a number in decimal, or nothing for nil |
//!
//! A binary reply may be cut to its status. Two copies of a key then count as different.

mod binary;
mod memcached;
mod redis;
mod text;

use std::borrow::Cow;

pub use text::data_length;

use crate::{Answer, Primitive, Protocol};

/// The words of one command.
pub type CommandWords<'a> = Vec<Cow<'a, [u8]>>;

/// The commands that carry out the primitives. Send them all, and then read a reply to each.
pub fn commands(protocol: Protocol, primitives: &[Primitive]) -> Vec<CommandWords<'_>> {
    let whole = |request: Vec<u8>| vec![request.into()];
    match protocol {
        Protocol::Memcached => primitives.iter().flat_map(text::requests).map(whole).collect(),
        Protocol::MemcachedBinary => primitives.iter().map(binary::request).map(whole).collect(),
        Protocol::Redis => redis::groups(primitives).flat_map(redis::commands).collect(),
    }
}

/// Each primitive's answer, or None if no server replies so. `unix_time` is needed only to move keys
/// between memcached servers.
pub fn answers(
    protocol: Protocol,
    primitives: &[Primitive],
    replies: &[&[u8]],
    unix_time: u64,
) -> Option<Vec<Answer>> {
    let mut replies = replies.iter().copied();
    let mut answers = Vec::with_capacity(primitives.len());
    if protocol == Protocol::Redis {
        redis::groups(primitives)
            .try_for_each(|group| redis::answers(group, &mut replies, &mut answers))?;
    }
    for primitive in &primitives[answers.len()..] {
        answers.push(match protocol {
            Protocol::MemcachedBinary => binary::answer(primitive, replies.next()?),
            _ => text::answer(primitive, &mut replies, unix_time),
        }?);
    }
    replies.next().is_none().then_some(answers)
}
