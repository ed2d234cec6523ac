//! Copying a previous table's node indices, which move down when a node leaves the list.

use crate::members::{NodeIndex, UNASSIGNED};
use crate::setup::Previous;

/// A node's index as a table stores it.
pub(crate) trait Stored: Copy + Ord + Into<NodeIndex> + Send + Sync + 'static {
    fn cut(index: NodeIndex) -> Self;
    fn minus(self, one: bool) -> Self;
}

macro_rules! stored {
    ($($integer:ty),*) => {$(
        impl Stored for $integer {
            #[inline(always)]
            fn cut(index: NodeIndex) -> Self {
                index as Self
            }

            #[inline(always)]
            fn minus(self, one: bool) -> Self {
                self - Self::from(one)
            }
        }
    )*};
}
stored!(u8, u16);

/// The usual changes need no table, and so are copied a vector at a time.
#[derive(Clone, Copy)]
pub(super) enum Renumbering<'a> {
    Same,
    OneRemoved(NodeIndex),
    Any(&'a [NodeIndex]),
}

impl<'a> Renumbering<'a> {
    pub fn after(previous: &Previous<'a>) -> Self {
        let places = previous.places.unwrap_or_default();
        let mut removed =
            places.iter().zip(0..UNASSIGNED).filter(|&(&place, _)| place == UNASSIGNED);
        match (removed.next(), removed.next()) {
            (None, _) => Self::Same,
            (Some((_, entry)), None) => Self::OneRemoved(entry),
            _ => Self::Any(places),
        }
    }

    /// Appends the new indices. That of a removed node means nothing.
    #[inline(always)]
    pub fn copy<T: Stored>(self, old: &[T], out: &mut Vec<T>) {
        match self {
            Self::Same => out.extend_from_slice(old),
            Self::OneRemoved(entry) => {
                out.extend(old.iter().map(|&index| index.minus(index > T::cut(entry))))
            }
            Self::Any(places) => {
                out.extend(old.iter().map(|&index| T::cut(places[usize::from(index.into())])))
            }
        }
    }
}
