//! Counting and listing the keys of a memcached server.

use std::io::{self, ErrorKind};
use std::thread::sleep;
use std::time::Duration;

use super::connection::{Connection, line, refusal};
use super::fields::Fields;

/// Some earlier releases crash when a client leaves in the middle of a dump, or never end one.
const OLDEST_RELEASE: [u64; 2] = [1, 5];
/// How releases say that their crawler is doing something else.
const BUSY: [&[u8]; 2] = [b"BUSY", b"ERROR locked"];

pub fn count_keys(connection: &mut Connection) -> io::Result<u64> {
    let fields = stats(connection, "stats")?;
    match fields.release("version")[..] >= OLDEST_RELEASE[..] && fields.has("curr_items") {
        true => Ok(fields.number("curr_items")),
        false => Err(io::Error::other("it is not memcached 1.5 or later")),
    }
}

/// Its statistics, slabs and settings. Two of them are called `evictions`, so the setting is renamed.
pub fn fields(connection: &mut Connection) -> io::Result<Fields> {
    let mut fields = stats(connection, "stats settings")?;
    fields.set("settings evictions", &String::from(fields.text("evictions")));
    fields.extend(stats(connection, "stats slabs")?);
    fields.extend(stats(connection, "stats")?);
    Ok(fields)
}

fn stats(connection: &mut Connection, command: &str) -> io::Result<Fields> {
    let (mut fields, mut buffer) = (Fields::default(), Vec::new());
    connection.exchange(format!("{command}\r\n").as_bytes(), |replies| {
        loop {
            let line = line(replies, &mut buffer)?;
            match line.strip_prefix(b"STAT ") {
                Some(field) => fields.read(field, ' '),
                None if line == b"END" => return Ok(()),
                None => return Err(refusal(line)),
            }
        }
    })?;
    Ok(fields)
}

/// The keys of a server, as its crawler lists them.
pub struct Dump<'c> {
    pub connection: &'c mut Connection,
    /// The line to be looked at next, if it was read already.
    first: Option<Vec<u8>>,
    /// Whether they come in the order of their hashes, in which any start is a fair sample.
    pub is_in_hash_order: bool,
}

impl<'c> Dump<'c> {
    pub fn start(connection: &'c mut Connection) -> io::Result<Self> {
        let mut first = first_line(connection, b"lru_crawler metadump hash\r\n")?;
        let is_in_hash_order = !first.starts_with(b"BADCLASS");
        if !is_in_hash_order {
            first = first_line(connection, b"lru_crawler metadump all\r\n")?;
        }
        Ok(Self { connection, first: Some(first), is_in_hash_order })
    }

    /// None is the end.
    pub fn next_key(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut buffer = Vec::new();
        loop {
            let first = self.first.take();
            let line = match &first {
                Some(first) => first,
                None => line(self.connection.replies(), &mut buffer)?,
            };
            let word = line.split(|&byte| byte == b' ').next().unwrap_or_default();
            match (word.strip_prefix(b"key="), line) {
                (Some(key), _) => return Ok(Some(percent_encoding::percent_decode(key).collect())),
                (None, b"END") => return Ok(None),
                (None, b"OK") => {}
                _ => return Err(refusal(line)),
            }
        }
    }
}

/// Asks until the crawler is free.
fn first_line(connection: &mut Connection, request: &[u8]) -> io::Result<Vec<u8>> {
    let (mut buffer, mut was_busy) = (Vec::new(), false);
    loop {
        match connection.exchange(request, |replies| line(replies, &mut buffer).map(Vec::from)) {
            Ok(line) if BUSY.iter().any(|busy| line.starts_with(busy)) => was_busy = true,
            Err(error)
                if was_busy
                    && matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock) =>
            {
                return Err(io::Error::other(
                    "its crawler stayed busy: try again, or raise --timeout",
                ));
            }
            outcome => return outcome,
        }
        sleep(Duration::from_millis(100));
    }
}
