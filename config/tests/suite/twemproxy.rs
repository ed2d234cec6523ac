//! twemproxy's YAML.

use anyring_core::{Node, Ring};

use crate::{assert_reads, assert_refused, parse, pool, under};

const FILE: &str = r#"alpha:
  listen: 127.0.0.1:22121
  hash: md5
  hash_tag: "{}"
  servers:
    - 10.0.0.1:80:1 010
    - /run/b.sock:2 # a socket
"#;

fn ring() -> anyring_core::Result<Ring> {
    let nodes =
        [Node { alias: Some("010".into()), .."10.0.0.1:80".into() }, Node::new("/run/b.sock", 2.0)];
    Ring::with_options(nodes, "twemproxy", &[("hash", "md5"), ("hash_tag", "{}")])
}

#[test]
fn a_pool_gives_its_servers_and_options() {
    assert_reads(FILE, ring());
    assert_reads(&format!("---\n{}", FILE.replace(": ", ":\t")), ring());
}

#[test]
fn one_of_several_pools_must_be_chosen() {
    let both = FILE.replace("alpha", "beta").replace("md5", "crc16") + FILE;
    assert_refused(parse(&both), &["`pool` from beta, alpha"]);
    assert_refused(pool(&both, "gamma"), &["no pools named 'gamma'"]);
    assert_eq!(pool(&both, "alpha"), ring());
}

#[test]
fn arguments_cannot_contradict_the_file() {
    assert_refused(under(FILE, "ketama"), &["\"twemproxy\" ring", "ketama"]);
    let with = |text: &str, hash| anyring_config::parse(text, "", &[("hash", hash)], None);
    assert_eq!(with(FILE, "md5"), ring());
    let on_arm = anyring_config::parse(FILE, "", &[("unsigned_char", "true")], None).unwrap();
    assert_eq!(on_arm.changed_options().len(), 3);
    assert_refused(with(&FILE.replace("hash: md5", ""), "md5"), &["fnv1a_64"]);
}

#[test]
fn keys_fail_over_only_if_hosts_are_ejected() {
    let stays =
        |text: &str| anyring_config::read(text, None, None).unwrap().no_failover().is_some();
    assert!(stays(FILE) && !stays(&format!("{FILE}  auto_eject_hosts: true")));
}

#[test]
fn what_cannot_be_honoured_is_refused_with_its_line() {
    for (old, new, causes) in [
        ("hash: md5", "distribution: random", ["line 3", "random"]),
        ("hash: md5", "hash: sha1", ["line 3", "sha1"]),
        ("hash: md5", "hashing: md5", ["line 3", "hashing"]),
        ("hash: md5", "hash: md5\n  hash: crc16", ["line 4", "twice"]),
        ("hash: md5", "auto_eject_hosts: yes", ["line 3", "'yes'"]),
        ("hash: md5", "redis_auth: sesame: x", ["line 3", "YAML"]),
        ("hash: md5", "timeout: &a 1\n  backlog: *a", ["line 4", "alias"]),
        ("hash: md5", "timeout: [[[[[[[[[]]]]]]]]]", ["line 3", "nested"]),
        ("\"{}\"", "{}", ["line 4", "quotes"]),
        ("80:1", "80", ["line 6", "host:port:weight"]),
        ("80:1", "80:0", ["line 6", "weight 0"]),
    ] {
        let result = parse(&FILE.replace(old, new));
        assert!(!format!("{result:?}").contains("sesame"));
        assert_refused(result, &causes);
    }
}
