//! Finding, locking, changing and renewing one session: the parts that requests are made of.
//!
//! A session is read from the first of its copies that is there. A change goes to every copy before
//! the lock is freed. A server that misses it gets a hint, and its copy is restored later.

use super::commands::{SessionCommand, SessionReply, When};
use super::frameworks;
use super::lifetime::Lifetime;
use super::link::{Detail, Link, Result, SessionCopy, Sight, refused};
use super::lock::{self, Lock, Patience};
use super::moving::{self, MovingSession};
use super::placement::Places;
use super::site::Whereabouts;
use super::survey::Verdict;
use crate::engine::join;
use crate::values::Stored;
use crate::{Effect, Reason, ServerId};

/// A session that has been looked for.
pub struct Opened {
    pub id: Vec<u8>,
    pub at: Whereabouts,
    pub locks: Vec<Lock>,
    /// The copy that was read. Of a moving session that is locked, every copy.
    pub copies: Vec<SessionCopy>,
}

impl Opened {
    pub fn is_moving(&self) -> bool {
        self.at.previous.is_some()
    }
}

#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub link: &'a Link,
    /// Whether it stands in for PHP's own handler, or is a service beside PHP.
    pub is_handler: bool,
    pub detail: Detail,
    /// Whether to go on waiting for a lock.
    pub is_wanted: &'a (dyn Fn() -> bool + Sync),
}

