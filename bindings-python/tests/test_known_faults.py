"""Inputs on which other ring libraries have failed their users."""

import itertools

import pytest

from anyring import Balancer, Ring
from pools_and_keys import KEYS, POOL


def test_libmemcached_hashes_neither_the_default_port_nor_the_prefix():
    hosts = [name.removesuffix(":11211") for name in POOL]
    assert Ring(hosts, "libmemcached").get("user:0:profile") == "127.4.0.3"
    assert Ring(POOL, "libmemcached").get("user:0:profile") == "127.4.0.3:11211"
    assert Ring(POOL, "libmemcached", prefix="app:").get("user:0:profile") == "127.4.0.3:11211"


def test_needless_moves_are_reported():
    weights, added = dict(zip(POOL, [1, 2, 3, 1, 5], strict=True)), "127.4.0.6:11211"
    old = Ring(weights, "libmemcached")
    moves = old.moves(old.with_added([added]), KEYS)
    assert (len(moves), sum(to != added for _, _, to in moves)) == (826, 378)
    assert old.diff(old.with_added([added])).needless == pytest.approx(378 / 5000, abs=0.015)
    ours = Ring(weights, "balanced")
    assert {to for _, _, to in ours.moves(ours.with_added([added]), KEYS)} == {added}


def test_a_shared_point_leaves_no_trace_after_a_removal():
    pair = ["172.31.1.125", "172.31.1.202"]
    for gone, kept in pair, pair[::-1]:
        left = Ring([*pair, "c"], "ketama").with_removed([gone])
        # key:3506 hashes just below the one point that both have, and the next point is c's.
        assert left.get("key:3506") == kept
        assert left.shares() == Ring([kept, "c"], "ketama").shares()


def test_maglev_builds_one_table_from_all_orders():
    rings = (Ring(order, "maglev") for order in itertools.permutations("abcde"))
    assert len({tuple(ring.get_many(KEYS)) for ring in rings}) == 1


def test_jump_loses_a_middle_node_only_by_marking_it_down():
    ring = Ring(["n0", "n1", "n2", "n3"], "jump")
    with pytest.raises(ValueError, match="with_down"):
        ring.with_removed(["n1"])
    assert {old for _, old, _ in ring.moves(ring.with_down(["n1"]), KEYS)} == {"n1"}


def test_a_light_node():
    weights = {"a": 1, "b": 1000, "c": 1000}
    assert sorted(Ring(weights, "balanced").replicas("k", 3)) == ["a", "b", "c"]
    assert Ring(weights, "ketama").shares()["a"] == 0


def test_too_many_replicas():
    assert sorted(Ring(POOL[:3], "ketama").replicas("k", 2**62)) == POOL[:3]


def test_tiny_bounded_loads():
    one = Ring(["a"], "balanced")
    balancer = Balancer(one, factor=1)
    assert [lease.node for lease in [balancer.acquire("k"), balancer.acquire("k")]] == ["a", "a"]
    assert len(set(Ring(list("abcdefg"), "balanced").assign(KEYS[:5]))) == 5
    with pytest.raises(ValueError, match=r"0\.9"):
        Balancer(one, factor=0.9)


@pytest.mark.parametrize(
    ("scheme", "count"), [("libmemcached", 101), ("libmemcached", 1000), ("ketama", 118)]
)
def test_pools_that_crash_the_originals(scheme, count):
    assert min(Ring(map(str, range(count)), scheme).shares().values()) > 0


def test_no_server():
    all_down = Ring(POOL, "ketama").with_down(POOL)
    for ring in Ring([], "ketama"), all_down:
        assert (ring.get("k"), ring.get_many(["k"])) == (None, [None])
        assert (ring.replicas("k", 2), ring.group(["k"])) == ([], {})
    assert all_down.with_down(POOL[1:]).get("k") == POOL[0]


def test_long_names_that_differ_in_the_last_byte():
    assert len(Ring(["x" * 252 + last for last in "ab"], "ketama").group(KEYS)) == 2


def test_special_words_are_ordinary_text():
    words = ["constructor", "__proto__", "toString"]
    ring = Ring(words, "ketama")
    assert list(ring.shares()) == words
    assert sorted(itertools.chain(*ring.group(words).values())) == sorted(words)


def test_lopsided_settings_show_in_the_shares():
    assert max(Ring(POOL[:4], "twemproxy", hash="crc32").shares().values()) > 0.99


def test_a_huge_weight():
    with pytest.raises(ValueError, match="limit"):
        Ring({"a": 10**9}, "php-memcache")
    assert Ring({"a": 10**9}, "ketama").get("k") == "a"


def test_adding_a_present_name_says_how_to_change_a_weight():
    with pytest.raises(ValueError, match="with_weight"):
        Ring(POOL, "ketama").with_added(POOL[:1])
