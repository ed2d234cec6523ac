//! What memcached's flags mean to each of PHP's two extensions.

use super::compression::Compression;
use super::formats::Format;

/// Both extensions leave the bits above these to the application.
const OWN_BITS: u32 = 0xFFFF;

/// What the bytes are, once expanded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    String,
    Integer,
    Float,
    Boolean,
    Serialized(Format),
}

#[derive(Debug)]
pub struct Flags {
    contents: &'static [(u32, Content)],
    /// The first is the one that is written: PHP reads it under any setting.
    compressions: &'static [(u32, Compression)],
    compression_bits: u32,
    pub false_text: &'static [u8],
}

pub const MEMCACHE: Flags = Flags {
    contents: &[
        (0, Content::String),
        (1, Content::Serialized(Format::Serialize)),
        (0x100, Content::Boolean),
        (0x300, Content::Integer),
        (0x700, Content::Float),
    ],
    compressions: &[(2, Compression::Zlib)],
    compression_bits: 2,
    false_text: b"0",
};

pub const MEMCACHED: Flags = Flags {
    contents: &[
        (0, Content::String),
        (1, Content::Integer),
        (2, Content::Float),
        (3, Content::Boolean),
        (4, Content::Serialized(Format::Serialize)),
        (5, Content::Serialized(Format::Igbinary)),
        (6, Content::Serialized(Format::JsonArray)),
        (6, Content::Serialized(Format::Json)),
        (7, Content::Serialized(Format::Msgpack)),
    ],
    compressions: &[
        (0x30, Compression::SizedZlib),
        (0x50, Compression::SizedFastLz),
        (0x90, Compression::SizedZstd),
    ],
    compression_bits: 0xF0,
    false_text: b"",
};

impl Flags {
    /// What the flags say, or `None` if this extension never sets them.
    #[inline]
    pub fn read(&self, flags: u32) -> Option<(Content, Option<Compression>)> {
        let content = meaning(self.contents, flags & OWN_BITS & !self.compression_bits)?;
        match flags & self.compression_bits {
            0 => Some((content, None)),
            bits => Some((content, Some(meaning(self.compressions, bits)?))),
        }
    }

    pub fn of(&self, content: Content) -> u32 {
        let found = self.contents.iter().find(|(_, each)| *each == content);
        found.expect("a codec is made only with its extension's serializers").0
    }

    /// The method to write with, after its flags.
    pub fn compression(&self) -> (u32, Compression) {
        self.compressions[0]
    }
}

fn meaning<T: Copy>(table: &[(u32, T)], bits: u32) -> Option<T> {
    table.iter().find(|(each, _)| *each == bits).map(|&(_, meaning)| meaning)
}
