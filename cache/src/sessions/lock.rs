//! PHP's session locks.

use std::time::Duration;

use super::call::{Event, Failure, Outcome};
use super::lifetime::memcached_expiry;
use super::link::Link;
use super::wire::{Command, Reply, When};
use crate::Effect;

/// The flags of an integer under PHP's `memcache`.
const COUNTER_FLAGS: u32 = 0x300;

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// `memcached`: whoever adds the key has the lock, and deletes it.
    Add,
    /// `memcache`: whoever adds the counter or brings it to 1 has the lock. PHP then sets it to 0.
    Counter,
    /// `redis`: as `Add`, with a value that shows whose it is.
    Token,
}

#[derive(Clone, Copy)]
pub struct Locking {
    pub method: Method,
    /// In seconds.
    pub lifetime: u32,
    /// How long to wait for another holder.
    pub patience: Duration,
}

/// A lock that we hold.
pub struct Lock<'a> {
    link: Link<'a>,
    key: Vec<u8>,
    method: Method,
    /// What the key holds.
    value: String,
    expiry: u64,
    /// From this time on the server may have let it expire.
    sure_until: Duration,
}

impl Locking {
    pub async fn acquire<'a>(self, link: Link<'a>, key: &[u8]) -> Outcome<Lock<'a>> {
        let (driver, method) = (link.driver, self.method);
        // memcached's clock ticks once a second, so a key may go up to a second early.
        let (seconds, sure) = match method {
            Method::Token => (self.lifetime, self.lifetime),
            Method::Add | Method::Counter => (self.lifetime.max(2), self.lifetime.max(2) - 1),
        };
        let (value, expiry) = match method {
            Method::Token => (format!("anyring|{:x}", driver.random()), seconds.into()),
            Method::Add | Method::Counter => {
                ("1".into(), memcached_expiry(seconds.into(), driver.unix_time))
            }
        };
        let start = driver.now();
        let mut lock = Lock { link, key: key.into(), method, value, expiry, sure_until: start };
        loop {
            lock.sure_until = driver.now() + Duration::from_secs(sure.into());
            if lock.try_once().await? {
                return Ok(lock);
            }
            let waited = driver.now().saturating_sub(start);
            if waited >= self.patience || driver.pause(start).await == Event::Cancel {
                return Err(Failure::Locked(format!(
                    "another request holds the session's lock, and has for over {waited:.1?}"
                )));
            }
        }
    }
}

impl Lock<'_> {
    pub fn is_sure(&self) -> bool {
        self.link.driver.now() < self.sure_until
    }

    /// If that fails the lock is left to expire. So is one that may by now be another's.
    pub async fn release(self) {
        let (key, data) = (&self.key[..], self.value.as_bytes());
        let send = |command| self.link.send(Effect::Update, key, [command]);
        if self.method == Method::Token && send(Command::DeleteIf { key, data }).await.is_ok() {
            return;
        }
        // Redis may let this user run no script. To PHP's `memcache`, no counter is as good as 0.
        if self.is_sure() && (self.method != Method::Token || self.is_held().await) {
            let _ = send(Command::Delete(key)).await;
        }
    }

    async fn is_held(&self) -> bool {
        let found = self.link.send(Effect::Read, &self.key, [Command::Get(&self.key)]).await;
        matches!(found, Ok([Reply::Item(item)]) if item.data == self.value.as_bytes())
    }

    async fn try_once(&self) -> Outcome<bool> {
        let (key, data, expiry) = (&self.key[..], self.value.as_bytes(), self.expiry);
        let add = |flags| Command::Store { key, data, flags, expiry, when: When::Absent };
        if self.method != Method::Counter {
            return Ok(self.link.send(Effect::Update, &self.key, [add(0)]).await? == [Reply::Yes]);
        }
        let commands = [Command::Increment(key), add(COUNTER_FLAGS)];
        match self.link.send(Effect::Update, &self.key, commands).await? {
            [_, Reply::Yes] => Ok(true),
            // A counter that PHP left at 0 may be about to expire.
            [Reply::Number(1), _] => {
                let touch = Command::Touch { key, expiry };
                Ok(self.link.send(Effect::Update, &self.key, [touch]).await? == [Reply::Yes])
            }
            _ => Ok(false),
        }
    }
}
