//! Finds out whether two paths name one server in two ways.
//!
//! Its lock would otherwise wait for itself, and its only copy be taken for two. A mark is left
//! under one name, and looked for under the other.

use std::time::Duration;

use super::commands::{SessionCommand, SessionReply};
use super::link::{Link, Result, refused};
use super::lock::{self, Lock};
use super::placement::Places;
use crate::engine::join;
use crate::{Effect, ServerId};

/// A name may come to mean another server.
const KEPT: Duration = Duration::from_secs(10);

/// Gives each of the previous servers the number that the same server has in `places`.
pub async fn unify(link: &Link, places: &Places, previous: &mut Places) -> Result<()> {
    if places.key != previous.key {
        return Ok(());
    }
    let (own, others) = (places.servers(), previous.servers());
    let new = own.iter().filter(|server| !others.contains(server));
    let old = others.iter().filter(|server| !own.contains(server));
    let pairs = Vec::from_iter(old.flat_map(|&old| new.clone().map(move |&new| [old, new])));
    let verdicts = join(pairs.iter().map(|&pair| are_one(link, pair, places))).await;
    for ([old, new], is_one) in pairs.into_iter().zip(verdicts) {
        if is_one? {
            previous.renumber(|server| if server == old { new } else { server });
        }
    }
    Ok(())
}

async fn are_one(link: &Link, pair: [ServerId; 2], places: &Places) -> Result<bool> {
    let known = link.findings().are_one.get(&pair).copied();
    if let Some((is_one, _)) = known.filter(|&(_, until)| link.port.now() < until) {
        return Ok(is_one);
    }
    match test(link, pair, places).await {
        Ok(is_one) => {
            link.findings().are_one.insert(pair, (is_one, link.port.now() + KEPT));
            Ok(is_one)
        }
        // Nothing is moved to or from a server that is down.
        Err(_) if !pair.iter().all(|&server| link.is_up(server)) => Ok(false),
        Err(fault) => Err(fault),
    }
}

async fn test(link: &Link, [old, new]: [ServerId; 2], places: &Places) -> Result<bool> {
    // A user of Redis may be held to keys like the sessions'.
    let stem = if link.is_redis() { &places.lock_key[..] } else { b"anyring-mark" };
    let key = &[stem, format!(":{:x}", link.random()).as_bytes()].concat();
    for server in [old, new].into_iter().filter(|_| link.is_redis()) {
        // What is deleted on a primary is deleted on its replica too.
        if link.send(server, Effect::Read, key, SessionCommand::IsReplica).await
            == Ok(SessionReply::Yes)
        {
            let name = link.port.name(server);
            return Err(refused(format!("{name} is a replica, so sessions cannot move there")));
        }
    }
    let mark = Lock::try_once(link, new, key).await?;
    let mark = mark.ok_or_else(|| refused(format!("{} kept no mark", link.port.name(new))))?;
    let seen = link.send(old, Effect::Read, key, SessionCommand::Get(key)).await;
    lock::release(link, vec![mark], true).await;
    Ok(seen? != SessionReply::No)
}
