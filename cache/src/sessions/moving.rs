//! A session whose places differ between the path in use and the previous one.
//!
//! A writer takes the locks of both paths, so it keeps out clients that have either, or both the
//! other way round. It then *settles* the session: copies it unchanged to its places, and deletes
//! it from the previous ones. Only then does it change it. So two copies differ only if one is a
//! leftover, and then neither is believed.
//!
//! Every command is on a condition that ends with the lock: on Redis that the lock is still ours,
//! and on memcached that the item has the token that we read. One that comes late does nothing.

use std::time::Duration;

use super::aliases;
use super::commands::{SessionCommand, SessionReply, When};
use super::link::{Detail, Link, Result, SessionCopy, Sight, refused};
use super::lock::{self, Lock, Patience};
use super::placement::Places;
use super::survey::{Survey, Verdict, first_copy, occupied};
use crate::engine::{Fault, join};
use crate::memcached::PLACEHOLDER_FLAGS;
use crate::{Effect, ServerId};

/// A placeholder is filled in the next round trip, or never.
const PLACEHOLDER_SECONDS: u64 = 10;
const LAG: Duration = Duration::from_millis(50);

pub struct MovingSession<'a> {
    pub link: &'a Link,
    pub places: &'a Places,
    pub previous: Places,
}

impl MovingSession<'_> {
    /// Takes all the locks or none, so that clients need agree on no order.
    pub async fn lock(&mut self, patience: &Patience<'_>) -> Result<Vec<Lock>> {
        let link = self.link;
        aliases::unify(link, self.places, &mut self.previous).await?;
        let paths = [self.places, &self.previous];
        let mut wanted = Vec::new();
        for it in paths {
            wanted.extend(it.lock_servers().iter().map(|&server| (server, &it.lock_key)));
        }
        wanted.sort_unstable();
        wanted.dedup();
        loop {
            let tries = wanted.iter().map(|&(server, key)| Lock::try_once(link, server, key));
            let (mut locks, mut is_busy, mut failure) = (Vec::new(), false, None);
            for (&(server, _), tried) in wanted.iter().zip(join(tries).await) {
                match tried {
                    Ok(Some(lock)) => locks.push(lock),
                    Ok(None) => is_busy = true,
                    // Nobody else can have a lock on a server that is dead.
                    Err(_) if !link.is_up(server) && self.can_spare(server) => {}
                    Err(fault) => failure = Some(fault),
                }
            }
            if !is_busy && failure.is_none() {
                return Ok(locks);
            }
            lock::release(link, locks, true).await;
            failure.map_or(Ok(()), Err)?;
            patience.pause(link).await?;
        }
    }

    /// Whether the path in use has a lock on some other server, which is up.
    fn can_spare(&self, dead: ServerId) -> bool {
        self.places.lock_servers().iter().any(|&other| other != dead && self.link.is_up(other))
    }

    pub async fn survey(&self, detail: Detail) -> Survey {
        Survey::new(self.link, self.places, &self.previous, detail).await
    }

    /// PHP's `memcache` frees its lock while its write to a later copy is still on the way.
    pub async fn survey_under_lock(&self, detail: Detail) -> Survey {
        let survey = self.survey(detail).await;
        if !matches!(survey.verdict(), Ok(Verdict::Conflict)) {
            return survey;
        }
        self.link.port.sleep(LAG).await;
        self.survey(detail).await
    }

    /// Leaves the session in its places alone, with the time that it has left. Gives what each of
    /// those has then.
    pub async fn settle(
        &self,
        locks: &[Lock],
        survey: &Survey,
        found: &SessionCopy,
    ) -> Result<Vec<(ServerId, Result<Sight>)>> {
        let link = self.link;
        let mut own = survey.own.clone();
        if !survey.is_settled(found) {
            // A copy that is there already is written too. That ends its token, and with it any
            // delete that is still on its way from a client that was moving it the other way.
            let puts = own.iter().map(|(server, sight)| self.put(locks, *server, sight, found));
            own =
                self.places.copies.iter().copied().zip(join(Vec::from_iter(puts)).await).collect();
        }
        for (server, sight) in &own {
            if let Some(fault) = sight.as_ref().err().filter(|_| link.is_up(*server)) {
                return Err(fault.clone());
            }
        }
        first_copy(&own)?;
        self.delete(locks, &self.previous, survey.remains()).await?;
        // A single copy is never in two places, so its server has nothing to lose.
        for (server, _) in survey.faults().filter(|_| self.previous.copies.len() > 1) {
            link.port.hint(server, &self.previous.key);
        }
        Ok(own)
    }

    /// Empties every place, for a session that is about to be written anew.
    pub async fn clear(&self, locks: &[Lock], survey: &Survey) -> Result<()> {
        self.delete(locks, self.places, occupied(&survey.own)).await?;
        self.delete(locks, &self.previous, survey.remains()).await
    }

    /// Stores the copy, and reads it back.
    async fn put(
        &self,
        locks: &[Lock],
        server: ServerId,
        sight: &Result<Sight>,
        found: &SessionCopy,
    ) -> Result<Sight> {
        let (link, key, mut sight) = (self.link, &self.places.key[..], sight.clone()?);
        let store_and_read = async |store| {
            let commands = [store, SessionCommand::Gets(key)];
            let mut replies = link.send_all(server, Effect::Update, key, &commands).await;
            let is_stored = replies.remove(0)? == SessionReply::Yes;
            let sight = link.sight(server, key, Detail::Value, replies).await?;
            if is_stored { Ok(sight) } else { Err(overtaken()) }
        };
        // A late `add` would bring back a session that was destroyed meanwhile.
        if matches!(sight, Sight::Nothing) && !link.is_redis() {
            let (flags, expiry, when) = (PLACEHOLDER_FLAGS, PLACEHOLDER_SECONDS, When::Absent);
            sight = store_and_read(SessionCommand::Store { key, data: b"", flags, expiry, when })
                .await?;
        }
        let (data, flags) = (&found.stored.data[..], found.stored.flags);
        let expiry = link.expiry(found.left.unwrap_or(link.lifetime()));
        let when = self.condition(locks, (server, self.places), &sight)?;
        match store_and_read(SessionCommand::Store { key, data, flags, expiry, when }).await? {
            Sight::Copy(copy) if copy.stored == found.stored => {
                Ok(Sight::Copy(SessionCopy { left: found.left, ..copy }))
            }
            _ => Err(refused(format!("{} did not keep the session", link.port.name(server)))),
        }
    }

    pub async fn delete(
        &self,
        locks: &[Lock],
        places: &Places,
        seen: Vec<(ServerId, &Sight)>,
    ) -> Result<()> {
        let delete = async |(server, sight)| {
            let when = self.condition(locks, (server, places), sight)?;
            let (link, key) = (self.link, &places.key[..]);
            let commands = [SessionCommand::Delete(key, when), SessionCommand::Get(key)];
            // It may have expired, which is as good.
            match link.send_all(server, Effect::Update, key, &commands).await.remove(1)? {
                SessionReply::No => Ok(()),
                _ => Err(overtaken()),
            }
        };
        join(Vec::from_iter(seen.into_iter().map(delete))).await.into_iter().collect()
    }

    fn condition<'l>(
        &self,
        locks: &'l [Lock],
        (server, places): (ServerId, &Places),
        sight: &Sight,
    ) -> Result<When<'l>> {
        if !locks.iter().all(|lock| lock.is_sure(self.link)) {
            return Err(overtaken());
        }
        if self.link.is_redis() {
            let lock = locks.iter().find(|lock| lock.is_at(server, &places.lock_key));
            return lock.map(Lock::is_ours).ok_or_else(overtaken);
        }
        Ok(match *sight {
            Sight::Placeholder(token @ 1..)
            | Sight::Copy(SessionCopy { token: token @ 1.., .. }) => When::Token(token),
            // The server was started with no tokens.
            _ => When::Always,
        })
    }
}

pub fn conflict() -> Fault {
    refused(
        "the session differs between the path in use and the previous one, so one copy is a \
         leftover. Run `anyring migrate --prepare` before a change, or destroy the session",
    )
}

fn overtaken() -> Fault {
    refused("the session was not moved: it changed meanwhile, or its lock expired")
}
