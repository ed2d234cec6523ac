//! Carry-less products of a whole register at once, on x86-64 with VPCLMULQDQ.

use std::arch::x86_64::*;

use super::Vector;
use super::avx2::Avx2;
use super::avx512::Avx512;

/// Whether the CPU can multiply in all of a register, however wide its backend is.
#[inline]
pub(crate) fn has_wide_products() -> bool {
    is_x86_feature_detected!("pclmulqdq") && is_x86_feature_detected!("vpclmulqdq")
}

/// A register, on a CPU that has wide products too.
#[derive(Clone, Copy)]
pub(crate) struct Carryless<R>(R);

pub(crate) trait Wide: Vector {
    /// [`Self::load_masked`] reads only whole groups of this many bytes.
    const GRAIN: usize;

    /// A register of `text` from `offset`, changed by `rewrite`. Past its end the text is zeros.
    fn load_masked(self, text: &[u8], offset: usize, rewrite: impl Fn(Self) -> Self) -> Self;
    /// The XOR of the register's 128-bit parts.
    fn folded(self) -> __m128i;

    /// In each 128-bit part, the XOR of its two 64-bit words, each times its factor.
    ///
    /// # Safety
    /// The CPU must have wide products, as for [`Self::enable_products`].
    unsafe fn products(self, factors: Self) -> Self;
    /// Runs `work` with them enabled.
    ///
    /// # Safety
    /// The CPU must have wide products.
    unsafe fn enable_products(self, work: impl FnOnce());
}

impl<R: Wide> Carryless<R> {
    /// How many bytes a register holds.
    pub const BLOCK: usize = 4 * R::LANES;

    #[inline]
    pub fn detect(register: R) -> Option<Self> {
        has_wide_products().then_some(Self(register))
    }

    /// Runs `work` with the instructions enabled for all that is inlined into it.
    #[inline(always)]
    pub fn run(self, work: impl FnOnce()) {
        // SAFETY: `self` shows that the CPU has them.
        unsafe { self.0.enable_products(work) }
    }

