//! What a scheme's program does around placement, which a cache client beside it must do too.

/// How the program treats keys, names and dead servers under its default settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conventions {
    /// Whether it sends a dead server's keys to other servers.
    pub fails_over: bool,
    /// Whether it stores any key, with `_` for each space or control byte and cut to 250 bytes.
    pub mends_keys: bool,
    /// Whether it hashes a client's key prefix. A scheme with the option `prefix` does that itself.
    pub hashes_prefix: bool,
    /// What it writes before a socket's path in a node's name.
    pub socket_mark: &'static str,
    /// What it hashes of a server that is written as a URL.
    pub urls: Urls,
    /// What it makes of braces in a key, where the option `hash_tag` is not given.
    pub braces: Braces,
}

/// What a program makes of a server's URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urls {
    /// It hashes any name, and so a URL may be one.
    Name,
    /// It hashes only the host and port, or a socket's path.
    Address {
        /// For each protocol, the port that it adds where a URL has none.
        ports: &'static [(&'static str, u16)],
    },
    /// It has rules of its own for URLs, which must reach the ring as they were written.
    AsWritten,
}

impl Urls {
    /// The usual port of each cache's protocol.
    pub const CACHE_PORTS: &[(&str, u16)] =
        &[("memcache", 11211), ("memcached", 11211), ("redis", 6379), ("rediss", 6379)];
}

/// What `{...}` in a key means to a Redis client that was told nothing of hash tags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Braces {
    /// Ordinary text.
    Text,
    /// A hash tag, which cannot be turned off.
    Tag,
    /// Either, as there is no program to follow. The user must say which.
    Undecided,
}

impl Conventions {
    /// Those of a program that takes keys as they are and leaves them on a dead server.
    pub(super) const PLAIN: Self = Self {
        fails_over: false,
        mends_keys: false,
        hashes_prefix: true,
        socket_mark: "",
        urls: Urls::Name,
        braces: Braces::Text,
    };
    /// For one that knows its servers only by their addresses.
    pub(super) const ADDRESSES: Self =
        Self { urls: Urls::Address { ports: Urls::CACHE_PORTS }, ..Self::PLAIN };
    /// For one that also sends a dead server's keys to others.
    pub(super) const FAILS_OVER: Self = Self { fails_over: true, ..Self::ADDRESSES };
    /// For a Redis client with hash tags that cannot be turned off.
    pub(super) const TAGS: Self = Self { braces: Braces::Tag, ..Self::PLAIN };
    /// For one whose servers may be URLs, too.
    pub(super) const TAGS_AND_URLS: Self = Self { urls: Urls::AsWritten, ..Self::TAGS };
    /// For a scheme of our own that has the option `hash_tag`.
    pub(super) const TAGS_ON_REQUEST: Self = Self { braces: Braces::Undecided, ..Self::PLAIN };
}
