//! Why a part of a call was not done, in words for the user.

use anyring_core::hide_password;

use super::ServerId;
use super::state::State;

/// Why a part of a call was not done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// Its server is down, and no other stands in. A read may count as a miss.
    Down,
    /// No server is up at all.
    AllDown,
    /// Its server is not down, but could not be reached. The last step there has the cause.
    Unreachable,
    /// The step was [refused](super::Outcome::Refused), and has the cause.
    Refused,
    /// It must run once, and may have.
    Unknown,
    /// It would have left a stale copy that there is no room to remember.
    HintsFull,
    /// Its keys must share a server, and do not. Nothing more was sent.
    Spans,
    /// Its key is between two rings, and could not be locked in time. Nothing was sent.
    Busy,
    /// The call is not over.
    Unfinished,
}

/// A part of a call that was not done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    /// Why not.
    pub reason: Reason,
    /// The server that it concerns, if there is one.
    pub server: Option<ServerId>,
    /// Under [`Reason::Spans`], a second server.
    pub(super) other: Option<ServerId>,
}

impl Failure {
    pub(super) const UNFINISHED: Self =
        Self { reason: Reason::Unfinished, server: None, other: None };

    pub(super) fn at(server: ServerId, reason: Reason) -> Self {
        Self { reason, server: Some(server), other: None }
    }
}

impl State {
    /// For a key that has no server, whose home is `server`.
    pub fn unavailable(&self, server: Option<ServerId>) -> Failure {
        let is_up = |id| self.servers.get(&id).is_some_and(|server| server.is_up());
        let reason = match server {
            Some(id) if is_up(id) => Reason::Unreachable,
            _ if self.servers.values().any(|s| s.is_member && s.is_up()) => Reason::Down,
            _ => Reason::AllDown,
        };
        Failure { reason, server, other: None }
    }

    pub fn describe(&self, failure: Failure) -> String {
        let name = |id: Option<ServerId>| match id.and_then(|id| self.servers.get(&id)) {
            Some(server) => hide_password(&server.name).into_owned(),
            None => "the key's server".into(),
        };
        let server = name(failure.server);
        match failure.reason {
            Reason::Down => format!("{server} is down, so its keys are not available"),
            Reason::AllDown => format!("All servers seem to be down: {server} is not available"),
            Reason::Unreachable => format!("{server} is not available"),
            Reason::Unfinished => "the call was not run to its end".into(),
            Reason::Busy => format!(
                "the key is between two rings, and its lock on {server} could not be had in time. \
                 The command was not sent"
            ),
            Reason::Refused => format!("{server} refused the command"),
            Reason::Unknown => format!(
                "the connection to {server} broke before the reply. The outcome is \
                 unknown: the command may have run, and was not sent again"
            ),
            Reason::HintsFull => format!(
                "the write was not sent: the hints for {server} are full, at {} keys that it must \
                 delete later. Bring the down server back, or remove it with `set_servers`",
                self.settings.max_hints()
            ),
            Reason::Spans => format!(
                "spans the nodes {server} and {}: give its keys the same hash tag{}",
                name(failure.other),
                if self.homes.keys.has_tags(self.ring()) {
                    ""
                } else {
                    ", and pass hash_tag=\"{}\""
                }
            ),
        }
    }
}
