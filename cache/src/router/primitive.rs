//! A *primitive* is a small command that a call sends on its own account while there are two rings.

use std::sync::Arc;

use super::names::StoredKey;

/// One such command. [`crate::wire`] spells it for each protocol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Primitive {
    /// What to do.
    pub opcode: Opcode,
    /// With which key.
    pub key: StoredKey,
    /// In which words.
    pub dialect: Dialect,
}

/// How much of its protocol a server is taken to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// What old servers and proxies know: memcached's classic commands, and scripts of one key.
    Basic,
    /// The meta commands of memcached 1.6.10, and scripts of many keys.
    Full,
}

/// What makes a change do nothing if it arrives late: on memcached the token of the item that it
/// is meant for, and on Redis the last moment for it, in milliseconds by that server's clock.
pub type Fence = u64;

/// What a [`Primitive`] does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Opcode {
    /// Yes if this memcached knows [`Dialect::Full`].
    Version,
    /// Get the server's [`Facts`]. The key must be one that nothing else uses.
    Describe,
    /// Make the key unless it exists. Yes, or its token, if it was made.
    Lock {
        /// How long it holds.
        seconds: u64,
        /// Whether the server may be told so. If not, the next to want the lock ends it.
        expires: bool,
    },
    /// Delete a key that `Lock` made, if it has this token. Yes if it was still there.
    Unlock(Option<u64>),
    /// Yes if a Redis lock still has this token.
    Holds(u64),
    /// Yes, or its token, if the key exists.
    Look,
    /// Make the key, with no value, even on a Redis that is full.
    Mark,
    /// Get a [`Digest`] of the value. No if it is gone, and Yes if the driver withheld it.
    Digest,
    /// Get about how many bytes of memory the key takes. No if it is gone.
    Weigh,
    /// Put a placeholder on memcached until this Unix time, and get its token. No if the key exists.
    Reserve(u64),
    /// Get the key's value, flags and expiry. No if it is gone.
    Dump,
    /// Store them, if the key has no value. Yes if they were stored.
    Restore(Fence, Dump),
    /// Delete the key. No if the fence prevented that.
    Delete(Option<Fence>),
    /// The same on Redis, if it still has the value that `Dump` gave.
    DeleteIfSame(Fence, Dump),
}

impl Opcode {
    /// Whether it could do harm if it arrived under another call's lock.
    pub(super) fn changes_data(&self) -> bool {
        use Opcode::*;
        matches!(self, Mark | Reserve(_) | Restore(..) | Delete(_) | DeleteIfSame(..))
    }

    /// Whether to send it again after its reply was lost. A proxy hangs up on `Version` each time.
    pub(super) fn may_repeat(&self) -> bool {
        !matches!(self, Self::Version | Self::Unlock(None) | Self::Reserve(_) | Self::Restore(..))
    }
}

/// What a server said to a [`Primitive`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`Opcode` says what each means")]
pub enum Answer {
    Yes,
    No,
    Token(u64),
    Size(u64),
    Facts(Facts),
    Digest(Digest),
    Dump(Dump),
    /// To `Look`: the key has what `Reserve` put there.
    Placeholder,
    /// To a run of `Look`s: some of the keys exist. Each must be asked about by itself.
    Mixed,
    /// To `Lock`: this memcached has no memory left, and may not evict.
    Full,
    /// An error, in the server's words.
    Refusal(String),
}

/// What a server says of itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// Its clock, in milliseconds since 1970. None from a memcached too full to tell.
    pub clock: Option<u64>,
    /// Whether it copies another server.
    pub is_replica: bool,
    /// What it may evict.
    pub evicts: Evicts,
}

/// What a server may evict to make room.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Evicts {
    /// It refuses writes instead, or has no limit.
    Nothing,
    /// Those that have an expiry, as a lock would.
    ExpiringKeys,
    /// Any, for all that is known.
    #[default]
    AnyKey,
}

/// What is needed to tell whether two copies are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digest {
    /// A hash of the value and its flags or type, however the server lays it out.
    pub hash: u128,
    /// The milliseconds that it has left, if it expires and the server says so.
    pub expiry: Option<u64>,
}

/// A value on its way from one server to another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dump {
    /// Its bytes.
    pub data: Arc<[u8]>,
    /// memcached's flags.
    pub flags: u32,
    /// Its expiry as the protocol takes it. 0 is never.
    pub expiry: u64,
}
