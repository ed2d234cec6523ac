//! What a call asks of its driver, and what the driver tells it.

use std::time::Duration;

use super::names::{ServerId, StoredKey};
use super::primitive::Primitive;

/// What a step asks of the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Send the step's parts, once, and wait for the reply.
    Send,
    /// Delete the step's keys, and wait for the reply.
    Invalidate,
    /// Find out whether the server gives any answer on a new connection.
    Probe,
    /// Wait for the step's delay, carry out its primitives, and give the [answers](crate::Call::answer).
    /// Only a router with a previous ring asks this.
    Exchange,
}

/// What came of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The server answered.
    Done,
    /// It failed for a reason that says nothing of the server's health: an error reply, a bad
    /// argument, or a lack of file descriptors.
    Refused,
    /// There was no connection, so nothing was sent.
    Unsent,
    /// It was sent, wholly or in part, and the connection broke, timed out or gave garbage.
    Lost,
}

/// One thing to do on one server.
#[derive(Clone, Debug)]
pub struct Step {
    /// What to do.
    pub action: Action,
    /// Where.
    pub server: ServerId,
    /// The parts to send, by number and in order.
    pub parts: Vec<u32>,
    /// The stored keys of those parts, or the keys to delete.
    pub keys: Vec<StoredKey>,
    /// Whether a part that finds no value may be sent on to another server. If so, tell of each
    /// [miss](crate::Call::missed), and let a part's later reply take the place of its earlier one.
    pub is_tentative: bool,
    /// What to exchange.
    pub primitives: Vec<Primitive>,
    /// How long to wait before that.
    pub delay: Duration,
}

impl Step {
    /// A step with nothing in it.
    pub fn new(action: Action, server: ServerId) -> Self {
        let (parts, keys, is_tentative, primitives, delay) = Default::default();
        Self { action, server, parts, keys, is_tentative, primitives, delay }
    }
}
