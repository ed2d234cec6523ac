//! When a server is down, and when it is back.

use std::time::Duration;

use super::names::ServerId;
use super::server::Event;
use super::state::State;

const REPAIR_INTERVAL: Duration = Duration::from_millis(100);
/// A probe that fails within this time, as a refused connection does, is cheap enough for a call.
const QUICK_PROBE: Duration = Duration::from_millis(50);

impl State {
    /// A probe that began at `start` got no answer.
    pub fn found_dead(&mut self, id: ServerId, start: Duration, now: Duration) {
        let settings = &self.settings;
        let Some(server) = self.servers.get_mut(&id) else { return };
        server.fails_quickly = now.saturating_sub(start) < QUICK_PROBE.min(settings.timeout() / 2);
        if server.is_up() && server.strikes < settings.retry_attempts {
            server.strikes += 1;
            server.wait_until = now.saturating_add(settings.retry_time);
        } else if server.is_up() {
            self.mark_down(id, settings.dead_time, now);
        }
    }

    pub fn mark_down(&mut self, id: ServerId, time: Duration, now: Duration) {
        let Some(server) = self.servers.get_mut(&id) else { return };
        server.wait_until = now.saturating_add(time);
        if !std::mem::replace(&mut server.is_down, true) {
            self.events.push_back(Event::Down(id));
            self.reroute(now);
            self.ask_for_repair(id);
        }
    }

    /// The server has answered, and has deleted what it had to.
    pub fn mark_up(&mut self, id: ServerId, now: Duration) {
        let Some(server) = self.servers.get_mut(&id) else { return };
        if server.is_down && server.has_waited(now) {
            (server.is_down, server.strikes) = (false, 0);
            self.events.push_back(Event::Up(id));
            self.reroute(now);
        }
    }

    pub fn ask_for_repair(&mut self, id: ServerId) {
        if let Some(server) = self.servers.get_mut(&id)
            && server.needs_repair()
            && !std::mem::replace(&mut server.is_in_repair, true)
        {
            self.events.push_back(Event::NeedsRepair(id));
        }
    }

    pub fn repair_delay(&mut self, id: ServerId) -> Option<Duration> {
        let server = self.servers.get_mut(&id)?;
        server.is_in_repair = server.needs_repair();
        server.is_in_repair.then_some(REPAIR_INTERVAL)
    }

    pub fn abandon_work(&mut self) {
        // Whoever ran the work tells of these.
        self.events.clear();
        for server in self.servers.values_mut() {
            (server.is_in_repair, server.is_draining) = (false, false);
        }
        for id in self.members() {
            self.ask_for_repair(id);
        }
    }
}
