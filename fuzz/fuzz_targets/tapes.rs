//! Tokens that a caller made. The input is a byte that chooses the codec, and four for each token.
//! It is the strings' text too.
#![no_main]

use anyring_cache::values::{Kind, Token};
use anyring_fuzz::values::{check_written, codec};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, rest @ ..] = input else { return };
    let Some(codec) = codec(*choice) else { return };
    let tokens = rest.as_chunks().0.iter().take(64).map_while(|&[kind, marks, len, value]| {
        let (marks, len, value) = (marks.into(), len.into(), value.into());
        Some(Token { kind: Kind::from_number(kind.into())?, marks, len, value })
    });
    if let Ok(stored) = codec.encode(Vec::from_iter(tokens).into_iter(), input) {
        check_written(&codec, &stored);
    }
});
