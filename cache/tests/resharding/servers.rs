//! Made-up servers that know the chores. A value is the number of the write that made it.

use std::collections::HashMap;
use std::time::Duration;

use anyring_cache::{Answer, Chore, Item, Protocol, StoredKey};

struct Entry {
    /// None for a lock or a placeholder.
    value: Option<u32>,
    until: Duration,
    token: u64,
}

#[derive(Default)]
pub struct Server {
    entries: HashMap<StoredKey, Entry>,
    writes: u64,
    pub is_dead: bool,
}

impl Server {
    pub fn get(&self, key: &[u8]) -> Option<u32> {
        self.entries.get(key)?.value
    }

    pub fn set(&mut self, key: &StoredKey, value: Option<u32>) {
        self.entries.remove(key);
        if value.is_some() {
            self.store(key, value, Duration::MAX);
        }
    }

    pub fn expire(&mut self, now: Duration) {
        self.entries.retain(|_, entry| now < entry.until);
    }

    pub fn run(&mut self, chore: &Chore, protocol: Protocol, now: Duration) -> Answer {
        let told = |is_so| if is_so { Answer::Yes } else { Answer::No };
        let is_redis = protocol == Protocol::Redis;
        let after = |seconds: u64| now + Duration::from_secs(seconds);
        match chore {
            Chore::Lock(key, _) | Chore::Reserve(key, _) if self.entries.contains_key(key) => {
                Answer::No
            }
            // memcached's clock ticks in whole seconds, so the worst is a short lock...
            Chore::Lock(key, time) => told(self.store(key, None, after(time - 1)) > 0),
            Chore::Reserve(_, time) if is_redis => Answer::Token(after(*time).as_micros() as u64),
            // ...and a long placeholder.
            Chore::Reserve(key, time) => Answer::Token(self.store(key, None, after(*time))),
            Chore::Look(key) => told(self.entries.contains_key(key)),
            Chore::Unlock(key) | Chore::Delete(key) => told(self.entries.remove(key).is_some()),
            Chore::Dump(key) => self.get(key).map_or(Answer::No, |flags| {
                Answer::Item(Item { data: [].into(), flags, expiry: 0 })
            }),
            Chore::Restore(key, token, item) => {
                let holds = match self.entries.get(key) {
                    Some(entry) => !is_redis && entry.token == *token,
                    None => is_redis && now.as_micros() as u64 <= *token,
                };
                told(holds && self.store(key, Some(item.flags), Duration::MAX) > 0)
            }
        }
    }

    fn store(&mut self, key: &StoredKey, value: Option<u32>, until: Duration) -> u64 {
        self.writes += 1;
        self.entries.insert(key.clone(), Entry { value, until, token: self.writes });
        self.writes
    }
}
