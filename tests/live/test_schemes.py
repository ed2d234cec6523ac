"""On seeded random pools, every compatible scheme agrees with its real program on every key.

ANYRING_SEED=anything draws another set of pools.
"""

import os

import pytest

import drivers
from anyring import Node, Ring
from pools import POOLS
from pools.draw import Draw

SEED = os.environ.get("ANYRING_SEED", "0")
INTEGER_KEYS = {"guava", "jump"}


def build(scheme, case):
    nodes = []
    for fields in map(dict, case["nodes"]):
        if "tokens" in fields:
            fields["tokens"] = [int(token) for token in fields["tokens"]]
        if "slots" in fields:
            fields["slots"] = [tuple(pair) for pair in fields["slots"]]
        nodes.append(Node(**fields))
    ring = Ring(nodes, scheme, **case["options"])
    return ring.with_down(case["down"]) if case["down"] else ring


def assert_agreement(case, ours, theirs):
    answers = zip(case["keys"], ours, theirs, strict=True)
    wrong = [{"key": key, "ours": a, "theirs": b} for key, a, b in answers if a != b]
    pool = {field: value for field, value in case.items() if field != "keys"}
    assert not wrong, f"{len(wrong)} keys differ, such as {wrong[:3]}, on {pool}"


@pytest.mark.parametrize(
    ("scheme", "turn"),
    [(scheme, turn) for scheme, (_, count) in POOLS.items() for turn in range(count)],
)
def test_agrees_with_the_real_program(scheme, turn):
    draw_case, _ = POOLS[scheme]
    case = draw_case(Draw(scheme, turn, SEED))
    answers = drivers.ask(scheme, case)

    ring = build(scheme, case)
    names = [node["name"] for node in case["nodes"]]
    keys = [int(key) if scheme in INTEGER_KEYS else key for key in case["keys"]]
    if case["replicas"]:
        theirs = [list(dict.fromkeys(names[i] for i in each if i is not None)) for each in answers]
        assert_agreement(case, [ring.replicas(key, case["replicas"]) for key in keys], theirs)
    else:
        theirs = [None if index is None else names[index] for index in answers]
        assert_agreement(case, [ring.get(key) for key in keys], theirs)
        assert_agreement(case, ring.get_many(keys), theirs)


def test_every_driver_has_pools():
    assert POOLS.keys() == drivers.DRIVERS.keys()
