//! Bytes and tapes that PHP would never make.

use anyring_cache::values::{Codec, MAX_DEPTH};
use anyring_core::ErrorKind;

use crate::records::{Record, records};
use crate::{codec, convert, encode};

fn nested(depth: usize) -> Vec<u8> {
    format!("{}N;{}", "a:1:{i:0;".repeat(depth), "}".repeat(depth)).into()
}

#[test]
fn depth_is_limited_as_in_php_and_needs_no_stack() {
    let check = || {
        for serializer in ["php", "igbinary", "msgpack"] {
            let other = convert(&nested(MAX_DEPTH), "php", serializer).unwrap();
            assert_eq!(convert(&other, serializer, "php").unwrap(), nested(MAX_DEPTH));
        }
        let deeper = [
            ("php", nested(MAX_DEPTH + 1)),
            ("msgpack", vec![0x91; 1 << 20]),
            ("json", vec![b'['; 1 << 20]),
        ];
        for (serializer, bytes) in deeper {
            assert_eq!(convert(&bytes, serializer, "php").unwrap_err().kind(), ErrorKind::Limit);
        }
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(check).unwrap().join().unwrap();
}

#[test]
fn bad_bytes_are_refused_with_their_cause() {
    let cases: &[(&str, &[u8], &str)] = &[
        ("php", b"i:1;i:2;", "at byte 4: it has bytes after"),
        ("php", b"i:9223372036854775808;", "over 64 bits"),
        ("php", b"a:2:{i:0;i:1;}", "cut short"),
        ("php", b"a:1:{a:0:{}i:1;}", "expected a key"),
        ("php", b"a:4000000000:{}", "cut short"),
        ("php", b"r:1;", "no earlier value"),
        ("php", b"a:1:{i:0;R:0;}", "no earlier value"),
        ("igbinary", b"i:1;", "header"),
        ("igbinary", b"\0\0\0\x02\x0e\x00", "number is unknown"),
        ("igbinary", b"\0\0\0\x02\x16\xff\xff\xff\xff", "cut short"),
        ("msgpack", b"\xdd\xff\xff\xff\xff", "cut short"),
        ("msgpack", b"\x81\xc3\x01", "another type"),
        ("json", b"[1,]", "expected a value"),
        ("json", b"[1}", "expected ,"),
        ("json", br#""\ud800""#, "bad escape"),
    ];
    for (serializer, bytes, cause) in cases {
        let error = codec("phpredis", serializer).decode(bytes, 0).unwrap_err().to_string();
        assert!(error.contains(cause), "{}: {error}", bytes.escape_ascii());
    }
}

#[test]
fn each_compression_stops_at_the_limit() {
    let text = format!("s:100000:\"{}\";", "x".repeat(100_000));
    let tape = codec("phpredis", "php").decode(text.as_bytes(), 0).unwrap();
    let writers = [("php-memcache", None), ("php-memcached", None)];
    let methods = ["lzf", "zstd", "lz4"].map(|method| ("phpredis", Some(("compression", method))));
    for (writer, option) in writers.into_iter().chain(methods) {
        let limited = |max_size| {
            Codec::new(writer, &Vec::from_iter(option.into_iter().chain([("max_size", max_size)])))
                .unwrap()
        };
        let stored = encode(&limited("100000"), &tape).unwrap();
        assert!(stored.data.len() < 5000, "{writer} {option:?}");
        assert_eq!(
            limited("100000").decode(&stored.data, stored.flags).unwrap().text().len(),
            100_000
        );
        let error = limited("99999").decode(&stored.data, stored.flags).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit, "{writer} {option:?}");
    }
}

#[test]
fn php_memcached_3_3_puts_a_length_before_zstd() {
    let is_zstd = |record: &Record| {
        record.json["settings"]["compression"] == "zstd" && record.json["name"] == "long text"
    };
    let record = records().into_iter().find(is_zstd).unwrap();
    let plain = record.codec.decode(&record.data, 0).unwrap();
    let data = [&(plain.text().len() as u32).to_le_bytes()[..], &record.data].concat();
    assert_eq!(codec("php-memcached", "php").decode(&data, 144).unwrap().text(), plain.text());
}

#[test]
fn damaged_records_and_tapes_never_panic() {
    let mut random = fastrand::Rng::with_seed(12);
    let (mut read, mut refused) = (0, 0);
    for Record { codec, data, flags, .. } in records().iter().filter(|record| record.data.len() > 8)
    {
        for _ in 0..100 {
            let mut data = data.clone();
            let at = random.usize(..data.len());
            data[at] = if random.bool() { random.u8(..) } else { data[random.usize(..data.len())] };
            let Ok(tape) = codec.decode(&data, *flags) else {
                refused += 1;
                continue;
            };
            read += 1;
            let mut tokens = tape.tokens().to_vec();
            tokens.swap(random.usize(..tape.tokens().len()), random.usize(..tape.tokens().len()));
            if let Ok(stored) = codec.encode(tokens.into_iter(), tape.text()) {
                codec.decode(&stored.data, stored.flags).unwrap();
            }
        }
    }
    assert!(read > 2000 && refused > 2000, "{read} read, {refused} refused");
}
