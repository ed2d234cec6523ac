//! An exact account of who owns which positions, for shares and diffs.

use crate::key::Space;
use crate::members::NodeIndex;

/// The positions after the previous run, up to and including `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub last: u128,
    pub node: NodeIndex,
}

/// Ascending runs that cover every position, or every remainder of `modulus`.
pub(crate) struct Runs<'a> {
    pub modulus: Option<u128>,
    pub runs: Box<dyn Iterator<Item = Run> + 'a>,
    /// The same in a form that is quicker to read, if the runs are 2^n equal slots.
    pub grid: Option<Grid<'a>>,
}

impl<'a> Runs<'a> {
    pub fn listed(modulus: Option<u128>, runs: impl Iterator<Item = Run> + 'a) -> Self {
        Self { modulus, runs: Box::new(runs), grid: None }
    }
}

/// The owners of some slots, each as a place in [`Grid::owners`].
pub(crate) type Stretch = [u16; Grid::STRETCH];

/// Gives the owners of the slots from this one on.
type ReadSlots<'a> = Box<dyn Fn(usize, &mut Stretch) + 'a>;

/// Equal slots over the 64-bit positions.
pub(crate) struct Grid<'a> {
    /// A power of two, and no less than [`Self::STRETCH`].
    pub slots: usize,
    pub owners: Vec<NodeIndex>,
    pub read: ReadSlots<'a>,
}

impl Grid<'_> {
    /// How many slots are read at once.
    pub const STRETCH: usize = 256;
}

/// Runs, and the key hash that they are runs of.
pub(crate) struct Layout<'a> {
    pub space: Space,
    pub runs: Runs<'a>,
}

impl<'a> Layout<'a> {
    /// The most runs that repeating a table may produce.
    const MOST_REPEATED: u128 = 1 << 24;

    pub fn map_nodes(self, map: impl Fn(NodeIndex) -> NodeIndex + 'a) -> Self {
        let runs = self.runs.runs.map(move |run| Run { node: map(run.node), ..run });
        Self { runs: Runs::listed(self.runs.modulus, runs), ..self }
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
        Some(Self { runs: Runs::listed(modulus, runs), ..self })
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
            None => (to_float(last - first) + 1.0) / total,
            // The lowest remainders come up once more than the others.
            Some((laps, extra)) => {
                let extras = (last + 1).min(extra) - first.min(extra);
                to_float(laps * (last - first + 1) + extras) / total
            }
        }
    }
}

/// Converting 128 bits is a call into the runtime, which would take most of the time of `shares`.
#[inline(always)]
fn to_float(number: u128) -> f64 {
    #[cold]
    #[inline(never)]
    fn wide(number: u128) -> f64 {
        number as f64
    }
    i64::try_from(number).map_or_else(|_| wide(number), |narrow| narrow as f64)
}
