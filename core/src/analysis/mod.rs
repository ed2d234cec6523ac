//! Questions about all keys at once: each node's share, and what a change would move.

mod comparison;
mod diff;
#[cfg(feature = "serde")]
mod reports;
mod sample;
mod shares;
mod tally;

pub use diff::{Diff, Flow, MovedRange, MovedRanges};
