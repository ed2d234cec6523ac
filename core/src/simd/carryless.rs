//! Carry-less products of 64 bytes at once, on x86-64 with AVX-512 and VPCLMULQDQ.

use std::arch::x86_64::*;

use super::avx512::Avx512;
use super::{Backend, Isa};

/// Shows that the CPU has these instructions.
#[derive(Clone, Copy)]
pub(crate) struct Carryless(());

impl Carryless {
    /// How many bytes a register holds.
    pub const BLOCK: usize = 64;

    #[inline]
    pub fn detect() -> Option<Self> {
        let is_there = Backend::current().0 == Isa::Avx512
            && is_x86_feature_detected!("pclmulqdq")
            && is_x86_feature_detected!("vpclmulqdq");
        is_there.then_some(Self(()))
    }

    /// Runs `work` with the instructions enabled for all that is inlined into it.
    #[inline(always)]
    pub fn run(self, work: impl FnOnce()) {
        #[target_feature(enable = "avx512f,avx512bw,avx512vl,bmi2,pclmulqdq,vpclmulqdq")]
        fn enabled(work: impl FnOnce()) {
            work();
        }
        // SAFETY: `self` shows that the CPU has them.
        unsafe { enabled(work) }
    }

    /// Asks for the start of a text that will soon be read, since a masked load that misses the
    /// cache holds up the loads after it.
    #[inline(always)]
    pub fn prefetch(self, text: &[u8], blocks: usize) {
        for offset in (0..blocks).map(|block| block * Self::BLOCK) {
            // SAFETY: every x86-64 CPU has SSE, and a prefetch of any address is harmless.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(text.as_ptr().wrapping_add(offset).cast()) };
        }
    }

    /// The XOR of each little-endian 64-bit word of `text` times its factor, reduced by
    /// Montgomery's method: `inverse` is that of `modulus`, modulo x^64.
    ///
    /// `rewrite` changes the bytes first, and then `start` is XORed into the first four. As many
    /// blocks are read as there are factors for, and past its end the text reads as zeros.
    #[inline(always)]
    pub fn reduced_sum(
        self,
        text: &[u8],
        rewrite: impl Fn(Avx512) -> Avx512,
        start: u32,
        factors: &[[u64; 8]],
        [modulus, inverse]: [u64; 2],
    ) -> u32 {
        // SAFETY: `self` shows that the CPU has the instructions. The mask admits only bytes of
        // `text`, and the other load reads one array of factors.
        unsafe {
            let mut start = _mm512_zextsi128_si512(_mm_cvtsi32_si128(start as i32));
            let mut sum = _mm512_setzero_si512();
            for (number, factors) in factors.iter().enumerate() {
                let offset = number * Self::BLOCK;
                let mask = _bzhi_u64(!0, text.len().saturating_sub(offset).min(Self::BLOCK) as u32);
                let block =
                    _mm512_maskz_loadu_epi8(mask, text.as_ptr().wrapping_add(offset).cast());
                let block = _mm512_maskz_mov_epi8(mask, rewrite(Avx512(block)).0);
                let words =
                    _mm512_xor_si512(block, std::mem::replace(&mut start, _mm512_setzero_si512()));
                let factors = _mm512_loadu_si512(factors.as_ptr().cast());
                sum = _mm512_xor_si512(sum, _mm512_clmulepi64_epi128::<0x00>(words, factors));
                sum = _mm512_xor_si512(sum, _mm512_clmulepi64_epi128::<0x11>(words, factors));
            }
            let sum =
                _mm256_xor_si256(_mm512_castsi512_si256(sum), _mm512_extracti64x4_epi64::<1>(sum));
            let sum =
                _mm_xor_si128(_mm256_castsi256_si128(sum), _mm256_extracti128_si256::<1>(sum));
            let constants = _mm_set_epi64x(modulus as i64, inverse as i64);
            let quotient = _mm_clmulepi64_si128::<0x00>(sum, constants);
            let multiple = _mm_clmulepi64_si128::<0x10>(quotient, constants);
            _mm_extract_epi32::<2>(_mm_xor_si128(sum, multiple)) as u32
        }
    }
}
