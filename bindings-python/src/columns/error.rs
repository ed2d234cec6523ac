//! Why a column cannot be placed.

use anyring::safe;

#[derive(Debug)]
pub enum Error {
    /// The column breaks Arrow's rules.
    Malformed,
    /// The column holds this, which is not a key.
    NotKeys(String),
    /// There is no room to copy a key of this many bytes.
    NoRoom(usize),
    /// A stream's producer gave this cause.
    Stream(String),
    Ring(safe::Error),
}

pub type Result<T> = std::result::Result<T, Error>;
