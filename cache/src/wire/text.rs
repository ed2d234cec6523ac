//! Chores in memcached's text protocol.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::memcached::{LONGEST_RELATIVE_EXPIRY, digest, exists};
use crate::memcached::{PLACEHOLDER_FLAGS, is_plain_key, number};
use crate::{Answer, Chore, Dialect, Facts, Item, Verb};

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

pub fn requests(Chore { verb, key, dialect }: &Chore) -> Vec<Vec<u8>> {
    let classic = |verb: &str, key: &[u8], rest: &str| {
        [verb.as_bytes(), b" ", key, rest.as_bytes(), b"\r\n"].concat()
    };
    let meta = |verb: &str, rest: &str| match is_plain_key(key) {
        true => classic(verb, key, rest),
        false => classic(verb, BASE64_STANDARD.encode(key).as_bytes(), &format!("{rest} b")),
    };
    let store = |flags: String, data: &[u8]| {
        [&meta("ms", &format!(" {} {flags}", data.len())), data, b"\r\n"].concat()
    };
    let store_empty = |verb, expiry: u64| classic(verb, key, &format!(" 0 {expiry} 0\r\n"));
    vec![match (verb, dialect) {
        // A proxy may pass on its server's version, and know no meta command itself.
        (Verb::Version, _) => return vec![b"version\r\n".into(), b"mn\r\n".into()],
        (Verb::Describe, _) => {
            return vec![store(format!("T{END_OF_TIME}"), b""), meta("mg", " t"), meta("md", "")];
        }
        (Verb::Lock { seconds, .. }, Dialect::Basic) => store_empty("add", *seconds),
        (Verb::Lock { seconds, .. }, Dialect::Full) => store(format!("ME T{seconds} c"), b""),
        (Verb::Unlock(_) | Verb::Delete(_), Dialect::Basic) => classic("delete", key, ""),
        (Verb::Unlock(Some(token)) | Verb::Delete(Some(token)), _) => {
            meta("md", &format!(" C{token}"))
        }
        (Verb::Unlock(None) | Verb::Delete(None), _) => meta("md", ""),
        // Not a `cas` that cannot match: with `-C`, old releases let it.
        (Verb::Look, Dialect::Basic) => store_empty("add", LONG_AGO),
        (Verb::Look, Dialect::Full) => meta("mg", " c f"),
        (Verb::Mark, Dialect::Basic) => store_empty("set", LONGEST_RELATIVE_EXPIRY),
        (Verb::Mark, Dialect::Full) => store(format!("T{LONGEST_RELATIVE_EXPIRY}"), b""),
        (Verb::Digest, Dialect::Basic) => classic("gets", key, ""),
        (Verb::Digest | Verb::Dump, _) => meta("mg", " v f t u"),
        // Only Redis is asked these.
        (Verb::Holds(_) | Verb::DeleteIfSame(..), _) => meta("mg", ""),
        (Verb::Weigh, _) => meta("mg", " s u"),
        (Verb::Reserve(until), _) => store(format!("ME T{until} F{PLACEHOLDER_FLAGS} c"), b""),
        (Verb::Restore(token, Item { data, flags, expiry }), _) => {
            store(format!("C{token} F{flags} T{expiry}"), data)
        }
    }]
}

pub fn answer<'a>(
    Chore { verb, key, dialect }: &Chore,
    replies: &mut impl Iterator<Item = &'a [u8]>,
    unix_time: u64,
) -> Option<Answer> {
    let mut reply = Reply::of(replies.next()?)?;
    if *verb == Verb::Describe {
        reply = Reply::of(replies.next()?)?;
        replies.next()?;
    }
    let has_meta = *verb == Verb::Version && replies.next()? == b"MN";
    let is_basic = *dialect == Dialect::Basic;
    Some(match (verb, reply.word(0)?) {
        (Verb::Version, b"VERSION")
            if has_meta && release(reply.word(1)?)[..] >= FULL_RELEASE[..] =>
        {
            Answer::Yes
        }
        (Verb::Version, b"VERSION" | b"ERROR" | b"CLIENT_ERROR" | b"SERVER_ERROR") => Answer::No,
        (Verb::Lock { .. }, _) if reply.line.starts_with(b"SERVER_ERROR out of mem") => {
            Answer::Full
        }
        (_, b"ERROR" | b"CLIENT_ERROR" | b"SERVER_ERROR") => {
            Answer::Refusal(String::from_utf8_lossy(reply.line).into())
        }
        (Verb::Describe, b"HD" | b"EN") => {
            let seconds = reply.number(b't').and_then(|left| END_OF_TIME.checked_sub(left));
            Answer::Facts(Facts { clock: seconds.map(|time| 1000 * time), ..Facts::default() })
        }
        (Verb::Look, b"STORED") if is_basic => Answer::No,
        (Verb::Look, b"NOT_STORED") if is_basic => Answer::Yes,
        (Verb::Look, b"HD") if reply.flags()? == PLACEHOLDER_FLAGS => Answer::Placeholder,
        (Verb::Look | Verb::Lock { .. } | Verb::Reserve(_), b"HD") => exists(reply.number(b'c')),
        (Verb::Look | Verb::Digest | Verb::Weigh | Verb::Dump, b"EN") => Answer::No,
        (Verb::Lock { .. } | Verb::Mark, b"STORED") => Answer::Yes,
        (Verb::Lock { .. }, b"NOT_STORED") => Answer::No,
        (Verb::Lock { .. } | Verb::Reserve(_) | Verb::Restore(..), b"NS" | b"EX" | b"NF") => {
            Answer::No
        }
        (Verb::Mark | Verb::Restore(..), b"HD") => Answer::Yes,
        (Verb::Unlock(_) | Verb::Delete(_), b"DELETED" | b"HD") => Answer::Yes,
        (Verb::Delete(_), b"NOT_FOUND" | b"NF") => Answer::Yes,
        (Verb::Unlock(_) | Verb::Delete(_), b"NOT_FOUND" | b"NF" | b"EX") => Answer::No,
        (Verb::Weigh, b"HD") => {
            Answer::Size(reply.number(b's')?.saturating_add(key.len() as u64 + ITEM_OVERHEAD))
        }
        (Verb::Digest, b"END") => Answer::No,
        (Verb::Digest, b"VALUE") => {
            digest(number(reply.word(2)?)?.try_into().ok()?, reply.data.strip_suffix(END)?)
        }
        (Verb::Digest, b"VA") => digest(reply.flags()?, reply.data),
        (Verb::Dump, b"VA") => Answer::Item(Item {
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

struct Reply<'a> {
    line: &'a [u8],
    data: &'a [u8],
}

impl<'a> Reply<'a> {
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
