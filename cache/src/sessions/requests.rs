//! Creating, reading, renewing, editing and destroying a session.
//!
//! A session is read from the first of its copies that is there. A change goes to that copy first,
//! and only if it is still there, so that a session which was destroyed stays so. Then it goes to
//! the others. A server that misses it gets a hint, and its copy is restored later.

use std::sync::Arc;

use super::call::{Driver, Event, Failure, Outcome, Step};
use super::lifetime::{Lifetime, memcached_expiry};
use super::link::Link;
use super::lock::Lock;
use super::placement::Places;
use super::wire::{Command, Reply, When};
use super::{Shared, frameworks, id};
use crate::values::Stored;
use crate::{Effect, Protocol};

pub struct Visitor {
    pub sessions: Arc<Shared>,
    pub driver: Driver,
}

/// A copy of a session, and its server.
type Found = (Stored, usize);

impl Visitor {
    pub async fn get(self, cookie: Vec<u8>) -> Outcome<Option<Stored>> {
        let opened = self.open(&self.id(cookie).await, None).await?;
        Ok(opened.map(|(_, (stored, _))| stored))
    }

    pub async fn renew(self, cookie: Vec<u8>) -> Outcome<Option<Stored>> {
        let opened = self.open(&self.id(cookie).await, None).await?;
        let Some((places, (stored, source))) = opened else { return Ok(None) };
        self.touch(&places, source).await;
        Ok(Some(stored))
    }

    pub async fn edit(self, cookie: Vec<u8>) -> Outcome<Option<Stored>> {
        let mut locks = Vec::new();
        let outcome = self.edit_under(&self.id(cookie).await, &mut locks).await;
        release(locks).await;
        outcome.map(|()| None)
    }

    /// It takes no lock, since nobody else knows the id yet.
    pub async fn create(self) -> Outcome<Option<Stored>> {
        let empty = Stored { data: Vec::new(), flags: 0 };
        let Event::Save(Stored { data, flags }) = self.driver.ask(Step::Edit(empty)).await else {
            return Ok(None);
        };
        let id = self.sessions.handler.new_ids.draw();
        let id =
            id.map_err(|why| Failure::Other(format!("the system gave no random bytes: {why}")))?;
        let too_long = "the prefix and session.sid_length make too long a key for memcached";
        let places = self.sessions.places(&id).ok_or_else(|| Failure::Other(too_long.into()))?;
        let (key, expiry) = (&places.key, self.expiry(self.lifetime()));
        let store = Command::Store { key, data: &data, flags, expiry, when: When::Always };
        self.overwrite(&places, None, store).await?;
        Ok(Some(Stored { data: id, flags: 0 }))
    }

    pub async fn destroy(self, cookie: Vec<u8>) -> Outcome<Option<Stored>> {
        let id = self.id(cookie).await;
        // A request of PHP's that has the lock would write the session back.
        let mut locks = Vec::new();
        let opened = self.open(&id, Some(&mut locks)).await;
        // Whatever came of that, the user has asked to be logged out.
        let Some(places) = self.sessions.places(&id) else { return Ok(None) };
        let deleted = self.overwrite(&places, None, Command::Delete(&places.key)).await;
        release(locks).await;
        let found = opened?.map(|(_, (stored, _))| stored);
        deleted.map(|()| found)
    }

    pub async fn repair(self, server: usize) -> Outcome<Option<Stored>> {
        if server < self.sessions.servers.len() {
            self.link(server).repair().await;
        }
        Ok(None)
    }

