//! Primitives as Redis commands and scripts. Unless it says otherwise, a script gives `y`, `n` or `e`
//! for each of its keys, and then a token or the last error.

use std::borrow::Cow;
use std::iter::repeat_n;

use xxhash_rust::xxh3::xxh3_128;

use crate::memcached::number;
use crate::{Answer, Dialect, Digest, Dump, Evicts, Facts, OWN_PREFIX, Opcode, Primitive};

/// Lua can unpack about 8,000 values.
const MOST_KEYS: usize = 2000;

/// Gives the role, the policy for making room, and the time. A user may lack the right to `INFO`,
/// but most replicas refuse a write too.
const DESCRIBE: &str = "\
local function info(section, pattern)
  local text = redis.pcall('INFO', section)
  return type(text) == 'string' and text:match(pattern)
end
local role, write = info('replication', 'role:(%S+)') or 'master', redis.pcall('DEL', KEYS[1])
if type(write) == 'table' then
  if not write.err:find('READONLY') then return write end
  role = 'replica'
end
local limit = info('memory', '\\nmaxmemory:(%d)')
local policy = limit == '0' and 'noeviction' or info('memory', 'maxmemory_policy:(%a+)') or 'unknown'
local time = redis.call('TIME')
return string.format('%s %s %.0f', role, policy, time[1] * 1000 + math.floor(time[2] / 1000))";

/// A lock's value is its token, and also the microsecond at which it ends. A full Redis lets a
/// script go on once that has written, even if it only deleted.
const LOCK: &str = "\
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local token, marks = string.format('%.0f', now + ARGV[1] * 1000000), {}
local call, expiry = redis.call, ARGV[2] == 'expires' and {'EX', ARGV[1]} or {}
call('DEL', KEYS[1] .. ':none')
for i, key in ipairs(KEYS) do
  if call('SET', key, token, 'NX', unpack(expiry)) then marks[i] = 'y'
  elseif (tonumber(call('GET', key)) or math.huge) > now then marks[i] = 'n'
  else call('SET', key, token, unpack(expiry)) marks[i] = 'y' end
end
return table.concat(marks) .. token";

