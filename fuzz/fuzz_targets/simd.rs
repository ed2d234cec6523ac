//! Every MD5 kernel that this CPU has, against the `md-5` crate.
//!
//! The first byte of the input is the separator of the messages that follow.
#![no_main]

use anyring_core::kernels::{BATCH, Backend, Digests, digest, first_word};
use md5::{Digest, Md5};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((separator, rest)) = input.split_first() else { return };
    // An allocation each, so that the sanitizer sees a read past any one's end.
    let owned: Vec<Box<[u8]>> =
        rest.split(|byte| byte == separator).take(BATCH).map(Box::from).collect();
    let messages: Vec<&[u8]> = owned.iter().map(Box::as_ref).collect();
    let batches: Vec<_> =
        Backend::available().map(|backend| (backend, Digests::of(&messages, backend))).collect();

    for (index, message) in messages.iter().enumerate() {
        let words = digest(message);
        assert_eq!(words.map(u32::to_le_bytes).as_flattened(), &Md5::digest(message)[..]);
        assert_eq!(first_word(message), words[0]);
        for (backend, batch) in &batches {
            assert_eq!(batch.get(index), words, "{backend:?}, message {index}");
        }
    }
});