    /// The XOR of each little-endian 64-bit word of `text` times its factor.
    ///
    /// `rewrite` changes the bytes first, and then `start` is XORed into the first four. As many
    /// blocks are read as `factors` fills, and only whole grains of the text.
    #[inline(always)]
    pub fn sum(
        self,
        text: &[u8],
        rewrite: impl Fn(R) -> R + Copy,
        start: u32,
        factors: &[u32],
    ) -> Sum {
        let zero = self.0.splat(0);
        let first_lane = zero.load(&[!0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
        let (mut sum, mut start) = (zero, first_lane & start);
        for (number, factors) in factors.chunks_exact(R::LANES).enumerate() {
            let words = zero.load_masked(text, number * Self::BLOCK, rewrite);
            let words = words ^ std::mem::replace(&mut start, zero);
            // SAFETY: `self` shows that the CPU has wide products.
            sum = sum ^ unsafe { words.products(zero.load(factors)) };
        }
        Sum(sum.folded())
    }
}

/// A sum of products. One exists only on a CPU that has PCLMULQDQ.
#[derive(Clone, Copy)]
pub(crate) struct Sum(__m128i);

impl Sum {
    #[inline(always)]
    pub fn plus_product(self, a: u32, b: u32) -> Self {
        // SAFETY: `self` shows that the CPU has the instructions.
        unsafe {
            let [a, b] = [_mm_cvtsi32_si128(a as i32), _mm_cvtsi32_si128(b as i32)];
            Self(_mm_xor_si128(self.0, _mm_clmulepi64_si128::<0x00>(a, b)))
        }
    }

    /// Montgomery's reduction of 96 bits to 32: `inverse` is that of `modulus` in the low 64 bits.
    #[inline(always)]
    pub fn reduced(self, modulus: u64, inverse: u64) -> u32 {
        // SAFETY: as above.
        unsafe {
            let constants = _mm_set_epi64x(modulus as i64, inverse as i64);
            let quotient = _mm_clmulepi64_si128::<0x00>(self.0, constants);
            let multiple = _mm_clmulepi64_si128::<0x10>(quotient, constants);
            _mm_extract_epi32::<2>(_mm_xor_si128(self.0, multiple)) as u32
        }
    }
}

/// Asks for the start of a text that will soon be read, since a masked load that misses the cache
/// holds up the loads after it.
#[inline(always)]
pub(crate) fn prefetch(text: &[u8], bytes: usize) {
    for offset in (0..bytes).step_by(64) {
        // SAFETY: every x86-64 CPU has SSE, and a prefetch of any address is harmless.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(text.as_ptr().wrapping_add(offset).cast()) };
    }
}

impl Wide for Avx2 {
    const GRAIN: usize = 4;

    #[inline(always)]
    fn load_masked(self, text: &[u8], offset: usize, rewrite: impl Fn(Self) -> Self) -> Self {
        assert!(text.len() < 1 << 30 && offset < 1 << 30);
        let word_ends = self.load(&[3, 7, 11, 15, 19, 23, 27, 31]) + offset as u32;
        // SAFETY: `self` shows that the CPU has AVX2, and the mask admits only words within `text`.
        unsafe {
            let mask = _mm256_cmpgt_epi32(self.splat(text.len() as u32).0, word_ends.0);
            let words = _mm256_maskload_epi32(text.as_ptr().wrapping_add(offset).cast(), mask);
            rewrite(Self(words)) & Self(mask)
        }
    }

    #[inline(always)]
    fn folded(self) -> __m128i {
        // SAFETY: `self` shows that the CPU has AVX2.
        unsafe {
            _mm_xor_si128(_mm256_castsi256_si128(self.0), _mm256_extracti128_si256::<1>(self.0))
        }
    }

    #[inline(always)]
    unsafe fn products(self, factors: Self) -> Self {
        // SAFETY: the caller vouches for the instructions.
        unsafe {
            Self(_mm256_clmulepi64_epi128::<0x00>(self.0, factors.0))
                ^ Self(_mm256_clmulepi64_epi128::<0x11>(self.0, factors.0))
        }
    }

    #[target_feature(enable = "avx2,bmi2,pclmulqdq,vpclmulqdq")]
    unsafe fn enable_products(self, work: impl FnOnce()) {
        work();
    }
}

impl Wide for Avx512 {
    const GRAIN: usize = 1;

    #[inline(always)]
    fn load_masked(self, text: &[u8], offset: usize, rewrite: impl Fn(Self) -> Self) -> Self {
        // SAFETY: `self` shows that the CPU has AVX-512 and BMI2, and the mask admits only `text`.
        unsafe {
            let mask = _bzhi_u64(!0, text.len().saturating_sub(offset).min(64) as u32);
            let bytes = _mm512_maskz_loadu_epi8(mask, text.as_ptr().wrapping_add(offset).cast());
            Self(_mm512_maskz_mov_epi8(mask, rewrite(Self(bytes)).0))
        }
    }

    #[inline(always)]
    fn folded(self) -> __m128i {
        // SAFETY: `self` shows that the CPU has AVX-512, and so AVX2.
        let (low, high) =
            unsafe { (_mm512_castsi512_si256(self.0), _mm512_extracti64x4_epi64::<1>(self.0)) };
        (Avx2(low) ^ Avx2(high)).folded()
    }

    #[inline(always)]
    unsafe fn products(self, factors: Self) -> Self {
        // SAFETY: the caller vouches for the instructions.
        unsafe {
            Self(_mm512_clmulepi64_epi128::<0x00>(self.0, factors.0))
                ^ Self(_mm512_clmulepi64_epi128::<0x11>(self.0, factors.0))
        }
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512vl,bmi2,pclmulqdq,vpclmulqdq")]
    unsafe fn enable_products(self, work: impl FnOnce()) {
        work();
    }
}
