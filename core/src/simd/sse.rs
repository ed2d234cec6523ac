//! Four lanes on x86-64, with SSE4.1.

use std::arch::x86_64::*;

use super::Group;
use super::vector::{
    Register, Vector, in_turn, intrinsics, load_and_store, operators, padded_block, transpose,
};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Sse41(__m128i);

operators!(Sse41, |a, b|
    Add add: _mm_add_epi32(a, b),
    Sub sub: _mm_sub_epi32(a, b),
    Mul mul: _mm_mullo_epi32(a, b),
    BitAnd bitand: _mm_and_si128(a, b),
    BitOr bitor: _mm_or_si128(a, b),
    BitXor bitxor: _mm_xor_si128(a, b),
);

macro_rules! floats {
    ($operation:ident, $a:ident, $b:ident) => {
        _mm_castps_si128($operation(_mm_castsi128_ps($a.0), _mm_castsi128_ps($b.0)))
    };
}

impl Sse41 {
    intrinsics! {
        fn shl_all(self, bits: u32) = _mm_sll_epi32(self.0, _mm_cvtsi32_si128(bits as i32));
        fn shr_all(self, bits: u32) = _mm_srl_epi32(self.0, _mm_cvtsi32_si128(bits as i32));
        fn at_most(self, bound: Self) = _mm_cmpeq_epi32(self.min(bound).0, self.0);
    }

    /// For what SSE has no instruction.
    #[inline(always)]
    fn lane_by_lane(self, other: Self, operation: fn(u32, u32) -> u32) -> Self {
        let (mut left, mut right) = ([0; 4], [0; 4]);
        self.store(&mut left);
        other.store(&mut right);
        self.load(&[0, 1, 2, 3].map(|lane| operation(left[lane], right[lane])))
    }
}

impl Vector for Sse41 {
    const LANES: usize = 4;

    load_and_store!();
    in_turn!(__m128i, xmm_reg, "sse4.1");
    intrinsics! {
        fn splat(self, word: u32) = _mm_set1_epi32(word as i32);
        fn min(self, other: Self) = _mm_min_epu32(self.0, other.0);
        fn max(self, other: Self) = _mm_max_epu32(self.0, other.0);
        fn if_at_most(self, bound: Self, then: Self, otherwise: Self) =
            _mm_blendv_epi8(otherwise.0, then.0, self.at_most(bound).0);
        fn shr_signed(self, bits: u32) = _mm_sra_epi32(self.0, _mm_cvtsi32_si128(bits as i32));
        fn to_float(self) = _mm_castps_si128(_mm_cvtepi32_ps(self.0));
        fn float_add(self, other: Self) = floats!(_mm_add_ps, self, other);
        fn float_mul(self, other: Self) = floats!(_mm_mul_ps, self, other);
        fn float_div(self, other: Self) = floats!(_mm_div_ps, self, other);
    }

    #[inline(always)]
    fn shl_each(self, bits: Self) -> Self {
        self.lane_by_lane(bits, u32::unbounded_shl)
    }

    #[inline(always)]
    fn shr_each(self, bits: Self) -> Self {
        self.lane_by_lane(bits, u32::unbounded_shr)
    }

    #[inline(always)]
    fn load_block(self, keys: &[&[u8]], offset: usize, words: &mut [Self; 8]) {
        let mut halves = [[self.0; 4]; 2];
        for (row, key) in keys[..4].iter().enumerate() {
            let block = padded_block(key, offset);
            (halves[0][row], halves[1][row]) = (self.load(&block).0, self.load(&block[4..]).0);
        }
        for half in &mut halves {
            // SAFETY: every x86-64 CPU has SSE2.
            *half = unsafe {
                transpose!(
                    *half,
                    _mm_unpacklo_epi32,
                    _mm_unpackhi_epi32,
                    _mm_unpacklo_epi64,
                    _mm_unpackhi_epi64
                )
            };
        }
        let [[a, b, c, d], [e, f, g, h]] = halves;
        *words = [Self(a), Self(b), Self(c), Self(d), Self(e), Self(f), Self(g), Self(h)];
    }
}

impl Register for Sse41 {
    type Group = Group<Self, 3>;

    #[inline(always)]
    unsafe fn zero() -> Self {
        // SAFETY: every x86-64 CPU has SSE2.
        Self(unsafe { _mm_setzero_si128() })
    }

    #[target_feature(enable = "sse4.1")]
    unsafe fn enable<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[inline(always)]
    fn group(self) -> Self::Group {
        Group([self; _])
    }

    #[inline(always)]
    fn lanes_at_most(self, bound: Self) -> u32 {
        // SAFETY: every x86-64 CPU has SSE2.
        unsafe { _mm_movemask_ps(_mm_castsi128_ps(self.at_most(bound).0)) as u32 }
    }

    intrinsics! {
        fn lowest(self) = {
            let pairs = _mm_min_epu32(self.0, _mm_shuffle_epi32::<0b01_00_11_10>(self.0));
            _mm_min_epu32(pairs, _mm_shuffle_epi32::<0b10_11_00_01>(pairs))
        };
    }
}

#[inline(always)]
pub(super) fn count_below(sorted: &[u32; 16], bound: u32) -> usize {
    // SAFETY: every x86-64 CPU has SSE2, and each load reads one of the array's four quarters.
    unsafe {
        // SSE2 compares only signed numbers.
        let (sign, bound) = (_mm_set1_epi32(i32::MIN), _mm_set1_epi32(bound as i32 ^ i32::MIN));
        let below = |quarter: usize| {
            let numbers = _mm_loadu_si128(sorted.as_ptr().add(4 * quarter).cast());
            _mm_cmpgt_epi32(bound, _mm_xor_si128(numbers, sign))
        };
        let halves = [_mm_packs_epi32(below(0), below(1)), _mm_packs_epi32(below(2), below(3))];
        _mm_movemask_epi8(_mm_packs_epi16(halves[0], halves[1])).trailing_ones() as usize
    }
}
