//! What a service beside PHP, PHP's own handler, or a migration asks of one session.

use super::id;
use super::link::{Detail, Link, Result, refused};
use super::lock::{self, Patience};
use super::moving::{self, Moving};
use super::survey::Verdict;
use super::tickets::Ticket;
use super::visitor::{Opened, Visitor};
use crate::Reason;
use crate::engine::{Fault, Status};
use crate::values::Stored;

/// What to do. A reply is [`Status::Missing`] if there is no such session. A wait for a lock that
/// ends in vain fails as [`Reason::Busy`].
///
/// A service gives the cookie's value for the id, which may be any bytes, and has the session as
/// it is stored. PHP's handler gives the id itself, and has the bytes that PHP serializes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// Reads a session, with no lock.
    Get,
    /// The same, and renews it as a request to PHP does.
    Renew,
    /// Stores a new session, and gives its id.
    Create,
    /// Locks a session and reads it. If there is one, `Save` or `Release` the ticket.
    Edit,
    /// Stores the ticket's session, and unlocks it.
    Save,
    /// Renews the ticket's session, and unlocks it. An `Edit` that is still waiting stops.
    Release,
    /// Deletes every copy, and gives the session.
    Destroy,
    /// Brings a session from the previous path to the one in use, with its copies and the time that
    /// it has left. It is `Missing` if there was nothing to move, and `NotStored` if the site's
    /// keys have no prefix and this one holds no session. The id is taken as it is.
    Move,
    /// For PHP: locks a session if the settings say so, even one that is missing, and reads it.
    HandlerRead,
    /// Stores it whatever is there, and unlocks the ticket.
    HandlerWrite,
    /// Renews it, and unlocks the ticket. `memcache` has no such thing, and stores it.
    HandlerTouch,
    /// Deletes it, and unlocks the ticket.
    HandlerDestroy,
    /// Unlocks the ticket.
    HandlerClose,
    /// Says whether there is such a session.
    HandlerValidate,
}

impl Request {
    /// In the order in which the C interface numbers them.
    pub const ALL: [Self; 14] = {
        use Request::*;
        [
            Get,
            Renew,
            Create,
            Edit,
            Save,
            Release,
            Destroy,
            Move,
            HandlerRead,
            HandlerWrite,
            HandlerTouch,
            HandlerDestroy,
            HandlerClose,
            HandlerValidate,
        ]
    };

    pub(super) async fn run(
        self,
        link: &Link,
        id: Vec<u8>,
        stored: Stored,
        ticket: Ticket<'_>,
    ) -> Result<(Status, Stored)> {
        let is_wanted = &|| true;
        let service = Visitor { link, is_handler: false, detail: Detail::Value, is_wanted };
        let renewing = Visitor { detail: Detail::AndTimeLeft, ..service };
        let handler = Visitor { is_handler: true, ..service };
        // Each is boxed, so that a request has room only for its own steps.
        let found = match self {
            Self::Get => Box::pin(get(service, id, false)).await?,
            Self::Renew => Box::pin(get(renewing, id, true)).await?,
            Self::Create => Box::pin(create(service, stored)).await?,
            Self::Edit => Box::pin(edit(renewing, id, ticket)).await?,
            Self::Save => Box::pin(save(service, stored, ticket)).await?,
            Self::Release => Box::pin(release(service, ticket)).await,
            Self::Destroy => Box::pin(destroy(service, id)).await?,
            Self::Move => return Ok((Box::pin(relocate(link, &id)).await?, EMPTY)),
            Self::HandlerRead => Box::pin(read(handler, &id, ticket)).await?,
            Self::HandlerWrite | Self::HandlerTouch | Self::HandlerDestroy => {
                Box::pin(conclude(handler, self, &id, stored.data, ticket)).await?
            }
            Self::HandlerClose => Box::pin(close(handler, ticket.take())).await,
            Self::HandlerValidate => first(Box::pin(handler.open(&id, false)).await?).and(DONE),
        };
        Ok(found.map_or((Status::Missing, EMPTY), |stored| (Status::Done, stored)))
    }
}

const EMPTY: Stored = Stored { data: Vec::new(), flags: 0 };
const DONE: Option<Stored> = Some(EMPTY);

fn first(opened: Option<Opened>) -> Option<Stored> {
    Some(opened?.copies.into_iter().next()?.stored)
}

