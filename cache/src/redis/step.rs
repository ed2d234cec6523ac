//! One thing for a driver to do on one server.

use std::time::Duration;

use crate::{Action, Protocol, ServerId, wire};

/// A word of a command that is not sent as it was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Word {
    /// The caller's word at this position. The name is word 0.
    Given(u32),
    /// Another, such as a key with its prefix.
    New(Vec<u8>),
}

impl Word {
    pub(super) fn number(number: impl ToString) -> Self {
        Self::New(number.to_string().into())
    }
}

/// What one server gets of one of the caller's commands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Share {
    /// The command's number in its job.
    pub command: u32,
    /// Empty if the command is sent as it was given.
    pub words: Vec<Word>,
}

/// Send `own`, then the shares, and if there are shares, `own` again.
///
/// The replies to `own` are *told* in the report: the strings and numbers in them, in order, with
/// an empty text for nil. An error among them makes the step refused. The replies to the shares
/// stay with the driver, in numbered *slots*.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JobStep {
    /// Where.
    pub server: ServerId,
    /// Whether it only asks if the server can serve. Send `own` on a new connection, and tell
    /// nothing: any answer will do, but that it is loading.
    pub is_probe: bool,
    /// The dispatcher's own commands, as words.
    pub own: Vec<Vec<Vec<u8>>>,
    /// The caller's commands.
    pub shares: Vec<Share>,
    /// The slot of the first share's reply. The others follow it.
    pub first_slot: u32,
    /// Whether the shares go between `MULTI` and `EXEC`, even if there are none.
    pub is_transaction: bool,
    /// Whether it goes on the connection that watches the caller's keys.
    pub is_watched: bool,
    /// Whether to tell the first string or number in the share's reply too, unless that is nil.
    pub peeks: bool,
    /// How long it may block by design, and so needs a connection to itself.
    pub block_time: Duration,
    /// How long to wait before sending.
    pub delay: Duration,
}

impl JobStep {
    /// In place of a `block_time`.
    pub const FOR_EVER: Duration = Duration::MAX;

    /// For any of the router's steps but one that sends parts.
    pub(super) fn of_router(step: &crate::Step) -> Self {
        let own = match step.action {
            Action::Probe => vec![vec![b"PING".into()]],
            Action::Invalidate => {
                let keys = step.keys.iter().map(|key| key.to_vec());
                vec![[b"DEL".into()].into_iter().chain(keys).collect()]
            }
            _ => wire::commands(Protocol::Redis, &step.primitives)
                .into_iter()
                .map(|words| words.into_iter().map(Vec::from).collect())
                .collect(),
        };
        let is_probe = step.action == Action::Probe;
        Self { server: step.server, is_probe, own, delay: step.delay, ..Self::default() }
    }

    /// Whether it only puts the caller's commands on the server's shared connection.
    pub(super) fn is_plain(&self) -> bool {
        self.own.is_empty() && !self.is_watched && !self.peeks && self.block_time.is_zero()
    }
}
