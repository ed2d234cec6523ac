//! Stored bytes and flags to a tape and back, as one of PHP's writers has them.

use super::builder::Builder;
use super::compression::Compression;
use super::error::{Error, Result, quoted};
use super::flags::{self, Content, Flags};
use super::formats::Format;
use super::framework::Framework;
use super::import::{import, too_large};
use super::memory;
use super::numbers::{self, write_float, write_integer};
use super::sharing::TapeUse;
use super::tape::{Kind, MAX_TEXT, Tape, Token, mark};

/// The most bytes that a compressed value may expand to, unless `max_size` says otherwise.
pub const DEFAULT_MAX_SIZE: usize = 64 << 20;
/// The most entries in all the arrays and objects of a value that is read, unless `max_entries`
/// says otherwise.
pub const DEFAULT_MAX_ENTRIES: usize = 2_000_000;

/// Each name that an option takes, with its meaning. The first is the default.
type Choices<T> = &'static [(&'static str, T)];

const MEMCACHE_SERIALIZERS: Choices<Option<Format>> = &[("php", Some(Format::Serialize))];
const MEMCACHED_SERIALIZERS: Choices<Option<Format>> = &[
    ("php", Some(Format::Serialize)),
    ("igbinary", Some(Format::Igbinary)),
    ("msgpack", Some(Format::Msgpack)),
    ("json", Some(Format::Json)),
    ("json_array", Some(Format::JsonArray)),
];
const REDIS_SERIALIZERS: Choices<Option<Format>> = &[
    ("none", None),
    ("php", Some(Format::Serialize)),
    ("igbinary", Some(Format::Igbinary)),
    ("msgpack", Some(Format::Msgpack)),
    ("json", Some(Format::JsonArray)),
];
const SESSION_SERIALIZERS: Choices<Option<Format>> = &[
    ("php", Some(Format::Variables)),
    ("php_binary", Some(Format::BinaryVariables)),
    ("php_serialize", Some(Format::Serialize)),
    ("igbinary", Some(Format::Igbinary)),
    ("msgpack", Some(Format::Msgpack)),
];
const REDIS_COMPRESSIONS: Choices<Option<Compression>> = &[
    ("none", None),
    ("lzf", Some(Compression::Lzf)),
    ("zstd", Some(Compression::Zstd)),
    ("lz4", Some(Compression::Lz4)),
];

/// Each writer's layout, serializers, and the size from which it compresses by default.
const WRITERS: Choices<(Layout, Choices<Option<Format>>, usize)> = &[
    ("php-memcache", (Layout::Flagged(&flags::MEMCACHE), MEMCACHE_SERIALIZERS, 20_000)),
    ("php-memcached", (Layout::Flagged(&flags::MEMCACHED), MEMCACHED_SERIALIZERS, 2_000)),
    ("phpredis", (Layout::Bare, REDIS_SERIALIZERS, 0)),
    ("session", (Layout::Session, SESSION_SERIALIZERS, 0)),
];

#[derive(Clone, Copy, Debug)]
enum Layout {
    /// The flags say what a value is. Only arrays, objects and null are serialized.
    Flagged(&'static Flags),
    /// There are no flags, so every value is stored alike.
    Bare,
    /// One serialized array, which the `memcache` handler stores as it does a string.
    Session,
}

/// What to store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stored {
    /// The bytes.
    pub data: Vec<u8>,
    /// memcached's flags, or 0 for Redis.
    pub flags: u32,
}

/// Reads and writes values as one of PHP's extensions does, under given settings.
#[derive(Clone, Debug)]
pub struct Codec {
    layout: Layout,
    format: Option<Format>,
    /// What every value goes through, where no flag can say so.
    compression: Option<Compression>,
    compress_threshold: usize,
    max_size: usize,
    max_entries: usize,
}

impl Codec {
    /// `writer` is `php-memcache`, `php-memcached`, `phpredis` or `session`. The options are
    /// `serializer`, `compression`, `compress_threshold`, `max_size` and `max_entries`.
    pub fn new(writer: &str, options: &[(&str, &str)]) -> Result<Self> {
        let (layout, serializers, compress_threshold) = choose("the writer", WRITERS, writer)?;
        let mut codec = Self {
            layout,
            format: serializers[0].1,
            compression: None,
            compress_threshold,
            max_size: DEFAULT_MAX_SIZE,
            max_entries: DEFAULT_MAX_ENTRIES,
        };
        for &(name, value) in options {
            match (name, layout) {
                ("serializer", _) => codec.format = choose("`serializer`", serializers, value)?,
                ("compression", Layout::Bare | Layout::Session) => {
                    codec.compression = choose("`compression`", REDIS_COMPRESSIONS, value)?;
                }
                ("compress_threshold", Layout::Flagged(_) | Layout::Session) => {
                    codec.compress_threshold = size(name, value)?;
                }
                ("max_size", _) => codec.max_size = size(name, value)?,
                ("max_entries", _) => codec.max_entries = size(name, value)?,
                _ => return Err(Error::invalid(format_args!("{writer} has no option `{name}`"))),
            }
        }
        Ok(codec)
    }

