//! Stand-in keys, for placements that can only be measured by trying them.

use crate::hash::{BATCH, mix64};
use crate::ring::{NO_NODE, Ring};

const LENGTHS: usize = 32;

/// How many keys to try when a lookup examines about `cost` nodes.
pub(super) fn size(cost: usize) -> usize {
    ((1 << 28) / cost.max(1)).clamp(1 << 15, 1 << 20)
}

/// Calls `count` with the nodes that the rings give each of the same `size` keys, every time.
pub(super) fn place<const N: usize>(
    rings: [&Ring; N],
    size: usize,
    mut count: impl FnMut([Option<usize>; N]),
) {
    let mut keys = [([0; 40], 0); BATCH];
    let mut indices = [[NO_NODE; BATCH]; N];
    // In order of length, so that the keys of a batch keep their lanes equally busy.
    let mut numbers = (0..LENGTHS as u64).flat_map(|first| (first..size as u64).step_by(LENGTHS));
    for first in (0..size).step_by(BATCH) {
        let keys = &mut keys[..BATCH.min(size - first)];
        for ((key, len), number) in keys.iter_mut().zip(&mut numbers) {
            for (letters, turn) in key.as_chunks_mut::<8>().0.iter_mut().zip(0..) {
                // '0' to 'o', which leaves out the braces of a hash tag.
                *letters = ((mix64(number, turn) & 0x3f3f_3f3f_3f3f_3f3f) + 0x3030_3030_3030_3030)
                    .to_le_bytes();
            }
            // Where failover takes the CRC of a counter and the key, the key's length matters.
            *len = 9 + number as usize % LENGTHS;
        }
        for (ring, indices) in rings.iter().zip(&mut indices) {
            ring.get_many(keys.iter().map(|(key, len)| &key[..*len]), indices);
        }
        for key in 0..keys.len() {
            count(indices.each_ref().map(|indices| crate::ring::index(indices[key])));
        }
    }
}
