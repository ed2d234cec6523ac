"""Diffs, identification and routing, as Python presents them. Their rules are tested in Rust."""

import pytest

from anyring import Balancer, Chord, FlowTable, Node, Ring, identify
from pools_and_keys import KEYS, POOL


def test_an_exact_diff():
    old = Ring([Node("a", tokens=[-(2**62)]), Node("b", tokens=[0])], "cassandra")
    diff = old.diff(old.with_added([Node("c", tokens=[2**62])]))
    assert (diff.moved, diff.least, diff.needless, diff.exact, diff.error) == (
        0.25,
        0.25,
        0,
        True,
        0,
    )
    assert (diff.flows, diff.ranges) == ({("a", "c"): 0.25}, [(1, 2**62, "a", "c")])


def test_a_sampled_diff():
    diff = Ring(POOL[:4], "jump").diff(Ring(POOL, "jump"))
    assert (diff.exact, diff.ranges) == (False, None)
    assert diff.moved == pytest.approx(0.2, abs=diff.error)


def test_identify():
    ring = Ring(dict(zip(POOL, [1, 3, 2, 1, 2], strict=True)), "php-memcache")
    observed = dict(zip(KEYS, ring.get_many(KEYS[:500]), strict=False))
    for found in identify(observed), identify(observed.items(), POOL):
        assert (found.verdict, found[0].ring, found[0].agreement) == ("identified", ring, 1)
    nothing = identify({key: POOL[at % 5] for at, key in enumerate(KEYS[:500])})
    assert (nothing, nothing.verdict) == ([], "nothing-fits")


def test_identify_takes_integer_keys():
    ring = Ring(POOL, "jump")
    assert ring in [each.ring for each in identify({key: ring.get(key) for key in range(300)})]


def test_leases():
    balancer = Balancer(Ring(["a"], "balanced"))
    with balancer.acquire("k") as lease:
        balancer.ring = Ring(["b"], "balanced")
        assert (lease.node, balancer.loads()) == ("a", {"a": 1, "b": 0})
    lease.release()
    balancer.acquire("dropped at once")
    assert balancer.loads() == {"b": 0}
    balancer.ring = balancer.ring.with_down(["b"])
    assert balancer.acquire("k").node is None


def test_a_preference_list_says_who_covers_for_whom():
    ring = Ring(POOL, "ring")
    first, second, third = ring.replicas("k", 3)
    assert ring.with_down([first]).preference_list("k", 2) == [(third, first), (second, None)]


def test_a_flow_stays_until_it_is_forgotten():
    table = FlowTable(Ring(["a"], "maglev"), 10)
    assert table.get("flow") == "a"
    table.ring = Ring({"a": 1e-9, "b": 1}, "rendezvous")
    assert (table.get("flow"), len(table)) == ("a", 1)
    table.forget("flow")
    assert table.get("flow") == "b"


def test_a_tree_path_climbs_to_a_child_of_the_origin():
    ring = Ring(map(str, range(14)), "balanced")
    assert [hop.position for hop in ring.tree_path("hot", 2, leaf=0)] == [14, 6, 2]
    assert all(hop.node in ring for hop in ring.tree_path("hot", 2))


def test_chord():
    chord = Chord([1, 8, 14, 21, 32, 38, 42, 48, 51, 56], 6)
    assert (chord.successor(54), chord.route(8, 54)) == (56, [8, 42, 51, 56])
    assert chord.fingers(8) == [14, 14, 14, 21, 32, 42]
