//! The modulo schemes' list of slots: for each node in order, as many as its weight.

use crate::error::Result;
use crate::members::NodeIndex;
use crate::setup::Member;
use crate::{limits, memory};

/// How many values a 15-bit hash has.
pub(crate) const FIFTEEN_BITS: usize = 1 << 15;

/// The first slots, for a hash that cannot reach any after them.
pub(crate) fn up_to(reachable: usize, members: &[Member]) -> Result<Vec<NodeIndex>> {
    let total: u64 = members.iter().map(|member| member.weight as u64).sum();
    let count = limits::check_points([total.min(reachable as u64)])?;
    let mut slots = memory::reserve(count)?;
    for member in members {
        slots.resize(slots.len().saturating_add(member.weight as usize).min(count), member.index);
    }
    Ok(slots)
}

pub(crate) fn all(members: &[Member]) -> Result<Vec<NodeIndex>> {
    up_to(usize::MAX, members)
}
