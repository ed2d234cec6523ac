//! Making a [`Continuum`]: hashing labels to points, sorting them, and settling ties.

use super::Continuum;
use crate::hash::{BATCH, Position};
use crate::pool::{NOBODY, Owner, Pool};

/// Points in ascending order. Equal ones stay in the order given, so the first wins.
#[derive(Clone)]
pub(crate) struct Points<P>(pub Vec<(P, Owner)>);

impl<P: Position> Points<P> {
    /// Sorts in linear time: hashes are even, so their top bits all but place them.
    pub fn sort(unsorted: Vec<(P, Owner)>) -> Self {
        let parts = unsorted.len().max(1);
        let mut next = vec![0; parts];
        for (point, _) in &unsorted {
            next[point.part(parts)] += 1;
        }
        let crowded = next.iter().any(|&count| count > 32);
        counts_to_starts(&mut next);
        let mut sorted = vec![(P::default(), NOBODY); unsorted.len()];
        for entry in unsorted {
            let next = &mut next[entry.0.part(parts)];
            sorted[*next as usize] = entry;
            *next += 1;
        }
        if crowded {
            sorted.sort_by_key(|&(point, _)| point);
        } else {
            insertion_sort(&mut sorted);
        }
        Self(sorted)
    }

    /// Of equal points only the first remains, even for walks and when its owner is down.
    pub fn first_hides_equals(mut self) -> Self {
        self.0.dedup_by_key(|&mut (point, _)| point);
        self
    }

    /// Of equal points only the last remains.
    pub fn last_hides_equals(mut self) -> Self {
        self.0.dedup_by(|later, kept| {
            let equal = later.0 == kept.0;
            if equal {
                kept.1 = later.1;
            }
            equal
        });
        self
    }

    /// Drops the points of down nodes, which is the same as walking past them.
    pub fn live(mut self, pool: &Pool) -> Self {
        self.0.retain(|&(_, owner)| pool.down.is_live(owner));
        self
    }

    /// Gives the whole circle to the first live node if no point is left.
    pub fn or_any_live(mut self, pool: &Pool) -> Self {
        if self.0.is_empty() {
            self.0.extend(pool.live().first().map(|member| (P::MAX, member.owner)));
        }
        self
    }

    /// A position belongs to the first point at or above it.
    pub fn at_or_above(self) -> Continuum<P> {
        Continuum::new(&self.0)
    }

    /// A position belongs to the first point strictly above it.
    pub fn above(self) -> Continuum<P> {
        self.reaching(|point, _| point.previous())
    }

    /// A position belongs to the last point at or below it.
    pub fn at_or_below(self) -> Continuum<P> {
        self.reaching(|_, next| next.previous())
    }

    /// Each point owns the positions up to `reach(point, next point)`, which may wrap.
    pub fn reaching(mut self, reach: impl Fn(P, P) -> P) -> Continuum<P> {
        let mut next = self.0.first().map_or(P::MAX, |&(point, _)| point);
        for (point, _) in self.0.iter_mut().rev() {
            next = std::mem::replace(point, reach(*point, next));
        }
        self.circle()
    }

    /// As [`Self::at_or_above`], for points that ascend from somewhere in the middle and wrap.
    pub fn circle(mut self) -> Continuum<P> {
        if let Some(last) = self.0.windows(2).position(|pair| pair[0].0 > pair[1].0) {
            self.0.rotate_left(last + 1);
        }
        self.at_or_above()
    }
}

pub(super) fn counts_to_starts(counts: &mut [u32]) {
    let mut start = 0;
    for count in counts {
        start += std::mem::replace(count, start);
    }
}

fn insertion_sort<P: Position>(entries: &mut [(P, Owner)]) {
    for index in 1..entries.len() {
        let (entry, mut hole) = (entries[index], index);
        while hole > 0 && entries[hole - 1].0 > entry.0 {
            entries[hole] = entries[hole - 1];
            hole -= 1;
        }
        entries[hole] = entry;
    }
}

/// The texts that a node's points are hashed from: `stem` followed by 0, 1, 2, ...
pub(crate) struct Labels {
    pub owner: Owner,
    /// Includes any separator.
    pub stem: String,
    pub count: u64,
}

impl Labels {
    /// Passes every label to `sink` in order, a batch at a time, with the owner of each.
    pub fn in_batches(all: &[Self], mut sink: impl FnMut(&[&[u8]], &[Owner])) {
        let (mut text, mut ends, mut owners) = (Vec::new(), Vec::new(), Vec::new());
        let mut numbered = all
            .iter()
            .flat_map(|labels| (0..labels.count).map(move |number| (labels, number)))
            .peekable();
        while numbered.peek().is_some() {
            for (labels, number) in numbered.by_ref().take(BATCH) {
                text.extend_from_slice(labels.stem.as_bytes());
                text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
                ends.push(text.len());
                owners.push(labels.owner);
            }
            let (mut batch, mut start): ([&[u8]; BATCH], _) = ([b""; BATCH], 0);
            for (label, end) in batch.iter_mut().zip(ends.drain(..)) {
                *label = &text[std::mem::replace(&mut start, end)..end];
            }
            sink(&batch[..owners.len()], &owners);
            text.clear();
            owners.clear();
        }
    }

    /// One point for each label.
    pub fn points<P: Position>(
        all: &[Self],
        hash_many: impl Fn(&[&[u8]], &mut [P]),
    ) -> crate::Result<Points<P>> {
        let mut points =
            Vec::with_capacity(crate::limits::check_points(all.iter().map(|labels| labels.count))?);
        let mut hashes = [P::default(); BATCH];
        Self::in_batches(all, |labels, owners| {
            hash_many(labels, &mut hashes);
            points.extend(hashes.iter().copied().zip(owners.iter().copied()));
        });
        Ok(Points::sort(points))
    }
}
