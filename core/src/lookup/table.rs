//! Slot tables: one read gives the node.

use super::{Lookup, Run, Runs, Visit, Walk, walk_circle};
use crate::hash::Position;
use crate::pool::{NOBODY, Owner};

/// A table indexed by the position's remainder.
pub(crate) struct Residues {
    owners: Box<[Owner]>,
    /// 2^64 over the length, rounded up.
    reciprocal: u64,
}

impl Residues {
    pub fn new(owners: impl IntoIterator<Item = Owner>) -> Self {
        let owners: Box<[Owner]> = owners.into_iter().collect();
        let owners = if owners.is_empty() { [NOBODY].into() } else { owners };
        Self { reciprocal: (u64::MAX / owners.len() as u64).wrapping_add(1), owners }
    }

    /// A 32-bit position needs no division (Lemire, Kaser and Kurz, 2019).
    #[inline]
    pub fn slot(&self, position: impl Into<u64>) -> usize {
        match position.into() {
            narrow @ ..0x1_0000_0000 => {
                Partitions::of(self.reciprocal.wrapping_mul(narrow), self.owners.len())
            }
            wide => (wide % self.owners.len() as u64) as usize,
        }
    }
}

impl<P: Position + Into<u64>> Lookup<P> for Residues {
    #[inline]
    fn owner(&self, position: P) -> Owner {
        self.owners[self.slot(position)]
    }

    fn walk(&self, position: P, visit: Visit) -> Walk {
        walk_circle(&self.owners, self.slot(position), visit)
    }

    fn runs(&self) -> Option<Runs<'_>> {
        let runs = self.owners.iter().zip(0..).map(|(&owner, last)| Run { last, owner });
        Some(Runs { modulus: Some(self.owners.len() as u128), runs: Box::new(runs) })
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.owners)
    }
}

/// A table that cuts the 64-bit positions into equal consecutive parts. It is never empty.
pub(crate) struct Partitions(pub Box<[Owner]>);

impl Partitions {
    #[inline]
    pub fn of(position: u64, count: usize) -> usize {
        ((u128::from(position) * count as u128) >> 64) as usize
    }

    pub fn last_position(partition: usize, count: usize) -> u64 {
        (((partition as u128 + 1) << 64).div_ceil(count as u128) - 1) as u64
    }

    pub fn runs_of<'a>(count: usize, owner: impl Fn(usize) -> Owner + 'a) -> Runs<'a> {
        let runs = (0..count).map(move |partition| Run {
            last: Self::last_position(partition, count).into(),
            owner: owner(partition),
        });
        Runs { modulus: None, runs: Box::new(runs) }
    }
}

impl Lookup<u64> for Partitions {
    #[inline]
    fn owner(&self, position: u64) -> Owner {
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
