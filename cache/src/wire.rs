//! [`Chore`]s as each protocol's commands, and the replies to those as [`Answer`]s.
//!
//! | Protocol | A command is | Its reply is |
//! |---|---|---|
//! | memcached's text | one word: the bytes to send | a line without its CRLF, or see [`data_length`] |
//! | memcached's binary | the same | the two bytes of the status |
//! | Redis | its words | a string, a number in decimal, or nothing for nil |

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::memcached::{PLACEHOLDER_FLAGS, is_plain_key, number};
use crate::{Answer, Chore, Item, Protocol};

/// The words of one command.
pub type Command<'a> = Vec<Cow<'a, [u8]>>;

/// memcached takes any larger expiry for a Unix time.
const LONGEST_RELATIVE_EXPIRY: u64 = 30 * 24 * 60 * 60;
/// No item has this token, so a `cas` with it only tells whether the key exists.
const UNUSED_TOKEN: u64 = u64::MAX;

const TIME_SCRIPT: &str = "local t = redis.call('TIME') return t[1] * 1000 + t[2] / 1000";
/// Goes by the server's own clock, so that a request which was held up revives nothing. Gives a
/// mark for each key, and then the last error.
const RESTORE_SCRIPT: &str = "\
local t = redis.call('TIME')
local is_late = t[1] * 1000 + t[2] / 1000 > tonumber(ARGV[1])
local marks, words = {}, ''
for i, key in ipairs(KEYS) do
  local failure = is_late and 'BUSYKEY' or redis.pcall('RESTORE', key, ARGV[2 * i], ARGV[2 * i + 1]).err
  if not failure then marks[i] = 'y'
  elseif failure:find('BUSYKEY') then marks[i] = 'n'
  else marks[i], words = 'e', failure end
end
return table.concat(marks) .. words";

/// The commands that carry out the chores. Send them all, and then read a reply to each.
pub fn commands(protocol: Protocol, chores: &[Chore]) -> Vec<Command<'_>> {
    let whole = |request: Vec<u8>| vec![request.into()];
    match protocol {
        Protocol::Memcached => chores.iter().map(text_request).map(whole).collect(),
        Protocol::MemcachedBinary => chores.iter().map(binary_request).map(whole).collect(),
        Protocol::Redis => redis_groups(chores).flat_map(redis_commands).collect(),
    }
}

/// Each chore's answer, or None if no server replies so. `unix_time` is needed only to move keys
/// between memcached servers.
pub fn answers(
    protocol: Protocol,
    chores: &[Chore],
    replies: &[&[u8]],
    unix_time: u64,
) -> Option<Vec<Answer>> {
    let mut replies = replies.iter().copied();
    let mut answers = Vec::with_capacity(chores.len());
    if protocol == Protocol::Redis {
        redis_groups(chores)
            .try_for_each(|group| redis_answers(group, &mut replies, &mut answers))?;
    }
    for chore in &chores[answers.len()..] {
        answers.push(match protocol {
            Protocol::MemcachedBinary => binary_answer(chore, replies.next()?),
            _ => text_answer(chore, replies.next()?, unix_time),
        }?);
    }
    replies.next().is_none().then_some(answers)
}

/// If data follows this line from memcached, its length. The reply is then the line, its CRLF and
/// the data. Only a migration meets such replies.
pub fn data_length(line: &[u8]) -> Option<usize> {
    number(line.strip_prefix(b"VA ")?.split(|&byte| byte == b' ').next()?)?.try_into().ok()
}

