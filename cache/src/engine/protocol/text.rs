//! memcached's text protocol.

use super::{LONGEST_LINE, Parsed, Unread, block, leading_number, line, number, push_number};
use crate::engine::batch::LONGEST_VALUE;
use crate::engine::{Command, Item, Reply, Status, Verb};
use crate::wire::data_length;

/// A read, because proxies hang up on most other commands.
pub const PROBE_KEY: &[u8] = b"anyring-probe";

/// Starts a command that fetches. Its keys follow, each after a space, and then a CRLF.
pub fn begin_fetch(out: &mut Vec<u8>, command: &Command) {
    out.extend_from_slice(command.verb.name().as_bytes());
    if matches!(command.verb, Verb::Gat | Verb::Gats) {
        push_word(out, command.expiry);
    }
}

/// Writes any other command.
pub fn write(out: &mut Vec<u8>, command: &Command, item: Item, no_reply: bool) {
    let verb = command.verb;
    if verb == Verb::Raw {
        return out.extend_from_slice(item.value);
    }
    if let (Verb::Incr | Verb::Decr, Some(initial)) = (verb, command.initial) {
        // Only the meta command makes a missing counter.
        let mode = if verb == Verb::Incr { 'I' } else { 'D' };
        let flags = format!(" N{} J{initial} D{} M{mode} v\r\n", command.expiry, item.number);
        return out.extend_from_slice(&[b"ma ", item.key, flags.as_bytes()].concat());
    }
    out.extend_from_slice(verb.name().as_bytes());
    let argument = if verb == Verb::Stats { item.value } else { item.key };
    if !argument.is_empty() {
        out.push(b' ');
        out.extend_from_slice(argument);
    }
    if verb.stores() {
        push_word(out, item.flags);
        push_word(out, command.expiry);
        push_word(out, item.value.len());
    }
    match verb {
        Verb::Cas | Verb::Incr | Verb::Decr => push_word(out, item.number),
        Verb::Touch => push_word(out, command.expiry),
        Verb::FlushAll if command.expiry != 0 => push_word(out, command.expiry),
        _ => {}
    }
    out.extend_from_slice(if no_reply { b" noreply\r\n" } else { b"\r\n" });
    if verb.stores() {
        out.extend_from_slice(item.value);
        out.extend_from_slice(b"\r\n");
    }
}

fn push_word(out: &mut Vec<u8>, number: impl itoa::Integer) {
    out.push(b' ');
    push_number(out, number);
}

/// The line before a value.
#[derive(Clone, Copy)]
pub struct Header<'a> {
    pub key: &'a [u8],
    pub flags: u32,
    pub length: usize,
    pub token: Option<u64>,
}

/// One piece of the reply to a command that fetches.
pub enum Fetched<'a> {
    Value(Header<'a>, &'a [u8]),
    End,
    /// An error, which ends the reply too.
    Refusal(&'a [u8]),
}

#[inline]
pub fn fetched(bytes: &[u8]) -> Parsed<Fetched<'_>> {
    let head = &bytes[..bytes.len().min(LONGEST_LINE)];
    if let Some((header, [b'\r', b'\n', rest @ ..])) = header(head) {
        let (data, end) = block(bytes, head.len() - rest.len(), header.length)?;
        return Ok((Fetched::Value(header, data), end));
    }
    let (line, end) = line(bytes)?;
    match line {
        b"END" => Ok((Fetched::End, end)),
        _ if is_refusal(line) => Ok((Fetched::Refusal(line), end)),
        _ => Err(Unread::Garbage),
    }
}

/// The header that the bytes start with, and what follows its last digit.
#[inline]
pub fn header(bytes: &[u8]) -> Option<(Header<'_>, &[u8])> {
    let rest = bytes.strip_prefix(b"VALUE ")?;
    let (key, rest) = rest.split_at(memchr::memchr2(b' ', b'\n', rest).filter(|&end| end > 0)?);
    let (flags, rest) = next_number(rest)?;
    let (length, rest) = next_number(rest)?;
    let (token, rest) = next_number(rest).map_or((None, rest), |(token, rest)| (Some(token), rest));
    let length = length.try_into().ok().filter(|&length| length <= LONGEST_VALUE)?;
    Some((Header { key, flags: flags.try_into().ok()?, length, token }, rest))
}

#[inline]
fn next_number(bytes: &[u8]) -> Option<(u64, &[u8])> {
    leading_number(bytes.strip_prefix(b" ")?)
}

