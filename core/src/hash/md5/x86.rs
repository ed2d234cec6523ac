//! MD5's vectors on x86-64: SSE2, AVX2 and AVX-512.

use std::arch::x86_64::*;

use super::kernel::{Vector, bit_length, lanewise, last_block, load_padded};

/// Transposes the 4 × 4 squares of words in each 128-bit part of four rows.
macro_rules! transpose_words {
    ($rows:expr, $low32:ident, $high32:ident, $low64:ident, $high64:ident) => {{
        let [a, b, c, d] = $rows;
        let (ab_low, ab_high) = ($low32(a, b), $high32(a, b));
        let (cd_low, cd_high) = ($low32(c, d), $high32(c, d));
        [
            $low64(ab_low, cd_low),
            $high64(ab_low, cd_low),
            $low64(ab_high, cd_high),
            $high64(ab_high, cd_high),
        ]
    }};
}

impl Vector for __m128i {
    const LANES: usize = 4;

    lanewise!(_mm_set1_epi32, _mm_add_epi32, _mm_and_si128, _mm_or_si128, _mm_xor_si128);

    #[inline(always)]
    unsafe fn rotate_left(self, bits: u32) -> Self {
        // SAFETY: every x86-64 CPU has SSE2.
        unsafe {
            let high = _mm_sll_epi32(self, _mm_cvtsi32_si128(bits as i32));
            high.or(_mm_srl_epi32(self, _mm_cvtsi32_si128(32 - bits as i32)))
        }
    }

    #[inline(always)]
    unsafe fn load(messages: &[&[u8]], block: usize, words: &mut [Self; 16]) {
        // SAFETY: every x86-64 CPU has SSE2.
        load_padded(
            messages,
            block,
            words,
            #[inline(always)]
            |rows: [Self; 4]| unsafe {
                transpose_words!(
                    rows,
                    _mm_unpacklo_epi32,
                    _mm_unpackhi_epi32,
                    _mm_unpacklo_epi64,
                    _mm_unpackhi_epi64
                )
            },
        );
    }
}

impl Vector for __m256i {
    const LANES: usize = 8;

    lanewise!(
        _mm256_set1_epi32,
        _mm256_add_epi32,
        _mm256_and_si256,
        _mm256_or_si256,
        _mm256_xor_si256
    );

    #[inline(always)]
    unsafe fn rotate_left(self, bits: u32) -> Self {
        // SAFETY: the caller vouches for AVX2.
        unsafe {
            _mm256_sllv_epi32(self, Self::splat(bits))
                .or(_mm256_srlv_epi32(self, Self::splat(32 - bits)))
        }
    }

    #[inline(always)]
    unsafe fn load(messages: &[&[u8]], block: usize, rows: &mut [Self; 16]) {
        // SAFETY: the caller vouches for AVX2.
        unsafe {
            for (row, message) in messages[..8].iter().enumerate() {
                [rows[row], rows[row + 8]] = padded_halves(message, block);
            }
            for four in rows.as_chunks_mut::<4>().0 {
                *four = transpose_words!(
                    *four,
                    _mm256_unpacklo_epi32,
                    _mm256_unpackhi_epi32,
                    _mm256_unpacklo_epi64,
                    _mm256_unpackhi_epi64
                );
            }
            for row in [0, 1, 2, 3, 8, 9, 10, 11] {
                let (a, b) = (rows[row], rows[row + 4]);
                rows[row] = _mm256_permute2x128_si256::<0x20>(a, b);
                rows[row + 4] = _mm256_permute2x128_si256::<0x31>(a, b);
            }
        }
    }
}

