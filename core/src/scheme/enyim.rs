//! The default node locator of the .NET client Enyim. The ring is built again without a down node.

use super::common::label_counts::{Count, sources};
use super::prelude::*;
use crate::hash::bytewise::Fnv;
use crate::table::circle::Label;
use crate::table::{Run, Runs, Visit};

const LEGACY: Flag = Flag::new(
    "legacy",
    false,
    "the original client, Core before 3.0.0, or Core with UseLegacyNodeLocator",
);

pub const SCHEME: Scheme = Scheme {
    options: &[LEGACY.spec()],
    weights: Weights::Equal,
    fields: &[Field::Alias],
    repeats: true,
    conventions: Conventions::FAILS_OVER,
    ..Scheme::new("enyim", "EnyimMemcachedCore and EnyimMemcached for .NET", build)
};

const FNV1A: Hash32 = Hash32::Fnv1a(Char::Unsigned);

fn build(setup: &Setup) -> Built {
    let sources = sources(&setup.live(), Count::Fixed(100));
    let (hash, circle) = if setup.option(&LEGACY) {
        let plan = CirclePlan::new(sources, Computed::new(legacy_points));
        (Hash32::Fnv1aFromZero, plan.ties(Ties::LastOnly).build(setup)?)
    } else {
        let label = |span: &Span| Label {
            after: ["-", span.node.alias_or_name()].concat(),
            ..Label::default()
        };
        let plan = CirclePlan::new(sources, Labels::new(label, FNV1A));
        (FNV1A, plan.ties(Ties::LastOnly).build(setup)?)
    };
    let points = circle.lists().0;
    let [lowest, highest] = [points.first(), points.last()].map(|end| end.copied().unwrap_or(0));
    Parts::new(setup, hash, OddStart { circle, lowest, highest }).finish()
}

/// The old client sets up its hash only after it has used it, so a new one starts from 0.
fn legacy_points(span: &Span, points: &mut Vec<u32>) {
    let stem = [span.node.alias_or_name(), "-"].concat();
    let [first, usual] = [Hash32::Fnv1aFromZero, FNV1A].map(|hash| hash.hash(stem.as_bytes()));
    let append = |hash, digit| Fnv::of_32_bits(Char::Unsigned).append_1a(hash, digit);
    points.extend(span.numbers.clone().map(|number| {
        let start = if number == 0 { first } else { usual };
        itoa::Buffer::new().format(number).bytes().fold(start, append)
    }));
}

/// A circle in which a position below every point goes to the highest one.
struct OddStart {
    circle: Arc<Circle<u32>>,
    lowest: u32,
    highest: u32,
}

impl OddStart {
    #[inline(always)]
    fn moved(&self, position: u32) -> u32 {
        if position < self.lowest { self.highest } else { position }
    }
}

impl Table<u32> for OddStart {
    #[inline]
    fn node(&self, position: u32) -> NodeIndex {
        self.circle.node(self.moved(position))
    }

    fn nodes(&self, positions: &[u32], out: &mut [NodeIndex]) {
        let mut moved = [0; BATCH];
        moved
            .iter_mut()
            .zip(positions)
            .for_each(|(moved, &position)| *moved = self.moved(position));
        self.circle.nodes(&moved[..positions.len()], out);
    }

    fn walk(&self, position: u32, visit: Visit) -> Walk {
        self.circle.walk(self.moved(position), visit)
    }

    fn runs(&self) -> Option<Runs<'_>> {
        let below = self.lowest.checked_sub(1);
        let below = below.map(|last| Run { last: last.into(), node: self.node(last) });
        Some(Runs::listed(None, below.into_iter().chain(self.circle.runs()?.runs)))
    }

    fn heap_bytes(&self) -> usize {
        self.circle.heap_bytes()
    }
}
