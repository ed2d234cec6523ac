//! Made-up servers that know the primitives. A value is the number of the write that made it.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use anyring_cache::{Answer, Digest, Dump, Evicts, Facts, Opcode, Primitive, StoredKey};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Value(u32),
    Placeholder,
    /// A lock or a mark.
    Empty,
}

#[derive(Clone, Copy)]
struct Entry {
    content: Content,
    /// When the server removes it, and when it stops being a lock.
    expiry: Option<Duration>,
    end: Duration,
    token: u64,
}

#[derive(Default)]
pub struct Server {
    entries: HashMap<StoredKey, Entry>,
    writes: u64,
    pub is_redis: bool,
    pub is_dead: bool,
    pub is_replica: bool,
    /// A memcached with no room for locks and marks.
    pub is_full: bool,
    /// With `ExpiringKeys` it is at its limit, and at once evicts whatever expires.
    pub evicts: Evicts,
    /// It evicts the next copy that it is given.
    pub evicts_next_copy: bool,
    /// The changes that a replica has yet to get.
    pub stream: Option<VecDeque<(StoredKey, Option<u32>)>>,
}

impl Server {
    pub fn get(&self, key: &[u8]) -> Option<u32> {
        if let Content::Value(value) = self.entries.get(key)?.content { Some(value) } else { None }
    }

    /// Whether it has this value of the key, even if that is set aside.
    pub fn keeps(&self, key: &[u8], value: u32) -> bool {
        self.entries.iter().any(|(at, it)| at.ends_with(key) && it.content == Content::Value(value))
    }

    /// Whether it has the key, or something that stands for it, as a listing would tell.
    pub fn lists(&self, key: &[u8]) -> bool {
        self.entries.iter().any(|(at, it)| at.ends_with(key) && it.content != Content::Placeholder)
    }

    pub fn has_placeholder(&self, key: &[u8]) -> bool {
        self.entries.get(key).is_some_and(|entry| entry.content == Content::Placeholder)
    }

    pub fn set(&mut self, key: &StoredKey, value: Option<u32>) {
        self.entries.remove(key);
        if let Some(value) = value {
            self.store(key, Content::Value(value), None);
        }
        self.stream.iter_mut().for_each(|stream| stream.push_back((key.clone(), value)));
    }

    pub fn expire(&mut self, now: Duration) {
        let evicts = self.evicts == Evicts::ExpiringKeys;
        self.entries.retain(|_, entry| entry.expiry.is_none_or(|time| now < time && !evicts));
    }

    pub fn run(&mut self, Primitive { opcode, key, .. }: &Primitive, now: Duration) -> Answer {
        let told = |is_so| if is_so { Answer::Yes } else { Answer::No };
        let entry = self.entries.get(key).copied();
        let has = |token: u64| entry.is_some_and(|entry| entry.token == token);
        let is_open =
            |fence| if self.is_redis { now.as_millis() as u64 <= fence } else { has(fence) };
        // memcached's clock ticks in whole seconds.
        let clock = if self.is_redis { now } else { Duration::from_secs(now.as_secs()) };
        match *opcode {
            Opcode::Version => Answer::Yes,
            Opcode::Describe => Answer::Facts(Facts {
                clock: Some(clock.as_millis() as u64),
                is_replica: self.is_replica,
                evicts: self.evicts,
            }),
            Opcode::Lock { .. } if self.is_full => Answer::Full,
            Opcode::Mark if self.is_full => Answer::Refusal("out of memory".into()),
            Opcode::Lock { .. } if entry.is_some_and(|entry| now < entry.end) => Answer::No,
            Opcode::Lock { seconds, expires } => {
                let end = clock + Duration::from_secs(seconds);
                let token = self.store(key, Content::Empty, expires.then_some(end));
                self.entries.entry(key.clone()).and_modify(|entry| entry.end = end);
                Answer::Token(token)
            }
            Opcode::Holds(token) => told(has(token)),
            Opcode::Unlock(token) => {
                told(token.is_none_or(has) && self.entries.remove(key).is_some())
            }
            Opcode::Look => match entry {
                None => Answer::No,
                Some(Entry { content: Content::Placeholder, .. }) => Answer::Placeholder,
                Some(_) if self.is_redis => Answer::Yes,
                Some(entry) => Answer::Token(entry.token),
            },
            Opcode::Mark => told(self.store(key, Content::Empty, None) > 0),
            Opcode::Digest => (self.get(key))
                .map_or(Answer::No, |it| Answer::Digest(Digest { hash: it.into(), expiry: None })),
            Opcode::Weigh => unreachable!("only the command weighs keys"),
            Opcode::Reserve(_) if entry.is_some() => Answer::No,
            Opcode::Reserve(until) => {
                let token = self.store(key, Content::Placeholder, Some(Duration::from_secs(until)));
                self.expire(now);
                Answer::Token(token)
            }
            Opcode::Dump => (self.get(key)).map_or(Answer::No, |flags| {
                Answer::Dump(Dump { data: [].into(), flags, expiry: 0 })
            }),
            Opcode::Restore(fence, Dump { flags, .. }) => {
                let is_stored = is_open(fence) && !(self.is_redis && entry.is_some());
                if is_stored {
                    let is_evicted = std::mem::take(&mut self.evicts_next_copy);
                    self.set(key, Some(flags).filter(|_| !is_evicted));
                }
                told(is_stored)
            }
            Opcode::DeleteIfSame(fence, Dump { flags, .. }) => {
                let is_let = is_open(fence) && self.get(key) == Some(flags);
                if is_let {
                    self.set(key, None);
                }
                told(is_let)
            }
            Opcode::Delete(fence) => {
                let is_let = fence.is_none_or(is_open) || !self.is_redis && entry.is_none();
                if is_let {
                    self.set(key, None);
                }
                told(is_let)
            }
        }
    }

    fn store(&mut self, key: &StoredKey, content: Content, expiry: Option<Duration>) -> u64 {
        self.writes += 1;
        let entry = Entry { content, expiry, end: Duration::MAX, token: self.writes };
        self.entries.insert(key.clone(), entry);
        self.writes
    }
}
