//! The small commands that a call sends on its own account while there are two rings.

use std::sync::Arc;

use super::StoredKey;

/// One such command. [`crate::wire`] spells it for each protocol. Times are in seconds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Chore {
    /// Make this key, to last so long, unless it exists. Yes if it was made.
    Lock(StoredKey, u64),
    /// Delete a key that `Lock` made.
    Unlock(StoredKey),
    /// Yes if the key exists.
    Look(StoredKey),
    /// Get a token, which lets a `Restore` of the key succeed for so long. No if the key exists.
    Reserve(StoredKey, u64),
    /// Get the key's value, flags and expiry. No if it is gone.
    Dump(StoredKey),
    /// Store them, if the token still holds and the key has no value. Yes if they were stored.
    Restore(StoredKey, u64, Item),
    /// Delete the key.
    Delete(StoredKey),
}

/// What a server said to a [`Chore`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`Chore` says what each means")]
pub enum Answer {
    Yes,
    No,
    Token(u64),
    Item(Item),
    /// An error, in the server's words.
    Refusal(String),
}

/// A value on its way from one server to another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// Its bytes.
    pub data: Arc<[u8]>,
    /// memcached's flags.
    pub flags: u32,
    /// Its expiry as the protocol takes it. 0 is never.
    pub expiry: u64,
}
