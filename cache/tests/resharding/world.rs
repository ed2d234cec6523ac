//! The pool with which a history begins: its servers, its keys, and its past.

use anyring_cache::{Evicts, Protocol, Settings, StoredKey};
use anyring_core::Ring;
use fastrand::Rng;

use crate::servers::Server;
use crate::truth::Truth;

/// The last is a second name of the first, or its replica, or a server of its own.
pub const NAMES: [&str; 4] = ["a", "b", "c", "d"];
/// No write stores this.
pub const LEFTOVER: u32 = u32::MAX;

/// What is unusual about the servers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirk {
    None,
    Alias,
    Replica,
    /// They die and return, and replies are lost. Only for a store.
    Faults,
    /// One is at its limit: memcached takes no lock, and Redis evicts what expires.
    Full,
    EvictsCopies,
    /// Redis evicts a migrator's lock while it copies.
    EvictsLocks,
}

pub struct Key {
    pub name: StoredKey,
    pub truth: Truth,
    /// The servers of its old place and its new.
    pub places: [usize; 2],
    /// Whether its places may differ, so that a cache may miss and a store may refuse.
    pub may_conflict: bool,
    /// Whether a cache has been asked to change it while that was so, and may have dropped it.
    pub may_be_dropped: bool,
}

pub struct World<'a> {
    pub settings: Settings,
    pub old: &'a Ring,
    pub new: &'a Ring,
    pub quirk: Quirk,
    /// Whether the runbook's step 0 is followed.
    pub is_prepared: bool,
    pub is_traced: bool,
    pub servers: [Server; NAMES.len()],
    pub keys: Vec<Key>,
}

impl<'a> World<'a> {
    pub fn new(rng: &mut Rng, rings: &'a [Ring]) -> Self {
        use Quirk::*;
        let (protocol, failover, quirks): (_, _, &[_]) = match rng.usize(..5) {
            0 | 1 => (Protocol::Memcached, Some(false), &[None, Alias, Full, EvictsCopies]),
            2 => (Protocol::Redis, Some(true), &[None, Alias, Replica, Full]),
            _ => (
                Protocol::Redis,
                Some(false),
                &[None, Alias, Replica, Faults, Full, EvictsCopies, EvictsLocks],
            ),
        };
        let quirk = quirks[rng.usize(..quirks.len())];
        let settings = Settings { protocol, failover, ..Settings::default() };
        let olds = rings.iter().filter(|ring| quirk != Replica || ring.index_of("d").is_none());
        let old = rng.choice(olds.collect::<Vec<_>>()).unwrap();
        let (new, is_prepared) = (&rings[rng.usize(..rings.len())], rng.bool());
        let mut world = Self {
            settings,
            old,
            new,
            quirk,
            is_prepared,
            is_traced: false,
            servers: Default::default(),
            keys: Vec::new(),
        };

        world.servers.iter_mut().for_each(|server| server.is_redis = protocol == Protocol::Redis);
        if protocol == Protocol::Redis && !matches!(quirk, EvictsCopies | EvictsLocks) {
            world.servers.iter_mut().for_each(|server| server.evicts = Evicts::Nothing);
        }
        if quirk == Full {
            let server = &mut world.servers[rng.usize(..NAMES.len())];
            match server.is_redis {
                true => server.evicts = Evicts::ExpiringKeys,
                false => server.is_full = true,
            }
        }
        if quirk == Replica {
            (world.servers[0].stream, world.servers[3].is_replica) = (Some([].into()), true);
        }
        (0..rng.usize(1..5)).for_each(|index| world.add_key(index, rng));
        world
    }

    pub fn server_of(&self, name: &str) -> usize {
        let index = NAMES.iter().position(|&each| each == name).unwrap();
        if index == 3 && self.quirk == Quirk::Alias { 0 } else { index }
    }

    pub fn is_cache(&self) -> bool {
        self.settings.protocol != Protocol::Redis || self.settings.failover == Some(true)
    }

    fn add_key(&mut self, index: usize, rng: &mut Rng) {
        let name: StoredKey = format!("k{index}-{}", rng.u16(..)).as_bytes().into();
        let places @ [old, new] =
            [self.old, self.new].map(|ring| self.server_of(ring.get_name(&name).unwrap()));
        let value = (rng.usize(..4) > 0).then_some(0);
        self.servers[old].set(&name, value);
        // Only a preparation can tell the leftover of a deleted key from a value.
        let can_be_told = self.is_prepared || value.is_some() && self.quirk != Quirk::Faults;
        let has_leftover =
            old != new && can_be_told && self.quirk != Quirk::Replica && rng.usize(..3) == 0;
        if has_leftover {
            self.servers[new].set(&name, Some(LEFTOVER));
        }
        let may_conflict = has_leftover && !self.is_prepared;
        self.keys.push(Key {
            name,
            truth: Truth::new(value),
            places,
            may_conflict,
            may_be_dropped: false,
        });
    }
}
