//! Bob Jenkins' SpookyHash V2, of a text in pieces.

use super::Pieces;

const CONSTANT: u64 = 0xdead_beef_dead_beef;
/// How many bytes the long form takes at a time. It is for texts of two such blocks or more.
const BLOCK: usize = 96;

#[inline(always)]
pub(crate) fn hash32<const N: usize>(text: Pieces<N>, seed: u32) -> u32 {
    let form =
        if text.len() < 2 * BLOCK { short(text, seed.into()) } else { long(text, seed.into()) };
    form as u32
}

#[inline(always)]
fn short<const N: usize>(text: Pieces<N>, seed: u64) -> u64 {
    let (len, mut h) = (text.len(), [seed, seed, CONSTANT, CONSTANT]);
    let add = |h: &mut [u64; 4], first: usize, words: [u64; 2]| {
        h[first] = h[first].wrapping_add(words[0]);
        h[first + 1] = h[first + 1].wrapping_add(words[1]);
    };
    let pair = |number: usize| [text.word(16 * number), text.word(16 * number + 8)];
    for number in 0..len / 16 {
        if number % 2 == 1 {
            add(&mut h, 0, pair(number));
            continue;
        }
        add(&mut h, 2, pair(number));
        for (step, bits) in [50, 52, 30, 41, 54, 48, 38, 37, 62, 34, 5, 36].into_iter().enumerate()
        {
            let at = (step + 2) % 4;
            h[at] = h[at].rotate_left(bits).wrapping_add(h[(at + 1) % 4]);
            h[(at + 2) % 4] ^= h[at];
        }
    }
    add(&mut h, 2, [0, (len as u64) << 56]);
    add(&mut h, 2, if len.is_multiple_of(16) { [CONSTANT; 2] } else { pair(len / 16) });
    for (step, bits) in [15, 52, 26, 51, 28, 9, 47, 54, 32, 25, 63].into_iter().enumerate() {
        let (at, next) = ((step + 2) % 4, (step + 3) % 4);
        h[next] ^= h[at];
        h[at] = h[at].rotate_left(bits);
        h[next] = h[next].wrapping_add(h[at]);
    }
    h[0]
}

#[inline(never)]
fn long<const N: usize>(text: Pieces<N>, seed: u64) -> u64 {
    let mut h: [u64; 12] = std::array::from_fn(|at| if at % 3 == 2 { CONSTANT } else { seed });
    let (blocks, rest) = (text.len() / BLOCK, text.len() % BLOCK);
    for block in 0..blocks {
        for (at, bits) in [11, 32, 43, 31, 17, 28, 39, 57, 55, 54, 22, 46].into_iter().enumerate() {
            let [next, second, tenth, last] = [1, 2, 10, 11].map(|ahead| (at + ahead) % 12);
            h[at] = h[at].wrapping_add(text.word(BLOCK * block + 8 * at));
            h[second] ^= h[tenth];
            h[last] = (h[last] ^ h[at]).wrapping_add(h[next]);
            h[at] = h[at].rotate_left(bits);
        }
    }
    for (at, state) in h.iter_mut().enumerate() {
        *state = state.wrapping_add(text.word(BLOCK * blocks + 8 * at));
    }
    h[11] = h[11].wrapping_add((rest as u64) << 56);
    for _ in 0..3 {
        for (at, bits) in [44, 15, 34, 21, 38, 33, 10, 13, 38, 53, 42, 54].into_iter().enumerate() {
            let [next, second, last] = [1, 2, 11].map(|ahead| (at + ahead) % 12);
            h[last] = h[last].wrapping_add(h[next]);
            h[second] ^= h[last];
            h[next] = h[next].rotate_left(bits);
        }
    }
    h[0]
}