/// PHP escapes an id in its cookie, and some frameworks undo that. So a `%` is taken for an
/// escape, unless only the id that has it as it stands names a session.
async fn id_in(visitor: Visitor<'_>, cookie: Vec<u8>) -> Vec<u8> {
    let unescaped = id::unescaped(&cookie);
    if unescaped == cookie {
        return cookie;
    }
    match Box::pin(visitor.open(&unescaped, false)).await {
        Ok(Some(opened)) if opened.copies.is_empty() => cookie,
        _ => unescaped,
    }
}

/// Even where PHP takes no lock, ours keeps our own edits apart on Redis, and a move from all else.
async fn open_to_change(visitor: Visitor<'_>, id: &[u8]) -> Result<Option<Opened>> {
    let link = visitor.link;
    let is_locked = link.site().handler.php_locks
        || link.is_redis()
        || visitor.unread(id).is_some_and(|it| it.is_moving());
    visitor.open(id, is_locked).await
}

/// Unless the session has longer left. What was read is good even if this fails, as it does for a
/// user of Redis who may only read.
async fn renew(visitor: Visitor<'_>, opened: &mut Opened) {
    if opened.copies.first().is_some_and(|copy| copy.left < Some(visitor.link.lifetime())) {
        let _ = visitor.touch(opened).await;
    }
}

async fn get(visitor: Visitor<'_>, cookie: Vec<u8>, renews: bool) -> Result<Option<Stored>> {
    let mut opened = visitor.open(&id_in(visitor, cookie).await, false).await?;
    if let Some(opened) = opened.as_mut().filter(|_| renews) {
        renew(visitor, opened).await;
    }
    Ok(first(opened))
}

/// It takes no lock, since nobody else knows the id yet.
async fn create(visitor: Visitor<'_>, stored: Stored) -> Result<Option<Stored>> {
    let id = visitor.link.site().handler.new_ids.draw();
    let id = id.map_err(|why| refused(format!("the system gave no random bytes: {why}")))?;
    let too_long = "the prefix and session.sid_length make too long a key for memcached";
    let mut opened = visitor.unread(&id).ok_or_else(|| refused(too_long))?;
    visitor.write(&mut opened, &stored, visitor.link.lifetime(), false).await?;
    Ok(Some(Stored { data: id, flags: 0 }))
}

async fn edit(visitor: Visitor<'_>, cookie: Vec<u8>, ticket: Ticket<'_>) -> Result<Option<Stored>> {
    let (earlier, claim) = (ticket.take(), ticket.claim());
    close(visitor, earlier).await;
    let waiting = Visitor { is_wanted: &|| claim.is_wanted(), ..visitor };
    let id = id_in(waiting, cookie).await;
    let Some(opened) = open_to_change(waiting, &id).await? else { return Ok(None) };
    let found = opened.copies.first().map(|copy| copy.stored.clone());
    close(visitor, if found.is_some() { claim.keep(opened) } else { Some(opened) }).await;
    Ok(found)
}

async fn save(visitor: Visitor<'_>, stored: Stored, ticket: Ticket<'_>) -> Result<Option<Stored>> {
    let link = visitor.link;
    let mut opened = ticket.take().ok_or_else(|| refused("no session is being edited"))?;
    let left = opened.copies.first().and_then(|copy| copy.left);
    let lifetime = left.map_or(link.lifetime(), |left| left.max(link.lifetime()));
    let saved = match opened.locks.iter().all(|lock| lock.is_sure(link)) {
        true => visitor.write(&mut opened, &stored, lifetime, true).await,
        false => Err(Fault::new(
            Reason::Busy,
            "the edit was not saved: it took longer than the session's lock lasts",
        )),
    };
    visitor.unlock(&mut opened).await;
    saved.map(|()| DONE)
}

async fn release(visitor: Visitor<'_>, ticket: Ticket<'_>) -> Option<Stored> {
    let mut opened = ticket.take()?;
    renew(visitor, &mut opened).await;
    close(visitor, Some(opened)).await
}

async fn close(visitor: Visitor<'_>, opened: Option<Opened>) -> Option<Stored> {
    visitor.unlock(&mut opened?).await;
    DONE
}

async fn destroy(visitor: Visitor<'_>, cookie: Vec<u8>) -> Result<Option<Stored>> {
    let id = id_in(visitor, cookie).await;
    // A request of PHP's that has the lock would write the session back.
    let (opened, failure) = match open_to_change(visitor, &id).await {
        Ok(opened) => (opened, None),
        // Whatever came of that, the user has asked to be logged out.
        Err(fault) => (visitor.unread(&id), Some(fault)),
    };
    let Some(mut opened) = opened else { return Ok(None) };
    let deleted = visitor.delete(&mut opened).await;
    visitor.unlock(&mut opened).await;
    match failure {
        Some(fault) if fault == moving::conflict() => deleted.map(|()| DONE),
        Some(fault) => Err(fault),
        None => deleted.map(|()| first(Some(opened))),
    }
}