/// One padded block, made in two registers. AVX2 masks whole words only, so the word in which the
/// message ends is made apart.
#[inline(always)]
unsafe fn padded_halves(message: &[u8], block: usize) -> [__m256i; 2] {
    let end = match message.last_chunk() {
        Some(&last) => {
            (0x80 << 32 | u64::from(u32::from_le_bytes(last))) >> (32 - message.len() % 4 * 8)
        }
        None => message.iter().rfold(0x80, |word, &byte| word << 8 | u64::from(byte)),
    };
    let whole_words = (message.len() as isize / 4 - block as isize * 16).clamp(-1, 16) as u32;
    let length = if block == last_block(message) { bit_length(message) } else { 0 };
    let start = message.as_ptr().wrapping_add(block * 64).cast::<i32>();
    // SAFETY: the caller vouches for AVX2, and the masks admit only whole words of `message`.
    unsafe {
        let (whole_words, end) = (__m256i::splat(whole_words), __m256i::splat(end as u32));
        let mut halves = [_mm256_setzero_si256(), _mm256_setr_epi64x(0, 0, 0, length as i64)];
        for (half, first) in halves.iter_mut().zip([0, 8]) {
            let numbers = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7).add(__m256i::splat(first));
            let present = _mm256_cmpgt_epi32(whole_words, numbers);
            let words = _mm256_maskload_epi32(start.wrapping_add(first as usize), present);
            *half = half.or(words).or(_mm256_cmpeq_epi32(whole_words, numbers).and(end));
        }
        halves
    }
}

/// One padded block, made in a register.
#[inline(always)]
unsafe fn padded_block(message: &[u8], block: usize) -> __m512i {
    let (rest, end_marker) = match message.get(block * 64..) {
        Some(rest) if rest.len() < 64 => (rest, 1 << rest.len()),
        Some(rest) => (&rest[..64], 0),
        None => (&message[..0], 0),
    };
    let present = u64::MAX.checked_shr(64 - rest.len() as u32).unwrap_or(0);
    let length_lane = u8::from(block == last_block(message)) << 7;
    // SAFETY: the caller vouches for AVX-512, and the mask admits only the bytes of `rest`.
    unsafe {
        let bytes = _mm512_maskz_loadu_epi8(present, rest.as_ptr().cast());
        let bytes = _mm512_mask_set1_epi8(bytes, end_marker, i8::MIN);
        _mm512_mask_set1_epi64(bytes, length_lane, bit_length(message) as i64)
    }
}

impl Vector for __m512i {
    const LANES: usize = 16;

    lanewise!(
        _mm512_set1_epi32,
        _mm512_add_epi32,
        _mm512_and_si512,
        _mm512_or_si512,
        _mm512_xor_si512
    );

    #[inline(always)]
    unsafe fn rotate_left(self, bits: u32) -> Self {
        // SAFETY: the caller vouches for AVX-512.
        unsafe { _mm512_rolv_epi32(self, Self::splat(bits)) }
    }

    #[inline(always)]
    unsafe fn load(messages: &[&[u8]], block: usize, rows: &mut [Self; 16]) {
        const EVEN: i32 = 0b10_00_10_00;
        const ODD: i32 = 0b11_01_11_01;
        // SAFETY: the caller vouches for AVX-512.
        unsafe {
            for (row, message) in rows.iter_mut().zip(&messages[..16]) {
                *row = padded_block(message, block);
            }
            for four in rows.as_chunks_mut::<4>().0 {
                *four = transpose_words!(
                    *four,
                    _mm512_unpacklo_epi32,
                    _mm512_unpackhi_epi32,
                    _mm512_unpacklo_epi64,
                    _mm512_unpackhi_epi64
                );
            }
            for row in 0..4 {
                let (a, b, c, d) = (rows[row], rows[row + 4], rows[row + 8], rows[row + 12]);
                let (ab_even, ab_odd) =
                    (_mm512_shuffle_i32x4::<EVEN>(a, b), _mm512_shuffle_i32x4::<ODD>(a, b));
                let (cd_even, cd_odd) =
                    (_mm512_shuffle_i32x4::<EVEN>(c, d), _mm512_shuffle_i32x4::<ODD>(c, d));
                rows[row] = _mm512_shuffle_i32x4::<EVEN>(ab_even, cd_even);
                rows[row + 4] = _mm512_shuffle_i32x4::<EVEN>(ab_odd, cd_odd);
                rows[row + 8] = _mm512_shuffle_i32x4::<ODD>(ab_even, cd_even);
                rows[row + 12] = _mm512_shuffle_i32x4::<ODD>(ab_odd, cd_odd);
            }
        }
    }
}
