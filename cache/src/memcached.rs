//! What memcached's commands do, and what may come back to them.

use std::ops::Range;

use crate::Effect;

/// memcached's own limit on an item, at its highest setting.
const LONGEST_VALUE: usize = 1 << 30;
const LONGEST_LINE: usize = 1024;
/// The flags of the empty item that keeps a key's new place while a migration fetches its value.
pub const PLACEHOLDER_FLAGS: u32 = 0x616e_7972;

/// Whether the text protocol can carry the key as it is.
pub(crate) fn is_plain_key(key: &[u8]) -> bool {
    !key.iter().any(|byte| matches!(byte, 0 | b'\t'..=b'\r' | b' '))
}

/// The effect of a command, by its name in the text protocol. An unknown one is run at most once.
pub fn effect(command: &[u8]) -> Effect {
    match command {
        b"get" | b"gets" | b"stats" | b"version" => Effect::Read,
        b"set" => Effect::Overwrite,
        b"replace" | b"delete" | b"touch" | b"flush_all" => Effect::Amend,
        _ => Effect::Update,
    }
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
    let mut words = line.split(|&byte| byte == b' ');
    let first = words.next().unwrap_or_default();
    let is_last = match (command, first) {
        (_, b"ERROR" | b"CLIENT_ERROR" | b"SERVER_ERROR") => return Line::Refusal,
        (b"get" | b"gets", b"VALUE") => {
            return value_line(words, command == b"gets").unwrap_or(Line::Garbage);
        }
        (b"stats", b"STAT" | b"ITEM") => return Line::More,
        (b"version", _) => first == b"VERSION",
        (b"get" | b"gets", _) => line == b"END",
        (b"stats", _) => matches!(line, b"END" | b"RESET" | b"OK"),
        (b"flush_all", _) => line == b"OK",
        (b"delete", _) => matches!(line, b"DELETED" | b"NOT_FOUND"),
        (b"touch", _) => matches!(line, b"TOUCHED" | b"NOT_FOUND"),
        (b"incr" | b"decr", _) => line == b"NOT_FOUND" || number(line.trim_ascii_end()).is_some(),
        (b"cas", _) => matches!(line, b"STORED" | b"EXISTS" | b"NOT_FOUND"),
        _ => matches!(line, b"STORED" | b"NOT_STORED"),
    };
    if is_last { Line::Last } else { Line::Garbage }
}

/// The reply to a `get` of one key, as far as it has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fetched {
    /// The value's flags, and where its bytes are.
    Hit(u32, Range<usize>),
    /// There is no value.
    Miss,
    /// At least so many more bytes must come.
    Short(usize),
    /// Its first line is a refusal, or it is garbage.
    Failed,
}

/// Judges the whole reply to the commonest command at once, which is quicker than line by line.
pub fn fetched(key: &[u8], reply: &[u8]) -> Fetched {
    const ENDING: &[u8] = b"\r\nEND\r\n";
    let Some(end) = reply.windows(2).take(LONGEST_LINE).position(|pair| pair == b"\r\n") else {
        return if reply.len() <= LONGEST_LINE { Fetched::Short(1) } else { Fetched::Failed };
    };
    let (line, start) = (&reply[..end], end + 2);
    let mut words = line.split(|&byte| byte == b' ').skip(1);
    let (length, is_value) = match reply_line(b"get", line) {
        Line::Last if reply.len() == start => return Fetched::Miss,
        Line::Value(length) if words.next() == Some(key) => (length, true),
        Line::Placeholder => (0, false),
        _ => return Fetched::Failed,
    };
    match (start + length + ENDING.len()).saturating_sub(reply.len()) {
        0 if &reply[start + length..] != ENDING => Fetched::Failed,
        0 if is_value => {
            let flags = words.next().and_then(number).unwrap_or_default();
            Fetched::Hit(flags as u32, start..start + length)
        }
        0 => Fetched::Miss,
        missing => Fetched::Short(missing),
    }
}

/// After `VALUE` come the key, the flags, the length and, for `gets`, a token.
fn value_line<'a>(mut words: impl Iterator<Item = &'a [u8]>, has_token: bool) -> Option<Line> {
    words.next().filter(|key| !key.is_empty())?;
    let flags = u32::try_from(number(words.next()?)?).ok()?;
    let length = usize::try_from(number(words.next()?)?).ok()?;
    if has_token {
        number(words.next()?)?;
    }
    (words.next().is_none() && length <= LONGEST_VALUE).then_some(())?;
    match flags {
        PLACEHOLDER_FLAGS => (length == 0).then_some(Line::Placeholder),
        _ => Some(Line::Value(length)),
    }
}

pub(crate) fn number(digits: &[u8]) -> Option<u64> {
    digits.first().filter(|digit| digit.is_ascii_digit())?;
    str::from_utf8(digits).ok()?.parse().ok()
}