/// Clients send only the classic commands, which old servers and proxies know too. A migration
/// needs the meta commands of memcached 1.6, which alone tell a key's expiry and carry any key.
fn text_request(chore: &Chore) -> Vec<u8> {
    let classic = |verb: &str, key: &[u8], rest: &str| {
        [verb.as_bytes(), b" ", key, rest.as_bytes(), b"\r\n"].concat()
    };
    let meta = |verb: &str, key: &[u8], rest: &str| match is_plain_key(key) {
        true => classic(verb, key, rest),
        false => classic(verb, BASE64_STANDARD.encode(key).as_bytes(), &format!("{rest} b")),
    };
    let with_data = |line: Vec<u8>, data: &[u8]| [&line, data, b"\r\n"].concat();
    match chore {
        Chore::Lock(key, time) => classic("add", key, &format!(" 0 {time} 0\r\n")),
        Chore::Look(key) if !is_plain_key(key) => meta("mg", key, ""),
        Chore::Look(key) => classic("cas", key, &format!(" 0 0 0 {UNUSED_TOKEN}\r\n")),
        Chore::Delete(key) if !is_plain_key(key) => meta("md", key, ""),
        Chore::Unlock(key) | Chore::Delete(key) => classic("delete", key, ""),
        Chore::Reserve(key, time) => {
            with_data(meta("ms", key, &format!(" 0 ME T{time} F{PLACEHOLDER_FLAGS} c")), b"")
        }
        Chore::Dump(key) => meta("mg", key, " v f t u"),
        Chore::Restore(key, token, Item { data, flags, expiry }) => with_data(
            meta("ms", key, &format!(" {} C{token} F{flags} T{expiry}", data.len())),
            data,
        ),
    }
}

