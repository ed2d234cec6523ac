//! What a router knows: its members, the ring in use, the previous one, and those that it has left.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::mem::replace;
use std::sync::Arc;
use std::time::Duration;

use anyring_core::{Error, Result, Ring};

use super::names::{ServerId, StoredKey, mark_key};
use super::server::{Event, Profile, Server};
use crate::Settings;
use crate::keys::KeyRule;
use crate::metrics::Sketch;

/// How long other programs may go on using a ring that we have left. Of those that fail over,
/// pymemcache leaves a server alone the longest, for up to twice 60 s.
const LINGER: Duration = Duration::from_secs(120);
const MOST_FORMER_RINGS: usize = 64;

/// A ring, with the server behind each of its nodes.
#[derive(Clone)]
pub(super) struct View {
    ring: Ring,
    pub keys: Arc<KeyRule>,
    pub servers: Arc<[ServerId]>,
}

impl View {
    #[inline]
    pub fn place(&self, stored: &[u8]) -> Option<ServerId> {
        self.ring.get(self.keys.hashed(stored)).map(|index| self.servers[index])
    }

    /// The same for many keys side by side, with `none` for one that has no server.
    #[inline]
    pub fn place_all<'k>(
        &self,
        stored: impl Iterator<Item = &'k [u8]>,
        servers: &mut [ServerId],
        none: ServerId,
    ) {
        if let [only] = servers {
            return stored.for_each(|key| *only = self.place(key).unwrap_or(none));
        }
        self.ring.get_many(stored.map(|key| self.keys.hashed(key)), servers);
        for server in servers {
            *server = self.servers.get(*server as usize).copied().unwrap_or(none);
        }
    }
}

pub(super) struct State {
    pub settings: Settings,
    /// The members with all of them up, which gives each key's home.
    pub homes: View,
    pub in_use: View,
    /// A second ring, under which values may still lie.
    pub previous: Option<View>,
    /// The last ring that was the previous one. Calls in flight may still need its servers.
    drained: Option<View>,
    /// Rings under which copies were placed, each with the time until which they count.
    pub former: Vec<(View, Duration)>,
    /// The members, and those that a former ring still has.
    pub servers: BTreeMap<ServerId, Server>,
    /// For pairs of names, the lesser id first: whether they have proved to reach one server.
    pub aliases: BTreeMap<[ServerId; 2], bool>,
    pub events: VecDeque<Event>,
    pub are_all_up: bool,
    pub version: u64,
    /// Orders the hints, so that one which was renewed during its delivery is kept.
    pub hint_count: u64,
    pub sketch: Sketch,
    /// The servers of a previous ring that only the caller places keys by.
    pub shown_as_previous: Vec<ServerId>,
    next_id: ServerId,
}

impl State {
    pub fn new(ring: &Ring, keys: Arc<KeyRule>, settings: Settings) -> Self {
        let unknown = View { ring: ring.clone(), keys: keys.clone(), servers: Arc::default() };
        let mut state = Self {
            settings,
            homes: unknown.clone(),
            in_use: unknown,
            previous: None,
            drained: None,
            former: Vec::new(),
            servers: BTreeMap::new(),
            aliases: BTreeMap::new(),
            events: VecDeque::new(),
            are_all_up: true,
            version: 0,
            hint_count: 0,
            sketch: Sketch::default(),
            shown_as_previous: Vec::new(),
            next_id: 0,
        };
        state.homes = state.enrol(ring.clone(), keys);
        state.in_use = state.homes.clone();
        state
    }

    pub fn ring(&self) -> &Ring {
        &self.in_use.ring
    }

    pub fn members(&self) -> Vec<ServerId> {
        let mut seen = HashSet::new();
        let views = [&self.homes].into_iter().chain(&self.previous);
        let servers = views.flat_map(|view| view.servers.iter().copied());
        servers.filter(|id| self.servers[id].is_member && seen.insert(*id)).collect()
    }

    pub fn home(&self, stored: &[u8]) -> Option<ServerId> {
        self.homes.place(stored)
    }

    /// Where the key goes now. Without failover that server may be down.
    #[inline]
    pub fn place(&self, stored: &[u8]) -> Option<ServerId> {
        self.in_use.place(stored)
    }

    /// The key's home under the previous ring, if that is not where it goes now.
    #[inline]
    pub fn previous_place(&self, stored: &[u8]) -> Option<ServerId> {
        let previous = self.previous.as_ref()?.place(stored)?;
        self.place(stored).is_none_or(|id| !self.is_one_server(id, previous)).then_some(previous)
    }

    /// Whether the two are known to be the same.
    #[inline]
    pub fn is_one_server(&self, first: ServerId, second: ServerId) -> bool {
        first == second || self.aliases.get(&[first.min(second), first.max(second)]) == Some(&true)
    }

    /// The keys that mark the change from the previous ring to ours, and the change back.
    ///
    /// Every client and the command must arrive at the same, though one ring can be described in
    /// many ways. So only the addresses count, unless those stay as they are.
    pub fn marks(&self) -> Option<[StoredKey; 2]> {
        let describe = |view: &View| {
            let addresses = view.servers.iter().map(|id| self.servers[id].address.as_str());
            let mut nodes: Vec<_> = addresses.zip(view.ring.nodes()).collect();
            nodes.sort_by_key(|&(address, _)| address);
            let total: f64 = nodes.iter().map(|(_, node)| node.weight).sum();
            let shares = nodes.iter().map(|(_, node)| format!(" {:.4}", node.weight / total));
            let rule = view.ring.scheme().name().to_owned() + &shares.collect::<String>();
            (nodes.iter().map(|&(address, _)| address).collect::<Vec<_>>().join(" "), rule)
        };
        let (previous, ours) = (describe(self.previous.as_ref()?), describe(&self.homes));
        Some([[&previous, &ours], [&ours, &previous]].map(|[(from, _), (to, rule)]| {
            mark_key(&format!("{from} to {}", if from == to { rule } else { to }))
        }))
    }

