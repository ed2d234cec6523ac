//! Server lists as people have them.

use anyring_core::{Node, Result, Ring};

use crate::{assert_refused, saves, under};

fn parse(text: &str) -> Result<Ring> {
    under(text, "ketama")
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
        for text in saves(text) {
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
    let first = |text, scheme| under(text, scheme).unwrap().nodes()[0].clone();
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
        ("b:11211,#DIV/0!", "#DIV/0!"),
    ] {
        let message = parse(&format!("a:11211\r\n\r\n{line}\r\n")).unwrap_err().to_string();
        assert!(message.starts_with("line 3: ") && message.contains(cause), "{message}");
    }
    let repeated = under("a\n\na", "balanced").unwrap_err();
    assert_eq!(repeated.to_string(), "line 3: the name \"a\" is repeated");
}

#[test]
fn a_document_is_not_bent_to_another_scheme_or_option() {
    let document = Ring::new(["a"], "twemproxy").unwrap().to_json();
    assert!(parse(&document).unwrap_err().to_string().contains("\"twemproxy\" ring"));
    assert!(
        anyring_config::parse(&document, "", &[("hash", "md5")], None)
            .unwrap_err()
            .to_string()
            .contains("`hash`")
    );
    assert!(anyring_config::parse(&document, "", &[("hash", "fnv1a_64")], None).is_ok());
}

#[test]
fn a_table_is_read_by_its_header() {
    for text in [
        "weight,name\n1,10.0.0.1:11211\n3,Cache-2:11211",
        "Name,Notes,Weight\n10.0.0.1:11211,\"old, slow\nand due to go\",1\nCache-2:11211,the big one,3",
        ",name,,weight,\n,10.0.0.1:11211,,,\n,Cache-2:11211,,3,\n,,,,",
        "Memcached server list,\nExported 2026-01-02 10:30,\n,\nname,weight\n10.0.0.1:11211,1\nCache-2:11211,3",
        "sep=;\nname;weight\n10.0.0.1:11211;1\nCache-2:11211;3",
        "Host Name\tPort\tWeight\tZone\n10.0.0.1\t11211\t1\teast\nCache-2\t11211\t3\twest",
        "| server | weight |\n|---|---|\n| 10.0.0.1:11211 | 1 |\n| Cache-2:11211 | 3 |",
        "weight  server\n1       10.0.0.1:11211\n# retired: 10.0.0.9\n3       Cache-2:11211",
        "name,weight,\n10.0.0.1:11211,1,old\nCache-2:11211,3,new",
        "sep=;\n10.0.0.1:11211;1\nCache-2:11211;3",
        "Our servers\nserver\n10.0.0.1:11211\nCache-2:11211=3",
        "id, address, owner\n1, 10.0.0.1:11211, ops\n2, \"Cache-2:11211=3\", web",
    ] {
        for text in saves(text) {
            assert_eq!(parse(&text), Ok(pool()), "{text:?}");
        }
    }
    assert_eq!(parse("name,note\na,x\nb,y"), Ring::new(["a", "b"], "ketama"));
    let zoned = under("rack,name,weight\neast,a,2", "balanced").unwrap();
    assert_eq!(zoned.nodes(), [Node { zone: Some("east".into()), ..Node::new("a", 2.0) }]);
}

#[test]
fn a_node_named_like_a_heading_hides_no_others() {
    assert_eq!(parse("a\nb\nhost\nc"), Ring::new(["a", "b", "host", "c"], "ketama"));
    assert_eq!(parse("a,b\nc,host\nd,e"), Ring::new(["a", "b", "c", "host", "d", "e"], "ketama"));
    assert_refused(parse("a:1\nhost\nb:1"), &["line 1", "above the header"]);
}

#[test]
fn a_table_that_could_be_read_two_ways_is_refused() {
    for (text, causes) in [
        ("name,capacity\na:1,2\nb:1,3", ["line 1", "\"capacity\" holds numbers"]),
        ("name,ip,weight\na,10.0.0.1,2\nb,10.0.0.2,1", ["line 1", "exactly one column"]),
        ("weight;name\n1,5;a:1", ["line 2", "\"1,5\""]),
        ("note,name,weight\nx,a:1,1,5", ["line 2", "no heading"]),
        ("weight,name\n1,a:1\n\n1,Total", ["line 4", "does not look like a server"]),
        ("weight,name\n1,a:1\n1", ["line 3", "no server"]),
        ("weight,name\n1,\"a:1\n2,b:1\n", ["line 2", "quote"]),
        ("weight,name\n1,\"a:1", ["line 2", "quote"]),
        ("host,port\na:1,2", ["line 2", "another"]),
        ("name,port\n#N/A,1\nb,1", ["line 2", "#N/A"]),
        ("host,port\na,http", ["line 2", "not a number"]),
    ] {
        assert_refused(parse(text), &causes);
    }
}

#[test]
fn other_kinds_of_text_become_no_nodes() {
    for text in [
        "Production\n10.0.0.1:11211\n10.0.0.2:11211",
        "production:\na\nb",
        "[memcached]\na.test\nb.test",
        "- a.test:11211\n- b.test:11211",
        "server a.test:80;\nserver b.test:80;",
        "server one a.test:80",
        "a.test|11211",
        "These are our servers.",
        "session.save_path = /var/lib/php/sessions",
        "$CACHE_HOST:11211",
        "<host>:11211",
        "MEMCACHED=a.test:11211",
    ] {
        assert_refused(parse(text), &["line 1"]);
    }
}

