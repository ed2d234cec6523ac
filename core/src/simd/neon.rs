//! Four lanes on little-endian AArch64, where every CPU has NEON.

use std::arch::aarch64::*;

use super::Group;
use super::vector::{Register, Vector, intrinsics, load_and_store, operators, padded_block};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Neon(uint32x4_t);

operators!(Neon, |a, b|
    Add add: vaddq_u32(a, b),
    Sub sub: vsubq_u32(a, b),
    Mul mul: vmulq_u32(a, b),
    BitAnd bitand: vandq_u32(a, b),
    BitOr bitor: vorrq_u32(a, b),
    BitXor bitxor: veorq_u32(a, b),
);

macro_rules! floats {
    ($operation:ident, $a:ident, $b:ident) => {
        vreinterpretq_u32_f32($operation(vreinterpretq_f32_u32($a.0), vreinterpretq_f32_u32($b.0)))
    };
}

impl Neon {
    intrinsics! {
        fn shl_all(self, bits: u32) = vshlq_u32(self.0, vdupq_n_s32(bits as i32));
        fn shr_all(self, bits: u32) = vshlq_u32(self.0, vdupq_n_s32(-(bits as i32)));
    }
}

impl Vector for Neon {
    const LANES: usize = 4;

    load_and_store!();
    intrinsics! {
        fn splat(self, word: u32) = vdupq_n_u32(word);
        fn min(self, other: Self) = vminq_u32(self.0, other.0);
        fn max(self, other: Self) = vmaxq_u32(self.0, other.0);
        fn if_at_most(self, bound: Self, then: Self, otherwise: Self) =
            vbslq_u32(vcleq_u32(self.0, bound.0), then.0, otherwise.0);
        fn shr_signed(self, bits: u32) =
            vreinterpretq_u32_s32(vshlq_s32(vreinterpretq_s32_u32(self.0), vdupq_n_s32(-(bits as i32))));
        fn shl_each(self, bits: Self) = vshlq_u32(self.0, vreinterpretq_s32_u32(bits.0));
        fn shr_each(self, bits: Self) = vshlq_u32(self.0, vnegq_s32(vreinterpretq_s32_u32(bits.0)));
        fn to_float(self) = vreinterpretq_u32_f32(vcvtq_f32_u32(self.0));
        fn float_add(self, other: Self) = floats!(vaddq_f32, self, other);
        fn float_mul(self, other: Self) = floats!(vmulq_f32, self, other);
        fn float_div(self, other: Self) = floats!(vdivq_f32, self, other);
    }

    #[inline(always)]
    fn load_block(self, keys: &[&[u8]], offset: usize, words: &mut [Self; 8]) {
        let mut halves = [[self.0; 4]; 2];
        for (row, key) in keys[..4].iter().enumerate() {
            let block = padded_block(key, offset);
            (halves[0][row], halves[1][row]) = (self.load(&block).0, self.load(&block[4..]).0);
        }
        for (words, [a, b, c, d]) in words.as_chunks_mut().0.iter_mut().zip(halves) {
            // SAFETY: every AArch64 CPU has NEON.
            unsafe {
                let (ac, bd) = (vzipq_u32(a, c), vzipq_u32(b, d));
                let (low, high) = (vzipq_u32(ac.0, bd.0), vzipq_u32(ac.1, bd.1));
                *words = [Self(low.0), Self(low.1), Self(high.0), Self(high.1)];
            }
        }
    }
}

impl Register for Neon {
    type Group = Group<Self, 4>;

    #[inline(always)]
    unsafe fn zero() -> Self {
        // SAFETY: every AArch64 CPU has NEON.
        Self(unsafe { vdupq_n_u32(0) })
    }

    #[inline(never)]
    unsafe fn enable<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[inline(always)]
    fn group(self) -> Self::Group {
        Group([self; _])
    }

    #[inline(always)]
    fn lanes_at_most(self, bound: Self) -> u32 {
        // SAFETY: every AArch64 CPU has NEON.
        unsafe { vaddvq_u32(vandq_u32(vcleq_u32(self.0, bound.0), self.load(&[1, 2, 4, 8]).0)) }
    }

    intrinsics! {
        fn lowest(self) = vdupq_n_u32(vminvq_u32(self.0));
    }
}
