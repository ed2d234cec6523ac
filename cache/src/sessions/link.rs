//! Sends a request's commands to a site's servers, and reads copies of sessions.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::commands::{SessionCommand, SessionReply};
use super::lifetime::{Lifetime, memcached_expiry};
use super::site::{Site, Whereabouts};
use crate::engine::{Batch, CauseKind, Fault, Port};
use crate::metrics::Counts;
use crate::values::Stored;
use crate::{Effect, Protocol, Reason, ServerId};

/// How long to believe that a server cannot say how long is left. It may only have been restarting.
const SILENCE_KEPT: Duration = Duration::from_secs(60);

/// A fault's words never hold a session's id, which is a secret.
pub type Result<T> = std::result::Result<T, Fault>;

/// What all of a site's requests share.
pub struct SiteState {
    pub site: Site,
    findings: Mutex<Findings>,
}

/// What requests have found out about the servers. Each counts until the time beside it.
#[derive(Default)]
pub struct Findings {
    tells_time_left: BTreeMap<ServerId, (bool, Duration)>,
    pub are_one: BTreeMap<[ServerId; 2], (bool, Duration)>,
}

impl SiteState {
    pub fn new(site: Site) -> Self {
        Self { site, findings: Mutex::default() }
    }
}

/// One copy of a session.
#[derive(Clone)]
pub struct SessionCopy {
    pub server: ServerId,
    pub stored: Stored,
    /// memcached's, if it was asked for and the server has them. Otherwise 0.
    pub token: u64,
    /// If it was asked for. memcached before 1.6 cannot say, and nor can some proxies.
    pub left: Option<Lifetime>,
}

/// What a server has under a session's key.
#[derive(Clone)]
pub enum Sight {
    Nothing,
    /// With its token.
    Placeholder(u64),
    Copy(SessionCopy),
}

impl Sight {
    pub fn copy(&self) -> Option<&SessionCopy> {
        if let Self::Copy(found) = self { Some(found) } else { None }
    }
}

/// How much to read.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Detail {
    Value,
    AndTimeLeft,
    AndToken,
}

pub struct Link {
    pub shared: Arc<SiteState>,
    pub port: Port,
}

impl Link {
    pub fn site(&self) -> &Site {
        &self.shared.site
    }

    pub fn is_redis(&self) -> bool {
        self.site().handler.protocol == Protocol::Redis
    }

    pub fn is_up(&self, server: ServerId) -> bool {
        self.port.router().health(server).is_some_and(|health| health.up)
    }

    /// `None` for an id that names no session.
    pub fn whereabouts(&self, id: &[u8]) -> Option<Whereabouts> {
        self.site().whereabouts(id, |server| !self.is_up(server))
    }

    /// The clock keeps apart processes that were forked with the same hash keys.
    pub fn random(&self) -> u64 {
        RandomState::new().hash_one(self.port.now())
    }

    pub fn findings(&self) -> MutexGuard<'_, Findings> {
        self.shared.findings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The site's lifetime, or as much of it as its servers can be told.
    pub fn lifetime(&self) -> Lifetime {
        let lifetime = self.site().handler.lifetime;
        if self.is_redis() { lifetime } else { lifetime.within_memcached(self.port.now()) }
    }

    pub fn expiry(&self, lifetime: Lifetime) -> u64 {
        let seconds = lifetime.seconds();
        if self.is_redis() { seconds } else { memcached_expiry(seconds, self.port.now()) }
    }

    /// Sends commands together, once the server has missed no change to `key`. Gives what came of each.
    pub async fn send_all(
        &self,
        server: ServerId,
        effect: Effect,
        key: &[u8],
        commands: &[SessionCommand<'_>],
    ) -> Vec<Result<SessionReply>> {
        let send = async {
            self.port.deliver(server, key).await?;
            self.port.send(server, effect, self.batches(commands)?).await
        };
        match send.await {
            Ok(batches) => self.replies(server, commands, &batches),
            Err(fault) => {
                // A proxy may have taken its place.
                self.findings().tells_time_left.remove(&server);
                vec![Err(fault); commands.len()]
            }
        }
    }

    pub async fn send(
        &self,
        server: ServerId,
        effect: Effect,
        key: &[u8],
        command: SessionCommand<'_>,
    ) -> Result<SessionReply> {
        self.send_all(server, effect, key, &[command]).await.remove(0)
    }

    /// Sends commands with no regard to the server's health or hints.
    pub async fn exchange(
        &self,
        server: ServerId,
        commands: &[SessionCommand<'_>],
    ) -> Result<Vec<Result<SessionReply>>> {
        let batches = self.port.exchange(server, self.batches(commands)?).await?;
        Ok(self.replies(server, commands, &batches))
    }

    pub async fn look(&self, server: ServerId, key: &[u8], detail: Detail) -> Result<Sight> {
        let reads = self.reads(server, key, detail);
        let replies = self.send_all(server, Effect::Read, key, &reads).await;
        self.sight(server, key, detail, replies).await
    }

    /// The commands of a look, for a caller who sends them behind others.
    pub fn reads<'k>(
        &self,
        server: ServerId,
        key: &'k [u8],
        detail: Detail,
    ) -> Vec<SessionCommand<'k>> {
        let get = if detail == Detail::AndToken {
            SessionCommand::Gets(key)
        } else {
            SessionCommand::Get(key)
        };
        match detail > Detail::Value && self.tells_time_left(server) == Some(true) {
            true => vec![get, SessionCommand::TimeLeft(key)],
            false => vec![get],
        }
    }