impl Access<'_> {
    /// `None` for an id that names no session. After a failure no lock is held.
    pub async fn open(self, id: &[u8], is_locked: bool) -> Result<Option<Opened>> {
        let Some(mut opened) = self.unread(id) else { return Ok(None) };
        let mut found = self.find(&mut opened, is_locked).await;
        // The failure may have ejected a server, and so moved the session or its lock.
        if found.is_err()
            && let Some(moved) = self.link.whereabouts(id).filter(|moved| *moved != opened.at)
        {
            self.unlock(&mut opened).await;
            opened.at = moved;
            found = self.find(&mut opened, is_locked).await;
        }
        if found.is_ok() && !self.is_handler && !opened.is_moving() {
            found = self.rule_out_frameworks(&opened).await;
        }
        if found.is_err() {
            self.unlock(&mut opened).await;
        }
        found.map(|()| Some(opened)).map_err(frameworks::explained)
    }

    /// Only where it would be.
    pub fn unread(self, id: &[u8]) -> Option<Opened> {
        let at = self.link.whereabouts(id)?;
        Some(Opened { id: id.into(), at, locks: Vec::new(), copies: Vec::new() })
    }

    pub async fn unlock(self, opened: &mut Opened) {
        lock::release(self.link, std::mem::take(&mut opened.locks), !self.is_handler).await;
    }

    /// It fails if no copy's server answers.
    async fn find(self, opened: &mut Opened, is_locked: bool) -> Result<()> {
        let (link, Opened { at, locks, copies, .. }) = (self.link, opened);
        let (places, patience) = (&at.places, Patience::new(link, self.is_wanted));
        if let Some(previous) = at.previous.clone() {
            let mut moving = MovingSession { link, places, previous };
            if is_locked {
                *locks = moving.lock(&patience).await?;
            }
            *copies = match is_locked {
                true => self.settle(&moving, locks).await?,
                false => Vec::from_iter(self.glance(&mut moving, &patience).await?),
            };
            return Ok(());
        }
        let apart = places.lock_server.filter(|&server| is_locked && server != places.copies[0]);
        if let Some(server) = apart {
            locks.push(self.lock(server, places, &[], &patience).await?.0);
        }
        let (mut is_answered, mut failure) = (false, None);
        for &server in &places.copies {
            let (key, detail) = (&places.key, self.detail);
            let look = async {
                if !is_locked || !places.lock_servers().contains(&server) || apart.is_some() {
                    return link.look(server, key, detail).await;
                }
                let reads = link.reads(server, key, detail);
                let (lock, replies) = self.lock(server, places, &reads, &patience).await?;
                locks.push(lock);
                link.sight(server, key, detail, replies).await
            };
            match look.await {
                Ok(Sight::Copy(found)) => {
                    copies.push(found);
                    return Ok(());
                }
                // PHP reads a later copy only if this one's server is dead.
                Ok(_) if self.is_handler => return Ok(()),
                Ok(_) => is_answered = true,
                // PHP still reads that copy, or takes that lock.
                Err(fault) if link.is_up(server) => return Err(fault),
                Err(fault) if is_locked && locks.is_empty() && places.lock_server.is_some() => {
                    return Err(fault);
                }
                Err(fault) => failure = failure.or(Some(fault)),
            }
        }
        failure.filter(|_| !is_answered).map_or(Ok(()), Err)
    }

    async fn lock(
        self,
        server: ServerId,
        Places { key, lock_key, .. }: &Places,
        reads: &[SessionCommand<'_>],
        patience: &Patience<'_>,
    ) -> Result<(Lock, Vec<Result<SessionReply>>)> {
        loop {
            match Lock::try_with(self.link, (server, lock_key), key, reads).await? {
                Some(won) => return Ok(won),
                None => patience.pause(self.link).await?,
            }
        }
    }

    /// Reads a moving session with no lock. If it moves or changes between the answers of its
    /// places, it seems to be in neither or to differ, so only the lock lets us believe that.
    async fn glance(
        self,
        moving: &mut MovingSession<'_>,
        patience: &Patience<'_>,
    ) -> Result<Option<SessionCopy>> {
        for _ in 0..2 {
            if let Verdict::Present(found) = moving.survey(self.detail).await.verdict()? {
                return Ok(Some(found.clone()));
            }
        }
        // A user of Redis who may only read can take none.
        let locks = moving.lock(patience).await.unwrap_or_default();
        let survey = moving.survey_under_lock(self.detail).await;
        lock::release(self.link, locks, true).await;
        match survey.verdict()? {
            Verdict::Present(found) => Ok(Some(found.clone())),
            Verdict::Conflict if !self.forgets_conflicts() => Err(moving::conflict()),
            Verdict::Conflict | Verdict::Absent => Ok(None),
        }
    }

    /// Reads a moving session under its locks, and brings it to its places.
    async fn settle(self, moving: &MovingSession<'_>, locks: &[Lock]) -> Result<Vec<SessionCopy>> {
        let survey = moving.survey_under_lock(Detail::AndToken).await;
        if let Some((_, fault)) = survey.faults().find(|(server, _)| self.link.is_up(*server)) {
            return Err(fault.clone());
        }
        match survey.verdict()? {
            Verdict::Present(found) => {
                let sights = moving.settle(locks, &survey, found).await?;
                Ok(sights.iter().filter_map(|(_, it)| it.as_ref().ok()?.copy().cloned()).collect())
            }
            Verdict::Conflict if !self.forgets_conflicts() => Err(moving::conflict()),
            _ if self.is_handler => moving.clear(locks, &survey).await.map(|()| Vec::new()),
            _ => Ok(Vec::new()),
        }
    }

    /// A user whose session PHP cannot start could not even log in again. So memcached, which may
    /// lose a session at any time, has none then.
    fn forgets_conflicts(self) -> bool {
        self.is_handler && !self.link.is_redis()
    }

    /// It fails if a session that was not found is where a framework would put it.
    async fn rule_out_frameworks(self, opened: &Opened) -> Result<()> {
        let Some(elsewhere) = &self.link.site().handler.elsewhere else { return Ok(()) };
        let Places { key, copies, homes, .. } = &opened.at.places;
        if let Some(found) = opened.copies.first() {
            elsewhere.found(key, found.server);
            return Ok(());
        }
        for server in elsewhere.servers(key) {
            if !copies.contains(&server)
                && !homes.contains(&server)
                && let Ok(Sight::Copy(found)) = self.link.look(server, key, Detail::Value).await
                && let Some(fault) = frameworks::misplaced(&found.stored)
            {
                return Err(fault);
            }
        }
        Ok(())
    }

    /// Stores the session in all its places, and unlocks it. If `is_checked`, it is stored only if
    /// the copies that were read are still there, so that a session which was destroyed stays so.
    pub async fn write(
        self,
        opened: &mut Opened,
        Stored { data, flags }: &Stored,
        lifetime: Lifetime,
        is_checked: bool,
    ) -> Result<()> {
        let Opened { at, locks, copies, .. } = opened;
        let (places, key, expiry) = (&at.places, &at.places.key[..], self.link.expiry(lifetime));
        let store = |when| SessionCommand::Store { key, data, flags: *flags, expiry, when };
        let mut checked = Vec::from_iter(copies.iter().filter(|_| is_checked).map(|copy| {
            let when = match copy.token {
                // By default phpredis takes no lock, so it may have written meanwhile.
                _ if self.link.is_redis() => When::Holding(key, &copy.stored.data),
                0 => When::Present,
                token => When::Token(token),
            };
            (copy.server, store(when))
        }));
        if is_checked && copies.is_empty() {
            let up = places.copies.iter().filter(|&&server| self.link.is_up(server));
            checked.extend(up.map(|&server| (server, store(When::Absent))));
        }
        let is_left = |server: &ServerId| checked.iter().all(|(each, _)| each != server);
        let rest = Vec::from_iter(places.holders().filter(is_left));

        let mut no_locks = Vec::new();
        let freed = if rest.is_empty() { &mut *locks } else { &mut no_locks };
        let replies = self.change(key, Effect::Update, &checked, freed).await;
        let is_stored = replies.contains(&Ok(SessionReply::Yes));
        let mut failure = None;
        for ((server, _), reply) in checked.iter().zip(replies) {
            match reply {
                Ok(SessionReply::Yes) => {}
                _ if is_stored => self.link.port.hint(*server, key),
                Ok(_) => failure = failure.or_else(|| Some(refused(NOT_SAVED))),
                Err(fault) => failure = Some(fault),
            }
        }
        failure.map_or(Ok(()), Err)?;
        self.overwrite(key, &rest, store(When::Always), is_stored, locks).await
    }

    /// Deletes every copy in both paths, and unlocks the session.
    pub async fn delete(self, Opened { at, locks, .. }: &mut Opened) -> Result<()> {
        let delete = async |places: &Places, locks: &mut Vec<Lock>| {
            let (key, servers) = (&places.key, Vec::from_iter(places.holders()));
            self.overwrite(key, &servers, SessionCommand::Delete(key, When::Always), false, locks)
                .await
        };
        let mut left = Ok(());
        if let Some(previous) = &at.previous {
            // A server that is down has its hint.
            left = delete(previous, &mut Vec::new()).await.or_else(|fault| match fault.reason {
                Reason::Down => Ok(()),
                _ => Err(fault),
            });
        }
        delete(&at.places, locks).await.and(left)
    }

    /// Renews every copy. A copy that misses it is not out of date, so it needs no hint. It fails
    /// if no copy's server answers.
    pub async fn touch(self, Opened { at, locks, .. }: &mut Opened) -> Result<()> {
        let expiry = self.link.expiry(self.link.lifetime());
        let touch = async |Places { key, copies, .. }: &Places, locks: &mut Vec<Lock>| {
            let touches =
                copies.iter().map(|&server| (server, SessionCommand::Touch { key, expiry }));
            let replies = self.change(key, Effect::Read, &Vec::from_iter(touches), locks).await;
            replies.into_iter().reduce(Result::or).transpose().map(drop)
        };
        // Only a session that was read with no lock may still be there.
        if let Some(previous) = at.previous.as_ref().filter(|_| locks.is_empty()) {
            let _ = touch(previous, &mut Vec::new()).await;
        }
        touch(&at.places, locks).await
    }

    /// Sends a change to each of these servers. It fails if no copy has it then.
    async fn overwrite(
        self,
        key: &[u8],
        servers: &[ServerId],
        command: SessionCommand<'_>,
        was_stored: bool,
        locks: &mut Vec<Lock>,
    ) -> Result<()> {
        let commands = Vec::from_iter(servers.iter().map(|&server| (server, command)));
        let replies = self.change(key, Effect::Overwrite, &commands, locks).await;
        let is_stored = was_stored || replies.iter().any(Result::is_ok);
        // A write that went nowhere leaves the session as it was, but a logout must hold.
        if is_stored || matches!(command, SessionCommand::Delete(..)) {
            let missed = servers.iter().zip(&replies).filter(|(_, reply)| reply.is_err());
            missed.for_each(|(&server, _)| self.link.port.hint(server, key));
        }
        replies.into_iter().find_map(Result::err).filter(|_| !is_stored).map_or(Ok(()), Err)
    }

    /// Sends each command to its server. If there is one, and one lock beside it, that is freed in
    /// the same round trip.
    async fn change(
        self,
        key: &[u8],
        effect: Effect,
        commands: &[(ServerId, SessionCommand<'_>)],
        locks: &mut Vec<Lock>,
    ) -> Vec<Result<SessionReply>> {
        let link = self.link;
        if let ([(server, command)], [lock]) = (commands, &locks[..])
            && lock.server == *server
            && let Some(unlock) = lock.unlocking(link)
        {
            let mut replies =
                link.send_all(*server, Effect::Update, key, &[*command, unlock]).await;
            lock.unlocked(link, replies.remove(1)).await;
            locks.clear();
            return replies;
        }
        let sends =
            commands.iter().map(|&(server, command)| link.send(server, effect, key, command));
        join(Vec::from_iter(sends)).await
    }
}

const NOT_SAVED: &str =
    "the edit was not saved: the session expired, or was destroyed or changed meanwhile";
