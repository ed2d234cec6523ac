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
        "10.0.0.1:11211\n\u{feff}Cache-2:11211 3",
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
fn tokens_and_slots_keep_their_commas() {
    let first = |text, scheme| {
        Ring::parse(text, scheme, &[] as &[(&str, &str)]).unwrap().nodes()[0].clone()
    };
    assert_eq!(
        first("a tokens=10,2, b tokens=7", "ring"),
        Node { tokens: Some(vec![10, 2]), .."a".into() }
    );
    assert_eq!(
        first("a slots=0-99,200-299", "redis-cluster").slots,
        Some(vec![(0, 99), (200, 299)])
    );
}

#[test]
fn lines_may_mix_several_names_with_weights() {
    assert_eq!(
        parse("a:1, b:1\nc:1 2"),
        Ring::new([("a:1", 1.0), ("b:1", 1.0), ("c:1", 2.0)], "ketama")
    );
}

#[test]
fn a_header_alone_lists_no_node() {
    assert!(parse("name,weight").unwrap().nodes().is_empty());
}

#[test]
fn a_malformed_line_is_named_by_its_number() {
    for (line, cause) in [
        ("b:11211 -2", "-2"),
        ("b:11211=heavy", "\"heavy\""),
        ("b:11211 heavy", "\"heavy\""),
        ("b:11211 2 3", "\"3\""),
        ("b 11211", "looks like a port"),
        ("10.0.0.2,6379", "looks like a port"),
        ("/run/b.sock:2", "a weight or part of the name"),
        ("b:11211:11211", "a weight or part of the name"),
        ("b:6379:1 s1.x", "alias"),
        ("udp://b:11211?weight=2", "question mark"),
        ("b:1121l", "not a number"),
        ("b:11211;1.000", "thousands"),
        ("b:11211,n/a\nc:11211,2", "where other lines have a weight"),
        ("Total,1003", "does not look like a server"),
        (",-", "does not look like a server"),
        ("b\u{200b}:11211", "invisible"),
        (r#"["b:1", {"name": "c:1"}]"#, "quote"),
        ("b:11211 alias=x alias=y", "twice"),
        ("tcp://b", "no port"),
    ] {
        let message = parse(&format!("a:11211\r\n\r\n{line}\r\n")).unwrap_err().to_string();
        assert!(message.starts_with("line 3: ") && message.contains(cause), "{message}");
    }
    let repeated = Ring::parse("a\n\na", "balanced", &[] as &[(&str, &str)]).unwrap_err();
    assert_eq!(repeated.to_string(), "line 3: the name \"a\" is repeated");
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
