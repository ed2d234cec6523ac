//! Each node's fraction of the keys.

use super::sample;
use super::tally::tally;
use crate::placement::Distribution;
use crate::ring::Ring;
use crate::table::{Layout, Runs};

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
                let counts = tally(grid.slots, grid.owners.len(), &grid.read);
                for (&node, count) in grid.owners.iter().zip(counts) {
                    add(node.into(), f64::from(count) / grid.slots as f64);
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
