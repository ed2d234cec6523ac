//! What a migration does with each session that it has found on the servers.

use super::aliases;
use super::link::{Detail, Link, Result};
use super::lock::{self, Patience};
use super::moving::{self, MovingSession};
use super::requests::relocate;
use super::survey::{Survey, Verdict};
use crate::engine::Status;

/// PHP makes no shorter id.
const SHORTEST_ID: usize = 22;

/// Its reply is `Done` if it has acted or would, `Missing` if there is nothing to do, and
/// `NotStored` if the site's keys have no prefix and this one holds no session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Brings a session to the path in use. It is `Changed` if the two paths have different ones.
    Move,
    /// Says what `Move` would, and changes nothing.
    Inspect,
    /// Deletes leftovers from the places that only the path in use gives a session. It is `Changed`
    /// if they are kept, because the session may have moved there.
    Clear {
        /// Nothing has used that path yet, so all are leftovers.
        is_sure: bool,
        /// If not, it only says what it would do.
        acts: bool,
    },
}

impl Pass {
    pub(super) async fn run(self, link: &Link, id: &[u8]) -> Result<Status> {
        let Some(at) = link.site().whereabouts(id, |_| false) else { return Ok(Status::Missing) };
        let Some(previous) = at.previous else { return Ok(Status::Missing) };
        let mut moving = MovingSession { link, places: &at.places, previous };
        if link.site().has_bare_keys() && !is_session(&moving, id).await? {
            return Ok(Status::NotStored);
        }
        match self {
            Self::Move => match Box::pin(relocate(link, id)).await {
                Err(fault) if fault == moving::conflict() => Ok(Status::Changed),
                other => other,
            },
            Self::Inspect => Box::pin(inspect(&mut moving)).await,
            Self::Clear { is_sure, acts } => Box::pin(clear(&mut moving, is_sure, acts)).await,
        }
    }
}

/// Any empty value reads as a session, so the id must then speak for it.
async fn is_session(moving: &MovingSession<'_>, id: &[u8]) -> Result<bool> {
    let (survey, codec) = (whole(moving.survey(Detail::Value).await)?, moving.link.site().codec());
    let is_session = survey.copies().map(|copy| &copy.stored).all(|stored| {
        (!stored.data.is_empty() || id.len() >= SHORTEST_ID)
            && codec.decode(&stored.data, stored.flags).is_ok()
    });
    Ok(is_session)
}

async fn inspect(moving: &mut MovingSession<'_>) -> Result<Status> {
    aliases::unify(moving.link, moving.places, &mut moving.previous).await?;
    let mut survey = whole(moving.survey(Detail::Value).await)?;
    // With no lock, a writer may have come between the two reads.
    if matches!(survey.verdict()?, Verdict::Conflict) {
        survey = whole(moving.survey(Detail::Value).await)?;
    }
    Ok(match survey.verdict()? {
        Verdict::Conflict => Status::Changed,
        Verdict::Present(found) if !survey.is_settled(found) => Status::Done,
        Verdict::Present(_) | Verdict::Absent => Status::Missing,
    })
}

async fn clear(moving: &mut MovingSession<'_>, is_sure: bool, acts: bool) -> Result<Status> {
    let link = moving.link;
    let locks = moving.lock(&Patience::new(link, &|| true)).await?;
    let work = async {
        let survey = whole(moving.survey_under_lock(Detail::AndToken).await)?;
        let arrivals = survey.arrivals();
        if arrivals.is_empty() {
            return Ok(Status::Missing);
        }
        if !is_sure && !survey.has_stayed() {
            return Ok(Status::Changed);
        }
        if acts {
            moving.delete(&locks, moving.places, arrivals).await?;
        }
        Ok(Status::Done)
    };
    let status = work.await;
    lock::release(link, locks, true).await;
    status
}

/// It fails unless every server has answered.
fn whole(survey: Survey) -> Result<Survey> {
    let fault = survey.faults().next().map(|(_, fault)| fault.clone());
    fault.map_or(Ok(survey), Err)
}
