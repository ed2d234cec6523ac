//! nginx's upstreams.

use anyring_core::{Node, Result, Ring};

use crate::{assert_reads, assert_refused, parse, pool, with_files};

const FILE: &str = "# the pool
upstream cache {
  hash $uri consistent;
  server 10.0.0.1:80 max_fails=3;
  server 10.0.0.2:80 weight=2;
  keepalive 16;
}
";

fn ring() -> Result<Ring> {
    Ring::new([("10.0.0.1:80", 1.0), ("10.0.0.2:80", 2.0)], "nginx")
}

#[test]
fn every_spelling_gives_the_same_ring() {
    for (old, new) in [
        ("", ""),
        ("hash", "least_conn; hash"),
        ("$uri", "${uri}a#b"),
        ("max_fails=3", "route=a"),
        ("$uri", r#""a \" ; } {""#),
        ("80 weight=2", "80 # heavy; }\n 'weight=02'"),
        ("server 10.0.0.1:80", r#""server" "10.0.0.1:80""#),
        ("cache {", "cache{zone server 1m;"),
        ("# the pool", "map $a $b { ~^x{ 1; } '}' 2; }"),
        ("# the pool", "init_by_lua_block { a = {'}', [==[}]]]==]} -- don't }\n--[[\n}]] }"),
    ] {
        let text = FILE.replacen(old, new, 1);
        assert_reads(&text, ring());
        let whole =
            format!("events {{}}\nhttp {{ include mime.types;\n{text} server {{ listen 80; }} }}");
        assert_reads(&whole, ring());
    }
    let like_haproxy = FILE.replace(" max_fails", "\nmax_fails");
    assert_reads(&format!("server {{\n listen a.test\n ssl; }}\n{like_haproxy}"), ring());
    for word in ["down", "drain"] {
        assert_reads(
            &FILE.replace("max_fails=3", word),
            ring().unwrap().with_down(["10.0.0.1:80"]),
        );
    }
}

#[test]
fn the_method_decides_the_scheme() {
    let nodes = [Node { backup: true, .."b:80".into() }, "a:80".into()];
    for (method, scheme) in [
        ("hash $uri consistent", "nginx"),
        ("hash $uri", "nginx-modula"),
        ("ip_hash", "nginx-ip-hash"),
    ] {
        let text = format!("upstream u {{ server b:80 backup; {method}; server a:80; }}");
        assert_reads(&text, Ring::new(nodes.clone(), scheme));
    }
}

#[test]
fn consistent_hash_is_phps_table_over_resolved_addresses() {
    let text = "upstream u { server 10.0.0.1 down; server 10.0.0.2:080 backup;
        consistent_hash $request_uri;
        server [0::1]:81 weight=2; }";
    let nodes = [("10.0.0.1:80", 1.0), ("10.0.0.2:80", 1.0), ("[::1]:81", 2.0)];
    assert_reads(text, Ring::with_options(nodes, "php-memcache", &[("allow_failover", "false")]));
    for (old, new, causes) in [
        ("10.0.0.1", "a.test", ["line 1", "resolved address"]),
        ("10.0.0.1", "unix:/a", ["line 1", "resolved address"]),
        ("0::1", "2001:db8:1:2:3:4:5:6", ["line 3", "no room"]),
        ("weight=2", "down", ["line 3", "`down` below"]),
        ("weight=2", "backup", ["line 3", "`backup` below"]),
    ] {
        assert_refused(parse(&text.replace(old, new)), &causes);
    }
}

#[test]
fn what_cannot_be_honoured_is_refused_with_its_line() {
    for (old, new, causes) in [
        ("hash $uri consistent;", "", ["line 2", "consistent"]),
        ("keepalive 16", "least_conn", ["line 6", "least_conn"]),
        ("keepalive 16", "random two", ["line 6", "random"]),
        ("keepalive 16", "sticky cookie id", ["line 6", "sticky"]),
        ("keepalive 16;", "balancer_by_lua_block {}", ["line 6", "balancer_by_lua_block"]),
        ("keepalive 16", "keepalive 16\nserver 10.0.0.3", ["line 6", "semicolon"]),
        ("keepalive 16;", "keepalive 16", ["line 6", "semicolon"]),
        ("consistent;", "consistent", ["line 3", "semicolon"]),
        ("keepalive 16", "server 10.0.0.1:80 down", ["line 6", "down and as up"]),
        ("keepalive 16", "include more.conf", ["line 6", "more.conf"]),
        ("keepalive 16", "server $host", ["line 6", "variable"]),
        ("weight=2", "backup", ["line 5", "`backup` below"]),
        ("weight=2", "resolve", ["line 5", "`resolve`"]),
        ("weight=2", "weight=0", ["line 5", "`weight=0`"]),
        ("weight=2", "'weight=2", ["line 5", "quote"]),
        ("max_fails=3;", "", ["line 4", "`server`"]),
        ("}", "", ["line 8", "expecting \"}\""]),
        ("}", "}}", ["line 7", "unexpected \"}\""]),
    ] {
        assert_refused(parse(&FILE.replace(old, new)), &causes);
    }
    assert_refused(parse("server { listen 80; }"), &["no upstream"]);
}

#[test]
fn only_the_chosen_upstream_must_hash() {
    let both = format!("upstream other {{ server a; include absent; }}\n{FILE}");
    assert_refused(parse(&both), &["`pool` from other, cache"]);
    assert_eq!(pool(&both, "cache"), ring());
}

#[test]
fn includes_are_followed() {
    let main = "http { include mime.types; include conf.d/*; }";
    let mut files = vec![
        ("conf.d/a", "\u{feff}upstream u {\r\n hash $uri consistent; include servers/*; }"),
        ("servers/1", "server 10.0.0.1:80;"),
        ("servers/2", "server 10.0.0.2:80 weight=2;"),
    ];
    assert_eq!(with_files(main, &files), ring());
    assert_refused(with_files(main, &files[..1]), &["conf.d/a: line 2", "names no file"]);
    let dump = format!("# configuration file nginx.conf:\n{main}\n# configuration file a:\n{FILE}");
    assert_eq!(with_files(&dump, &files), ring());
    files.push(("servers/3", "\ninclude servers/3;"));
    assert_refused(with_files(main, &files), &["servers/3: line 2: servers/3 includes itself"]);
}

#[test]
fn includes_that_multiply_are_refused() {
    let texts = (0..30).map(|n| (n.to_string(), format!("include {};", n + 1).repeat(2)));
    let texts: Vec<_> = texts.collect();
    let files: Vec<_> = texts.iter().map(|(path, text)| (&**path, &**text)).collect();
    assert_refused(with_files("http { include 0; }", &files), &["files are included"]);
}
