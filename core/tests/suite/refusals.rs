//! Bad input is refused when a ring is built, by a message that names the value.

use anyring_core::{ErrorKind, Node, Result, Ring, schemes};

use crate::common::{self, names, weighted};

#[track_caller]
fn assert_refused(result: Result<Ring>, kind: ErrorKind, mentions: &[&str]) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(mentions.iter().all(|words| error.to_string().contains(words)), "{error}");
}

#[track_caller]
fn assert_invalid(result: Result<Ring>, mentions: &[&str]) {
    assert_refused(result, ErrorKind::Invalid, mentions);
}

#[test]
fn a_missing_or_misspelt_scheme_gets_help() {
    assert_invalid(Ring::new(["a"], ""), &["no default", "php-memcache", "balanced"]);
    assert_invalid(Ring::new(["a"], "PHP_Memcache"), &["did you mean \"php-memcache\""]);
    assert_invalid(Ring::new(["a"], "katama"), &["\"katama\"", "ketama"]);
    let settings = ["OPT_LIBKETAMA_COMPATIBLE", "libmemcached-consistent", "libmemcached-modula"];
    assert_invalid(Ring::new(["a"], "php-memcached"), &settings);
}

#[test]
fn every_scheme_refuses_bad_nodes_and_options() {
    let mut rng = fastrand::Rng::with_seed(1);
    for scheme in schemes().iter().map(|scheme| scheme.name()) {
        let node = common::random_node(&mut rng, scheme);
        for (weight, shown) in [(-1.0, "-1"), (f64::NAN, "NaN"), (f64::INFINITY, "inf")] {
            assert_invalid(
                common::try_ring([Node { weight, ..node.clone() }], scheme),
                &[&node.name, shown],
            );
        }
        assert_invalid(
            common::try_ring([Node { name: String::new(), ..node.clone() }], scheme),
            &["empty"],
        );
        assert_invalid(
            Ring::with_options([node.clone()], scheme, &[("colour", "red")]),
            &["colour"],
        );
        let ring = common::try_ring([node], scheme).unwrap();
        assert_invalid(ring.with_down(["stranger"]), &["\"stranger\""]);
        assert_invalid(ring.with_removed(["stranger"]), &["\"stranger\""]);
    }
}

#[test]
fn what_a_program_cannot_express_is_refused() {
    assert_invalid(Ring::new(weighted(&[1.5]), "php-memcache"), &["1.5", "whole number"]);
    assert_invalid(Ring::new(weighted(&[0.0]), "nginx"), &["weight 0", "from 1"]);
    assert_invalid(Ring::new(weighted(&[0.0]), "balanced"), &["weight 0", "above 0"]);
    assert_invalid(Ring::new(weighted(&[1.0, 2.0]), "pymemcache"), &["no weights"]);
    assert_invalid(Ring::new(weighted(&[1.5]), "mcrouter"), &["1.5", "from 0 to 1"]);
    assert_invalid(Ring::new(weighted(&[1.0, 0.5]), "mcrouter"), &["0.5", "weighted_ch3"]);
    let proxy =
        |options: &[(&str, &str)]| Ring::with_options(["a:1"], "memcached-proxy-ring", options);
    assert_invalid(proxy(&[("mode", "ketama"), ("points", "7")]), &["7", "multiple of 4"]);
    assert_invalid(proxy(&[("hash_stop", ":")]), &["two to five"]);
    assert_invalid(proxy(&[("hash_stop", "::"), ("hash_tag", "{}")]), &["one filter"]);
    assert_invalid(proxy(&[("seed", "a"), ("seeded", "false")]), &["`seeded`"]);
    assert_invalid(Ring::with_options(["a"], "haproxy", &[("hash_key", "guid")]), &["`alias`"]);
    assert_invalid(Ring::new(["a", "a"], "balanced"), &["\"a\"", "repeated"]);
    let aliased = Node { alias: Some("s1".into()), .."a".into() };
    assert_invalid(Ring::new([aliased], "ketama"), &["`alias`", "name, weight"]);
    assert_invalid(Ring::new([Node { backup: true, .."a".into() }], "ketama"), &["`backup`"]);
    assert_invalid(
        Ring::new([Node { alias: Some(String::new()), .."a".into() }], "twemproxy"),
        &["empty"],
    );
    assert_invalid(Ring::new(["a"], "vedhavyas-hashring"), &["needs", "`vnodes`"]);
    assert_invalid(Ring::new(["x".repeat(62)], "phpredis-consistent"), &["62 bytes", "61"]);
    assert_invalid(Ring::new([("tcp://a?weight=2", 3.0)], "predis"), &["weight 3", "\"2\""]);
    assert_invalid(Ring::new(["a"], "cassandra"), &["`tokens`"]);
    assert_invalid(Ring::new(weighted(&[1.7e308; 40]), "node-hashring"), &["add up", "scale"]);
}

