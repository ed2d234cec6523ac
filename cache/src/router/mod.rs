//! Where each call of a client goes, while servers die, return, join and leave.
//!
//! A [`Router`] is shared by all of a client's threads. Each request is a [`Call`], which says
//! what to send where, and is told what came of it. The rules:
//!
//! - A server is *down* once a call to it has failed and so has a *probe* on a new connection.
//! - A write outdates its key in every other place where a copy may lie. Each such place gets a
//!   *hint*: a note to delete the key there, at once if that server is up, and else before it is
//!   asked for the key again.
//! - A command that must run once is sent again only if it never left.
//! - With a *previous* ring, a *handover* looks for a key in both its places. A write takes a lock,
//!   and leaves the value in one of them.
//!
//! Every `now` is the time since any fixed moment, by a clock that never runs back.

// Each uses only those above it.
mod names;
mod passwords;
mod primitive;
mod server;
mod state;

mod copies;
mod failure;
mod health;
mod parts;
mod shared;
mod step;

mod counting;
mod direct;
mod handover;
mod queue;

mod call;

pub use call::Call;
pub(crate) use direct::NO_SERVER;
pub use failure::{Failure, Objection, Reason};
pub use handover::{Purpose, Side};
pub use names::{Found, OWN_PREFIX, ServerId, StoredKey, lock_key};
pub use parts::Effect;
pub use primitive::{Answer, Dialect, Digest, Dump, Evicts, Facts, Fence, Opcode, Primitive};
pub use server::{Event, Health};
pub use shared::Router;
pub use step::{Action, Outcome, Step};
