//! Replicas that keep out of each other's zones.

use super::{NodeSet, Placement, Replicas, Replicating};
use crate::lookup::Walk;
use crate::pool::{NOBODY, Owner, Pool, first_indices};

/// Each node's zone, known by the index of its first node.
pub(crate) struct Zones(pub Vec<Owner>);

impl Zones {
    /// A node with no zone is a zone of its own.
    pub fn of(pool: &Pool) -> Self {
        Self(first_indices(
            pool.members.iter().map(|member| member.node.zone.as_ref().ok_or(member.owner)),
        ))
    }

    /// Adds the first unlisted node of each zone in the key's walk, up to `most` of them.
    pub fn add_leaders(
        &self,
        placement: &impl Placement,
        key: &[u8],
        most: usize,
        replicas: &mut Replicas,
        eligible: impl Fn(Owner) -> bool,
    ) -> Walk {
        let mut taken = NodeSet::new();
        let mut outcome = Walk::Continue(());
        let _ = placement.walk(key, &mut |owner| {
            if owner != NOBODY
                && eligible(owner)
                && !replicas.contains(owner)
                && taken.insert(self.0[usize::from(owner)])
            {
                outcome = replicas.count(owner);
            }
            if taken.len() == most { Walk::Break(()) } else { outcome }
        });
        outcome
    }
}

/// Takes replicas in rounds, each with one node from every zone that has one left. A longer
/// list therefore starts with the shorter one, and no zone gets two before all have one.
pub(crate) fn spread_over_zones(placement: impl Placement, pool: &Pool) -> Box<dyn Placement> {
    if pool.members.iter().all(|member| member.zone.is_none()) {
        return Box::new(placement);
    }
    let (zones, down) = (Zones::of(pool), pool.down.clone());
    let (mut seen, mut round_sizes) = (vec![0; pool.members.len()], Vec::new());
    for member in pool.live() {
        let round = &mut seen[usize::from(zones.0[usize::from(member.owner)])];
        round_sizes.resize(round_sizes.len().max(*round + 1), 0);
        round_sizes[*round] += 1;
        *round += 1;
    }
    Box::new(Replicating::new(placement, move |placement, key, replicas| {
        round_sizes.iter().try_for_each(|&size| {
            zones.add_leaders(placement, key, size, replicas, |owner| down.is_live(owner))
        })
    }))
}