#[test]
fn a_url_is_named_as_the_program_names_it() {
    for (text, scheme, name) in [
        ("memcached://app:sesame@a.test:11211", "dalli", "a.test:11211"),
        ("memcached://app:se?s@me=@a.test/", "libmemcached", "a.test:11211"),
        ("MEMCACHED://[::1]:11212", "balanced", "[::1]:11212"),
        ("app:sesame@a.test:11211", "dalli", "a.test:11211"),
        ("redis://:sesame@a.test/2", "twemproxy", "a.test:6379"),
        ("http://a.test:8080/", "nginx", "a.test:8080"),
        ("memcached:///run/a.sock", "dalli", "/run/a.sock"),
        ("unix:///run/a.sock?persistent=1", "php-memcache", "unix:///run/a.sock"),
        ("redis://:sesame@a.test:6379/0?ssl=1", "ring", "redis://:sesame@a.test:6379/0?ssl=1"),
        ("unix:///run/a.sock", "libmemcached", "/run/a.sock"),
        ("tcp://a.test?weight=1", "predis", "tcp://a.test?weight=1"),
        ("http://a.test:8080", "rendezvous", "http://a.test:8080"),
    ] {
        assert_eq!(under(text, scheme).unwrap().nodes(), [Node::from(name)], "{text}");
    }
    for text in ["memcached://a.test?weight=2", "memcached://a.test=2", "memcached://a.test 2"] {
        assert_eq!(under(text, "dalli").unwrap().nodes(), [Node::new("a.test:11211", 2.0)]);
    }
}

#[test]
fn no_refusal_shows_a_password() {
    for text in [
        "redis://app:sesame@a:6379/0 weight=x",
        "memcached://app:sesame@a:port",
        "memcached://app:sesame,1@a:11211",
        "memcached://app:12;sesame@a:11211",
        "memcached://app:sesame?k=v@a",
        "tcp://a?auth=sesame",
        "password=sesame",
        "name,port\nredis://:sesame@a:1,2",
    ] {
        let message = under(text, "ring").unwrap_err().to_string();
        assert!(!message.contains("sesame"), "{message}");
    }
    let pool = anyring_config::read("memcached://app:sesame@a", None, None).unwrap();
    assert!(!format!("{pool:?}").contains("sesame"));
}

#[test]
fn a_huge_list_is_refused_by_its_limit() {
    for text in ["a:1\n".repeat(200_000), format!("weight,name\n{}", "1,a:1\n".repeat(200_000))] {
        assert_refused(under(&text, "nginx"), &["65535"]);
    }
}

#[test]
fn a_settings_name_never_becomes_a_node() {
    for text in [
        "cache.servers tcp://a.test:11211,tcp://b.test:11211",
        "memcached a.test:11211,b.test:11211",
        "my.cache a.test:11211 b.test:11211",
        "my.cache 10.0.0.1",
        "my.cache a.test, b.test",
        "--pool a:1,b:1",
        "cache.servers a.test b.test",
        "cache.servers,a:1,b:1",
        "cache.servers:a:11211,b:11211",
        "CACHE_HOSTS\na:1\nb:1",
        "a:1\nb:1\ncache.timeout 5",
        "a:6379,b:6379,defaultDatabase=2",
        "a:6379 db=2",
    ] {
        assert_refused(parse(text), &["line ", "a setting's name"]);
    }
    for (text, count) in [
        ("a.test b.test c.test", 3),
        ("a.test, b.test:1", 2),
        ("a.test 2, b.test:1", 2),
        ("a.test weight=2 b.test:1", 2),
        ("10.0.0.1 10.0.0.2:1", 2),
        ("db=2,cache=1", 2),
        ("web.server db.server", 2),
        ("a:1,db", 2),
    ] {
        assert_eq!(parse(text).map(|ring| ring.nodes().len()), Ok(count), "{text}");
    }
}

#[test]
fn a_format_that_is_not_read_is_named_with_its_scheme() {
    for (text, causes) in [
        ("static_resources:\n  clusters:\n  - name: a\n    lb_policy: MAGLEV", ["Envoy", "maglev"]),
        ("clusters:\n- lb_policy: RING_HASH", ["Envoy", "envoy-ring"]),
        (r#"{"static_resources": {"routes": []}}"#, ["Envoy", "maglev"]),
        ("vcl 4.1;\nbackend a {\n .host = \"a\";\n}", ["Varnish", "varnish"]),
        ("backend a { .host = \"a\"; }\nsub vcl_init { }", ["Varnish", "varnish"]),
        ("{\n admin off\n}\n:80 {\n reverse_proxy a:1 b:1\n}", ["Caddy", "caddy"]),
        (r#"{"routes": [{"handler": "reverse_proxy"}]}"#, ["Caddy", "caddy"]),
        ("pools{\n main = { backends = { \"a:1\" } } }", ["memcached's proxy", "memcached-proxy"]),
        ("cache_peer a.test parent 80 0 carp", ["Squid", "carp"]),
    ] {
        saves(text).iter().for_each(|text| assert_refused(parse(text), &causes));
    }
    assert!(parse("# reverse_proxy a:1\nreverse_proxy\ncache_peer").is_ok());
}

#[test]
fn caddy_hashes_the_port_that_a_url_implies() {
    assert_eq!(under("http://a, https://b", "caddy"), Ring::new(["a:80", "b:443"], "caddy"));
}

#[test]
fn what_stands_before_json_is_named_as_the_cause() {
    for json in [r#"["a:1"]"#, r#"{"scheme": "ketama"}"#] {
        for comment in ["// pool\n", "/* pool */ ", "# pool\n\n// old\n"] {
            assert_refused(under(&format!("{comment}{json}"), "ketama"), &["after a comment"]);
        }
        assert_refused(under(&format!("```json\n{json}\n```"), "ketama"), &["Markdown"]);
    }
    assert_eq!(under("# pool\n[::1]:1", "ketama"), Ring::new(["[::1]:1"], "ketama"));
}
