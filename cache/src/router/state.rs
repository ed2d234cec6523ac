//! What a router knows: its members, the ring in use, and the rings that it has left.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use anyring_core::{Error, Result, Ring};

use super::ServerId;
use super::health::{Event, Server};
use crate::Settings;
use crate::keys::KeyRule;

/// How long other programs may go on using a ring that we have left. Of those that fail over,
/// pymemcache leaves a server alone the longest, for up to twice 60 s.
const LINGER: Duration = Duration::from_secs(120);
const MOST_FORMER_RINGS: usize = 64;

/// A ring, with the server behind each of its nodes.
#[derive(Clone)]
pub(super) struct View {
    ring: Ring,
    servers: Arc<[ServerId]>,
}

impl View {
    #[inline]
    pub fn place(&self, hashed: &[u8]) -> Option<ServerId> {
        self.ring.get(hashed).map(|index| self.servers[index])
    }
}

pub(super) struct State {
    pub settings: Settings,
    pub keys: Arc<KeyRule>,
    /// The members with all of them up, which gives each key's home.
    pub homes: View,
    pub in_use: View,
    /// Rings under which copies were placed, each with the time until which they count.
    pub former: Vec<(View, Duration)>,
    /// The members, and those that a former ring still has.
    pub servers: BTreeMap<ServerId, Server>,
    pub events: VecDeque<Event>,
    pub are_all_up: bool,
    pub version: u64,
    /// Orders the hints, so that one which was renewed during its delivery is kept.
    pub hint_count: u64,
    next_id: ServerId,
}

impl State {
    pub fn new(ring: &Ring, keys: Arc<KeyRule>, settings: Settings) -> Self {
        let unknown = View { ring: ring.clone(), servers: Arc::default() };
        let mut state = Self {
            settings,
            keys,
            homes: unknown.clone(),
            in_use: unknown,
            former: Vec::new(),
            servers: BTreeMap::new(),
            events: VecDeque::new(),
            are_all_up: true,
            version: 0,
            hint_count: 0,
            next_id: 0,
        };
        state.homes = state.enrol(ring.clone());
        state.in_use = state.homes.clone();
        state
    }

    pub fn ring(&self) -> &Ring {
        &self.in_use.ring
    }

    pub fn members(&self) -> Vec<ServerId> {
        let mut seen = HashSet::new();
        let servers = self.homes.servers.iter().copied();
        servers.filter(|id| self.servers[id].is_member && seen.insert(*id)).collect()
    }

    pub fn home(&self, stored: &[u8]) -> Option<ServerId> {
        self.homes.place(self.keys.hashed(stored))
    }

    /// Where the key goes now. Without failover that server may be down.
    #[inline]
    pub fn place(&self, stored: &[u8]) -> Option<ServerId> {
        self.in_use.place(self.keys.hashed(stored))
    }

    #[inline]
    pub fn ready_server(&self, stored: &[u8]) -> Option<ServerId> {
        let id = self.place(stored)?;
        let server = self.servers.get(&id)?;
        (server.is_sound() && !server.hints.contains_key(stored)).then_some(id)
    }

    pub fn set_members(&mut self, ring: &Ring, now: Duration) -> Result<()> {
        let old = &self.homes.ring;
        if ring.scheme().name() != old.scheme().name() || ring.options() != old.options() {
            return Err(Error::invalid(format!(
                "the new servers must keep the client's `scheme`, {:?}, and its options",
                old.scheme().name()
            )));
        }
        // A ring made from the one in use has our own marks, which must not become the user's.
        let ours: HashSet<_> = self.down_names().collect();
        let ring = ring.with_down(ring.down().filter(|name| !ours.contains(name)))?;
        let homes = self.enrol(ring);
        let left = std::mem::replace(&mut self.homes, homes);
        self.remember(left, now);
        self.reroute(now);
        for id in self.members() {
            self.ask_for_repair(id);
        }
        Ok(())
    }

    /// Follows a change of members or of health.
    pub fn reroute(&mut self, now: Duration) {
        let mut view = self.homes.clone();
        if self.settings.fails_over(&view.ring) {
            let down = self.homes.ring.down().chain(self.down_names());
            // With no memory for another ring, the down servers' keys fail instead.
            view.ring = self.homes.ring.with_down(down).unwrap_or(view.ring);
        }
        let left = std::mem::replace(&mut self.in_use, view);
        self.remember(left, now);
        let are_all_up = self.down_names().next().is_none();
        self.are_all_up = are_all_up;
        self.version += 1;
        self.evict_guests();
        self.expire(now);
    }

    /// Forgets the former rings whose time is over, and the servers that only they had.
    pub fn expire(&mut self, now: Duration) {
        let before = self.former.len();
        self.former.retain(|(_, until)| now < *until);
        self.former.drain(..self.former.len().saturating_sub(MOST_FORMER_RINGS));
        if self.former.len() < before {
            let views = self.former.iter().map(|(view, _)| view).chain([&self.homes]);
            let kept: HashSet<_> = views.flat_map(|view| view.servers.iter()).collect();
            self.servers.retain(|id, _| kept.contains(id));
        }
    }

    fn remember(&mut self, left: View, now: Duration) {
        if left.ring != self.homes.ring {
            self.former.retain(|(view, _)| view.ring != left.ring);
            self.former.push((left, now.saturating_add(LINGER + self.settings.dead_time)));
        }
    }

    fn down_names(&self) -> impl Iterator<Item = &str> {
        let down = self.servers.values().filter(|server| server.is_member && !server.is_up());
        down.map(|server| &*server.name)
    }

    /// Makes the ring's live nodes the members. One that was known keeps its health and its hints.
    fn enrol(&mut self, ring: Ring) -> View {
        let mut ids = HashMap::new();
        for (&id, server) in &mut self.servers {
            server.is_member = false;
            ids.insert(server.name.clone(), id);
        }
        let servers = ring.nodes().iter().enumerate().map(|(index, node)| {
            let name: Arc<str> = node.name.as_str().into();
            let id = *ids.entry(name.clone()).or_insert_with(|| {
                self.next_id += 1;
                self.next_id - 1
            });
            let server = self.servers.entry(id).or_insert_with(|| Server::new(name));
            server.is_member = ring.is_live(index);
            id
        });
        View { servers: servers.collect(), ring }
    }
}
