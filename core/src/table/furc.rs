//! mcrouter's `Ch3`, which it also calls the furc hash: a bucket from a stream of random bits.
//!
//! The first bits say how many binary digits the bucket has, and later ones are those digits. A
//! bucket past the last is drawn again, or gives way to one with fewer digits.

use super::Draw;
use crate::hash::{BATCH, mix64, murmur64};
use crate::members::NodeIndex;
use crate::simd::Backend;

/// That of the key's hash, which is the stream's first word, and of each word's from the last.
pub(crate) const SEED: u64 = 4_193_360_111;
/// How far apart in the stream a bucket's digits are.
const STRIDE: usize = 23;
const ROUNDS: usize = 32;
/// Enough for a first round of 16 digits, and a power of two, so that an index needs no check.
const FIRST_WORDS: usize = 8;

pub(crate) struct Furc {
    buckets: usize,
    /// Those of the last bucket's number, and at least 1.
    digits: usize,
}

impl Furc {
    pub fn new(buckets: usize) -> Self {
        Self { buckets, digits: (buckets.max(2) - 1).ilog2() as usize + 1 }
    }

    /// The first round's bucket, if it may have up to `most` digits.
    #[inline(always)]
    fn first_round(&self, words: &[u64; FIRST_WORDS], most: usize) -> usize {
        let digits = (words[0] & ((2 << most) - 1) | 1).ilog2() as usize;
        let bit = |at: usize| (words[at / 64 % FIRST_WORDS] >> (at % 64) & 1) as usize;
        // Reading as many digits for every key, and dropping the spare ones, saves a wrong branch.
        let all = (1..self.digits).fold(1, |all, digit| 2 * all + bit(digits + STRIDE * digit));
        all >> (self.digits - digits)
    }

    /// For a key whose first round gave a bucket past the last.
    #[inline(never)]
    fn later_rounds(&self, words: &[u64; FIRST_WORDS]) -> usize {
        let mut number = self.last_word();
        let mut word = words[number];
        // Each bit that is asked for lies after the one before, or in the same word.
        let mut bit = |at: usize| {
            if at / 64 > number {
                (number, word) = (number + 1, murmur64::of_word(word, SEED));
            }
            (word >> (at % 64) & 1) as usize
        };
        for round in 1..ROUNDS {
            let start = self.digits + STRIDE * self.digits * round;
            if bit(start) == 0 {
                return self.first_round(words, self.digits - 1);
            }
            let bucket =
                (1..self.digits).fold(1, |all, digit| 2 * all + bit(start + STRIDE * digit));
            if bucket < self.buckets {
                return bucket;
            }
        }
        0
    }

    /// The number of the last word that a first round can read.
    #[inline(always)]
    fn last_word(&self) -> usize {
        (self.digits + STRIDE * (self.digits - 1)) / 64 % FIRST_WORDS
    }
}

/// The same for a batch. Each step is a loop over keys, which the compiler vectorises.
impl Furc {
    /// The bucket that each key gets if it gives way to one with fewer digits.
    #[inline(always)]
    fn with_fewer_digits(&self, hashes: &[u64], out: &mut [NodeIndex]) {
        let (count, most) = (hashes.len(), self.digits - 1);
        let [mut digits, mut buckets, mut words, mut next_words] = [[1; BATCH]; 4];
        for (digits, hash) in digits.iter_mut().zip(hashes) {
            *digits = (hash & ((2 << most) - 1) | 1).ilog2().into();
        }
        let (words, next_words) = (&mut words[..count], &mut next_words[..count]);
        next_words.copy_from_slice(hashes);
        for digit in 1..most {
            let at = STRIDE * digit;
            if digit == 1 || at % 64 < STRIDE {
                words.copy_from_slice(next_words);
                advance(next_words);
            }
            // A key's bit lies as many places after `at` as its bucket has digits.
            for key in 0..count {
                let from_at = words[key] >> (at % 64) | next_words[key] << 1 << (63 - at % 64);
                buckets[key] = 2 * buckets[key] + (from_at >> (digits[key] % 64) & 1);
            }
        }
        for ((out, bucket), digits) in out.iter_mut().zip(buckets).zip(digits) {
            *out = (bucket >> (most.max(1) as u64 - digits)) as NodeIndex;
        }
    }

