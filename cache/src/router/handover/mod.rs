//! Keeps a key safe while it has two places: *new*, under the ring in use, and *old*, under the
//! previous one. Clients that have the rings the other way round, and `anyring migrate`, run at
//! the same time, so to a client neither place is the better.
//!
//! | The contract | Is kept by |
//! |---|---|
//! | The only current copy is never deleted | `acquaintance`, which proves that the places are two servers and that neither is a replica, and `copying`, which deletes only what it has seen arrive |
//! | A leftover never beats the current value | `round`, which always looks in both places and compares two copies, and `copying`, which sets one of them aside before a cache drops both |
//! | A late command does nothing | `locks`: each change has a fence, and a lock is given up only if all that was sent under it has been answered |
//!
//! `request` is what a client does with these, and `migration` what the command does. Both are
//! `async fn`s with no runtime: they wait only for the call, which polls them through `channel`.

mod acquaintance;
mod channel;
mod copying;
mod locks;
mod migration;
mod moving;
mod request;
mod round;

use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use channel::Channel;
pub(super) use channel::{Ask, AskResult, Summary};
pub use migration::Purpose;
pub use moving::Side;
pub(super) use request::{MovingRequest, RequestPart};

use super::names::{ServerId, StoredKey};
use super::shared::Router;

pub(super) enum Polled {
    Asks(Ask),
    Over(Summary),
}

/// If it is dropped before its end, its locks are left to expire.
pub(super) struct Handover {
    channel: Channel,
    work: Pin<Box<dyn Future<Output = Summary> + Send + Sync>>,
}

impl Handover {
    pub fn request(router: &Router, request: MovingRequest) -> Self {
        let channel = Channel::new(router, false);
        Self { work: Box::pin(request.serve(channel.clone())), channel }
    }

    pub fn migration(router: &Router, purpose: Purpose, keys: Vec<StoredKey>) -> Self {
        let channel = Channel::new(router, true);
        Self { work: Box::pin(migration::migrate(channel.clone(), purpose, keys)), channel }
    }

    pub fn introduction(router: &Router, servers: Vec<ServerId>) -> Self {
        let channel = Channel::new(router, true);
        Self { work: Box::pin(migration::introduce(channel.clone(), servers)), channel }
    }

    /// Whether its locks are too old for what it asked last, which must then not begin.
    pub fn is_overdue(&self, now: Duration) -> bool {
        self.channel.deadline().is_some_and(|deadline| now > deadline)
    }

    /// Takes what came of what it asked last. The router's state must not be locked meanwhile.
    pub fn resume(&mut self, result: AskResult, now: Duration) -> Polled {
        self.channel.deliver(result, now);
        match self.work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Pending => Polled::Asks(self.channel.take_ask()),
            Poll::Ready(summary) => Polled::Over(summary),
        }
    }
}
