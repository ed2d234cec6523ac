//! Stand-in keys, for placements that can only be measured by trying them.

use crate::hash::BATCH;
use crate::lookup::mix64;
use crate::{NO_NODE, Ring};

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
    let mut keys = [[0; 20]; BATCH];
    let mut indices = [[NO_NODE; BATCH]; N];
    for first in (0..size).step_by(BATCH) {
        let keys = &mut keys[..BATCH.min(size - first)];
        for (key, number) in keys.iter_mut().zip(first as u64..) {
            for (half, letters) in key.chunks_mut(10).enumerate() {
                let bits = mix64(number, half as u64);
                // '@' to DEL would include the braces of a hash tag; '0' to 'o' does not.
                letters
                    .iter_mut()
                    .enumerate()
                    .for_each(|(place, letter)| *letter = b'0' + (bits >> (6 * place) & 63) as u8);
            }
        }
        for (ring, indices) in rings.iter().zip(&mut indices) {
            ring.get_many(keys.iter().map(|key| &key[..]), indices);
        }
        for key in 0..keys.len() {
            count(indices.each_ref().map(|indices| crate::ring::index(indices[key])));
        }
    }
}
