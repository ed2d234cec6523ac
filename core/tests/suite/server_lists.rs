//! Server lists as people have them.

use anyring_core::{Node, Result, Ring};

fn parse(text: &str) -> Result<Ring> {
    Ring::parse(text, "ketama", &[] as &[(&str, &str)])
}

fn pool() -> Ring {
    Ring::new([("10.0.0.1:11211", 1.0), ("Cache-2:11211", 3.0)], "ketama").unwrap()
}

#[test]
fn every_spelling_gives_the_same_ring() {
    for text in [
        "10.0.0.1:11211,Cache-2:11211=3",
        "10.0.0.1:11211 Cache-2:11211 weight=3",
        "10.0.0.1:11211:1; Cache-2:11211:3",
        "#------ Server -------  -Mem-#\n10.0.0.1:11211\t1\nCache-2:11211\t3 # the big one\n",
        "Server,Weight\n\"10.0.0.1:11211\",1\n\"Cache-2:11211\",3\n,\n",
        "tcp://10.0.0.1:11211?persistent=1, tcp://Cache-2:11211?weight=3&timeout=1",
        "session.save_path = \"tcp://10.0.0.1:11211,tcp://Cache-2:11211?weight=3\" ; sessions",
        r#"["10.0.0.1:11211", {"name": "Cache-2:11211", "weight": 3}]"#,
        &pool().to_json(),
    ] {
        let saved = [
            text.into(),
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            text.replace('\n', " \t\n\n"),
            format!("\u{feff}{text}"),
            format!("\n\n{text}\n\n"),
            text.trim_end().into(),
        ];
        for text in saved {
            assert_eq!(parse(&text), Ok(pool()), "{text:?}");
        }
    }
}

#[test]
fn names_are_kept_verbatim() {
    let names = ["[::1]:11211", "/run/Memcached.sock", "a#b:1", "caché:011211"];
    let nodes: Vec<Node> = names.map(Node::from).into();
    assert_eq!(parse(&names.join("\n")).unwrap().nodes(), nodes);
}

#[test]
fn a_malformed_line_is_named_by_its_number() {
    for (line, cause) in [
        ("b:11211 -2", "-2"),
        ("b:11211=heavy", "\"heavy\""),
        ("b:11211 heavy", "\"heavy\""),
        ("b:11211 2 3", "\"3\""),
        ("b 11211", "looks like a port"),
        ("a:11211", "repeated"),
        ("tcp://b", "no port"),
    ] {
        let message = parse(&format!("a:11211\r\n\r\n{line}\r\n")).unwrap_err().to_string();
        assert!(message.starts_with("line 3: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn a_document_is_not_bent_to_another_scheme_or_option() {
    let document = Ring::new(["a"], "twemproxy").unwrap().to_json();
    assert!(parse(&document).unwrap_err().to_string().contains("\"twemproxy\" ring"));
    assert!(
        Ring::parse(&document, "", &[("hash", "md5")]).unwrap_err().to_string().contains("`hash`")
    );
    assert!(Ring::parse(&document, "", &[("hash", "fnv1a_64")]).is_ok());
}
