//! PHP's values, as its cache extensions and session handlers store them.
//!
//! A [`Codec`] turns stored bytes and flags into a [`Tape`], a flat list of tokens that a binding
//! walks once to make its language's objects, and turns such a tape back into bytes and flags.
//!
//! ```
//! use anyring_cache::values::{Codec, Kind};
//!
//! let codec = Codec::new("php-memcached", &[("serializer", "igbinary")])?;
//! let tape = codec.decode(b"a:1:{s:5:\"price\";d:10;}", 4)?;
//! let kinds: Vec<Kind> = tape.tokens().iter().map(|token| token.kind).collect();
//! assert_eq!(kinds, [Kind::Array, Kind::String, Kind::Float, Kind::End]);
//!
//! let stored = codec.encode(tape.tokens().iter().copied(), tape.text())?;
//! assert_eq!(codec.decode(&stored.data, stored.flags)?.tokens()[2].float(), 10.0);
//! # Ok::<(), anyring_cache::values::Error>(())
//! ```
//!
//! Nothing here recurses on a value's depth, and no class is ever looked up.

mod builder;
mod codec;
mod compression;
mod cursor;
mod error;
mod flags;
mod foreign;
mod formats;
mod framework;
mod import;
mod memory;
mod numbers;
pub mod redis;
mod sharing;
mod tape;

pub use codec::{Codec, DEFAULT_MAX_ENTRIES, DEFAULT_MAX_SIZE, Stored};
pub use compression::inflate;
pub use error::{Error, Result};
pub use foreign::Reader;
pub(crate) use framework::Framework;
pub use tape::{Kind, MAX_DEPTH, MAX_TEXT, Tape, Token, mark};
