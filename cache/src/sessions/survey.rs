//! What the places of a moving session hold, and which copy is to be believed.

use super::link::{Detail, Link, Result, SessionCopy, Sight};
use super::placement::Places;
use crate::ServerId;
use crate::engine::{Fault, join};

/// What the server of each of a path's copies has, in the order that PHP reads them.
pub type Sights = [(ServerId, Result<Sight>)];

pub struct Survey {
    pub own: Vec<(ServerId, Result<Sight>)>,
    previous: Vec<(ServerId, Result<Sight>)>,
    /// The servers on which both paths keep the same key.
    shared: Vec<ServerId>,
}

pub enum Verdict<'a> {
    Absent,
    Present(&'a SessionCopy),
    /// The two paths give different sessions, and nothing says which is current.
    Conflict,
}

impl Survey {
    pub async fn new(link: &Link, places: &Places, previous: &Places, detail: Detail) -> Self {
        let is_shared = |server: &_| places.key == previous.key && places.copies.contains(server);
        let (shared, unshared): (Vec<_>, Vec<_>) =
            previous.copies.iter().copied().partition(is_shared);
        let spots = places.copies.iter().map(|&server| (server, &places.key));
        let spots = spots.chain(unshared.iter().map(|&server| (server, &previous.key)));
        let look = async |(at, key): (_, &Vec<u8>)| (at, link.look(at, key, detail).await);
        let mut own = join(Vec::from_iter(spots.map(look))).await;
        let mut others = own.split_off(places.copies.len()).into_iter();
        let sight = |server: &ServerId| match shared.contains(server) {
            true => own.iter().find(|(each, _)| each == server).cloned(),
            false => others.next(),
        };
        Self { previous: previous.copies.iter().filter_map(sight).collect(), own, shared }
    }

    /// It fails if there is no copy, and some path's servers have not answered.
    pub fn verdict(&self) -> Result<Verdict<'_>> {
        Ok(match [&self.own, &self.previous].map(|sights| first_copy(sights)) {
            [Ok(Some(own)), Ok(Some(other))] if own.stored != other.stored => {
                self.judge(own, other).map_or(Verdict::Conflict, Verdict::Present)
            }
            [Ok(Some(own)), Ok(Some(other))] if other.left > own.left => Verdict::Present(other),
            [Ok(Some(found)), _] | [_, Ok(Some(found))] => Verdict::Present(found),
            [Err(fault), _] | [_, Err(fault)] => return Err(fault),
            [Ok(None), Ok(None)] => Verdict::Absent,
        })
    }

    /// One path's first copy may be a later copy of the other's, which has fallen behind. The
    /// session is then missing from the servers that only the first path has.
    fn judge<'f>(&self, own: &'f SessionCopy, other: &'f SessionCopy) -> Option<&'f SessionCopy> {
        let has_left = |sights: &Sights| {
            let mut unshared = self.unshared(sights).peekable();
            unshared.peek().is_some()
                && unshared.all(|(_, sight)| sight.as_ref().is_ok_and(|it| it.copy().is_none()))
        };
        if has_left(&self.previous)
            || [own, other].iter().all(|it| self.shared.contains(&it.server))
        {
            return Some(own);
        }
        has_left(&self.own).then_some(other)
    }

    pub fn faults(&self) -> impl Iterator<Item = (ServerId, &Fault)> {
        let sights = self.own.iter().chain(&self.previous);
        sights.filter_map(|(server, sight)| Some((*server, sight.as_ref().err()?)))
    }

    pub fn copies(&self) -> impl Iterator<Item = &SessionCopy> {
        self.own.iter().chain(&self.previous).filter_map(|(_, sight)| sight.as_ref().ok()?.copy())
    }

    /// What is in the places that only the path in use gives it.
    pub fn arrivals(&self) -> Vec<(ServerId, &Sight)> {
        occupied(self.unshared(&self.own))
    }

    /// Whether the previous path still has the session as no move leaves it.
    pub fn has_stayed(&self) -> bool {
        self.remains().iter().any(|(_, sight)| sight.copy().is_some())
            || matches!(self.verdict(), Ok(Verdict::Conflict))
    }

    /// What is to be deleted from the previous places.
    pub fn remains(&self) -> Vec<(ServerId, &Sight)> {
        occupied(self.unshared(&self.previous))
    }

    /// Whether each of its places that answered has this copy, and no other place has any.
    pub fn is_settled(&self, found: &SessionCopy) -> bool {
        let mut answers = self.own.iter().filter_map(|(_, sight)| sight.as_ref().ok());
        answers.all(|sight| sight.copy().is_some_and(|copy| copy.stored == found.stored))
            && self.remains().is_empty()
    }

    fn unshared<'s>(
        &self,
        sights: &'s Sights,
    ) -> impl Iterator<Item = &'s (ServerId, Result<Sight>)> {
        sights.iter().filter(|(server, _)| !self.shared.contains(server))
    }
}

/// It fails if no server has answered.
pub fn first_copy(sights: &Sights) -> Result<Option<&SessionCopy>> {
    let mut answers = sights.iter().filter_map(|(_, sight)| sight.as_ref().ok()).peekable();
    match (answers.peek(), sights.first()) {
        (None, Some((_, Err(fault)))) => Err(fault.clone()),
        _ => Ok(answers.find_map(Sight::copy)),
    }
}

/// Those that have a copy or a placeholder.
pub fn occupied<'s>(
    sights: impl IntoIterator<Item = &'s (ServerId, Result<Sight>)>,
) -> Vec<(ServerId, &'s Sight)> {
    let seen = sights.into_iter().filter_map(|(at, sight)| Some((*at, sight.as_ref().ok()?)));
    seen.filter(|(_, sight)| !matches!(sight, Sight::Nothing)).collect()
}
