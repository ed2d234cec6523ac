//! Several registers used as one vector. A hash is one long chain of dependent steps, which
//! leaves most of the CPU idle unless a few such chains are interleaved.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Shl, Shr, Sub};

use super::vector::{Operators, Vector};

#[derive(Clone, Copy)]
pub(crate) struct Group<V, const N: usize>(pub(super) [V; N]);

impl<V: Vector, const N: usize> Group<V, N> {
    #[inline(always)]
    pub fn of(register: V) -> Self {
        Self([register; N])
    }
}

/// The group whose register number `$index` is `$each`.
macro_rules! each {
    ($like:ident, |$index:ident| $each:expr) => {{
        let mut result = $like;
        for $index in 0..N {
            result.0[$index] = $each;
        }
        result
    }};
}

macro_rules! operators {
    ($($trait:ident $method:ident),*; $($by_number:ident $number_method:ident),*) => {
        $(impl<V: Vector, const N: usize> $trait for Group<V, N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                each!(self, |i| self.0[i].$method(other.0[i]))
            }
        })*
        $(impl<V: Vector, const N: usize> $by_number<u32> for Group<V, N> {
            type Output = Self;

            #[inline(always)]
            fn $number_method(self, number: u32) -> Self {
                each!(self, |i| self.0[i].$number_method(number))
            }
        })*
    };
}
operators!(
    Add add, Sub sub, Mul mul, BitAnd bitand, BitOr bitor, BitXor bitxor;
    Add add, Sub sub, Mul mul, BitAnd bitand, BitOr bitor, BitXor bitxor, Shl shl, Shr shr
);
impl<V: Vector, const N: usize> Operators<Self> for Group<V, N> {}
impl<V: Vector, const N: usize> Operators<u32> for Group<V, N> {}

macro_rules! methods {
    ($i:ident; $(fn $method:ident($self:ident $(, $argument:ident: $type:ty)*) with $($passed:expr),*;)*) => {$(
        #[inline(always)]
        fn $method($self $(, $argument: $type)*) -> Self {
            each!($self, |$i| $self.0[$i].$method($($passed),*))
        }
    )*};
}

impl<V: Vector, const N: usize> Vector for Group<V, N> {
    const LANES: usize = N * V::LANES;
    const LOOK_UP_BITS: u32 = V::LOOK_UP_BITS;

    methods! { i;
        fn splat(self, word: u32) with word;
        fn load(self, words: &[u32]) with &words[i * V::LANES..];
        fn min(self, other: Self) with other.0[i];
        fn max(self, other: Self) with other.0[i];
        fn if_at_most(self, bound: Self, then: Self, otherwise: Self) with bound.0[i], then.0[i], otherwise.0[i];
        fn shr_signed(self, bits: u32) with bits;
        fn shl_each(self, bits: Self) with bits.0[i];
        fn shr_each(self, bits: Self) with bits.0[i];
        fn rotate_left(self, bits: u32) with bits;
        fn in_turn(self) with;
        fn to_float(self) with;
        fn float_add(self, other: Self) with other.0[i];
        fn float_mul(self, other: Self) with other.0[i];
        fn float_div(self, other: Self) with other.0[i];
        fn look_up(self, table: &[u32; 16]) with table;
    }

    #[inline(always)]
    fn store(self, out: &mut [u32]) {
        for i in 0..N {
            self.0[i].store(&mut out[i * V::LANES..]);
        }
    }

    #[inline(always)]
    fn load_block(self, keys: &[&[u8]], offset: usize, words: &mut [Self; 8]) {
        for i in 0..N {
            let mut block = [self.0[i]; 8];
            self.0[i].load_block(&keys[i * V::LANES..], offset, &mut block);
            for word in 0..8 {
                words[word].0[i] = block[word];
            }
        }
    }
}
