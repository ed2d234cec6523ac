//! What the metrics need to know of replies, which stay with the driver.

use super::Plan;
use crate::Effect;
use crate::metrics::Counts;

/// How much one command's reply holds. Anything but a list is one item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReplySize {
    /// How many items it has.
    pub items: u32,
    /// How many of them are nil.
    pub nils: u32,
    /// The length of all the strings in it.
    pub bytes: u64,
    /// Whether it is an error.
    pub is_error: bool,
}

impl ReplySize {
    /// Adds it to the counts of its call.
    pub(super) fn count(self, plan: &Plan, counts: &mut Counts) {
        if self.is_error {
            counts.errors = 1;
            return;
        }
        if plan.fetches {
            counts.hits += u64::from(self.items.saturating_sub(self.nils));
            counts.misses += u64::from(self.nils);
        }
        // Stock clients differ in whether a write's `OK` is a string.
        if plan.fetches || plan.effect == Effect::Read && !plan.keys.is_empty() {
            counts.received_bytes += self.bytes;
        }
    }
}
