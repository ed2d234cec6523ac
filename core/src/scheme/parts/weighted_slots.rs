//! The modulo schemes' list of slots: for each node in order, as many as its weight.

use crate::pool::{Owner, Pool};

/// How many values a 15-bit hash has. No later slot can be reached.
pub(crate) const REACHABLE: usize = 1 << 15;

pub(crate) fn slots(pool: &Pool) -> Vec<Owner> {
    let runs =
        pool.members.iter().map(|member| std::iter::repeat_n(member.owner, member.weight as usize));
    runs.flatten().take(REACHABLE).collect()
}
