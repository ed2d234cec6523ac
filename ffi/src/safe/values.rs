//! PHP's values.

use std::ffi::CString;

use super::{Error, Key, Result, borrowed, c_text, take};
use crate::*;

/// Reads and writes values as one of PHP's extensions does.
pub struct Codec(pub(super) Box<anyring_codec>);

impl Codec {
    /// A codec for the named writer.
    pub fn new(writer: &str, options: &[(String, String)]) -> Result<Self> {
        let (writer, options) = (c_text(writer)?, Settings::new(options)?);
        take(|out, error| unsafe {
            anyring_codec_new(writer.as_ptr(), options.raw.as_ptr(), options.raw.len(), out, error)
        })
        .map(Self)
    }

    /// Reads a stored item.
    pub fn decode(&self, data: &[u8], flags: u32) -> Result<Value> {
        take(|out, error| unsafe {
            anyring_codec_decode(Some(&self.0), item(data, flags), out, error)
        })
        .map(Value)
    }

    /// Writes the value that the tokens spell.
    pub fn encode(&self, tokens: &[anyring_token], text: &[u8]) -> Result<Stored> {
        let (count, text_len) = (tokens.len(), text.len());
        let tape =
            anyring_tape { tokens: tokens.as_ptr(), count, text: text.as_ptr().cast(), text_len };
        take(|out, error| unsafe { anyring_codec_encode(Some(&self.0), tape, out, error) })
            .map(Stored)
    }
}

/// A value that was read.
pub struct Value(Box<anyring_value>);

impl Value {
    /// Its tokens, and the bytes that their strings point into.
    pub fn tape(&self) -> (&[anyring_token], &[u8]) {
        let tape = anyring_value_tape(Some(&self.0));
        let tokens = unsafe { std::slice::from_raw_parts(tape.tokens, tape.count) };
        (tokens, unsafe { std::slice::from_raw_parts(tape.text.cast(), tape.text_len) })
    }
}

/// Bytes and flags that the library made.
pub struct Stored(Box<anyring_stored>);

impl Stored {
    /// The bytes and the flags.
    pub fn item(&self) -> (&[u8], u32) {
        let item = anyring_stored_item(Some(&self.0));
        (unsafe { std::slice::from_raw_parts(item.data.cast(), item.len) }, item.flags)
    }
}

/// An empty vector with room for a part of a value, or the error of a codec that is out of memory.
pub fn reserved<T>(capacity: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(capacity).map_err(|_| Error {
        status: anyring_status::ANYRING_ERROR_LIMIT,
        message: "there is not enough memory for it".into(),
    })?;
    Ok(items)
}

/// Expands a zlib stream, up to the default limit.
pub fn inflate(data: &[u8]) -> Result<Stored> {
    take(|out, error| unsafe { anyring_inflate(data.as_ptr().cast(), data.len(), out, error) })
        .map(Stored)
}

/// Why an `ANYRING_READER_*` would misread this item, if it would.
pub fn obstacle(data: &[u8], flags: u32, reader: u32) -> Option<&'static str> {
    unsafe { borrowed(anyring_item_obstacle(item(data, flags), reader)) }
}

/// The first, the end and the step of the values among a Redis command's words, or in its reply.
pub fn redis_values(words: &[Key], in_reply: bool) -> (u32, u32, u32) {
    let stride = unsafe { anyring_redis_values(words.as_ptr().cast(), words.len(), in_reply) };
    (stride.first, stride.end, stride.step)
}

pub(super) fn item(data: &[u8], flags: u32) -> anyring_item {
    anyring_item { data: data.as_ptr().cast(), len: data.len(), flags }
}

/// Names and values, as C takes them.
pub(super) struct Settings {
    pub raw: Vec<anyring_setting>,
    _texts: Vec<[CString; 2]>,
}

impl Settings {
    pub fn new(pairs: &[(String, String)]) -> Result<Self> {
        let texts = pairs.iter().map(|(name, value)| Ok([c_text(name)?, c_text(value)?]));
        let texts = texts.collect::<Result<Vec<_>>>()?;
        let raw = texts
            .iter()
            .map(|[name, value]| anyring_setting { name: name.as_ptr(), value: value.as_ptr() });
        Ok(Self { raw: raw.collect(), _texts: texts })
    }
}
