//! Ranking nodes by score without allocating: each pass over them keeps the next few.

use std::ops::ControlFlow;

use super::{Visit, Walk};
use crate::members::NodeIndex;

/// A score, then the rank that settles equal scores, then the node: one number to compare.
pub(super) type Entry = u128;
const VACANT: Entry = Entry::MAX;

#[inline(always)]
pub(super) fn entry(score: u64, rank: u16, node: NodeIndex) -> Entry {
    Entry::from(score) << 64 | Entry::from(rank) << 16 | Entry::from(node)
}

/// The `N` lowest entries from `floor` up.
pub(crate) struct Shortlist<const N: usize> {
    floor: Entry,
    entries: [Entry; N],
}

impl<const N: usize> Shortlist<N> {
    /// No higher score can get on the list.
    #[inline(always)]
    pub fn cutoff(&self) -> u64 {
        (self.entries[N - 1] >> 64) as u64
    }

    #[inline(always)]
    pub fn consider(&mut self, score: u64, rank: u16, node: NodeIndex) {
        let mut entry = entry(score, rank, node);
        if entry >= self.floor && entry < self.entries[N - 1] {
            for held in &mut self.entries {
                (*held, entry) = (entry.min(*held), entry.max(*held));
            }
        }
    }
}

/// A rule that gives every node a score for a key or its hash. The lowest wins.
pub(crate) trait Scoring<Input: Copy> {
    /// Has the shortlist consider each live node, or at least each that can get on it.
    fn score_all<const N: usize>(&self, input: Input, shortlist: &mut Shortlist<N>);

    /// Visits the nodes from the lowest score up.
    fn in_order(&self, input: Input, visit: Visit) -> Walk {
        in_order_from(self, input, 0, visit)
    }
}

/// Visits the nodes whose entries are `floor` or more. Most walks are short, so the first pass is.
pub(super) fn in_order_from<I: Copy>(
    rule: &(impl Scoring<I> + ?Sized),
    input: I,
    floor: Entry,
    visit: Visit,
) -> Walk {
    let mut floor = pass::<4, I>(rule, input, floor, visit)?;
    while let Some(from) = floor {
        floor = pass::<32, I>(rule, input, from, visit)?;
    }
    Walk::Continue(())
}

/// Visits the next `N` nodes, and gives the floor for those after them.
fn pass<const N: usize, I: Copy>(
    rule: &(impl Scoring<I> + ?Sized),
    input: I,
    floor: Entry,
    visit: Visit,
) -> ControlFlow<(), Option<Entry>> {
    let mut shortlist = Shortlist { floor, entries: [VACANT; N] };
    rule.score_all(input, &mut shortlist);
    for &entry in shortlist.entries.iter().take_while(|&&entry| entry != VACANT) {
        visit(entry as NodeIndex)?;
    }
    ControlFlow::Continue(shortlist.entries[N - 1].checked_add(1))
}
