//! Every hash kernel on every backend of this CPU, against the same hash of single keys.
//!
//! The first byte of the input is the separator of the messages that follow.
#![no_main]

use anyring_core::kernels::{BATCH, Backend, Char, Hash32, digest, digests};
use md5::{Digest, Md5};

const IN_LANES: [Hash32; 10] = {
    use Hash32::*;
    let [fnv, wide] = [Fnv1(Char::Unsigned), Fnv1aWide(Char::Signed)];
    [Md5, Sha1, Sha256, Crc32, Crc16, fnv, wide, OneAtATime(Char::Signed), Murmur2, Sdbm]
};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((separator, rest)) = input.split_first() else { return };
    // An allocation each, so that the sanitizer sees a read past any one's end.
    let owned: Vec<Box<[u8]>> =
        rest.split(|byte| byte == separator).take(BATCH).map(Box::from).collect();
    let messages: Vec<&[u8]> = owned.iter().map(Box::as_ref).collect();

    for message in &messages {
        assert_eq!(digest(message).map(u32::to_le_bytes).as_flattened(), &Md5::digest(message)[..]);
    }
    for backend in Backend::available() {
        let (words, mut hashes) = (digests(&messages, backend), [0; BATCH]);
        for (index, message) in messages.iter().enumerate() {
            assert_eq!(words.each_ref().map(|word| word[index]), digest(message), "{backend:?}");
        }
        for hash in IN_LANES {
            hash.hash_many(backend, &messages, &mut hashes);
            for (message, &batched) in messages.iter().zip(&hashes) {
                assert_eq!(batched, hash.hash(message), "{backend:?}, {hash:?}");
            }
        }
    }
});
