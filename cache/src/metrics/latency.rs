//! A histogram of how long calls take.

use std::ops::AddAssign;
use std::time::Duration;

/// Each bucket's upper bound, which belongs to it.
const BOUNDS: [Duration; 14] = {
    const fn micros(count: u64) -> Duration {
        Duration::from_micros(count)
    }
    [
        micros(100),
        micros(250),
        micros(500),
        micros(1_000),
        micros(2_500),
        micros(5_000),
        micros(10_000),
        micros(25_000),
        micros(50_000),
        micros(100_000),
        micros(250_000),
        micros(500_000),
        micros(1_000_000),
        micros(2_500_000),
    ]
};

/// How long calls have taken. The bounds are fixed, so that those of many processes add up.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Latency {
    /// The last is for the times beyond every bound.
    buckets: [u64; BOUNDS.len() + 1],
    sum: Duration,
}

impl Latency {
    #[inline]
    pub(crate) fn observe(&mut self, time: Duration) {
        // Nearly every call is in one of the first few.
        self.buckets[BOUNDS.iter().take_while(|&&bound| bound < time).count()] += 1;
        self.sum = self.sum.saturating_add(time);
    }

    /// How many calls there were.
    pub fn count(&self) -> u64 {
        self.buckets.iter().sum()
    }

    /// How long they took in all.
    pub fn sum(&self) -> Duration {
        self.sum
    }

    /// Times in rising order, each with the number of calls that took no longer.
    pub fn buckets(&self) -> impl Iterator<Item = (Duration, u64)> {
        BOUNDS.into_iter().zip(self.buckets).scan(0, |so_far, (bound, count)| {
            *so_far += count;
            Some((bound, *so_far))
        })
    }
}

impl AddAssign<&Self> for Latency {
    fn add_assign(&mut self, more: &Self) {
        self.buckets.iter_mut().zip(more.buckets).for_each(|(count, more)| *count += more);
        self.sum = self.sum.saturating_add(more.sum);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_belongs_to_its_bucket_and_buckets_are_cumulative() {
        let mut latency = Latency::default();
        for nanos in [0, 100_000, 100_001, 2_500_000_000, 2_500_000_001] {
            latency.observe(Duration::from_nanos(nanos));
        }
        let counts = Vec::from_iter(latency.buckets().map(|(_, count)| count));
        assert_eq!(counts, [2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 4]);
        assert_eq!((latency.count(), latency.sum().as_nanos()), (5, 5_000_200_002));
    }
}