fn text_answer(chore: &Chore, reply: &[u8], unix_time: u64) -> Option<Answer> {
    let line = reply.split(|&byte| byte == b'\r').next()?;
    let mut words = line.split(|&byte| byte == b' ');
    let first = words.next()?;
    let flag = |letter: &[u8]| words.clone().find_map(|word| word.strip_prefix(letter));
    Some(match (chore, first) {
        (Chore::Reserve(..), b"ERROR") => {
            Answer::Refusal("memcached 1.6.10 or later is needed".into())
        }
        (_, b"ERROR" | b"CLIENT_ERROR" | b"SERVER_ERROR") => refusal(line),
        (Chore::Lock(..), b"STORED") | (Chore::Look(_), b"EXISTS" | b"HD") => Answer::Yes,
        (Chore::Lock(..), b"NOT_STORED") | (Chore::Look(_), b"NOT_FOUND" | b"EN") => Answer::No,
        (Chore::Unlock(_) | Chore::Delete(_), b"DELETED" | b"NOT_FOUND" | b"HD" | b"NF") => {
            Answer::Yes
        }
        (Chore::Reserve(..), b"HD") => Answer::Token(number(flag(b"c")?)?),
        (Chore::Restore(..), b"HD") => Answer::Yes,
        (Chore::Reserve(..) | Chore::Restore(..), b"NS" | b"EX" | b"NF") => Answer::No,
        (Chore::Dump(_), b"EN") => Answer::No,
        (Chore::Dump(_), b"VA") => Answer::Item(Item {
            data: reply
                .get(line.len() + 2..)
                .filter(|d| Some(d.len()) == data_length(line))?
                .into(),
            flags: number(flag(b"f")?)?.try_into().ok()?,
            expiry: match flag(b"t")? {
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

/// No client moves keys on memcached, so the other chores are a no-op, whose reply fits none.
fn binary_request(chore: &Chore) -> Vec<u8> {
    let storing = |time: u64| time.min(LONGEST_RELATIVE_EXPIRY).to_be_bytes().to_vec();
    let (opcode, key, extras, token): (u8, &[u8], _, _) = match chore {
        Chore::Look(key) => (0x01, key, storing(0), UNUSED_TOKEN),
        Chore::Lock(key, time) => (0x02, key, storing(*time), 0),
        Chore::Unlock(key) | Chore::Delete(key) => (0x04, key, Vec::new(), 0),
        Chore::Reserve(..) | Chore::Dump(_) | Chore::Restore(..) => (0x0a, &[], Vec::new(), 0),
    };
    let [high, low] = (key.len() as u16).to_be_bytes();
    let start = [0x80, opcode, high, low, extras.len() as u8, 0, 0, 0];
    let body_length = ((extras.len() + key.len()) as u32).to_be_bytes();
    [&start[..], &body_length, &[0; 4], &token.to_be_bytes(), &extras, key].concat()
}

fn binary_answer(chore: &Chore, reply: &[u8]) -> Option<Answer> {
    let (done, not_found, exists, not_stored) = (0, 1, 2, 5);
    let status = u16::from_be_bytes(*reply.first_chunk()?);
    let (yes, no) = match chore {
        Chore::Lock(..) => ([done; 2], [exists, not_stored]),
        Chore::Look(_) => ([exists; 2], [not_found; 2]),
        Chore::Unlock(_) | Chore::Delete(_) => ([done, not_found], [done; 2]),
        Chore::Reserve(..) | Chore::Dump(_) | Chore::Restore(..) => return None,
    };
    Some(match status {
        _ if yes.contains(&status) => Answer::Yes,
        _ if no.contains(&status) => Answer::No,
        _ => Answer::Refusal(format!("status {status:#x}")),
    })
}

/// Runs of chores that one command serves.
fn redis_groups(chores: &[Chore]) -> impl Iterator<Item = &[Chore]> {
    use Chore::*;
    chores.chunk_by(|first, second| {
        matches!(
            (first, second),
            (Unlock(_) | Delete(_), Unlock(_) | Delete(_))
                | (Reserve(..), Reserve(..))
                | (Restore(..), Restore(..))
        )
    })
}

fn redis_commands(group: &[Chore]) -> Vec<Command<'_>> {
    let word = |word: &'static str| Cow::Borrowed(word.as_bytes());
    let digits = |number: u64| Cow::Owned(number.to_string().into_bytes());
    let mut command = match &group[0] {
        Chore::Lock(key, time) => {
            vec![word("SET"), (**key).into(), word(""), word("NX"), word("EX"), digits(*time)]
        }
        Chore::Look(key) => vec![word("EXISTS"), (**key).into()],
        Chore::Dump(key) => {
            return ["DUMP", "PTTL"].map(|verb| vec![word(verb), (**key).into()]).into();
        }
        Chore::Reserve(..) => vec![word("EVAL"), word(TIME_SCRIPT), word("0")],
        Chore::Unlock(_) | Chore::Delete(_) => vec![word("DEL")],
        Chore::Restore(..) => vec![word("EVAL"), word(RESTORE_SCRIPT), digits(group.len() as u64)],
    };
    let (mut items, mut deadline) = (Vec::new(), None::<u64>);
    for chore in group {
        if let Chore::Unlock(key) | Chore::Delete(key) | Chore::Restore(key, ..) = chore {
            command.push((**key).into());
        }
        if let Chore::Restore(_, token, item) = chore {
            deadline = Some(deadline.map_or(*token, |earliest| earliest.min(*token)));
            items.extend([digits(item.expiry), (*item.data).into()]);
        }
    }
    command.extend(deadline.map(digits).into_iter().chain(items));
    vec![command]
}

fn redis_answers<'a>(
    group: &[Chore],
    replies: &mut impl Iterator<Item = &'a [u8]>,
    answers: &mut Vec<Answer>,
) -> Option<()> {
    let reply = replies.next()?;
    for (at, chore) in group.iter().enumerate() {
        answers.push(match (chore, reply) {
            (Chore::Lock(..), b"OK") | (Chore::Look(_), b"1") => Answer::Yes,
            (Chore::Lock(..), b"") | (Chore::Look(_), b"0") => Answer::No,
            (Chore::Lock(..) | Chore::Look(_), _) => return None,
            (Chore::Unlock(_) | Chore::Delete(_), _) => number(reply).map(|_| Answer::Yes)?,
            (Chore::Reserve(_, time), _) => {
                Answer::Token(number(reply)?.saturating_add(time.saturating_mul(1000)))
            }
            (Chore::Dump(_), data) => match (data, replies.next()?) {
                (b"", _) | (_, b"-2") => Answer::No,
                (_, left) => {
                    let expiry = if left == b"-1" { 0 } else { number(left)?.max(1) };
                    Answer::Item(Item { data: data.into(), flags: 0, expiry })
                }
            },
            (Chore::Restore(..), _) => match reply.get(at)? {
                b'y' => Answer::Yes,
                b'n' => Answer::No,
                b'e' => refusal(reply.get(group.len()..)?),
                _ => return None,
            },
        });
    }
    Some(())
}

fn refusal(words: &[u8]) -> Answer {
    Answer::Refusal(String::from_utf8_lossy(words).into())
}
