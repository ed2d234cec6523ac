//! Redis's protocol, in its second version.

use super::{Parsed, Unread, block, line, number, push_number};
use crate::engine::batch::LONGEST_VALUE;
use crate::engine::{Reply, Status};

/// No reply that we ask for has lists deeper than this.
const DEEPEST: usize = 8;

/// Appends a command.
pub fn write(out: &mut Vec<u8>, words: &[impl AsRef<[u8]>]) {
    let push_header = |out: &mut Vec<u8>, mark, length: usize| {
        out.push(mark);
        push_number(out, length);
        out.extend_from_slice(b"\r\n");
    };
    push_header(out, b'*', words.len());
    for word in words.iter().map(AsRef::as_ref) {
        push_header(out, b'$', word.len());
        out.extend_from_slice(word);
        out.extend_from_slice(b"\r\n");
    }
}

/// One reply. Nil is [`Status::Missing`], and a number's data is its digits. A list's `number` is
/// its length, and its data is its items as they came, which this function reads in turn.
pub fn reply(bytes: &[u8]) -> Parsed<Reply<'_>> {
    reply_within(bytes, DEEPEST)
}

fn reply_within(bytes: &[u8], depth: usize) -> Parsed<Reply<'_>> {
    let (line, start) = line(bytes)?;
    let count = |digits| {
        let count = number(digits).filter(|&count| count <= LONGEST_VALUE as u64);
        count.map(|count| count as usize).ok_or(Unread::Garbage)
    };
    let done = |(data, end)| (Reply::of(Status::Done, data), end);
    match line {
        b"$-1" | b"*-1" => Ok((Reply::of(Status::Missing, b""), start)),
        [b'-', error @ ..] => Ok((Reply::of(Status::Refused, without_arguments(error)), start)),
        [b'+', status @ ..] => Ok(done((status, start))),
        [b':', digits @ ..] => {
            number(digits.strip_prefix(b"-").unwrap_or(digits)).ok_or(Unread::Garbage)?;
            Ok(done((digits, start)))
        }
        [b'$', digits @ ..] => block(bytes, start, count(digits)?).map(done),
        [b'*', digits @ ..] if depth > 0 => {
            let (length, mut end) = (count(digits)?, start);
            for _ in 0..length {
                end += match reply_within(&bytes[end..], depth - 1) {
                    Ok((_, taken)) => taken,
                    Err(Unread::Short(needed)) => return Err(Unread::Short(end + needed)),
                    Err(garbage) => return Err(garbage),
                };
            }
            let items = Reply::of(Status::Done, &bytes[start..end]);
            Ok((Reply { number: length as u64, ..items }, end))
        }
        _ => Err(Unread::Garbage),
    }
}

/// A server that does not know a command repeats its arguments, which may be secrets.
fn without_arguments(error: &[u8]) -> &[u8] {
    &error[..memchr::memmem::find(error, b", with args").unwrap_or(error.len())]
}

/// Whether the error says that the server cannot serve yet, and so is not up.
pub(crate) fn is_loading(error: &[u8]) -> bool {
    error.starts_with(b"LOADING")
}

/// Whether it says that the server is a replica. Its name may lead to the primary by now.
pub(crate) fn is_demoted(error: &[u8]) -> bool {
    error.starts_with(b"READONLY")
}
