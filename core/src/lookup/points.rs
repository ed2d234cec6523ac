//! Making a [`Continuum`]: hashing labels to points, sorting them, and settling ties.

use super::Continuum;
use crate::hash::{BATCH, Position};
use crate::pool::{Owner, Pool};

/// How many points are sorted at a time, on average.
const PILE: usize = 1 << 14;

/// Points in ascending order. Equal ones stay in the order given, so the first wins.
#[derive(Clone)]
pub(crate) struct Points<P>(pub Vec<(P, Owner)>);

impl<P: Position> Points<P> {
    /// Sorts in linear time: hashes are even, so their top bits all but place them. They are dealt
    /// into piles that fit the CPU's cache, then each pile into parts of about one point.
    pub fn sort(mut points: Vec<(P, Owner)>) -> Self {
        let piles = piles(&points);
        let parts_in_pile = 2 * points.len().min(PILE);
        let parts = piles.len() * parts_in_pile;
        let mut counts = vec![0; parts_in_pile];
        let mut rest = &mut points[..];
        for (number, pile) in piles.into_iter().enumerate() {
            let to;
            (to, rest) = rest.split_at_mut(pile.len());
            let fullest =
                deal(&pile, to, &mut counts, |point| point.part(parts) - number * parts_in_pile);
            if fullest > 32 {
                to.sort_by_key(|&(point, _)| point);
            } else {
                insertion_sort(to);
            }
        }
        Self(points)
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

/// The points of equal parts of the circle, each in the order given.
fn piles<P: Position>(points: &[(P, Owner)]) -> Vec<Vec<(P, Owner)>> {
    let count = points.len().div_ceil(PILE);
    if count <= 1 {
        return vec![points.to_vec()];
    }
    let mut piles: Vec<_> = (0..count).map(|_| Vec::with_capacity(PILE + PILE / 16)).collect();
    for &entry in points {
        piles[entry.0.part(count)].push(entry);
    }
    piles
}

/// A stable counting sort by part. It gives the size of the largest.
fn deal<P: Position>(
    from: &[(P, Owner)],
    to: &mut [(P, Owner)],
    counts: &mut [u32],
    part: impl Fn(P) -> usize,
) -> u32 {
    counts.fill(0);
    for &(point, _) in from {
        counts[part(point)] += 1;
    }
    let fullest = counts.iter().copied().max().unwrap_or(0);
    counts_to_starts(counts);
    for &entry in from {
        let next = &mut counts[part(entry.0)];
        to[*next as usize] = entry;
        *next += 1;
    }
    fullest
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sort_is_a_stable_sort_however_the_points_cluster() {
        let mut rng = fastrand::Rng::with_seed(1);
        for count in [0, 1, 2, 100, 16_384, 16_385, 70_000] {
            for highest in [u32::MAX, 1 << 30, 1000] {
                let mut points: Vec<_> =
                    (0..count).map(|_| (rng.u32(..=highest), rng.u16(..))).collect();
                let sorted = Points::sort(points.clone());
                points.sort_by_key(|&(point, _)| point);
                assert_eq!(sorted.0, points);
            }
        }
    }
}
