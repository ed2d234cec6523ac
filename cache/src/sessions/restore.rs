//! Brings up to date the copies that a server missed changes to.
//!
//! To delete them would log their users out: PHP reads a later copy only if the first one's server
//! is dead, and takes a missing copy for an empty session.

use std::collections::BTreeMap;

use super::lifetime::memcached_expiry;
use super::link::{Fault, Link};
use super::wire::{Command, Reply, When};
use crate::{Outcome, StoredKey};

/// Few enough that their commands, or else their replies, fit in a socket's buffer.
const AT_ONCE: usize = 100;

impl Link<'_> {
    /// Gives each key the value that another copy has, or deletes it if there is none.
    pub async fn restore(&self, keys: &[StoredKey]) -> Result<(), Fault> {
        let mut by_source: BTreeMap<_, Vec<&[u8]>> = BTreeMap::new();
        keys.iter().for_each(|key| by_source.entry(self.source(key)).or_default().push(key));
        for (mut source, keys) in by_source {
            for keys in keys.chunks(AT_ONCE) {
                let mut replies = Vec::new();
                if let Some(number) = source {
                    let reads =
                        keys.iter().flat_map(|key| [Command::Get(key), Command::TimeLeft(key)]);
                    match (Link { number, ..*self }).exchange(&Vec::from_iter(reads), false).await {
                        Ok(found) => replies = found,
                        Err(_) => source = None,
                    }
                }
                let mut found = replies.chunks(2);
                let writes = keys.iter().map(|&key| match found.next() {
                    Some([Reply::Item(item), Reply::Number(left)]) => {
                        let expiry = memcached_expiry(*left, self.driver.unix_time);
                        Command::Store {
                            key,
                            data: &item.data,
                            flags: item.flags,
                            expiry,
                            when: When::Always,
                        }
                    }
                    _ => Command::Delete(key),
                });
                let writes = Vec::from_iter(writes);
                let mut written = self.exchange(&writes, false).await;
                // A server that has no room for a value must still lose the old one.
                if let Err((Outcome::Refused, _)) = written {
                    let deletes = Vec::from_iter(keys.iter().map(|key| Command::Delete(key)));
                    written = self.exchange(&deletes, false).await;
                }
                written?;
            }
        }
        Ok(())
    }

    /// Another server with a copy of this key, which is up and has missed no change to it.
    fn source(&self, key: &[u8]) -> Option<usize> {
        let places = self.sessions.places(self.sessions.handler.id(key)?)?;
        let mut others = places.copies.into_iter().filter(|&server| server != self.number);
        others.find(|&server| self.sessions.servers[server].is_current(key))
    }
}
