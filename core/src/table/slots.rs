//! Slot tables: one read gives the node.

use super::{Run, Runs, Table, Visit, Walk, walk_circle};
use crate::key::Position;
use crate::members::{NodeIndex, UNASSIGNED};

/// A table indexed by the position's remainder.
pub(crate) struct Modulo {
    nodes: Box<[NodeIndex]>,
    /// 2^64 over the length, rounded up.
    reciprocal: u64,
}

impl Modulo {
    pub fn new(nodes: Vec<NodeIndex>) -> Self {
        let nodes: Box<[NodeIndex]> =
            if nodes.is_empty() { [UNASSIGNED].into() } else { nodes.into() };
        Self { reciprocal: (u64::MAX / nodes.len() as u64).wrapping_add(1), nodes }
    }

    pub fn slots(&self) -> &[NodeIndex] {
        &self.nodes
    }

    /// A 32-bit position needs no division (Lemire, Kaser and Kurz, 2019).
    #[inline]
    pub fn slot(&self, position: impl Into<u64>) -> usize {
        match position.into() {
            narrow @ ..0x1_0000_0000 => {
                Partitions::of(self.reciprocal.wrapping_mul(narrow), self.nodes.len())
            }
            wide => (wide % self.nodes.len() as u64) as usize,
        }
    }
}

impl<P: Position + Into<u64>> Table<P> for Modulo {
    #[inline]
    fn node(&self, position: P) -> NodeIndex {
        self.nodes[self.slot(position)]
    }

    fn walk(&self, position: P, visit: Visit) -> Walk {
        walk_circle(&self.nodes, self.slot(position), visit)
    }

    fn runs(&self) -> Option<Runs<'_>> {
        let runs = self.nodes.iter().zip(0..).map(|(&node, last)| Run { last, node });
        Some(Runs::listed(Some(self.nodes.len() as u128), runs))
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.nodes)
    }
}

/// A table that cuts the 64-bit positions into equal consecutive parts. It is never empty.
pub(crate) struct Partitions(pub Box<[NodeIndex]>);

impl Partitions {
    #[inline]
    pub fn of(position: u64, count: usize) -> usize {
        ((u128::from(position) * count as u128) >> 64) as usize
    }

    pub fn last_position(partition: usize, count: usize) -> u64 {
        (((partition as u128 + 1) << 64).div_ceil(count as u128) - 1) as u64
    }

    pub fn runs_of<'a>(count: usize, node: impl Fn(usize) -> NodeIndex + 'a) -> Runs<'a> {
        let runs = (0..count).map(move |partition| Run {
            last: Self::last_position(partition, count).into(),
            node: node(partition),
        });
        Runs::listed(None, runs)
    }
}

impl Table<u64> for Partitions {
    #[inline]
    fn node(&self, position: u64) -> NodeIndex {
        self.0[Self::of(position, self.0.len())]
    }

    fn walk(&self, position: u64, visit: Visit) -> Walk {
        walk_circle(&self.0, Self::of(position, self.0.len()), visit)
    }

    fn runs(&self) -> Option<Runs<'_>> {
        Some(Self::runs_of(self.0.len(), |partition| self.0[partition]))
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.0)
    }
}

/// A table that cuts the 32-bit positions into equal slices of 2^32 - 1. The one position that is
/// left over joins the last slice.
pub(crate) struct Slices(Box<[NodeIndex]>);

impl Slices {
    const WHOLE: u64 = u32::MAX as u64;

    pub fn new(nodes: &[NodeIndex]) -> Self {
        Self(if nodes.is_empty() { &[UNASSIGNED] } else { nodes }.into())
    }

    #[inline]
    fn slice(&self, position: u32) -> usize {
        (u64::from(position.min(u32::MAX - 1)) * self.0.len() as u64 / Self::WHOLE) as usize
    }
}

impl Table<u32> for Slices {
    #[inline]
    fn node(&self, position: u32) -> NodeIndex {
        self.0[self.slice(position)]
    }

    fn walk(&self, position: u32, visit: Visit) -> Walk {
        walk_circle(&self.0, self.slice(position), visit)
    }

    fn runs(&self) -> Option<Runs<'_>> {
        let count = self.0.len() as u64;
        let runs = self.0.iter().zip(1..).map(move |(&node, next)| {
            let last = (next * Self::WHOLE).div_ceil(count) - u64::from(next < count);
            Run { last: last.into(), node }
        });
        Some(Runs::listed(None, runs))
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.0)
    }
}