    /// What the replies to [`Self::reads`] show.
    pub async fn sight(
        &self,
        server: ServerId,
        key: &[u8],
        detail: Detail,
        replies: Vec<Result<SessionReply>>,
    ) -> Result<Sight> {
        let mut replies = replies.into_iter();
        let reply = replies.next().transpose()?;
        self.count_read(server, key, reply.as_ref());
        let (stored, token) = match reply {
            Some(SessionReply::Item(stored, token)) => (stored, token),
            Some(SessionReply::Placeholder(token)) => return Ok(Sight::Placeholder(token)),
            _ => return Ok(Sight::Nothing),
        };
        let left = match replies.next() {
            None if detail > Detail::Value => self.inquire(server, key).await,
            reply => reply.and_then(Result::ok),
        };
        let left = match left {
            Some(SessionReply::Number(seconds)) => Some(Lifetime::from_seconds(seconds)),
            _ => None,
        };
        Ok(Sight::Copy(SessionCopy { server, stored, token, left }))
    }

    fn count_read(&self, server: ServerId, key: &[u8], reply: Option<&SessionReply>) {
        let mut counts = Counts::default();
        if let Some(SessionReply::Item(stored, _)) = reply {
            let is_left_behind = self.site().previous_servers().contains(&server)
                && self
                    .site()
                    .belonging(server, key)
                    .is_some_and(|it| it.is_in_previous_place && !it.is_in_place);
            (counts.hits, counts.previous_hits) = (1, is_left_behind.into());
            counts.received_bytes = stored.data.len() as u64;
        } else {
            counts.misses = 1;
        }
        self.port.router().count_more(server, counts);
    }

    /// Asks how long is left, of a server that may not know the command. A proxy then hangs up,
    /// and is none the less healthy.
    async fn inquire(&self, server: ServerId, key: &[u8]) -> Option<SessionReply> {
        let command = [SessionCommand::TimeLeft(key)];
        match self.tells_time_left(server) {
            Some(true) => return self.exchange(server, &command).await.ok()?.remove(0).ok(),
            None if self.port.protocol(server) != Protocol::MemcachedBinary => {}
            _ => return None,
        }
        let reply = match self.port.inquire(server, self.batches(&command).ok()?).await {
            Ok(batches) => self.replies(server, &command, &batches).remove(0).ok(),
            Err(fault) if fault.cause.as_ref()?.kind == CauseKind::Shortage => return None,
            Err(_) => None,
        };
        let until = if reply.is_some() { Duration::MAX } else { self.port.now() + SILENCE_KEPT };
        self.findings().tells_time_left.insert(server, (reply.is_some(), until));
        reply
    }

    fn tells_time_left(&self, server: ServerId) -> Option<bool> {
        if self.is_redis() {
            return Some(true);
        }
        let (tells, until) = self.findings().tells_time_left.get(&server).copied()?;
        (self.port.now() < until).then_some(tells)
    }

    fn batches(&self, commands: &[SessionCommand<'_>]) -> Result<Vec<Batch>> {
        let spell =
            if self.is_redis() { SessionCommand::for_redis } else { SessionCommand::for_memcached };
        Ok(commands.iter().copied().map(spell).collect::<anyring_core::Result<_>>()?)
    }

    fn replies(
        &self,
        server: ServerId,
        commands: &[SessionCommand<'_>],
        batches: &[Batch],
    ) -> Vec<Result<SessionReply>> {
        let refusal =
            |why| refused(format!("{} refused the command: {why}", self.port.name(server)));
        let read = |(command, batch): (&SessionCommand, &Batch)| command.read(batch.reply(0));
        commands.iter().zip(batches).map(read).map(|reply| reply.map_err(refusal)).collect()
    }
}

pub fn refused(why: impl Into<String>) -> Fault {
    Fault::new(Reason::Refused, why)
}
