//! Reading, editing and destroying a session.
//!
//! A session is read from the first of its copies that is there. A change goes to that copy first,
//! and only if it is still there, so that a session which was destroyed stays so. Then it goes to
//! the others. A server that misses it gets a hint, and its copy is restored later.

use std::sync::Arc;

use super::Shared;
use super::call::{Driver, Event, Failure, Outcome, Step};
use super::handler::DEFAULT_LIFETIME;
use super::link::Link;
use super::lock::{Lock, memcached_expiry};
use super::placement::Places;
use super::wire::{Command, Reply, When};
use crate::values::Stored;
use crate::{Effect, Protocol};

pub struct Visitor {
    pub sessions: Arc<Shared>,
    pub driver: Driver,
}

/// A copy of a session, and its server.
type Found = (Stored, usize);

impl Visitor {
    pub async fn get(self, id: Vec<u8>) -> Outcome<Option<Stored>> {
        Ok(self.open(&id, None).await?.and_then(|(_, found)| found).map(|(stored, _)| stored))
    }

    pub async fn edit(self, id: Vec<u8>) -> Outcome<Option<Stored>> {
        let mut locks = Vec::new();
        let outcome = self.edit_under(&id, &mut locks).await;
        release(locks).await;
        outcome.map(|()| None)
    }

    pub async fn destroy(self, id: Vec<u8>) -> Outcome<Option<Stored>> {
        // A request of PHP's that has the lock would write the session back.
        let mut locks = Vec::new();
        let opened = self.open(&id, Some(&mut locks)).await;
        // Whatever came of that, the user has asked to be logged out.
        let Some(places) = self.sessions.places(&id) else { return Ok(None) };
        let delete = Command::Delete(places.key.as_bytes());
        let deleted = self.overwrite(&places, None, delete).await;
        release(locks).await;
        let found = opened?.and_then(|(_, found)| found);
        deleted.map(|()| found.map(|(stored, _)| stored))
    }

    pub async fn repair(self, server: usize) -> Outcome<Option<Stored>> {
        if server < self.sessions.servers.len() {
            self.link(server).repair().await;
        }
        Ok(None)
    }

    async fn edit_under<'a>(&'a self, id: &[u8], locks: &mut Vec<Lock<'a>>) -> Outcome<()> {
        let Some((places, Some((stored, source)))) = self.open(id, Some(locks)).await? else {
            return Ok(());
        };
        let Event::Save(Stored { data, flags }) = self.driver.ask(Step::Edit(stored.clone())).await
        else {
            return Ok(());
        };
        if !locks.iter().all(Lock::is_sure) {
            let why = "the edit was not saved: it took longer than the session's lock lasts";
            return Err(Failure::Locked(why.into()));
        }
        let (key, lifetime) = (places.key.as_bytes(), self.lifetime(&places.key, source).await);
        let (expiry, first) = match self.sessions.handler.protocol {
            // By default phpredis takes no lock, so it may have written meanwhile.
            Protocol::Redis => (lifetime, When::Holding(&stored.data)),
            _ => (memcached_expiry(lifetime, &self.driver), When::Present),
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

    /// The seconds that a changed session lives: as the site says, or else what it has left.
    async fn lifetime(&self, key: &str, server: usize) -> u64 {
        if let Some(seconds) = self.sessions.handler.lifetime {
            return seconds.into();
        }
        match self.link(server).send(Effect::Read, key, [Command::TimeLeft(key.as_bytes())]).await {
            Ok([Reply::Number(seconds)]) => seconds,
            // memcached before 1.6 cannot say, and nor can some proxies.
            _ => DEFAULT_LIFETIME,
        }
    }

    /// Finds the session, under its lock if there is somewhere to keep that. `None` for a bad id.
    async fn open<'a>(
        &'a self,
        id: &[u8],
        mut locks: Option<&mut Vec<Lock<'a>>>,
    ) -> Outcome<Option<(Places, Option<Found>)>> {
        let Some(places) = self.sessions.places(id) else { return Ok(None) };
        let failure = match self.find(&places, locks.as_deref_mut()).await {
            Ok(found) => return Ok(Some((places, found))),
            Err(failure) => failure,
        };
        // The failure may have ejected a server, and so moved the session or its lock.
        let moved = self.sessions.places(id).filter(|moved| *moved != places).ok_or(failure)?;
        release(locks.as_deref_mut().map(std::mem::take).unwrap_or_default()).await;
        let found = self.find(&moved, locks).await?;
        Ok(Some((moved, found)))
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
                self.link(server)
                    .send(Effect::Read, &places.key, [Command::Get(places.key.as_bytes())])
                    .await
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
