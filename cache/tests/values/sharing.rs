//! References, repeated arrays and cycles.

use anyring_cache::values::{Kind, mark};

use crate::{codec, convert};

/// In igbinary, an array that holds the one before it twice, `levels` times over.
fn doubling(levels: u8) -> Vec<u8> {
    let mut bytes = b"\0\0\0\x02".to_vec();
    (0..levels).for_each(|_| bytes.extend(b"\x14\x02\x06\x00"));
    bytes.extend(b"\x14\x01\x06\x00\x05");
    (1..=levels).rev().for_each(|number| bytes.extend([6, 1, 1, number]));
    bytes
}

#[test]
fn an_array_that_php_stored_twice_is_two_arrays() {
    let twice = "a:2:{i:0;a:1:{i:0;b:1;}i:1;a:1:{i:0;b:1;}}";
    assert_eq!(convert(&doubling(1), "igbinary", "php").unwrap(), twice.as_bytes());
}

#[test]
fn copies_that_would_blow_up_stay_shared() {
    let bytes = doubling(200);
    let tape = codec("phpredis", "igbinary").decode(&bytes, 0).unwrap();
    assert!(tape.tokens().len() < bytes.len());
    assert!(
        tape.tokens().iter().all(|token| token.kind != Kind::Link || token.is(mark::REFERENCE))
    );
    for serializer in ["php", "igbinary", "msgpack"] {
        assert!(convert(&bytes, "igbinary", serializer).unwrap().len() < 5 * bytes.len());
    }
    let refusal = convert(&bytes, "igbinary", "json").unwrap_err();
    assert!(refusal.to_string().contains("too often"), "{refusal}");
}

#[test]
fn references_and_objects_outlast_every_binary_format() {
    // Each is what PHP's serialize() gives.
    let values = [
        r#"a:3:{i:0;a:1:{i:0;i:5;}i:1;R:2;i:2;a:1:{i:0;i:5;}}"#,
        r#"a:4:{i:0;O:1:"A":0:{}i:1;r:2;i:2;O:1:"B":0:{}i:3;r:4;}"#,
        r#"a:4:{i:0;O:1:"A":0:{}i:1;R:2;i:2;O:1:"B":0:{}i:3;r:3;}"#,
        r#"O:1:"A":2:{s:2:"me";r:1;s:1:"a";a:2:{i:0;r:1;i:1;R:3;}}"#,
        r#"a:2:{i:0;E:3:"S:H";i:1;r:2;}"#,
    ];
    for value in values {
        for serializer in ["php", "igbinary", "msgpack"] {
            let other = convert(value.as_bytes(), "php", serializer).unwrap();
            let back = convert(&other, serializer, "php").unwrap();
            assert_eq!(String::from_utf8_lossy(&back), value, "{serializer}");
        }
    }
}

#[test]
fn the_values_inside_a_serializable_take_numbers() {
    let value = br#"a:3:{i:0;C:1:"L":14:{a:1:{i:0;i:7;}}i:1;O:1:"A":0:{}i:2;r:5;}"#;
    assert_eq!(convert(value, "php", "php").unwrap(), value);
    let inside = br#"a:2:{i:0;C:1:"L":12:{O:1:"A":0:{}}i:1;r:3;}"#;
    assert!(
        convert(inside, "php", "php").unwrap_err().to_string().contains("inside a Serializable")
    );
}

#[test]
fn a_serializable_that_counts_on_its_position_cannot_be_moved() {
    let value = br#"a:1:{i:0;C:1:"L":30:{a:2:{i:0;O:1:"A":0:{}i:1;r:4;}}}"#;
    assert_eq!(convert(value, "php", "php").unwrap(), value);
    let php = codec("phpredis", "php");
    let tape = php.decode(value, 0).unwrap();
    let alone = tape.tokens()[2..5].iter().copied();
    assert!(php.encode(alone, tape.text()).unwrap_err().to_string().contains("position"));
}

#[test]
fn a_few_opaque_bytes_leave_a_link_certain_if_it_can_name_only_one_object() {
    // The bytes are `"v" . serialize(5)`, so the first object is value 4.
    let value = |rest: &str| format!(r#"a:4:{{i:0;C:1:"L":5:{{vi:5;}}i:1;O:1:"A":0:{{}}{rest}}}"#);
    let certain = value("i:2;r:4;i:3;N;");
    assert_eq!(convert(certain.as_bytes(), "php", "php").unwrap(), certain.as_bytes());
    for rest in [r#"i:2;O:1:"A":0:{}i:3;r:4;"#, "i:2;N;i:3;R:4;"] {
        let error = convert(value(rest).as_bytes(), "php", "php").unwrap_err().to_string();
        assert!(error.contains("no telling which"), "{error}");
    }
}

#[test]
fn repeated_keys_that_look_alike_stay_apart() {
    let long = "k".repeat(23);
    let keys = [
        "",
        "a",
        "created_at",
        "created_by",
        "é",
        "a\";",
        &long,
        &format!("{long}a"),
        &format!("{long}ab"),
    ];
    let entries = String::from_iter(keys.map(|key| format!(r#"s:{}:"{key}";N;"#, key.len())));
    let row = |at| match at % 3 {
        0 => format!(r#"i:{at};O:8:"stdClass":10:{{{entries}s:1:"7";N;}}"#),
        _ => format!("i:{at};a:10:{{i:7;N;{entries}}}"),
    };
    let value = format!("a:50:{{{}}}", String::from_iter((0..50).map(row)));
    assert_eq!(String::from_utf8(convert(value.as_bytes(), "php", "php").unwrap()).unwrap(), value);
}
