//! Hashes that take a byte at a time.

use super::lanes::{Bytes, Char, Kernel, KeyLanes};
use crate::simd::{One, Vector};

/// Such a hash, written once for a key and for a vector of keys.
pub(crate) trait Bytewise {
    fn hash<B: Bytes + ?Sized>(&self, key: &B) -> B::State;
}

impl<H: Bytewise> Kernel<1> for H {
    #[inline(always)]
    fn one(&self, key: &[u8]) -> [u32; 1] {
        [self.hash(key).0]
    }

    #[inline(always)]
    fn lanes<V: Vector>(&self, keys: &KeyLanes<V>) -> [V; 1] {
        [self.hash(keys)]
    }
}

/// The constants of FNV, and how its program widens bytes.
#[derive(Clone, Copy)]
pub(crate) struct Fnv {
    basis: u32,
    prime: u32,
    char: Char,
}

impl Fnv {
    pub const FROM_ZERO: Self = Self { basis: 0, ..Self::of_32_bits(Char::Unsigned) };

    pub const fn of_32_bits(char: Char) -> Self {
        Self { basis: 0x811c_9dc5, prime: 0x0100_0193, char }
    }

    /// The low half of the 64-bit function, which the high half never affects.
    pub const fn of_64_bits(char: Char) -> Self {
        Self { basis: 0x8422_2325, prime: 0x1b3, char }
    }

    /// FNV-1a of a text, from that of its start and one more byte.
    #[inline(always)]
    pub fn append_1a(self, hash: u32, byte: u8) -> u32 {
        ((One(hash) ^ self.char.widen(One(byte.into()), 0)) * self.prime).0
    }
}

pub(crate) struct Fnv1(pub Fnv);

impl Bytewise for Fnv1 {
    #[inline(always)]
    fn hash<B: Bytes + ?Sized>(&self, key: &B) -> B::State {
        let Fnv { basis, prime, char } = self.0;
        key.fold_bytes(
            char,
            key.splat(basis),
            #[inline(always)]
            |hash, byte| (hash * prime) ^ byte,
        )
    }
}

pub(crate) struct Fnv1a(pub Fnv);

impl Bytewise for Fnv1a {
    #[inline(always)]
    fn hash<B: Bytes + ?Sized>(&self, key: &B) -> B::State {
        let Fnv { basis, prime, char } = self.0;
        key.fold_bytes(
            char,
            key.splat(basis),
            #[inline(always)]
            |hash, byte| (hash ^ byte) * prime,
        )
    }
}

/// Multiply and add, as sdbm and djb2 do.
pub(crate) struct Polynomial {
    pub start: u32,
    pub factor: u32,
}

impl Bytewise for Polynomial {
    #[inline(always)]
    fn hash<B: Bytes + ?Sized>(&self, key: &B) -> B::State {
        key.fold_bytes(
            Char::Unsigned,
            key.splat(self.start),
            #[inline(always)]
            |hash, byte| hash * self.factor + byte,
        )
    }
}

/// Bob Jenkins' one-at-a-time.
pub(crate) struct OneAtATime(pub Char);

impl Bytewise for OneAtATime {
    #[inline(always)]
    fn hash<B: Bytes + ?Sized>(&self, key: &B) -> B::State {
        let hash = key.fold_bytes(
            self.0,
            key.splat(0),
            #[inline(always)]
            |hash, byte| {
                let sum = (hash + byte) * 1025;
                sum ^ sum >> 6
            },
        ) * 9;
        (hash ^ hash >> 11) * 32769
    }
}

/// The hash of Squid's CARP, which goes on from any state.
#[inline(always)]
pub(crate) fn carp_absorb<B: Bytes + ?Sized>(char: Char, state: B::State, key: &B) -> B::State {
    key.fold_bytes(
        char,
        state,
        #[inline(always)]
        |state, byte| state + byte + state.rotate_left(19),
    )
}

#[inline(always)]
pub(crate) fn carp_scramble<V: Vector>(value: V) -> V {
    (value * 0x6253_1966).rotate_left(21)
}
