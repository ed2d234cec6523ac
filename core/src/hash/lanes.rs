//! Hashing a batch with one key in each lane of a vector.

use super::BATCH;
use crate::simd::{BLOCK, Backend, MOST_LANES, One, Register, Vector, with_vector};

/// A hash of `WORDS` 32-bit words, in both of its forms.
pub(crate) trait Kernel<const WORDS: usize> {
    /// Whether to interleave a few registers. That only slows a hash whose state fills them.
    const INTERLEAVED: bool = true;

    fn one(&self, key: &[u8]) -> [u32; WORDS];
    fn lanes<V: Vector>(&self, keys: &KeyLanes<V>) -> [V; WORDS];

    /// Whether lanes beat [`Self::one`] on keys of this length.
    #[inline(always)]
    fn suits<V: Vector>(&self, _longest: usize) -> bool {
        true
    }
}

/// Hashes up to [`BATCH`] keys. Word `w` of key `k` goes to `out[w][k]`.
pub(crate) fn hash_batch<K: Kernel<WORDS>, const WORDS: usize>(
    kernel: &K,
    backend: Backend,
    keys: &[&[u8]],
    out: &mut [[u32; BATCH]; WORDS],
) {
    if K::INTERLEAVED {
        with_vector!(backend, |zero| in_groups(zero.group(), kernel, keys, out));
    } else {
        with_vector!(backend, |zero| in_groups(zero, kernel, keys, out));
    }
}

#[inline(always)]
fn in_groups<V: Vector, K: Kernel<WORDS>, const WORDS: usize>(
    zero: V,
    kernel: &K,
    keys: &[&[u8]],
    out: &mut [[u32; BATCH]; WORDS],
) {
    if const { V::LANES == 1 } {
        return singly(kernel, keys, out, 0);
    }
    for (number, keys) in keys.chunks(V::LANES).enumerate() {
        let (start, mut filled) = (number * V::LANES, None);
        let lengths = Lengths::of(keys);
        if !lengths.suit_lanes() || !kernel.suits::<V>(lengths.longest) {
            singly(kernel, keys, out, start);
            continue;
        }
        // Spare lanes repeat the first key.
        let keys = if keys.len() == V::LANES {
            keys
        } else {
            let filled = filled.insert([keys[0]; MOST_LANES]);
            filled[..keys.len()].copy_from_slice(keys);
            &filled[..V::LANES]
        };
        let words = kernel.lanes(&KeyLanes::new(zero, keys, lengths));
        for (word, out) in words.into_iter().zip(&mut *out) {
            word.store(&mut out[start..]);
        }
    }
}

#[inline(never)]
fn singly<const WORDS: usize>(
    kernel: &impl Kernel<WORDS>,
    keys: &[&[u8]],
    out: &mut [[u32; BATCH]; WORDS],
    start: usize,
) {
    for (key, place) in keys.iter().zip(start..) {
        out.iter_mut().zip(kernel.one(key)).for_each(|(out, word)| out[place] = word);
    }
}

#[derive(Clone, Copy)]
struct Lengths {
    shortest: usize,
    longest: usize,
    /// The work of hashing the keys one by one, in bytes.
    work: usize,
}

impl Lengths {
    /// So that a length in bits fits a lane.
    const MOST: usize = 1 << 24;

    #[inline(always)]
    fn of(keys: &[&[u8]]) -> Self {
        let mut lengths = Self { shortest: usize::MAX, longest: 0, work: 0 };
        for key in keys {
            lengths.shortest = lengths.shortest.min(key.len());
            lengths.longest = lengths.longest.max(key.len());
            lengths.work = lengths.work.wrapping_add(key.len() + BLOCK);
        }
        lengths
    }

    /// Every lane runs as long as the longest key, so a few keys, or one long among many short,
    /// are quicker one by one.
    #[inline(always)]
    fn suit_lanes(self) -> bool {
        self.longest < Self::MOST && self.work >= 4 * (self.longest + BLOCK)
    }
}

