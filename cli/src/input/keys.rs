//! Keys in batches: reading them from a stream, and giving them to a ring.

use std::io::{ErrorKind, Read};

use anyring_core::{IntegerKey, NO_NODE, Ring};
use clap::{Args, ValueEnum};

use super::files::Input;
use crate::error::{Blame, Result, ensure, failure};
use crate::output::text::excerpt;

const CHUNK: usize = 1 << 16;
const LONGEST_LINE: usize = 1 << 20;

#[derive(Args)]
pub struct KeyArguments {
    /// A file of keys, one a line; - is standard input
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    pub keys: Option<Input>,
    /// What a key such as 42 is, to the schemes that tell the two apart
    #[arg(long, value_name = "TYPE")]
    pub key_type: Option<KeyType>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum KeyType {
    Text,
    Integer,
}

/// Gives `visit` the lines of a file that are not blank, as soon as they arrive.
pub fn read_batches(file: &Input, mut visit: impl FnMut(&[&[u8]]) -> Result) -> Result {
    let mut lines = Lines { stream: file.open().blame(file)?, buffer: Vec::new(), end: 0, used: 0 };
    let mut at_start = true;
    while let Some(mut text) = lines.next().blame(file)? {
        if std::mem::take(&mut at_start) {
            let is_utf16 = matches!(text, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
            ensure!(!is_utf16, "{file}: this is UTF-16 text: save it as UTF-8");
            text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        }
        let (mut keys, mut start) = (Vec::with_capacity(CHUNK / 16), 0);
        for end in memchr::memchr2_iter(b'\n', b'\r', text).chain([text.len()]) {
            let line = &text[start..end];
            if !line.iter().all(|byte| matches!(byte, b' ' | b'\t'..=b'\r')) {
                keys.push(line);
            }
            start = end + 1;
        }
        visit(&keys)?;
    }
    Ok(())
}

/// A stream in pieces that end where a line does.
struct Lines {
    stream: Box<dyn Read>,
    buffer: Vec<u8>,
    /// How much of the buffer is filled, and how much of that was given out.
    end: usize,
    used: usize,
}

impl Lines {
    fn next(&mut self) -> Result<Option<&[u8]>> {
        self.buffer.copy_within(self.used..self.end, 0);
        self.end -= std::mem::take(&mut self.used);
        while self.used == 0 {
            let start = self.end;
            ensure!(
                start <= LONGEST_LINE,
                "a line is past the limit of {} MiB",
                LONGEST_LINE >> 20
            );
            self.buffer.resize(self.buffer.len().max(start + CHUNK), 0);
            match self.stream.read(&mut self.buffer[start..start + CHUNK]) {
                Ok(0) if start == 0 => return Ok(None),
                Ok(0) => self.used = start,
                Ok(count) => {
                    self.end += count;
                    let last = memchr::memrchr2(b'\n', b'\r', &self.buffer[start..self.end]);
                    self.used = last.map_or(0, |at| start + at + 1);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(Some(&self.buffer[..self.used]))
    }
}

/// Calls `look_up` with the keys as the ring is to take them.
pub fn typed<T>(
    ring: &Ring,
    keys: &[&[u8]],
    key_type: Option<KeyType>,
    look_up: impl FnOnce(&[&[u8]]) -> T,
) -> Result<T> {
    if key_type == Some(KeyType::Integer) {
        let integers = keys.iter().map(|key| integer_key(ring, key)).collect::<Result<Vec<_>>>()?;
        return Ok(look_up(&integers.iter().map(AsRef::as_ref).collect::<Vec<_>>()));
    }
    if key_type.is_none()
        && ring.takes_integers()
        && let Some(number) = keys.iter().find_map(|key| integer(key))
    {
        return Err(failure!(
            "{} places the integer {number} and the text '{number}' differently: \
             add --key-type integer or --key-type text",
            ring.scheme().name()
        ));
    }
    Ok(look_up(keys))
}

/// Each key's index in the ring, or [`NO_NODE`].
pub fn place(ring: &Ring, keys: &[&[u8]], key_type: Option<KeyType>) -> Result<Vec<u32>> {
    let mut indices = vec![NO_NODE; keys.len()];
    typed(ring, keys, key_type, |keys| ring.get_many(keys, &mut indices))?;
    Ok(indices)
}

/// The value of up to 20 digits, with or without a minus.
pub fn integer(key: &[u8]) -> Option<i128> {
    let digits = key.strip_prefix(b"-").unwrap_or(key);
    let is_integer = (1..=20).contains(&digits.len()) && digits.iter().all(u8::is_ascii_digit);
    is_integer.then(|| str::from_utf8(key).ok()?.parse().ok())?
}

fn integer_key(ring: &Ring, key: &[u8]) -> Result<IntegerKey> {
    let convert = |number: i128| match u64::try_from(number) {
        Ok(unsigned) => Some(ring.unsigned_key(unsigned)),
        Err(_) => i64::try_from(number).ok().map(|signed| ring.signed_key(signed)),
    };
    integer(key)
        .and_then(convert)
        .ok_or_else(|| failure!("the key {} is not a decimal integer of 64 bits", excerpt(key)))
}