    /// Replaces those of the keys that get a bucket with every digit. The bit that says whether to
    /// try for one serves as its first digit.
    #[inline(always)]
    fn with_every_digit(&self, hashes: &[u64], out: &mut [NodeIndex]) {
        // The keys that are still drawing: their places, and the stream's word number `number`.
        let (mut places, mut words) =
            (std::array::from_fn::<u8, BATCH, _>(|key| key as u8), [0; BATCH]);
        let (mut count, mut number) = (hashes.len(), 0);
        words[..count].copy_from_slice(hashes);
        for round in 0..ROUNDS {
            let mut buckets = [0; BATCH];
            for digit in 0..self.digits {
                let at = self.digits + STRIDE * (self.digits * round + digit);
                if at / 64 > number {
                    advance(&mut words[..count]);
                    number += 1;
                }
                for (bucket, word) in buckets.iter_mut().zip(&words[..count]) {
                    *bucket = 2 * *bucket + (word >> (at % 64) & 1);
                }
            }
            for key in 0..std::mem::take(&mut count) {
                let (bucket, held) = (buckets[key] as usize, &mut out[usize::from(places[key])]);
                let is_drawn = (1 << (self.digits - 1)..self.buckets).contains(&bucket);
                *held = std::hint::select_unpredictable(is_drawn, bucket as NodeIndex, *held);
                (places[count], words[count]) = (places[key], words[key]);
                count += usize::from(bucket >= self.buckets);
            }
            if count == 0 {
                return;
            }
        }
        places[..count].iter().for_each(|&place| out[usize::from(place)] = 0);
    }
}

/// Replaces each word by the next of its stream.
#[inline(always)]
fn advance(words: &mut [u64]) {
    for word in words {
        *word = murmur64::of_word(*word, SEED);
    }
}

impl Draw for Furc {
    #[inline]
    fn draw(&self, hash: u64, turn: u64) -> NodeIndex {
        let mut words = [0; FIRST_WORDS];
        words[0] = if turn == 0 { hash } else { mix64(hash, turn) };
        for number in 0..self.last_word() {
            words[number + 1] = murmur64::of_word(words[number], SEED);
        }
        let first = self.first_round(&words, self.digits);
        (if first < self.buckets { first } else { self.later_rounds(&words) }) as NodeIndex
    }

    fn first_draws(&self, hashes: &[u64], out: &mut [NodeIndex]) {
        Backend::current().run(
            #[inline(always)]
            || {
                self.with_fewer_digits(hashes, out);
                self.with_every_digit(hashes, out);
            },
        );
    }

    fn cost(&self) -> usize {
        8
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rule in the program's own order of steps.
    fn plain(hash: u64, buckets: usize) -> usize {
        let mut words = vec![hash];
        let mut bit = |at: usize| {
            while words.len() <= at / 64 {
                words.push(::murmur2::murmur64a(&words[words.len() - 1].to_le_bytes(), SEED));
            }
            (words[at / 64] >> (at % 64) & 1) as usize
        };
        let mut digits = (usize::BITS - (buckets - 1).leading_zeros()) as usize;
        let mut at = digits;
        for _ in 0..ROUNDS {
            while digits > 0 && bit(at) == 0 {
                digits -= 1;
                at = digits;
            }
            if digits == 0 {
                return 0;
            }
            let mut bucket = 1;
            at += STRIDE;
            for _ in 1..digits {
                bucket = 2 * bucket + bit(at);
                at += STRIDE;
            }
            if bucket < buckets {
                return bucket;
            }
        }
        0
    }

    #[test]
    fn every_size_follows_the_programs_steps() {
        let mut rng = fastrand::Rng::with_seed(1);
        for buckets in (1..300).chain((9..16).map(|digits| (1 << digits) + 1)).chain([65_535]) {
            let hashes: Vec<u64> = (0..190).map(|_| rng.u64(..)).chain([0, u64::MAX]).collect();
            let (furc, mut batch) = (Furc::new(buckets), vec![0; hashes.len()]);
            furc.first_draws(&hashes, &mut batch);
            for (&hash, batched) in hashes.iter().zip(batch) {
                let expected = plain(hash, buckets) as NodeIndex;
                assert_eq!([furc.draw(hash, 0), batched], [expected; 2], "{hash}, {buckets}");
            }
        }
    }
}
