//! The other places where a copy of a key may lie, and the hints that get rid of such copies.
//!
//! An outage, a change of members and a previous ring are the same case here: some ring that is or
//! was in use puts the key on another server.

use super::names::{ServerId, StoredKey};
use super::state::State;

/// A hint's key, and its number at the time that its delivery began.
pub(super) type Hint = (StoredKey, u64);

impl State {
    /// Every server on which we or another program may look for the key, each once.
    fn places(&self, key: &[u8]) -> Vec<ServerId> {
        if !self.settings.is_cache() {
            return Vec::new();
        }
        let former = self.former.iter().map(|(view, _)| view);
        let views = [&self.homes, &self.in_use].into_iter().chain(&self.previous).chain(former);
        let mut places: Vec<_> = views.filter_map(|view| view.place(key)).collect();
        places.sort_unstable();
        places.dedup();
        places
    }

    /// Notes what a write to `target` will leave behind, before it is sent. If some server has no
    /// room for that, gives it instead, and the write must fail.
    pub fn reserve(&mut self, key: &StoredKey, target: ServerId) -> Result<(), ServerId> {
        let mut owing = self.places(key);
        // A server that is up is told straight after the write, and so needs no room.
        owing.retain(|id| self.servers.get(id).is_some_and(|s| s.is_member && !s.is_up()));
        let is_stand_in = self.is_stand_in(key, target);
        let mut keepers = owing.iter().chain(is_stand_in.then_some(&target));
        if let Some(&full) = keepers.find(|&&id| !self.has_room(id, key)) {
            return Err(full);
        }
        owing.into_iter().for_each(|id| self.hint(id, key));
        if is_stand_in {
            self.add_stand_in_key(target, key);
        }
        Ok(())
    }

    /// A write may have reached `target`. Gives the other servers that must now delete the key.
    /// `spared` is known to have no copy.
    pub fn written(
        &mut self,
        key: &StoredKey,
        target: ServerId,
        spared: Option<ServerId>,
    ) -> Vec<ServerId> {
        let mut outdated = self.places(key);
        outdated.retain(|&id| !self.is_one_server(id, target) && Some(id) != spared);
        if self.is_stand_in(key, target) {
            // The key may have moved while the write was on its way.
            if self.place(key) == Some(target) {
                self.add_stand_in_key(target, key);
            } else {
                outdated.push(target);
            }
        }
        for &id in &outdated {
            // Nothing but its return could empty the hints of a server that has left.
            if self.servers.get(&id).is_some_and(|s| s.is_member) || self.has_room(id, key) {
                self.hint(id, key);
            }
        }
        outdated
    }

    /// The key's value is out of date, but its new one could not be stored.
    pub fn outdated(&mut self, key: &StoredKey) -> Vec<ServerId> {
        let mut places = self.places(key);
        places.retain(|&id| self.has_room(id, key));
        places.iter().for_each(|&id| self.hint(id, key));
        places
    }

    /// Turns the copies that we left on stand-ins into hints, once their keys have gone elsewhere.
    /// Otherwise a second outage would bring them back.
    pub fn hint_stand_in_keys(&mut self) {
        for id in self.servers.keys().copied().collect::<Vec<_>>() {
            let keys =
                self.servers.get_mut(&id).map(|server| std::mem::take(&mut server.stand_in_keys));
            let mut keys = keys.unwrap_or_default();
            keys.retain(|key| {
                let has_left = self.place(key) != Some(id);
                if has_left {
                    self.hint(id, key);
                }
                !has_left && self.home(key) != Some(id)
            });
            self.servers.entry(id).and_modify(|server| server.stand_in_keys = keys);
            self.ask_for_repair(id);
        }
    }

    /// The server has deleted these keys. A hint that was renewed meanwhile still stands.
    pub fn delivered(&mut self, id: ServerId, hints: &[Hint]) {
        let Some(server) = self.servers.get_mut(&id) else { return };
        for (key, number) in hints {
            if server.hints.get(key) == Some(number) {
                server.hints.remove(key);
            }
        }
    }

    fn is_stand_in(&self, key: &[u8], id: ServerId) -> bool {
        let mut homes = [&self.homes].into_iter().chain(&self.previous);
        self.settings.is_cache() && !homes.any(|view| view.place(key) == Some(id))
    }

    pub fn hint(&mut self, id: ServerId, key: &StoredKey) {
        if let Some(server) = self.servers.get_mut(&id) {
            self.hint_count += 1;
            server.hints.insert(key.clone(), self.hint_count);
        }
    }

    fn add_stand_in_key(&mut self, id: ServerId, key: &StoredKey) {
        if let Some(server) = self.servers.get_mut(&id) {
            server.stand_in_keys.insert(key.clone());
        }
    }

    pub fn has_room(&self, id: ServerId, key: &[u8]) -> bool {
        self.servers.get(&id).is_none_or(|server| {
            server.hints.len() + server.stand_in_keys.len() < self.settings.max_hints()
                || server.hints.contains_key(key)
                || server.stand_in_keys.contains(key)
        })
    }
}