/// One key in each lane.
#[derive(Clone, Copy)]
pub(crate) struct KeyLanes<'a, V> {
    keys: &'a [&'a [u8]],
    first_block: Option<&'a [V; 8]>,
    pub lens: V,
    pub shortest: usize,
    pub longest: usize,
}

impl<'a, V: Vector> KeyLanes<'a, V> {
    #[inline(always)]
    fn new(zero: V, keys: &'a [&'a [u8]], Lengths { shortest, longest, .. }: Lengths) -> Self {
        let mut lens = [0; MOST_LANES];
        for (len, key) in lens.iter_mut().zip(&keys[..V::LANES]) {
            *len = key.len() as u32;
        }
        Self { keys, first_block: None, lens: zero.load(&lens), shortest, longest }
    }

    /// The words from `offset`, a multiple of [`BLOCK`]. Past its end a key reads as zeros.
    #[inline(always)]
    pub fn load_block(&self, offset: usize, words: &mut [V; 8]) {
        if offset < self.longest {
            self.lens.load_block(self.keys, offset, words);
        } else {
            words.fill(self.lens.splat(0));
        }
    }

    /// The same keys with their start kept in `buffer`, for a hash that goes over them many times.
    #[inline(always)]
    pub fn keeping_start(self, buffer: &'a mut [V; 8]) -> Self {
        self.load_block(0, buffer);
        Self { first_block: Some(buffer), ..self }
    }

    /// Folds the words up to the end of the longest key, each with its offset in bytes.
    #[inline(always)]
    pub fn fold_words(&self, mut state: V, step: impl Fn(V, V, usize) -> V) -> V {
        for start in (0..self.longest).step_by(BLOCK) {
            let mut loaded;
            let block = match self.first_block {
                Some(kept) if start == 0 => kept,
                _ => {
                    loaded = [state; 8];
                    self.lens.load_block(self.keys, start, &mut loaded);
                    &loaded
                }
            };
            for (number, &word) in block.iter().take((self.longest - start).div_ceil(4)).enumerate()
            {
                state = step(state, word, start + 4 * number);
            }
        }
        state
    }
}

/// How a program widens a byte. C's `char` is signed on x86-64, and unsigned on ARM Linux.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Char {
    Signed,
    Unsigned,
}

impl Char {
    /// Byte number `place` of each lane, the lowest being 0.
    #[inline(always)]
    pub fn widen<V: Vector>(self, word: V, place: u32) -> V {
        let top = word << (24 - 8 * place);
        if self == Self::Signed { top.shr_signed(24) } else { top >> 24 }
    }
}

/// One key, or one in each lane, so that a hash of single bytes is written once for both.
pub(crate) trait Bytes {
    type State: Vector;

    fn splat(&self, word: u32) -> Self::State;
    fn fold_bytes(
        &self,
        char: Char,
        start: Self::State,
        step: impl Fn(Self::State, Self::State) -> Self::State,
    ) -> Self::State;
}

impl Bytes for [u8] {
    type State = One;

    #[inline(always)]
    fn splat(&self, word: u32) -> One {
        One(word)
    }

    #[inline(always)]
    fn fold_bytes(&self, char: Char, start: One, step: impl Fn(One, One) -> One) -> One {
        self.iter().fold(start, |state, &byte| step(state, char.widen(One(byte.into()), 0)))
    }
}

impl<V: Vector> Bytes for KeyLanes<'_, V> {
    type State = V;

    #[inline(always)]
    fn splat(&self, word: u32) -> V {
        self.lens.splat(word)
    }

    #[inline(always)]
    fn fold_bytes(&self, char: Char, start: V, step: impl Fn(V, V) -> V) -> V {
        self.fold_words(
            start,
            #[inline(always)]
            |mut state, word, offset| {
                if offset + 4 <= self.shortest {
                    for place in 0..4 {
                        state = step(state, char.widen(word, place));
                    }
                    return state;
                }
                for place in 0..4 {
                    let next = step(state, char.widen(word, place));
                    state = self.lens.if_at_most(self.splat(offset as u32 + place), state, next);
                }
                state
            },
        )
    }
}
