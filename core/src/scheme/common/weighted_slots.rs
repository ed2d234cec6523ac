//! The modulo schemes' list of slots: for each node in order, as many as its weight.

use crate::members::NodeIndex;
use crate::setup::Setup;

/// How many values a 15-bit hash has. No later slot can be reached.
pub(crate) const REACHABLE: usize = 1 << 15;

pub(crate) fn slots(setup: &Setup) -> Vec<NodeIndex> {
    let mut slots = Vec::with_capacity(setup.len());
    for member in setup.members() {
        slots.resize((slots.len() + member.weight as usize).min(REACHABLE), member.index);
    }
    slots
}
