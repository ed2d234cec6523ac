//! The vector of one lane. It hashes single keys, and is the plain twin of every other backend.

use super::vector::{Register, Vector, operators, padded_block};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct One(pub u32);

operators!(One, |a, b|
    Add add: a.wrapping_add(b),
    Sub sub: a.wrapping_sub(b),
    Mul mul: a.wrapping_mul(b),
    BitAnd bitand: a & b,
    BitOr bitor: a | b,
    BitXor bitxor: a ^ b,
);

impl One {
    #[inline(always)]
    fn shl_all(self, bits: u32) -> Self {
        Self(self.0 << bits)
    }

    #[inline(always)]
    fn shr_all(self, bits: u32) -> Self {
        Self(self.0 >> bits)
    }

    #[inline(always)]
    fn float(self) -> f32 {
        f32::from_bits(self.0)
    }
}

/// Defines methods that give a [`One`], each from an expression.
macro_rules! plain {
    ($(fn $method:ident($self:ident $(, $argument:ident: $type:ty)*) = $body:expr;)*) => {$(
        #[inline(always)]
        fn $method($self $(, $argument: $type)*) -> Self {
            Self($body)
        }
    )*};
}

impl Vector for One {
    const LANES: usize = 1;

    plain! {
        fn splat(self, word: u32) = word;
        fn load(self, words: &[u32]) = words[0];
        fn min(self, other: Self) = self.0.min(other.0);
        fn max(self, other: Self) = self.0.max(other.0);
        fn if_at_most(self, bound: Self, then: Self, otherwise: Self) =
            std::hint::select_unpredictable(self.0 <= bound.0, then.0, otherwise.0);
        fn shr_signed(self, bits: u32) = (self.0.cast_signed() >> bits).cast_unsigned();
        fn shl_each(self, bits: Self) = self.0.unbounded_shl(bits.0);
        fn shr_each(self, bits: Self) = self.0.unbounded_shr(bits.0);
        fn rotate_left(self, bits: u32) = self.0.rotate_left(bits);
        fn to_float(self) = (self.0 as f32).to_bits();
        fn float_add(self, other: Self) = (self.float() + other.float()).to_bits();
        fn float_mul(self, other: Self) = (self.float() * other.float()).to_bits();
        fn float_div(self, other: Self) = (self.float() / other.float()).to_bits();
    }

    #[inline(always)]
    fn store(self, out: &mut [u32]) {
        out[0] = self.0;
    }

    #[inline(always)]
    fn load_block(self, keys: &[&[u8]], offset: usize, words: &mut [Self; 8]) {
        *words = padded_block(keys[0], offset).map(Self);
    }
}

impl Register for One {
    type Group = Self;

    unsafe fn zero() -> Self {
        Self(0)
    }

    #[inline(never)]
    unsafe fn enable<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[inline(always)]
    fn lanes_at_most(self, bound: Self) -> u32 {
        (self.0 <= bound.0).into()
    }

    plain! {
        fn group(self) = self.0;
        fn lowest(self) = self.0;
    }
}

/// How many of these ascending numbers are below `bound`, by instructions that every CPU has.
#[inline(always)]
pub(crate) fn count_below(sorted: &[u32; 16], bound: u32) -> usize {
    #[cfg(target_arch = "x86_64")]
    return super::sse::count_below(sorted, bound);
    #[cfg(not(target_arch = "x86_64"))]
    return sorted.iter().map(|&number| u32::from(number < bound)).sum::<u32>() as usize;
}
