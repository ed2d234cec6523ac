//! Which keys on the old ring's servers have to move. It reads no value and changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use anyring_cache::{Protocol, ServerId};
use anyring_core::{Ring, hash_tag};

use super::Servers;
use crate::error::Result;
use crate::net::{self, Connection, for_all, memcached, redis};
use crate::output::progress::Progress;

/// Many keys in little more memory than their bytes.
#[derive(Default)]
pub struct KeyList {
    bytes: Vec<u8>,
    lengths: Vec<u32>,
}

impl KeyList {
    pub fn push(&mut self, key: &[u8]) {
        self.bytes.extend_from_slice(key);
        // Redis's longest key has 512 MiB.
        self.lengths.push(key.len() as u32);
    }

    pub fn len(&self) -> usize {
        self.lengths.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.bytes[..];
        self.lengths.iter().map_while(move |&length| rest.split_off(..length as usize))
    }
}

/// The keys that go from one server to another.
pub struct Flow {
    pub from: ServerId,
    pub to: ServerId,
    pub keys: KeyList,
}

#[derive(Default)]
pub struct Survey {
    pub flows: Vec<Flow>,
    /// Keys that are where the new ring puts them.
    pub in_place: u64,
    /// Keys that are where neither ring puts them.
    pub strays: u64,
    /// Keys that a ring gives no place, or that are not the clients' own.
    pub others: u64,
    /// One of the keys that have a `{tag}`.
    pub tagged: Option<Vec<u8>>,
}

impl Survey {
    /// Lists the keys of each live server of the old ring.
    ///
    /// All are listed before any moves, as memcached holds up other work while its list is unread.
    pub fn take(servers: &Servers, old: &Ring, progress: &Progress) -> Result<Self> {
        let mut sources = servers.router.members();
        sources.retain(|&id| old.index_of(&servers.name(id)).is_some_and(|at| old.is_live(at)));
        let parts = for_all(&sources, net::AT_ONCE, |&id| {
            let listed = servers.connect(id).and_then(|to| Self::of_one(servers, id, to, progress));
            listed.map_err(|error| servers.blame(id, &error))
        })?;
        let mut whole = Self::default();
        for part in parts {
            whole.flows.extend(part.flows);
            whole.in_place += part.in_place;
            whole.strays += part.strays;
            whole.others += part.others;
            whole.tagged = whole.tagged.or(part.tagged);
        }
        Ok(whole)
    }

    fn of_one(
        servers: &Servers,
        from: ServerId,
        mut connection: Connection,
        progress: &Progress,
    ) -> io::Result<Self> {
        let protocol = servers.router.settings().protocol;
        let (mut survey, mut leaving) = (Self::default(), BTreeMap::<_, KeyList>::new());
        let mut sort = |key: &[u8]| {
            match servers.router.places(key) {
                Some((_, new)) if new == from => survey.in_place += 1,
                Some((old, new)) if old == from => leaving.entry(new).or_default().push(key),
                Some(_) => survey.strays += 1,
                None => survey.others += 1,
            }
            if survey.tagged.is_none() && hash_tag(key, *b"{}").len() != key.len() {
                survey.tagged = Some(key.into());
            }
            progress.advance(1);
        };
        progress.expect(net::count_keys(protocol, &mut connection)?);
        if protocol == Protocol::Redis {
            let mut scan = redis::Scan::new();
            while let Some(keys) = scan.next_keys(connection.renewed(), redis::SCAN_COUNT)? {
                keys.iter().for_each(|key| sort(key));
            }
        } else {
            let mut dump = memcached::Dump::start(connection.renewed())?;
            while let Some(key) = dump.next_key()? {
                sort(&key);
                dump.connection.renewed();
            }
        }
        let flows = leaving.into_iter().map(|(to, keys)| Flow { from, to, keys });
        Ok(Self { flows: flows.collect(), ..survey })
    }

    pub fn to_move(&self) -> u64 {
        self.flows.iter().map(|flow| flow.keys.len() as u64).sum()
    }

    /// Fails unless every server that is to get keys answers.
    pub fn check_targets(&self, servers: &Servers) -> Result {
        let targets: BTreeSet<_> = self.flows.iter().map(|flow| flow.to).collect();
        let protocol = servers.router.settings().protocol;
        let answers = for_all(&Vec::from_iter(targets), net::AT_ONCE, |&id| {
            let counted = servers.connect(id).and_then(|mut to| net::count_keys(protocol, &mut to));
            counted.map_err(|error| servers.blame(id, &error))
        });
        answers.map(drop)
    }
}
