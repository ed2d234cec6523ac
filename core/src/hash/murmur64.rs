//! MurmurHash64A, of a text in pieces.

use super::Pieces;

const FACTOR: u64 = 0xc6a4_a793_5bd1_e995;

#[inline(always)]
pub(crate) fn hash<const N: usize>(text: Pieces<N>, seed: u64) -> u64 {
    let len = text.len();
    let whole = (0..len / 8).map(|number| text.word(8 * number));
    let state = whole.fold(start(seed, len), absorb);
    let with_tail = (state ^ text.word(len / 8 * 8)).wrapping_mul(FACTOR);
    finish(if len.is_multiple_of(8) { state } else { with_tail })
}

/// The hash of a word's eight little-endian bytes.
#[inline(always)]
pub(crate) fn of_word(word: u64, seed: u64) -> u64 {
    finish(absorb(start(seed, 8), word))
}

#[inline(always)]
fn start(seed: u64, len: usize) -> u64 {
    seed ^ (len as u64).wrapping_mul(FACTOR)
}

#[inline(always)]
fn absorb(state: u64, word: u64) -> u64 {
    let product = word.wrapping_mul(FACTOR);
    (state ^ (product ^ product >> 47).wrapping_mul(FACTOR)).wrapping_mul(FACTOR)
}

#[inline(always)]
fn finish(state: u64) -> u64 {
    let state = (state ^ state >> 47).wrapping_mul(FACTOR);
    state ^ state >> 47
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_pieces_hash_as_the_crate_hashes_the_whole() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let pieces =
                [(); 3].map(|()| (0..rng.usize(..20)).map(|_| rng.u8(..)).collect::<Vec<_>>());
            let (seed, word) = (rng.u64(..), rng.u64(..));
            let expected = ::murmur2::murmur64a(&pieces.concat(), seed);
            assert_eq!(hash(Pieces(pieces.each_ref().map(Vec::as_slice)), seed), expected);
            assert_eq!(of_word(word, seed), ::murmur2::murmur64a(&word.to_le_bytes(), seed));
        }
    }
}