pub fn is_refusal(line: &[u8]) -> bool {
    matches!(first_word(line), b"ERROR" | b"CLIENT_ERROR" | b"SERVER_ERROR")
}

/// Whether the server did not understand the command, and so may take its data for commands.
pub fn is_misunderstanding(refusal: &[u8]) -> bool {
    first_word(refusal) != b"SERVER_ERROR"
}

fn first_word(line: &[u8]) -> &[u8] {
    line.split(|&byte| byte == b' ').next().unwrap_or_default()
}

/// What a line of the reply to `stats` says, if it is not the last.
pub fn statistic(line: &[u8]) -> Option<&[u8]> {
    line.strip_prefix(b"STAT ").or_else(|| line.strip_prefix(b"ITEM "))
}

/// The keys on all the whole lines of a crawler's list that the bytes start with. They take up
/// nothing if the list ends here. Its lines end with a bare LF.
pub fn listed_keys(bytes: &[u8]) -> Parsed<Vec<Vec<u8>>> {
    let (mut keys, mut taken) = (Vec::new(), 0);
    for end in memchr::memchr_iter(b'\n', bytes) {
        let word = first_word(bytes[taken..end].trim_ascii_end());
        match word.strip_prefix(b"key=") {
            _ if end - taken >= LONGEST_LINE => return Err(Unread::Garbage),
            Some(key) => keys.push(percent_encoding::percent_decode(key).collect()),
            // Some releases say this first.
            None if word == b"OK" => {}
            None => break,
        }
        taken = end + 1;
    }
    Ok((keys, taken))
}

/// The reply to a command that does not fetch. For `stats` it is the last line.
#[inline]
pub fn reply(verb: Verb, bytes: &[u8]) -> Parsed<Reply<'_>> {
    let (line, start) = line(bytes)?;
    if let Some(reply) = one_line_reply(verb, line) {
        return Ok((reply, start));
    }
    // What is left is a reply that has data.
    let length = data_length(line).filter(|&length| length <= LONGEST_VALUE);
    let (data, end) = block(bytes, start, length.ok_or(Unread::Garbage)?)?;
    match verb {
        Verb::Raw => Ok((Reply::of(Status::Done, &bytes[..end - 2]), end)),
        Verb::Config => Ok((
            Reply::of(Status::Done, data.strip_suffix(b"\r\nEND").ok_or(Unread::Garbage)?),
            end,
        )),
        Verb::Incr | Verb::Decr => Ok((counter(data).ok_or(Unread::Garbage)?, end)),
        _ => Err(Unread::Garbage),
    }
}

#[inline]
pub fn one_line_reply(verb: Verb, line: &[u8]) -> Option<Reply<'_>> {
    use Verb::*;
    let status = match (verb, line) {
        (_, b"STORED") if verb.stores() => Status::Done,
        (Set | Add | Replace | Append | Prepend, b"NOT_STORED") => Status::NotStored,
        (Cas, b"EXISTS") => Status::Changed,
        (Cas | Delete | Touch | Incr | Decr, b"NOT_FOUND") => Status::Missing,
        (Delete, b"DELETED") | (Touch, b"TOUCHED") | (FlushAll, b"OK") => Status::Done,
        (Config, b"END") => Status::Missing,
        (Stats, b"END" | b"RESET" | b"OK") => Status::Done,
        _ if is_refusal(line) => return Some(Reply::of(Status::Refused, line)),
        (Incr | Decr, _) => return counter(line),
        (Version, _) => return Some(Reply::of(Status::Done, line.strip_prefix(b"VERSION ")?)),
        (Raw, _) if data_length(line).is_none() => return Some(Reply::of(Status::Done, line)),
        _ => return None,
    };
    Some(Reply::of(status, b""))
}

/// Old servers pad a counter that has grown shorter.
fn counter(digits: &[u8]) -> Option<Reply<'static>> {
    Some(Reply { number: number(digits.trim_ascii_end())?, ..Reply::of(Status::Done, b"") })
}

#[test]
fn a_list_of_keys_is_read_however_it_is_split() {
    let list = b"OK\r\nkey=a%20b exp=-1\nkey=c exp=5\r\nEND\r\n";
    for cut in 0..list.len() {
        let (mut keys, taken) = listed_keys(&list[..cut]).unwrap();
        let (rest, more) = listed_keys(&list[taken..]).unwrap();
        keys.extend(rest);
        assert_eq!(keys, [&b"a b"[..], b"c"]);
        assert_eq!(&list[taken + more..], b"END\r\n");
    }
}