    /// The value that was stored with these bytes and flags.
    pub fn decode<'a>(&self, data: &'a [u8], flags: u32) -> Result<Tape<'a>> {
        self.expand_and_read(data, flags).map_err(|error| match self.layout {
            Layout::Session if error.is_corrupt() => advised(&error, data, flags),
            _ => error,
        })
    }

    #[inline]
    fn expand_and_read<'a>(&self, data: &'a [u8], flags: u32) -> Result<Tape<'a>> {
        let (content, compression) = self.meaning(data, flags).ok_or_else(|| {
            Error::invalid(format_args!(
                "its flags, {flags}, are not this extension's, so another client wrote it"
            ))
        })?;
        match compression {
            None => self.read(content, data),
            Some(method) => self.read(content, &method.expand(data, self.max_size)?)?.into_owned(),
        }
    }

    /// What to store for the value that these tokens spell, whose strings are in `text`.
    pub fn encode(
        &self,
        tokens: impl ExactSizeIterator<Item = Token>,
        text: &[u8],
    ) -> Result<Stored> {
        let tape = import(tokens, text, self.format.map_or(TapeUse::Write, Format::purpose))?;
        let (content, data) = self.write(&tape)?;
        self.store(content, data)
    }

    /// What a session's handler stores for the bytes that PHP has serialized.
    pub fn pack(&self, serialized: Vec<u8>) -> Result<Stored> {
        self.store(Content::String, serialized)
    }

    /// What it gives PHP to unserialize.
    pub fn unpack(&self, stored: Stored) -> Result<Vec<u8>> {
        match self.meaning(&stored.data, stored.flags) {
            Some((_, Some(method))) => method.expand(&stored.data, self.max_size),
            _ => Ok(stored.data),
        }
    }

    fn store(&self, content: Content, data: Vec<u8>) -> Result<Stored> {
        let table = match self.layout {
            Layout::Flagged(table) => table,
            Layout::Bare | Layout::Session => &flags::MEMCACHE,
        };
        let flags = if let Layout::Flagged(_) = self.layout { table.of(content) } else { 0 };
        if let Some(method) = self.compression {
            return Ok(Stored { data: method.compress(&data)?, flags });
        }
        // A number stays as it is for `incr`, and what could not be expanded again is left alone.
        let is_long = (self.compress_threshold..=self.max_size).contains(&data.len());
        let is_text = matches!(content, Content::String | Content::Serialized(_));
        if self.compress_threshold > 0 && is_long && is_text {
            let (bits, method) = table.compression();
            let packed = method.compress(&data)?;
            if packed.len() < data.len() {
                return Ok(Stored { data: packed, flags: flags | bits });
            }
        }
        Ok(Stored { data, flags })
    }

    #[inline]
    fn meaning(&self, data: &[u8], flags: u32) -> Option<(Content, Option<Compression>)> {
        let serialized = self.format.map_or(Content::String, Content::Serialized);
        match self.layout {
            Layout::Flagged(table) => table.read(flags).map(|(content, compression)| {
                // One flag stands for both kinds of JSON.
                let is_json = content == Content::Serialized(Format::JsonArray);
                let has_objects = is_json && self.format == Some(Format::Json);
                (if has_objects { serialized } else { content }, compression)
            }),
            // Redis's own `INCR` wrote it. phpredis hands back its text, unless that is JSON.
            Layout::Bare if is_counter(data) && self.format != Some(Format::Msgpack) => {
                let is_json = self.format == Some(Format::JsonArray);
                Some((if is_json { serialized } else { Content::String }, None))
            }
            Layout::Bare => Some((serialized, self.compression)),
            // PHP stores no bytes at all for a new session, whatever the encoding.
            Layout::Session if data.is_empty() => {
                Some((Content::Serialized(Format::Variables), None))
            }
            Layout::Session => match flags::MEMCACHE.read(flags)? {
                (Content::String, compression) => {
                    Some((serialized, compression.or(self.compression)))
                }
                _ => None,
            },
        }
    }

    #[inline]
    fn read<'a>(&self, content: Content, bytes: &'a [u8]) -> Result<Tape<'a>> {
        if bytes.len() > MAX_TEXT {
            return Err(too_large());
        }
        let Content::Serialized(format) = content else { return read_scalar(content, bytes) };
        let mut tape = format.read(bytes, self.max_entries)?;
        if let Layout::Session = self.layout {
            require_array(&tape)?;
            // Even with no variables, a session is something to look names up in.
            tape.tokens[0].marks &= !mark::LIST;
        }
        Ok(tape)
    }

    fn write(&self, tape: &Tape) -> Result<(Content, Vec<u8>)> {
        let value = tape.tokens[0];
        let is_scalar = matches!(value.kind, Kind::String | Kind::Int | Kind::Float | Kind::Bool);
        match (self.layout, self.format) {
            (Layout::Flagged(table), _) if is_scalar => {
                write_scalar(tape, table.false_text, numbers::EXTENSIONS)
            }
            (layout, Some(format)) => {
                if let Layout::Session = layout {
                    require_array(tape)?;
                }
                Ok((Content::Serialized(format), format.write(tape)?))
            }
            (_, None) if is_scalar || value.kind == Kind::Null => {
                write_scalar(tape, b"", numbers::PHP)
            }
            (_, None) => Err(Error::invalid("an array or an object needs a `serializer`")),
        }
    }
}

