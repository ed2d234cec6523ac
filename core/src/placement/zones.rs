//! Replicas that keep out of each other's zones.

use super::{Locator, NodeSet, ReplicaRule, Replicas};
use crate::members::{NodeIndex, UNASSIGNED, first_indices};
use crate::setup::Setup;
use crate::table::Walk;

/// Each node's zone, known by the index of its first node.
pub(crate) struct Zones(pub Vec<NodeIndex>);

impl Zones {
    /// A node with no zone is a zone of its own.
    pub fn of(setup: &Setup) -> Self {
        Self(first_indices(
            setup.members().iter().map(|member| member.node.zone.as_ref().ok_or(member.index)),
        ))
    }

    /// Adds the first unlisted node of each zone in the key's walk, up to `most` of them.
    pub fn add_leaders(
        &self,
        locator: &impl Locator,
        key: &[u8],
        most: usize,
        replicas: &mut Replicas,
        eligible: impl Fn(NodeIndex) -> bool,
    ) -> Walk {
        let mut taken = NodeSet::new();
        let mut outcome = Walk::Continue(());
        let _ = locator.walk(key, &mut |node| {
            if node != UNASSIGNED
                && eligible(node)
                && !replicas.contains(node)
                && taken.insert(self.0[usize::from(node)])
            {
                outcome = replicas.spend_place_on(node);
            }
            if taken.len() == most { Walk::Break(()) } else { outcome }
        });
        outcome
    }
}

impl<L: Locator> ReplicaRule<L> {
    /// Takes replicas in rounds, each with one node from every zone that has one left. A longer
    /// list therefore starts with the shorter one, and no zone gets two before all have one.
    pub fn spread_over_zones(setup: &Setup) -> Self {
        if setup.list.nodes.iter().all(|node| node.zone.is_none()) {
            return Self::Successors;
        }
        let (zones, down) = (Zones::of(setup), setup.down.clone());
        let (mut seen, mut round_sizes) = (vec![0; setup.len()], Vec::new());
        for member in setup.live() {
            let round = &mut seen[usize::from(zones.0[usize::from(member.index)])];
            round_sizes.resize(round_sizes.len().max(*round + 1), 0);
            round_sizes[*round] += 1;
            *round += 1;
        }
        Self::custom(move |parts, key, replicas| {
            round_sizes.iter().try_for_each(|&size| {
                zones.add_leaders(parts, key, size, replicas, |node| down.is_live(node))
            })
        })
    }
}
