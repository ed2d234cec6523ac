//! MD5 of one message with the least latency, and of many at once in SIMD lanes.
#![allow(unsafe_code)]

mod kernel;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
mod neon;
#[cfg(target_arch = "x86_64")]
mod x86;

use ::md5::{Digest, Md5};

use super::BATCH;
use crate::simd::{Backend, Isa};
use kernel::digest_batch;

/// The digests of one batch, each as four little-endian words.
pub struct Digests {
    words: [[u32; BATCH]; 4],
}

impl Digests {
    /// Digests up to [`BATCH`] messages.
    ///
    /// # Panics
    /// If there are more.
    #[inline]
    pub fn of(messages: &[&[u8]], backend: Backend) -> Self {
        let mut digests = Self { words: [[0; BATCH]; 4] };
        digests.fill(messages, backend);
        digests
    }

    fn fill(&mut self, messages: &[&[u8]], backend: Backend) {
        #[cfg(target_arch = "x86_64")]
        use std::arch::x86_64::{__m128i, __m256i, __m512i};

        assert!(messages.len() <= BATCH);
        // SAFETY: each arm uses the instruction set that `backend` shows the CPU to have.
        unsafe {
            match backend.isa() {
                Isa::Portable => digest_batch::<u32, 2>(messages, self),
                #[cfg(target_arch = "x86_64")]
                Isa::Sse2 => digest_batch::<__m128i, 3>(messages, self),
                #[cfg(target_arch = "x86_64")]
                Isa::Avx2 => backend.run(
                    #[inline(always)]
                    || digest_batch::<__m256i, 3>(messages, self),
                ),
                #[cfg(target_arch = "x86_64")]
                Isa::Avx512 => backend.run(
                    #[inline(always)]
                    || digest_batch::<__m512i, 4>(messages, self),
                ),
                #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
                Isa::Neon => digest_batch::<std::arch::aarch64::uint32x4_t, 4>(messages, self),
            }
        }
    }

    /// The digest of message number `index`.
    #[inline]
    pub fn get(&self, index: usize) -> [u32; 4] {
        self.words.each_ref().map(|word| word[index])
    }

    pub(crate) fn first_words(&self) -> &[u32; BATCH] {
        &self.words[0]
    }
}

/// The digest of one message, as four little-endian words.
pub fn digest(message: &[u8]) -> [u32; 4] {
    kernel::digest_one(message)
}

/// The digest's first word, which is all that ketama reads of a key.
pub fn first_word(message: &[u8]) -> u32 {
    kernel::digest_one(message)[0]
}

/// The first word of the digest of `head` followed by `tail`.
pub(crate) fn first_word_of_pair(head: &[u8], tail: &[u8]) -> u32 {
    let digest = Md5::new_with_prefix(head).chain_update(tail).finalize();
    u32::from_le_bytes([digest[0], digest[1], digest[2], digest[3]])
}

/// A digest's sixteen bytes read as one big-endian number.
#[inline]
pub(crate) fn big_endian(words: [u32; 4]) -> u128 {
    words.iter().fold(0, |number, word| number << 32 | u128::from(word.swap_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(message: &[u8]) -> u128 {
        u128::from_be_bytes(Md5::digest(message).into())
    }

    fn check_batch(rng: &mut fastrand::Rng, lengths: impl Iterator<Item = usize>) {
        let messages: Vec<Vec<u8>> =
            lengths.map(|len| (0..len).map(|_| rng.u8(..)).collect()).collect();
        let messages: Vec<&[u8]> = messages.iter().map(Vec::as_slice).collect();
        for backend in Backend::available() {
            let digests = Digests::of(&messages, backend);
            for (index, message) in messages.iter().enumerate() {
                let context = (backend, messages.len(), index, message.len());
                assert_eq!(big_endian(digests.get(index)), judge(message), "{context:?}");
            }
        }
    }

    #[test]
    fn one_message_of_every_length() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in 0..=300 {
            let message: Vec<u8> = (0..len).map(|_| rng.u8(..)).collect();
            assert_eq!(big_endian(digest(&message)), judge(&message), "{len} bytes");
            assert_eq!(first_word(&message), digest(&message)[0]);
            let (head, tail) = message.split_at(len / 3);
            assert_eq!(first_word_of_pair(head, tail), first_word(&message));
        }
    }

    #[test]
    fn batches_of_every_length() {
        let mut rng = fastrand::Rng::with_seed(2);
        for len in 0..=300 {
            check_batch(&mut rng, std::iter::repeat_n(len, 79));
        }
    }

    #[test]
    fn batches_of_every_size_with_short_and_long_messages_mixed() {
        let (mut rng, mut lengths) = (fastrand::Rng::with_seed(3), fastrand::Rng::with_seed(4));
        for count in 0..=BATCH {
            for longest in [55, 64, 300] {
                check_batch(&mut rng, (0..count).map(|_| lengths.usize(..=longest)));
            }
        }
    }

    #[test]
    #[cfg(target_arch = "aarch64")]
    fn neon_is_the_batch_path_on_arm() {
        assert_eq!(Backend::best().isa(), Isa::Neon);
    }
}
