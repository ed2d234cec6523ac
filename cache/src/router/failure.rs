//! Why a part of a call was not done, in words for the user.

use anyring_core::hide_password;

use super::names::ServerId;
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
    /// The step was [refused](crate::Outcome::Refused), and has the cause. Or the command was held
    /// back, since it could have destroyed data or given an old value.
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
    /// Why the router itself [refused](Reason::Refused), if it did.
    pub objection: Option<Objection>,
    /// A second server, where two are concerned.
    pub(super) other: Option<ServerId>,
}

/// Why a key that is between two rings was left as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objection {
    /// Its two servers hold different values, and nothing says which is current.
    Conflict,
    /// The server is a replica, so what is on it proves nothing.
    Replica,
    /// The server has no memory for a lock or a copy.
    Full,
    /// This memcached gives no CAS tokens, without which a copy could arrive late.
    NoTokens,
    /// It was to be prepared for a change that has begun.
    Begun,
}

impl Failure {
    pub(super) const UNFINISHED: Self =
        Self { reason: Reason::Unfinished, server: None, objection: None, other: None };

    pub(super) fn at(server: ServerId, reason: Reason) -> Self {
        Self { reason, server: Some(server), ..Self::UNFINISHED }
    }

    pub(super) fn objecting(server: ServerId, objection: Objection) -> Self {
        Self { objection: Some(objection), ..Self::at(server, Reason::Refused) }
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
        Failure { reason, server, ..Failure::UNFINISHED }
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
            Reason::Refused => match failure.objection {
                None => format!("{server} refused the command"),
                Some(Objection::Conflict) => format!(
                    "the key is in conflict: {server} and {} hold different values, and nothing \
                     says which is current. Overwrite it, or see `anyring migrate --keep`",
                    name(failure.other)
                ),
                Some(Objection::Replica) => format!(
                    "{server} is a replica, so no key can move to or from it. Make it a server of \
                     its own, with REPLICAOF NO ONE, and run `anyring migrate --prepare`"
                ),
                Some(Objection::Full) => format!("{server} is out of memory"),
                Some(Objection::NoTokens) => {
                    format!("{server} has no CAS tokens: start it without -C")
                }
                Some(Objection::Begun) => {
                    format!("a client has begun to use the new ring on {server}")
                }
            },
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
