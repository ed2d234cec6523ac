//! Primitives in memcached's text protocol.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::memcached::{LONGEST_RELATIVE_EXPIRY, digest, exists};
use crate::memcached::{PLACEHOLDER_FLAGS, is_plain_key, number};
use crate::{Answer, Dialect, Dump, Facts, Opcode, Primitive};

/// The first release whose meta commands carry any key, and give a new item's token.
const FULL_RELEASE: [u64; 3] = [1, 6, 10];
/// As an expiry this is a day in 1970, so the item is gone as soon as it is stored.
const LONG_AGO: u64 = LONGEST_RELATIVE_EXPIRY + 1;
/// The last Unix time that memcached takes. What an item has left until then tells the time.
const END_OF_TIME: u64 = i32::MAX as u64;
/// What an item takes beside its key and value: its header, token, flags and line end.
const ITEM_OVERHEAD: u64 = 63;
const END: &[u8] = b"\r\nEND";

/// If data follows this line from memcached, how many bytes come before the reply's last CRLF. The
/// reply is then the line, its CRLF and those bytes.
pub fn data_length(line: &[u8]) -> Option<usize> {
    let mut words = line.split(|&byte| byte == b' ');
    let (length, more) = match words.next()? {
        b"VA" => (words.next()?, 0),
        b"VALUE" => (words.nth(2)?, END.len()),
        _ => return None,
    };
    usize::try_from(number(length)?).ok()?.checked_add(more)
}

pub fn requests(Primitive { opcode, key, dialect }: &Primitive) -> Vec<Vec<u8>> {
    let classic = |opcode: &str, key: &[u8], rest: &str| {
        [opcode.as_bytes(), b" ", key, rest.as_bytes(), b"\r\n"].concat()
    };
    let meta = |opcode: &str, rest: &str| match is_plain_key(key) {
        true => classic(opcode, key, rest),
        false => classic(opcode, BASE64_STANDARD.encode(key).as_bytes(), &format!("{rest} b")),
    };
    let store = |flags: String, data: &[u8]| {
        [&meta("ms", &format!(" {} {flags}", data.len())), data, b"\r\n"].concat()
    };
    let store_empty = |opcode, expiry: u64| classic(opcode, key, &format!(" 0 {expiry} 0\r\n"));
    vec![match (opcode, dialect) {
        // A proxy may pass on its server's version, and know no meta command itself.
        (Opcode::Version, _) => return vec![b"version\r\n".into(), b"mn\r\n".into()],
        (Opcode::Describe, _) => {
            return vec![store(format!("T{END_OF_TIME}"), b""), meta("mg", " t"), meta("md", "")];
        }
        (Opcode::Lock { seconds, .. }, Dialect::Basic) => store_empty("add", *seconds),
        (Opcode::Lock { seconds, .. }, Dialect::Full) => store(format!("ME T{seconds} c"), b""),
        (Opcode::Unlock(_) | Opcode::Delete(_), Dialect::Basic) => classic("delete", key, ""),
        (Opcode::Unlock(Some(token)) | Opcode::Delete(Some(token)), _) => {
            meta("md", &format!(" C{token}"))
        }
        (Opcode::Unlock(None) | Opcode::Delete(None), _) => meta("md", ""),
        // Not a `cas` that cannot match: with `-C`, old releases let it.
        (Opcode::Look, Dialect::Basic) => store_empty("add", LONG_AGO),
        (Opcode::Look, Dialect::Full) => meta("mg", " c f"),
        (Opcode::Mark, Dialect::Basic) => store_empty("set", LONGEST_RELATIVE_EXPIRY),
        (Opcode::Mark, Dialect::Full) => store(format!("T{LONGEST_RELATIVE_EXPIRY}"), b""),
        (Opcode::Digest, Dialect::Basic) => classic("gets", key, ""),
        (Opcode::Digest | Opcode::Dump, _) => meta("mg", " v f t u"),
        // Only Redis is asked these.
        (Opcode::Holds(_) | Opcode::DeleteIfSame(..), _) => meta("mg", ""),
        (Opcode::Weigh, _) => meta("mg", " s u"),
        (Opcode::Reserve(until), _) => store(format!("ME T{until} F{PLACEHOLDER_FLAGS} c"), b""),
        (Opcode::Restore(token, Dump { data, flags, expiry }), _) => {
            store(format!("C{token} F{flags} T{expiry}"), data)
        }
    }]
}

