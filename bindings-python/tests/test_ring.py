"""Building rings, their attributes, and what is refused."""

import copy
import inspect
import itertools
import math
import operator

import pytest

from anyring import Node, Ring, identify, schemes
from pools_and_keys import KEYS, POOL


def test_nodes_come_in_several_forms():
    ring = Ring([Node("a", 2), "b"], "ketama")
    assert ring == Ring({"a": 2, "b": 1}, scheme="ketama")
    assert ring == Ring(iter([{"name": "a", "weight": 2.0}, Node("b")]), "ketama")
    assert ring == Ring.parse("\ufeffa 2\r\n\r\nb\r\n", "ketama") == Ring.parse(ring.to_json())
    assert Ring(set(POOL), "jump").names == tuple(POOL)


def test_attributes():
    nodes = (Node("a:6379", 2, alias="s1"), Node("b:6379"))
    ring = Ring(nodes, "twemproxy", hash="md5").with_down(["b:6379"])
    assert (ring.nodes, ring.scheme, ring.down) == (nodes, "twemproxy", {"b:6379"})
    assert ring.options == {"hash": "md5", "hash_tag": "", "unsigned_char": False}
    assert (len(ring), list(ring)) == (2, ["a:6379", "b:6379"])
    assert "a:6379" in ring and nodes[0] in ring and "s1" not in ring and 1 not in ring
    assert eval(repr(ring)) == ring == copy.deepcopy(ring)
    assert len({ring, copy.copy(ring), ring.with_down([])}) == 2
    assert ring != "a:6379"


def test_a_ring_cannot_be_changed():
    ring = Ring(POOL, "twemproxy")
    ring.options["hash"] = "md5"
    ring.with_down(POOL[:1]), ring.with_added(["new"]), ring.with_weight(POOL[0], 3)
    assert ring == Ring(POOL, "twemproxy", **ring.options)
    with pytest.raises(AttributeError):
        ring.scheme = "ketama"


def test_every_public_method_is_documented():
    public = [getattr(Ring, name) for name in dir(Ring) if not name.startswith("_")]
    assert all(member.__doc__ for member in public)
    assert list(inspect.signature(Ring.get).parameters) == ["self", "key"]


def test_schemes_list_options_that_work():
    for scheme in schemes():
        defaults = {name: option.default for name, option in scheme.options.items()}
        defaults |= {name: 1 for name, default in defaults.items() if default is None}
        assert Ring([], scheme.name, **defaults).options == defaults
        assert scheme.matches


def test_group_keeps_the_keys_and_their_order():
    ring, keys = Ring(POOL, "php-memcache"), [*KEYS, b"bytes", 7, KEYS[0]]
    expected = {name: [key for key in keys if ring.get(key) == name] for name in POOL}
    assert ring.group(iter([*keys, ""])) == expected


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: Ring(POOL), TypeError, "no default"),
        (lambda: Ring.parse("a,b"), ValueError, "no default"),
        (lambda: Ring(POOL, "php-memcached"), ValueError, "OPT_LIBKETAMA_COMPATIBLE"),
        (lambda: Ring("a,b", "ketama"), TypeError, "must be a list"),
        (lambda: Ring(Ring({"a": 5}, "ketama"), "balanced"), TypeError, "pass its `nodes`"),
        (lambda: Ring([("a", 11211)], "ketama"), TypeError, "Node"),
        (lambda: Ring([{"name": "a", "wieght": 2}], "ketama"), TypeError, "wieght"),
        (lambda: Ring({"a": "2"}, "ketama"), TypeError, "'2'"),
        (lambda: Ring({"a": True}, "ketama"), TypeError, "True"),
        (lambda: Ring({"a": math.nan}, "balanced"), ValueError, "NaN"),
        (lambda: Ring({"a": 10**400}, "balanced"), ValueError, "inf"),
        (lambda: Ring(["a\0b"], "ketama"), ValueError, "NUL"),
        (lambda: Ring(["\ud800"], "ketama"), ValueError, "surrogate"),
        (lambda: Ring(POOL, "ketama", vnodes=3), ValueError, "vnodes"),
        (lambda: Ring(POOL, "ring", vnodes=1.5), TypeError, "1.5"),
        (lambda: Ring(map(str, itertools.count()), "jump"), ValueError, "65535"),
        (lambda: Ring(POOL, "ketama").with_down(POOL[0]), TypeError, "must be a list"),
        (lambda: Ring(POOL, "ketama").with_down(["stranger"]), ValueError, "stranger"),
        (lambda: Ring(POOL, "ketama").with_added("a"), TypeError, "must be a list"),
        (lambda: Ring(POOL, "ketama").replicas("k", -1), ValueError, "-1"),
        (lambda: Ring(POOL, "ketama").replicas("k", 1.5), TypeError, "1.5"),
    ],
)
def test_bad_input_is_refused_by_name(build, error, message):
    with pytest.raises(error, match=message):
        build()


def test_a_changed_ring_shares_its_name_objects():
    ring = Ring(POOL, "ketama")
    changed = ring.with_added(["new"]).with_removed(POOL[1:3]).with_down(["new"])
    assert changed.names == (POOL[0], *POOL[3:], "new")
    assert all(map(operator.is_, changed.names, (ring.names[0], *ring.names[3:])))


def test_tokens_and_slots_are_exact():
    tokens = (-(2**63), 2**63 - 1)
    assert Ring([Node("a", tokens=[*map(str, tokens)])], "cassandra").nodes[0].tokens == tokens
    for token in 2**64, -(2**63) - 1, "1,2", 2**200:
        with pytest.raises(ValueError, match="64-bit"):
            Ring([Node("a", tokens=[token])], "cassandra")
    with pytest.raises(ValueError, match="a slot cannot be -1"):
        Ring([Node("a", slots=[(-1, 5)])], "redis-cluster")


SECRETS = ["redis://app:sesame@a.test", "tcp://b.test?auth=sesame", "app:open sesame@c.test"]


def test_no_repr_shows_a_password():
    ring = Ring({name: 1 + at for at, name in enumerate(SECRETS)}, "ketama")
    down = ring.with_down(SECRETS[:1])
    diff = ring.diff(down)
    found = identify({key: ring.get(key) for key in KEYS[:300]}, ring.nodes)
    values = [ring, down, ring.nodes, diff, diff.ranges, ring.moves(down, KEYS), found, found[0]]
    values += [down.preference_list("k", 3), ring.tree_path("k", 2), Node("a", alias=SECRETS[0])]
    assert "sesame" not in repr(values) and "app:***@a.test" in repr(ring)
    assert ring.names == tuple(SECRETS)


@pytest.mark.parametrize("name", SECRETS)
def test_no_message_shows_a_password(name):
    for nodes in (
        name,
        {name: "2"},
        [(name, 1)],
        [SECRETS],
        [name + "\0"],
        [name.encode()],
        [{"name": name, "wieght": 1}],
        [{name: 1}],
    ):
        with pytest.raises((TypeError, ValueError)) as refusal:
            Ring(nodes, "balanced")
        assert "sesame" not in str(refusal.value)
