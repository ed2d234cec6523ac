"""The drop-in ring against the real uhashring, method by method."""

import copy
import pickle
import random
import re
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import metadata
from itertools import islice

import pytest
import uhashring

from anyring.compat.uhashring import HashRing

LOOKUPS = [
    *("get", "get_key", "hashi", "get_server", "__getitem__", "get_node", "get_node_pos"),
    *("get_node_hostname", "get_node_instance", "get_node_port", "get_node_weight"),
]
PROPERTIES = ["conf", "nodes", "ring", "continuum", "distribution", "size"]
SETTINGS = {
    "default": {},
    "old-keywords": {"compat": False, "replicas": 1, "vnodes": 5},
    "vnodes": {"vnodes": 7},
    "ketama": {"hash_fn": "ketama"},
    "ketama-3": {"hash_fn": "ketama", "vnodes": 10, "replicas": 3},
    "own-hash": {"hash_fn": lambda key: zlib.crc32(str(key).encode()), "vnodes": 20},
    "colliding-hash": {"hash_fn": lambda key: zlib.crc32(str(key).encode()) % 97 - 40, "vnodes": 9},
}


def random_conf(draw, own_vnodes):
    fields = {
        "weight": draw.randint(1, 4),
        "hostname": "host",
        "port": draw.randrange(9),
        "instance": draw.choice([None, "client"]),
        "nodename": "label",
        "unknown": 1,
    } | ({"vnodes": draw.randint(5, 30)} if own_vnodes else {})
    return draw.choice([draw.randint(1, 4), dict(draw.sample(list(fields.items()), 3))])


def random_key(draw):
    number = draw.randrange(10**6)
    # A node's own label falls exactly on a point.
    return draw.choice([f"é{number}", b"%d" % number, number, (number, None), "", "node1-0"])


def view(ring, keys, capsys):
    ring.print_continuum()
    seen = {"printed": capsys.readouterr().out, "get_nodes": list(ring.get_nodes())}
    seen |= {name: getattr(ring, name) for name in PROPERTIES}
    seen |= {name: getattr(ring, name)() for name in ("get_points", "get_instances")}
    seen |= {name: [getattr(ring, name)(key) for key in keys] for name in LOOKUPS}
    for unique in (True, False):
        seen["iterate_nodes", unique] = list(ring.iterate_nodes(keys[0], unique))
        for size in (None, 0, 1, 3, 50):
            walks = (islice(ring.range(key, size, unique), 60) for key in keys[:4])
            seen["range", unique, size] = list(map(list, walks))
    return seen


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
def test_random_changes_and_lookups(settings, seed, capsys):
    draw = random.Random(seed)
    names = [*(f"node{number}" for number in range(5)), "nœud:11211", 0, ("host", 1)]
    own_vnodes, bonus = seed % 2, [0]
    if seed % 3 == 2:
        settings = settings | {
            "weight_fn": lambda **conf: len(str(conf["hostname"])) % 3 + bonus[0] + 1
        }
    first = draw.sample(names, seed)
    nodes = first if seed < 3 else {name: random_conf(draw, own_vnodes) for name in first}
    rings = HashRing(nodes, **settings), uhashring.HashRing(nodes, **settings)

    for _ in range(30):
        keys = [random_key(draw) for _ in range(25)]
        ours, theirs = (view(ring, keys, capsys) for ring in rings)
        for method in theirs:
            assert ours[method] == theirs[method], method

        name, conf = draw.choice(names), random_conf(draw, own_vnodes)
        changes = [("add_node", name), ("add_node", name, conf), ("__setitem__", name, conf)]
        if name in rings[1].nodes:
            changes += [("remove_node", name), ("__delitem__", name), ("regenerate",)]
        method, *args = draw.choice(changes)
        bonus[0] = draw.randrange(2)
        for ring in rings:
            getattr(ring, method)(*args)


@pytest.mark.parametrize("hash_fn", [None, "ketama"])
def test_shared_points_and_empty_nodes(hash_fn, capsys):
    nodes = {"172.31.1.125": 1, "172.31.1.202": 1, "idle": 0}
    ours, theirs = HashRing(nodes, hash_fn=hash_fn), uhashring.HashRing(nodes, hash_fn=hash_fn)
    keys = list(range(2000))
    assert view(ours, keys, capsys) == view(theirs, keys, capsys)
    assert (ours.size < len(ours.get_points())) == (hash_fn == "ketama")


def test_everything_that_uhashring_documents_is_there():
    readme = metadata("uhashring").get_payload()
    section = readme[readme.index("### Available methods") : readme.index("## Integration")]
    documented = re.findall(r"^-   \*\*(\w+)", section, re.MULTILINE)
    assert len(documented) > 20
    assert [name for name in documented if not hasattr(HashRing("node"), name)] == []


def test_views_stay_live_and_copies_stand_alone():
    ring = HashRing(["a", "b"])
    names, twins = ring.get_nodes(), [copy.deepcopy(ring), pickle.loads(pickle.dumps(ring))]
    ring.remove_node("a")
    assert list(names) == ["b"]
    for twin in twins:
        assert twin.get_points() == uhashring.HashRing(["a", "b"]).get_points()
        twin.add_node("c")
        assert twin.get_node("key") == uhashring.HashRing(["a", "b", "c"]).get_node("key")


@pytest.mark.parametrize(
    "call",
    [
        lambda ring: ring(("a",)),
        lambda ring: ring({"a": 1.5}),
        lambda ring: ring({"a": {"weight": 1.5}}),
        lambda ring: ring(["a"], hash_fn="md5"),
        lambda ring: ring(["a"], weight_fn=3),
        lambda ring: ring(["a"]).remove_node("b"),
    ],
)
def test_the_same_errors(call):
    with pytest.raises((KeyError, TypeError, ValueError)) as theirs:
        call(uhashring.HashRing)
    with pytest.raises(theirs.type):
        call(HashRing)


def test_a_refusal_changes_nothing():
    ring = HashRing([1])
    for name, conf, cause in [("1", 1, "print alike"), ("b", 10**9, "limit"), ("b", -1, "weight")]:
        with pytest.raises(ValueError, match=cause):
            ring.add_node(name, conf)
    assert (list(ring.get_nodes()), ring.get_node("key")) == ([1], 1)


def test_a_lookup_finds_a_node_while_other_threads_change_them():
    ring, interval = HashRing(["a"], vnodes=4), sys.getswitchinterval()

    def churn(name):
        for _ in range(1500):
            ring.add_node(name, 50)
            ring.remove_node(name)

    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor() as threads:
            changes = [threads.submit(churn, name) for name in "bc"]
            while not all(change.done() for change in changes):
                assert ring.get("key")["nodename"] in "abc" and ring.get_node_weight("key")
                assert "a" in ring.iterate_nodes("key")
    finally:
        sys.setswitchinterval(interval)
    assert [change.result() for change in changes] == [None, None]
    assert list(ring.get_nodes()) == ["a"]
