//! What a cache client decides. This crate does no I/O and reads no clock.
//!
//! A client asks a [`Router`] what to send where, does the networking, and says what came of it.
//!
//! ```
//! use std::time::Duration;
//!
//! use anyring_cache::{Action, Call, Effect, Outcome, Router, Settings};
//! use anyring_core::Ring;
//!
//! let ring = Ring::new(["127.0.0.1:11211", "127.0.0.1:11212"], "php-memcache")?;
//! let router = Router::new(&ring, Settings::default())?;
//!
//! let mut call = Call::new(&router, false);
//! call.add(Effect::Overwrite, [&b"two words"[..]])?;
//! while let Some(step) = call.next(Duration::ZERO) {
//!     assert_eq!((step.action, &*step.keys[0]), (Action::Send, &b"two_words"[..]));
//!     call.report(step.server, Outcome::Done, Duration::ZERO);
//! }
//! assert_eq!(call.failure(0), None);
//! # Ok::<(), anyring_core::Error>(())
//! ```

mod address;
pub mod discovery;
mod endpoint;
pub mod engine;
mod keys;
pub mod memcached;
pub mod metrics;
pub mod php;
pub mod redis;
mod router;
pub mod sessions;
mod settings;
pub mod values;
pub mod wire;

pub use address::Address;
pub use endpoint::RedisEndpoint;
pub use router::{
    Action, Answer, Call, Dialect, Digest, Dump, Effect, Event, Evicts, Facts, Failure, Fence,
    Found, Health, OWN_PREFIX, Objection, Opcode, Outcome, Primitive, Purpose, Reason, Router,
    ServerId, Side, Step, StoredKey, lock_key,
};
pub use settings::{Protocol, Settings};
