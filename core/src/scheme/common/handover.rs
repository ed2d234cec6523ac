//! Nodes that hold whole slots, and hand over the fewest when membership changes.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::sync::Arc;

use crate::error::{Result, ensure};
use crate::math::relative_weights;
use crate::members::{NodeIndex, UNASSIGNED};
use crate::memory;
use crate::node::Node;

/// The holder of each of `count` slots, from the nodes' `slots` fields.
pub(crate) fn holders(nodes: &[Arc<Node>], count: usize) -> Result<Vec<NodeIndex>> {
    let mut holders = memory::filled(UNASSIGNED, count)?;
    for (node, index) in nodes.iter().zip(0..UNASSIGNED) {
        for &(first, last) in node.slots.iter().flatten() {
            let name = &node.name;
            ensure!(
                first <= last && (last as usize) < count,
                "node {name:?} has the slots {first}-{last}: a range ascends within 0 to {}",
                count - 1
            );
            for slot in first..=last {
                let free = std::mem::replace(&mut holders[slot as usize], index) == UNASSIGNED;
                ensure!(
                    free,
                    "node {name:?} has slot {slot}, which is already assigned: ranges must not overlap"
                );
            }
        }
    }
    Ok(holders)
}

/// Writes `holders` to the nodes' `slots` fields.
pub(crate) fn record(holders: &[NodeIndex], nodes: &mut [Arc<Node>]) -> Result<()> {
    let mut ranges = vec![Vec::new(); nodes.len()];
    let mut first = 0;
    for run in holders.chunk_by(PartialEq::eq) {
        if let Some(ranges) = ranges.get_mut(usize::from(run[0])) {
            memory::push(ranges, (first, first + run.len() as u32 - 1))?;
        }
        first += run.len() as u32;
    }
    for (node, ranges) in nodes.iter_mut().zip(ranges) {
        if node.slots.as_ref() != Some(&ranges) {
            let Node { name, weight, alias, zone, tokens, slots: _, backup } = &**node;
            let (name, alias, zone, tokens) =
                (name.clone(), alias.clone(), zone.clone(), tokens.clone());
            *node = Arc::new(Node {
                name,
                weight: *weight,
                alias,
                zone,
                tokens,
                slots: Some(ranges),
                backup: *backup,
            });
        }
    }
    Ok(())
}

/// Shares out `slots` among `nodes` by weight, giving them up in that order. Slots go only to
/// or only from the nodes that differ from `before`: none moves between two untouched nodes.
pub(crate) fn hand_over(
    before: &[Arc<Node>],
    nodes: &mut [Arc<Node>],
    count: usize,
    slots: &[usize],
) -> Result<()> {
    let mut holders = holders(nodes, count)?;
    let mut held = vec![0; nodes.len()];
    for &holder in holders.iter().filter(|&&holder| holder != UNASSIGNED) {
        held[usize::from(holder)] += 1;
    }
    let mut by_name: Vec<usize> = (0..nodes.len()).collect();
    by_name.sort_by_key(|&index| &nodes[index].name);
    let due = apportion(before, nodes, &by_name, &held, slots.len());

    let gaps: Vec<_> = by_name
        .iter()
        .map(|&index| (index as NodeIndex, due[index].saturating_sub(held[index])))
        .collect();
    let mut takers = gaps.into_iter().flat_map(|(node, gap)| std::iter::repeat_n(node, gap));
    for &slot in slots {
        match usize::from(holders[slot]) {
            holder if holder >= nodes.len() => {}
            holder if held[holder] > due[holder] => held[holder] -= 1,
            _ => continue,
        }
        holders[slot] = takers.next().unwrap_or(UNASSIGNED);
    }
    record(&holders, nodes)
}

/// How many of `total` slots each node is due, by Webster's method. A tie goes to a node that
/// already holds the slot in question, then to the smaller name.
fn apportion(
    before: &[Arc<Node>],
    nodes: &[Arc<Node>],
    by_name: &[usize],
    held: &[usize],
    total: usize,
) -> Vec<usize> {
    let old_weights: HashMap<&str, f64> =
        before.iter().map(|node| (node.name.as_str(), node.weight)).collect();
    let old_weight =
        |index: usize| old_weights.get(nodes[index].name.as_str()).copied().unwrap_or(0.0);
    let growing = (0..nodes.len()).any(|index| nodes[index].weight > old_weight(index));
    let untouched: Vec<bool> =
        (0..nodes.len()).map(|index| nodes[index].weight == old_weight(index)).collect();
    let weights = relative_weights(nodes.iter().map(|node| node.weight));

    let mut due: Vec<usize> = (0..nodes.len())
        .map(|index| if untouched[index] && !growing { held[index] } else { 0 })
        .collect();
    let claim = |rank: usize, due: usize| {
        let index = by_name[rank];
        let gains = due >= held[index];
        let urgency = ((2 * due + 1) as f64 / weights[index]).to_bits();
        (!(gains && growing && untouched[index])).then_some(Reverse((urgency, gains, rank)))
    };
    let mut claims: BinaryHeap<_> =
        (0..nodes.len()).filter_map(|rank| claim(rank, due[by_name[rank]])).collect();
    for _ in due.iter().sum()..total {
        let Some(Reverse((_, _, rank))) = claims.pop() else { break };
        due[by_name[rank]] += 1;
        claims.extend(claim(rank, due[by_name[rank]]));
    }
    due
}
