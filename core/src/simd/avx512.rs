//! Sixteen lanes on x86-64, with AVX-512.

use std::arch::x86_64::*;

use super::Group;
use super::vector::{
    BLOCK, Register, Vector, in_turn, intrinsics, load_and_store, operators, transpose,
};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Avx512(pub(super) __m512i);

operators!(Avx512, |a, b|
    Add add: _mm512_add_epi32(a, b),
    Sub sub: _mm512_sub_epi32(a, b),
    Mul mul: _mm512_mullo_epi32(a, b),
    BitAnd bitand: _mm512_and_si512(a, b),
    BitOr bitor: _mm512_or_si512(a, b),
    BitXor bitxor: _mm512_xor_si512(a, b),
);

macro_rules! floats {
    ($operation:ident, $a:ident, $b:ident) => {
        _mm512_castps_si512($operation(_mm512_castsi512_ps($a.0), _mm512_castsi512_ps($b.0)))
    };
}

impl Avx512 {
    intrinsics! {
        fn shl_all(self, bits: u32) = _mm512_sll_epi32(self.0, _mm_cvtsi32_si128(bits as i32));
        fn shr_all(self, bits: u32) = _mm512_srl_epi32(self.0, _mm_cvtsi32_si128(bits as i32));
    }

    /// A block of one key.
    #[inline(always)]
    fn row(self, key: &[u8], offset: usize) -> __m256i {
        let rest = &key[offset.min(key.len())..];
        // SAFETY: `self` shows that the CPU has AVX-512 and BMI2, and the mask admits only `rest`.
        unsafe {
            _mm256_maskz_loadu_epi8(
                _bzhi_u32(!0, rest.len().min(BLOCK) as u32),
                rest.as_ptr().cast(),
            )
        }
    }
}

impl Vector for Avx512 {
    const LANES: usize = 16;
    const LOOK_UP_BITS: u32 = 4;

    load_and_store!();
    in_turn!(__m512i, zmm_reg, "avx512f");
    intrinsics! {
        fn splat(self, word: u32) = _mm512_set1_epi32(word as i32);
        fn min(self, other: Self) = _mm512_min_epu32(self.0, other.0);
        fn max(self, other: Self) = _mm512_max_epu32(self.0, other.0);
        fn if_at_most(self, bound: Self, then: Self, otherwise: Self) =
            _mm512_mask_blend_epi32(_mm512_cmple_epu32_mask(self.0, bound.0), otherwise.0, then.0);
        fn shr_signed(self, bits: u32) = _mm512_sra_epi32(self.0, _mm_cvtsi32_si128(bits as i32));
        fn shl_each(self, bits: Self) = _mm512_sllv_epi32(self.0, bits.0);
        fn shr_each(self, bits: Self) = _mm512_srlv_epi32(self.0, bits.0);
        fn rotate_left(self, bits: u32) = _mm512_rolv_epi32(self.0, self.splat(bits).0);
        fn look_up(self, table: &[u32; 16]) = _mm512_permutexvar_epi32(self.0, self.load(table).0);
        fn to_float(self) = _mm512_castps_si512(_mm512_cvtepi32_ps(self.0));
        fn float_add(self, other: Self) = floats!(_mm512_add_ps, self, other);
        fn float_mul(self, other: Self) = floats!(_mm512_mul_ps, self, other);
        fn float_div(self, other: Self) = floats!(_mm512_div_ps, self, other);
    }

    #[inline(always)]
    fn load_block(self, keys: &[&[u8]], offset: usize, words: &mut [Self; 8]) {
        let (keys, mut squares) = (&keys[..16], [[self.0; 4]; 2]);
        // SAFETY: `self` shows that the CPU has AVX-512.
        unsafe {
            // A register holds a key and the fourth after it, so that the last shuffle restores their order.
            for (square, rows) in squares.iter_mut().enumerate() {
                for (row, pair) in rows.iter_mut().enumerate() {
                    let low = _mm512_castsi256_si512(self.row(keys[8 * square + row], offset));
                    *pair =
                        _mm512_inserti64x4::<1>(low, self.row(keys[8 * square + row + 4], offset));
                }
                *rows = transpose!(
                    *rows,
                    _mm512_unpacklo_epi32,
                    _mm512_unpackhi_epi32,
                    _mm512_unpacklo_epi64,
                    _mm512_unpackhi_epi64
                );
            }
            for word in 0..4 {
                let (a, b) = (squares[0][word], squares[1][word]);
                words[word] = Self(_mm512_shuffle_i32x4::<0b10_00_10_00>(a, b));
                words[word + 4] = Self(_mm512_shuffle_i32x4::<0b11_01_11_01>(a, b));
            }
        }
    }
}

impl Register for Avx512 {
    type Group = Group<Self, 4>;

    #[inline(always)]
    unsafe fn zero() -> Self {
        // SAFETY: the caller vouches for AVX-512.
        Self(unsafe { _mm512_setzero_si512() })
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,bmi1,bmi2,popcnt")]
    unsafe fn enable<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[inline(always)]
    fn group(self) -> Self::Group {
        Group([self; _])
    }

    #[inline(always)]
    fn lanes_at_most(self, bound: Self) -> u32 {
        // SAFETY: `self` shows that the CPU has AVX-512.
        unsafe { _mm512_cmple_epu32_mask(self.0, bound.0).into() }
    }

    intrinsics! {
        fn lowest(self) = self.splat(_mm512_reduce_min_epu32(self.0)).0;
    }
}
