//! The records of `tests/values`, whose README has the notation.

use anyring_cache::values::{Codec, Kind, Tape, mark};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::encode;

pub struct Record {
    pub json: Value,
    pub codec: Codec,
    pub data: Vec<u8>,
    pub flags: u32,
}

pub fn records() -> Vec<Record> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/values/records.json");
    let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let record = |json: &Value| {
        let writer = json["writer"].as_str().unwrap();
        let mut options = vec![("serializer", "serializer"), ("serializer", "serialize_handler")];
        options.extend((writer == "phpredis").then_some(("compression", "compression")));
        let options =
            options.iter().filter_map(|&(ours, its)| Some((ours, json["settings"][its].as_str()?)));
        Record {
            codec: Codec::new(writer, &options.collect::<Vec<_>>()).unwrap(),
            data: BASE64_STANDARD.decode(json["base64"].as_str().unwrap()).unwrap(),
            flags: json["flags"].as_u64().unwrap_or(0) as u32,
            json: json.clone(),
        }
    };
    file["records"].as_array().unwrap().iter().map(record).collect()
}

/// The value that starts at `*at`, which moves past it. `open` has the indices of those around it.
fn notation(tape: &Tape, at: &mut usize, open: &mut Vec<usize>) -> Value {
    let (start, token) = (*at, tape.tokens()[*at]);
    *at += 1;
    match token.kind {
        Kind::Null => Value::Null,
        Kind::Bool => json!(token.value == 1),
        Kind::Int if token.int().unsigned_abs() < 1 << 53 => json!(token.int()),
        Kind::Int => json!({"$int": token.int().to_string()}),
        Kind::Float => json!({"$float": format!("{:?}", token.float())}),
        Kind::String => match (tape.bytes(token), str::from_utf8(tape.bytes(token))) {
            (bytes, _) if bytes.len() > 600 => {
                json!({"$sha256": format!("{:x}", Sha256::digest(bytes)), "length": bytes.len()})
            }
            (_, Ok(text)) => json!(text),
            (bytes, _) => json!({"$bytes": BASE64_STANDARD.encode(bytes)}),
        },
        Kind::Enum => json!({"$enum": notation(tape, at, open), "case": notation(tape, at, open)}),
        Kind::Custom => {
            json!({"$custom": notation(tape, at, open), "data": notation(tape, at, open)})
        }
        Kind::Link => match open.iter().rev().position(|&index| index == token.target()) {
            Some(levels) => json!({"$cycle": levels + 1}),
            None => notation(tape, &mut token.target(), open),
        },
        Kind::Array | Kind::Object => {
            let class = (token.kind == Kind::Object).then(|| notation(tape, at, open));
            open.push(start);
            let entries = (0..token.len).map(|_| [(); 2].map(|()| notation(tape, at, open)));
            let entries: Vec<_> = entries.collect();
            open.pop();
            *at += 1;
            match class {
                Some(class) => json!({"$object": class, "members": entries}),
                None if token.is(mark::LIST) || entries.is_empty() => {
                    entries.into_iter().map(|[_, value]| value).collect()
                }
                None => json!({"$map": entries}),
            }
        }
        Kind::End => panic!("a value is missing"),
    }
}

/// The same, with each float as Rust prints it.
fn respelled(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(respelled).collect(),
        Value::Object(fields) => match fields.get("$float").and_then(Value::as_str) {
            Some(text) => json!({"$float": format!("{:?}", text.parse::<f64>().unwrap())}),
            None => fields.iter().map(|(name, field)| (name.clone(), respelled(field))).collect(),
        },
        _ => value.clone(),
    }
}

#[test]
fn every_record_is_read_as_php_reads_it_and_survives_being_written() {
    let records = records();
    assert_eq!(records.len(), 313);
    for Record { json, codec, data, flags } in records {
        let name = format!("{} {} {}", json["writer"], json["settings"], json["name"]);
        let read = codec.decode(&data, flags);
        if json["malformed"] == true {
            assert!(read.is_err(), "{name}");
            continue;
        }
        let expected =
            respelled(&json[if json["php_misreads"] == true { "written" } else { "value" }]);
        let tape = read.unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(notation(&tape, &mut 0, &mut Vec::new()), expected, "{name}");

        let stored = encode(&codec, &tape).unwrap_or_else(|error| panic!("{name}: {error}"));
        let again = codec.decode(&stored.data, stored.flags).unwrap();
        assert_eq!(notation(&again, &mut 0, &mut Vec::new()), expected, "{name}, written back");
    }
}

#[test]
fn serialize_is_written_back_byte_for_byte() {
    let is_plain = |record: &Record| record.json["writer"] == "php-memcached" && record.flags == 4;
    // PHP spells an exponent in its own way, and reads ours.
    let records =
        records().into_iter().filter(|record| is_plain(record) && record.json["name"] != "floats");
    let codec = Codec::new("php-memcached", &[("compress_threshold", "0")]).unwrap();
    let mut count = 0;
    for Record { json, data, flags, .. } in records {
        let written = encode(&codec, &codec.decode(&data, flags).unwrap()).unwrap();
        assert_eq!(
            written.data.escape_ascii().to_string(),
            data.escape_ascii().to_string(),
            "{}",
            json["name"]
        );
        count += 1;
    }
    assert!(count > 30);
}
