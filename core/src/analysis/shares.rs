//! Each node's fraction of the keys.

use super::sample;
use crate::placement::Distribution;
use crate::ring::Ring;
use crate::table::{Grid, Layout, Runs};

impl Ring {
    /// For each node, the fraction of all keys that it gets. Keys with no node are in none, and
    /// a repeated name has all of its share at its first index.
    ///
    /// The figures are exact, except under `carp` and a few like it, and where failover hashes a key again. Those
    /// come from a fixed sample of up to 2^20 keys.
    pub fn shares(&self) -> Vec<f64> {
        let mut shares = vec![0.0; self.nodes().len()];
        let mut add = |index: usize, share: f64| {
            if let Some(total) = shares.get_mut(index) {
                *total += share;
            }
        };
        match self.placement().distribution() {
            Distribution::Layout(Layout { runs: Runs { grid: Some(grid), .. }, .. }) => {
                for (index, count) in count_slots(&grid, self.nodes().len()).enumerate() {
                    add(index, f64::from(count) / grid.slots as f64);
                }
            }
            Distribution::Layout(layout) => {
                let (measure, mut first) = (layout.measure(), 0);
                for run in layout.reachable() {
                    add(run.node.into(), measure(first, run.last));
                    first = run.last.wrapping_add(1);
                }
            }
            Distribution::Shares { shares, .. } => {
                shares.into_iter().for_each(|(node, share)| add(node.into(), share))
            }
            Distribution::Sample { cost } => {
                let size = sample::size(cost);
                sample::place([self], size, |[index]| {
                    add(index.unwrap_or(usize::MAX), 1.0 / size as f64)
                });
            }
        }
        shares
    }
}

/// How many slots each node has.
fn count_slots(grid: &Grid, nodes: usize) -> impl Iterator<Item = u32> {
    // Several counters for each node, so that an increment seldom waits for the one before.
    let (mut counts, mut stretch) = (vec![[0_u32; 4]; nodes], [0; Grid::STRETCH]);
    for first in (0..grid.slots).step_by(Grid::STRETCH) {
        (grid.read)(first, &mut stretch);
        for four in stretch.as_chunks::<4>().0 {
            for (counter, &node) in four.iter().enumerate() {
                if let Some(counts) = counts.get_mut(usize::from(node)) {
                    counts[counter] += 1;
                }
            }
        }
    }
    counts.into_iter().map(|counts| counts.iter().sum())
}
