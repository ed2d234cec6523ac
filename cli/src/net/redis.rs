//! Redis's protocol (RESP2), logging in, and counting and listing a server's keys.

use std::io::{self, BufRead};

use super::connection::{Connection, block, line, number, refusal};
use super::fields::Fields;

/// The most keys to ask of one `SCAN`, so that it holds up no other client.
pub const SCAN_COUNT: usize = 1000;
/// No reply that the command asks for has lists deeper than this.
const DEEPEST: usize = 3;

#[derive(Debug, PartialEq)]
pub enum Reply {
    Nil,
    /// A status or a value.
    Bytes(Vec<u8>),
    Integer(i64),
    List(Vec<Reply>),
    Error(Vec<u8>),
}

impl Reply {
    /// `buffer` is room for a line.
    pub fn read(replies: &mut dyn BufRead, buffer: &mut Vec<u8>) -> io::Result<Self> {
        Self::read_within(replies, DEEPEST, buffer)
    }

    fn read_within(
        replies: &mut dyn BufRead,
        depth: usize,
        buffer: &mut Vec<u8>,
    ) -> io::Result<Self> {
        let line = line(replies, buffer)?;
        let length = || number::<usize>(&line[1..]).ok_or_else(|| refusal(line));
        Ok(match line {
            b"$-1" | b"*-1" => Self::Nil,
            [b'+', status @ ..] => Self::Bytes(status.into()),
            [b'-', message @ ..] => Self::Error(message.into()),
            [b':', digits @ ..] => Self::Integer(number(digits).ok_or_else(|| refusal(line))?),
            [b'$', ..] => Self::Bytes(block(replies, length()?)?),
            [b'*', ..] if depth > 0 => {
                let items = (0..length()?).map(|_| Self::read_within(replies, depth - 1, buffer));
                Self::List(items.collect::<io::Result<_>>()?)
            }
            _ => return Err(refusal(line)),
        })
    }

    /// The error for a reply that is not the one expected. It never shows a value.
    pub fn unexpected(&self) -> io::Error {
        match self {
            Self::Error(message) if message.starts_with(b"NOAUTH") => {
                io::Error::other("it needs a password: put it in the variable REDISCLI_AUTH")
            }
            // What follows this would be the command's arguments, which may be values.
            Self::Error(message) => match memchr::memmem::find(message, b", with args") {
                Some(end) => refusal(&message[..end]),
                None => refusal(message),
            },
            _ => io::Error::other("its answer is not one that Redis gives"),
        }
    }
}

/// Appends a command to a pipeline.
pub fn push_command(requests: &mut Vec<u8>, words: &[impl AsRef<[u8]>]) {
    let mut digits = itoa::Buffer::new();
    let mut push_header = |requests: &mut Vec<u8>, mark, length: usize| {
        requests.push(mark);
        requests.extend_from_slice(digits.format(length).as_bytes());
        requests.extend_from_slice(b"\r\n");
    };
    push_header(requests, b'*', words.len());
    for word in words.iter().map(AsRef::as_ref) {
        push_header(requests, b'$', word.len());
        requests.extend_from_slice(word);
        requests.extend_from_slice(b"\r\n");
    }
}

pub fn call(connection: &mut Connection, words: &[&[u8]]) -> io::Result<Reply> {
    let mut request = Vec::new();
    push_command(&mut request, words);
    connection.exchange(&request, |replies| Reply::read(replies, &mut Vec::new()))
}

pub struct Login {
    pub user: Option<Vec<u8>>,
    /// The first that the server accepts is used.
    pub passwords: Vec<Vec<u8>>,
    pub db: Option<u32>,
}

impl Login {
    pub fn perform(&self, connection: &mut Connection) -> io::Result<()> {
        for (tried, password) in self.passwords.iter().enumerate() {
            let words = [Some(&b"AUTH"[..]), self.user.as_deref(), Some(password)];
            let words: Vec<_> = words.into_iter().flatten().collect();
            // A server that does not know a command repeats its arguments, so no reply is shown.
            match call(connection, &words) {
                Ok(Reply::Bytes(_)) => break,
                Ok(Reply::Error(_)) if tried + 1 < self.passwords.len() => {}
                Err(error) if error.kind() != io::ErrorKind::Other => return Err(error),
                _ => return Err(io::Error::other("it did not accept the user and password")),
            }
        }
        if let Some(db) = self.db.filter(|&db| db != 0) {
            match call(connection, &[b"SELECT", db.to_string().as_bytes()])? {
                Reply::Bytes(_) => {}
                other => return Err(other.unexpected()),
            }
        }
        Ok(())
    }
}

pub fn count_keys(connection: &mut Connection) -> io::Result<u64> {
    match call(connection, &[b"DBSIZE"])? {
        Reply::Integer(count @ 0..) => Ok(count as u64),
        other => Err(other.unexpected()),
    }
}

pub fn fields(connection: &mut Connection) -> io::Result<Fields> {
    let reply = call(connection, &[b"INFO"])?;
    let Reply::Bytes(text) = reply else { return Err(reply.unexpected()) };
    let mut fields = Fields::default();
    text.split(|&byte| byte == b'\n').for_each(|line| fields.read(line.trim_ascii_end(), ':'));
    Ok(fields)
}

/// A walk over a server's keys. They come in the order of their hashes, so any start is a fair
/// sample. A key may come twice.
pub struct Scan {
    /// None at the end.
    cursor: Option<Vec<u8>>,
}

impl Scan {
    pub fn new() -> Self {
        Self { cursor: Some(b"0".into()) }
    }

    /// About `count` more keys, or None at the end.
    pub fn next_keys(
        &mut self,
        connection: &mut Connection,
        count: usize,
    ) -> io::Result<Option<Vec<Vec<u8>>>> {
        let Some(cursor) = self.cursor.take() else { return Ok(None) };
        let mut reply =
            call(connection, &[b"SCAN", &cursor, b"COUNT", count.to_string().as_bytes()])?;
        let Reply::List(parts) = &mut reply else { return Err(reply.unexpected()) };
        let [Reply::Bytes(cursor), Reply::List(keys)] = &mut parts[..] else {
            return Err(reply.unexpected());
        };
        self.cursor = (cursor != b"0").then(|| cursor.clone());
        let key = |reply| match reply {
            Reply::Bytes(key) => Ok(key),
            other => Err(other.unexpected()),
        };
        keys.drain(..).map(key).collect::<io::Result<_>>().map(Some)
    }
}
