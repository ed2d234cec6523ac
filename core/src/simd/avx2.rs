//! Eight lanes on x86-64, with AVX2.

use std::arch::x86_64::*;

use super::Group;
use super::vector::{Register, Vector, in_turn, intrinsics, load_and_store, operators, transpose};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Avx2(pub(super) __m256i);

operators!(Avx2, |a, b|
    Add add: _mm256_add_epi32(a, b),
    Sub sub: _mm256_sub_epi32(a, b),
    Mul mul: _mm256_mullo_epi32(a, b),
    BitAnd bitand: _mm256_and_si256(a, b),
    BitOr bitor: _mm256_or_si256(a, b),
    BitXor bitxor: _mm256_xor_si256(a, b),
);

macro_rules! floats {
    ($operation:ident, $a:ident, $b:ident) => {
        _mm256_castps_si256($operation(_mm256_castsi256_ps($a.0), _mm256_castsi256_ps($b.0)))
    };
}

impl Avx2 {
    intrinsics! {
        fn shl_all(self, bits: u32) = _mm256_sll_epi32(self.0, _mm_cvtsi32_si128(bits as i32));
        fn shr_all(self, bits: u32) = _mm256_srl_epi32(self.0, _mm_cvtsi32_si128(bits as i32));
        fn at_most(self, bound: Self) = _mm256_cmpeq_epi32(self.min(bound).0, self.0);
    }
}

impl Vector for Avx2 {
    const LANES: usize = 8;
    const LOOK_UP_BITS: u32 = 3;

    load_and_store!();
    in_turn!(__m256i, ymm_reg, "avx2");
    intrinsics! {
        fn splat(self, word: u32) = _mm256_set1_epi32(word as i32);
        fn min(self, other: Self) = _mm256_min_epu32(self.0, other.0);
        fn max(self, other: Self) = _mm256_max_epu32(self.0, other.0);
        fn if_at_most(self, bound: Self, then: Self, otherwise: Self) =
            _mm256_blendv_epi8(otherwise.0, then.0, self.at_most(bound).0);
        fn shr_signed(self, bits: u32) = _mm256_sra_epi32(self.0, _mm_cvtsi32_si128(bits as i32));
        fn shl_each(self, bits: Self) = _mm256_sllv_epi32(self.0, bits.0);
        fn shr_each(self, bits: Self) = _mm256_srlv_epi32(self.0, bits.0);
        fn look_up(self, table: &[u32; 16]) = _mm256_permutevar8x32_epi32(self.load(table).0, self.0);
        fn to_float(self) = _mm256_castps_si256(_mm256_cvtepi32_ps(self.0));
        fn float_add(self, other: Self) = floats!(_mm256_add_ps, self, other);
        fn float_mul(self, other: Self) = floats!(_mm256_mul_ps, self, other);
        fn float_div(self, other: Self) = floats!(_mm256_div_ps, self, other);
    }

    /// AVX2 masks whole words only, so the words in which the keys end are made apart.
    #[inline(always)]
    fn load_block(self, keys: &[&[u8]], offset: usize, words: &mut [Self; 8]) {
        assert!(offset < 1 << 30);
        let (mut squares, mut lens, mut ends) = ([[self.0; 4]; 2], [0; 8], [0; 8]);
        let word_ends = self.load(&[3, 7, 11, 15, 19, 23, 27, 31]) + offset as u32;
        for (row, key) in keys[..8].iter().enumerate() {
            lens[row] = key.len() as u32;
            ends[row] =
                key.last_chunk().map_or_else(|| short_end(key), |&end| u32::from_le_bytes(end));
            let start = key.as_ptr().wrapping_add(offset);
            // SAFETY: `self` shows that the CPU has AVX2. The mask admits only words that end within
            // `key`, given the bound on `offset`.
            squares[row / 4][row % 4] = unsafe {
                let whole = _mm256_cmpgt_epi32(self.splat(lens[row]).0, word_ends.0);
                _mm256_maskload_epi32(start.cast(), whole)
            };
        }
        // SAFETY: `self` shows that the CPU has AVX2.
        unsafe {
            for rows in &mut squares {
                *rows = transpose!(
                    *rows,
                    _mm256_unpacklo_epi32,
                    _mm256_unpackhi_epi32,
                    _mm256_unpacklo_epi64,
                    _mm256_unpackhi_epi64
                );
            }
            for word in 0..4 {
                let (a, b) = (squares[0][word], squares[1][word]);
                words[word] = Self(_mm256_permute2x128_si256::<0x20>(a, b));
                words[word + 4] = Self(_mm256_permute2x128_si256::<0x31>(a, b));
            }
            let lens = self.load(&lens);
            let ends = self.load(&ends).shr_each(self.splat(32) - ((lens & 3) << 3));
            let end_words = (lens >> 2) - (offset / 4) as u32;
            for (number, word) in words.iter_mut().enumerate() {
                let is_end = Self(_mm256_cmpeq_epi32(end_words.0, self.splat(number as u32).0));
                *word = *word | is_end & ends;
            }
        }
    }
}

/// A key of under four bytes, at the high end of a word.
#[inline(always)]
fn short_end(key: &[u8]) -> u32 {
    key.iter().fold(0, |word, &byte| word >> 8 | u32::from(byte) << 24)
}

impl Register for Avx2 {
    type Group = Group<Self, 3>;

    #[inline(always)]
    unsafe fn zero() -> Self {
        // SAFETY: the caller vouches for AVX2.
        Self(unsafe { _mm256_setzero_si256() })
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    unsafe fn enable<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[inline(always)]
    fn group(self) -> Self::Group {
        Group([self; _])
    }

    #[inline(always)]
    fn lanes_at_most(self, bound: Self) -> u32 {
        // SAFETY: `self` shows that the CPU has AVX2.
        unsafe { _mm256_movemask_ps(_mm256_castsi256_ps(self.at_most(bound).0)) as u32 }
    }

    intrinsics! {
        fn lowest(self) = {
            let fours = _mm256_min_epu32(self.0, _mm256_permute2x128_si256::<1>(self.0, self.0));
            let pairs = _mm256_min_epu32(fours, _mm256_shuffle_epi32::<0b01_00_11_10>(fours));
            _mm256_min_epu32(pairs, _mm256_shuffle_epi32::<0b10_11_00_01>(pairs))
        };
    }
}