/// Every server must answer, since a migration does not stay to deliver hints.
async fn relocate(link: &Link, id: &[u8]) -> Result<Status> {
    let Some(at) = link.site().whereabouts(id, |_| false) else { return Ok(Status::Missing) };
    let Some(previous) = at.previous else { return Ok(Status::Missing) };
    let mut moving = Moving { link, places: &at.places, previous };
    if link.site().has_bare_keys()
        && let Verdict::Present(found) = moving.survey(Detail::Value).await.verdict()?
        && link.site().codec().decode(&found.stored.data, found.stored.flags).is_err()
    {
        return Ok(Status::NotStored);
    }
    let locks = moving.lock(&Patience::new(link, &|| true)).await?;
    let settle = async {
        let survey = moving.survey_under_lock(Detail::AndToken).await;
        survey.faults().next().map_or(Ok(()), |(_, fault)| Err(fault.clone()))?;
        match survey.verdict()? {
            Verdict::Conflict => Err(moving::conflict()),
            Verdict::Present(found) if !survey.is_settled(found) => {
                let mut copies = moving.settle(&locks, &survey, found).await?.into_iter();
                copies.try_for_each(|(_, sight)| sight.map(drop)).map(|()| Status::Done)
            }
            Verdict::Present(_) | Verdict::Absent => Ok(Status::Missing),
        }
    };
    let status = settle.await;
    lock::release(link, locks, true).await;
    status
}

fn no_such_id() -> Fault {
    refused("the session's id is too long, or has characters that its handler does not take")
}

async fn read(visitor: Visitor<'_>, id: &[u8], ticket: Ticket<'_>) -> Result<Option<Stored>> {
    let (link, mut earlier, claim) = (visitor.link, ticket.take(), ticket.claim());
    // `session_reset` reads again under the same lock.
    let is_held = |it: &mut Opened| {
        it.id == id && !it.locks.is_empty() && it.locks.iter().all(|lock| lock.is_sure(link))
    };
    let opened = match earlier.take_if(is_held) {
        Some(opened) => opened,
        None => {
            close(visitor, earlier).await;
            visitor.open(id, link.site().handler.php_locks).await?.ok_or_else(no_such_id)?
        }
    };
    let found = opened.copies.first().map(|copy| copy.stored.clone());
    close(visitor, claim.keep(opened)).await;
    let data = found.map(|stored| link.site().codec().unpack(stored)).transpose();
    let data = data.map_err(|error| refused(format!("cannot read the session: {error}")))?;
    Ok(data.map(|data| Stored { data, flags: 0 }))
}

/// The last thing that a request to PHP does to its session.
async fn conclude(
    visitor: Visitor<'_>,
    request: Request,
    id: &[u8],
    serialized: Vec<u8>,
    ticket: Ticket<'_>,
) -> Result<Option<Stored>> {
    let (link, mut earlier) = (visitor.link, ticket.take());
    let opened = earlier.take_if(|it| it.id == id).or_else(|| visitor.unread(id));
    close(visitor, earlier).await;
    let mut opened = opened.ok_or_else(no_such_id)?;
    if opened.is_moving() && opened.locks.is_empty() {
        opened = visitor.open(id, true).await?.ok_or_else(no_such_id)?;
    }
    let change = async {
        if request == Request::HandlerDestroy {
            return visitor.delete(&mut opened).await;
        }
        if request == Request::HandlerTouch && link.site().handler.writes_lazily {
            return visitor.touch(&mut opened).await;
        }
        let stored = link.site().codec().pack(serialized);
        let stored = stored.map_err(|error| refused(error.to_string()))?;
        // Only phpredis minds that its lock has expired.
        let has_expired = !opened.locks.iter().all(|lock| lock.is_sure(link));
        let is_checked = opened.is_moving() || has_expired && link.is_redis();
        let written = visitor.write(&mut opened, &stored, link.lifetime(), is_checked).await;
        // The failure may have ejected a server.
        match link.whereabouts(id).filter(|at| written.is_err() && !is_checked && *at != opened.at)
        {
            Some(at) => opened.at = at,
            None => return written,
        }
        visitor.write(&mut opened, &stored, link.lifetime(), false).await
    };
    let changed = change.await;
    visitor.unlock(&mut opened).await;
    changed.map(|()| DONE)
}
