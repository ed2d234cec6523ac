//! Stored bytes, under every serializer and compression. The input is a byte that chooses the
//! codec, two of flags, and the data.
#![no_main]

use anyring_fuzz::values::{check_written, codec, content, encode, faithful};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, low, high, data @ ..] = input else { return };
    let Some(codec) = codec(*choice) else { return };
    let Ok(tape) = codec.decode(data, u16::from_le_bytes([*low, *high]).into()) else { return };
    // Shared values may be written out again, which is allowed to take long.
    if tape.tokens().len() > 150 {
        return;
    }
    if let Some(stored) = encode(&codec, &tape) {
        check_written(&codec, &stored);
    }
    for codec in faithful() {
        let Some(stored) = encode(&codec, &tape) else { continue };
        let reread = codec.decode(&stored.data, 0).expect("what was written can be read");
        assert_eq!(content(&reread)[1..], content(&tape)[1..]);
    }
});
