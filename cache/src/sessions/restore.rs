//! Brings up to date the copies that a server missed changes to.
//!
//! To delete them would log their users out: PHP reads a later copy only if the first one's server
//! is dead, and takes a missing copy for an empty session.

use super::commands::{SessionCommand, When};
use super::link::{Detail, Link, Result, SessionCopy, Sight};
use super::site::Whereabouts;
use crate::engine::join;
use crate::{ServerId, StoredKey};

/// Their values are all held at once.
const AT_ONCE: usize = 100;

/// Gives each key the value that another copy has, or deletes it if there is none.
pub async fn restore(link: &Link, server: ServerId, keys: &[StoredKey]) -> Result<()> {
    for keys in keys.chunks(AT_ONCE) {
        let found = join(Vec::from_iter(keys.iter().map(|key| source(link, server, key)))).await;
        let writes = keys.iter().zip(&found).map(|(key, found)| match found {
            Some(SessionCopy { stored, left, .. }) => {
                let expiry = link.expiry(left.unwrap_or(link.lifetime()));
                let (data, flags) = (&stored.data[..], stored.flags);
                SessionCommand::Store { key, data, flags, expiry, when: When::Always }
            }
            None => SessionCommand::Delete(key, When::Always),
        });
        let replies = link.exchange(server, &Vec::from_iter(writes)).await?;
        // A server that has no room for a value must still lose the old one.
        let refused = keys.iter().zip(replies).filter(|(_, reply)| reply.is_err());
        let deletes =
            Vec::from_iter(refused.map(|(key, _)| SessionCommand::Delete(key, When::Always)));
        link.exchange(server, &deletes).await?.into_iter().try_for_each(|it| it.map(drop))?;
    }
    Ok(())
}

/// A copy on another server of the same path, which is up and has missed no change to it.
async fn source(link: &Link, server: ServerId, key: &[u8]) -> Option<SessionCopy> {
    let id = link.site().belonging(server, key)?.id;
    let Whereabouts { places, previous } = link.whereabouts(&id)?;
    let mut others = Vec::new();
    for path in [&places].into_iter().chain(&previous) {
        if path.holders().any(|each| each == server) {
            others.extend(path.copies.iter().filter(|&&other| other != server));
        }
    }
    for other in others {
        if link.is_up(other)
            && link.port.router().hint_number(other, key).is_none()
            && let reads = link.reads(other, key, Detail::AndTimeLeft)
            && let Ok(replies) = link.exchange(other, &reads).await
            && let Ok(Sight::Copy(found)) =
                link.sight(other, key, Detail::AndTimeLeft, replies).await
        {
            return Some(found);
        }
    }
    None
}