    pub fn fails_over(&self) -> bool {
        self.settings.fails_over(&self.homes.ring)
    }

    #[inline]
    pub fn ready_server(&self, stored: &[u8]) -> Option<ServerId> {
        let id = self.place(stored)?;
        let server = self.servers.get(&id)?;
        let is_ready = server.is_sound() && !server.hints.contains_key(stored);
        (is_ready && self.previous_place(stored).is_none()).then_some(id)
    }

    pub fn set_members(
        &mut self,
        ring: &Ring,
        previous: Option<&Ring>,
        now: Duration,
    ) -> Result<()> {
        let (ring, keys) = self.accept(ring)?;
        let previous = previous.map(|previous| self.accept(previous)).transpose()?;
        self.servers.values_mut().for_each(|server| server.is_member = false);
        let homes = self.enrol(ring, keys);
        let previous = previous.map(|(ring, keys)| self.enrol(ring, keys));
        let (left, drained) =
            (replace(&mut self.homes, homes), replace(&mut self.previous, previous));
        let had_previous = drained.is_some();
        self.drained = drained.or(self.drained.take());
        self.remember(left, now);
        self.reroute(now);
        // A previous ring is dropped once its keys have moved. A hint for one of its places could
        // only delete a current value, if that is the new place under another name.
        if let Some(drained) = self.drained.as_ref().filter(|_| had_previous) {
            self.former.retain(|(view, _)| view.ring != drained.ring);
        }
        for id in self.members() {
            self.ask_for_repair(id);
        }
        Ok(())
    }

    /// Follows a change of members or of health.
    pub fn reroute(&mut self, now: Duration) {
        let mut view = self.homes.clone();
        if self.fails_over() {
            let down = self.homes.ring.down().chain(self.down_names(&self.homes));
            // With no memory for another ring, the down servers' keys fail instead.
            view.ring = self.homes.ring.with_down(down).unwrap_or(view.ring);
        }
        let left = replace(&mut self.in_use, view);
        self.remember(left, now);
        self.are_all_up = self.servers.values().all(|server| server.is_up() || !server.is_member);
        self.version += 1;
        // A name that was down may reach another server when it is back.
        for server in self.servers.values_mut() {
            let kept = if server.is_up() { server.profile } else { Profile::default() };
            server.profile = Profile { facts: None, marked_at: None, ..kept };
        }
        self.aliases.retain(|pair, is_alias| {
            *is_alias && pair.iter().all(|id| self.servers.get(id).is_some_and(Server::is_up))
        });
        self.hint_stand_in_keys();
        self.expire(now);
    }

    /// Forgets the former rings whose time is over, and the servers that only they had.
    pub fn expire(&mut self, now: Duration) {
        let before = self.former.len();
        self.former.retain(|(_, until)| now < *until);
        self.former.drain(..self.former.len().saturating_sub(MOST_FORMER_RINGS));
        if self.former.len() < before {
            let views = self.former.iter().map(|(view, _)| view).chain([&self.homes]);
            let views = views.chain(&self.previous).chain(&self.drained);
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

    /// The ring without our own marks, which one made from the ring in use has, and its key rule.
    fn accept(&self, ring: &Ring) -> Result<(Ring, Arc<KeyRule>)> {
        let is_alike = |view: &&View| {
            ring.scheme().name() == view.ring.scheme().name()
                && ring.options() == view.ring.options()
        };
        let keys = match [&self.homes].into_iter().chain(&self.previous).find(is_alike) {
            Some(known) => known.keys.clone(),
            None => Arc::new(KeyRule::new(ring, &self.settings, false)?),
        };
        if keys.prefix() != self.homes.keys.prefix() {
            return Err(Error::invalid("every ring of one client must have the same `prefix`"));
        }
        let ours: HashSet<_> = self.down_names(&self.homes).collect();
        Ok((ring.with_down(ring.down().filter(|name| !ours.contains(name)))?, keys))
    }

    fn down_names<'a>(&'a self, view: &'a View) -> impl Iterator<Item = &'a str> {
        let servers = view.servers.iter().filter_map(|id| self.servers.get(id));
        servers.filter(|server| server.is_member && !server.is_up()).map(|server| &*server.name)
    }

    /// Makes the ring's live nodes members. One that was known keeps its health and its hints.
    fn enrol(&mut self, ring: Ring, keys: Arc<KeyRule>) -> View {
        let mut ids: HashMap<_, _> =
            self.servers.iter().map(|(&id, s)| (s.name.clone(), id)).collect();
        let port = self.settings.protocol.default_port();
        let servers = ring.nodes().iter().enumerate().map(|(index, node)| {
            let name: Arc<str> = node.name.as_str().into();
            let id = *ids.entry(name.clone()).or_insert_with(|| {
                self.next_id += 1;
                self.next_id - 1
            });
            let server = self.servers.entry(id).or_insert_with(|| Server::new(name, port));
            server.is_member |= ring.is_live(index);
            id
        });
        View { servers: servers.collect(), keys, ring }
    }
}