/// Adds the likely cause to the error for a session.
fn advised(error: &Error, data: &[u8], flags: u32) -> Error {
    // Symfony's variables are in the site's encoding, unless its handler compressed them.
    match Framework::of(data, flags).filter(|&found| found != Framework::Symfony || flags != 0) {
        Some(framework) => Error::invalid(format_args!("{error}. {framework}")),
        None => Error::invalid(format_args!("{error}. Is session.serialize_handler the site's?")),
    }
}

fn read_scalar(content: Content, bytes: &[u8]) -> Result<Tape<'_>> {
    let mut tape = Builder::new(bytes, 1);
    // memcached pads a number with spaces when `decr` shortens it.
    let number = bytes.trim_ascii_end();
    let (scalar, name) = match content {
        Content::Integer => (numbers::parse::<i64>(number).map(Token::from), "integer"),
        Content::Float => (numbers::parse::<f64>(number).map(Token::from), "float"),
        Content::Boolean => {
            (matches!(bytes, b"" | b"0" | b"1").then(|| (bytes == b"1").into()), "boolean")
        }
        _ => (Some(tape.string(bytes)), "string"),
    };
    let wrong = || Error::invalid(format_args!("it is not the {name} that its flags say"));
    tape.push(scalar.ok_or_else(wrong)?)?;
    tape.finish(TapeUse::Read)
}

fn write_scalar(
    tape: &Tape,
    false_text: &[u8],
    spelling: numbers::Spelling,
) -> Result<(Content, Vec<u8>)> {
    let (scalar, mut out) = (tape.tokens[0], Vec::new());
    Ok(match scalar.kind {
        Kind::Int => {
            write_integer(&mut out, scalar.int());
            (Content::Integer, out)
        }
        Kind::Float => {
            write_float(&mut out, scalar.float(), spelling);
            (Content::Float, out)
        }
        Kind::Bool => (Content::Boolean, if scalar.value == 0 { false_text } else { b"1" }.into()),
        Kind::String => (Content::String, memory::joined(&[tape.bytes(scalar)])?),
        _ => (Content::String, out),
    })
}

fn is_counter(data: &[u8]) -> bool {
    let digits = data.strip_prefix(b"-").unwrap_or(data);
    let is_number = |part: &[u8]| !part.is_empty() && part.iter().all(u8::is_ascii_digit);
    digits.first().is_some_and(u8::is_ascii_digit)
        && digits.splitn(2, |&byte| byte == b'.').all(is_number)
}

fn require_array(tape: &Tape) -> Result<()> {
    match tape.tokens[0].kind {
        Kind::Array => Ok(()),
        _ => Err(Error::invalid("a session must be an array of variables")),
    }
}

fn choose<T: Copy>(what: &str, choices: Choices<T>, given: &str) -> Result<T> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(given));
    found.map(|&(_, meaning)| meaning).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        let (given, names) = (quoted(given.as_bytes()), names.join(", "));
        Error::invalid(format_args!("{what} cannot be {given}: it takes {names}"))
    })
}

fn size(name: &str, given: &str) -> Result<usize> {
    given.parse().ok().filter(|&size: &usize| size < 1 << 31).ok_or_else(|| {
        let given = quoted(given.as_bytes());
        Error::invalid(format_args!("`{name}` must be a whole number below 2^31, not {given}"))
    })
}
