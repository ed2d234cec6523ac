//! PHP's session locks.

use std::time::Duration;

use super::commands::{SessionCommand, SessionReply, When};
use super::handler::{Locking, Method};
use super::lifetime::memcached_expiry;
use super::link::{Link, Result};
use crate::engine::{Fault, join};
use crate::{Effect, Reason, ServerId};

/// The flags of an integer under PHP's `memcache`.
const COUNTER_FLAGS: u32 = 0x300;
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(64);

/// A lock that we hold.
pub struct Lock {
    pub server: ServerId,
    key: Vec<u8>,
    method: Method,
    /// What the key holds.
    value: String,
    /// From this time on the server may have let it expire.
    sure_until: Duration,
}

impl Lock {
    /// Tries once. The reads follow in the same round trip, and their replies come with the lock.
    /// `key` is the session's.
    pub async fn try_with(
        link: &Link,
        (server, lock_key): (ServerId, &[u8]),
        key: &[u8],
        reads: &[SessionCommand<'_>],
    ) -> Result<Option<(Self, Vec<Result<SessionReply>>)>> {
        let (Locking { method, lifetime, .. }, now) =
            (link.site().handler.locking, link.port.now());
        // memcached's clock ticks once a second, so a key may go up to a second early.
        let (value, expiry, sure) = match method {
            Method::Token => (format!("anyring|{:x}", link.random()), lifetime.into(), lifetime),
            Method::Add | Method::Counter => {
                ("1".into(), memcached_expiry(lifetime.max(2).into(), now), lifetime.max(2) - 1)
            }
        };
        let data = value.as_bytes();
        let add = |flags, when| SessionCommand::Store { key: lock_key, data, flags, expiry, when };
        let send = async |mut commands: Vec<SessionCommand<'_>>| {
            let own = commands.len();
            commands.extend(reads);
            let mut replies = link.send_all(server, Effect::Update, key, &commands).await;
            let read = replies.split_off(own);
            (replies.into_iter().collect::<Result<Vec<_>>>(), read)
        };
        let (mut replies, mut read) = match method {
            Method::Counter => {
                send(vec![SessionCommand::Increment(lock_key), add(COUNTER_FLAGS, When::Absent)])
                    .await
            }
            Method::Add | Method::Token => send(vec![add(0, When::Absent)]).await,
        };
        // A full server is the very one that sessions must be able to leave.
        if replies.as_ref().is_err_and(|fault| fault.message.contains(": OOM ")) {
            (replies, read) = send(vec![add(0, When::AbsentEvenIfFull)]).await;
        }
        let is_won = match replies?[..] {
            [.., SessionReply::Yes] => true,
            // A counter that PHP left at 0 may be about to expire.
            [SessionReply::Number(1), _] => {
                let touch = SessionCommand::Touch { key: lock_key, expiry };
                link.send(server, Effect::Update, lock_key, touch).await? == SessionReply::Yes
            }
            _ => false,
        };
        let sure_until = now + Duration::from_secs(sure.into());
        Ok(is_won.then(|| (Self { server, key: lock_key.into(), method, value, sure_until }, read)))
    }

    /// The same with no reads.
    pub async fn try_once(link: &Link, server: ServerId, key: &[u8]) -> Result<Option<Self>> {
        Ok(Self::try_with(link, (server, key), key, &[]).await?.map(|(lock, _)| lock))
    }

    pub fn is_at(&self, server: ServerId, key: &[u8]) -> bool {
        self.server == server && self.key == key
    }

    pub fn is_sure(&self, link: &Link) -> bool {
        link.port.now() < self.sure_until
    }

    /// Under `redis`, the condition that it is still ours.
    pub fn is_ours(&self) -> When<'_> {
        When::Holding(&self.key, self.value.as_bytes())
    }

    /// The command that frees it. There is none for a lock that may by now be another's.
    pub fn unlocking(&self, link: &Link) -> Option<SessionCommand<'_>> {
        match self.method {
            Method::Token => Some(SessionCommand::Delete(&self.key, self.is_ours())),
            // To PHP's `memcache`, no counter is as good as 0.
            _ => self.is_sure(link).then_some(SessionCommand::Delete(&self.key, When::Always)),
        }
    }

    /// Follows up what came of that command. Redis may let this user run no script.
    pub async fn unlocked(&self, link: &Link, reply: Result<SessionReply>) {
        let send = |effect, command| link.send(self.server, effect, &self.key, command);
        if self.method == Method::Token
            && reply.is_err()
            && self.is_sure(link)
            && let Ok(SessionReply::Item(item, _)) =
                send(Effect::Read, SessionCommand::Get(&self.key)).await
            && item.data == self.value.as_bytes()
        {
            let _ = send(Effect::Update, SessionCommand::Delete(&self.key, When::Always)).await;
        }
    }

    async fn release(self, link: &Link, is_awaited: bool) {
        let command = match self.unlocking(link) {
            None => return,
            Some(SessionCommand::Delete(key, When::Always)) if !is_awaited => {
                SessionCommand::Discard(key)
            }
            Some(command) => command,
        };
        self.unlocked(link, link.send(self.server, Effect::Update, &self.key, command).await).await;
    }
}

/// A lock that cannot be freed is left to expire. Unless `is_awaited`, memcached's reply is not.
pub async fn release(link: &Link, locks: Vec<Lock>, is_awaited: bool) {
    join(locks.into_iter().map(|lock| lock.release(link, is_awaited))).await;
}

/// A wait for a lock that another holds.
pub struct Patience<'a> {
    start: Duration,
    is_wanted: &'a (dyn Fn() -> bool + Sync),
}

impl<'a> Patience<'a> {
    pub fn new(link: &Link, is_wanted: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self { start: link.port.now(), is_wanted }
    }

    /// Sleeps before another try. The pauses grow, and vary, since waiters that keep in step would
    /// collide each time.
    pub async fn pause(&self, link: &Link) -> Result<()> {
        let waited = link.port.now().saturating_sub(self.start);
        if waited < link.site().handler.locking.patience {
            let pause = (waited / 8).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            link.port.sleep(pause / 2 + pause * (link.random() % 64) as u32 / 128).await;
            if (self.is_wanted)() {
                return Ok(());
            }
        }
        let why =
            format!("another request holds the session's lock, and has for over {waited:.1?}");
        Err(Fault::new(Reason::Busy, why))
    }
}
