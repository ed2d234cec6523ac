//! Maglev's connection tracking.

use std::hash::RandomState;
use std::sync::Mutex;

use lru::LruCache;
use xxhash_rust::xxh3::xxh3_128;

use super::lock;
use crate::error::{Result, ensure};
use crate::limits::MAX_POINTS;
use crate::ring::Ring;

/// Keeps each recent flow on its node across changes of ring, for as long as that node is up.
pub struct FlowTable(Mutex<State>);

struct State {
    ring: Ring,
    /// From a key's hash, so that a flow takes the same room however long its key, to an index.
    flows: LruCache<u128, usize, RandomState>,
    capacity: usize,
}

impl FlowTable {
    /// A table of at most `capacity` flows. When it is full, the least recently seen is forgotten.
    pub fn new(ring: &Ring, capacity: usize) -> Result<Self> {
        ensure!(
            (1..=MAX_POINTS).contains(&capacity),
            "the capacity cannot be {capacity}: it takes 1 up to the limit of {MAX_POINTS}"
        );
        let flows = LruCache::unbounded_with_hasher(RandomState::new());
        Ok(Self(Mutex::new(State { ring: ring.clone(), flows, capacity })))
    }

    /// The index, in the current ring, of the node that the flow has, or else of its key's node.
    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<usize> {
        let flow = xxh3_128(key.as_ref());
        let mut state = lock(&self.0);
        if let Some(&index) = state.flows.get(&flow) {
            return Some(index);
        }
        let index = state.ring.get(key)?;
        if state.flows.len() == state.capacity {
            state.flows.pop_lru();
        }
        state.flows.put(flow, index);
        Some(index)
    }

    /// Forgets a flow that has ended.
    pub fn forget(&self, key: impl AsRef<[u8]>) {
        lock(&self.0).flows.pop(&xxh3_128(key.as_ref()));
    }

    /// Places new flows by another ring, and forgets those whose node is down or gone in it.
    pub fn set_ring(&self, ring: &Ring) {
        let mut state = lock(&self.0);
        let successor = |node: &std::sync::Arc<crate::node::Node>| {
            ring.index_of(&node.name).filter(|&index| ring.is_live(index))
        };
        let successors: Vec<_> = state.ring.nodes().iter().map(successor).collect();
        let mut orphans = Vec::new();
        for (&flow, index) in &mut state.flows {
            match successors[*index] {
                Some(successor) => *index = successor,
                None => orphans.push(flow),
            }
        }
        for flow in orphans {
            state.flows.pop(&flow);
        }
        state.ring = ring.clone();
    }

    /// How many flows are tracked.
    pub fn tracked(&self) -> usize {
        lock(&self.0).flows.len()
    }
}
