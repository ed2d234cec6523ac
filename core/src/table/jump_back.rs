//! JumpBackHash (Ertl, 2024): the promises of jump hash, in constant time and whole numbers.

use super::Draw;
use crate::hash::mix64;
use crate::members::NodeIndex;

pub(crate) struct JumpBack {
    buckets: u32,
    /// As many low bits as the last bucket's number has.
    mask: u32,
}

impl JumpBack {
    pub fn new(buckets: usize) -> Self {
        Self { buckets: buckets as u32, mask: buckets.next_power_of_two() as u32 - 1 }
    }

    #[inline]
    fn bucket(&self, key: u64) -> u32 {
        let halves = |turn| {
            let word = mix64(key, turn);
            [word as u32, (word >> 32) as u32]
        };
        let first = halves(0);
        // Bit q is set if the key ever jumps to a bucket from q to 2q - 1. This is the last such.
        let last_jump = |bits: u32| {
            let top = (1_u32 << 31).unbounded_shr(bits.leading_zeros());
            top | first[bits.count_ones() as usize % 2] & top.saturating_sub(1)
        };
        let bits = (first[0] ^ first[1]) & self.mask;
        let (mut bucket, mut turn) = (last_jump(bits), 0);
        // Only the highest range can reach past the last bucket.
        let lower = self.mask >> 1;
        while bucket >= self.buckets {
            turn += 1;
            let [low, high] = halves(turn).map(|half| half & self.mask);
            let drawn = if low < self.buckets { low } else { high };
            bucket = if drawn > lower { drawn } else { last_jump(bits & lower) };
        }
        bucket
    }
}

impl Draw for JumpBack {
    #[inline]
    fn draw(&self, key: u64, turn: u64) -> NodeIndex {
        // The rule itself reads the key's own SplitMix64 sequence, so later draws take another.
        self.bucket(if turn == 0 { key } else { mix64(!key, turn) }) as NodeIndex
    }
}
