//! MD5's vector on little-endian AArch64, where every CPU has NEON.

use std::arch::aarch64::*;

use super::kernel::{Vector, lanewise, load_padded};

impl Vector for uint32x4_t {
    const LANES: usize = 4;

    lanewise!(vdupq_n_u32, vaddq_u32, vandq_u32, vorrq_u32, veorq_u32);

    #[inline(always)]
    unsafe fn rotate_left(self, bits: u32) -> Self {
        // SAFETY: every AArch64 CPU has NEON.
        unsafe {
            let high = vshlq_u32(self, vdupq_n_s32(bits as i32));
            high.or(vshlq_u32(self, vdupq_n_s32(bits as i32 - 32)))
        }
    }

    #[inline(always)]
    unsafe fn load(messages: &[&[u8]], block: usize, words: &mut [Self; 16]) {
        // SAFETY: every AArch64 CPU has NEON.
        load_padded(messages, block, words, |[a, b, c, d]| unsafe {
            let (ac, bd) = (vzipq_u32(a, c), vzipq_u32(b, d));
            let (low, high) = (vzipq_u32(ac.0, bd.0), vzipq_u32(ac.1, bd.1));
            [low.0, low.1, high.0, high.1]
        });
    }
}
