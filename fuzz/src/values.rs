//! The codecs of PHP's values, and what each must keep.

use anyring_cache::values::{Codec, Kind, Stored, Tape, mark};

const SERIALIZERS: [&str; 8] =
    ["none", "php", "igbinary", "msgpack", "json", "json_array", "php_binary", "php_serialize"];
const COMPRESSIONS: [&str; 4] = ["none", "lzf", "zstd", "lz4"];
const WRITERS: [&str; 4] = ["php-memcache", "php-memcached", "phpredis", "session"];

/// The codec whose serializer, compression and writer are in this byte's bits, from the lowest.
pub fn codec(choice: u8) -> Option<Codec> {
    let choice = usize::from(choice);
    let mut options = vec![("serializer", SERIALIZERS[choice & 7]), ("max_size", "100000")];
    options.extend(Some(("compression", COMPRESSIONS[choice >> 3 & 3])).filter(|c| c.1 != "none"));
    Codec::new(WRITERS[choice >> 5 & 3], &options).ok()
}

/// The codecs that lose nothing.
pub fn faithful() -> [Codec; 2] {
    ["php", "igbinary"].map(|name| Codec::new("phpredis", &[("serializer", name)]).unwrap())
}

pub fn encode(codec: &Codec, tape: &Tape) -> Option<Stored> {
    codec.encode(tape.tokens().iter().copied(), tape.text()).ok()
}

/// What was written can be read, and is written the same way from then on.
pub fn check_written(codec: &Codec, stored: &Stored) {
    if stored.data.len() > 1000 {
        return;
    }
    let tape = match codec.decode(&stored.data, stored.flags) {
        Err(error) if error.to_string().contains("max_size") => return,
        other => other.expect("what was written can be read"),
    };
    let Some(again) = encode(codec, &tape) else { return };
    let reread = codec.decode(&again.data, again.flags).expect("and so can that");
    assert_eq!(content(&reread), content(&tape));
}

/// A tape without what depends on where its strings lie, or on its format.
pub fn content<'t>(tape: &'t Tape) -> Vec<(Kind, u16, u64, &'t [u8])> {
    let entries = tape.tokens().iter().map(|&token| {
        let (value, bytes) = match token.kind {
            Kind::String => (0, tape.bytes(token)),
            Kind::Float if token.float().is_nan() => (0, &b"NaN"[..]),
            Kind::Object | Kind::Custom | Kind::Enum => (0, &[][..]),
            _ => (token.value, &[][..]),
        };
        (token.kind, token.marks & (mark::LIST | mark::REFERENCE), value, bytes)
    });
    entries.collect()
}
