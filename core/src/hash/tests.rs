//! Single keys are judged by the programs and the crates, and every backend's lanes by single keys.

use ::md5::Digest;
use fastrand::Rng;

use super::bytewise::{Fnv, Fnv1, Fnv1a, OneAtATime, Polynomial};
use super::lanes::{Char, Kernel, KeyLanes, hash_batch};
use super::*;
use crate::simd::{Backend, Vector};

/// Check values recorded from twemproxy 0.5.0 and HAProxy 2.6.12.
#[test]
fn the_programs_check_values() {
    for (hash, hello, accented) in [
        (Hash32::Fnv1aWide(Char::Signed), 0x80aa_bd0b, 0x6562_2915),
        (Hash32::Fnv1Wide(Char::Signed), 0xbdbd_d4c7, 0x4d10_ef69),
        (Hash32::Fnv1a(Char::Signed), 0x4f9f_2cab, 0xb5b4_e8b5),
        (Hash32::Fnv1(Char::Signed), 0xb6fa_7167, 0x08a6_dcc9),
        (Hash32::Md5, 0x2a40_415d, 0xa8fe_f919),
        (Hash32::Crc32, 0x3610_a686, 0x0f64_6fd2),
        (Hash32::Crc15, 0x3610, 0x0f64),
        (Hash32::Crc16Uncut, 0x6b4f_c362, 0x966d_c9c8),
        (Hash32::OneAtATime(Char::Signed), 0xc8fd_181b, 0x2fd5_8eb9),
        (Hash32::Murmur2, 0x521b_0bff, 0x62e5_8f10),
        (Hash32::Hsieh(Char::Signed), 0x1384_2ac5, 0xe3dd_8c02),
        (Hash32::Lookup3, 0x2e0c_c8f3, 0x77f8_9ae9),
        (Hash32::Sdbm, 0x28d1_9932, 0x0e45_5d74),
        (Hash32::Djb2, 0x0f92_3099, 0xb26d_1b07),
        (Hash32::Wt6, 0xd2e6_e6b7, 0xe769_cf2d),
    ] {
        assert_eq!(hash.hash(b"hello"), hello, "{hash:?}");
        assert_eq!(hash.hash("caféé".as_bytes()), accented, "{hash:?}");
    }
}

fn bytes(rng: &mut Rng, len: usize) -> Vec<u8> {
    (0..len).map(|_| rng.u8(..)).collect()
}

#[test]
fn md5_of_every_length_is_the_crates() {
    let mut rng = Rng::with_seed(1);
    for message in (0..=300).map(|len| bytes(&mut rng, len)) {
        let words = md5::digest(&message);
        assert_eq!(
            md5::big_endian(words),
            u128::from_be_bytes(::md5::Md5::digest(&message).into())
        );
        assert_eq!(Hash32::Md5.hash(&message), words[0]);
        let (head, tail) = message.split_at(message.len() / 3);
        assert_eq!(md5::first_word_of_pair(head, tail), words[0]);
    }
}

fn check<const WORDS: usize>(kernel: impl Kernel<WORDS>, keys: &[&[u8]]) {
    let expected: Vec<_> = keys.iter().map(|key| kernel.one(key)).collect();
    for backend in Backend::available() {
        let mut out = [[0; BATCH]; WORDS];
        hash_batch(&kernel, backend, keys, &mut out);
        for (place, key) in keys.iter().enumerate() {
            let context = (std::any::type_name_of_val(&kernel), backend, keys.len(), key.len());
            assert_eq!(out.each_ref().map(|word| word[place]), expected[place], "{context:?}");
        }
    }
}

/// A kernel that takes to lanes even where this CPU has a quicker way.
struct AlwaysInLanes<K>(K);

impl<K: Kernel<WORDS>, const WORDS: usize> Kernel<WORDS> for AlwaysInLanes<K> {
    const INTERLEAVED: bool = K::INTERLEAVED;

    fn one(&self, key: &[u8]) -> [u32; WORDS] {
        self.0.one(key)
    }

    #[inline(always)]
    fn lanes<V: Vector>(&self, keys: &KeyLanes<V>) -> [V; WORDS] {
        self.0.lanes(keys)
    }
}

fn check_every_kernel(keys: &[Vec<u8>]) {
    let keys: &[&[u8]] = &keys.iter().map(Vec::as_slice).collect::<Vec<_>>();
    check(md5::Md5::<1>, keys);
    check(md5::Md5::<4>, keys);
    check(sha::Sha1, keys);
    check(sha::Sha256, keys);
    check(AlwaysInLanes(sha::Sha256), keys);
    check(crc::Crc32, keys);
    check(crc::Xmodem, keys);
    check(super::murmur2::Murmur2 { seed: 7, seed_per_byte: 0xdead_beef }, keys);
    check(Polynomial { start: 5381, factor: 33 }, keys);
    for char in [Char::Signed, Char::Unsigned] {
        check(Fnv1(Fnv::of_32_bits(char)), keys);
        check(Fnv1a(Fnv::of_64_bits(char)), keys);
        check(OneAtATime(char), keys);
    }
}

#[test]
fn lanes_equal_single_keys_at_every_length() {
    let mut rng = Rng::with_seed(2);
    for len in 0..=260 {
        check_every_kernel(&[(); 79].map(|()| bytes(&mut rng, len)));
    }
}

#[test]
fn lanes_equal_single_keys_in_batches_of_every_size_with_mixed_lengths() {
    let mut rng = Rng::with_seed(3);
    for count in 0..=BATCH {
        let longest = [5, 33, 64, 250, 600][count % 5];
        let lengths: Vec<usize> = (0..count).map(|_| rng.usize(..=longest)).collect();
        check_every_kernel(
            &lengths.into_iter().map(|len| bytes(&mut rng, len)).collect::<Vec<_>>(),
        );
    }
}
