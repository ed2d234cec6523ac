//! PHP's values: what real PHP stored, and what it never would.

mod hostile;
mod records;
mod sharing;

use anyring_cache::values::{Codec, Result, Stored, Tape};

fn codec(writer: &str, serializer: &str) -> Codec {
    Codec::new(writer, &[("serializer", serializer)]).unwrap()
}

fn encode(codec: &Codec, tape: &Tape) -> Result<Stored> {
    codec.encode(tape.tokens().iter().copied(), tape.text())
}

/// Reads bytes under one of phpredis's serializers, and writes them under another.
fn convert(bytes: &[u8], from: &str, to: &str) -> Result<Vec<u8>> {
    let tape = codec("phpredis", from).decode(bytes, 0)?;
    Ok(encode(&codec("phpredis", to), &tape)?.data)
}
