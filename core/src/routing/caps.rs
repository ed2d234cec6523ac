//! Consistent hashing with bounded loads (Mirrokni, Thorup and Zadimoghaddam, 2016): how much
//! each node may hold, and the offline form.

use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Result, ensure};
use crate::math::relative_weights;
use crate::ring::{NO_NODE, Ring};
use crate::scheme::{HAPROXY, serving};
use crate::table::Walk;

/// How the total capacity is divided among nodes.
#[derive(Clone, Copy)]
enum Capacity {
    /// Each node's part is rounded up.
    EachRoundedUp,
    /// The total is rounded up, then dealt out in list order, as by HAProxy's `hash-balance-factor`.
    Dealt,
}

/// A factor is held in millionths, so that 1.1 times 10 is 11 and not a little more.
const MILLION: f64 = 1e6;

pub(super) struct Caps {
    pub ring: Ring,
    capacity: Capacity,
    millionths: f64,
    /// For each node, the weight of the live nodes listed before it, and its own.
    weights: Vec<(f64, f64)>,
    total: f64,
}

impl Caps {
    pub fn new(ring: &Ring, factor: f64) -> Result<Self> {
        ensure!(
            (1.0..=MILLION).contains(&factor),
            "the factor cannot be {factor}: it takes a number from 1 to 1000000"
        );
        Ok(Self::of_millionths(ring, (factor * MILLION).round()))
    }

    pub fn with_ring(&self, ring: &Ring) -> Self {
        Self::of_millionths(ring, self.millionths)
    }

    fn of_millionths(ring: &Ring, millionths: f64) -> Self {
        let mut weights = vec![(0.0, 0.0); ring.nodes().len()];
        // A backup has no part of the load until it takes over.
        let mut live = serving(&ring.setup());
        live.retain(|member| !member.down);
        for (member, weight) in
            live.iter().zip(relative_weights(live.iter().map(|member| member.weight)))
        {
            weights[usize::from(member.index)].1 += weight;
        }
        let mut total = 0.0;
        for (before, weight) in &mut weights {
            *before = total;
            total += *weight;
        }
        let capacity = if ring.scheme().name == HAPROXY.name {
            Capacity::Dealt
        } else {
            Capacity::EachRoundedUp
        };
        Self { ring: ring.clone(), capacity, millionths, weights, total }
    }

    /// Whether a node that holds `load` may take one more, when all will then hold `all`.
    fn has_room(&self, index: usize, load: u64, all: u64) -> bool {
        let ((before, weight), capacity) = (self.weights[index], all as f64 * self.millionths);
        match self.capacity {
            Capacity::EachRoundedUp => load as f64 * self.total * MILLION < capacity * weight,
            Capacity::Dealt => {
                let dealt =
                    |weight: f64| (weight * (capacity / MILLION).ceil() / self.total).floor();
                weight > 0.0 && (load as f64) < (dealt(before + weight) - dealt(before)).max(1.0)
            }
        }
    }

    /// The first node with room in the key's order of preference.
    pub fn choose(&self, key: &[u8], all: u64, load: impl Fn(usize) -> u64) -> Option<usize> {
        let mut chosen = None;
        let _ = self.ring.walk_live(key, &mut |node| {
            chosen = Some(node.into()).filter(|&index| self.has_room(index, load(index), all));
            if chosen.is_some() { Walk::Break(()) } else { Walk::Continue(()) }
        });
        chosen
    }
}

impl Ring {
    /// Places a whole set of keys so that no node has more than `factor` times its part of
    /// them, rounded up, and gives each key's index or [`NO_NODE`]. The order of the keys plays
    /// no part, and a repeated key counts once.
    pub fn assign(&self, keys: &[impl AsRef<[u8]>], factor: f64) -> Result<Vec<u32>> {
        let caps = Caps::new(self, factor)?;
        let mut order: Vec<_> = keys
            .iter()
            .map(AsRef::as_ref)
            .zip(0..)
            .map(|(key, place)| (xxh3_64(key), key, place))
            .collect();
        order.sort_unstable();
        let distinct = || order.chunk_by(|a, b| a.1 == b.1);
        let all = distinct().count() as u64;
        let (mut loads, mut indices) = (vec![0; self.nodes().len()], vec![NO_NODE; keys.len()]);
        for repeats in distinct() {
            if let Some(index) = caps.choose(repeats[0].1, all, |index| loads[index]) {
                loads[index] += 1;
                repeats.iter().for_each(|&(.., place)| indices[place] = index as u32);
            }
        }
        Ok(indices)
    }
}
