//! Hashing a batch with one key in each lane of a vector.

use super::BATCH;
use crate::simd::{BLOCK, Backend, MOST_LANES, One, Register, Vector, with_vector};

/// A hash of `WORDS` 32-bit words, in both of its forms.
pub(crate) trait Kernel<const WORDS: usize> {
    /// Whether to interleave a few registers. That only slows a hash whose state fills them.
    const INTERLEAVED: bool = true;

    fn one(&self, key: &[u8]) -> [u32; WORDS];
    fn lanes<V: Vector>(&self, keys: &KeyLanes<V>) -> [V; WORDS];

    /// Visits the place and the hash of each of some keys that do not go in lanes.
    #[inline(always)]
    fn each(&self, _: Backend, keys: &[&[u8]], mut visit: impl FnMut(usize, [u32; WORDS])) {
        keys.iter().enumerate().for_each(|(place, key)| visit(place, self.one(key)));
    }

    /// Whether lanes beat [`Self::each`] on keys of this length.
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
        with_vector!(backend, |zero| in_groups(zero.group(), backend, kernel, keys, out));
    } else {
        with_vector!(backend, |zero| in_groups(zero, backend, kernel, keys, out));
    }
}

/// Hashes up to [`BATCH`] keys, and makes each one's answer from all of its words.
pub(crate) fn read_batch<T, const WORDS: usize>(
    kernel: &impl Kernel<WORDS>,
    keys: &[&[u8]],
    out: &mut [T; BATCH],
    read: impl Fn([u32; WORDS]) -> T,
) {
    let mut words = [[0; BATCH]; WORDS];
    hash_batch(kernel, Backend::current(), keys, &mut words);
    for (place, out) in out[..keys.len()].iter_mut().enumerate() {
        *out = read(words.each_ref().map(|word| word[place]));
    }
}

#[inline(always)]
fn in_groups<V: Vector, K: Kernel<WORDS>, const WORDS: usize>(
    zero: V,
    backend: Backend,
    kernel: &K,
    keys: &[&[u8]],
    out: &mut [[u32; BATCH]; WORDS],
) {
    if const { V::LANES == 1 } {
        return singly(kernel, backend, keys, out, 0);
    }
    for (number, keys) in keys.chunks(V::LANES).enumerate() {
        let (start, mut filled) = (number * V::LANES, None);
        // Spare lanes repeat the first key.
        let whole = if keys.len() == V::LANES {
            keys
        } else {
            let filled = filled.insert([keys[0]; MOST_LANES]);
            filled[..keys.len()].copy_from_slice(keys);
            &filled[..V::LANES]
        };
        let lanes = KeyLanes::new(zero, whole, keys.len());
        let Some(lanes) = lanes.filter(|lanes| kernel.suits::<V>(lanes.longest)) else {
            singly(kernel, backend, keys, out, start);
            continue;
        };
        let words = kernel.lanes(&lanes);
        for (word, out) in words.into_iter().zip(&mut *out) {
            word.store(&mut out[start..]);
        }
    }
}

#[inline(never)]
fn singly<const WORDS: usize>(
    kernel: &impl Kernel<WORDS>,
    backend: Backend,
    keys: &[&[u8]],
    out: &mut [[u32; BATCH]; WORDS],
    start: usize,
) {
    kernel.each(backend, keys, |place, words| {
        out.iter_mut().zip(words).for_each(|(out, word)| out[start + place] = word);
    });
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
    /// So that a length in bits fits a lane.
    const LONGEST: usize = (1 << 24) - 1;

    /// `None` if the first `count` keys, which are all that matter, are quicker one by one. Every
    /// lane runs as long as the longest key, so that is the case for a few, or one long among short.
    #[inline(always)]
    fn new(zero: V, keys: &'a [&'a [u8]], count: usize) -> Option<Self> {
        let (mut lens, mut bits) = ([0; MOST_LANES], 0);
        for (len, key) in lens.iter_mut().zip(&keys[..V::LANES]) {
            (*len, bits) = (key.len() as u32, bits | key.len());
        }
        let (mut shortest, mut longest, mut sum) = (u32::MAX, 0, 0_u32);
        for &len in &lens[..V::LANES] {
            (shortest, longest, sum) = (shortest.min(len), longest.max(len), sum.wrapping_add(len));
        }
        let (shortest, longest) = (shortest as usize, longest as usize);
        let work = (sum as usize / V::LANES + BLOCK) * count;
        if bits > Self::LONGEST || work < 4 * (longest + BLOCK) {
            return None;
        }
        Some(Self { keys, first_block: None, lens: zero.load(&lens), shortest, longest })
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
pub enum Char {
    /// A byte of 0x80 or more is negative.
    Signed,
    /// Every byte is from 0 to 255.
    Unsigned,
}

impl Char {
    /// Byte number `place` of each lane, the lowest being 0.
    #[inline(always)]
    pub(crate) fn widen<V: Vector>(self, word: V, place: u32) -> V {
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
