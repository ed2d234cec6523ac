//! PHP's session settings.

use anyring_core::{Result, Ring};

use crate::{assert_reads, assert_refused, parse, pool, under, with_files};

const INI: &str = r#"[PHP]
error_log = "C:\logs\"
session.cookie_domain = ${DOMAIN}
;session.save_handler = files
session.save_handler = memcached
session.save_path = "a:11211:1,b:11211:3"
"#;

fn ring() -> Result<Ring> {
    Ring::new(["a:11211", "b:11211"], "libmemcached-consistent")
}

#[test]
fn every_kind_of_file_gives_the_handlers_ring() {
    for text in [
        INI,
        "session.save_path = a,b ; both\nSession.Save_Handler = 'memcached'",
        "[www]\nphp_admin_value[session.save_handler] = memcached\nphp_value[session.save_path] = a,b",
        "php_value session.save_handler memcached\nphp_admin_value session.save_path \"a, b\"",
        "export PHP_SESSION_SAVE_HANDLER=memcached\nexport PHP_SESSION_SAVE_PATH=\"a,b\"",
        &format!("{INI}memcached.sess_sasl_username = app\nsession.serialize_handler = wddx"),
    ] {
        assert_reads(text, ring());
    }
}

#[test]
fn the_handler_decides_the_scheme_and_options() {
    let urls =
        "session.save_path = \"tcp://a:1?weight=2&auth=x, tcp://b:1\"\nsession.save_handler = ";
    let nodes = [("a:1", 2.0), ("b:1", 1.0)];
    assert_reads(
        &format!("{urls}memcache"),
        Ring::with_options(nodes, "php-memcache", &[("session", "true")]),
    );
    assert_reads(&format!("{urls}redis"), Ring::new(nodes, "phpredis-session"));
    assert_refused(under(INI, "libmemcached"), &["\"libmemcached-consistent\" ring"]);
}

#[test]
fn sessions_fail_over_as_the_handler_is_set() {
    let stays =
        |text: &str| anyring_config::read(text, None, None).unwrap().no_failover().is_some();
    assert!(stays(INI) && !stays(&format!("{INI}memcached.sess_remove_failed_servers = On")));
}

#[test]
fn a_path_alone_needs_a_scheme() {
    let path = "session.save_path = \"a:11211:1,b:11211:3\"";
    assert_refused(parse(path), &["name a scheme"]);
    assert_eq!(under(path, "libmemcached-consistent"), ring());
    assert_eq!(under(path, "libmemcached").unwrap().nodes()[1].weight, 3.0);
    assert_eq!(
        under("session.save_path = tcp://a:1?weight=3", "ketama").unwrap().nodes()[0].weight,
        3.0
    );
}

#[test]
fn one_of_several_sections_must_be_chosen() {
    let pools = format!("{INI}[one]\nphp_value[session.save_path] = c\n[two]\npm = static\n");
    assert_refused(parse(&pools), &["`pool` from global, one"]);
    assert_eq!(pool(&pools, "one"), Ring::new(["c:11211"], "libmemcached-consistent"));
    let hosts = format!("{INI}[HOST=shop.test]\n[memcached]\nmemcached.sess_consistent_hash = Off");
    assert_eq!(pool(&hosts, "global"), ring());
    assert_eq!(pool(&hosts, "shop.test").unwrap().scheme().name(), "libmemcached-modula");
}

#[test]
fn includes_are_followed() {
    let fpm =
        "[www]\nphp_value[session.save_handler] = memcached\nphp_value[session.save_path] = a,b";
    assert_eq!(with_files("[global]\ninclude=pool.d/*", &[("pool.d/www", fpm)]), ring());
    let apache = "<VirtualHost *:80>\nphp_value session.save_handler memcached\nInclude path\n</VirtualHost>";
    assert_eq!(with_files(apache, &[("path", "php_value session.save_path a,b")]), ring());
}

#[test]
fn what_cannot_be_honoured_is_refused_with_its_line() {
    for (old, new, causes) in [
        ("= memcached", "= files", ["line 5", "no server"]),
        ("= memcached", "= mongodb", ["line 5", "mongodb"]),
        ("session.save_path", ";", ["line 5", "no server"]),
        ("a:11211:1", "tcp://a:11211", ["line 6", "host:port"]),
        ("a:11211:1", "${HOST}", ["line 6", "variable"]),
        ("\"a:11211:1,b:11211:3\"", "tcp://a:1?weight=2", ["line 6", "quotes"]),
        (":3\"", ":3", ["line 6", "quote"]),
        ("[PHP]", "memcached.sess_consistent_hash_type = md5", ["line 1", "md5"]),
    ] {
        assert_refused(parse(&INI.replace(old, new)), &causes);
    }
    let conditional = "<IfDefine A>\nphp_value session.save_path a\n</IfDefine>";
    assert_refused(parse(conditional), &["line 1", "only Apache"]);
    assert_refused(parse("[PHP]\nengine = On"), &["sets neither"]);
}
