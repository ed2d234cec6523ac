"""What counts as a key."""

import enum
import random

import pytest

from anyring import Ring
from pools_and_keys import KEYS, POOL

RING = Ring([f"node{number}" for number in range(200)], "ketama")


class Text(str):
    pass


class Number(enum.IntEnum):
    SEVEN = 7


def test_text_is_its_utf8_in_every_call():
    text = "clé 🔑"
    forms = [text, Text(text), text.encode(), bytearray(text.encode()), memoryview(text.encode())]
    assert {*map(RING.get, forms), *RING.get_many(forms)} == {RING.get(text)}
    assert len({tuple(RING.replicas(key, 3)) for key in forms}) == 1


def test_an_integer_is_its_decimal_text():
    integers = [0, -1, Number.SEVEN, 2**63, 2**64, -(2**63) - 1, 10**60]
    expected = [RING.get(str(int(integer))) for integer in integers]
    assert [RING.get(key) for key in integers] == RING.get_many(integers) == expected


def test_jump_takes_an_integer_as_its_64_bits():
    ring = Ring(map(str, range(17)), "jump")
    assert ring.get(0xDEADBEEF) == "16"  # From the tests of dgryski/go-jump.
    assert ring.get(-1) == ring.get(2**64 - 1)
    with pytest.raises(ValueError, match="64 bits"):
        ring.get(2**64)


@pytest.mark.parametrize("key", [None, True, 1.0, object(), ["k"], "\ud800"])
def test_other_values_are_refused(key):
    for call in RING.get, lambda key: RING.get_many([*KEYS, key]), lambda key: RING.group([key]):
        with pytest.raises((TypeError, UnicodeEncodeError)):
            call(key)


@pytest.mark.parametrize("keys", ["key", b"key", bytearray(b"key")])
def test_one_key_is_not_a_batch(keys):
    for call in RING.get_many, RING.index_many, RING.group, RING.assign:
        with pytest.raises(TypeError, match="put a single key in a list"):
            call(keys)


def test_a_batch_takes_any_iterable_of_mixed_keys():
    keys = [[key, key.encode(), bytearray(key.encode()), at][at % 4] for at, key in enumerate(KEYS)]
    expected = [RING.get(key) for key in keys]
    assert (
        RING.get_many(keys)
        == RING.get_many(iter(keys))
        == RING.get_many(keys=tuple(keys))
        == expected
    )
    assert RING.get_many([]) == []
    assert memoryview(RING.index_many(keys)).format == "I"


def test_binary_keys_spread_out():
    draw = random.Random(1)
    groups = Ring(POOL, "ketama").group([draw.randbytes(16) for _ in range(3000)])
    assert len(groups) == 5 and all(400 < len(keys) < 800 for keys in groups.values())


def test_a_key_has_no_limit():
    key = "k" * 10_000_000
    assert RING.get_many([key, "k"]) == [RING.get(key.encode()), RING.get("k")]
