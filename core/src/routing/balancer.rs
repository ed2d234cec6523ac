//! Bounded loads, online: requests in flight are counted, and none is ever moved.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::caps::Caps;
use super::lock;
use crate::error::Result;
use crate::ring::Ring;

/// Gives each request its key's node, or the next with room if that one is at its cap.
pub struct Balancer(Arc<Mutex<State>>);

struct State {
    caps: Caps,
    /// By index in the ring, followed by nodes that have left it with leases still out.
    tallies: Vec<Arc<Tally>>,
    leases: u64,
}

/// A node's leases, which outlive a change of ring. It is changed only under the lock.
struct Tally {
    name: String,
    load: AtomicU64,
}

/// One request's hold on a node. Dropping it releases it.
pub struct Lease {
    state: Arc<Mutex<State>>,
    tally: Arc<Tally>,
    released: AtomicBool,
}

fn tallies(ring: &Ring, old: &[Arc<Tally>]) -> Vec<Arc<Tally>> {
    let busy = old.iter().filter(|tally| tally.load.load(Relaxed) > 0);
    let mut busy: HashMap<&str, &Arc<Tally>> =
        busy.map(|tally| (tally.name.as_str(), tally)).collect();
    let fresh = |name: &String| Arc::new(Tally { name: name.clone(), load: AtomicU64::new(0) });
    let mut tallies: Vec<_> = ring
        .nodes()
        .iter()
        .map(|node| busy.remove(node.name.as_str()).map_or_else(|| fresh(&node.name), Arc::clone))
        .collect();
    let departed = tallies.len();
    tallies.extend(busy.into_values().cloned());
    tallies[departed..].sort_by(|a, b| a.name.cmp(&b.name));
    tallies
}

impl Balancer {
    /// A node takes a request only while it holds less than `factor` times its weight's part
    /// of all those in flight, the new one included.
    pub fn new(ring: &Ring, factor: f64) -> Result<Self> {
        Ok(Self(Arc::new(Mutex::new(State {
            caps: Caps::new(ring, factor)?,
            tallies: tallies(ring, &[]),
            leases: 0,
        }))))
    }

    /// A lease on a live node, if there is one.
    pub fn acquire(&self, key: impl AsRef<[u8]>) -> Option<Lease> {
        let mut state = lock(&self.0);
        let index = state.caps.choose(key.as_ref(), state.leases + 1, |index| {
            state.tallies[index].load.load(Relaxed)
        })?;
        state.leases += 1;
        let tally = state.tallies[index].clone();
        tally.load.fetch_add(1, Relaxed);
        Some(Lease { state: self.0.clone(), tally, released: AtomicBool::new(false) })
    }

    /// Routes by another ring from now on. Leases that are out keep counting, by name.
    pub fn set_ring(&self, ring: &Ring) {
        let mut state = lock(&self.0);
        state.caps = state.caps.with_ring(ring);
        state.tallies = tallies(ring, &state.tallies);
    }

    /// The leases out on each node of the ring, and on each former node that still has some.
    pub fn loads(&self) -> Vec<(String, u64)> {
        let state = lock(&self.0);
        let loads = state.tallies.iter().enumerate().filter_map(|(index, tally)| {
            let load = tally.load.load(Relaxed);
            (load > 0 || state.caps.ring.index_of(&tally.name) == Some(index))
                .then(|| (tally.name.clone(), load))
        });
        loads.collect()
    }

    /// [`Self::loads`] as a JSON list of pairs.
    #[cfg(feature = "serde")]
    pub fn loads_json(&self) -> String {
        crate::json::text(&self.loads())
    }
}

impl Lease {
    /// The node's name.
    pub fn node(&self) -> &str {
        &self.tally.name
    }

    /// Ends the request. Doing so again has no effect.
    pub fn release(&self) {
        if !self.released.swap(true, Relaxed) {
            let mut state = lock(&self.state);
            state.leases -= 1;
            self.tally.load.fetch_sub(1, Relaxed);
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.release();
    }
}
