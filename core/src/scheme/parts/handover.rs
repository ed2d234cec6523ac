//! Nodes that hold whole slots, and hand over the fewest when membership changes.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use crate::error::ensure;
use crate::pool::{NOBODY, Owner, relative_weights};
use crate::{Node, Result};

/// The holder of each of `count` slots, from the nodes' `slots` fields.
pub(crate) fn holders<'a>(
    nodes: impl IntoIterator<Item = &'a Node>,
    count: usize,
) -> Result<Vec<Owner>> {
    let mut holders = vec![NOBODY; count];
    for (node, owner) in nodes.into_iter().zip(0..NOBODY) {
        for &(first, last) in node.slots.iter().flatten() {
            let name = &node.name;
            ensure!(
                first <= last && (last as usize) < count,
                "node {name:?} has the slots {first}-{last}: a range ascends within 0 to {}",
                count - 1
            );
            for slot in first..=last {
                let free = std::mem::replace(&mut holders[slot as usize], owner) == NOBODY;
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
pub(crate) fn record(holders: &[Owner], nodes: &mut [Node]) {
    let mut ranges = vec![Vec::new(); nodes.len()];
    let mut first = 0;
    for run in holders.chunk_by(PartialEq::eq) {
        if let Some(ranges) = ranges.get_mut(usize::from(run[0])) {
            ranges.push((first, first + run.len() as u32 - 1));
        }
        first += run.len() as u32;
    }
    for (node, ranges) in nodes.iter_mut().zip(ranges) {
        node.slots = Some(ranges);
    }
}

/// Shares out `slots` among `nodes` by weight, giving them up in that order. Slots go only to
/// or only from the nodes that differ from `before`: none moves between two untouched nodes.
pub(crate) fn hand_over(
    before: &[Node],
    nodes: &mut [Node],
    count: usize,
    slots: &[usize],
) -> Result<()> {
    let mut holders = holders(nodes.iter(), count)?;
    let mut held = vec![0; nodes.len()];
    for &holder in holders.iter().filter(|&&holder| holder != NOBODY) {
        held[usize::from(holder)] += 1;
    }
    let mut by_name: Vec<usize> = (0..nodes.len()).collect();
    by_name.sort_by_key(|&index| &nodes[index].name);
    let due = apportion(before, nodes, &by_name, &held, slots.len());

    let gaps: Vec<_> = by_name
        .iter()
        .map(|&index| (index as Owner, due[index].saturating_sub(held[index])))
        .collect();
    let mut takers = gaps.into_iter().flat_map(|(owner, gap)| std::iter::repeat_n(owner, gap));
    for &slot in slots {
        match usize::from(holders[slot]) {
            holder if holder >= nodes.len() => {}
            holder if held[holder] > due[holder] => held[holder] -= 1,
            _ => continue,
        }
        holders[slot] = takers.next().unwrap_or(NOBODY);
    }
    record(&holders, nodes);
    Ok(())
}

/// How many of `total` slots each node is due, by Webster's method. A tie goes to a node that
/// already holds the slot in question, then to the smaller name.
fn apportion(
    before: &[Node],
    nodes: &[Node],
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