#[test]
fn the_largest_weights_are_refused_or_place_every_key() {
    for scheme in common::schemes_for_any_key() {
        for weight in [f64::MAX, 2_f64.powi(53), u32::MAX.into()] {
            let Ok(ring) = common::try_ring(weighted(&[weight; 40]), scheme) else { continue };
            assert!(
                common::batch(&ring, &common::keys(50)).iter().all(Option::is_some),
                "{ring:?}"
            );
        }
    }
}

#[test]
fn a_bad_option_names_what_is_allowed() {
    let with = |scheme, option| Ring::with_options(["a"], scheme, &[option]);
    assert_invalid(with("twemproxy", ("hash", "sha1")), &["\"sha1\"", "fnv1a_64"]);
    assert_invalid(with("twemproxy", ("hashtag", "{}")), &["hashtag", "`hash_tag`"]);
    assert_invalid(with("dalli", ("failover", "maybe")), &["\"maybe\"", "true or false"]);
    assert_invalid(with("maglev", ("table_size", "65536")), &["65536", "prime"]);
    assert_invalid(with("balanced", ("slot_bits", "7")), &["7", "from 8"]);
}

#[test]
fn a_bad_document_is_refused() {
    let document = |rest| Ring::from_json(&format!(r#"{{"scheme":"ketama",{rest}}}"#));
    assert_invalid(document(r#""version":2,"nodes":[]"#), &["version 2"]);
    assert_invalid(document(r#""version":1"#), &["nodes"]);
    assert_invalid(document(r#""version":1,"nodes":[{"name":"a","wieght":2}]"#), &["wieght"]);
    assert_invalid(document(r#""version":1,"nodes":[],"down":["a"]"#), &["\"a\""]);
    assert_invalid(document(r#""version":1,"nodes":[["a",2]]"#), &["a name, or an object"]);
    assert_invalid(document(r#""version":1,"nodes":[{"name":"a","name":"b"}]"#), &["duplicate"]);
    let twice = r#"{"version":1,"scheme":"ring","options":{"vnodes":1,"vnodes":2},"nodes":[]}"#;
    assert_invalid(Ring::from_json(twice), &["twice"]);
    let long =
        document(&format!(r#""version":1,"{}":1"#, "x".repeat(1 << 20))).unwrap_err().to_string();
    assert!(long.len() < 2000 && long.contains("line 1"), "{long}");
    assert_invalid(Ring::from_json("a,b"), &["not a ring's JSON document"]);
}

#[test]
fn the_limits_are_exact() {
    let most = Ring::new(names(65_535), "jump").unwrap();
    assert!(common::keys(1000).iter().all(|key| most.get(key).is_some()));
    assert_refused(most.with_added(["more"]), ErrorKind::Limit, &["65535"]);
    assert_refused(
        Ring::new((0_u64..).map(|n| n.to_string()), "jump"),
        ErrorKind::Limit,
        &["65535"],
    );
    assert!(Ring::new(["x".repeat(1024)], "ketama").is_ok());
    assert_refused(Ring::new(["x".repeat(1025)], "ketama"), ErrorKind::Limit, &["1024"]);
    let points = Ring::with_options(["a", "b"], "ring", &[("vnodes", "33554433")]);
    assert_refused(points, ErrorKind::Limit, &["2^26"]);
    let wide_points = Ring::with_options(["a"], "uhashring", &[("vnodes", "67108864")]);
    assert_refused(wide_points, ErrorKind::Limit, &["bytes", "1 GiB"]);
}