pub fn answer<'a>(
    Primitive { opcode, key, dialect }: &Primitive,
    replies: &mut impl Iterator<Item = &'a [u8]>,
    unix_time: u64,
) -> Option<Answer> {
    let mut reply = TextReply::of(replies.next()?)?;
    if *opcode == Opcode::Describe {
        reply = TextReply::of(replies.next()?)?;
        replies.next()?;
    }
    let has_meta = *opcode == Opcode::Version && replies.next()? == b"MN";
    let is_basic = *dialect == Dialect::Basic;
    Some(match (opcode, reply.word(0)?) {
        (Opcode::Version, b"VERSION")
            if has_meta && release(reply.word(1)?)[..] >= FULL_RELEASE[..] =>
        {
            Answer::Yes
        }
        (Opcode::Version, b"VERSION" | b"ERROR" | b"CLIENT_ERROR" | b"SERVER_ERROR") => Answer::No,
        (Opcode::Lock { .. }, _) if reply.line.starts_with(b"SERVER_ERROR out of mem") => {
            Answer::Full
        }
        (_, b"ERROR" | b"CLIENT_ERROR" | b"SERVER_ERROR") => {
            Answer::Refusal(String::from_utf8_lossy(reply.line).into())
        }
        (Opcode::Describe, b"HD" | b"EN") => {
            let seconds = reply.number(b't').and_then(|left| END_OF_TIME.checked_sub(left));
            Answer::Facts(Facts { clock: seconds.map(|time| 1000 * time), ..Facts::default() })
        }
        (Opcode::Look, b"STORED") if is_basic => Answer::No,
        (Opcode::Look, b"NOT_STORED") if is_basic => Answer::Yes,
        (Opcode::Look, b"HD") if reply.flags()? == PLACEHOLDER_FLAGS => Answer::Placeholder,
        (Opcode::Look | Opcode::Lock { .. } | Opcode::Reserve(_), b"HD") => {
            exists(reply.number(b'c'))
        }
        (Opcode::Look | Opcode::Digest | Opcode::Weigh | Opcode::Dump, b"EN") => Answer::No,
        (Opcode::Lock { .. } | Opcode::Mark, b"STORED") => Answer::Yes,
        (Opcode::Lock { .. }, b"NOT_STORED") => Answer::No,
        (Opcode::Lock { .. } | Opcode::Reserve(_) | Opcode::Restore(..), b"NS" | b"EX" | b"NF") => {
            Answer::No
        }
        (Opcode::Mark | Opcode::Restore(..), b"HD") => Answer::Yes,
        (Opcode::Unlock(_) | Opcode::Delete(_), b"DELETED" | b"HD") => Answer::Yes,
        (Opcode::Delete(_), b"NOT_FOUND" | b"NF") => Answer::Yes,
        (Opcode::Unlock(_) | Opcode::Delete(_), b"NOT_FOUND" | b"NF" | b"EX") => Answer::No,
        (Opcode::Weigh, b"HD") => {
            Answer::Size(reply.number(b's')?.saturating_add(key.len() as u64 + ITEM_OVERHEAD))
        }
        (Opcode::Digest, b"END") => Answer::No,
        (Opcode::Digest, b"VALUE") => {
            digest(number(reply.word(2)?)?.try_into().ok()?, reply.data.strip_suffix(END)?)
        }
        (Opcode::Digest, b"VA") => digest(reply.flags()?, reply.data),
        (Opcode::Dump, b"VA") => Answer::Dump(Dump {
            data: reply.data.into(),
            flags: reply.flags()?,
            expiry: match reply.flag(b't')? {
                b"-1" => 0,
                left => match number(left)? {
                    left @ ..=LONGEST_RELATIVE_EXPIRY => left.max(1),
                    left => unix_time.saturating_add(left),
                },
            },
        }),
        _ => return None,
    })
}

fn release(text: &[u8]) -> Vec<u64> {
    text.split(|byte| !byte.is_ascii_digit()).map_while(number).collect()
}

struct TextReply<'a> {
    line: &'a [u8],
    data: &'a [u8],
}

impl<'a> TextReply<'a> {
    fn of(whole: &'a [u8]) -> Option<Self> {
        let line = whole.split(|&byte| byte == b'\r').next()?;
        let data = match data_length(line) {
            Some(length) => whole.get(line.len() + 2..).filter(|data| data.len() == length)?,
            None => &[],
        };
        Some(Self { line, data })
    }

    fn word(&self, at: usize) -> Option<&'a [u8]> {
        self.line.split(|&byte| byte == b' ').nth(at)
    }

    /// What follows a meta flag's letter.
    fn flag(&self, letter: u8) -> Option<&'a [u8]> {
        self.line.split(|&byte| byte == b' ').find_map(|word| word.strip_prefix(&[letter]))
    }

    fn number(&self, letter: u8) -> Option<u64> {
        number(self.flag(letter)?)
    }

    /// The item's own flags.
    fn flags(&self) -> Option<u32> {
        self.number(b'f')?.try_into().ok()
    }
}
