//! An exact account of who owns which positions, for shares and diffs.

use crate::hash::Space;
use crate::pool::Owner;

/// The positions after the previous run, up to and including `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub last: u128,
    pub owner: Owner,
}

/// Ascending runs that cover every position, or every remainder of `modulus`.
pub(crate) struct Runs<'a> {
    pub modulus: Option<u128>,
    pub runs: Box<dyn Iterator<Item = Run> + 'a>,
}

/// Runs, and the key hash that they are runs of.
pub(crate) struct Layout<'a> {
    pub space: Space,
    pub runs: Runs<'a>,
}

impl<'a> Layout<'a> {
    /// The most runs that repeating a table may produce.
    const MOST_REPEATED: u128 = 1 << 24;

    pub fn map_owners(self, map: impl Fn(Owner) -> Owner + 'a) -> Self {
        let runs = Box::new(self.runs.runs.map(move |run| Run { owner: map(run.owner), ..run }));
        Self { runs: Runs { runs, ..self.runs }, ..self }
    }

    /// The same layout over a multiple of its modulus, or over all positions for `None`.
    pub fn repeated(self, modulus: Option<u128>) -> Option<Self> {
        let Some(period) = self.runs.modulus.filter(|_| self.runs.modulus != modulus) else {
            return Some(self);
        };
        let last = modulus.map_or(self.space.last, |modulus| modulus - 1);
        if last >= Self::MOST_REPEATED {
            return None;
        }
        let once: Vec<Run> = self.runs.runs.collect();
        let count = once.len();
        let runs = (0..count * (last / period + 1) as usize).map(move |index| {
            let run = once[index % count];
            Run { last: run.last + (index / count) as u128 * period, ..run }
        });
        Some(Self { runs: Runs { modulus, runs: Box::new(runs) }, ..self })
    }

    /// The runs that a key can reach, cut off at the highest position.
    pub fn reachable(self) -> impl Iterator<Item = Run> + 'a {
        let (highest, mut done) = (self.space.last, false);
        self.runs
            .runs
            .map_while(move |run| {
                let wanted = !std::mem::replace(&mut done, run.last >= highest);
                wanted.then_some(Run { last: run.last.min(highest), ..run })
            })
            .fuse()
    }

    /// Gives the fraction of all keys that fall in the positions `first..=last`.
    pub fn measure(&self) -> impl Fn(u128, u128) -> f64 + use<> {
        let total = self.space.last as f64 + 1.0;
        let laps = self
            .runs
            .modulus
            .map(|modulus| ((self.space.last + 1) / modulus, (self.space.last + 1) % modulus));
        move |first, last| match laps {
            None => ((last - first) as f64 + 1.0) / total,
            // The lowest remainders come up once more than the others.
            Some((laps, extra)) => {
                (laps * (last - first + 1) + (last + 1).min(extra) - first.min(extra)) as f64
                    / total
            }
        }
    }
}
