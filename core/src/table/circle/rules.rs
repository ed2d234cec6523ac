//! How a node's points are made.

use std::marker::PhantomData;
use std::ops::Range;

use super::Points;
use crate::hash::{BATCH, md5};
use crate::key::{KeyRule, Position};
use crate::members::NodeIndex;
use crate::node::Node;
use crate::simd::Backend;

/// Some of one node's labels, by number.
pub(crate) struct Span<'a> {
    pub node: &'a Node,
    /// That of its [`Source`](super::Source).
    pub seed: u32,
    pub numbers: Range<u64>,
    pub(super) owner: NodeIndex,
}

/// A label's points must follow from the scheme's options, the label's number, the seed, and the
/// node's name, alias and tokens. A changed ring keeps them for as long as those stay the same.
pub(crate) trait PointRule {
    type Position: Position;

    fn points_per_label(&self) -> usize {
        1
    }

    /// Adds the points of these labels, in any order.
    fn make(&self, spans: &[Span], points: &mut Points<Self::Position>);
}

/// Points that a function computes. It appends one for each number of the span.
pub(crate) struct Computed<P, F>(F, PhantomData<P>);

impl<P, F: Fn(&Span, &mut Vec<P>)> Computed<P, F> {
    pub fn new(append: F) -> Self {
        Self(append, PhantomData)
    }
}

impl<P: Position, F: Fn(&Span, &mut Vec<P>)> PointRule for Computed<P, F> {
    type Position = P;

    fn make(&self, spans: &[Span], points: &mut Points<P>) {
        for span in spans {
            (self.0)(span, &mut points.positions);
            points.owners.resize(points.len(), span.owner);
        }
    }
}

/// The text around a label's number, separators included.
#[derive(Default)]
pub(crate) struct Label {
    pub before: String,
    pub after: String,
}

impl From<String> for Label {
    fn from(before: String) -> Self {
        Self { before, ..Self::default() }
    }
}

/// Points that are hashes of texts, each with its number in decimal.
pub(crate) struct Labels<S, H> {
    spell: S,
    hash: H,
    longest: usize,
}

impl<L: Into<Label>, S: Fn(&Span) -> L, H: LabelHash> Labels<S, H> {
    pub fn new(spell: S, hash: H) -> Self {
        Self { spell, hash, longest: usize::MAX }
    }

    /// Hashes no more than this many bytes of a label.
    pub fn cut_to(self, longest: usize) -> Self {
        Self { longest, ..self }
    }

    /// Hashes the labels that end at these places in `text`.
    fn hash(
        &self,
        text: &[u8],
        ends: &[usize],
        owners: &[NodeIndex],
        points: &mut Points<H::Position>,
    ) {
        let (mut labels, mut start): ([&[u8]; BATCH], _) = ([b""; BATCH], 0);
        for (label, &end) in labels.iter_mut().zip(ends) {
            *label = &text[start..start + (end - start).min(self.longest)];
            start = end;
        }
        self.hash.append(&labels[..ends.len()], &mut points.positions);
        (0..self.hash.points_per_label()).for_each(|_| points.owners.extend_from_slice(owners));
    }
}

impl<L: Into<Label>, S: Fn(&Span) -> L, H: LabelHash> PointRule for Labels<S, H> {
    type Position = H::Position;

    fn points_per_label(&self) -> usize {
        self.hash.points_per_label()
    }

    fn make(&self, spans: &[Span], points: &mut Points<H::Position>) {
        let (mut text, mut ends, mut owners) =
            (Vec::with_capacity(32 * BATCH), [0; BATCH], [0; BATCH]);
        let mut count = 0;
        for span in spans {
            let Label { before, after } = (self.spell)(span).into();
            for number in span.numbers.clone() {
                text.extend_from_slice(before.as_bytes());
                push_decimal(&mut text, number);
                if !after.is_empty() {
                    text.extend_from_slice(after.as_bytes());
                }
                (ends[count], owners[count]) = (text.len(), span.owner);
                count += 1;
                if count == BATCH {
                    self.hash(&text, &ends, &owners, points);
                    text.clear();
                    count = 0;
                }
            }
        }
        self.hash(&text, &ends[..count], &owners[..count], points);
    }
}

#[inline(always)]
fn push_decimal(text: &mut Vec<u8>, number: u64) {
    let digit = |place: u64| b'0' + (number / place % 10) as u8;
    match number {
        ..10 => text.push(digit(1)),
        10..100 => text.extend([digit(10), digit(1)]),
        100..1000 => text.extend([digit(100), digit(10), digit(1)]),
        _ => text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
    }
}

/// Turns a batch of labels into points. Any key rule does, with one point for each.
pub(crate) trait LabelHash {
    type Position: Position;

    fn points_per_label(&self) -> usize {
        1
    }

    /// Appends every label's first point, then every label's second, and so on.
    fn append(&self, labels: &[&[u8]], positions: &mut Vec<Self::Position>);
}

impl<R: KeyRule> LabelHash for R {
    type Position = R::Position;

    fn append(&self, labels: &[&[u8]], positions: &mut Vec<R::Position>) {
        let mut batch = [R::Position::default(); BATCH];
        self.positions(labels, &mut batch);
        positions.extend_from_slice(&batch[..labels.len()]);
    }
}

/// Ketama's points: this many of the four little-endian words of each label's MD5.
pub(crate) struct Md5Words(pub usize);

impl LabelHash for Md5Words {
    type Position = u32;

    fn points_per_label(&self) -> usize {
        self.0
    }

    fn append(&self, labels: &[&[u8]], positions: &mut Vec<u32>) {
        for words in &md5::digests(labels, Backend::current())[..self.0] {
            positions.extend_from_slice(&words[..labels.len()]);
        }
    }
}
