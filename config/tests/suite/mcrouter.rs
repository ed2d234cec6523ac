//! mcrouter's JSON.

use anyring_core::{Result, Ring};

use crate::{assert_reads, assert_refused, parse, pool};

const FILE: &str = r#"// The pools.
{
  "pools": { /* "B": {}, */
    "A": {"servers": ["a:1", "[::1]:2:ascii:plain", "a:1",],},
    "idle": {"servers": ["c://d:1"]}
  },
  "route": ROUTE
}"#;

fn routed(route: &str) -> String {
    FILE.replace("ROUTE", route)
}

fn ring(weights: [f64; 3], options: &[(&str, &str)]) -> Result<Ring> {
    Ring::with_options(["a:1", "[::1]:2", "a:1"].into_iter().zip(weights), "mcrouter", options)
}

#[test]
fn every_route_that_hashes_plainly_gives_the_same_ring() {
    for route in [
        r#""PoolRoute|A""#,
        r#""HashRoute|Pool|A""#,
        r#"{"type": "PoolRoute", "pool": "A", "hash": "Ch3", "bucketize": false}"#,
        r#"{"type": "HashRoute", "children": ["Pool|A"]}"#,
        r#"{"type": "FailoverRoute", "children": ["PoolRoute|A", "NullRoute", "PoolRoute|A"]}"#,
        r#"{"type": "PrefixSelectorRoute", "policies": {"a": "AllSyncRoute|PoolRoute|A"}}"#,
        r#"{"type": "ModifyKeyRoute", "set_routing_prefix": "/a/b/", "target": "PoolRoute|A"}"#,
        r#"{"type": "PoolRoute", "pool": {"name": "C", "inherit": "A"}}"#,
        r#""one", "named_handles": [{"name": "one", "type": "PoolRoute", "pool": "A"}]"#,
        r#""one", "named_handles": {"one": ["one", "PoolRoute|A"]}"#,
    ] {
        assert_reads(&routed(route), ring([1.0; 3], &[]));
    }
    let regions = routed(r#"[{"aliases": ["/a/b/"], "route": "PoolRoute|A"}]"#);
    assert_reads(&regions.replacen("\"route\"", "\"routes\"", 1), ring([1.0; 3], &[]));
}

#[test]
fn the_routes_hash_overrides_the_pools_weights_field_by_field() {
    let weighted = |route: &str| routed(route).replace("\"A\": {", "\"A\": {\"weights\": [0, 1], ");
    let with_hash =
        |hash| weighted(&format!(r#"{{"type": "PoolRoute", "pool": "A", "hash": {hash}}}"#));
    let by_weight = ("hash", "weighted_ch3");
    assert_reads(&weighted("\"PoolRoute|A\""), ring([0.0, 1.0, 0.5], &[by_weight]));
    assert_reads(
        &with_hash(r#"{"salt": "x"}"#),
        ring([0.0, 1.0, 0.5], &[by_weight, ("salt", "x")]),
    );
    assert_reads(
        &with_hash(r#"{"weights": [0.1, 0.2, 0.3, 9]}"#),
        ring([0.1, 0.2, 0.3], &[by_weight]),
    );
    assert_reads(&with_hash(r#""Crc32""#), ring([1.0; 3], &[("hash", "crc32")]));
    assert_reads(&weighted("\"HashRoute|Pool|A\""), ring([1.0; 3], &[]));
}

#[test]
fn one_of_several_pools_or_hashings_must_be_chosen() {
    let two =
        routed(r#"{"type": "AllSyncRoute", "children": ["PoolRoute|A", "LatestRoute|Pool|idle"]}"#);
    assert_refused(parse(&two), &["`pool` from A, idle"]);
    assert_eq!(pool(&two, "A"), ring([1.0; 3], &[]));
    assert_refused(pool(&routed("\"PoolRoute|A\""), "idle"), &["no route uses"]);

    let salted =
        routed(r#"["PoolRoute|A", {"type": "PoolRoute", "pool": "A", "hash": {"salt": "x"}}]"#);
    assert_refused(pool(&salted, "A"), &["`pool` from A:ch3, A:ch3:x"]);
    assert_eq!(pool(&salted, "A:ch3:x"), ring([1.0; 3], &[("salt", "x")]));
}

#[test]
fn a_servers_security_is_kept_apart_from_its_name() {
    let text = routed("\"PoolRoute|A\"").replace("plain", "ssl");
    let access = anyring_config::read(&text, None, None).unwrap().access();
    let has_tls = |name| access.get(name).unwrap().unwrap().has_tls;
    assert!(has_tls("[::1]:2") && !has_tls("a:1"));
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    let with = |fields| format!(r#"{{"type": "PoolRoute", "pool": "A", {fields}}}"#);
    for (route, cause) in [
        (r#""PoolRoute|A", "macros": {}"#, "`macros`"),
        (r#""@route(A)""#, "macros"),
        (r#""PoolRoute|%pool%""#, "macros"),
        (r#""PoolRoute|B""#, "not defined"),
        (r#"{"type": "poolroute ", "pool": "A"}"#, "write PoolRoute"),
        (r#""NullRoute""#, "no route uses"),
        (r#""AllSyncRoute|Pool|A""#, "`AllSyncRoute`"),
        (r#"{"type": "HashRoute", "children": ["Pool|A", "NullRoute"]}"#, "`HashRoute`"),
        (r#"{"type": "KeySplitRoute", "destination": "PoolRoute|A"}"#, "`KeySplitRoute`"),
        (
            r#"{"type": "ModifyKeyRoute", "ensure_key_prefix": "a", "target": "PoolRoute|A"}"#,
            "`ModifyKeyRoute`",
        ),
        (r#"{"type": "PoolRoute", "pool": {"name": "C", "inherit": "C"}}"#, "circle"),
        (r#"{"type": "PoolRoute", "pool": {"name": "C", "servers": [{}]}}"#, "a route among"),
        (r#"{"type": "PoolRoute", "pool": {"name": "C", "servers": ["a"]}}"#, "host:port"),
        (&with(r#""hash": "Rendezvous""#), "Rendezvous"),
        (&with(r#""hash": "WeightedCh3""#), "`weights`"),
        (&with(r#""hash": {"hash_func": "WeightedCh3", "weights": [2]}"#), "from 0 to 1"),
        (&with(r#""shard_splits": {}"#), "`shard_splits`"),
        (&with(r#""bucketize": true"#), "`bucketize`"),
        ("[", "line 8"),
    ] {
        assert_refused(parse(&routed(route)), &[cause]);
    }
}
