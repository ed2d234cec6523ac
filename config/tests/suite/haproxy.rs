//! `haproxy.cfg`.

use anyring_core::{Node, Result, Ring};

use crate::{assert_reads, assert_refused, parse, pool};

const FILE: &str = "defaults
    mode http
backend cache
    balance uri
    hash-type consistent
    server a 10.0.0.1:80 check
    server b 10.0.0.2:80 weight 2 id 7
    # more
listen stats
    bind :8181
peers mine
    server p 10.0.0.9:1024
";

fn ring_with(options: &[(&str, &str)]) -> Result<Ring> {
    let second = Node { alias: Some("7".into()), ..Node::new("10.0.0.2:80", 2.0) };
    Ring::with_options(["10.0.0.1:80".into(), second], "haproxy", options)
}

#[test]
fn every_spelling_gives_the_same_ring() {
    for (old, new) in [
        ("", ""),
        ("balance uri", "balance roundrobin\nbalance hdr(host) use_domain_only"),
        ("10.0.0.1:80 check", r##"'10.0.0.1':"8\x30" cookie disabled maxconn "$MOST"#weight 3"##),
        ("# more", "hash-preserve-affinity always\nload-server-state-from-file none\nno log"),
        ("check", "no-check-ssl source 10.0.0.9 usesrc client verify none init-addr none"),
        ("a 10", r"a\ b ipv4@10"),
        ("# more", "default-server weight 9 disabled"),
        ("# more", "cookie id insert\noption prefer-last-server\nhash-balance-factor 0"),
        ("# more", ".if 0\nserver c 10.0.0.3:80\n.elif defined(A)\ntimeout server 1s\n.endif"),
        ("balance uri", ".if 0\nbalance first\n.else\nbalance uri\n.endif"),
        ("bind :8181", "use_backend upstream if { path /a }"),
        ("mode http", "default-server weight 5\nhash-type consistent djb2\ndefaults"),
    ] {
        assert_reads(&FILE.replacen(old, new, 1), ring_with(&[]));
    }
}

#[test]
fn a_backend_starts_from_its_defaults() {
    let text = "defaults base
        balance uri
        hash-type consistent djb2 avalanche
        default-server weight 2 disabled
    defaults more from base
        default-server check
    defaults
        balance first
    backend cache from more
        server a 10.0.0.1:80 weight 1
        default-server enabled
        server b 10.0.0.2:80 id 7";
    let ring = ring_with(&[("hash", "djb2"), ("avalanche", "true")]);
    assert_reads(text, ring.unwrap().with_down(["10.0.0.1:80"]));
}

#[test]
fn hash_type_and_hash_key_become_options() {
    assert_reads(&FILE.replace("consistent", "consistent sdbm"), ring_with(&[("hash", "sdbm")]));
    let by_address = FILE.replace("mode http", "default-server hash-key addr-port");
    assert_reads(&by_address, ring_with(&[("hash_key", "addr-port")]));

    let mixed = [("hash_key", "id-mixed")];
    assert_eq!(anyring_config::parse(FILE, "", &mixed, None), ring_with(&mixed));
    assert_refused(anyring_config::parse(&by_address, "", &mixed, None), &["addr-port"]);
    assert_refused(anyring_config::parse(FILE, "", &[("hash_key", "addr")], None), &["\"id\""]);
}

#[test]
fn source_and_the_later_hash_keys_become_options() {
    assert_reads(&FILE.replace("uri", "source"), ring_with(&[("source", "true")]));
    let with_key = |key| FILE.replace("mode http", &format!("default-server hash-key {key}"));
    assert_reads(&with_key("id32"), ring_with(&[("hash_key", "id32")]));
    let nodes =
        [Node::from("10.0.0.1:80").with_alias("x"), Node::new("10.0.0.2:80", 2.0).with_alias("y")];
    assert_reads(
        &with_key("guid").replace("check", "guid x").replace("id 7", "id 7 guid y"),
        Ring::with_options(nodes, "haproxy", &[("hash_key", "guid")]),
    );
}

#[test]
fn a_server_is_down_if_the_one_that_it_tracks_is() {
    let checks = "backend checks\n stick on src\n server s a:1 track t2\n server-template t 2 a:1";
    let text = FILE.replace("check", "track checks/s") + checks;
    assert_eq!(pool(&text, "cache"), ring_with(&[]));
    let down = ring_with(&[]).unwrap().with_down(["10.0.0.1:80"]);
    assert_eq!(pool(&format!("{text} disabled"), "cache"), down);
}

#[test]
fn the_release_is_assumed_only_where_it_counts() {
    let assumed = |text: &str| anyring_config::read(text, None, None).unwrap().assumption();
    assert_eq!(assumed(FILE).unwrap().option, Some("hash_key"));
    assert!(assumed(&FILE.replace("mode http", "default-server hash-key addr")).is_none());
}

#[test]
fn what_cannot_be_honoured_is_refused_with_its_line() {
    for (old, new, causes) in [
        ("balance uri", "", ["line 3", "`balance`"]),
        ("balance uri", "balance roundrobin", ["line 4", "ignores the key"]),
        ("hash-type consistent", "", ["line 3", "map-based"]),
        ("consistent", "map-based", ["line 5", "map-based"]),
        ("consistent", "consistent none", ["line 5", "none"]),
        ("weight 2", "weight 257", ["line 7", "257"]),
        ("weight 2", "weight \"$W\"", ["line 7", "\"$W\""]),
        ("weight 2", "hash-key name", ["line 7", "hash-key name"]),
        ("weight 2", "wieght 2", ["line 7", "`wieght`"]),
        ("weight 2", "track none/a", ["line 7", "no backend"]),
        ("weight 2", "track c", ["line 7", "no server"]),
        ("weight 2", "track b", ["line 7", "circle"]),
        ("mode http", "default-server hash-key guid", ["line 6", "no `guid`"]),
        ("mode http", "load-server-state-from-file global", ["line 2", "overrules"]),
        ("# more", "disabled", ["line 8", "no requests"]),
        ("# more", "hash-preserve-affinity maxconn", ["line 8", "with the load"]),
        ("# more", "hash-seed 7", ["line 8", "`hash-seed`"]),
        ("# more", "option sticky", ["line 8", "`option sticky`"]),
        ("# more", "server c _http._tcp.a.test resolvers dns", ["line 8", "SRV"]),
        ("weight 2", "hash-key addr", ["line 7", "differ"]),
        ("check", "id 7", ["line 7", "same id"]),
        ("a 10.0.0.1:80", "10.0.0.1:80", ["line 6", "needs a name"]),
        ("10.0.0.1:80", "\"${HOST}:80\"", ["line 6", "variable"]),
        ("10.0.0.1:80", "\"10.0.0.1:80", ["line 6", "quote"]),
        ("# more", "stick on src", ["line 8", "stick on"]),
        ("# more", "use-server a if TRUE", ["line 8", "use-server"]),
        ("# more", "cookie id insert\nserver c 10.0.0.3:80 cookie c", ["line 8", "cookie"]),
        ("# more", "hash-balance-factor 150", ["line 8", "Balancer"]),
        ("# more", "server-template s 3 a.test:80 resolvers dns", ["line 8", "DNS"]),
        ("# more", "server-template s 4000000000 a.test:80", ["line 8", "65535"]),
        ("# more", ".if defined(A)\nserver c 10.0.0.3:80\n.endif", ["line 9", "`.if`"]),
        ("# more", ".if 1", ["line 8", "`.endif`"]),
        ("backend cache", "backend cache from none", ["line 3", "\"none\""]),
    ] {
        assert_refused(parse(&FILE.replace(old, new)), &causes);
    }
}

#[test]
fn only_the_chosen_backend_must_hash() {
    let both = format!("{FILE}listen app\n server a \"$A\"");
    assert_refused(parse(&both), &["`pool` from cache, app"]);
    assert_eq!(pool(&both, "cache"), ring_with(&[]));
}

#[test]
fn nodes_named_like_its_keywords_are_a_plain_list() {
    let names = ["frontend", "backend", "server"];
    assert_eq!(crate::under(&names.join("\n"), "ketama"), Ring::new(names, "ketama"));
    let weighted = Ring::new(names.map(|name| (name, 2.0)), "ketama");
    assert_eq!(crate::under("frontend 2\nbackend 2\nserver 2", "ketama"), weighted);
}
