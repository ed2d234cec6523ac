//! Score races: every node gets a score for the key, and the lowest wins.

use super::{Visit, Walk};
use crate::pool::{NOBODY, Owner};

/// A score, then the rank that settles equal scores, then the node: one number to compare.
type Entry = u128;
const VACANT: Entry = Entry::MAX;

/// The lowest lane. Hiding where they came from keeps the optimiser from taking them one by one.
#[inline(always)]
pub(crate) fn lowest<const LANES: usize>(lanes: &[u32; LANES]) -> u32 {
    std::hint::black_box(lanes).iter().fold(u32::MAX, |lowest, &lane| lowest.min(lane))
}

/// The `N` lowest entries from `floor` up. It lets a race be ranked without allocating.
pub(crate) struct Shortlist<const N: usize> {
    floor: Entry,
    entries: [Entry; N],
}

impl<const N: usize> Shortlist<N> {
    fn from(floor: Entry) -> Self {
        Self { floor, entries: [VACANT; N] }
    }

    /// No higher score can get on the list.
    #[inline(always)]
    pub fn cutoff(&self) -> u64 {
        (self.entries[N - 1] >> 64) as u64
    }

    #[inline(always)]
    pub fn offer(&mut self, score: u64, rank: u16, owner: Owner) {
        let mut entry = Entry::from(score) << 64 | Entry::from(rank) << 16 | Entry::from(owner);
        if entry >= self.floor && entry < self.entries[N - 1] {
            for held in &mut self.entries {
                (*held, entry) = (entry.min(*held), entry.max(*held));
            }
        }
    }

    /// Offers the scores of a vector of nodes in ascending rank. Spare lanes repeat earlier ones.
    #[inline(always)]
    pub fn offer_lanes<const LANES: usize>(
        &mut self,
        scores: &[u32; LANES],
        ranks_and_owners: &[(u16, Owner)],
    ) {
        let least = lowest(scores);
        if u64::from(least) > self.cutoff() {
            return;
        }
        if N == 1 {
            let mut lanes = [0; LANES];
            for (index, lane) in lanes.iter_mut().enumerate() {
                *lane = if scores[index] == least { index as u32 } else { u32::MAX };
            }
            let (rank, owner) = ranks_and_owners[lowest(&lanes) as usize];
            return self.offer(least.into(), rank, owner);
        }
        for (&score, &(rank, owner)) in scores.iter().zip(ranks_and_owners) {
            self.offer(score.into(), rank, owner);
        }
    }
}

/// A race over some input: a key, or its hash.
pub(crate) trait Contest<Input: Copy> {
    /// Offers each live node's score.
    fn enter<const N: usize>(&self, input: Input, shortlist: &mut Shortlist<N>);

    #[inline]
    fn winner(&self, input: Input) -> Owner {
        const _: () = assert!(VACANT as Owner == NOBODY);
        let mut shortlist = Shortlist::<1>::from(0);
        self.enter(input, &mut shortlist);
        shortlist.entries[0] as Owner
    }

    /// Visits the nodes from the lowest score up. Most walks are short, so the first heat is.
    fn in_order(&self, input: Input, visit: Visit) -> Walk {
        let mut floor = self.heat::<4>(input, 0, visit)?;
        while let Some(from) = floor {
            floor = self.heat::<32>(input, from, visit)?;
        }
        Walk::Continue(())
    }

    /// Visits the next `N` nodes, and gives the floor for those after them.
    fn heat<const N: usize>(
        &self,
        input: Input,
        floor: Entry,
        visit: Visit,
    ) -> std::ops::ControlFlow<(), Option<Entry>> {
        let mut shortlist = Shortlist::<N>::from(floor);
        self.enter(input, &mut shortlist);
        for &entry in shortlist.entries.iter().take_while(|&&entry| entry != VACANT) {
            visit(entry as Owner)?;
        }
        std::ops::ControlFlow::Continue(shortlist.entries[N - 1].checked_add(1))
    }
}
