//! What a service beside PHP, PHP's own handler, or a migration asks of one session.

use super::access::{Access, Opened};
use super::id;
use super::link::{Detail, Link, Result, refused};
use super::lock::{self, Patience};
use super::moving::{self, MovingSession};
use super::survey::Verdict;
use super::tickets::TicketSlot;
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
        ticket: TicketSlot<'_>,
    ) -> Result<(Status, Stored)> {
        let is_wanted = &|| true;
        let service = Access { link, is_handler: false, detail: Detail::Value, is_wanted };
        let renewing = Access { detail: Detail::AndTimeLeft, ..service };
        let handler = Access { is_handler: true, ..service };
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
async fn id_in(access: Access<'_>, cookie: Vec<u8>) -> Vec<u8> {
    let unescaped = id::unescaped(&cookie);
    if unescaped == cookie {
        return cookie;
    }
    match Box::pin(access.open(&unescaped, false)).await {
        Ok(Some(opened)) if opened.copies.is_empty() => cookie,
        _ => unescaped,
    }
}

/// Even where PHP takes no lock, ours keeps our own edits apart on Redis, and a move from all else.
async fn open_to_change(access: Access<'_>, id: &[u8]) -> Result<Option<Opened>> {
    let link = access.link;
    let is_locked = link.site().handler.php_locks
        || link.is_redis()
        || access.unread(id).is_some_and(|it| it.is_moving());
    access.open(id, is_locked).await
}

/// Unless the session has longer left. What was read is good even if this fails, as it does for a
/// user of Redis who may only read.
async fn renew(access: Access<'_>, opened: &mut Opened) {
    if opened.copies.first().is_some_and(|copy| copy.left < Some(access.link.lifetime())) {
        let _ = access.touch(opened).await;
    }
}

async fn get(access: Access<'_>, cookie: Vec<u8>, renews: bool) -> Result<Option<Stored>> {
    let mut opened = access.open(&id_in(access, cookie).await, false).await?;
    if let Some(opened) = opened.as_mut().filter(|_| renews) {
        renew(access, opened).await;
    }
    Ok(first(opened))
}

/// It takes no lock, since nobody else knows the id yet.
async fn create(access: Access<'_>, stored: Stored) -> Result<Option<Stored>> {
    let id = access.link.site().handler.new_ids.draw();
    let id = id.map_err(|why| refused(format!("the system gave no random bytes: {why}")))?;
    let too_long = "the prefix and session.sid_length make too long a key for memcached";
    let mut opened = access.unread(&id).ok_or_else(|| refused(too_long))?;
    access.write(&mut opened, &stored, access.link.lifetime(), false).await?;
    Ok(Some(Stored { data: id, flags: 0 }))
}

async fn edit(
    access: Access<'_>,
    cookie: Vec<u8>,
    ticket: TicketSlot<'_>,
) -> Result<Option<Stored>> {
    let (earlier, claim) = (ticket.take(), ticket.claim());
    close(access, earlier).await;
    let waiting = Access { is_wanted: &|| claim.is_wanted(), ..access };
    let id = id_in(waiting, cookie).await;
    let Some(opened) = open_to_change(waiting, &id).await? else { return Ok(None) };
    let found = opened.copies.first().map(|copy| copy.stored.clone());
    close(access, if found.is_some() { claim.keep(opened) } else { Some(opened) }).await;
    Ok(found)
}

async fn save(
    access: Access<'_>,
    stored: Stored,
    ticket: TicketSlot<'_>,
) -> Result<Option<Stored>> {
    let link = access.link;
    let mut opened = ticket.take().ok_or_else(|| refused("no session is being edited"))?;
    let left = opened.copies.first().and_then(|copy| copy.left);
    let lifetime = left.map_or(link.lifetime(), |left| left.max(link.lifetime()));
    let saved = match opened.locks.iter().all(|lock| lock.is_sure(link)) {
        true => access.write(&mut opened, &stored, lifetime, true).await,
        false => Err(Fault::new(
            Reason::Busy,
            "the edit was not saved: it took longer than the session's lock lasts",
        )),
    };
    access.unlock(&mut opened).await;
    saved.map(|()| DONE)
}

async fn release(access: Access<'_>, ticket: TicketSlot<'_>) -> Option<Stored> {
    let mut opened = ticket.take()?;
    renew(access, &mut opened).await;
    close(access, Some(opened)).await
}

async fn close(access: Access<'_>, opened: Option<Opened>) -> Option<Stored> {
    access.unlock(&mut opened?).await;
    DONE
}

async fn destroy(access: Access<'_>, cookie: Vec<u8>) -> Result<Option<Stored>> {
    let id = id_in(access, cookie).await;
    // A request of PHP's that has the lock would write the session back.
    let (opened, failure) = match open_to_change(access, &id).await {
        Ok(opened) => (opened, None),
        // Whatever came of that, the user has asked to be logged out.
        Err(fault) => (access.unread(&id), Some(fault)),
    };
    let Some(mut opened) = opened else { return Ok(None) };
    let deleted = access.delete(&mut opened).await;
    access.unlock(&mut opened).await;
    match failure {
        Some(fault) if fault == moving::conflict() => deleted.map(|()| DONE),
        Some(fault) => Err(fault),
        None => deleted.map(|()| first(Some(opened))),
    }
}

/// Every server must answer, since a migration does not stay to deliver hints.
pub(super) async fn relocate(link: &Link, id: &[u8]) -> Result<Status> {
    let Some(at) = link.site().whereabouts(id, |_| false) else { return Ok(Status::Missing) };
    let Some(previous) = at.previous else { return Ok(Status::Missing) };
    let mut moving = MovingSession { link, places: &at.places, previous };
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

async fn read(access: Access<'_>, id: &[u8], ticket: TicketSlot<'_>) -> Result<Option<Stored>> {
    let (link, mut earlier, claim) = (access.link, ticket.take(), ticket.claim());
    // `session_reset` reads again under the same lock.
    let is_held = |it: &mut Opened| {
        it.id == id && !it.locks.is_empty() && it.locks.iter().all(|lock| lock.is_sure(link))
    };
    let opened = match earlier.take_if(is_held) {
        Some(opened) => opened,
        None => {
            close(access, earlier).await;
            access.open(id, link.site().handler.php_locks).await?.ok_or_else(no_such_id)?
        }
    };
    let found = opened.copies.first().map(|copy| copy.stored.clone());
    close(access, claim.keep(opened)).await;
    let data = found.map(|stored| link.site().codec().unpack(stored)).transpose();
    let data = data.map_err(|error| refused(format!("cannot read the session: {error}")))?;
    Ok(data.map(|data| Stored { data, flags: 0 }))
}

/// The last thing that a request to PHP does to its session.
async fn conclude(
    access: Access<'_>,
    request: Request,
    id: &[u8],
    serialized: Vec<u8>,
    ticket: TicketSlot<'_>,
) -> Result<Option<Stored>> {
    let (link, mut earlier) = (access.link, ticket.take());
    let opened = earlier.take_if(|it| it.id == id).or_else(|| access.unread(id));
    close(access, earlier).await;
    let mut opened = opened.ok_or_else(no_such_id)?;
    if opened.is_moving() && opened.locks.is_empty() {
        opened = access.open(id, true).await?.ok_or_else(no_such_id)?;
    }
    let change = async {
        if request == Request::HandlerDestroy {
            return access.delete(&mut opened).await;
        }
        if request == Request::HandlerTouch && link.site().handler.writes_lazily {
            return access.touch(&mut opened).await;
        }
        let stored = link.site().codec().pack(serialized);
        let stored = stored.map_err(|error| refused(error.to_string()))?;
        // Only phpredis minds that its lock has expired.
        let has_expired = !opened.locks.iter().all(|lock| lock.is_sure(link));
        let is_checked = opened.is_moving() || has_expired && link.is_redis();
        let written = access.write(&mut opened, &stored, link.lifetime(), is_checked).await;
        // The failure may have ejected a server.
        match link.whereabouts(id).filter(|at| written.is_err() && !is_checked && *at != opened.at)
        {
            Some(at) => opened.at = at,
            None => return written,
        }
        access.write(&mut opened, &stored, link.lifetime(), false).await
    };
    let changed = change.await;
    access.unlock(&mut opened).await;
    changed.map(|()| DONE)
}
