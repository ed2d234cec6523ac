//! The padding that MD5 and the SHA hashes share, over one key in each lane.

use super::lanes::KeyLanes;
use crate::simd::{BLOCK, Vector};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Endian {
    Little,
    Big,
}

/// The number of a message's last block of 64 bytes, once it is padded.
#[inline(always)]
pub(super) fn last_block(len: usize) -> usize {
    (len + 8) / 64
}

/// Pads the keys, and gives the state after `compress` has absorbed each one's blocks.
#[inline(always)]
pub(super) fn digest<V: Vector, const WORDS: usize>(
    keys: &KeyLanes<V>,
    endian: Endian,
    initial: [u32; WORDS],
    compress: impl Fn([V; WORDS], &mut [V; 16]) -> [V; WORDS],
) -> [V; WORDS] {
    let (lens, zero) = (keys.lens, keys.lens.splat(0));
    let (end_marker, last_blocks) = (zero.splat(0x80).shl_each((lens & 3) << 3), (lens + 8) >> 6);
    let (mut state, mut words) = ([zero; WORDS], [zero; 16]);
    for word in 0..WORDS {
        state[word] = zero.splat(initial[word]);
    }
    for block in 0..=last_block(keys.longest) {
        for (half, words) in words.as_chunks_mut().0.iter_mut().enumerate() {
            keys.load_block(64 * block + BLOCK * half, words);
        }
        for word in (keys.shortest / 4).max(16 * block)..(keys.longest / 4 + 1).min(16 * block + 16)
        {
            words[word % 16] =
                words[word % 16] | (lens >> 2 ^ word as u32).if_at_most(zero, end_marker, zero);
        }
        let bits = (last_blocks ^ block as u32).if_at_most(zero, lens << 3, zero);
        if endian == Endian::Big {
            for word in &mut words {
                *word = word.swap_bytes();
            }
        }
        let low_word = if endian == Endian::Big { 15 } else { 14 };
        words[low_word] = words[low_word] | bits;
        let mixed = compress(state, &mut words);
        for word in 0..WORDS {
            state[word] =
                state[word] + zero.splat(block as u32).if_at_most(last_blocks, mixed[word], zero);
        }
    }
    state
}