const UNLOCK: &str = "\
local marks, ours = {}, {}
for i, held in ipairs(redis.call('MGET', unpack(KEYS))) do
  marks[i] = held == ARGV[1] and 'y' or 'n'
  if held == ARGV[1] then ours[#ours + 1] = KEYS[i] end
end
if #ours > 0 then redis.call('DEL', unpack(ours)) end
return table.concat(marks)";

const HOLDS: &str = "\
local marks = {}
for i, held in ipairs(redis.call('MGET', unpack(KEYS))) do
  marks[i] = held == ARGV[1] and 'y' or 'n'
end
return table.concat(marks)";

const MARK: &str = "\
redis.call('DEL', unpack(KEYS))
for _, key in ipairs(KEYS) do redis.call('SET', key, '') end
return string.rep('y', #KEYS)";

/// Gives the time left and a hash, or nothing. The dumps of equal values can differ, between
/// releases and even between servers, so the elements are hashed where they can be read.
const DIGEST: &str = "\
local key = KEYS[1]
local kind, parts = redis.call('TYPE', key).ok, {}
if kind == 'none' then return ''
elseif kind == 'string' then parts = {redis.call('GET', key)}
elseif kind == 'list' then parts = redis.call('LRANGE', key, 0, -1)
elseif kind == 'set' then parts = redis.call('SMEMBERS', key)
elseif kind == 'hash' then
  local flat = redis.call('HGETALL', key)
  for i = 2, #flat, 2 do parts[i / 2] = redis.sha1hex(flat[i - 1]) .. flat[i] end
elseif kind == 'zset' then
  local flat = redis.call('ZRANGE', key, 0, -1, 'WITHSCORES')
  for i = 2, #flat, 2 do parts[i / 2] = string.format('%.17g ', flat[i]) .. flat[i - 1] end
else parts = {redis.call('DUMP', key):sub(1, -11)} end
for i, part in ipairs(parts) do parts[i] = redis.sha1hex(part) end
if kind ~= 'list' then table.sort(parts) end
return string.format('%.0f ', redis.call('PTTL', key)) .. redis.sha1hex(kind .. table.concat(parts))";

const RESTORE: &str = "\
local time = redis.call('TIME')
if time[1] * 1000 + time[2] / 1000 > tonumber(ARGV[1]) then return string.rep('n', #KEYS) end
local marks, words = {}, ''
for i, key in ipairs(KEYS) do
  local failure = redis.pcall('RESTORE', key, ARGV[2 * i], ARGV[2 * i + 1]).err
  if not failure then marks[i] = 'y'
  elseif failure:find('BUSYKEY') then marks[i] = 'n'
  else marks[i], words = 'e', failure end
end
return table.concat(marks) .. words";

const DELETE: &str = "\
local time = redis.call('TIME')
if time[1] * 1000 + time[2] / 1000 > tonumber(ARGV[1]) then return string.rep('n', #KEYS) end
redis.call('DEL', unpack(KEYS))
return string.rep('y', #KEYS)";

const DELETE_IF_SAME: &str = "\
local time = redis.call('TIME')
if time[1] * 1000 + time[2] / 1000 > tonumber(ARGV[1]) then return 'n' end
if redis.call('DUMP', KEYS[1]) ~= ARGV[3] then return 'n' end
redis.call('DEL', KEYS[1])
return 'y'";

/// Runs of primitives that one command serves. A proxy sends a script where its first key is, so the
/// basic dialect has no runs.
pub fn groups(primitives: &[Primitive]) -> impl Iterator<Item = &[Primitive]> {
    let is_own = |primitive: &Primitive| primitive.key.starts_with(OWN_PREFIX.as_bytes());
    let runs = primitives.chunk_by(move |first, second| {
        let is_alike = match (&first.opcode, &second.opcode) {
            (Opcode::Restore(first, _), Opcode::Restore(second, _)) => first == second,
            (
                Opcode::Version | Opcode::Describe | Opcode::Digest | Opcode::Weigh | Opcode::Dump,
                _,
            ) => false,
            (Opcode::DeleteIfSame(..), _) => false,
            (first, second) => first == second,
        };
        is_alike && first.dialect == Dialect::Full && is_own(first) == is_own(second)
    });
    runs.flat_map(|run| run.chunks(MOST_KEYS))
}

pub fn commands(group: &[Primitive]) -> Vec<Vec<Cow<'_, [u8]>>> {
    let word = |word: &'static str| Cow::Borrowed(word.as_bytes());
    let digits = |number: u64| Cow::Owned(itoa::Buffer::new().format(number).into());
    let keys = || group.iter().map(|primitive| Cow::Borrowed(&*primitive.key));
    let plain = |name: &'static str| name.split(' ').map(word).chain(keys()).collect();
    let (script, mut arguments) = match &group[0].opcode {
        Opcode::Look => return vec![plain("EXISTS")],
        Opcode::Dump => return vec![plain("DUMP"), plain("PTTL")],
        Opcode::Weigh => return vec![plain("MEMORY USAGE")],
        // Only memcached is asked these.
        Opcode::Version | Opcode::Reserve(_) | Opcode::Unlock(None) => {
            return vec![plain("EXISTS")];
        }
        Opcode::Describe => (DESCRIBE, Vec::new()),
        Opcode::Lock { seconds, expires } => {
            (LOCK, vec![digits(*seconds), word(if *expires { "expires" } else { "stays" })])
        }
        Opcode::Unlock(Some(token)) => (UNLOCK, vec![digits(*token)]),
        Opcode::Holds(token) => (HOLDS, vec![digits(*token)]),
        Opcode::Mark => (MARK, Vec::new()),
        Opcode::Digest => (DIGEST, Vec::new()),
        Opcode::Restore(deadline, _) => (RESTORE, vec![digits(*deadline)]),
        Opcode::DeleteIfSame(deadline, _) => (DELETE_IF_SAME, vec![digits(*deadline)]),
        Opcode::Delete(deadline) => (DELETE, vec![digits(deadline.unwrap_or(u64::MAX))]),
    };
    for primitive in group {
        if let Opcode::Restore(_, dumped) | Opcode::DeleteIfSame(_, dumped) = &primitive.opcode {
            arguments.extend([digits(dumped.expiry), (*dumped.data).into()]);
        }
    }
    let start = [word("EVAL"), word(script), digits(group.len() as u64)];
    vec![start.into_iter().chain(keys()).chain(arguments).collect()]
}

pub fn answers<'a>(
    group: &[Primitive],
    replies: &mut impl Iterator<Item = &'a [u8]>,
    answers: &mut Vec<Answer>,
) -> Option<()> {
    let reply = replies.next()?;
    let mut words = reply.split(|&byte| byte == b' ');
    answers.push(match (&group[0].opcode, reply) {
        (Opcode::Look, _) => return counted(group, number(reply)?.try_into().ok()?, answers),
        (Opcode::Describe, _) => Answer::Facts(Facts {
            is_replica: words.next()? != b"master",
            evicts: match words.next()? {
                b"noeviction" => Evicts::Nothing,
                b"volatile" => Evicts::ExpiringKeys,
                _ => Evicts::AnyKey,
            },
            clock: Some(number(words.next()?)?),
        }),
        (Opcode::Digest | Opcode::Weigh, b"") => Answer::No,
        (Opcode::Weigh, _) => Answer::Size(number(reply)?),
        (Opcode::Digest, _) => {
            Answer::Digest(Digest { expiry: number(words.next()?), hash: xxh3_128(words.next()?) })
        }
        (Opcode::Dump, data) => match (data, replies.next()?) {
            (b"", _) | (_, b"-2") => Answer::No,
            (_, left) => {
                let expiry = if left == b"-1" { 0 } else { number(left)?.max(1) };
                Answer::Dump(Dump { data: data.into(), flags: 0, expiry })
            }
        },
        _ => return marked(group, reply, answers),
    });
    Some(())
}

/// Mostly all of a batch is there, or none of it.
fn counted(group: &[Primitive], count: usize, answers: &mut Vec<Answer>) -> Option<()> {
    let answer = match group.len().checked_sub(count)? {
        0 => Answer::Yes,
        _ if count == 0 => Answer::No,
        _ => Answer::Mixed,
    };
    answers.extend(repeat_n(answer, group.len()));
    Some(())
}

fn marked(group: &[Primitive], reply: &[u8], answers: &mut Vec<Answer>) -> Option<()> {
    let (marks, rest) = reply.split_at_checked(group.len())?;
    let yes = match group[0].opcode {
        Opcode::Lock { .. } => Answer::Token(number(rest)?),
        _ => Answer::Yes,
    };
    for mark in marks {
        answers.push(match mark {
            b'y' => yes.clone(),
            b'n' => Answer::No,
            b'e' => Answer::Refusal(String::from_utf8_lossy(rest).into()),
            _ => return None,
        });
    }
    Some(())
}
