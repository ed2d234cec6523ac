//! What memcached's commands do, and what may come back to them.

use crate::Effect;
pub(crate) use crate::engine::protocol::number;
use crate::engine::protocol::text::{self, Header};
use crate::engine::{Status, Verb};

/// The flags of the empty item that keeps a key's new place while a migration fetches its value.
pub const PLACEHOLDER_FLAGS: u32 = 0x616e_7972;

/// Whether the text protocol can carry the key as it is.
#[inline]
pub(crate) fn is_plain_key(key: &[u8]) -> bool {
    // The first test has no branch for each byte, and settles nearly every key.
    key.iter().fold(u8::MAX, |least, &byte| least.min(byte)) > b' '
        || !key.iter().any(|byte| matches!(byte, 0 | b'\t'..=b'\r' | b' '))
}

/// The effect of a command, by its name in the text protocol. An unknown one is run at most once.
pub fn effect(command: &[u8]) -> Effect {
    verb(command).map_or(Effect::Update, Verb::effect)
}

fn verb(command: &[u8]) -> Option<Verb> {
    Verb::ALL.into_iter().find(|verb| verb.name().as_bytes() == command)
}

/// One line of a reply in the text protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    /// The reply ends here.
    Last,
    /// More lines follow.
    More,
    /// So many bytes follow, then a CRLF and more lines.
    Value(usize),
    /// An empty line follows, and more. The key counts as missing: its value is on its way here.
    Placeholder,
    /// The server refused the command.
    Refusal,
    /// No memcached answers the command so. Nothing more on the connection can be trusted.
    Garbage,
}

/// Judges a line, without its CRLF, of the reply to a command. Stock clients take some garbage for
/// a miss, or for a value.
pub fn reply_line(command: &[u8], line: &[u8]) -> Line {
    // Any other command is taken for one that stores.
    let verb = verb(command).unwrap_or(Verb::Add);
    match text::one_line_reply(verb, line) {
        Some(reply) if reply.status == Status::Refused => Line::Refusal,
        Some(_) => Line::Last,
        None if verb == Verb::Stats && text::statistic(line).is_some() => Line::More,
        None if verb.fetches() && line == b"END" => Line::Last,
        None if verb.fetches() => match text::header(line) {
            Some((header, [])) if header.token.is_some() == verb.gives_token() => judge(header),
            _ => Line::Garbage,
        },
        None => Line::Garbage,
    }
}

fn judge(header: Header) -> Line {
    match (header.flags, header.length) {
        (PLACEHOLDER_FLAGS, 0) => Line::Placeholder,
        (_, length) => Line::Value(length),
    }
}
