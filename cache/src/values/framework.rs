//! The frameworks that keep sessions in layouts of their own, and how to tell them.

use std::fmt;

use super::flags::{self, Content};

/// It is shown as advice for one who tried to read its sessions as those of PHP's handlers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Framework {
    Laravel,
    Symfony,
    Magento,
}

impl Framework {
    /// Whose session this looks like.
    pub fn of(data: &[u8], flags: u32) -> Option<Self> {
        let has = |part: &[u8]| data.windows(part.len()).any(|window| window == part);
        // The class `Memcached` compresses a long string, which PHP's handler never does.
        let is_compressed =
            matches!(flags::MEMCACHED.read(flags), Some((Content::String, Some(_))));
        if data.starts_with(b"s:") || data.starts_with(b"a:") && has(b"s:6:\"_token\";") {
            Some(Self::Laravel)
        } else if has(b"_sf2_") || is_compressed {
            Some(Self::Symfony)
        } else {
            None
        }
    }
}

impl fmt::Display for Framework {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (layout, tool) = match self {
            Self::Laravel => (
                "Laravel keeps a session so, serialized and then stored as a cached string",
                "a cache client and PhpRedis",
            ),
            Self::Symfony => (
                "Symfony's MemcachedSessionHandler keeps a session so, as a cached string, and so does Laravel",
                "a cache client",
            ),
            Self::Magento => ("Magento keeps a session so, in a hash", "HGET and PhpSessionData"),
        };
        write!(formatter, "{layout}. Read it with {tool}, as docs/frameworks.md shows")
    }
}
