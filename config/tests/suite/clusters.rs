//! What Redis Cluster, Cassandra and ElastiCache say of themselves.

use anyring_core::{Node, Ring};

use crate::{assert_reads, assert_refused, parse, pool, saves, under};

fn cluster_nodes() -> String {
    let lines = [
        "10.0.0.2:7000@17000,b.test master,fail - 0 1 2 disconnected 8000-16383",
        "10.0.0.3:7000@17000 slave ID 0 1 2 connected",
        "::1:7000@17000,,shard-id=ID myself,master - 0 1 1 connected 0-99 100 101-7999 [5->-ID]",
        "10.0.0.4:7000 master,fail? - 0 1 3 connected [5-<-ID]",
        ":0@0 master,fail,noaddr - 0 1 4 disconnected",
    ];
    lines.map(|line| format!("ID {line}\n")).concat().replace("ID", &"3f".repeat(20))
}

#[test]
fn cluster_nodes_gives_the_masters_and_their_slots() {
    let master =
        |name: &str, slots: &[(u32, u32)]| Node { slots: Some(slots.into()), ..name.into() };
    let nodes = [
        master("[::1]:7000", &[(0, 99), (100, 100), (101, 7999)]),
        master("10.0.0.2:7000", &[(8000, 16383)]),
        master("10.0.0.4:7000", &[]),
    ];
    let ring = Ring::new(nodes, "redis-cluster").unwrap().with_down(["10.0.0.2:7000"]);
    assert_reads(&cluster_nodes(), ring.clone());
    assert_reads(&(cluster_nodes() + "vars currentEpoch 4 lastVoteEpoch 0"), ring.clone());
    assert_reads(&format!("127.0.0.1:7000> CLUSTER NODES\n{}", cluster_nodes()), ring);
}

#[test]
fn a_damaged_cluster_nodes_is_refused() {
    for (old, new, causes) in [
        (" 2 connected", "", ["line 2", "whole line"]),
        ("101-7999", "101-x", ["line 3", "101-x"]),
        ("10.0.0.2:", ":", ["line 1", "no host"]),
        ("101-7999", "101-8000", ["8000", "10.0.0.2:7000"]),
    ] {
        assert_refused(parse(&cluster_nodes().replace(old, new)), &causes);
    }
}

const NODETOOL: &str = r#"
Datacenter: east
==========
Address    Rack        Status State   Load            Owns                Token
                                                                          9000
10.0.0.1   rack1       Up     Normal  1.2 GiB         33.33%              -9223372036854775808
10.0.0.2   us-east-1a-longDown   Leaving ?               ?                   -5
10.0.0.3   rack1       Up     Joining 10 KiB          ?                   7
10.0.0.1   rack1       Up     Normal  1.2 GiB         33.33%              9000

  Warning: "nodetool ring" is used to output all the tokens of a node.
  To view status related info of a node use "nodetool status" instead.

  Note: Non-system keyspaces don't have the same replication settings
"#;

fn cassandra(strategy: &str) -> anyring_core::Result<Ring> {
    let node = |name: &str, rack: &str, tokens: &[i128]| Node {
        zone: Some(rack.into()),
        tokens: Some(tokens.into()),
        ..name.into()
    };
    let nodes = [
        node("10.0.0.1", "rack1", &[i64::MIN.into(), 9000]),
        node("10.0.0.2", "us-east-1a-long", &[-5]),
    ];
    Ring::with_options(nodes, "cassandra", &[("strategy", strategy)])?.with_down(["10.0.0.2"])
}

#[test]
fn nodetool_ring_gives_tokens_racks_and_down_nodes() {
    assert_reads(NODETOOL, cassandra("simple"));
    let by_rack = anyring_config::parse(NODETOOL, "", &[("strategy", "network_topology")], None);
    assert_eq!(by_rack, cassandra("network_topology"));

    let both = NODETOOL.replace("east\n", "west\n").replace("10.0.0", "10.0.1") + NODETOOL;
    assert_refused(parse(&both), &["`pool` from west, east"]);
    assert_eq!(pool(&both, "east"), cassandra("network_topology"));
}

#[test]
fn other_output_of_nodetool_is_refused() {
    for (old, new, causes) in [
        ("   -5", " 85070591730234615865843651857942052864", ["line 7", "Murmur3Partitioner"]),
        ("%              9000", "% 90", ["line 5", "cut short"]),
        ("Up     Joining", "", ["line 8", "not a row"]),
        ("Token", "Tokens  Host ID  Rack", ["line 4", "nodetool status"]),
    ] {
        assert_refused(parse(&NODETOOL.replace(old, new)), &causes);
    }
}

#[test]
fn elasticache_asks_whether_hosts_or_addresses_are_hashed() {
    let line = "a.test|192.0.2.1|11211 b.test|2001:db8::2|11212";
    let reply = format!("CONFIG cluster 0 52\n12\n{line}\n\nEND\n");
    let read = |text: &str, pool| {
        anyring_config::parse(text, "ketama", anyring_config::NO_OPTIONS, Some(pool))
    };
    for text in saves(&reply).into_iter().chain([line.into()]) {
        assert_refused(under(&text, "ketama"), &["host or the address"]);
        assert_eq!(read(&text, "host"), Ring::new(["a.test:11211", "b.test:11212"], "ketama"));
        assert_eq!(
            read(&text, "address"),
            Ring::new(["192.0.2.1:11211", "[2001:db8::2]:11212"], "ketama")
        );
    }
    assert_eq!(under("a.test||11211", "ketama"), Ring::new(["a.test:11211"], "ketama"));
    assert_refused(read(&reply.replace("|11212", ""), "host"), &["line 3", "host|address|port"]);
}