    async fn edit_under<'a>(&'a self, id: &[u8], locks: &mut Vec<Lock<'a>>) -> Outcome<()> {
        let Some((places, (stored, source))) = self.open(id, Some(locks)).await? else {
            return Ok(());
        };
        let Event::Save(Stored { data, flags }) = self.driver.ask(Step::Edit(stored.clone())).await
        else {
            self.touch(&places, source).await;
            return Ok(());
        };
        if !locks.iter().all(Lock::is_sure) {
            let why = "the edit was not saved: it took longer than the session's lock lasts";
            return Err(Failure::Locked(why.into()));
        }
        let key = &places.key;
        let left = self.time_left(key, source).await;
        let expiry = self.expiry(left.map_or(self.lifetime(), |left| left.max(self.lifetime())));
        let first = match self.sessions.handler.protocol {
            // By default phpredis takes no lock, so it may have written meanwhile.
            Protocol::Redis => When::Holding(&stored.data),
            _ => When::Present,
        };
        let store = |when| Command::Store { key, data: &data, flags, expiry, when };
        if self.link(source).send(Effect::Update, &places.key, [store(first)]).await?
            != [Reply::Yes]
        {
            let why = "the edit was not saved: the session expired, or was destroyed or changed meanwhile";
            return Err(Failure::Other(why.into()));
        }
        self.overwrite(&places, Some(source), store(When::Always)).await
    }

    /// Renews every copy, unless the session has longer left. What was read is good even if this
    /// fails, as it does for a user of Redis who may only read.
    async fn touch(&self, places: &Places, source: usize) {
        let (key, lifetime) = (&places.key, self.lifetime());
        if self.time_left(key, source).await.is_some_and(|left| left >= lifetime) {
            return;
        }
        let touch = Command::Touch { key, expiry: self.expiry(lifetime) };
        for &server in &places.copies {
            // A copy that misses it is not out of date, so it needs no hint.
            let _ = self.link(server).send(Effect::Read, key, [touch]).await;
        }
    }

    /// memcached before 1.6 cannot say, and nor can some proxies.
    async fn time_left(&self, key: &[u8], server: usize) -> Option<Lifetime> {
        match self.link(server).inquire(Command::TimeLeft(key)).await? {
            Reply::Number(seconds) => Some(Lifetime::from_seconds(seconds)),
            _ => None,
        }
    }

    fn lifetime(&self) -> Lifetime {
        match self.sessions.handler.protocol {
            Protocol::Redis => self.sessions.handler.lifetime,
            _ => self.sessions.handler.lifetime.within_memcached(self.driver.unix_time),
        }
    }

    fn expiry(&self, lifetime: Lifetime) -> u64 {
        match self.sessions.handler.protocol {
            Protocol::Redis => lifetime.seconds(),
            _ => memcached_expiry(lifetime.seconds(), self.driver.unix_time),
        }
    }

    /// PHP escapes an id in its cookie, and some frameworks undo that. So a `%` is taken for an
    /// escape, unless only the id that has it as it stands names a session.
    async fn id(&self, cookie: Vec<u8>) -> Vec<u8> {
        let unescaped = id::unescaped(&cookie);
        let is_verbatim = unescaped != cookie
            && self.sessions.places(&unescaped).is_some()
            && matches!(self.open(&unescaped, None).await, Ok(None));
        if is_verbatim { cookie } else { unescaped }
    }

    /// Finds the session, under its lock if there is somewhere to keep that.
    async fn open<'a>(
        &'a self,
        id: &[u8],
        mut locks: Option<&mut Vec<Lock<'a>>>,
    ) -> Outcome<Option<(Places, Found)>> {
        let Some(mut places) = self.sessions.places(id) else { return Ok(None) };
        let found = match self.find(&places, locks.as_deref_mut()).await {
            Ok(found) => found,
            // The failure may have ejected a server, and so moved the session or its lock.
            Err(failure) => {
                let moved = self.sessions.places(id).filter(|moved| *moved != places);
                places = moved.ok_or_else(|| frameworks::explained(failure))?;
                release(locks.as_deref_mut().map(std::mem::take).unwrap_or_default()).await;
                self.find(&places, locks).await?
            }
        };
        self.rule_out_frameworks(&places, found.as_ref()).await?;
        Ok(found.map(|found| (places, found)))
    }

    /// It fails if a session that was not found is where a framework would put it.
    async fn rule_out_frameworks(&self, places: &Places, found: Option<&Found>) -> Outcome<()> {
        let Some(elsewhere) = &self.sessions.handler.elsewhere else { return Ok(()) };
        let key = &places.key;
        if let Some(&(_, server)) = found {
            elsewhere.found(key, server);
            return Ok(());
        }
        for server in elsewhere.servers(key) {
            if !places.copies.contains(&server)
                && !places.homes.contains(&server)
                && let Ok([Reply::Item(stored)]) =
                    self.link(server).send(Effect::Read, key, [Command::Get(key)]).await
                && let Some(failure) = frameworks::misplaced(&stored)
            {
                return Err(failure);
            }
        }
        Ok(())
    }

    /// It fails if no copy's server answers.
    async fn find<'a>(
        &'a self,
        places: &Places,
        locks: Option<&mut Vec<Lock<'a>>>,
    ) -> Outcome<Option<Found>> {
        let mut locking = self.sessions.handler.locking.zip(locks);
        if let Some(server) = places.lock_server
            && let Some((locking, locks)) = locking.take()
        {
            locks.push(locking.acquire(self.link(server), &places.lock_key).await?);
        }
        let (mut is_answered, mut failure) = (false, None);
        for &server in &places.copies {
            let read = async {
                if let Some((locking, locks)) = &mut locking {
                    locks.push(locking.acquire(self.link(server), &places.lock_key).await?);
                }
                self.link(server).send(Effect::Read, &places.key, [Command::Get(&places.key)]).await
            };
            match read.await {
                Ok([Reply::Item(stored)]) => return Ok(Some((stored, server))),
                Ok(_) => is_answered = true,
                // PHP still reads that copy, under that lock, unless its server is dead.
                Err(other) if self.sessions.servers[server].health().up => return Err(other),
                Err(other) => failure = failure.or(Some(other)),
            }
        }
        failure.filter(|_| !is_answered).map_or(Ok(None), Err)
    }

    /// Sends a change to each copy that does not have it yet. It fails if no copy has it then.
    async fn overwrite(
        &self,
        places: &Places,
        done: Option<usize>,
        command: Command<'_>,
    ) -> Outcome<()> {
        let (mut is_stored, mut failure) = (done.is_some(), None);
        for &server in places.copies.iter().chain(&places.homes).filter(|&&each| Some(each) != done)
        {
            match self.link(server).send(Effect::Overwrite, &places.key, [command]).await {
                Ok(_) => is_stored = true,
                Err(other) => failure = failure.or(Some(other)),
            }
        }
        failure.filter(|_| !is_stored).map_or(Ok(()), Err)
    }

    fn link(&self, number: usize) -> Link<'_> {
        Link { number, sessions: &self.sessions, driver: &self.driver }
    }
}

async fn release(locks: Vec<Lock<'_>>) {
    for lock in locks.into_iter().rev() {
        lock.release().await;
    }
}
